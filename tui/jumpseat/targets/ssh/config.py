"""What ssh config says about one host, including the options that asyncssh leaves out."""

from __future__ import annotations

import getpass
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asyncssh.config import SSHClientConfig, SSHConfig

from jumpseat.errors import JumpseatError
from jumpseat.targets.ssh.address import Address

CONNECT_SECONDS = 20
ALIVE_INTERVAL = 10
_IDENTITIES = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa", "ed25519_sk", "ecdsa_sk")]


class _Config(SSHClientConfig):
    _handlers = {
        **SSHClientConfig._handlers,
        "stricthostkeychecking": ("StrictHostKeyChecking", SSHConfig._set_string),
        "hashknownhosts": ("HashKnownHosts", SSHConfig._set_bool),
    }


@dataclass(frozen=True)
class HostConfig:
    address: Address
    files: list[str]
    hostname: str
    port: int
    user: str
    jumps: list[Address]
    key_name: str  # what known_hosts calls it, without the port
    key_port: int
    user_known_hosts: list[Path]
    global_known_hosts: list[Path]
    checking: str
    hash_known_hosts: bool
    sets_key_types: bool
    identities: list[Path]
    certificates: list[Path]
    identities_only: bool
    agents: list[str]
    connect_seconds: int
    alive_interval: int

    @property
    def name(self) -> str:
        return self.hostname if self.port == 22 else f"{self.hostname}:{self.port}"


def load(address: Address, config_file: str | None, agent: str | None) -> HostConfig:
    """Reads files, and may run the config's `Match exec` commands."""
    default = os.path.expanduser("~/.ssh/config")
    files = [config_file] if config_file else [default] if os.path.exists(default) else []
    try:
        who = (getpass.getuser(), address.user or (), address.host, address.port or ())
        parsed = _Config.load(None, files, False, False, False, *who)
        if parsed.has_match_final():
            parsed = _Config.load(parsed, files, True, False, True, *who)
    except (OSError, ValueError, KeyError, RecursionError) as error:
        message = f"The ssh config cannot be read: {error}."
        raise JumpseatError("invalid_argument", message, hint="Correct it, or give --ssh-config.") from None
    get: Any = parsed.get
    hostname, port, user = get("Hostname", address.host), get("Port", 22), get("User") or who[0]

    def paths(option: str, otherwise: list[str]) -> list[Path]:
        found = []
        for name in get(option, otherwise):
            for token, value in {"%d": "~", "%h": hostname, "%p": port, "%r": user}.items():
                name = name.replace(token, str(value))
            found.append(Path(os.path.expanduser(name)))
        return found

    return HostConfig(
        address=address,
        files=files,
        hostname=hostname,
        port=port,
        user=user,
        jumps=[Address.parse(jump) for jump in (get("ProxyJump") or "").split(",") if jump],
        key_name=get("HostKeyAlias") or hostname.lower(),
        key_port=22 if get("HostKeyAlias") else port,
        user_known_hosts=paths("UserKnownHostsFile", ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"]),
        global_known_hosts=paths("GlobalKnownHostsFile", ["/etc/ssh/ssh_known_hosts"]),
        checking=(get("StrictHostKeyChecking") or "ask").lower(),
        hash_known_hosts=get("HashKnownHosts", False),
        sets_key_types=bool(get("HostKeyAlgorithms")),
        identities=paths("IdentityFile", _IDENTITIES),
        certificates=paths("CertificateFile", []),
        identities_only=get("IdentitiesOnly", False),
        agents=_agents(get("IdentityAgent", "SSH_AUTH_SOCK"), agent),
        connect_seconds=get("ConnectTimeout") or CONNECT_SECONDS,
        # Never off: without keep-alives a frozen host would hold its calls for ever.
        alive_interval=get("ServerAliveInterval") or ALIVE_INTERVAL,
    )


def _agents(configured: str | None, adders: str | None) -> list[str]:
    if configured in ("SSH_AUTH_SOCK", "$SSH_AUTH_SOCK"):
        sockets = [adders, os.environ.get("SSH_AUTH_SOCK")]
    else:
        sockets = [configured and os.path.expanduser(os.path.expandvars(configured))]
    return [socket for socket in dict.fromkeys(sockets) if socket]
