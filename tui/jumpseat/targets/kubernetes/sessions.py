"""Runs a command in a pod, with a stream each way: over a WebSocket, or else through `kubectl exec`."""

from __future__ import annotations

import asyncio
import contextlib
import subprocess
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
from websockets.asyncio.client import ClientConnection, unix_connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake
from websockets.typing import Subprotocol

from jumpseat.errors import JumpseatError
from jumpseat.targets.kubernetes.kubectl import KUBECTL_SECONDS, Gateway, with_kubeconfig
from jumpseat.targets.kubernetes.namespace import Namespace, refusal
from jumpseat.targets.kubernetes.status import NEEDS_PYTHON
from jumpseat.targets.running import PIECE, Tail
from jumpseat.targets.shipping import python_command
from jumpseat.text import one_line

SILENCE_SECONDS = 60.0  # that a command of Jumpseat's own may take to answer
_PROTOCOLS = [Subprotocol(f"v{version}.channel.k8s.io") for version in (5, 4)]
_STDIN, _STDOUT, _STDERR, _OUTCOME = range(4)  # the first byte of each message
_LAST_WORDS = 2048


class Session(ABC):
    """`close` must follow."""

    _unread = b""

    async def read(self, n: int = PIECE, /) -> bytes:
        """Empty at the end, or when the stream is cut."""
        data = self._unread or await self._receive()
        self._unread = data[n:]
        return data[:n]

    @abstractmethod
    async def _receive(self) -> bytes: ...

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Waits while the stream is full. After a cut it does nothing."""

    @abstractmethod
    async def complaint(self) -> str | None:
        """After the end of its output: None if it succeeded, else what was said of its failure."""

    @abstractmethod
    async def close(self) -> None: ...


class _Outcome(msgspec.Struct):
    status: str = ""
    message: str = ""


class _OverWebSocket(Session):
    def __init__(self, connection: ClientConnection, gateway: Gateway) -> None:
        self._connection, self._gateway = connection, gateway
        self._errors = self._outcome = b""

    async def _receive(self) -> bytes:
        with contextlib.suppress(ConnectionClosed):
            while message := await self._connection.recv(decode=False):
                if message[0] == _STDOUT and len(message) > 1:
                    return message[1:]
                if message[0] == _STDERR:
                    self._errors = (self._errors + message[1:])[-_LAST_WORDS:]
                elif message[0] == _OUTCOME:
                    self._outcome = (self._outcome + message[1:])[:_LAST_WORDS]
        return b""

    async def write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionClosed):
            for start in range(0, len(data), PIECE):
                await self._connection.send(bytes([_STDIN]) + data[start : start + PIECE])

    async def complaint(self) -> str | None:
        try:
            outcome = msgspec.json.decode(self._outcome, type=_Outcome)
        except ValueError:
            outcome = _Outcome(message="the stream was cut")
        said = self._errors.decode(errors="replace").strip().rpartition("\n")[2]
        return None if outcome.status == "Success" else said or outcome.message

    async def close(self) -> None:
        self._connection.transport.abort()
        await self._gateway.release()


class _ThroughKubectl(Session):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None and process.stdout is not None and process.stderr is not None
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._listening = asyncio.create_task(Tail(_LAST_WORDS).follow(process.stderr))

    async def _receive(self) -> bytes:
        return await self._stdout.read(PIECE)

    async def write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            self._stdin.write(data)
            await self._stdin.drain()

    async def complaint(self) -> str | None:
        if await self._process.wait() == 0:
            return None
        lines = (await self._listening).strip().splitlines() or ["the stream was cut"]
        return next(
            (line for line in reversed(lines) if not line.startswith("command terminated")), lines[-1]
        )

    async def close(self) -> None:
        self._stdin.close()
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        while await self.read():  # asyncio sees a process end only when its pipes have
            pass
        await self._process.wait()


class Container(NamedTuple):
    namespace: Namespace
    pod: str
    name: str

    async def run(self, argv: Sequence[str]) -> Session:
        if self.namespace.passes_websockets:
            try:
                return await self._over_websocket(argv)
            except InvalidHandshake:
                pass  # kubectl says why, or gets through in the older way, which needs no `get`.
        place = self.namespace.place
        where = [f"--context={place.context}", f"--namespace={place.namespace}", f"--container={self.name}"]
        try:
            process = await asyncio.create_subprocess_exec(
                *(place.kubectl, "exec", "--stdin", *where, self.pod, "--", *argv),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                env=with_kubeconfig(self.namespace.environment, place.kubeconfig),
            )
        except OSError as error:
            raise JumpseatError("target_unavailable", f"kubectl cannot run: {error.strerror}.") from None
        return _ThroughKubectl(process)

    async def _over_websocket(self, argv: Sequence[str]) -> Session:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), "true")
        query = urlencode({"command": argv, "container": self.name, **streams}, doseq=True)
        gateway = (await self.namespace.gateway()).hold()
        try:
            connection = await unix_connect(
                gateway.socket,
                f"ws://localhost{self.namespace.path('pods', self.pod)}/exec?{query}",
                subprotocols=_PROTOCOLS,
                compression=None,
                ping_interval=None,  # The guest's link has beats of its own.
                open_timeout=KUBECTL_SECONDS,
            )
        except BaseException as error:
            await gateway.release()
            if isinstance(error, OSError):
                message = f"No stream to the pod {self.pod} opens: {error.strerror or 'it timed out'}."
                raise JumpseatError("target_unavailable", message, hint="Try again.") from None
            raise
        return _OverWebSocket(connection, gateway)

    async def run_program(self, program: bytes, *arguments: str) -> Session:
        """One of `shipping`'s. It returns when that has arrived."""
        session = await self.run([*python_command("python3"), *arguments])
        try:
            async with self.answering():
                await session.write(program)
                if not await session.read(1):
                    raise await self.failure(session)
        except BaseException:
            await session.close()
            raise
        self.namespace.passes_websockets = isinstance(session, _OverWebSocket)
        return session

    async def answer(self, script: str, *arguments: str) -> str:
        """The first thing that a short Python script prints."""
        session = await self.run(["python3", "-I", "-S", "-c", script, *arguments])
        try:
            async with self.answering():
                if not (said := await session.read()):
                    raise await self.failure(session)
            return said.decode(errors="replace")
        finally:
            await session.close()

    @contextlib.asynccontextmanager
    async def answering(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                yield
        except TimeoutError:
            message = f"The pod {self.pod} did not answer within {SILENCE_SECONDS:.0f} s."
            raise JumpseatError("timeout", message, hint="Check its node.") from None

    async def failure(self, session: Session) -> JumpseatError:
        """For a command whose output has ended too soon."""
        said = one_line((await session.complaint() or "it ended").strip(), 600).rstrip(".")
        if "(Forbidden)" in said:
            return refusal(said.partition("(Forbidden): ")[2], self.namespace.place, is_lasting=True)
        lacks_python = "python" in said.lower()
        hint = NEEDS_PYTHON if lacks_python else f"Check that `kubectl exec {self.pod} -- true` works."
        message = f"Jumpseat's helper cannot run in the pod {self.pod}: {said}."
        return JumpseatError("target_unavailable", message, hint=hint, retryable=not lacks_python)
