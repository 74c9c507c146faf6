"""The socket of one open page: pictures and the state go out, and what the person does comes in."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from jumpseat.core.computer import Computer
from jumpseat.endpoints.viewer import messages
from jumpseat.endpoints.viewer.driver import Driver, phase_of
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame

if TYPE_CHECKING:
    from starlette.types import Receive, Send

BEAT_SECONDS = 1.0
MAX_MESSAGE = 256 * 1024
MAX_TASKS = 32  # of one page: takeovers, hand-backs and copies that have not ended
_FROM_PAGE = msgspec.json.Decoder(messages.FromPage)


@dataclass(eq=False, kw_only=True)
class PageSocket:
    computer: Computer
    driver: Driver | None  # Without one, nothing that the page says is read but "drawn".
    seconds_left: Callable[[], int]
    send: Send
    _drawn: asyncio.Event = field(default_factory=asyncio.Event)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    async def serve(self, receive: Receive, frames: AsyncIterator[Frame]) -> None:
        await receive()
        await self.send({"type": "websocket.accept"})
        unsubscribe = self.computer.bus.subscribe(lambda _: self._changed.set())
        self._start(self._push_status())
        self._start(self._push_frames(frames))
        try:
            with contextlib.suppress(OSError):
                while (message := await receive())["type"] == "websocket.receive":
                    await self._hear(message.get("text") or "")
        finally:
            unsubscribe()
            for task in self._tasks:
                task.cancel()
            if self.driver is not None:
                self.driver.leave()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.computer.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _hear(self, text: str) -> None:
        if text == "drawn":
            self._drawn.set()
        elif self.driver is not None:
            try:
                if len(text) > MAX_MESSAGE:
                    raise JumpseatError("limit_exceeded", "That is too much to send at once.")
                await self._obey(self.driver, _FROM_PAGE.decode(text))
            except (JumpseatError, ValueError, RecursionError) as error:
                await self._say(messages.Problem(str(error)))

    async def _obey(self, driver: Driver, message: messages.FromPage) -> None:
        if isinstance(message, messages.Message) and len(self._tasks) >= MAX_TASKS:
            raise JumpseatError("limit_exceeded", "The desktop is behind.", hint="Wait, then try again.")
        match message:
            case messages.Take(private=private, ask=ask):
                self._start(self._change(lambda: driver.take(private=private, ask=ask)))
            case messages.HandBack(note=note):
                self._start(self._change(lambda: driver.hand_back(note)))
            case messages.Resume(claim=claim):
                driver.resume(claim)
            case messages.Copy(id=id, chord=chord):
                try:
                    self._start(self._answer_copy(id, driver.copy(chord)))
                except JumpseatError as error:
                    await self._say(messages.Copied(id=id, problem=str(error)))
            case _:
                driver.give(message)

    async def _change(self, change: Callable[[], Awaitable[None]]) -> None:
        try:
            await change()
        except JumpseatError as error:
            await self._say(messages.Problem(str(error)))
        self._changed.set()

    async def _answer_copy(self, id: int, text: Awaitable[str]) -> None:
        try:
            answer = messages.Copied(id=id, text=await text)
        except JumpseatError as error:
            answer = messages.Copied(id=id, problem=str(error))
        await self._say(answer)

    async def _push_frames(self, frames: AsyncIterator[Frame]) -> None:
        """Each picture waits until the page has drawn the one before it, so a slow page skips frames."""
        image, shown = b"", None
        with contextlib.suppress(OSError):
            async for frame in frames:
                picture = messages.Picture(
                    width=frame.width,
                    height=frame.height,
                    pointer=frame.pointer,
                    mark=frame.mark,
                    notice=frame.notice,
                )
                if (frame.image, picture) == (image, shown):
                    continue
                self._drawn.clear()
                if frame.image and frame.image != image:
                    await self.send({"type": "websocket.send", "bytes": frame.image})
                image, shown = frame.image, picture
                await self._say(picture)
                await self._drawn.wait()

    async def _push_status(self) -> None:
        while True:
            await self._say(said := self._status())
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    while self._status() == said:
                        self._changed.clear()
                        await self._changed.wait()

    def _status(self) -> messages.Status:
        driver, takeover = self.driver, self.computer.control.takeover
        return messages.Status(
            computer=self.computer.name,
            is_persons=driver is not None,
            phase=driver.phase if driver else phase_of(self.computer),
            private=self.computer.control.is_private,
            then_paused=takeover is not None and takeover.then_paused,
            claim=driver.claim if driver else None,
            ask=driver.ask if driver else None,
            seconds_left=self.seconds_left(),
            beat_seconds=BEAT_SECONDS,
        )

    async def _say(self, message: messages.Message) -> None:
        with contextlib.suppress(OSError):  # `serve` hears of the close.
            await self.send({"type": "websocket.send", "text": msgspec.json.encode(message).decode()})
