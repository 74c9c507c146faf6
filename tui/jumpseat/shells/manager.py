"""Opens, finds and forgets shells."""

from __future__ import annotations

import asyncio
import contextlib
import posixpath
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jumpseat.core.store import Store, Stored
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.events import ShellRemoved
from jumpseat.protocol.records import ShellInfo, Takeover
from jumpseat.shells.shell import Shell, check_size
from jumpseat.targets.base import Spawn, Target
from jumpseat.text import one_line

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.computer import Computer
    from jumpseat.daemon.hub import Hub

MAX_ALIVE = 64  # on one computer
PERSONS_RESERVE = 8  # more than that, which agents cannot use up
MAX_ENDED = 16  # kept on one computer, so that their last output can be read
DEFAULT_SIZE = (120, 40)
_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}


class _Saved(Stored, frozen=True):
    """After a crash, this shows which shells were lost and keeps their ids from naming new ones."""

    last_number: int = 0
    alive: tuple[ShellInfo, ...] = ()


class Shells:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._all: dict[str, Shell] = {}
        self._store = Store(hub.paths.state / "shells.json", _Saved)
        self._last_number = 0
        self._busy: tuple[object, float] = (None, 0.0)
        self._opening: Counter[str] = Counter()

    def of(self, computer: str) -> list[Shell]:
        return [shell for shell in self._all.values() if shell.info.computer == computer]

    def visible(self, actor: Actor) -> list[Shell]:
        return [shell for shell in self._all.values() if _sees(actor, shell)]

    def get(self, actor: Actor, id: str) -> Shell:
        if (shell := self._all.get(id)) is None or not _sees(actor, shell):
            ids = [shell.info.id for shell in self.visible(actor)]
            raise unknown("shell", id, ids, otherwise='Open one with compute_shell {"op": "open"}.')
        return shell

    def expect_more(self, shell: object, seconds: float) -> None:
        """Notes a call or a key, and which shell it was for if any, so that floods elsewhere give way."""
        self._busy = (shell, time.monotonic() + seconds)

    def is_busy_apart_from(self, shell: str) -> bool:
        return self._busy[0] != shell and time.monotonic() < self._busy[1]

    async def load(self) -> None:
        with contextlib.suppress(JumpseatError):
            saved = await self._store.read()
            self._last_number = saved.last_number
            for info in saved.alive:
                if info.computer in self._hub.state.computers:
                    lost = replace(info, status="lost", needs_input=None)
                    self._add(Shell(self._hub, lost, None))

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
        if sum(shell.is_alive for shell in self.of(computer.name)) + self._opening[computer.name] >= limit:
            message = f"{computer.name!r} has {limit} live shells, which is the limit."
            raise JumpseatError("limit_exceeded", message, hint='End one with compute_shell {"op": "kill"}.')
        observation = computer.observe()
        self._opening[computer.name] += 1
        try:
            target = await get_target()
            interactive = [target.shell, "-l"] if computer.spec.kind == "ssh" else [target.shell]
            argv = [target.command_shell, "-c", command] if command else interactive
            process = await target.spawn(Spawn(argv, workdir, _ENVIRONMENT, size))
        finally:
            self._opening[computer.name] -= 1
        self._last_number += 1
        shown = command if observation.is_public else None
        title = one_line(shown or posixpath.basename(target.shell), 60)
        info = ShellInfo(
            f"sh-{self._last_number}", computer.name, title, actor.name, *size, personal=personal
        )
        shell = self._add(Shell(self._hub, info, process))
        if takeover := self._hub.takeovers.get(computer.name):
            shell.taken_over(private=takeover.private)
        await self._save()
        return shell

    async def remove(self, shell: Shell) -> None:
        await shell.kill()
        self._drop(shell)

    async def forget(self, computer: str) -> None:
        await asyncio.gather(*(self.remove(shell) for shell in self.of(computer)))

    def taken_over(self, takeover: Takeover) -> None:
        for shell in self.of(takeover.computer):
            shell.taken_over(private=takeover.private)

    async def settle(self, computer: str) -> None:
        """As `Part.settle`."""
        await asyncio.gather(*(shell.settle() for shell in self.of(computer)))

    async def drain(self, computer: str, *, keep_screen: bool) -> None:
        """As `Part.drain`."""
        await asyncio.gather(*(shell.drain() for shell in self.of(computer)))

    def handed_back(self, computer: str, *, keep_screen: bool) -> None:
        for shell in self.of(computer):
            shell.hand_back(keep_screen=keep_screen)

    def record_afresh(self) -> None:
        for shell in self._all.values():
            shell.record_afresh()

    async def close(self) -> None:
        """Waits for the last output of shells whose computers have stopped."""
        if self._all:
            await asyncio.wait([shell.life for shell in self._all.values()], timeout=5)
            await self._save()

    def _add(self, shell: Shell) -> Shell:
        self._all[shell.info.id] = shell
        shell.life.add_done_callback(lambda _: self._ended(shell))
        return shell

    def _ended(self, shell: Shell) -> None:
        ended = [other for other in self.of(shell.info.computer) if other.life.done() and other is not shell]
        for old in ended[: 1 - MAX_ENDED]:
            self._drop(old)
        self._hub.spawn(self._save())

    def _drop(self, shell: Shell) -> None:
        if self._all.pop(shell.info.id, None):
            self._hub.publish(ShellRemoved(shell.info.id))

    async def _save(self) -> None:
        alive = tuple(shell.info for shell in self._all.values() if shell.is_alive)
        # A full disk is reported by the journal, and must not keep a person from opening a shell.
        with contextlib.suppress(JumpseatError):
            await self._store.write(_Saved(self._last_number, alive))


def _sees(actor: Actor, shell: Shell) -> bool:
    return actor.role == "person" or (actor.sees(shell.info.computer) and not shell.info.personal)
