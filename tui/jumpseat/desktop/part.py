"""A computer's desktop: whose turn it is to give input, and its pictures for agents, viewers and replay."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.desktop import driving
from jumpseat.desktop.base import AnyDisplay, Keeper
from jumpseat.desktop.display import Display
from jumpseat.desktop.frames import AgentFrames
from jumpseat.desktop.keeper import XKeeper
from jumpseat.desktop.page.follower import TextFollower
from jumpseat.desktop.recorder import Recorder
from jumpseat.desktop.shot import Shot
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.protocol.desktop import AnyInput, Frame, PointerMove
from jumpseat.protocol.records import Mark, Record, Takeover
from jumpseat.targets.base import Target

TURN_SECONDS = 30.0
LATE_SECONDS = 1.5  # A picture that has waited this long to be recorded waits for no text, or calls would.


class Pace(Record, frozen=True):
    tap_hold_ms: int = 0
    type_delay_ms: int = 0
    max_hold_ms: int = 10_000


class Desktop(Surface):
    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.display: AnyDisplay | None = None
        self.frames = AgentFrames()
        self.text: TextFollower | None = None
        self._observation = computer.observe()  # since the last hand-back
        self._actions = 0  # so far, of anyone
        self.recorder = Recorder(self, self._freeze)
        self._holds: dict[Actor, tuple[list[str], asyncio.TimerHandle]] = {}
        self._has_doubted = False
        self._size: tuple[int, int] | None = None
        self._keeper: Keeper = XKeeper(computer, self._serve)

    @classmethod
    async def stand_by(cls, computer: Computer, target: Target | None) -> None:
        if computer.has("desktop"):
            desktop = computer.part(cls)
            if computer.spec.vnc:
                await preload("jumpseat.desktop.vnc.keeper")
                from jumpseat.desktop.vnc.keeper import VncKeeper

                desktop._keeper = VncKeeper(computer, desktop._serve)
            await desktop._keeper.stand_by(target)

    @property
    def size(self) -> tuple[int, int]:
        """As it was last seen."""
        return self._size or self.computer.spec.screen

    @property
    def with_browser(self) -> Display | None:
        """Its display, if that is a sandbox's own."""
        return self.display if isinstance(self.display, Display) else None

    async def start(self) -> AnyDisplay:
        if not self._is_up:
            await self.computer.ready()
            target = await self.computer.target() if self.computer.has("shell") else None
            if self.is_closed:
                raise self._keeper.stopped()
            if not self._is_up:
                await self._keeper.bring_up(target)
        if self.display is None:
            raise self._keeper.stopped()
        self.display.mend()
        return self.display

    @property
    def _is_up(self) -> bool:
        return self.display is not None and not self.display.ended.is_set()

    @contextlib.asynccontextmanager
    async def acting(self, call: Call, mark: Mark | None = None) -> AsyncIterator[AnyDisplay]:
        """A call's turn to give input. A takeover cancels it, whether it has the turn or waits for it."""
        display = await self.start()
        with call.giving_input():
            try:
                async with asyncio.timeout(TURN_SECONDS):
                    await self.turn.acquire()
            except TimeoutError:
                message = f"Someone else's input kept the desktop busy for {TURN_SECONDS:.0f} s."
                raise JumpseatError("input_busy", message, details={"applied": "no"}) from None
            try:
                self.recorder.before(call.id)
                call.mark = mark
                self.mark = mark or self.mark
                self.frames.count_action(call.actor)
                self._actions += 1
                if isinstance(display, Display):
                    display.browser.effects.begin(call)
                yield display
            except BaseException:
                display.devices.release_all()
                raise
            finally:
                if isinstance(display, Display):
                    display.browser.effects.end()
                self.turn.release()
                self.recorder.after(call.id)
                self.changes.beat()

    async def look(self, call: Call) -> Shot:
        """A screenshot for an actor."""
        display, observation = await self.start(), self.computer.observe()
        shot = await display.screen.capture()
        await self.recorder.looked(
            call.id, observation, shot, self._later(display, lambda: asyncio.sleep(0, shot))
        )
        return shot

    def held_by(self, actor: Actor) -> list[str]:
        return self._holds[actor][0] if actor in self._holds else []

    def set_held(self, actor: Actor, keys: Sequence[str] = (), seconds: float = 0) -> None:
        """Notes the keys that an actor keeps down. They come up by themselves after `seconds`."""
        if hold := self._holds.pop(actor, None):
            hold[1].cancel()
        if keys:
            timer = asyncio.get_running_loop().call_later(seconds, self._end_hold, actor)
            self._holds[actor] = (list(dict.fromkeys(keys)), timer)

    async def picture(self) -> Frame:
        if (display := self.display) is None:
            return Frame.saying(self._keeper.off)
        mark = self.mark
        pointer, shot = await asyncio.gather(display.devices.locate(), display.screen.capture())
        image = await asyncio.to_thread(shot.compact)
        text = self.text.latest(shot) if self.text else None
        return Frame(*shot.size, image=image, pointer=pointer, mark=mark, text=text)

    async def read_picture(self) -> Frame:
        """As `picture`, but it waits for the picture's own text."""
        if (display := self.display) is None:
            return Frame.saying(self._keeper.off)
        return await self._later(display, display.screen.capture)()

    async def perform(self, action: AnyInput | None) -> None:
        if action is None:
            if self.display is not None:
                await self.display.let_go()
            return
        if doubt := await driving.perform(await self.start(), action):
            self._doubt(doubt)
        if not isinstance(action, PointerMove):
            self.frames.count_action(self.computer.actors.person)
            self._actions += 1
            self.mark = None
        self.changes.beat()

    def taken_over(self, takeover: Takeover) -> None:
        for actor in list(self._holds):
            self.set_held(actor)
        if self.display is not None:
            self.display.devices.release_all()
        if self.with_browser is not None:
            self.with_browser.browser.effects.stop()
        self.changes.beat()

    def handed_back(self, *, keep_screen: bool) -> None:
        if self.text is not None and not self._observation.is_public:
            self.text.forget()
        self._observation = self.computer.observe()
        super().handed_back(keep_screen=keep_screen)

    async def settle(self) -> None:
        if (display := self.display) is None:
            return
        with display.unless_gone():
            if isinstance(display, Display):
                await display.browser.settle()
            if self.turn.locked():  # by the person, whose input comes behind all of the agents'
                await display.settle(has_turn=False)
            else:
                async with self.turn:
                    await display.settle(has_turn=True)

    async def drain(self) -> None:
        await super().drain()
        async with self.turn:
            if (display := self.display) is not None:
                with display.unless_gone():
                    await display.forget_input()

    async def refresh(self) -> None:
        if self.display is not None:
            self.display.mend()
        elif self.computer.spec.vnc:
            await self.start()

    async def close(self) -> None:
        await self.recorder.close()
        await super().close()
        await self._keeper.close()

    def _doubt(self, doubt: str) -> None:
        """Once is enough for a person, who types one character at a time."""
        if not self._has_doubted:
            self._has_doubted = True
            self.computer.notify(doubt)

    def _end_hold(self, actor: Actor) -> None:
        if self.display is not None:
            self.display.devices.release(self.held_by(actor)[::-1])
        self.set_held(actor)

    def _freeze(self) -> Callable[[], Awaitable[Frame]]:
        if (display := self.display) is None:
            return self._nothing
        shot = display.screen.freeze()
        return self._later(display, lambda: asyncio.shield(shot))

    async def _nothing(self) -> Frame:
        return Frame.saying(self._keeper.off)

    def _later(
        self, display: AnyDisplay, capture: Callable[[], Awaitable[Shot]]
    ) -> Callable[[], Awaitable[Frame]]:
        """A way to get the frame of a capture, with the pointer and the mark as they are now."""
        pointer, mark, actions, follower = display.devices.pointer, self.mark, self._actions, self.text
        late_at = time.monotonic() + LATE_SECONDS

        async def develop() -> Frame:
            shot = await capture()
            is_past = actions != self._actions or time.monotonic() > late_at
            text = await follower.of(shot, is_past=is_past) if follower else None
            image = await asyncio.to_thread(shot.compact)
            return Frame(*shot.size, image=image, pointer=pointer, mark=mark, text=text)

        return develop

    async def _serve(self, display: AnyDisplay) -> None:
        """Returns when the server has gone."""
        recording = None
        try:
            await display.open(lambda: self._changed(display))
            self.display, self.mark = display, None
            if isinstance(display, Display):
                self.text = TextFollower(self.computer, display, self.changes.beat)
            self.computer.update(desktop="live")
            self._changed(display)
            self._keeper.answer(None)
            recording = self.computer.spawn(self.recorder.follow())
            await display.ended.wait()
        finally:
            if self.text is not None:
                self.text.forget()
            self.display, self.text, self.frames = None, None, AgentFrames()
            if recording is not None:
                recording.cancel()
            if not self.is_closed:
                self.computer.update(desktop="off")
            await display.close()
            self.changes.beat()

    def _changed(self, display: AnyDisplay) -> None:
        if display is self.display and display.size != self.size:
            self._size, self.frames, self.mark = display.size, AgentFrames(), None
            text = "The screen of {} is now {}x{}, so earlier screenshots no longer fit it."
            self.computer.actors.tell_users_of(
                self.computer.name, text.format(self.computer.name, *self.size)
            )
        self.changes.beat()
