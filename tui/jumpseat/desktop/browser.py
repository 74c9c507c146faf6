"""A desktop's Chromium: started at first use, started again if it crashes, with a profile that lasts."""

from __future__ import annotations

import asyncio
import contextlib

from jumpseat.core.computer import Computer
from jumpseat.desktop import chromium, navigation
from jumpseat.desktop.devtools import DevTools
from jumpseat.desktop.page.effects import EffectLog
from jumpseat.desktop.page.refs import Refs
from jumpseat.desktop.page.tabs import Tabs
from jumpseat.desktop.programs import Program, Restarts, warn
from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Target

_CLOSE_SECONDS = 5.0
PAGE_SECONDS = 5.0


class Browser:
    def __init__(self, computer: Computer, target: Target) -> None:
        self._computer, self._target = computer, target
        self._running: tuple[Program, DevTools] | None = None
        self._starting: asyncio.Task[DevTools] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._restarts = Restarts()
        self._has_own_sandbox = True
        self._was_interrupted = False
        self.tab: str | None = None
        self.effects = EffectLog()
        self.refs = Refs()
        self._tabs: Tabs | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def tabs(self) -> Tabs | None:
        return self._tabs if self._tabs and not self._tabs.devtools.reading.done() else None

    async def start(self, *, restore: bool = False) -> DevTools:
        """A caller that gives up leaves the start to go on."""
        if self._running is not None and not self._running[1].reading.done():
            return self._running[1]
        if self._starting is None or self._starting.done():
            self._starting = self._computer.spawn(self._launch(restore))
        starting = self._starting
        await asyncio.wait([starting])
        if starting.cancelled():
            raise JumpseatError("target_unavailable", "The desktop stopped while its browser started.")
        return starting.result()

    async def take_up(self) -> None:
        if running := await chromium.take_up(self._target):
            await self._adopt(*running)

    async def open(self, url: str) -> navigation.Page:
        try:
            devtools = await self.start()
            async with asyncio.timeout(chromium.START_SECONDS):
                page = await navigation.open_page(devtools, url, self.tab)
        except asyncio.CancelledError:
            self._was_interrupted = True
            raise
        except TimeoutError:
            if self._running is not None:
                await self._running[0].process.kill()
            raise JumpseatError("timeout", "The browser hung, and was ended.", hint="Try again.") from None
        self.tab = page.tab
        return page

    async def settle(self) -> None:
        """Returns when an `open` that was cancelled has no more effect."""
        if not self._was_interrupted:
            return
        if self._starting is not None:
            await asyncio.wait([self._starting])
        if self._running is not None:
            # The browser takes commands in order, so it has stopped loading when it answers.
            with contextlib.suppress(JumpseatError, OSError):
                await self._running[1].ask(dict, "Browser.getVersion")
        self._was_interrupted = False

    async def catch_up(self) -> bool:
        """Waits until the page has handled the keys so far. False if there is none, or it does not answer.

        Chromium reads keys at once and queues them for the page without limit, where no takeover could
        stop them. A page handles its input before it runs a script, so a script marks the queue's end.
        """
        if self._running is None:
            return False
        with contextlib.suppress(JumpseatError, TimeoutError):
            async with asyncio.timeout(PAGE_SECONDS):
                await navigation.catch_up(self._running[1])
            return True
        return False

    async def close(self) -> None:
        """Lets Chromium save its cookies, which it otherwise does only twice a minute."""
        tasks = [task for task in (self._starting, self._watching) if task is not None]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._running is not None:
            (program, devtools), self._running = self._running, None
            with contextlib.suppress(JumpseatError, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await devtools.tell("Browser.close")
                    await program.process.wait()
            await program.stop()

    async def _launch(self, restore: bool) -> DevTools:
        if self._running is not None:
            await self._running[0].stop()
        page = "--restore-last-session" if restore else "about:blank"
        setup, had_own_sandbox = self._computer.spec.desktop, self._has_own_sandbox
        running = await chromium.start(self._target, setup, page, with_own_sandbox=had_own_sandbox)
        program, devtools, self._has_own_sandbox = running.program, running.devtools, running.has_own_sandbox
        if had_own_sandbox and not running.has_own_sandbox:
            where = "container" if setup.image else "sandbox"
            text = f"Chromium cannot use its own sandbox in this {where}, which alone confines its pages."
            self._computer.notify(text if setup.image else f"{text} `jumpseat doctor` says how to mend that.")
        return await self._adopt(program, devtools)

    async def _adopt(self, program: Program, devtools: DevTools) -> DevTools:
        self._running = (program, devtools)
        self._watching = self._computer.spawn(self._watch(program, devtools))
        self._tabs = Tabs(devtools, self._computer.spawn, self.effects.heard)
        await self._tabs.follow()
        return devtools

    async def _watch(self, program: Program, devtools: DevTools) -> None:
        await asyncio.wait([devtools.reading])
        status = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                status = (await program.process.wait()).status
        await program.stop()
        if self._running != (program, devtools):
            return
        self._running = None
        # Status 0 means that someone closed its last window.
        if status != 0 and self._computer.info.desktop == "live":
            again = self._restarts.allow()
            text = "The browser crashed, and " + (
                "is starting again." if again else "starts at its next use."
            )
            warn(self._computer, text)
            if again:
                await self.start(restore=True)
