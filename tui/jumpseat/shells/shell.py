"""One shell: a process on a PTY, with its screen, transcript and recording."""

from __future__ import annotations

import asyncio
import time
from typing import Any, NamedTuple

from msgspec.structs import replace

from jumpseat.core.actors import Actor
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import ShellChanged
from jumpseat.protocol.records import ShellInfo
from jumpseat.shells import prompts, waiting
from jumpseat.shells.commands import Commands
from jumpseat.shells.input import MAX_UNREAD, Input
from jumpseat.shells.keeper import Keeper
from jumpseat.shells.kept import Capture, KeptShell, Rebuilt, Stamp
from jumpseat.shells.keyboard import Keyboard
from jumpseat.shells.line_editor import LineEditor
from jumpseat.shells.marks import Marks, meaning
from jumpseat.shells.output import ShellOutput
from jumpseat.shells.pump import Tally, feed_for_a_turn, pump
from jumpseat.shells.transcript import Transcript
from jumpseat.targets.base import Process
from jumpseat.terminal.emulator import Emulator

COLS = range(2, 1001)
ROWS = range(1, 501)
FLOOD_SECONDS = 2  # how long a hand-back waits for a program to stop printing
_PROMPT_QUIET_SECONDS = 0.2
_TYPING_SECONDS = 0.5


def check_size(cols: int, rows: int) -> None:
    if cols not in COLS or rows not in ROWS:
        hint = "A shell has 2 to 1000 columns and 1 to 500 rows."
        raise JumpseatError("invalid_argument", f"{cols}x{rows} is not a shell's size.", hint=hint)


class _Running(NamedTuple):
    """What a shell has unless it was lost with an earlier daemon."""

    process: Process
    output: Tally
    input: Input
    editor: LineEditor


class Priority:
    """Where the last call or key went, so that floods in other shells give way to the next."""

    def __init__(self) -> None:
        self._shell: str | None = None
        self._until = 0.0

    def turn_to(self, shell: str | None, seconds: float) -> None:
        self._shell, self._until = shell, time.monotonic() + seconds

    def is_apart_from(self, shell: str) -> bool:
        return self._shell != shell and time.monotonic() < self._until


class Shell(ShellOutput):
    """During a private takeover the person watches a copy of the emulator.

    The public one, the transcript and the recording stand still, so nothing private can be read from them.
    """

    def __init__(
        self,
        computer: Computer,
        info: ShellInfo,
        process: Process | None,
        priority: Priority,
        marks: Marks,
        earlier: Rebuilt | None = None,
    ) -> None:
        scrollback = computer.settings.scrollback_lines
        self._public = earlier.emulator if earlier else Emulator(info.cols, info.rows, scrollback=scrollback)
        super().__init__(info, self._public, earlier.transcript if earlier else Transcript())
        self.computer, self._priority, self._marks = computer, priority, marks
        self.commands = Commands(self, computer.bus)
        self.keyboard = Keyboard(self, self.write)
        self._running: _Running | None = None
        if process is not None:
            editor = LineEditor(self, process, self.catch_up)
            output = Tally(process, self._note_progress)
            keys = Input(computer, self, process, editor.before_keys)
            self._running = _Running(process=process, output=output, input=keys, editor=editor)
        self._progress = asyncio.Event()
        self._has_withheld = False
        self._own_size = (info.cols, info.rows)
        self._last_typed = 0.0
        self._prompt_check: asyncio.Task[None] | None = None
        self._first_session = earlier.kept.session if earlier else computer.bus.journal.session
        self._shown_before = 0  # characters that come again, since an earlier daemon was given them
        stamp = earlier.kept.stamp if earlier else Stamp()
        self._rested_at = stamp.position
        self.keeper = Keeper(computer, info.id, process, stamp, self._describe, self._capture)
        self.transcript.on_read = self.keeper.save
        self._start_recording()
        computer.bus.publish(ShellChanged(info))
        if earlier is not None:
            self._go_on_from(earlier)
        self.keeper.save()
        self.life = computer.spawn(self._live())

    @property
    def is_being_typed_in(self) -> bool:
        return time.monotonic() - self._last_typed < _TYPING_SECONDS

    async def write(self, data: bytes) -> None:
        """Sends input and waits until the program has room for it. Cancelling drops the rest."""
        if running := self._if_alive:
            await running.input.write(data)

    def expect_input(self, actor: Actor) -> None:
        """If it is an agent, a takeover drops what the program has not read of it, and says so."""
        self.commands.typed_by(actor.name)
        if running := self._if_alive:
            running.input.expect_from(actor)

    def type(self, data: bytes) -> None:
        """Sends a person's input, in order and without waiting."""
        if (running := self._if_alive) is None:
            return
        if running.input.queued + len(data) > MAX_UNREAD:
            text = f"{self.info.id} is not reading its input, so what you typed was not sent."
            self.computer.notify(text)
            raise JumpseatError("limit_exceeded", text)
        self._last_typed = time.monotonic()
        self.commands.typed_by("person")
        self._priority.turn_to(self.info.id, _TYPING_SECONDS)
        running.input.type(data)

    def resize(self, cols: int, rows: int, *, lasting: bool = False) -> None:
        """Unless it is `lasting`, the size holds until hand-back."""
        check_size(cols, rows)
        if lasting:
            self._own_size = (cols, rows)
        if (cols, rows) == (self.emulator.cols, self.emulator.rows) or not (running := self._if_alive):
            return
        self.emulator.resize(cols, rows)
        if self.emulator is self._public:
            self._recorder.resize(cols, rows)
        running.process.resize(cols, rows)
        self._update(cols=cols, rows=rows)

    def taken_over(self, *, private: bool) -> None:
        if (running := self._if_alive) is None:
            return
        running.input.taken_over()
        if private and self.emulator is self._public:
            self._recorder.gap("private takeover")
            self.emulator = self._public.copy()
            running.editor.go_private()
            self._notify()

    async def settle(self) -> None:
        if running := self._if_alive:
            await running.input.settle()

    async def drain(self) -> None:
        """Stops the person's input, has the shell forget it, and takes in all that was printed in private."""
        if (running := self._if_alive) is None:
            return
        if (running.editor.was_typed_in or running.input.queued) and await running.input.stop_typing():
            text = f"{self.info.id} had not read all of your input at hand-back, and the rest was dropped."
            self.computer.notify(text)
        await self.catch_up()
        # A program may be part way through its output only because it was held back.
        await waiting.until_quiet(self, -1, 0, FLOOD_SECONDS)
        async with running.input.turn:
            await running.editor.clean()
        await self.catch_up()
        await running.process.forget(running.output.shown)  # or the next daemon could be given it in public

    async def catch_up(self) -> None:
        """Returns when all that the program has printed so far is on the screen."""
        if running := self._if_alive:
            printed = await running.process.printed()
            while self.is_alive and running.output.shown < printed:
                self._progress.clear()
                await self._progress.wait()

    def hand_back(self, *, keep_screen: bool) -> None:
        if self.emulator is not self._public:
            self._end_private(keep_screen)
            self.commands.tell()
            self._stamp()
            self.keeper.start_afresh()
        self.resize(*self._own_size)

    async def kill(self) -> None:
        if running := self._if_alive:
            await running.process.kill()
        await asyncio.wait([self.life])

    def record_afresh(self) -> None:
        """Starts this shell's recording in a new session, with its screen as it is."""
        if not self.life.done():
            self._recorder.close(None)
        self._start_recording()
        self._recorder.output(self._public.repaint())
        self.keeper.start_afresh()
        if self.emulator is not self._public:
            self._recorder.gap("private takeover")
        if self.life.done():
            self._recorder.close(self.info.exit_code)

    def _go_on_from(self, earlier: Rebuilt) -> None:
        kept, takeover = earlier.kept, self.computer.control.takeover
        self._own_size, self._shown_before = kept.own_size, earlier.shown or 0
        for identity, offset in kept.readers:
            self.transcript.place(self.computer.actors.recall(identity), offset)
        self._recorder.output(self._public.repaint())
        self.keeper.start_afresh()
        if self.is_alive:
            self.commands.restore(kept.stamp.commands)
        if running := self._if_alive:
            if takeover is not None:
                self.taken_over(private=takeover.private)
            running.editor.restore(kept.forgetting)
            running.process.resize(self.emulator.cols, self.emulator.rows)
            self.resize(self.info.cols, self.info.rows)

    def _describe(self, stamp: Stamp) -> KeptShell:
        readers = self.transcript.positions().items()
        return KeptShell(
            info=self.info,
            token=self._marks.token,
            session=self._first_session,
            own_size=self._own_size,
            stamp=stamp,
            readers=tuple(
                (reader.identity, offset) for reader, offset in readers if isinstance(reader, Actor)
            ),
            forgetting=tuple(self._running.editor.forgetting) if self._running else (),
        )

    def _capture(self) -> Capture:
        session = self.computer.bus.journal.session
        return Capture(session, self._recorder.place, self._public.copy(), self.transcript.copy())

    def _rested(self) -> None:
        assert self._running is not None
        self._rested_at = self._running.process.position
        if self.emulator is self._public and not self._running.editor.is_hiding:
            self._stamp()

    def _stamp(self) -> None:
        offset = self.transcript.end - self._shown_before
        self.keeper.rested(Stamp(self._rested_at, offset, self.commands.so_far()))

    @property
    def _if_alive(self) -> _Running | None:
        return self._running if self.is_alive else None

    def _start_recording(self) -> None:
        self._recorder = self.computer.bus.journal.shell(
            self.info.id,
            self._public.cols,
            self._public.rows,
            title=self.info.title,
            scrollback=self.computer.settings.scrollback_lines,
            repaint=self._public.repaint,
        )

    def _end_private(self, keep_screen: bool) -> None:
        private, self.emulator = self.emulator, self._public
        assert self._running is not None
        self._running.editor.hand_back()
        if self._has_withheld:
            self._has_withheld = False
            self.transcript.append(_withheld(self._running.editor.status))
        self._notify()
        if not self.is_alive:
            return
        if (private.cols, private.rows) != (self._public.cols, self._public.rows):
            self._public.resize(private.cols, private.rows)
            self._recorder.resize(private.cols, private.rows)
        # The program may have changed modes meanwhile, so they carry over even when the text does not.
        repaint = private.repaint(blank=not keep_screen)
        self._public.feed(repaint)
        self._recorder.output(repaint)

    async def _live(self) -> None:
        running, status = self._running, self.info.exit_code
        try:
            if running is not None:
                await self.keeper.ready()
                if found := await running.process.found():
                    running.output.seen_before = found.seen
                    if found.start != self._rested_at:  # Nothing comes again before a gap.
                        self._shown_before = 0
                    self._note_output()
                await pump(running.output, self._show, self._drained, self._others_are_waiting, self._rested)
                status = (await running.process.wait()).status
                await self.keeper.settle()
        finally:
            if running is not None:
                running.process.close()
                running.input.close()
            if self._prompt_check is not None:
                self._prompt_check.cancel()
            self._note_progress()
            self.commands.shell_ended(status)
            self.commands.tell()
            self._recorder.close(status)
            self._update(status="lost" if status is None else "closed", exit_code=status, needs_input=None)

    def _note_progress(self) -> None:
        self._progress.set()

    async def _drained(self) -> None:
        await self.keeper.ready()
        await self._recorder.drained()
        await self.searches.near(self.transcript.end)

    def _others_are_waiting(self) -> bool:
        return self._priority.is_apart_from(self.info.id)

    def _show(self, text: str) -> int:
        """Shows as much of `text` as fits in one turn of the event loop, and returns how much that was."""
        assert self._running is not None
        editor = self._running.editor
        if mark := self._marks.find(text):
            if mark.start() == 0:
                is_private = self.emulator is not self._public
                self.commands.take(meaning(mark), is_private=is_private, is_hidden=editor.is_hiding)
                self._note_output()
                return mark.end()
            text = text[: mark.start()]
        if taken := min(self._shown_before, len(text)):
            self._shown_before -= taken
            return taken
        if editor.is_hiding:
            taken, text = editor.hide(text)
            replies = self.emulator.feed(text)
        else:
            taken, replies = feed_for_a_turn(self.emulator, text)
            text = text[:taken]
            editor.see(text)
        if self.emulator is not self._public:
            self._has_withheld = True
        elif text:
            self.transcript.append(text)
            self._recorder.output(text)
        if replies and not self._running.output.is_repeating:
            self._running.input.reply(replies.encode())
        self._note_output()
        return taken

    def _note_output(self) -> None:
        self.last_output = time.monotonic()
        if self._prompt_check is None:
            self._prompt_check = self.computer.spawn(self._look_for_prompt())
        self._notify()

    async def _look_for_prompt(self) -> None:
        try:
            seen = None
            while seen != self.last_output and self._running is not None:
                seen = self.last_output
                await asyncio.sleep(_PROMPT_QUIET_SECONDS)
                wanted = None
                if seen == self.last_output:
                    wanted = prompts.classify(
                        self.emulator.cursor_line(), await self._running.process.reads_password()
                    )
                if wanted != self.info.needs_input:
                    self._update(needs_input=wanted)
        finally:
            self._prompt_check = None

    def _update(self, **changes: Any) -> None:
        before, self.info = self.info, replace(self.info, **changes)
        if self.info != before:
            self.keeper.save()
            self.computer.bus.publish(ShellChanged(self.info))
        self._notify()


def _withheld(status: int | None) -> str:
    """What stands in a transcript for private output. A shell that ended has its status in every result."""
    outcome = "" if status is None else f" The command that was running ended with exit status {status}."
    return f"\r\n[Jumpseat: output was withheld here, while a person had private control.{outcome}]\r\n"
