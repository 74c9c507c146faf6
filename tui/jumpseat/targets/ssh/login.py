"""Opens authenticated connections, through jump hosts, asking the person only what it must."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import asyncssh
from asyncssh import SSHClientConnection, SSHKey, SSHKeyPair

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Host
from jumpseat.targets.ssh import config
from jumpseat.targets.ssh.address import Address
from jumpseat.targets.ssh.host_keys import HostKeys, describe
from jumpseat.text import one_line

MAX_HOPS = 8
TRIES = 3  # for a password or a passphrase
MAX_QUESTIONS = 12  # for one login
AGENT_SECONDS = 5


class Route:
    """The way to one host. Answers are kept in memory until it is closed, for its further connections."""

    def __init__(self, host: Host, config_file: str | None, agent: str | None, lost: Callable[[str], None]):
        self.host, self.lost = host, lost
        self._config_file, self._agent = config_file, agent
        self._hops: list[tuple[config.HostConfig, HostKeys]] = []
        self._tunnel: SSHClientConnection | None = None
        self._open: list[SSHClientConnection] = []
        self._closed = False
        self.answers: dict[tuple[str, str, str], str] = {}
        self.unlocked: dict[Path, SSHKey] = {}

    def _plan(self, address: Address, depth: int = 0) -> list[config.HostConfig]:
        if depth > MAX_HOPS:
            message = f"ProxyJump leads through more than {MAX_HOPS} hosts."
            raise JumpseatError("limit_exceeded", message, hint="Look for a loop in the ssh config.")
        last = config.load(address, self._config_file, self._agent)
        # As in OpenSSH, only the first jump host's own ProxyJump counts.
        hops = self._plan(last.jumps[0], depth + 1) if last.jumps else []
        return [*hops, *(config.load(jump, self._config_file, self._agent) for jump in last.jumps[1:]), last]

    async def open(self, address: Address) -> None:
        """Reads the config, and logs in to the jump hosts."""
        self._hops = await asyncio.to_thread(lambda: [(hop, HostKeys(hop)) for hop in self._plan(address)])
        for hop, keys in self._hops[:-1]:
            self._tunnel = await self._login(hop, keys)

    async def connect(self) -> SSHClientConnection:
        """One more connection to the host itself."""
        return await self._login(*self._hops[-1])

    async def _login(self, hop: config.HostConfig, keys: HostKeys) -> SSHClientConnection:
        while True:
            login = _Login(self, hop, keys)
            try:
                connection = await login.run(self._tunnel)
            except (asyncssh.Error, OSError, ValueError) as error:
                if login.offered is None:
                    raise login.failure or _explain(error, hop, login.asking) from None
                await self._trust(hop, keys, login.offered)
                continue
            self._open.append(connection)
            if self._closed:
                await self.close()
            return connection

    async def _trust(self, hop: config.HostConfig, keys: HostKeys, key: SSHKey) -> None:
        if keys.trusted:
            raise keys.changed(key)
        unknown = f"The host key of {hop.name} is not known. It is {describe(key)}."
        if hop.checking in ("yes", "true"):
            hint = "StrictHostKeyChecking is on, so add the key to known_hosts yourself."
            raise JumpseatError("permission_denied", unknown, hint=hint)
        automatic = hop.checking in ("accept-new", "no", "off", "false")
        if not automatic and await self.host.ask("confirm", f"{unknown} Trust it?") is None:
            message = f"The host key of {hop.name} was not trusted."
            raise JumpseatError("permission_denied", message, hint="The next call asks again.")
        await asyncio.to_thread(keys.add, key)

    async def close(self) -> None:
        self._closed = True
        self.answers.clear()
        self.unlocked.clear()
        while self._open:
            connection = self._open.pop()
            connection.abort()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await connection.wait_closed()


class _LockedKey(SSHKeyPair):
    """Offered by its public half, so that the passphrase is asked only for a key that the server takes."""

    def __init__(self, public: SSHKey, unlock: Callable[[], Awaitable[SSHKey]]) -> None:
        algorithms = public.sig_algorithms
        super().__init__(public.algorithm, public.algorithm, algorithms, algorithms, public.public_data, None)
        self._unlock = unlock

    async def sign_async(self, data: bytes) -> bytes:
        return (await self._unlock()).sign(data, self.sig_algorithm)


class _Login(asyncssh.SSHClient):
    """One attempt to connect. asyncssh calls the public methods as the server asks for things."""

    def __init__(self, route: Route, hop: config.HostConfig, host_keys: HostKeys) -> None:
        self._route, self._hop, self._host_keys = route, hop, host_keys
        self._who = f"{hop.user}@{hop.name}"
        self._agents: list[asyncssh.SSHAgentClient] = []
        self._keys = self._offers()
        self._asked: list[str] = []
        self._challenges = 0
        self._deadline = asyncio.timeout(hop.connect_seconds)
        self._established = False
        self.offered: SSHKey | None = None  # a host key that is not trusted
        self.failure: JumpseatError | None = None
        self.asking = False

    async def run(self, tunnel: SSHClientConnection | None) -> SSHClientConnection:
        hop, keys = self._hop, self._host_keys
        # Given the trusted keys, asyncssh offers only their types, and a key of a new type is never seen.
        # So `validate_*` decide, unless the config sets the types: asyncssh then needs the keys to choose.
        trusted, authorities = (keys.trusted, keys.authorities) if hop.sets_key_types else ([], [])
        try:
            async with self._deadline:
                connection = await asyncssh.connect(
                    hop.address.host,
                    hop.port,
                    username=hop.user,
                    config=hop.files or None,
                    tunnel=tunnel,
                    client_factory=lambda: self,
                    known_hosts=(trusted, authorities, keys.revoked),
                    server_host_key_algs=() if hop.sets_key_types else keys.algorithms(),
                    # Keys come from `_offers`, and time limits from `_deadline`, which stops for a question.
                    client_keys=None,
                    agent_identities=None,
                    connect_timeout=None,
                    login_timeout=0,
                    keepalive_interval=hop.alive_interval,
                    # Meant for a person's own logins. An agent must not be lent their keys or display.
                    agent_forwarding=False,
                    x11_forwarding=False,
                    command=None,
                    request_pty=False,
                    encoding=None,
                    utf8_decode_errors="replace",
                )
        finally:
            for agent in self._agents:
                agent.close()
        self._established = True
        return connection

    def connection_lost(self, exc: Exception | None) -> None:
        if self._established:
            silent = "keepalive" in str(exc)
            self._route.lost(
                f"{self._hop.name} {'stopped answering' if silent else 'closed the connection'}."
            )

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        if key in (self._host_keys.trusted or self._host_keys.on_other_port):
            return True
        self.offered = key
        return False

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return key in self._host_keys.authorities

    async def _ask(self, kind: Literal["secret", "text"], text: str) -> str | None:
        if self.failure is not None or self._asked.count(text) >= TRIES or len(self._asked) >= MAX_QUESTIONS:
            return None
        again = "That did not work. " if text in self._asked else ""
        self._asked.append(text)
        self._deadline.reschedule(None)
        self.asking = True
        try:
            answer = await self._route.host.ask(kind, again + text)
        except JumpseatError as error:
            self.failure, answer = error, None
        self.asking = False
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._hop.connect_seconds)
        if answer is None and self.failure is None:
            message = f"The login as {self._who} was declined."
            self.failure = JumpseatError("permission_denied", message, hint="The next call asks again.")
        return answer

    async def _answer(self, kind: Literal["secret", "text"], prompt: str) -> str | None:
        """An earlier connection's answer is tried once, and then the person is asked."""
        text = f"{self._who}: {one_line(prompt.strip(), 400)}"
        key = (self._hop.address.host, self._who, text)
        if key in self._route.answers and text not in self._asked:
            self._asked.append(text)
        elif (answer := await self._ask(kind, text)) is None:
            return None
        else:
            self._route.answers[key] = answer
        return self._route.answers[key]

    async def password_auth_requested(self) -> str | None:
        return await self._answer("secret", "Password:")

    def kbdint_auth_requested(self) -> str | None:
        self._challenges += 1
        return "" if self._challenges <= TRIES and self.failure is None else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        answers = []
        for prompt, echo in prompts:
            answer = await self._answer("text" if echo else "secret", f"{instructions} {prompt}")
            if answer is None:
                return None
            answers.append(answer)
        return answers

    async def public_key_auth_requested(self) -> list[SSHKeyPair] | None:
        key = await anext(self._keys, None)
        return [key] if key else None

    async def _offers(self) -> AsyncGenerator[SSHKeyPair]:
        """The agent's keys, then the identity files that are open, then those that need a passphrase."""
        files = await asyncio.to_thread(_read_identities, self._hop)
        wanted = {public.public_data for _, public, _ in files if public}
        seen = set()
        for key in await self._agent_keys():
            if key.key_public_data in wanted or not self._hop.identities_only:
                seen.add(key.public_data)
                yield key
        for path, public, private in sorted(files, key=lambda file: file[2] is None):
            if private is None and (not path.exists() or path.suffix == ".pub"):
                continue
            if public is None:  # An old-style encrypted key hides its public half too.
                private = await self._unlock(path)
                public = private.convert_to_public()
            certificates = await asyncio.to_thread(_read_certificates, self._hop, path, public)
            for certificate in (*certificates, None):
                pair = asyncssh.load_keypairs(private)[0] if private else None
                pair = pair or _LockedKey(public, partial(self._unlock, path))
                if certificate is not None:
                    pair.set_certificate(certificate)
                if pair.public_data not in seen:
                    yield pair

    async def _agent_keys(self) -> list[SSHKeyPair]:
        for path in self._hop.agents:
            with contextlib.suppress(OSError, ValueError):
                async with asyncio.timeout(AGENT_SECONDS):
                    self._agents.append(await asyncssh.connect_agent(path))
                    if keys := await self._agents[-1].get_keys():
                        return list(keys)
        return []

    async def _unlock(self, path: Path) -> SSHKey:
        while path not in self._route.unlocked:
            passphrase = await self._ask("secret", f"Passphrase for the key {path}:")
            if passphrase is None:
                message = f"The passphrase for {path} was wrong {TRIES} times."
                self.failure = self.failure or JumpseatError("permission_denied", message)
                raise asyncssh.PermissionDenied("no passphrase")
            with contextlib.suppress(ValueError):
                key = await asyncio.to_thread(asyncssh.read_private_key, path, passphrase)
                self._route.unlocked[path] = key
        return self._route.unlocked[path]


def _read_identities(hop: config.HostConfig) -> list[tuple[Path, SSHKey | None, SSHKey | None]]:
    """Each usable identity with its public and its private half, where those can be read as they are."""
    found: list[tuple[Path, SSHKey | None, SSHKey | None]] = []
    for path in hop.identities:
        public, locked = None, False
        try:
            private = asyncssh.read_private_key(path)
        except (OSError, ValueError) as error:
            locked = "passphrase" in str(error).lower()
        else:
            found.append((path, private.convert_to_public(), private))
            continue
        for file in (f"{path}.pub", path):
            with contextlib.suppress(OSError, ValueError):
                public = public or asyncssh.read_public_key(file)
        if public or locked:
            found.append((path, public, None))
    return found


def _read_certificates(hop: config.HostConfig, path: Path, public: SSHKey) -> list[asyncssh.SSHCertificate]:
    found = []
    for file in (*hop.certificates, Path(f"{path}-cert.pub")):
        with contextlib.suppress(OSError, ValueError):
            found.append(asyncssh.read_certificate(file))
    return [certificate for certificate in found if certificate.key.public_data == public.public_data]


def _explain(error: Exception, hop: config.HostConfig, asking: bool) -> JumpseatError:
    said = one_line(str(error), 300)
    check = f"Check that `ssh {hop.address.host}` works from this machine."
    if isinstance(error, asyncssh.PermissionDenied):
        message = f"{hop.name} refused the login as {hop.user}."
        return JumpseatError("permission_denied", message, hint=f"{check} Is its key in the agent?")
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        return JumpseatError("permission_denied", f"The host key of {hop.name} is refused: {said}.")
    if asking:
        said, check = "it hung up while the question was open", "The next call asks again."
    elif isinstance(error, TimeoutError):
        said = f"no answer in {hop.connect_seconds} s"
    elif isinstance(error, socket.gaierror):
        said = "the name does not resolve"
    elif isinstance(error, OSError) and error.errno and not error.filename:
        said = os.strerror(error.errno)
    return JumpseatError("target_unavailable", f"Cannot connect to {hop.name}: {said}.", hint=check)
