"""Looks at a computer's files around each call and between calls, and says whose doing a change is."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from jumpseat.changes.announcer import Announcer, listing
from jumpseat.changes.link import Lost
from jumpseat.changes.scanner import Author, Look, Scanner
from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer, Part
from jumpseat.core.faults import explain
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import Put
from jumpseat.protocol.records import Takeover, Tracking

POLL_SECONDS = 1.0
MAX_POLL_SECONDS = 30.0  # It slows down to this while every look finds something, as with a growing log.
THOROUGH_SECONDS = 300.0  # Watching misses what another machine writes, so an idle computer is also scanned.
AFTER_SECONDS = 5.0  # that a result or a hand-back waits for its changes, which otherwise follow it
_MAX_NAMED = 10_000
T = TypeVar("T")


@dataclass(eq=False)
class _Claim:
    """A call in flight, to which changes may be due."""

    changes: bool  # Otherwise it only waits for a shell or a run, and gets what no other call claims.
    is_agents: bool
    is_ending: bool = False  # Its last look has been asked for.


class TrackedFiles(Part):
    def __init__(
        self, computer: Computer, scanner: Scanner, finish_undo: Callable[[TrackedFiles], Awaitable[None]]
    ) -> None:
        super().__init__(computer)
        self._finish_undo = finish_undo  # one that was cut short, if there is any
        self.scanner = scanner
        self.turn = asyncio.Lock()  # held by whoever looks or puts
        self.stopped_by: JumpseatError | None = None
        self._announcer = Announcer(computer, scanner.store)
        self._claims: dict[str, _Claim] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._polling: asyncio.Task[None] | None = None
        self._looks = 0  # that have begun
        self._held: Takeover | None = None  # from the first look after it began
        self._changed_while_held: dict[str, str] = {}
        self._closure: asyncio.Event | None = None  # set when it is over
        self._news: tuple[str, set[Actor]] | None = None  # for agents that connect later, and who has it

    def begin(self) -> None:
        async def start() -> None:
            async with self.turn:
                await self._first_look()

        self.computer.update(tracking=Tracking("scanning"))
        self.run(start())
        if takeover := self.computer.control.takeover:
            self.taken_over(takeover)
        self._polling = self.computer.spawn(self._poll())

    def run(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that takes the turn. It goes on if whoever waits is cancelled, and ends with this part."""
        task = self.computer.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    # Calls

    async def before(self, call: Call, *, may_cause: bool) -> None:
        """What has changed so far is not this call's doing."""
        if may_cause and not self._closure and (looking := self.look_soon()):
            await asyncio.wait([looking])
        while (closure := self._closure) and call.actor.role == "agent":
            await closure.wait()
            if call.effect == "changes":
                hint = "It did not run. Read the notice, and look at the files before you go on."
                message = f"A person was putting files back on {self.computer.name!r} when this call came."
                raise JumpseatError("input_busy", message, hint=hint)
        if self._news and call.actor.role == "agent" and call.actor not in self._news[1]:
            self._news[1].add(call.actor)
            call.actor.tell(self._news[0])
        if may_cause:
            self._claims[call.id] = _Claim(
                changes=call.effect == "changes", is_agents=call.actor.role == "agent"
            )

    async def after(self, call: Call) -> None:
        if (claim := self._claims.get(call.id)) and (looking := self._last_look(call.id, claim)):
            await asyncio.wait([looking], timeout=AFTER_SECONDS)

    def downloaded(self, call: str) -> None:
        """A download that a call began has ended, perhaps after the call."""
        if call not in self._claims or self._claims[call].is_ending:
            claim = self._claims[call] = _Claim(changes=True, is_agents=True)
            self._last_look(call, claim)

    def _last_look(self, call: str, claim: _Claim) -> asyncio.Task[None] | None:
        def end() -> None:
            if self._claims.get(call) is claim:
                del self._claims[call]

        claim.is_ending = True
        return self.look_soon(end)

    @property
    def changing_calls(self) -> list[str]:
        return [id for id, claim in self._claims.items() if claim.changes]

    @property
    def is_closed_to_agents(self) -> bool:
        return self._closure is not None

    @contextlib.contextmanager
    def closed_to_agents(self) -> Iterator[None]:
        """Their calls wait, and then those that would change something are refused."""
        if self._closure is not None:
            message = f"A person is putting files back on {self.computer.name!r} already."
            raise JumpseatError("input_busy", message, hint="Try again when that has ended.")
        self._closure = closure = asyncio.Event()
        try:
            yield
        finally:
            self._closure = None
            closure.set()

    def tell_later_agents(self, text: str) -> None:
        self._news = text, set()

    # Looks

    def look_soon(self, then: Callable[[], object] = lambda: None) -> asyncio.Task[None] | None:
        """Finds all that has changed so far, and calls `then` before any later look. None if done."""
        if not self._tasks and (self.stopped_by or self.scanner.is_up_to_date()):
            then()
            return None
        return self.run(self._in_turn(then, unless_after=self._looks))

    async def look(
        self, *, is_thorough: bool = False, call: str | None = None, only: Sequence[str] | None = None
    ) -> Look:
        """For whoever has the turn. A failure stops the tracking, and is raised."""
        if self.stopped_by is not None:
            raise self.stopped_by
        self._looks += only is None
        author = self._author if call is None else lambda: Author("call", (call,))
        async with self._stopping_at_a_fault():
            look = await self.scanner.look(author, is_thorough=is_thorough, only=only)
            look.changes = await self._announcer.announce(look)
        self.computer.update(tracking=Tracking("on"))
        if self._held and call is None:
            self._note_for_hand_back(look)
        return look

    async def put(self, puts: Sequence[Put]) -> dict[str, str]:
        """As `look`. Returns why each that failed did, by path."""
        async with self._stopping_at_a_fault():
            return await self.scanner.put(puts)

    async def start_again(self, first: Callable[[], None] = lambda: None) -> None:
        """Takes up new rules, or tries again after a stop. `first` runs in a thread before that."""
        async with self.turn:
            await self._look_if_allowed()
            await asyncio.to_thread(first)
            await self.scanner.start_again()
            if self.computer.find(TrackedFiles) is self:  # Otherwise it has been closed.
                self.stopped_by = None
                await self._first_look()

    async def _first_look(self) -> None:
        if not self.computer.control.is_private:
            with contextlib.suppress(JumpseatError):
                await self._finish_undo(self)
        await self._look_if_allowed()

    async def _in_turn(
        self, then: Callable[[], object] = lambda: None, unless_after: int | None = None
    ) -> None:
        async with self.turn:
            try:
                if unless_after in (None, self._looks) and not self.scanner.is_up_to_date():
                    await self._look_if_allowed()
            finally:
                then()

    async def _look_if_allowed(self, *, is_thorough: bool = False) -> Look:
        if not self.computer.control.is_private:
            with contextlib.suppress(JumpseatError):
                return await self.look(is_thorough=is_thorough)
        return Look()

    def _author(self) -> Author:
        is_held = self._held is not None and not self._held.paused
        calls = self.changing_calls or ([] if is_held else list(self._claims))
        if is_held and (not calls or any(self._claims[id].is_agents for id in calls)):
            return Author("person", tuple(calls))
        return Author("call" if calls else "outside", tuple(calls))

    async def _poll(self) -> None:
        pause, scanned = POLL_SECONDS, time.monotonic()

        async def look(is_thorough: bool) -> Look:
            async with self.turn:
                return await self._look_if_allowed(is_thorough=is_thorough)

        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(scanned + THOROUGH_SECONDS - time.monotonic()):
                    await self.scanner.until_stirred()
            await asyncio.sleep(pause)
            began = time.monotonic()
            is_thorough = began - scanned > THOROUGH_SECONDS
            if self._tasks or self.changing_calls or (not is_thorough and self.scanner.is_up_to_date()):
                pause = POLL_SECONDS
                continue
            has_found = (await self.run(look(is_thorough))).step
            scanned = began if is_thorough else scanned
            wanted = max(2 * pause if has_found else 0, 10 * (time.monotonic() - began))
            pause = max(POLL_SECONDS, min(wanted, MAX_POLL_SECONDS))

    def _note_for_hand_back(self, look: Look) -> None:
        by, calls = look.author
        if by == "call" and any(claim.is_agents for id, claim in self._claims.items() if id in calls):
            return
        changed = self._changed_while_held
        for file in look.changes.files[: max(0, _MAX_NAMED - len(changed))]:
            if (changed.get(file.path), file.change) != ("added", "modified"):
                changed[file.path] = file.change

    @contextlib.asynccontextmanager
    async def _stopping_at_a_fault(self) -> AsyncIterator[None]:
        try:
            yield
        except Exception as fault:
            error, name = explain(fault), self.computer.name
            if error.code == "target_unavailable" and not isinstance(error, Lost):
                await self.scanner.close()  # The computer itself is lost, which is said elsewhere.
                raise
            message = (
                f"The files of {name!r} are not being tracked, so changes are not shown and cannot be undone."
            )
            again = f"`jumpseat computer refresh {name}` tracks them again."
            self.stopped_by = JumpseatError(error.code, f"{message} {error}", hint=again, retryable=False)
            await self.scanner.stop()
            self.computer.update(tracking=Tracking("stopped", str(error)))
            self.computer.notify(f"{self.stopped_by} Work goes on.")
            raise self.stopped_by from fault

    # Part

    def taken_over(self, takeover: Takeover) -> None:
        def begin() -> None:
            self._held = self.computer.control.takeover

        self.look_soon(begin)

    async def settle(self) -> None:
        await self.catch_up()

    async def catch_up(self) -> None:
        if looking := self.look_soon():
            await asyncio.wait([looking], timeout=AFTER_SECONDS)

    def hand_back_news(self) -> str:
        changed = self._changed_while_held
        return f"Files that changed meanwhile: {listing(changed)}." if changed else ""

    def handed_back(self, *, keep_screen: bool) -> None:
        self._held, self._changed_while_held = None, {}

    async def refresh(self) -> None:
        if self.stopped_by is not None:
            await asyncio.wait([self.run(self.start_again())])

    async def close(self) -> None:
        tasks = [*self._tasks, *filter(None, [self._polling])]
        self.stopped_by = self.computer.unavailable("has stopped")
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.scanner.close()
        self.computer.update(tracking=None)
