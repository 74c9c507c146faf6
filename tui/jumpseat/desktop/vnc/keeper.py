"""Keeps a computer connected to its VNC server, and asks the person for the password."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time

from jumpseat.core.computer import Computer, Part
from jumpseat.desktop.base import Keeper
from jumpseat.desktop.programs import warn
from jumpseat.desktop.vnc.display import VncDisplay
from jumpseat.desktop.vnc.signing_in import NeedsPassword, sign_in
from jumpseat.desktop.vnc.wire import Direct, Wire, fault
from jumpseat.errors import JumpseatError
from jumpseat.providers.base import VncAddress
from jumpseat.targets.base import Stream, Target

CONNECT_SECONDS = 20.0
RETRY_SECONDS = (0.1, 15.0)  # between attempts: at first, and at most
PASSWORD_ATTEMPTS = 3
_STEADY_SECONDS = 10.0  # A connection that ends sooner counts as a failed attempt.


class Acquaintance(Part):
    """What is known of one server, in memory only."""

    lasts = True
    address: str | None = None
    password: str | None = None
    lent: set[str]

    def meet(self, address: str | None) -> None:
        if address != self.address:
            self.address, self.password, self.lent = address, None, set()


class VncKeeper(Keeper):
    off = "The VNC server is not connected."

    def __init__(self, computer: Computer, serve: Keeper.Serve) -> None:
        super().__init__(computer, serve)
        self._address = VncAddress.parse(computer.spec.vnc or "")
        self._known = computer.part(Acquaintance)
        self._known.meet(computer.spec.vnc)

    async def stand_by(self, target: Target | None) -> None:
        """It connects at once, while whoever started the computer is there to give a password."""
        try:
            await self.bring_up(target)
        except JumpseatError as error:
            if target is None or not self.computer.is_stored:
                raise
            warn(self.computer, str(error))

    def answer(self, failure: JumpseatError | None) -> None:
        if failure is None and self.computer.info.status == "ready" and self.computer.info.cause:
            self.computer.update(cause=None)
            self.computer.notify("The VNC server is connected again.", "info")
        super().answer(failure)

    async def _live(self, target: Target | None) -> None:
        pause = RETRY_SECONDS[0]
        while True:
            began, failure = time.monotonic(), await self._connection(target)
            self.off = f"{failure.message} " + (
                "Jumpseat keeps trying." if failure.retryable else failure.hint or ""
            )
            if self.computer.info.status == "ready":
                if self.computer.info.cause is None:
                    warn(self.computer, self.off)
                self.computer.update(cause=self.off)
            self.answer(failure)
            if time.monotonic() - began > _STEADY_SECONDS:
                pause = RETRY_SECONDS[0]
            # A password that is refused again and again would get this machine shut out.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause if failure.retryable else None):
                    await self._wanted.wait()
            pause = min(2 * pause, RETRY_SECONDS[1])

    async def _connection(self, target: Target | None) -> JumpseatError:
        """Returns why it could not be made, or has ended."""
        try:
            display = VncDisplay(await self._signed_in(target), self._known.lent)
            await self._serve(display)
        except JumpseatError as error:
            return error
        return display.screen.failure or fault("closed the connection")

    async def _signed_in(self, target: Target | None) -> Wire:
        """No connection waits for the person, since a server would give up on it."""
        for attempt in range(PASSWORD_ATTEMPTS + 1):
            try:
                return await self._attempt(target)
            except NeedsPassword as needed:
                was_wrong, self._known.password = needed.args[0], None
            if attempt == PASSWORD_ATTEMPTS:
                break
            question = (
                "That password was refused. " * was_wrong
                + f"Password of the VNC server {self._known.address}:"
            )
            self._known.password = await self.computer.questions.ask(self.computer.name, "secret", question)
            if self._known.password is None:
                break
        hint = f"A person can give it with `jumpseat computer refresh {self.computer.name}`."
        message = "The VNC server " + ("refused the password." if was_wrong else "needs a password.")
        raise JumpseatError("permission_denied", message, hint=hint)

    async def _attempt(self, target: Target | None) -> Wire:
        with contextlib.ExitStack() as undoing:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    wire = Wire(await self._connect(target))
                    undoing.callback(wire.close)
                    await sign_in(wire, self._known.password)
            except OSError as error:
                why = (
                    os.strerror(error.errno)
                    if error.errno and error.errno > 0
                    else error.strerror or "no answer"
                )
                side = ", as that computer sees it" * (target is not None)
                message = f"The VNC server at {self._known.address} cannot be reached: {why}."
                hint = f"Check that it runs at that address{side}."
                raise JumpseatError("target_unavailable", message, hint=hint) from None
            undoing.pop_all()
            return wire

    async def _connect(self, target: Target | None) -> Stream:
        if target is not None:
            return await target.connect((self._address.host, self._address.port))
        return Direct(*await asyncio.open_connection(*self._address, limit=1024 * 1024))
