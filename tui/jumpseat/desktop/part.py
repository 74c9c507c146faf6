"""A sandbox's desktop: started at first use, and started again if its X server dies."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.desktop import driving, server
from jumpseat.desktop.display import START_SECONDS, Display
from jumpseat.desktop.frames import AgentFrames
from jumpseat.desktop.page.follower import TextFollower
from jumpseat.desktop.programs import Program, Restarts, warn
from jumpseat.desktop.recorder import Recorder
from jumpseat.desktop.shot import Shot
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import AnyInput, Frame, PointerMove
from jumpseat.protocol.records import Mark, Record, Takeover
from jumpseat.targets.base import Target

TURN_SECONDS = 30.0
LATE_SECONDS = 1.5  # A picture that has waited this long to be recorded waits for no text, or calls would.
OFF = "The desktop is off. It starts at first use."


class Pace(Record, frozen=True):
    tap_hold_ms: int = 0
    type_delay_ms: int = 0
    max_hold_ms: int = 10_000


class Desktop(Surface):
    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.display: Display | None = None
        self.frames = AgentFrames()
        self.text: TextFollower | None = None
        self._observation = computer.observe()  # since the last hand-back
        self._actions = 0  # so far, of anyone
        self.recorder = Recorder(self, self._freeze)
        self._living: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._started: asyncio.Future[JumpseatError | None] | None = None
        self._holds: dict[Actor, tuple[list[str], asyncio.TimerHandle]] = {}

    @classmethod
    async def stand_by(cls, computer: Computer, target: Target | None) -> None:
        """Makes the first program that connects to the display start it."""
        if target is not None and computer.has("desktop"):
            desktop = computer.part(cls)
            with contextlib.suppress(JumpseatError):
                waiting = await Program.take_up(target, server.KEY, from_the_start=True)
                waiting = waiting or await server.start(target, computer.spec.desktop, on_demand=True)
                desktop._living = computer.spawn(desktop._live(target, waiting))

    async def start(self) -> Display:
        if self.display is None or self.display.x.ended.is_set():
            target = await self.computer.target()
            if self.is_closed:
                raise self._stopped()
            if self._living is None or self._living.done():
                self._living = self.computer.spawn(self._live(target, None))
            if self._started is None:
                self._started = asyncio.get_running_loop().create_future()
            self._wanted.set()
            if failure := await asyncio.shield(self._started):
                raise failure
        if self.display is None:
            raise self._stopped()
        self.display.mend()
        return self.display

    @contextlib.asynccontextmanager
    async def acting(self, call: Call, mark: Mark | None = None) -> AsyncIterator[Display]:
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
                display.browser.effects.begin(call)
                yield display
            except BaseException:
                display.devices.release_all()
                raise
            finally:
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
            return Frame.saying(OFF)
        await display.devices.locate()
        pointer, mark = display.devices.pointer, self.mark
        shot = await display.screen.capture()
        image = await asyncio.to_thread(shot.compact)
        text = self.text.latest(shot) if self.text else None
        return Frame(*shot.size, image=image, pointer=pointer, mark=mark, text=text)

    async def read_picture(self) -> Frame:
        """As `picture`, but it waits for the picture's own text."""
        if (display := self.display) is None:
            return Frame.saying(OFF)
        return await self._later(display, display.screen.capture)()

    async def perform(self, action: AnyInput | None) -> None:
        if action is None:
            if self.display is not None:
                await driving.let_go(self.display)
            return
        await driving.perform(await self.start(), action)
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
            self.display.browser.effects.stop()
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
            await display.browser.settle()
            if self.turn.locked():  # by the person, whose input comes behind all of the agents'
                await display.x.focus()
            else:
                async with self.turn:
                    await display.devices.deliver()

    async def drain(self) -> None:
        await super().drain()
        async with self.turn:
            if (display := self.display) is not None:
                with display.unless_gone():
                    await display.forget_input()

    async def refresh(self) -> None:
        if self.display is not None:
            self.display.mend()

    async def close(self) -> None:
        await self.recorder.close()
        await super().close()
        if self._living is not None:
            self._living.cancel()
            await asyncio.wait([self._living])
        self._answer(self._stopped())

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
        return Frame.saying(OFF)

    def _later(
        self, display: Display, capture: Callable[[], Awaitable[Shot]]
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

    async def _live(self, target: Target, program: Program | None) -> None:
        restarts, setup = Restarts(), self.computer.spec.desktop
        try:
            while True:
                try:
                    program = await self._await_server(target, program)
                    await self._serve(target)
                    failure = None
                except JumpseatError as error:
                    failure = error
                if program is not None:
                    await program.stop()
                    program = None
                if self.computer.info.status not in ("ready", "provisioning"):
                    return
                if failure is not None:
                    # No one asked, when a program's first connection was what started it.
                    if self._started is None:
                        warn(self.computer, str(failure))
                    self._answer(failure)
                elif restarts.allow():
                    text = "The desktop's X server stopped, and is starting again without its windows."
                    warn(self.computer, text)
                    self._wanted.set()
                    continue
                else:
                    text = "The desktop's X server keeps stopping. It starts again at its next use."
                    warn(self.computer, text)
                program = await server.start(target, setup, on_demand=True)
        finally:
            if program is not None:
                await program.stop()
            self._answer(self._stopped())

    async def _await_server(self, target: Target, waiting: Program | None) -> Program:
        """A server that is up: the one that waits for a program, unless a call comes first."""
        setup = self.computer.spec.desktop
        if waiting is not None:
            up = asyncio.ensure_future(server.is_up(waiting))
            wanted = asyncio.ensure_future(self._wanted.wait())
            try:
                await asyncio.wait([up, wanted], return_when=asyncio.FIRST_COMPLETED)
                if not up.done():
                    with contextlib.suppress(OSError):
                        (await target.connect(server.socket_path(setup))).close()
                        await asyncio.wait([up], timeout=START_SECONDS)
                if up.done() and up.result():
                    return waiting
            finally:
                up.cancel()
                wanted.cancel()
            await waiting.stop()
        await self._wanted.wait()
        program = await server.start(target, setup, on_demand=False)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(START_SECONDS):
                    if await server.is_up(program):
                        return program
            raise await program.failure("Xvfb", "xvfb", setup)
        except BaseException:
            await program.stop()
            raise

    async def _serve(self, target: Target) -> None:
        """Returns when the server has gone."""
        display, recording = Display(self.computer, target), None
        try:
            await display.open(self.changes.beat)
            self.display, self.mark = display, None
            self.text = TextFollower(self.computer, display, self.changes.beat)
            self.computer.update(desktop="live")
            self.changes.beat()
            self._answer(None)
            recording = self.computer.spawn(self.recorder.follow())
            await display.x.ended.wait()
        finally:
            if self.text is not None:
                self.text.forget()
            self.display, self.text, self.frames = None, None, AgentFrames()
            if recording is not None:
                recording.cancel()
            if not self.is_closed:
                self.computer.update(desktop="off")
            self.changes.beat()
            await display.close()

    def _answer(self, failure: JumpseatError | None) -> None:
        self._wanted.clear()
        started, self._started = self._started, None
        if started is not None:
            started.set_result(failure)

    def _stopped(self) -> JumpseatError:
        message = f"The desktop of {self.computer.name!r} stopped."
        return JumpseatError("target_unavailable", message, hint="Call again to start it.")
