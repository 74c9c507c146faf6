"""Gives commands the folders that a computer's interactive shell adds to PATH, as nvm and its like do."""

from __future__ import annotations

import asyncio
import errno
import itertools
import posixpath
import re
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, NamedTuple

from jumpseat.core.computer import Computer, Part
from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Process, Spawn, Stamp, Target
from jumpseat.targets.running import Tail, owned, spawned

PROBE_SECONDS = 5.0
_KEPT_BYTES = 64 * 1024

# By shell: what every interactive one reads, and what a login adds.
_START_UP_FILES = {
    "bash": (["~/.bashrc"], ["~/.bash_profile", "~/.profile"]),
    "zsh": (["~/.zshenv", "~/.zshrc"], ["~/.zprofile"]),
    "fish": (["~/.config/fish/config.fish"], []),
}
_OTHER_FILES: tuple[list[str], list[str]] = ([], ["~/.profile"])

_START = 'export JUMPSEAT_BASE_PATH="$PATH"; exec "$@" 2>/dev/null'
# It is sh that reports, so that any shell can be asked. NULs set the report apart from what else is printed.
_REPORT = r"""exec /bin/sh -c 'printf "\0%s\0%s\0%s\0" paths "$JUMPSEAT_BASE_PATH" "$PATH"'"""
_REPORTED = re.compile(r"\0paths\0([^\0]*)\0([^\0]*)\0")


class _Learnt(NamedTuple):
    variables: dict[str, str]  # PATH, or nothing
    files: dict[str, Stamp]  # as they were before the shell read them
    hangs: bool


class SearchPath(Part):
    """The shell is asked once, and again only when there is a sign that its answer has changed."""

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self._is_login = computer.has("login")
        self._probe: asyncio.Task[_Learnt] | None = None
        self._last = _Learnt(variables={}, files={}, hangs=False)

    def spawned(
        self, target: Target, spawn: Spawn, until: asyncio.Future[Any] | None = None
    ) -> AbstractAsyncContextManager[Process]:
        """Like `running.spawned`, for a process on pipes that has those folders on its PATH."""
        return owned(self._spawn(target, spawn), until)

    async def _spawn(self, target: Target, spawn: Spawn) -> Process:
        probe = self._probing()
        learnt = await asyncio.shield(probe)
        try:
            return await target.spawn(
                replace(spawn, env={**learnt.variables, **spawn.env}, unchanged=learnt.files)
            )
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
        if self._probe is probe:
            self._probe = None
        learnt = await asyncio.shield(self._probing())
        return await target.spawn(replace(spawn, env={**learnt.variables, **spawn.env}))

    def doubt(self) -> None:
        """A program was not found. A shell that hangs is not worth another wait for that."""
        if not self._last.hangs:
            self._probe = None

    async def refresh(self) -> None:
        self._probe, self._last = None, self._last._replace(variables={})

    def _probing(self) -> asyncio.Task[_Learnt]:
        if self._probe is None:
            self._probe = self.computer.spawn(self._ask())
        return self._probe

    async def _ask(self) -> _Learnt:
        """Without an answer, the last one stands."""
        # Not a call's target, since the answer serves every call, whatever becomes of the first.
        target = await self.computer.target()
        always, at_login = _START_UP_FILES.get(posixpath.basename(target.shell), _OTHER_FILES)
        names, options = ([*always, *at_login], ["-l", "-i"]) if self._is_login else (always, ["-i"])
        argv = ["/bin/sh", "-c", _START, "sh", target.shell, *options, "-c", _REPORT]
        # Many start-up files do nothing on a dumb terminal.
        spawn = Spawn(argv, env={"TERM": "xterm-256color"}, has_input=False)
        said, files, hangs = Tail(_KEPT_BYTES), {}, False
        try:
            files = {name: await target.stamp(name) for name in names}
            async with asyncio.timeout(PROBE_SECONDS), spawned(target, spawn) as process:
                await said.follow(process.stdout)
                await process.wait()
        except (OSError, JumpseatError) as error:  # The command itself reports a computer that is lost.
            hangs = isinstance(error, TimeoutError)
        found = _REPORTED.search(said.text)
        variables = _extended(found[1], found[2]) if found else self._last.variables
        self._last = _Learnt(variables=variables, files=files, hangs=hangs)
        return self._last


def _extended(base: str, interactive: str) -> dict[str, str]:
    """The base keeps its entries and their order, so that a virtual environment, say, is not lost.

    New folders go before it or after it, as the shell has them.
    """
    known = base.split(":")
    folders = [folder for folder in dict.fromkeys(interactive.split(":")) if folder.startswith("/")]
    before = list(itertools.takewhile(lambda folder: folder not in known, folders))
    after = [folder for folder in folders[len(before) :] if folder not in known]
    return {"PATH": ":".join([*before, *known, *after])} if before or after else {}
