"""Looks a host up in known_hosts, and adds to it."""

from __future__ import annotations

import base64
import contextlib
import hmac
import os

from asyncssh import SSHKey, SSHKnownHosts
from asyncssh.public_key import get_default_certificate_algs, get_default_public_key_algs

from jumpseat.errors import JumpseatError
from jumpseat.targets.ssh.config import HostConfig


class HostKeys:
    """Reads files when it is made."""

    def __init__(self, config: HostConfig) -> None:
        self._config = config
        self._entry = config.key_name if config.key_port == 22 else f"[{config.key_name}]:{config.key_port}"
        self.trusted: list[SSHKey] = []
        self.authorities: list[SSHKey] = []
        self.revoked: list[SSHKey] = []
        # As in OpenSSH, a key listed without the port is good, but another key does not contradict it.
        self.on_other_port: list[SSHKey] = []
        self._source = None
        for file in (*config.user_known_hosts, *config.global_known_hosts):
            known = SSHKnownHosts()
            with contextlib.suppress(OSError):
                for line in file.read_text(errors="replace").splitlines():
                    with contextlib.suppress(ValueError):  # one bad line must not void the rest
                        known.load(line)
            for name, keys in {config.key_name: self.on_other_port, self._entry: self.trusted}.items():
                found = known.match(name, "", None)
                keys += found[0]
                self.authorities += found[1]
                self.revoked += found[2]
            if self.trusted and self._source is None:
                self._source = file

    def algorithms(self) -> list[str]:
        """Known types first. The rest follow, so that a key of a new type is reported as a change."""
        order = get_default_certificate_algs() if self.authorities else []
        order = order + [name for key in self.trusted or self.on_other_port for name in key.sig_algorithms]
        return [name.decode() for name in dict.fromkeys(order + get_default_public_key_algs())]

    def add(self, key: SSHKey) -> None:
        """Trusts `key` from now on. If the file cannot be written, the next connection asks again."""
        self.trusted.append(key)
        name = self._entry
        if self._config.hash_known_hosts:
            salt = os.urandom(20)
            parts = (salt, hmac.digest(salt, name.encode(), "sha1"))
            name = "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)
        line = f"{name} {key.get_algorithm()} {base64.b64encode(key.public_data).decode()}\n"
        for file in self._config.user_known_hosts[:1]:
            with contextlib.suppress(OSError):
                file.parent.mkdir(mode=0o700, exist_ok=True)
                torn = file.exists() and file.read_bytes()[-1:] not in (b"", b"\n")
                with file.open("a") as out:
                    out.write("\n" * torn + line)

    def changed(self, key: SSHKey) -> JumpseatError:
        now = f"It is now {describe(key)}."
        forget = f"ssh-keygen -R '{self._entry}'" + (f" -f {self._source}" if self._source else "")
        return JumpseatError(
            "permission_denied",
            f"The host key of {self._config.name} has changed, so someone may be listening in. {now}",
            hint=f"If you know why, run `{forget}` and try again.",
        )


def describe(key: SSHKey) -> str:
    return f"{key.get_algorithm()} {key.get_fingerprint()}"
