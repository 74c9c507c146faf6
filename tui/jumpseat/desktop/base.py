"""What a desktop needs of its display, be that an X server of Jumpseat's own or a VNC server."""

from __future__ import annotations

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Protocol

from jumpseat.core.computer import Computer
from jumpseat.desktop.devices import Devices
from jumpseat.desktop.pulse import Pulse
from jumpseat.desktop.shot import Shot
from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Target


class AnyScreen(Protocol):
    async def capture(self) -> Shot:
        """The screen as it is now. It is the same shot for as long as the picture is."""

    def freeze(self) -> asyncio.Task[Shot]:
        """The screen before any later input."""


class AnyClipboard(Protocol):
    copies: Pulse  # it beats when a program puts something on the clipboard

    async def copied(self) -> str: ...

    async def latest(self) -> str:
        """The text that was selected or copied last."""


class AnyDisplay(ABC):
    screen: AnyScreen
    devices: Devices
    clipboard: AnyClipboard
    ended: asyncio.Event

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]: ...

    @abstractmethod
    async def open(self, changed: Callable[[], None]) -> None:
        """`changed` is for its screen. `close` follows, whether or not this fails."""

    @abstractmethod
    async def insert(self, text: str) -> None:
        """A person's paste."""

    @abstractmethod
    async def let_go(self) -> None:
        """Releases what the person left down, and takes their paste off the clipboard."""

    @abstractmethod
    async def settle(self, *, has_turn: bool) -> None:
        """Returns when agents' input has landed. Without the turn, the person's is following it."""

    @abstractmethod
    async def forget_input(self) -> None:
        """Waits until programs have dealt with all input so far, and clears what it left out of sight."""

    @abstractmethod
    async def close(self) -> None: ...

    def mend(self) -> None:  # noqa: B027
        """Starts again what it has given up on."""

    async def catch_up(self) -> None:  # noqa: B027
        """Waits for a page that is behind with the keys."""

    async def rest(self, quiet: float, at_most: float) -> None:
        """Waits until the picture has stayed the same for `quiet` seconds."""
        loop = asyncio.get_running_loop()
        deadline, before = loop.time() + at_most, await self.screen.capture()
        while loop.time() < deadline:
            await asyncio.sleep(quiet)
            if (now := await self.screen.capture()) is before:
                return
            before = now

    @contextlib.contextmanager
    def unless_gone(self) -> Iterator[None]:
        """For a wait on input that is on its way. A server that has ended took it along."""
        try:
            yield
        except JumpseatError:
            if not self.ended.is_set():
                raise


class Keeper(ABC):
    """Brings up one display after another, and has each served until it ends."""

    Serve = Callable[[AnyDisplay], Awaitable[None]]
    off = "The desktop is off. It starts at first use."  # what a viewer reads in between

    def __init__(self, computer: Computer, serve: Serve) -> None:
        self.computer, self._serve = computer, serve
        self._living: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._started: asyncio.Future[JumpseatError | None] | None = None

    @abstractmethod
    async def stand_by(self, target: Target | None) -> None:
        """The computer is starting."""

    @abstractmethod
    async def _live(self, target: Target | None) -> None:
        """It calls `answer` at each failure."""

    async def bring_up(self, target: Target | None) -> None:
        if self._living is None or self._living.done():
            self._begin(self._live(target))
        if self._started is None:
            self._started = asyncio.get_running_loop().create_future()
        self._wanted.set()
        if failure := await asyncio.shield(self._started):
            raise failure

    def answer(self, failure: JumpseatError | None) -> None:
        """For whoever waits in `bring_up`."""
        self._wanted.clear()
        started, self._started = self._started, None
        if started is not None:
            started.set_result(failure)

    def stopped(self) -> JumpseatError:
        message = f"The desktop of {self.computer.name!r} stopped."
        return JumpseatError("target_unavailable", message, hint="Call again to start it.")

    async def close(self) -> None:
        if self._living is not None:
            self._living.cancel()
            await asyncio.wait([self._living])
        self.answer(self.stopped())

    def _begin(self, life: Coroutine[None, None, None]) -> None:
        self._living = self.computer.spawn(life)
        self._living.add_done_callback(self._ended)

    def _ended(self, life: asyncio.Task[None]) -> None:
        if life is self._living:
            self.answer(self.stopped())
