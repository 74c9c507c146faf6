"""The desktop of an attached server: a driver's live screen, or the last picture that a tool returned."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import math
import time
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from jumpseat.attached.screens.dialects import Dialect, Run, Sent
from jumpseat.core.computer import Computer
from jumpseat.core.control import Observation
from jumpseat.core.effects import Effects
from jumpseat.desktop.devices import Point
from jumpseat.desktop.recorder import AFTER_SECONDS, Recorder
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.pictures import open_image
from jumpseat.protocol.desktop import AnyInput, Chord, Frame, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import Mark, Takeover, ToolResult

MAX_IMAGE = 12 * 1024 * 1024
BUSY_SECONDS = 0.2  # between looks, while the picture changes or someone drives
STILL_SECONDS = 1.0
LOOK_SECONDS = 20.0
_DRAG_PIXELS = 4
_TEXT_PIECE = 32  # characters of a person's paste that a driver gets at once, and that nothing can stop
_NOTHING_YET = Frame.saying("No tool of this server has returned a picture yet.")
_NOTHING_SINCE = Frame.saying("There is no picture since the private takeover.")


class Attached(Surface):
    """A driver is asked for its screen only while someone watches, and once after each call that acts."""

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.dialect: Dialect | None = None
        self._frame, self._observation = _NOTHING_YET, computer.observe()
        self._sent = Effects()  # the input that the driver has not answered yet
        self._recorder = Recorder(self, self._freeze)
        self._recording = computer.spawn(self._recorder.follow())
        self._looking: asyncio.Task[None] | None = None
        self._due = self._changed_at = 0.0
        self._tick: asyncio.TimerHandle | None = None
        self._acted: list[str] = []  # calls that wait for a look
        self._following: asyncio.Task[None] | None = None
        self._pressed: list[Point] = []
        self._releasing: asyncio.Task[None] | None = None

    async def picture(self) -> Frame:
        if self.dialect is not None:
            if time.monotonic() >= self._due:
                await self._look()
            if self._tick is not None:
                self._tick.cancel()
            self._tick = asyncio.get_running_loop().call_later(
                self._due - time.monotonic(), self.changes.beat
            )
        return (
            replace(self._frame, mark=self.mark) if self.computer.control.is_private else self._public_frame()
        )

    async def through(self, sent: Sent, run: Run) -> ToolResult:
        dialect, observation = self.dialect, self.computer.observe()
        if dialect is None:
            result = await run(sent.arguments)
        elif sent.tool.read_only:
            result = await dialect.forward(sent, run)
        else:
            result = await self._act(sent, dialect, run)
        is_screenshot = dialect is None or dialect.is_screenshot(sent)
        if is_screenshot and (frame := await asyncio.to_thread(_frame_of, result)):
            if dialect is None:
                self._show(frame, observation)
            await self._recorder.looked(sent.call.id, observation, frame, lambda: asyncio.sleep(0, frame))
        return result

    def give(self, action: AnyInput) -> None:
        if self.dialect is None:
            message = (
                f"{self.computer.name!r} shows only the pictures that its tools return, and takes no input."
            )
            raise JumpseatError("unsupported", message, hint="Call its tools from the inspector.")
        super().give(action)

    async def perform(self, action: AnyInput | None) -> None:
        if isinstance(action, Text):
            for start in range(0, len(action.text), _TEXT_PIECE):
                await self._sent.carry_out(self._send(Text(action.text[start : start + _TEXT_PIECE])))
        else:
            await self._sent.carry_out(self._send(action))

    async def _send(self, action: AnyInput | None) -> None:
        """A press and its release reach the driver as one click or drag, so no button stays down."""
        if action is None or (dialect := self.dialect) is None:
            self._pressed = []
            return
        match action:
            case PointerMove(x, y):
                if not self._pressed and not self._queue:
                    await dialect.move((x, y))
            case PointerButton(x, y, True):
                self._pressed = [(x, y)]
            case PointerButton(x, y, False, button, modifiers) if self._pressed:
                start = self._pressed.pop()
                if math.dist(start, (x, y)) < _DRAG_PIXELS:
                    await dialect.click(start, button, modifiers)
                else:
                    await dialect.drag([start, (x, y)], button, modifiers)
            case Wheel(x, y, direction, modifiers):
                await dialect.scroll((x, y), direction, modifiers)
            case Chord(keys) if keys:
                await dialect.chord(keys)
            case Text(text) if text:
                await dialect.type(text)
        self.mark = None
        self._hurry()

    def taken_over(self, takeover: Takeover) -> None:
        if self.dialect is not None and (self._releasing is None or self._releasing.done()):
            self._releasing = self.computer.spawn(self._release(self.dialect))
        self.changes.beat()

    async def settle(self) -> None:
        if self._releasing is not None:
            await asyncio.wait([releasing := self._releasing])
            if not releasing.cancelled() and isinstance(error := releasing.exception(), JumpseatError):
                message = f"Agents are shut out, but one's last action may still go on. {error.message}"
                raise JumpseatError(error.code, message, hint="Look before you give input.")

    async def drain(self) -> None:
        await super().drain()
        if self.dialect is not None:
            await self._sent.landed()
            try:
                await self._release(self.dialect)
                await self.dialect.clear_clipboard()
            except JumpseatError as error:  # A driver that never can must not make the takeover endless.
                text = f"The driver's keys may be down, and its clipboard is not cleared. {error.message}"
                self.computer.notify(text)

    def handed_back(self, *, keep_screen: bool) -> None:
        self._due = 0
        super().handed_back(keep_screen=keep_screen)

    async def close(self) -> None:
        await super().close()
        for work in (self._recording, self._looking, self._following, self._releasing, self._tick):
            if work is not None:
                work.cancel()
        await self._recorder.close()

    async def _act(self, sent: Sent, dialect: Dialect, run: Run) -> ToolResult:
        self._recorder.before(sent.call.id)
        sent.call.mark = _mark(sent.tool.name, dialect.points(sent))
        self.mark = sent.call.mark or self.mark
        try:
            acting = dialect.forward(sent, run)
            return await (acting if dialect.can_cancel else self._sent.carry_out(acting))
        finally:
            self._acted.append(sent.call.id)
            if self._following is None or self._following.done():
                self._following = self.computer.spawn(self._follow_calls())

    async def _release(self, dialect: Dialect) -> None:
        await self._sent.landed()
        try:
            await dialect.settle()
        finally:
            await dialect.release()

    def _public_frame(self) -> Frame:
        return replace(self._frame, mark=self.mark) if self._observation.is_public else _NOTHING_SINCE

    def _hurry(self) -> None:
        self._changed_at = time.monotonic()
        self._due = min(self._due, self._changed_at + BUSY_SECONDS / 2)
        self.changes.beat()

    def _freeze(self) -> Callable[[], Awaitable[Frame]]:
        frame = self._public_frame()
        return lambda: asyncio.sleep(0, frame)

    def _show(self, frame: Frame, observation: Observation) -> None:
        is_new = frame != self._frame or observation.is_public != self._observation.is_public
        self._frame, self._observation = frame, observation
        if is_new:
            self._changed_at = time.monotonic()
            self.changes.beat()

    async def _follow_calls(self) -> None:
        while self._acted:
            await asyncio.sleep(AFTER_SECONDS)
            ended, self._acted = self._acted, []
            await self._look()
            for id in ended:
                self._recorder.after(id)
            self._recorder.now()

    async def _look(self) -> None:
        if self._looking is None or self._looking.done():
            self._looking = self.computer.spawn(self._ask_for_screen())
        await asyncio.wait([self._looking])

    async def _ask_for_screen(self) -> None:
        assert self.dialect is not None
        began, observation = time.monotonic(), self.computer.observe()
        try:
            async with asyncio.timeout(LOOK_SECONDS):
                result = await self.dialect.look()
            frame = await asyncio.to_thread(_frame_of, result)
            frame = frame or Frame.saying("The driver's screenshot holds no picture that can be shown.")
        except JumpseatError as error:
            frame = Frame.saying(error.message)
        except TimeoutError:
            frame = Frame.saying("The driver does not answer.")
        self._show(frame, observation)
        now = time.monotonic()
        # The driver spends at most half of its time on the viewer.
        self._due = now + max(BUSY_SECONDS if now - self._changed_at < 3 else STILL_SECONDS, now - began)


def _mark(tool: str, points: object) -> Mark | None:
    with contextlib.suppress(msgspec.ValidationError, ValueError, OverflowError):
        path = msgspec.convert(points, list[tuple[float, float]])[:1000]
        if path and all(0 <= value < 100_000 for point in path for value in point):
            return Mark(tool.rpartition("_")[2], tuple((int(x), int(y)) for x, y in path))
    return None


def _frame_of(result: ToolResult) -> Frame | None:
    """The last picture in a result, of which no more than the header is read."""
    blocks = [block for block in result.content if block.get("type") == "image"]
    data = blocks[-1].get("data") if blocks else None
    if not isinstance(data, str) or len(data) > MAX_IMAGE * 4 // 3:
        return None
    with contextlib.suppress(ValueError, JumpseatError):
        image = base64.b64decode(data)
        return Frame(*open_image(image).size, image)
    return None
