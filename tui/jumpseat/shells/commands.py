"""The commands that run at a shell's prompt, from the marks in its output."""

from __future__ import annotations

import re
import secrets
from typing import NamedTuple
from weakref import WeakSet

from jumpseat import clock
from jumpseat.core.actors import Actor
from jumpseat.core.bus import Bus
from jumpseat.protocol.events import CommandFinished, CommandStarted
from jumpseat.protocol.records import Record, Subject
from jumpseat.shells.marks import MAX_COMMAND, Ended, Started
from jumpseat.shells.output import ShellOutput
from jumpseat.terminal.plain import plain_text
from jumpseat.text import one_line

MAX_NESTED = 16
MAX_OUTPUT = 2000  # characters, from the end
_LOOKED_AT = 8000  # characters of raw output
_HISTORY_NUMBER = re.compile(r" *\d+\*? +")
_PROMPT = re.compile(r".*?[$#%>❯] +")


class _Running(NamedTuple):
    id: str
    pid: int
    offset: int  # in the transcript
    began: float
    actor: str
    text: str


class CommandsSoFar(Record, frozen=True):
    """What the next daemon must know of them."""

    running: tuple[_Running, ...] = ()
    last: tuple[int, int] | None = None  # its status and offset
    prompt_offset: int = 0
    history: str | None = None


class _Last(NamedTuple):
    status: int
    offset: int
    told: WeakSet[Actor]


class Commands:
    """One that starts in a private takeover is never told of, and one that ends in it only at hand-back."""

    def __init__(self, shell: ShellOutput, bus: Bus) -> None:
        self._shell, self._bus = shell, bus
        self._running: list[_Running] = []  # A shell that runs inside another comes later.
        self._withheld: list[CommandFinished] = []
        self._last: _Last | None = None
        self._prompt_offset = 0
        self._history: str | None = None
        self._typist = shell.info.actor

    def so_far(self) -> CommandsSoFar:
        last = self._last and (self._last.status, self._last.offset)
        return CommandsSoFar(tuple(self._running), last, self._prompt_offset, self._history)

    def restore(self, so_far: CommandsSoFar) -> None:
        self._running = list(so_far.running)
        self._prompt_offset, self._history = so_far.prompt_offset, so_far.history
        self._last = so_far.last and _Last(*so_far.last, told=WeakSet())
        for command in self._running:
            self._announce(command)

    def typed_by(self, actor: str) -> None:
        self._typist = actor

    @property
    def is_between(self) -> bool:
        """Whether one has ended and none has begun, so that the prompt shows or is about to."""
        return self._last is not None

    def runs_since(self, offset: int) -> bool:
        """Whether a command that started after this point of the transcript is still running."""
        return any(command.offset > offset for command in self._running)

    def has_ended_since(self, offset: int) -> bool:
        return self._last is not None and self._last.offset > offset

    def status_for(self, reader: Actor, offset: int) -> int | None:
        """That of the last command, once for each reader, unless it ended before `offset`."""
        last = self._last
        if last is None or last.offset < offset or reader in last.told:
            return None
        last.told.add(reader)
        return last.status

    def take(self, mark: Started | Ended, *, is_private: bool, is_hidden: bool) -> None:
        """A hidden command is one of Jumpseat's own."""
        pids = [command.pid for command in self._running]
        if mark.pid in pids:
            self._end_from(pids.index(mark.pid), mark.status)
        if is_private:
            self._history = None  # The history may gain something private, which no later row must take.
            return
        self.tell()
        if isinstance(mark, Ended):
            self._prompt_offset = self._shell.transcript.end
        elif not is_hidden and len(self._running) < MAX_NESTED:
            self._start(mark)
            self._history = mark.text

    def shell_ended(self, status: int | None) -> None:
        was_killed = status is None or status > 128
        self._end_from(0, None if was_killed else status)
        self._last = None

    def tell(self) -> None:
        """Publishes the ends that are not published yet."""
        withheld, self._withheld = self._withheld, []
        for event in withheld:
            self._bus.publish(event)

    def _start(self, mark: Started) -> None:
        info, text = self._shell.info, self._typed(mark)
        id, offset = f"{info.id}-{secrets.token_hex(4)}", self._shell.transcript.end
        self._running.append(_Running(id, mark.pid, offset, clock.now(), self._typist, text))
        self._last = None
        self._announce(self._running[-1])

    def _announce(self, command: _Running) -> None:
        info = self._shell.info
        started = CommandStarted(
            id=command.id,
            computer=info.computer,
            acts_on=Subject(kind="shell", id=info.id),
            actor=command.actor,
            role="person" if command.actor == "person" else "agent",
            text=command.text,
        )
        self._bus.publish(started)

    def _typed(self, mark: Started) -> str:
        """bash may keep a command out of its history. The echo then says what it was."""
        cut = "…" * (len(mark.text) >= MAX_COMMAND)
        if not mark.is_history:
            return mark.text.strip() + cut
        number = _HISTORY_NUMBER.match(mark.text)
        text = mark.text[number.end() :].strip() if number else ""
        if text and self._history not in (None, mark.text):
            return text + cut
        transcript = self._shell.transcript
        start = max(self._prompt_offset, transcript.start)
        echo = plain_text(transcript.slice(start, start + _LOOKED_AT))
        echo = "".join(echo.split())  # Its rows may have wrapped anywhere.
        if text and all(word in echo for word in re.split(r"[\s;]+", text)):
            return text + cut
        line = self._shell.emulator.line_above_cursor()
        return one_line(_PROMPT.sub("", line, count=1).strip(), MAX_COMMAND)

    def _end_from(self, depth: int, status: int | None) -> None:
        transcript, ended = self._shell.transcript, self._running[depth:]
        del self._running[depth:]
        for command in reversed(ended):
            start = max(command.offset, transcript.end - _LOOKED_AT)
            text = plain_text(transcript.slice(start, transcript.end)).strip("\n")
            is_cut = start > command.offset or len(text) > MAX_OUTPUT
            finished = CommandFinished(
                id=command.id,
                computer=self._shell.info.computer,
                duration_ms=round(max(clock.now() - command.began, 0) * 1000, 2),
                status=status,
                output="…" * is_cut + text[-MAX_OUTPUT:],
            )
            self._withheld.append(finished)
        if ended and status is not None:
            self._last = _Last(status=status, offset=transcript.end, told=WeakSet())
