"""One life of an X server, with its window manager, its browser and the connection to it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

from jumpseat.core.computer import Computer
from jumpseat.desktop import pasting, server, windows, x11
from jumpseat.desktop.base import AnyDisplay
from jumpseat.desktop.browser import Browser
from jumpseat.desktop.clipboard import Clipboard
from jumpseat.desktop.programs import Program, Restarts
from jumpseat.desktop.screen import Screen
from jumpseat.desktop.stacking import Stacking
from jumpseat.desktop.xtest import XDevices
from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Target

START_SECONDS = 30.0


class Display(AnyDisplay):
    x: x11.XClient
    screen: Screen
    devices: XDevices
    stacking: Stacking
    clipboard: Clipboard

    def __init__(self, computer: Computer, target: Target) -> None:
        self.browser = Browser(computer, target)
        self._computer, self._target = computer, target
        self._manager: Program | None = None
        self._managing: asyncio.Task[None] | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.x.size

    async def open(self, changed: Callable[[], None]) -> None:
        """Connects to the server, which is up."""
        setup = self._computer.spec.desktop
        try:
            self.x = x11.XClient(await self._target.connect(server.socket_path(setup)))
        except OSError as error:
            raise x11.stopped(f"cannot be reached ({error.strerror})") from None
        self.ended = self.x.ended
        await self.x.open()
        if self.x.size != setup.size:
            raise x11.stopped("has another size than it was given")
        self.stacking = Stacking(self.x)
        self.screen = await Screen.open(self.x, changed)
        self.devices = XDevices(self.x, await self.x.extension("XTEST"), self.browser.catch_up)
        self.clipboard = await Clipboard.open(self.x)
        if manager := await Program.take_up(self._target, windows.MANAGER_KEY):
            self._manager = manager
            await self.devices.start_afresh()
            await self.browser.take_up()
        else:
            await self._start_manager()
            await windows.paint_backdrop(self.x)
        self.mend()

    def mend(self) -> None:
        """Starts the window manager again, if it was given up."""
        if self._managing is None or self._managing.done():
            self._managing = self._computer.spawn(self._manage())

    async def insert(self, text: str) -> None:
        await pasting.insert(self.devices, self.clipboard, text)

    async def let_go(self) -> None:
        self.devices.release_all()
        await pasting.end(self.devices, self.clipboard)

    async def catch_up(self) -> None:
        await self.browser.catch_up()

    async def settle(self, *, has_turn: bool) -> None:
        await (self.devices.deliver() if has_turn else self.x.focus())

    async def forget_input(self) -> None:
        self.devices.release_all()
        try:
            await self.devices.catch_up()
        except JumpseatError as error:
            message = f"{self._computer.name!r} stays private: a program has not read all of your input."
            raise JumpseatError(error.code, message, hint="Close it or wait, then hand back again.") from None
        await self.devices.forget_characters()
        await self.clipboard.clear()
        # The next picture could otherwise be a copy from earlier, whose changes were still to be reported.
        await self.screen.capture()

    async def close(self) -> None:
        if self._managing is not None:
            self._managing.cancel()
        await self.browser.close()
        if hasattr(self, "x"):
            self.x.close()
        if self._manager is not None:
            await self._manager.stop()

    async def _start_manager(self) -> Program:
        if self._manager is not None:
            # Not stopped: the programs that its menu started are in its session, and outlive it.
            self._manager.process.close()
        self._manager = manager = await windows.start_manager(self._target)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                greeting = await manager.process.stdout.read(1)
            if greeting:
                self._computer.spawn(windows.wake_manager(self.x))
                await windows.focus_newest(self.x)
                return manager
        raise await manager.failure("Openbox", "openbox", self._computer.spec.desktop)

    async def _manage(self) -> None:
        restarts, manager = Restarts(), self._manager
        while manager is not None:
            while said := await manager.process.stdout.read(4096):
                if windows.BROWSER_WANTED in said:
                    await self._open_browser()
                await asyncio.sleep(0.05)
            await self.x.focus()  # It raises if the server went first.
            manager = await self._start_manager() if restarts.allow() else None

    async def _open_browser(self) -> None:
        try:
            if self.browser.is_running:
                await (await self.browser.start()).tell("Target.createTarget", url="about:blank")
            await self.browser.start()
        except JumpseatError as error:
            self._computer.notify(str(error), "error")
