"""What every kind of desktop offers a person: a picture to watch, and input in the order it was given."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections import deque

from msgspec.structs import replace

from jumpseat.core.computer import Computer, Part
from jumpseat.desktop import keys
from jumpseat.desktop.pulse import Pulse
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import AnyInput, Chord, Frame, Insert, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import Mark

MAX_TEXT = 20_000  # characters that one action types or inserts
MAX_QUEUED = 4096  # actions of a person that wait for their turn
MAX_QUEUED_TEXT = 100_000
# At the end of a private takeover this many actions or characters still go through, so that the last keys
# of a password are not lost to a quick hand-back. Longer typing stops.
MAX_FINISHED = 200


class Surface(Part, ABC):
    frame_seconds = 1 / 30  # the least time between two frames for one viewer

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.changes = Pulse()  # it beats when `picture` may have become another
        self.turn = asyncio.Lock()  # held by whoever gives input
        self.driven_at = -math.inf  # when a person last gave input, by the monotonic clock
        self.is_closed = False
        self._queue: deque[AnyInput | None] = deque()  # None lets go of everything
        self._queued_text = 0
        self._performing: asyncio.Task[None] | None = None
        self._current: AnyInput | None = None  # the action that is being performed
        self._mark: Mark | None = None
        self._marked = computer.observe()

    @property
    def mark(self) -> Mark | None:
        """Where the last call landed. Frames carry it, so none outlives a private takeover."""
        return self._mark if self._marked.is_public else None

    @mark.setter
    def mark(self, mark: Mark | None) -> None:
        self._mark, self._marked = mark, self.computer.observe()

    @abstractmethod
    async def picture(self) -> Frame:
        """The desktop now, or a notice that says why there is no picture. It starts nothing."""

    @abstractmethod
    async def perform(self, action: AnyInput | None) -> None:
        """Carries out a person's action. None releases whatever they left down."""

    def give(self, action: AnyInput) -> None:
        """Queues the input of a person who has taken over."""
        action = _checked(action)
        if isinstance(action, Insert) and not self.computer.has("desktop"):
            action = Text(typed_instead(action.text))
        if len(self._queue) >= MAX_QUEUED or self._queued_text + _length(action) > MAX_QUEUED_TEXT:
            hint = "Wait until it has caught up."
            raise JumpseatError("limit_exceeded", "The desktop is too far behind your input.", hint=hint)
        self.computer.control.person_acts("the desktop")
        self.driven_at = time.monotonic()
        self._enqueue(action)

    def let_go(self) -> None:
        """Releases what the person left down, once the rest of their input is through."""
        if not self._queue or self._queue[-1] is not None:
            self._enqueue(None)

    async def caught_up(self) -> None:
        """Returns when the person's input so far has been sent."""
        if self._performing is not None:
            await asyncio.wait([self._performing])

    async def drain(self) -> None:
        """Returns when none of the person's input is left to send. Each kind then waits for what was sent."""
        if self._performing is None:
            return
        typing = sum(len(each.text) for each in (self._current, *self._queue) if isinstance(each, Text))
        if max(len(self._queue), typing) > MAX_FINISHED:
            self._drop_queue()
            self._performing.cancel()
            text = "Handing back stopped your input to the desktop, and only a part of it arrived."
            self.computer.notify(text)
        await asyncio.wait([self._performing])

    def handed_back(self, *, keep_screen: bool) -> None:
        self.let_go()
        self.changes.beat()

    async def close(self) -> None:
        self.is_closed = True
        self.changes.beat()
        if self._performing is not None:
            self._performing.cancel()

    def _enqueue(self, action: AnyInput | None) -> None:
        self._queue.append(action)
        self._queued_text += _length(action)
        if self._performing is None or self._performing.done():
            self._performing = self.computer.spawn(self._perform_all())

    async def _perform_all(self) -> None:
        # The turn is kept throughout, so an agent's first action after hand-back follows the person's last.
        async with self.turn:
            while self._queue:
                self._current = action = self._queue.popleft()
                self._queued_text -= _length(action)
                try:
                    await self.perform(action)
                except JumpseatError as error:
                    await self._give_up(error)
                finally:
                    self._current = None

    def _drop_queue(self) -> None:
        self._queue.clear()
        self._queued_text = 0

    async def _give_up(self, error: JumpseatError) -> None:
        """The rest was meant to follow what failed, and might land anywhere."""
        self._drop_queue()
        with contextlib.suppress(JumpseatError):
            await self.perform(None)
        text = f"Input did not reach the desktop. {error.message}"
        self.computer.notify(text)


def _length(action: AnyInput | None) -> int:
    return len(action.text) if isinstance(action, Text | Insert) else 0


def typed_instead(paste: str) -> str:
    """For a desktop whose clipboard is out of reach."""
    line = paste.rstrip("\n")
    if "\n" in line or "\t" in line:
        message = "Nothing was pasted: on this desktop that would press Enter or Tab."
        raise JumpseatError("unsupported", message, hint="Paste one line at a time, without tabs.")
    return line


def _checked(action: AnyInput) -> AnyInput:
    match action:
        case Text(text) | Insert(text):
            if len(text) > MAX_TEXT:
                message = f"A desktop takes at most {MAX_TEXT:,} characters at once."
                raise JumpseatError("limit_exceeded", message, hint="Put longer text in a file from a shell.")
            return replace(action, text=keys.typable(text))
        case Chord(names):
            return Chord(keys.chord(names))
        case PointerButton() | Wheel():
            return replace(action, modifiers=keys.chord(action.modifiers))
        case PointerMove():
            return action
