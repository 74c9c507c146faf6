"""Lists, finds and removes recorded sessions."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from jumpseat import erasing
from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal import casts, layout, names, reader
from jumpseat.paths import replacing, unwritable
from jumpseat.protocol import events as ev
from jumpseat.protocol.entries import in_brief
from jumpseat.protocol.failures import FAILED
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.state import State
from jumpseat.text import one_line

if TYPE_CHECKING:
    from jumpseat.settings import Recording

_SUMMARY = "summary-3.json"
_REMOVAL_PASSES = 10
_LOOK_BACK = 5
_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{4}")  # as `layout.new_id` makes them
# The events go last, so that a session whose removal fails is still listed.
_OWN = (layout.CACHE, layout.BLOBS, layout.SHELLS, layout.BOOKMARKS, layout.NAME, layout.LOCK, layout.EVENTS)


class Summary(msgspec.Struct, frozen=True):
    """A session at a glance. `errors` counts calls that failed, were refused or were interrupted."""

    id: str
    path: str
    started: float
    duration: float
    computers: tuple[str, ...]
    calls: int
    errors: int
    size: int
    live: bool
    problem: str | None = None  # why it cannot be read
    prompt: str | None = None  # the start of the first one
    name: str | None = None

    def is_named_by(self, text: str) -> bool:
        return text in (self.name or "") or text in (self.name or "").lower()


class _Tally(msgspec.Struct):
    """What the events up to the line at `position` add up to; a later listing goes on from there."""

    position: int = 0
    started: float = 0.0
    ended: float = 0.0
    computers: list[str] = []
    calls: int = 0
    errors: int = 0
    prompt: str | None = None
    unfinished: set[str] = set()
    output_read: bool = False  # a shell can go on long after the last event


def list_sessions(root: Path) -> list[Summary]:
    """Every session under `root`, newest first."""
    found = [summarize(folder) for folder in _folders(root)]
    return [session for session in found if _is_session(Path(session.path))]  # one may have gone meanwhile


def summarize(folder: Path) -> Summary:
    live, problem = layout.is_live(folder), None
    try:
        tally = _tally(folder, live)
    except JumpseatError as error:
        tally, problem = _Tally(), str(error)
    started = tally.started or _started(folder)
    ended = max(time.time(), tally.ended) if live else tally.ended
    return Summary(
        id=folder.name,
        path=str(folder),
        started=started,
        duration=max(0.0, ended - started),
        computers=tuple(tally.computers),
        calls=tally.calls,
        errors=tally.errors + (0 if live else len(tally.unfinished)),
        size=size_of(folder),
        live=live,
        problem=problem,
        prompt=tally.prompt,
        name=names.read(folder),
    )


def last_at_work(root: Path) -> Summary | None:
    """The newest session that is over and has a call or a prompt, if it is among the last few."""
    ended = (summarize(folder) for folder in _folders(root)[:_LOOK_BACK] if not layout.is_live(folder))
    return next((session for session in ended if session.calls or session.prompt), None)


def find(root: Path, name_or_path: str | os.PathLike[str]) -> Path:
    """The folder of `latest`, of a session's name, id or a unique start of one, or else the path named."""
    name = os.fspath(name_or_path)
    folders = {folder.name: folder for folder in _folders(root)}
    if name == "latest" and folders:
        return next(iter(folders.values()))
    if name in folders:
        return folders[name]
    named = {given: folder for folder in reversed(folders.values()) if (given := names.read(folder))}
    if name in named:
        return named[name]
    path = Path(os.path.expanduser(name))
    if name and os.path.exists(path):
        return path.parent if path.name == layout.EVENTS and (path.parent / layout.SHELLS).is_dir() else path
    if "/" in name or "." in name:
        raise JumpseatError("invalid_argument", f"There is no file {name}.")
    matches = [id for id in folders if name and id.startswith(name)]
    if len(matches) == 1:
        return folders[matches[0]]
    if matches:
        listed = ", ".join(matches[:3]) + (", …" if len(matches) > 3 else "")
        message = f"{len(matches)} sessions start with {name!r}: {listed}."
        raise JumpseatError("invalid_argument", message, hint="Give more of the id.")
    valid = ["latest", *named, *folders] if folders else []
    raise unknown("session", name, valid, otherwise="Nothing has been recorded yet; try `jumpseat demo`.")


def give_name(folder: Path, name: str) -> None:
    """To one of the recorded sessions. An empty name takes its own away."""
    for other in _folders(folder.parent):
        if name and other != folder and name in (names.read(other), other.name):
            message = f"The session {other.name} has that name."
            hint = "Pick another, or rename that one first."
            raise JumpseatError("invalid_argument", message, hint=hint)
    names.write(folder, name)


def title_of(folder: Path, id: str) -> str:
    return names.read(folder) or id


def find_call(root: Path, id: str, session: str | None = None) -> tuple[Path, LogEntry]:
    """A call as it ended, and its session: the one that is named, or else the newest that has it."""
    for folder in _folders(root) if session is None else [find(root, session)]:
        state = State()
        with contextlib.suppress(JumpseatError):  # One that cannot be read has none.
            for event in reader.events_of_call(folder, id):
                state.apply(event)
        if entry := state.log.get(id):
            return folder, entry
    message = f"{'No session has a' if session is None else 'That session has no'} call {one_line(id, 80)!r}."
    raise JumpseatError(
        "invalid_argument", message, hint="`jumpseat log` and `jumpseat changes` give calls' ids."
    )


def check_removable(folder: Path) -> None:
    if layout.is_live(folder):
        raise JumpseatError(
            "permission_denied",
            f"The session {folder.name} is still being recorded.",
            hint="End it first with `jumpseat sessions new`.",
        )


def remove(folder: Path) -> None:
    """Deletes a session that is over. Other files in its folder stay, and the folder with them."""
    check_removable(folder)
    try:
        if folder.is_symlink():
            folder.unlink()
        else:
            _remove_tree(folder)
    except OSError as error:
        raise unwritable(folder, error) from error


def _remove_tree(folder: Path) -> None:
    """Whoever is reading the session may be writing its cache, so one pass is not always enough."""
    for left in reversed(range(_REMOVAL_PASSES)):
        try:
            erasing.delete_own(folder, _OWN)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.ENOENT) or not left:
                raise
        if not erasing.matching(folder, _OWN):
            return


def surplus(root: Path, *, keep_days: float | None, keep_mb: float | None) -> list[Path]:
    """The sessions that ended over `keep_days` ago, and the oldest ones that do not fit in `keep_mb`.

    A folder that someone copied, renamed or linked here is theirs, and is left out, as is one with a name.
    """
    found = []
    total = 0
    for folder in _folders(root):
        if not _ID.fullmatch(folder.name) or folder.is_symlink() or names.read(folder):
            continue
        total += size_of(folder) if keep_mb is not None else 0
        too_old = keep_days is not None and time.time() - _last_written(folder) > keep_days * 86400
        if (too_old or (keep_mb is not None and total > keep_mb * 1e6)) and not layout.is_live(folder):
            found.append(folder)
    return found


def apply_retention(root: Path, recording: Recording) -> list[str]:
    """Removes what the person's rule does not keep, and returns the ids. Without a rule all is kept."""
    if recording.keep_days is None and recording.keep_mb is None:
        return []
    removed = []
    for folder in surplus(root, keep_days=recording.keep_days, keep_mb=recording.keep_mb):
        with contextlib.suppress(JumpseatError):
            remove(folder)
            removed.append(folder.name)
    return removed


def _is_session(folder: Path) -> bool:
    return os.path.isfile(folder / layout.EVENTS)


def _folders(root: Path) -> list[Path]:
    try:
        found = [folder for folder in root.iterdir() if _is_session(folder)]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise JumpseatError("permission_denied", f"Cannot read {root}: {error.strerror}.") from error
    # Names are in local time, which can run backwards, and two can share a second.
    # The live one is the newest even if the clock was set back before it began.
    return sorted(found, key=lambda each: (layout.is_live(each), _started(each), each.name), reverse=True)


def _started(folder: Path) -> float:
    with contextlib.suppress(JumpseatError):
        for _, event in reader.scan(folder):
            return event.time
    return _modified(folder / layout.EVENTS)


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return time.time()


def _last_written(folder: Path) -> float:
    return max(map(_modified, [folder / layout.EVENTS, *folder.glob(f"{layout.SHELLS}/*/*.cast")]))


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def _tally(folder: Path, live: bool) -> _Tally:
    cache = folder / layout.CACHE / _SUMMARY
    try:
        tally = msgspec.json.decode(cache.read_bytes(), type=_Tally)
        if not 0 <= tally.position < (folder / layout.EVENTS).stat().st_size:
            tally = _Tally()
    except (OSError, ValueError, RecursionError):
        tally = _Tally()
    counted = tally.position
    for position, event in reader.scan(folder, start=counted):
        if counted and position == counted:
            continue
        tally.position, tally.ended = position, max(tally.ended, event.time)
        tally.started = tally.started or event.time
        match event:
            case ev.ComputerChanged() if event.computer.name not in tally.computers:
                tally.computers.append(event.computer.name)
            case ev.Said(message=said) if said.kind == "prompt" and tally.prompt is None:
                tally.prompt = in_brief(said.text)
            case ev.CallStarted():
                tally.calls += 1
                tally.unfinished.add(event.id)
            case ev.CallFinished() if event.id in tally.unfinished:
                tally.unfinished.remove(event.id)
                tally.errors += event.outcome in FAILED
    over = not (live or tally.output_read)
    if over:
        tally.output_read = True
        for shell in folder.glob(f"{layout.SHELLS}/*"):
            for step in casts.steps(casts.find_casts(folder, shell.name)[-1:]):
                tally.ended = max(tally.ended, step.place.clock / 1e6)
    if over or tally.position != counted:
        with contextlib.suppress(OSError):
            cache.parent.mkdir(mode=0o700, exist_ok=True)  # never the session's folder, which may be gone
            with replacing(cache) as file:
                file.write(msgspec.json.encode(tally))
    return tally
