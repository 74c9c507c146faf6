"""Starts a sandbox's X server at its first use, and again if it dies."""

from __future__ import annotations

import asyncio
import contextlib

from jumpseat.desktop import server
from jumpseat.desktop.base import Keeper
from jumpseat.desktop.display import START_SECONDS, Display
from jumpseat.desktop.programs import Program, Restarts, warn
from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Target


class XKeeper(Keeper):
    async def stand_by(self, target: Target | None) -> None:
        """Makes the first program that connects to the display start it."""
        assert target is not None
        with contextlib.suppress(JumpseatError):
            waiting = await Program.take_up(target, server.KEY, from_the_start=True)
            waiting = waiting or await server.start(target, self.computer.spec.desktop, on_demand=True)
            self._begin(self._live(target, waiting))

    async def _live(self, target: Target | None, program: Program | None = None) -> None:
        assert target is not None
        restarts, setup = Restarts(), self.computer.spec.desktop
        try:
            while True:
                try:
                    program = await self._await_server(target, program)
                    await self._serve(Display(self.computer, target))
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
                    self.answer(failure)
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
