"""Opens authenticated connections, through jump hosts, asking the person only what it must."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import asyncssh
from asyncssh import SSHClientConnection, SSHKey, SSHKeyPair
from asyncssh.public_key import SSHOpenSSHCertificate

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Host
from jumpseat.targets.ssh import config
from jumpseat.targets.ssh.address import Address, Destination
from jumpseat.targets.ssh.host_keys import HostKeys, Presented
from jumpseat.targets.ssh.identities import Identities
from jumpseat.targets.ssh.options import cannot_honour
from jumpseat.targets.ssh.proxy_command import ProxyCommand
from jumpseat.text import one_line

MAX_HOPS = 8
MAX_QUESTIONS = 12  # for one login
MAX_HOST_KEYS = 4  # for one login: a name may stand for several machines


class Route:
    """The way to one host. Answers are kept in memory until it is closed, for its further connections."""

    def __init__(
        self,
        destination: Destination,
        host: Host,
        environment: Mapping[str, str],
    ) -> None:
        self.host = host
        self.lost: Callable[[str], None] = lambda cause: None  # called as any of its connections ends
        self.destination, self._environment = destination, environment
        self._hops: list[tuple[config.HostConfig, HostKeys]] = []
        self._tunnel: SSHClientConnection | None = None
        self._open: list[SSHClientConnection] = []
        self._closed = False
        self.answers: dict[tuple[str, str, str], str] = {}
        self.unlocked: dict[Path, SSHKey] = {}

    async def _plan(self, address: Address) -> list[config.HostConfig]:
        """Works back from the host. As in OpenSSH, `ProxyJump a,b` means `ssh -J a b`."""
        hops: list[config.HostConfig] = []
        file, agent, via = self.destination.config_file, self.destination.agent, ""
        while len(hops) <= MAX_HOPS:
            hop = await config.load(address, file, via, agent, self._environment)
            hops.insert(0, hop)
            if not hop.jumps:
                return hops
            via, _, nearest = hop.jumps.rpartition(",")
            try:
                address = Address.parse(nearest)
            except JumpseatError as error:
                raise cannot_honour("ProxyJump", error.message.rstrip(".")) from None
        message = f"ProxyJump leads through more than {MAX_HOPS} hosts."
        raise JumpseatError("limit_exceeded", message, hint="Look for a loop in the ssh config.")

    def again(self) -> Route:
        """Another, which has the same answers."""
        other = Route(self.destination, self.host, self._environment)
        other.answers, other.unlocked = dict(self.answers), dict(self.unlocked)
        return other

    async def open(self) -> SSHClientConnection:
        """Reads the config, and logs in to the jump hosts and the host."""
        address = Address.parse(self.destination.address)
        self._hops = [(hop, HostKeys(hop, self.host)) for hop in await self._plan(address)]
        for _, keys in self._hops:
            await keys.load()
        for hop, keys in self._hops[:-1]:
            self._tunnel = await self._login(hop, keys)
        return await self.connect()

    async def connect(self) -> SSHClientConnection:
        """One more connection to the host itself."""
        return await self._login(*self._hops[-1])

    async def _login(self, hop: config.HostConfig, keys: HostKeys) -> SSHClientConnection:
        for _ in range(MAX_HOST_KEYS):
            outcome = await _Login(self, hop, keys, self._tunnel).run()
            if isinstance(outcome, Presented):
                await keys.verify(outcome)
                continue
            self._open.append(outcome)
            if self._closed:
                await self.close()
            return outcome
        message = f"{hop.name} presents another host key each time."
        raise JumpseatError("permission_denied", message, hint="Name one machine, not a pool of them.")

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


class _Login(asyncssh.SSHClient):
    """One attempt to connect. asyncssh calls the public methods as the server asks for things."""

    def __init__(
        self, route: Route, hop: config.HostConfig, host_keys: HostKeys, tunnel: SSHClientConnection | None
    ) -> None:
        self._route, self._hop, self._host_keys, self._tunnel = route, hop, host_keys, tunnel
        self._who = f"{hop.user}@{hop.name}"
        self._proxy = ProxyCommand(hop) if hop.proxy_command else None
        self._identities = Identities(hop, self._unlock)
        self._keys = self._identities.offers()
        self._methods: set[str] = set()  # the ways to log in that the server has named
        self._asked: list[str] = []
        self._challenges = 0
        self._deadline = asyncio.timeout(hop.connect_seconds)
        self._established = False
        self._unverified: Presented | None = None
        self._failure: JumpseatError | None = None
        self._asking = False

    async def run(self) -> SSHClientConnection | Presented:
        """The connection, or else the host key that must be verified first."""
        try:
            async with self._deadline:
                connection = await self._connect()
            self._established = True
            return connection
        except (asyncssh.Error, OSError, ValueError) as error:
            if self._unverified is not None:
                return self._unverified
            raise self._failure or await self._explain(error) from None
        finally:
            self._identities.close()
            if self._proxy and not self._established:
                self._proxy.end()

    async def _connect(self) -> SSHClientConnection:
        return await asyncssh.connect(
            self._hop.hostname,
            self._hop.port,
            username=self._hop.user,
            options=self._hop.protocol,
            tunnel=self._tunnel,
            sock=await self._proxy.connect() if self._proxy else None,
            client_factory=lambda: self,
            # Given the trusted keys, asyncssh offers only their types, and a key of a new type is never seen.
            known_hosts=([], [], []),
            server_host_key_algs=self._host_keys.algorithms,
            login_timeout=0,  # `_deadline` is the limit, since it stops for a question
            request_pty=False,
            encoding=None,
            utf8_decode_errors="replace",
        )

    def connection_made(self, conn: SSHClientConnection) -> None:
        """asyncssh has no callback that shows a host's certificate, or the server's ways to log in."""
        try_next = conn.try_next_auth

        def note_methods(*, next_method: bool = False) -> None:
            self._methods.update(conn.get_server_auth_methods())
            try_next(next_method=next_method)

        hooks: Any = conn
        hooks.try_next_auth = note_methods
        hooks._validate_openssh_host_certificate = self._validate_certificate

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._established:
            return
        if self._proxy:
            self._proxy.end()
        silent = "keepalive" in str(exc)
        self._route.lost(f"{self._hop.name} {'stopped answering' if silent else 'closed the connection'}.")

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return self._accepts(key, None, addr)

    def _validate_certificate(self, host: str, addr: str, port: int, cert: SSHOpenSSHCertificate) -> SSHKey:
        if not self._accepts(cert.key, cert, addr):
            raise ValueError("Host certificate is not trusted")
        return cert.key

    def _accepts(self, key: SSHKey, certificate: SSHOpenSSHCertificate | None, address: str) -> bool:
        direct = self._tunnel is None and self._proxy is None
        presented = Presented(key=key, certificate=certificate, address=address if direct else "")
        if self._host_keys.accepts(presented):
            return True
        self._unverified = presented
        return False

    async def _ask(self, kind: Literal["secret", "text"], text: str) -> str | None:
        asked_enough = self._asked.count(text) >= self._hop.tries or len(self._asked) >= MAX_QUESTIONS
        if self._failure is not None or asked_enough or self._hop.options.flag("BatchMode"):
            return None
        again = "That did not work. " if text in self._asked else ""
        self._asked.append(text)
        self._deadline.reschedule(None)
        self._asking = True
        try:
            answer = await self._route.host.ask(kind, again + text)
        except JumpseatError as error:
            self._failure, answer = error, None
        self._asking = False
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._hop.connect_seconds)
        if answer is None and self._failure is None:
            message = " ".join([f"The login as {self._who} was declined.", *self._causes()])
            self._failure = JumpseatError("permission_denied", message, hint="The next call asks again.")
        return answer

    async def _answer(self, kind: Literal["secret", "text"], prompt: str) -> str | None:
        """An earlier connection's answer is tried once, and then the person is asked."""
        text = f"{self._who}: {one_line(prompt.strip(), 400)}"
        key = (self._hop.options.address.host, self._who, text)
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
        if self._challenges > self._hop.tries or self._failure is not None:
            return None
        return self._hop.options.text("KbdInteractiveDevices")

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

    async def _unlock(self, path: Path) -> SSHKey:
        while path not in self._route.unlocked:
            passphrase = await self._ask("secret", f"Passphrase for the key {path}:")
            if passphrase is None:
                message = f"The passphrase for {path} was wrong {self._hop.tries} times."
                self._failure = self._failure or JumpseatError("permission_denied", message)
                raise asyncssh.PermissionDenied("no passphrase")
            with contextlib.suppress(ValueError):
                key = await asyncio.to_thread(asyncssh.read_private_key, path, passphrase)
                self._route.unlocked[path] = key
        return self._route.unlocked[path]

    def _causes(self) -> list[str]:
        """A sentence for each way to log in that `ssh` might have had, and this login did not."""
        options, causes = self._hop.options, list(self._identities.passed_over)
        if any(method.startswith("gssapi") for method in self._methods):
            causes.append("The host offers Kerberos (GSSAPIAuthentication), which Jumpseat cannot use.")
        if options.flag("HostbasedAuthentication") and "hostbased" in self._methods:
            causes.append("Jumpseat cannot use HostbasedAuthentication.")
        if options.text("PKCS11Provider"):
            causes.append("Jumpseat can use a PKCS11Provider only through an agent: add it with ssh-add -s.")
        if options.flag("BatchMode") and self._methods & {"password", "keyboard-interactive"}:
            causes.append("BatchMode forbids asking you for a password.")
        return causes

    async def _explain(self, error: Exception) -> JumpseatError:
        hop, said = self._hop, one_line(str(error), 300)
        check = f"Check that `ssh {hop.options.address.host}` works from this machine."
        if isinstance(error, asyncssh.PermissionDenied):
            message = " ".join([f"{hop.name} refused the login as {hop.user}.", *self._causes()])
            return JumpseatError("permission_denied", message, hint=f"{check} Is its key in the agent?")
        if isinstance(error, asyncssh.HostKeyNotVerifiable):
            return JumpseatError("permission_denied", f"The host key of {hop.name} is refused: {said}.")
        if self._asking:
            said, check = "it hung up while the question was open", "The next call asks again."
        elif isinstance(error, TimeoutError):
            said = f"no answer in {hop.connect_seconds} s"
        elif isinstance(error, socket.gaierror):
            said = "the name does not resolve"
        elif isinstance(error, OSError) and error.errno and not error.filename:
            said = os.strerror(error.errno)
        sentences = [f"Cannot connect to {hop.name}: {said}.", *self._causes()]
        if self._proxy:
            sentences.append(await self._proxy.complaint())
        return JumpseatError("target_unavailable", " ".join(sentences), hint=check)
