"""Finds the transcripts of the client that started this process, and follows them."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jumpseat.protocol.heard import Heard
from jumpseat.transcripts.claude import ClaudeReader
from jumpseat.transcripts.codex import CodexReader
from jumpseat.transcripts.tail import Tail, open_regular

MAX_FILES = 16
MAX_CALLS = 1000  # whose ids are remembered
SEARCH_SECONDS = 10.0  # for the transcript that has a call
_LAG_SECONDS = 0.5  # A call is nearly always in its transcript by then.
_RETRY_SECONDS = 0.5
_SEARCHED_BYTES = 1 << 20
_ID = re.compile(r"[\w-]{1,128}")


class Clue(NamedTuple):
    """What a call says of where its transcript is."""

    ids: list[str]
    thread: str | None  # Codex's conversation
    time: float


class Follower:
    """Only a file that has this client's id in its name, or one of its calls in it, is ever passed on."""

    def __init__(self, client: str, since: float) -> None:
        self._is_codex, self._since = client == "codex-mcp-client", since
        variable, usual = ("CODEX_HOME", ".codex") if self._is_codex else ("CLAUDE_CONFIG_DIR", ".claude")
        self.folder = Path(os.environ.get(variable) or os.path.expanduser(f"~/{usual}"))
        self._session = None if self._is_codex else os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._tails: dict[Path, Tail] = {}
        self._clues: list[Clue] = []
        self._seen: dict[str, None] = {}
        self._next_search = 0.0
        self.has_lost_track = False  # A call was made, and its transcript was not found.

    def note(self, clue: Clue) -> None:
        self._clues = [*self._clues[-MAX_CALLS:], clue]

    def read(self, *, is_last: bool = False) -> Iterator[Heard]:
        """What is new in all of them."""
        for tail in list(self._tails.values()):
            yield from self._read(tail)
        self._clues = [clue for clue in self._clues if not self._is_followed(clue)]
        if is_last or time.monotonic() >= self._next_search:
            yield from self._search(is_last)

    def _search(self, is_last: bool) -> Iterator[Heard]:
        """A client's folder may hold thousands of files, so a search that fails is not soon repeated."""
        if self._session and (path := self._named("projects/*/{}.jsonl", self._session)):
            self._session = None
            yield from self._read(self._follow(path, in_a_turn=False))
        has_missed = self._session is not None
        recent = functools.cache(self._recent_files)
        waiting, self._clues = self._clues, []
        for clue in waiting:
            waited = time.time() - clue.time
            if self._is_followed(clue):
                continue
            may_look = bool(clue.thread) or is_last or waited > _LAG_SECONDS
            if may_look and (path := self._find(clue, recent)):
                yield from self._read(self._follow(path, in_a_turn=True))
                continue
            has_missed |= may_look
            if waited < SEARCH_SECONDS:
                self._clues.append(clue)
            else:
                self.has_lost_track = True
        if has_missed:
            self._next_search = time.monotonic() + _RETRY_SECONDS

    def _read(self, tail: Tail) -> list[Heard]:
        try:
            found = tail.read()
        except OSError:
            return []
        if found:
            self._tails[tail.path] = self._tails.pop(tail.path)  # The quietest is dropped first.
        self._seen |= dict.fromkeys(heard.call for heard in found)
        if len(self._seen) > 2 * MAX_CALLS:
            self._seen = dict.fromkeys(list(self._seen)[-MAX_CALLS:])
        return found

    def _follow(self, path: Path, *, in_a_turn: bool) -> Tail:
        if path not in self._tails:
            reader = CodexReader() if self._is_codex else ClaudeReader()
            self._tails[path] = Tail(path, reader, self._since, in_a_turn)
            if len(self._tails) > MAX_FILES:
                del self._tails[next(iter(self._tails))]
        return self._tails[path]

    def _is_followed(self, clue: Clue) -> bool:
        if clue.thread:
            return any(path.stem.endswith(clue.thread) for path in self._tails)
        return not self._seen.keys().isdisjoint(clue.ids)

    def _find(self, clue: Clue, recent: Callable[[], list[Path]]) -> Path | None:
        if self._is_codex:
            return self._named("sessions/*/*/*/rollout-*-{}.jsonl", clue.thread or "")
        return next((path for path in recent() if _holds(path, clue)), None)

    def _recent_files(self) -> list[Path]:
        """After `/clear` the id in the environment is stale, and a subagent has a file of its own."""
        projects = {path.parent for path in self._tails if path.parent.name != "subagents"}
        found = []
        for folder in projects or self.folder.glob("projects/*"):
            for path in (*folder.glob("*.jsonl"), *folder.glob("*/subagents/**/*.jsonl")):
                with contextlib.suppress(OSError):
                    if path.stat().st_mtime >= self._since:
                        found.append(path)
        return found

    def _named(self, pattern: str, id: str) -> Path | None:
        return next(self.folder.glob(pattern.format(id)), None) if _ID.fullmatch(id) else None


def _holds(path: Path, clue: Clue) -> bool:
    with contextlib.suppress(OSError), open_regular(path) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _SEARCHED_BYTES))
        end = file.read(_SEARCHED_BYTES)
        return any(f'"{id}"'.encode(errors="replace") in end for id in clue.ids)
    return False
