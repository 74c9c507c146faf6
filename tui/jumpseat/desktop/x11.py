"""The little of the X protocol that capture and input need, over a stream to a server that is not trusted."""

from __future__ import annotations

import asyncio
import contextlib
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Stream

MAX_REPLY = 1024 * 1024
REPLY_SECONDS = 20.0
CLIENT_MESSAGE = 33
_FLOOD_EVENTS = 2000  # in one read
_ERROR, _REPLY, _GENERIC_EVENT = 0, 1, 35
_INTERN_ATOM, _GET_PROPERTY, _GET_INPUT_FOCUS, _QUERY_EXTENSION = 16, 20, 43, 98
_CHANGE_WINDOW_ATTRIBUTES, _CREATE_PIXMAP, _CREATE_GC, _SEND_EVENT = 2, 53, 55, 25
# From the X protocol's own table of attribute and event bits.
_EVENT_MASK, _PROPERTY_CHANGES, _SUBSTRUCTURE_CHANGES = 0x800, 0x400000, 0x80000
_SUBSTRUCTURE_REQUESTS = 0x100000
_CREATE_WINDOW, _DESTROY_WINDOW, _INPUT_ONLY = 1, 4, 2


class Refused(JumpseatError):
    """The server answered a request with an error, such as for a window that has closed."""

    def __init__(self, code: int) -> None:
        super().__init__("target_unavailable", f"The desktop's X server refused a request (error {code}).")


def stopped(cause: str = "stopped") -> JumpseatError:
    hint = "It starts again by itself, without its windows. Take a screenshot before you go on."
    return JumpseatError("target_unavailable", f"The desktop's X server {cause}.", hint=hint)


@dataclass(frozen=True)
class Extension:
    opcode: int
    first_event: int


class XClient:
    """Requests are queued at once and in order, so a task that is cancelled never leaves half of one."""

    root: int
    size: tuple[int, int]
    keycodes: range

    def __init__(self, stream: Stream) -> None:
        self.sent = 0  # the sequence number of the last request
        self.listeners: dict[int, Callable[[bytes], None]] = {}  # by event code
        self.ended = asyncio.Event()
        self._stream = stream
        self._cause = "stopped"
        self._received = bytearray()
        self._unsent = bytearray()
        self._has_unsent = asyncio.Event()
        self._waiting: deque[tuple[int, asyncio.Future[bytes | JumpseatError]]] = deque()
        self._tasks: list[asyncio.Task[None]] = []
        self._atoms: dict[str, int] = {}
        self._first_id = self._last_id = 0

    async def open(self) -> None:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                await self._stream.write(struct.pack("<cxHHHHxx", b"l", 11, 0, 0, 0))
                accepted, words = struct.unpack("<B5xH", await self._take(8))
                setup = await self._take(words * 4)
            self._last_id, vendor, formats, order, low, high = struct.unpack_from("<4xI8xH3xBB3xBB", setup)
            self._first_id = self._last_id
            screen = 32 + vendor + -vendor % 4 + 8 * formats
            self.root, width, height, depth = struct.unpack_from("<I16xHH14xB", setup, screen)
            if (accepted, order, depth) != (1, 0, 24) or not 8 <= low <= high:
                raise ValueError
        except (OSError, EOFError, ValueError, struct.error):
            self.close("did not accept a connection")
            raise stopped(self._cause) from None
        self.size, self.keycodes = (width, height), range(low, high + 1)
        self._tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]
        wanted = _PROPERTY_CHANGES | _SUBSTRUCTURE_CHANGES
        self.set_root_attribute(_EVENT_MASK, wanted)

    def close(self, cause: str = "stopped") -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._cause = cause
            self._stream.close()
            for task in self._tasks:
                task.cancel()
            for _, answer in self._waiting:
                if not answer.done():
                    answer.set_result(stopped(cause))
            self._waiting.clear()

    @property
    def backlog(self) -> int:
        """How many bytes of requests wait to be written."""
        return len(self._unsent)

    def send(self, opcode: int, detail: int, body: bytes = b"") -> None:
        """Queues a request that has no reply."""
        if not self.ended.is_set():
            body += bytes(-len(body) % 4)
            self._unsent += struct.pack("<BBH", opcode, detail, 1 + len(body) // 4) + body
            self.sent += 1
            self._has_unsent.set()

    async def ask(self, opcode: int, detail: int, body: bytes = b"") -> bytes:
        """The whole reply, which has at least 32 bytes."""
        if self.ended.is_set():
            raise stopped(self._cause)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[bytes | JumpseatError] = loop.create_future()
        self.send(opcode, detail, body)
        self._waiting.append((self.sent & 0xFFFF, answer))
        watchdog = loop.call_later(REPLY_SECONDS, self.close, f"did not answer within {REPLY_SECONDS:.0f} s")
        try:
            reply = await answer
        finally:
            watchdog.cancel()
        if isinstance(reply, JumpseatError):
            raise reply
        return reply

    async def focus(self) -> int:
        """The focused window. Once it is known, the server has carried out every earlier request."""
        return int.from_bytes((await self.ask(_GET_INPUT_FOCUS, 0))[8:12], "little")

    async def extension(self, name: str) -> Extension:
        reply = await self.ask(_QUERY_EXTENSION, 0, _named(name))
        if not reply[8]:
            raise stopped(f"lacks the {name} extension")
        return Extension(reply[9], reply[10])

    async def atom(self, name: str) -> int:
        if name not in self._atoms:
            reply = await self.ask(_INTERN_ATOM, 0, _named(name))
            self._atoms[name] = int.from_bytes(reply[8:12], "little")
        return self._atoms[name]

    async def read_property(self, window: int, atom: int, most: int = 256) -> bytes:
        """The whole reply, with up to `most` bytes of the value from byte 32 on."""
        return await self.ask(_GET_PROPERTY, 0, struct.pack("<5I", window, atom, 0, 0, most // 4))

    async def numbers(self, window: int, name: str) -> list[int]:
        """The first 32-bit items of a window's property. A missing window or property has none."""
        try:
            reply = await self.read_property(window, await self.atom(name))
        except Refused:
            return []
        return [number for (number,) in struct.iter_unpack("<I", reply[32:])] if reply[1] == 32 else []

    async def message(self, to: int, about: int, kind: str, first: int, second: int, third: int) -> None:
        """Sends a window's program a message about a window. One to the root goes to the window manager."""
        event = struct.pack(
            "<BBxx5I8x", CLIENT_MESSAGE, 32, about, await self.atom(kind), first, second, third
        )
        self.send_event(to, event, _SUBSTRUCTURE_REQUESTS if to == self.root else 0)

    def send_event(self, to: int, event: bytes, mask: int = 0) -> None:
        self.send(_SEND_EVENT, 0, struct.pack("<II", to, mask) + event)

    def new_id(self) -> int:
        self._last_id = (self._last_id + 1) & 0xFFFFFFFF
        return self._last_id

    def is_own(self, id: int) -> bool:
        return self._first_id < id <= self._last_id

    def new_window(self) -> int:
        """One that is never shown."""
        window, shape = self.new_id(), struct.pack("<hhHHH", 0, 0, 1, 1, 0)
        self.send(_CREATE_WINDOW, 0, struct.pack("<II10sH8x", window, self.root, shape, _INPUT_ONLY))
        return window

    def destroy_window(self, window: int) -> None:
        self.send(_DESTROY_WINDOW, 0, struct.pack("<I", window))

    def new_pixmap(self) -> int:
        """An off-screen picture as large as the screen."""
        pixmap = self.new_id()
        self.send(_CREATE_PIXMAP, 24, struct.pack("<IIHH", pixmap, self.root, *self.size))
        return pixmap

    def new_context(self, mask: int, *values: int) -> int:
        context = self.new_id()
        self.send(_CREATE_GC, 0, struct.pack(f"<{3 + len(values)}I", context, self.root, mask, *values))
        return context

    def set_root_attribute(self, mask: int, value: int) -> None:
        self.send(_CHANGE_WINDOW_ATTRIBUTES, 0, struct.pack("<3I", self.root, mask, value))

    async def _expect(self, count: int) -> None:
        while len(self._received) < count:
            if not (data := await self._stream.read(MAX_REPLY)):
                raise EOFError
            self._received += data

    async def _take(self, count: int) -> bytes:
        await self._expect(count)
        taken = bytes(memoryview(self._received)[:count])
        del self._received[:count]
        return taken

    async def _read(self) -> None:
        events = 0
        with contextlib.suppress(EOFError, OSError, JumpseatError):
            while True:
                events = events + 1 if self._received else 0
                if events > _FLOOD_EVENTS:
                    events = 0
                    await asyncio.sleep(0.02)
                await self._expect(32)
                is_long = self._received[0] in (_REPLY, _GENERIC_EVENT)
                more = 4 * int.from_bytes(self._received[4:8], "little") if is_long else 0
                if more > MAX_REPLY:
                    self.close("sent more than it was asked for")
                    return
                self._deliver(await self._take(32 + more))
        self.close()

    def _deliver(self, message: bytes) -> None:
        if message[0] not in (_ERROR, _REPLY):
            if listener := self.listeners.get(message[0] & 0x7F):
                listener(message)
        elif self._waiting and self._waiting[0][0] == sequence_of(message):
            answer = self._waiting.popleft()[1]
            if not answer.done():
                answer.set_result(message if message[0] == _REPLY else Refused(message[1]))

    async def _write(self) -> None:
        with contextlib.suppress(OSError, JumpseatError):
            while await self._has_unsent.wait():
                self._has_unsent.clear()
                data, self._unsent = bytes(self._unsent), bytearray()
                await self._stream.write(data)
        self.close()


def sequence_of(message: bytes) -> int:
    """The low 16 bits of the number of the last request that the server had begun."""
    return int.from_bytes(message[2:4], "little")


def _named(name: str) -> bytes:
    return struct.pack("<Hxx", len(name)) + name.encode()
