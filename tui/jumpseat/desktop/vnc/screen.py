"""Asks a VNC server for what has changed, and only as often as someone takes the picture."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

from jumpseat.desktop.pulse import Pulse
from jumpseat.desktop.shot import Shot
from jumpseat.desktop.vnc import canvas
from jumpseat.desktop.vnc.canvas import Canvas, Rectangle, Stroke
from jumpseat.desktop.vnc.wire import Wire, fault
from jumpseat.errors import JumpseatError

SILENCE_SECONDS = 15.0  # in which a server that owes an answer must send something
ANSWER_SECONDS = 120.0  # for the whole of one
MAX_OVERDRAW = 16  # screens' worth of pixels in one update
MAX_CURSOR_SIDE = 1024
_SET_PIXEL_FORMAT, _REQUEST_UPDATE = 0, 3
_NEW_SIZE, _LAST, _POINTER, _CURSOR, _VMWARE_POINTER = -223, -224, -232, -239, 0x574D5666
# A client that takes the cursor's shape gets a picture without it.
ENCODINGS = (*canvas.ENCODINGS, _NEW_SIZE, _LAST, _POINTER, _CURSOR, _VMWARE_POINTER)
_PROMPT_SECONDS = 0.005
_STROKES_AT_ONCE = 256
_BYTES_AT_ONCE = 8 * 1024 * 1024


class VncScreen:
    """RFB has no ping, but a server takes messages in order, and answers a request for one pixel at once."""

    def __init__(self, wire: Wire, size: tuple[int, int], changed: Callable[[], None]) -> None:
        """`changed` is called when the screen starts to differ from the last capture."""
        self._wire, self._canvas, self._changed = wire, Canvas(size), changed
        self.on_pointer: Callable[[tuple[int, int]], None] = lambda point: None
        self.failure: JumpseatError | None = None
        self._shot: Shot | None = None  # unless the picture is incomplete
        self._missing = size[0] * size[1]  # pixels, until it is complete
        self._taken: Shot | None = None
        self._is_asking = False  # The server is to send its next change by itself.
        self._answers = Pulse()
        self._answered_at = 0  # their count at the last one that had the first pixel
        wire.send(f"B3x{canvas.PIXEL_FORMAT[0]}", _SET_PIXEL_FORMAT, *canvas.PIXEL_FORMAT[1:])

    @property
    def size(self) -> tuple[int, int]:
        return self._canvas.size

    async def capture(self) -> Shot:
        """The screen as it is now."""
        encoding = asyncio.get_running_loop().call_later(_PROMPT_SECONDS, self._encode_meanwhile)
        try:
            return await self._captured(self._ask())
        finally:
            encoding.cancel()

    def _encode_meanwhile(self) -> None:
        """x11vnc holds each answer back for 20 ms. Bands that it does not change then are ready."""
        if self._shot is not None and self._shot is not self._taken:
            asyncio.get_running_loop().run_in_executor(None, self._shot.compact)

    def freeze(self) -> asyncio.Task[Shot]:
        """The screen before any later input."""
        is_known = self._is_asking and self._shot is not None
        frozen = asyncio.create_task(
            asyncio.sleep(0, self._take()) if is_known else self._captured(self._ask())
        )
        frozen.add_done_callback(lambda task: task.cancelled() or task.exception())
        return frozen

    async def round_trip(self) -> None:
        """Returns when the server has had what was sent, but for an update that was on its way already."""
        await self._answer(self._ask())

    def end(self, failure: JumpseatError) -> None:
        self.failure = self.failure or failure
        self._wire.close()
        self._answers.beat()

    async def read_update(self) -> None:
        wire, picture, strokes = self._wire, self._canvas, list[Stroke]()
        area, has_first_pixel, drawn_up_to = 0, False, wire.received
        for _ in range(await wire.number("xH")):
            *numbers, encoding = await wire.unpack("4Hi")
            place = Rectangle(*numbers)
            if encoding == _LAST:
                break
            if encoding == _NEW_SIZE:
                await self._draw(strokes)
                if place.size != self.size:
                    picture.resize(place.size)
                    self._shot, self._missing = None, place.width * place.height
            elif encoding in (_POINTER, _VMWARE_POINTER):
                self.on_pointer((min(place.x, self.size[0] - 1), min(place.y, self.size[1] - 1)))
            elif encoding == _CURSOR and max(place.size) <= MAX_CURSOR_SIDE:
                await wire.skip((place.width * 4 + -(-place.width // 8)) * place.height)
            else:
                strokes.append(await picture.read(wire, place, encoding))
                has_first_pixel = has_first_pixel or place[:2] == (0, 0)
                self._missing -= place.width * place.height
            area += place.width * place.height * (encoding != _CURSOR) + 1
            if area > MAX_OVERDRAW * max(self.size[0] * self.size[1], 2**20):
                raise fault("sent an update that paints its screen over and over")
            if len(strokes) >= _STROKES_AT_ONCE or wire.received - drawn_up_to > _BYTES_AT_ONCE:
                await self._draw(strokes)
                drawn_up_to = wire.received
        if self._missing > 0:
            await self._draw(strokes)
        else:
            self._shot = await asyncio.to_thread(picture.finish, strokes)
        self._updated(has_first_pixel)

    async def _draw(self, strokes: list[Stroke]) -> None:
        await asyncio.to_thread(self._canvas.draw, strokes)
        strokes.clear()

    def _updated(self, has_first_pixel: bool) -> None:
        self._is_asking = False
        self._answers.beat()
        if has_first_pixel:
            self._answered_at = self._answers.count
        if self._shot is None or self._shot is self._taken:
            self._listen()
        else:
            self._changed()

    def _listen(self) -> None:
        if not self._is_asking:
            self._is_asking = True
            self._wire.send("BB4H", _REQUEST_UPDATE, self._missing <= 0, 0, 0, *self.size)

    def _ask(self) -> int:
        self._is_asking = False  # An update that is on its way may have used that request up.
        self._listen()
        self._wire.send("BB4H", _REQUEST_UPDATE, False, 0, 0, 1, 1)
        return self._answers.count

    async def _answer(self, seen: int) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + ANSWER_SECONDS
        while self.failure is None:
            received = self._wire.received
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SILENCE_SECONDS):
                    await self._answers.after(seen)
            if self._answers.count == seen:
                if received == self._wire.received:
                    self.end(fault("stopped answering"))
            elif self._answered_at > seen and self._shot is not None and self.failure is None:
                return
            else:
                seen = self._ask()  # A server may take any update as its answer to all requests so far.
            if loop.time() > deadline:
                self.end(fault(f"sent no whole picture in {ANSWER_SECONDS:.0f} s"))
        raise self.failure

    async def _captured(self, seen: int) -> Shot:
        await self._answer(seen)
        return self._take()

    def _take(self) -> Shot:
        assert self._shot is not None
        self._taken = self._shot
        self._listen()
        return self._shot
