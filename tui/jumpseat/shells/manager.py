"""Opens, finds and forgets shells."""

from __future__ import annotations

import asyncio
import contextlib
import posixpath
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from jumpseat.core.actors import Actor
from jumpseat.core.bus import Bus
from jumpseat.core.computer import Computer, Part
from jumpseat.core.ledger import Ledger
from jumpseat.core.store import Store, Stored
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.events import AnyEvent, CallStarted, SessionStarted, ShellRemoved
from jumpseat.protocol.records import ShellInfo, Takeover
from jumpseat.shells.keeper import checkpoint_path
from jumpseat.shells.kept import KeptShell, Rebuilt, rebuild
from jumpseat.shells.marks import Marks
from jumpseat.shells.shell import Priority, Shell, check_size
from jumpseat.targets.base import Process, Spawn, Target
from jumpseat.text import one_line

MAX_ALIVE = 64  # on one computer
PERSONS_RESERVE = 8  # more than that, which agents cannot use up
MAX_ENDED = 16  # kept on one computer, so that their last output can be read
DEFAULT_SIZE = (120, 40)
_BUSY_SECONDS = 0.05  # after a call, for the next one to come
_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
# From 3.13 on, Python's REPL indents each line itself, which spoils a block that comes with its indents.
_AGENTS_ENVIRONMENT = _ENVIRONMENT | {"PYTHON_BASIC_REPL": "1"}


class _Saved(Stored, frozen=True):
    """It keeps an id from ever naming a second shell, and shows those as lost that the ledger lacks."""

    last_number: int = 0
    alive: tuple[ShellInfo, ...] = ()


class ComputerShells(Part):
    """They last, so that the output of one that was lost with its computer can still be read."""

    lasts = True

    def __init__(self, computer: Computer, shells: Shells) -> None:
        super().__init__(computer)
        self._shells = shells

    def taken_over(self, takeover: Takeover) -> None:
        for shell in self._shells.of(self.computer):
            shell.taken_over(private=takeover.private)

    async def settle(self) -> None:
        await asyncio.gather(*(shell.settle() for shell in self._shells.of(self.computer)))

    async def drain(self) -> None:
        await asyncio.gather(*(shell.drain() for shell in self._shells.of(self.computer)))

    def handed_back(self, *, keep_screen: bool) -> None:
        for shell in self._shells.of(self.computer):
            shell.hand_back(keep_screen=keep_screen)

    async def close(self) -> None:
        await asyncio.gather(*map(self._shells.remove, self._shells.of(self.computer)))


class Shells:
    """Those of all computers, since a shell's id is enough to name it."""

    def __init__(self, file: Path, recordings: Path, bus: Bus, ledger: Ledger) -> None:
        self._recordings, self._ledger = recordings, ledger
        self._all: dict[str, Shell] = {}
        self._store = Store(file, _Saved)
        self._last_number = 0
        self._priority = Priority()
        self._opening: Counter[str] = Counter()
        bus.subscribe(self._on_event)

    def of(self, computer: Computer) -> list[Shell]:
        return [shell for shell in self._all.values() if shell.computer is computer]

    def visible(self, actor: Actor) -> list[Shell]:
        return [shell for shell in self._all.values() if _sees(actor, shell)]

    def get(self, actor: Actor, id: str) -> Shell:
        if (shell := self._all.get(id)) is None or not _sees(actor, shell):
            ids = [shell.info.id for shell in self.visible(actor)]
            raise unknown("shell", id, ids, otherwise='Open one with compute_shell {"op": "open"}.')
        return shell

    def computer_of(self, actor: Actor, id: str) -> str:
        return self.get(actor, id).info.computer

    async def load(self, computers: Iterable[Computer]) -> None:
        by_name = {computer.name: computer for computer in computers}
        earlier = self._ledger.all("shell", KeptShell)
        with contextlib.suppress(JumpseatError):
            saved = await self._store.read()
            self._last_number = saved.last_number
            for info in saved.alive:
                if info.computer in by_name and info.id not in earlier:
                    lost = replace(info, status="lost", needs_input=None)
                    self._add(by_name[info.computer], lost, None, Marks())
        for id, kept in earlier.items():
            self._last_number = max(self._last_number, int(id.removeprefix("sh-")))
            if computer := by_name.get(kept.info.computer):
                await self._take_up(computer, kept)
            else:
                self._ledger.drop(f"shell/{id}")

    async def _take_up(self, computer: Computer, kept: KeptShell) -> None:
        path, scrollback = checkpoint_path(computer, kept.info.id), computer.settings.scrollback_lines
        rebuilt = await asyncio.to_thread(rebuild, kept, path, self._recordings, scrollback)
        process, repeat = None, rebuilt.shown is not None
        if kept.info.status == "alive":
            process = computer.take_up(kept.token, pty=True, offset=kept.stamp.position, repeat=repeat)
        self._add(computer, kept.info, process, Marks(kept.token), rebuilt)

    async def open(
        self,
        computer: Computer,
        actor: Actor,
        get_target: Callable[[], Awaitable[Target]],
        *,
        command: str | None = None,
        workdir: str | None = None,
        size: tuple[int, int] = DEFAULT_SIZE,
        personal: bool = False,
    ) -> Shell:
        check_size(*size)
        limit = MAX_ALIVE + (PERSONS_RESERVE if actor.role == "person" else 0)
        if sum(shell.is_alive for shell in self.of(computer)) + self._opening[computer.name] >= limit:
            message = f"{computer.name!r} has {limit} live shells, which is the limit."
            raise JumpseatError("limit_exceeded", message, hint='End one with compute_shell {"op": "kill"}.')
        observation, marks = computer.observe(), Marks()
        self._opening[computer.name] += 1
        try:
            target = await get_target()
            interactive = [target.shell, "-l"] if computer.has("login") else [target.shell]
            argv = [target.command_shell, "-c", command] if command else interactive
            env = _ENVIRONMENT if personal else _AGENTS_ENVIRONMENT
            spawn = Spawn(argv, cwd=workdir, env=env, pty=size, key=marks.token)
            process = await target.spawn(marks.added_to(spawn, command))
        finally:
            self._opening[computer.name] -= 1
        self._last_number += 1
        shown = command if observation.is_public else None
        title = one_line(shown or posixpath.basename(target.shell), 60)
        info = ShellInfo(
            id=f"sh-{self._last_number}",
            computer=computer.name,
            title=title,
            actor=actor.name,
            cols=size[0],
            rows=size[1],
            personal=personal,
        )
        shell = self._add(computer, info, process, marks)
        if takeover := computer.control.takeover:
            shell.taken_over(private=takeover.private)
        await self._save()
        return shell

    async def remove(self, shell: Shell) -> None:
        await shell.kill()
        self._drop(shell)

    async def close(self) -> None:
        """Waits for the last output of shells whose computers have stopped."""
        if self._all:
            await asyncio.wait([shell.life for shell in self._all.values()], timeout=5)
            await self._save()

    def _on_event(self, event: AnyEvent) -> None:
        if isinstance(event, CallStarted):
            self._priority.turn_to(event.acts_on.id if event.acts_on else None, _BUSY_SECONDS)
        elif isinstance(event, SessionStarted):
            for shell in self._all.values():
                shell.record_afresh()

    def _add(
        self,
        computer: Computer,
        info: ShellInfo,
        process: Process | None,
        marks: Marks,
        earlier: Rebuilt | None = None,
    ) -> Shell:
        computer.part(ComputerShells, self)
        shell = self._all[info.id] = Shell(computer, info, process, self._priority, marks, earlier)
        shell.life.add_done_callback(lambda _: self._ended(shell))
        return shell

    def _ended(self, shell: Shell) -> None:
        ended = [other for other in self.of(shell.computer) if other.life.done() and other is not shell]
        for old in ended[: 1 - MAX_ENDED]:
            self._drop(old)
        shell.computer.spawn(self._save())

    def _drop(self, shell: Shell) -> None:
        if self._all.pop(shell.info.id, None):
            shell.keeper.drop()
            shell.computer.bus.publish(ShellRemoved(shell.info.id))

    async def _save(self) -> None:
        alive = tuple(shell.info for shell in self._all.values() if shell.is_alive)
        # A full disk is reported by the journal, and must not keep a person from opening a shell.
        with contextlib.suppress(JumpseatError):
            await self._store.write(_Saved(last_number=self._last_number, alive=alive))


def _sees(actor: Actor, shell: Shell) -> bool:
    return actor.role == "person" or (actor.sees(shell.info.computer) and not shell.info.personal)
