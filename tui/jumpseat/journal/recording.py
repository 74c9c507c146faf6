"""A session's events, indexed so that the state at any moment is found quickly."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, casts, layout, reader
from jumpseat.journal.casts import Cast, Reach
from jumpseat.journal.survey import Gap, Survey
from jumpseat.paths import write_private
from jumpseat.protocol import entries
from jumpseat.protocol import events as ev
from jumpseat.protocol.failures import has_failed_command
from jumpseat.protocol.records import UNFINISHED, CallDetail, ComputerInfo, LogEntry, ShellInfo, Tokens
from jumpseat.protocol.state import State
from jumpseat.text import one_line

CHECKPOINT_EVERY = 256
MAX_NOTICES = 20
_ROUNDING = 5e-7  # half of the microsecond in which times are recorded
PICTURES_LEFT_OUT = "The session's cap left out some of the desktop's pictures."
INTERRUPTED = "interrupted: The recording ends before this call does, so its outcome is unknown."


class Moment(NamedTuple):
    """A point in a session: a time, and how many events came before it, which settles ties."""

    time: float
    events: int
    exact: bool = False  # exactly at the last of those events, without later output of the same instant
    call: tuple[str, Literal["before", "after"]] | None = None  # the call that it was chosen by


class Hold(NamedTuple):
    """A stretch in which a person had control of a computer."""

    computer: str
    start: float
    end: float
    private: bool


class Recording:
    """It keeps the log, and a few numbers for each event; the events themselves stay on disk.

    With `limit` it reads only that many events, and `partial` says whether there were more.
    """

    def __init__(
        self, folder: Path, on_progress: Callable[[float], None] | None = None, limit: int | None = None
    ) -> None:
        self.partial = False
        self.folder = folder
        self.live = layout.is_live(folder)
        self.name = folder.name
        self.log: dict[str, LogEntry] = {}  # every entry, as it ended
        self.shells: dict[str, ShellInfo] = {}  # every shell there was, as it ended
        self.computers: dict[str, None] = {}
        self.infos: dict[str, ComputerInfo] = {}  # each computer as it last was while it ran
        self.desktops: dict[str, None] = {}  # the computers that have pictures
        # By computer: the number of each frame whose text is not that of the one before, and the text's blob.
        self.texts: dict[str, list[tuple[int, str | None]]] = {}
        self.nonzero: dict[str, int] = {}  # the status of each command that failed by itself or was stopped
        self.changes: list[ev.FilesChanged] = []
        self.tokens: list[tuple[float, Tokens]] = []  # with the time of each reply
        self.holds: list[Hold] = []
        self.surveys: dict[str, Survey] = {}
        self.times = array("d")
        self.active_times = array("d")  # without those of measurements, which go on while nothing happens
        self._notices: list[str] = []
        self._is_in_order = True  # the log, by time
        self._positions = array("q")
        self._rows: dict[str, int] = {}  # where each log entry is in the next two
        self._began, self._ended = array("q"), array("q")
        # By call: the events with its edits, pictures, effects, changes and server's lines.
        self._extras: dict[str, list[int]] = {}
        self._anchors: dict[str, tuple[array[int], array[int]]] = {}  # by shell: event numbers, offsets
        self._checkpoints: list[State] = []
        self._added: list[ev.AnyEvent] = []  # the last events, which are in no file
        self.opened: dict[str, float] = {}
        self._held: dict[str, Hold] = {}
        self._casts: dict[str, list[Cast]] = {}
        self._load(on_progress, limit)
        self.start = self.times[0]
        self.end = max(self.times[-1], time.time()) if self.live else self.times[-1]
        self._load_bookmarks()

    @property
    def stored(self) -> int:
        """How many events the file held when it was read."""
        return len(self._positions)

    @property
    def notices(self) -> list[str]:
        """What is damaged or missing, as far as is known yet."""
        found = list(self._notices)
        for shell, survey in self.surveys.items():
            if survey.damaged:
                found.append(f"Skipped {survey.damaged} damaged line(s) in the output of {shell}.")
            if survey.torn and not self.live:
                found.append(f"The last line of the output of {shell} is torn, and is skipped.")
            if not self.casts(shell):
                found.append(f"The output of {one_line(shell, 40)} is missing.")
        return found

    def note(self, text: str) -> None:
        if len(self._notices) < MAX_NOTICES:
            self._notices.append(text)
        elif len(self._notices) == MAX_NOTICES:
            self._notices.append("More is damaged than is listed here.")

    def add_survey(self, shell: str, survey: Survey) -> None:
        self.surveys[shell] = survey
        self.end = max(self.end, survey.end)

    def casts(self, shell: str) -> list[Cast]:
        if shell not in self._casts:
            guess = None
            if (info := self.shells.get(shell)) and (size := casts.parse_size(f"{info.cols}x{info.rows}")):
                own = casts.Own(time=self.opened[shell], scrollback=casts.DEFAULT_SCROLLBACK)
                guess = casts.make_header(size, "", own)
            self._casts[shell] = casts.find_casts(self.folder, shell, guess)
        return self._casts[shell]

    def gaps(self) -> Iterator[tuple[str, str | None, Gap]]:
        """Each computer, shell (None for the whole computer) and stretch that was not recorded."""
        for hold in self.holds:
            if hold.private:
                yield hold.computer, None, Gap(start=hold.start, end=hold.end, reason="private takeover")
        for shell, survey in self.surveys.items():
            for gap in survey.gaps:
                yield self.shells[shell].computer, shell, gap

    def gap_at(self, time: float, computer: str | None, shell: str | None) -> str | None:
        """Why this computer or shell was not being recorded at `time`, if it was not."""
        for where, which, gap in self.gaps():
            within = gap.start <= time < (math.inf if gap.end is None else gap.end)
            if within and where == computer and which in (None, shell):
                return gap.reason
        return None

    def at(self, time: float) -> Moment:
        """The moment at a time in seconds since the epoch, or the nearest one in the session."""
        time = min(max(time, self.start), self.end)
        return Moment(time=time, events=bisect_right(self.times, time))

    def since_start(self, seconds: float | None) -> Moment:
        """The moment that many seconds in, or the end. What happened at just that time is included."""
        return self.at(self.end if seconds is None else self.start + seconds + _ROUNDING)

    def before(self, id: str) -> Moment:
        """Just as a call began: it is in flight, and has changed nothing yet."""
        if not self._has_own_moments(id):
            return self.at(self.log[id].time)
        number = self._began[self._rows[id]]
        return Moment(time=self.times[number], events=number + 1, exact=True, call=(id, "before"))

    def after(self, id: str) -> Moment:
        """Just as a call ended."""
        if not self._has_own_moments(id):
            return self.at(self.log[id].time)
        number = self._ended[self._rows[id]]
        if number < 0 or number >= len(self._positions):
            return self.at(self.end)
        return Moment(time=self.times[number], events=number + 1, exact=True, call=(id, "after"))

    def _has_own_moments(self, id: str) -> bool:
        """A bookmark from a replay has no event, and some entries are recorded later than they happened."""
        return id in self._rows and self.log[id].time >= self.times[self._began[self._rows[id]]]

    def frame_at(self, moment: Moment, state: State, computer: str) -> ev.FrameRecorded | None:
        """A desktop's picture. Those of a call are recorded a little after it, and are shown with it."""
        if moment.call is None:
            return state.frames.get(computer)
        id, side = moment.call
        events = self._numbered(self._extras.get(id, ()))
        frames = [e for e in events if isinstance(e, ev.FrameRecorded) and e.computer == computer]
        own = [frame for frame in frames if id in getattr(frame, side)]
        if side == "after":
            own += [frame for frame in frames if id in frame.seen_by]  # What the caller saw wins.
        return own[-1] if own else state.frames.get(computer)

    def reach(self, shell: str, moment: Moment) -> Reach:
        numbers, offsets = self._anchors.get(shell, ((), ()))
        index = bisect_left(numbers, moment.events)
        least = offsets[index - 1] if index else 0
        if moment.exact:
            return Reach(least=least, most=least, time=moment.time)
        if moment.events == len(self.times) and moment.time >= self.end and not self.partial:
            return Reach(least=least, most=math.inf, time=math.inf)
        most = offsets[index] if index < len(offsets) else math.inf
        return Reach(least=least, most=most, time=moment.time)

    def events(self, first: int, last: int) -> Iterator[ev.AnyEvent]:
        """Events by number, as they are stored, from `first` up to but not including `last`."""
        stored = len(self._positions)
        if first < min(last, stored):
            found = reader.scan(self.folder, start=self._positions[first])
            for number, (_, event) in enumerate(islice(found, min(last, stored) - first), first):
                yield event if event.time == self.times[number] else replace(event, time=self.times[number])
        yield from self._added[max(0, first - stored) : max(0, last - stored)]

    def _numbered(self, numbers: Iterable[int]) -> Iterator[ev.AnyEvent]:
        for number in numbers:
            if number >= 0:
                yield from self.events(number, number + 1)

    def state_at(self, moment: Moment) -> State:
        """What existed then. Its log holds only the latest entries; `log` has them all."""
        index = min(moment.events // CHECKPOINT_EVERY, len(self._checkpoints) - 1)
        state = _copied(self._checkpoints[index])
        for event in self.events(index * CHECKPOINT_EVERY, moment.events):
            state.apply(event)
        return state

    def call(self, id: str) -> CallDetail:
        entry, row = self.log.get(id), self._rows.get(id)
        if entry is None:
            raise reader.no_call(id)
        numbers = [] if row is None else [self._began[row], *self._extras.get(id, ()), self._ended[row]]
        found = self._numbered(dict.fromkeys(numbers))
        return reader.detail_of(entry, (blobs.unpack(self.folder, event) for event in found))

    def add_bookmark(self, time: float, text: str, computer: str | None) -> None:
        """Stores a bookmark beside the events, which are never changed after they are written."""
        self._store_bookmarks([*self.bookmarks(), ev.Bookmarked(text=text, computer=computer, time=time)])

    def remove_bookmark(self, id: str) -> bool:
        """False for anything but a bookmark that was added in a replay."""
        if id in self._rows or (entry := self.log.get(id)) is None:
            return False
        same = entry.time, entry.summary
        self._store_bookmarks([mark for mark in self.bookmarks() if (mark.time, mark.text) != same])
        return True

    def _load(self, on_progress: Callable[[float], None] | None, limit: int | None) -> None:
        state = State()
        size = 1
        with contextlib.suppress(OSError):
            size += (self.folder / layout.EVENTS).stat().st_size
        for position, event in reader.scan(self.folder, self.note):
            if len(self.times) == limit:
                self.partial = True
                break
            if on_progress and len(self.times) % 4096 == 0:
                on_progress(position / size)
            self._positions.append(position)
            self._fold(state, event)
        if not self.times:
            raise JumpseatError("invalid_argument", f"The session {self.folder} holds no readable event.")
        self.name = state.session or self.name
        last = self.times[-1]
        if not self.live and not self.partial:
            for call in list(state.in_flight.values()):
                waited = (last - call.time) * 1000
                ending = ev.CallFinished(
                    id=call.id, outcome="interrupted", duration_ms=waited, error=INTERRUPTED, time=last
                )
                self._added.append(ending)
                self._fold(state, ending)
            self.log |= {id: replace(entry, outcome="cancelled") for id, entry in state.running.items()}
        self.holds += self._held.values()

    def _fold(self, state: State, event: ev.AnyEvent) -> None:
        number = len(self.times)
        if number % CHECKPOINT_EVERY == 0:
            state.log.clear()
            self._checkpoints.append(_copied(state))
        if number and event.time < self.times[-1]:
            event = replace(event, time=self.times[-1])  # the system's clock was set back
        self.times.append(event.time)
        if not isinstance(event, ev.UsageMeasured) or not self.active_times:
            self.active_times.append(event.time)
        for shell, offset in event.offsets.items():
            if shell not in self._anchors:
                self._anchors[shell] = array("q"), array("q")
            numbers, offsets = self._anchors[shell]
            if (offsets[-1] if offsets else 0) < offset < 1 << 62:
                numbers.append(number)
                offsets.append(offset)
        if isinstance(event, ev.CallStarted):
            event = _interned(event)
        elif isinstance(event, ev.ComputerChanged) and (
            event.computer.status == "ready" or event.computer.name not in self.infos
        ):
            self.infos[event.computer.name] = event.computer
        entry = state.apply(event)
        if isinstance(event, entries.Amendment):
            if event.id in self.log:  # The state's log is not whole.
                self.log[event.id] = entries.amended(self.log[event.id], event)
            if isinstance(event, ev.TokensUsed):
                self.tokens.append((event.time, event.tokens))
        elif entry is not None:
            self._list(entry, event, number)
        elif isinstance(event, ev.ShellChanged):
            self.shells[event.shell.id] = event.shell
            self.opened.setdefault(event.shell.id, event.time)
            self.computers.setdefault(event.shell.computer)
        elif isinstance(event, ev.ComputerChanged):
            self.computers.setdefault(event.computer.name)
        elif isinstance(event, ev.FrameRecorded):
            self.desktops.setdefault(event.computer)
            for id in reader.calls_of(event):
                self._extras.setdefault(id, []).append(number)
            texts = self.texts.setdefault(event.computer, [])
            if event.text != (texts[-1][1] if texts else None):
                texts.append((number, event.text))
            if not event.blob and PICTURES_LEFT_OUT not in self._notices:
                self.note(PICTURES_LEFT_OUT)
        elif isinstance(event, ev.PageAffected | ev.FilesChanged | ev.ServerSpoke):
            for id in reader.calls_of(event):
                self._extras.setdefault(id, []).append(number)
            if isinstance(event, ev.FilesChanged):
                self.changes.append(event)
        if self._held or state.takeovers:
            self._track_holds(state)

    def _list(self, entry: LogEntry, event: ev.AnyEvent, number: int) -> None:
        self.log[entry.id] = entry
        has_ended = entry.outcome not in UNFINISHED
        if entry.id not in self._rows:
            self._rows[entry.id] = len(self._began)
            self._began.append(number)
            self._ended.append(number if has_ended else -1)
            self._is_in_order &= entry.time >= event.time
        elif has_ended:
            self._ended[self._rows[entry.id]] = number
            if has_failed_command(entry):
                self.nonzero[entry.id] = entry.exit_code or 0
        elif isinstance(event, ev.CallDecided):
            self._extras.setdefault(entry.id, []).append(number)

    def _track_holds(self, state: State) -> None:
        for name, hold in list(self._held.items()):
            if (now := state.takeovers.get(name)) is None or now.private != hold.private:
                self.holds.append(self._held.pop(name)._replace(end=state.time))
        for name, takeover in state.takeovers.items():
            if name not in self._held:
                self._held[name] = Hold(
                    computer=name, start=state.time, end=math.inf, private=takeover.private
                )

    def bookmarks(self) -> list[ev.Bookmarked]:
        """Those that were added in a replay."""
        with contextlib.suppress(OSError):
            if (path := self.folder / layout.BOOKMARKS).is_file():
                with path.open("rb") as file:
                    found = (reader.decode_event(line) for line, _ in reader.lines_of(file))
                    return [event for event in found if isinstance(event, ev.Bookmarked)]
        return []

    def _store_bookmarks(self, marks: list[ev.Bookmarked]) -> None:
        path = self.folder / layout.BOOKMARKS
        if not self.folder.is_dir():
            raise JumpseatError("invalid_argument", f"The session {self.folder.name} has been removed.")
        if path.is_symlink():
            raise JumpseatError("permission_denied", f"{path} is a link, so it is not written to.")
        write_private(path, b"".join(map(layout.encode_line, marks)))
        self._load_bookmarks()

    def _load_bookmarks(self) -> None:
        marks = self.bookmarks()
        if marks or len(self.log) > len(self._rows) or not self._is_in_order:
            listed = [entry for entry in self.log.values() if entry.id in self._rows]
            for number, mark in enumerate(marks):
                if entry := State().apply(mark):
                    listed.append(replace(entry, id=f"b-{number}"))
            self.log = {entry.id: entry for entry in sorted(listed, key=lambda entry: entry.time)}


def _copied(state: State) -> State:
    return State(**{name: copy(getattr(state, name)) for name in state.__struct_fields__})


def _interned(call: ev.CallStarted) -> ev.CallStarted:
    """The few names that 100,000 calls share are then held once."""
    return replace(
        call,
        computer=call.computer and sys.intern(call.computer),
        tool=sys.intern(call.tool),
        own_name=sys.intern(call.own_name),
        actor=sys.intern(call.actor),
    )
