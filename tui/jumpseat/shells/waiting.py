"""Waits for a shell's output to match a pattern or to go quiet."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable

import regex

from jumpseat.errors import JumpseatError
from jumpseat.shells.output import ShellOutput
from jumpseat.terminal.plain import plain_text

MAX_PATTERN = 1000
QUIET_SECONDS = 0.15
_MAX_UNROLLED = 20_000  # characters, with every repeat written out as the engine does when it compiles
_MATCH_SECONDS = 1.0
_QUICK_SECONDS = 0.002
_QUICK_CHARACTERS = 16_000
_OVERLAP = 8_000  # how far back a match may start in output that was searched before
_STEP = 256_000


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MAX_PATTERN or _unrolled(pattern) > _MAX_UNROLLED:
        hint = f"Use at most {MAX_PATTERN} characters, smaller counts, and fewer repeated groups."
        raise JumpseatError("limit_exceeded", "wait_for is too large a pattern.", hint=hint)
    try:
        compiled = None if regex.search(r"\(\?[a-zA-Z01]*x", pattern) else regex.compile(pattern, regex.M)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        hint = "Put a backslash before characters such as ( [ * ? $ to match them as they are."
        raise JumpseatError("invalid_argument", f"wait_for is not a regex: {error}.", hint=hint) from None
    if compiled is None:
        # Spaces and comments inside a count would hide it from the limit above.
        raise JumpseatError("invalid_argument", "wait_for does not take the flag x.", hint="Leave it out.")
    return compiled


def _unrolled(pattern: str) -> int:
    """At least a pattern's unrolled size. A repeated group counts as all before it, which needs no parser."""
    size = 0
    for found in regex.finditer(r"\{\s*(\d+)|.", pattern, regex.S):
        copies = 1 + int(found[1] or found[0] == "+")  # `+` is as `{1,}`
        size = size * copies + 1 if pattern.endswith((")", "}"), 0, found.start()) else size + copies
    return size


async def until_match(shell: ShellOutput, pattern: regex.Pattern[str], start: int, seconds: float) -> bool:
    """Whether the text of the output from `start` matches before the shell ends or the time is over."""
    transcript, searched = shell.transcript, start
    deadline = time.monotonic() + seconds
    with shell.changes() as changed, shell.searches.begin(start) as reached:
        while True:
            changed.clear()
            last = not shell.is_alive or time.monotonic() >= deadline
            end = transcript.end
            while searched < end:
                begin = max(start, searched - _OVERLAP, transcript.start)
                searched = min(end, max(searched, begin) + _STEP)
                raw = transcript.slice(begin, searched)
                # A line that is cut short at either end must not pass for a whole one.
                if begin > start:
                    raw = raw[raw.find("\n", 0, _OVERLAP // 2) + 1 :]
                if searched < end:
                    raw = raw[: raw.rfind("\n", -_OVERLAP // 2) + 1] or raw
                if await _search(pattern, raw):
                    return True
                reached(searched)
            if last:
                return False
            await _wait(changed, deadline - time.monotonic())


async def until_quiet(shell: ShellOutput, start: int, first_seconds: float, seconds: float) -> None:
    """Waits up to `first_seconds` for output after `start`, then for a pause in it; `seconds` in all."""
    began = time.monotonic()
    with shell.changes() as changed:
        while shell.is_alive:
            changed.clear()
            spoke = shell.transcript.end > start
            until = shell.last_output + QUIET_SECONDS if spoke else began + first_seconds
            if (left := min(until, began + seconds) - time.monotonic()) <= 0:
                return
            await _wait(changed, left)


async def until(shell: ShellOutput, condition: Callable[[], bool], seconds: float) -> None:
    """Waits up to `seconds` for `condition`, which is tried at each change and after each pause in output."""
    deadline = time.monotonic() + seconds
    with shell.changes() as changed:
        while shell.is_alive and not condition() and (left := deadline - time.monotonic()) > 0:
            changed.clear()
            await _wait(changed, min(left, QUIET_SECONDS))


async def _wait(changed: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await changed.wait()


async def _search(pattern: regex.Pattern[str], raw: str) -> bool:
    """Tries briefly on the event loop, then in a thread that does not hold the interpreter's lock."""
    if len(raw) <= _QUICK_CHARACTERS:
        with contextlib.suppress(TimeoutError):
            return pattern.search(plain_text(raw), timeout=_QUICK_SECONDS) is not None
    try:
        return await asyncio.to_thread(
            lambda: pattern.search(plain_text(raw), concurrent=True, timeout=_MATCH_SECONDS) is not None
        )
    except (TimeoutError, MemoryError):
        message = "wait_for costs too much to match. Any input was sent, and the output is still unread."
        raise JumpseatError("limit_exceeded", message, hint="Read with a simpler pattern.") from None
