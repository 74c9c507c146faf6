"""Builds the cache of each shell's survey and keyframes. Run as a program, it prints its progress."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout
from jumpseat.journal.casts import DAMAGED, Cast, CastHeader, Place, find_casts, steps
from jumpseat.journal.keyframes import Keyframes, cache_name
from jumpseat.journal.player import EVERYTHING, Player, joined
from jumpseat.journal.survey import Survey, survey
from jumpseat.paths import replacing

# Seconds of emulation between keyframes: about the most that a seek, or a first look at scrollback, replays.
SCREEN_SPACING = 0.008
SCROLLBACK_SPACING = 0.4
_REPORT_SECONDS = 0.1

Stamp = list[tuple[int, int, int]]


class Job(msgspec.Struct):
    session: str
    cache: str
    shells: dict[str, CastHeader]  # in order of urgency, each with a header to stand in for a damaged one


class Progress(msgspec.Struct):
    fraction: float
    surveys: dict[str, Survey] = {}


class _Done(msgspec.Struct):
    stamp: Stamp
    survey: Survey


def cache_folder(session: Path) -> Path | None:
    """The folder for this version's index, or None if the session cannot be written to."""
    parent = session / layout.CACHE
    folder = parent / cache_name()
    try:
        if parent.is_symlink() or folder.is_symlink():
            return None
        if not folder.is_dir():
            for old in parent.glob("index-*"):
                shutil.rmtree(old, ignore_errors=True)
            parent.mkdir(mode=0o700, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def keyframes_of(cache: Path, shell: str, casts: list[Cast]) -> Keyframes:
    return Keyframes(cache / f"{shell}.keyframes", casts)


def finished(cache: Path, shell: str, casts: list[Cast]) -> Survey | None:
    """The shell's survey, if its index is complete and its files have not changed since."""
    done = _read_done(cache, shell)
    return done.survey if done and done.stamp == stamp(casts) else None


def stamp(casts: list[Cast]) -> Stamp:
    """The offset, size and time of each file."""
    found = []
    for cast in casts:
        with contextlib.suppress(OSError):
            status = cast.path.stat()
            found.append((cast.start.cast, status.st_size, status.st_mtime_ns))
    return found


def run(job: Job, report: Callable[[Progress], None]) -> None:
    """Surveys first, since the timeline waits for them; then keyframes."""
    cache = Path(job.cache)
    shells = {shell: find_casts(Path(job.session), shell, header) for shell, header in job.shells.items()}
    stamps = {shell: stamp(casts) for shell, casts in shells.items()}
    surveys = {shell: survey(casts) for shell, casts in shells.items()}
    report(Progress(0.0, surveys))
    total = sum(size for files in stamps.values() for _, size, _ in files) or 1
    done, reported = 0, time.monotonic()
    for shell, casts in shells.items():
        # Without an index, as on a full disk, replay is slower and no less exact.
        with contextlib.suppress(OSError, JumpseatError):
            for place in _add_keyframes(cache, shell, casts, stamps[shell]):
                if time.monotonic() - reported > _REPORT_SECONDS:
                    reported = time.monotonic()
                    before = sum(size for cast, size, _ in stamps[shell] if cast < place.cast)
                    report(Progress(min(1.0, (done + before + place.position) / total)))
            with replacing(cache / f"{shell}.json") as file:
                file.write(msgspec.json.encode(_Done(stamps[shell], surveys[shell])))
        done += sum(size for _, size, _ in stamps[shell])


def _read_done(cache: Path, shell: str) -> _Done | None:
    try:
        return msgspec.json.decode((cache / f"{shell}.json").read_bytes(), type=_Done)
    except (OSError, ValueError, RecursionError):
        return None


def _add_keyframes(cache: Path, shell: str, casts: list[Cast], now: Stamp) -> Iterator[Place]:
    """Goes on from the last keyframe that holds scrollback."""
    keyframes = keyframes_of(cache, shell, casts)
    with open(keyframes.path, "ab", opener=layout.private_opener) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        player = Player(casts)
        known = keyframes.latest(EVERYTHING, whole=False)
        keyframe = keyframes.latest(EVERYTHING, whole=True)
        if keyframe and (emulator := keyframes.restore(keyframe)):
            player.emulator, player.place = emulator, keyframe.place
        elif known:
            keyframes.restore(known)
        if keyframes.stale or _edited(_read_done(cache, shell), now):
            player, known, keyframes.size = Player(casts), None, 0
        file.truncate(keyframes.size)
        screen = scrollback = time.thread_time()
        for step in joined(steps(casts, player.place)):
            for _ in player.take(step):
                pass
            spent = time.thread_time()
            if spent - screen >= SCREEN_SPACING and step.code != DAMAGED:
                if known is None or step.place > known.place:
                    whole = spent - scrollback >= SCROLLBACK_SPACING
                    keyframes.append(file, step.place, player.emulator, whole=whole)
                    scrollback = time.thread_time() if whole else scrollback + time.thread_time() - spent
                screen = time.thread_time()
                yield step.place


def _edited(before: _Done | None, now: Stamp) -> bool:
    """Whether a file was changed other than by growing."""
    old = {cast: (size, modified) for cast, size, modified in before.stamp} if before else {}
    for cast, size, modified in now:
        if cast in old and size <= old[cast][0] and (size, modified) != old[cast]:
            return True
    return False


def main() -> None:
    def report(progress: Progress) -> None:
        try:
            sys.stdout.buffer.write(layout.encode_line(progress))
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # the replay that asked has ended
            os._exit(0)

    run(msgspec.json.decode(sys.stdin.buffer.read(), type=Job), report)


if __name__ == "__main__":
    main()
