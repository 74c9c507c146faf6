"""Searches a whole session: calls with their arguments and results, diffs, terminals and desktops."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout, reader
from jumpseat.journal.appearances import Appearances
from jumpseat.journal.casts import steps
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Moment, Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol.blocks import texts_of
from jumpseat.protocol.entries import id_at
from jumpseat.terminal.plain import plain_text
from jumpseat.terminal.syntax import AFTER_ESCAPE
from jumpseat.text import one_line

MAX_HITS = 500  # among the calls, among the diffs, and in each shell and desktop
_BATCH = 256 << 10
_MAX_UNFINISHED = 4096
_CONTEXT = 40
_drop_sequences = re.compile(rf"\x1b(?:\[[0-9;]*+[A-Za-z]|{AFTER_ESCAPE})").sub


class Found(NamedTuple):
    """Where the text occurs: in the log entry `entry`, a diff, the output of `shell`, or a desktop."""

    time: float
    before: str
    match: str
    after: str
    computer: str | None = None
    entry: str | None = None
    shell: str | None = None
    frame: int | None = None  # the number of the event with which it appeared on the desktop
    path: str | None = None  # of the file in whose diff it is

    def moment(self, recording: Recording) -> Moment:
        if self.frame is not None:
            return Moment(time=self.time, events=self.frame + 1)
        return recording.after(self.entry) if self.entry else recording.at(self.time)

    def place(self, recording: Recording) -> str:
        """Where it is, in a word or two."""
        where = recording.log[self.entry].tool if self.entry in recording.log else self.shell or "output"
        if self.frame is not None:
            return f"{self.computer} desktop"
        if self.path is not None:
            where = self.path.rpartition("/")[2]
        return f"{self.computer} {where}" if self.computer and not where.startswith(self.computer) else where


def in_session(
    folder: Path, text: str, stop: Callable[[], bool] = lambda: False
) -> tuple[Recording | None, list[Found]]:
    """Its hits in the order of time. One that cannot be read has none."""
    try:
        recording = Recording(folder)
        return recording, sorted(Finder(recording, text, stop), key=lambda hit: hit.time)
    except JumpseatError:
        return None, []


class Finder:
    """Case matters only if the text has a capital. `stop` is asked often, so that a thread can be ended."""

    def __init__(self, recording: Recording, text: str, stop: Callable[[], bool] = lambda: False) -> None:
        self._recording, self._text, self._stop = recording, text, stop
        self._exact = text != text.lower()
        self.progress = 0.0
        self.truncated = False

    def __iter__(self) -> Iterator[Found]:
        searches = [self._in_log(), self._in_diffs(), *map(self._on_desktop, self._recording.texts)]
        searches += map(self._in_shell, self._recording.shells)
        for number, hits in enumerate(searches if self._text else []):
            self.progress = number / len(searches)
            for count, hit in enumerate(hits):
                if count == MAX_HITS:
                    self.truncated = True
                    break
                yield hit
        self.progress = 1.0

    def _folded(self, text: str) -> str:
        if self._exact:
            return text
        # This is the one letter whose lower case is longer, which would shift every position after it.
        return text.replace("İ", "i").lower()

    def _around(self, text: str, at: int, time: float) -> Found:
        end = at + len(self._text)
        before = text[max(0, at - _CONTEXT) : at].rpartition("\n")[2].lstrip()
        after = text[end : end + 4 * _CONTEXT].partition("\n")[0].rstrip()
        match = text[at:end]
        return Found(time=time, before=one_line(before), match=one_line(match), after=one_line(after))

    def _first_in(self, value: Any, time: float) -> Found | None:
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict):
                waiting += reversed([item for key, item in value.items() if key != "blob"])
            elif isinstance(value, list):
                waiting += reversed(value)
            elif type(value) in (str, int, float) and (at := self._folded(str(value)).find(self._text)) >= 0:
                return self._around(str(value), at, time)
        return None

    def _in_log(self) -> Iterator[Found]:
        log, seen = self._recording.log, set()
        for entry in log.values():
            if self._stop():
                return
            words = entry.summary if entry.kind == "message" else f"{entry.tool} {entry.summary}"
            if hit := self._first_in([words, entry.error], entry.time):
                seen.add(entry.id)
                yield hit._replace(computer=entry.computer, entry=entry.id)
        escaped = layout.encode_line(self._text).decode()[1:-2]
        with reader.open_events(self._recording.folder) as file:
            for line, _ in reader.lines_of(file):
                if self._stop():
                    return
                text = line.decode(errors="replace")
                if escaped not in self._folded(text) and blobs.MOVED not in text:
                    continue
                event = reader.decode_event(line)
                if isinstance(event, ev.Said):
                    id = event.message.id or id_at(event.seq)
                elif isinstance(event, reader.CallEvent | ev.PageAffected) and event.id in log:
                    id = event.id
                elif isinstance(event, ev.ServerSpoke):
                    id = event.calls[-1] if event.calls else id_at(event.seq)
                else:
                    continue
                if id in seen:
                    continue
                owner = log.get(id)  # In an older recording, a run's result has none.
                body = _body(blobs.unpack(self._recording.folder, event))
                if hit := self._first_in(body, (owner or event).time):
                    seen.add(id)
                    yield hit._replace(computer=owner.computer, entry=id) if owner else hit

    def _in_diffs(self) -> Iterator[Found]:
        """In paths, and in the lines that were added or removed. Those around them are another call's."""
        for event in self._recording.changes:
            if self._stop():
                return
            call = next((id for id in event.calls if id in self._recording.log), None)
            for file in sets.get(self._recording.folder, event.blob).files:
                lines = file.diff.split("\n") if self._text in self._folded(file.diff) else []
                if hit := self._first_in(
                    [*(line for line in lines if line.startswith(("+", "-"))), file.path], event.time
                ):
                    yield hit._replace(computer=event.computer, entry=call, path=file.path)

    def _on_desktop(self, computer: str) -> Iterator[Found]:
        appearances = Appearances(self._recording, self._text, self._folded, _CONTEXT)
        for found in appearances.on(computer, self._stop):
            yield Found(
                time=self._recording.times[found.event],
                before=one_line(found.before.lstrip()),
                match=one_line(found.match),
                after=one_line(found.after.rstrip()),
                computer=computer,
                frame=found.event,
            )

    def _in_shell(self, shell: str) -> Iterator[Found]:
        """Text is tested in large batches, and only one with a match is gone through event by event."""
        computer = self._recording.shells[shell].computer
        unfinished = ""
        last_words, last_time = None, 0.0
        for batch in self._batches(shell):
            whole = unfinished + "".join(data for _, data in batch)
            if not self._may_hold(whole):
                unfinished = _last_line(whole)
                continue
            for time, data in batch:
                if self._stop():
                    return
                for hit in self._new_in(unfinished, data, time):
                    # A full-screen program draws the same line again and again.
                    words = hit.before, hit.match, hit.after
                    if words != last_words or time - last_time > 5:
                        yield hit._replace(computer=computer, shell=shell)
                    last_words, last_time = words, time
                unfinished = _last_line(unfinished + data)

    def _new_in(self, unfinished: str, data: str, time: float) -> Iterator[Found]:
        """The matches that `data` adds to those in the unfinished line before it."""
        shown = self._folded(plain_text(unfinished)).count(self._text)
        text = plain_text(unfinished + data)
        matches = re.finditer(re.escape(self._text), self._folded(text))
        return (self._around(text, match.start(), time) for match in islice(matches, shown, None))

    def _may_hold(self, raw: str) -> bool:
        """Laying text out is slow. Without rubbing out, each word is there once the sequences are gone."""
        if "\b" not in raw:
            bare = self._folded(_drop_sequences("", raw))
            if not all(word in bare for word in self._text.split()):
                return False
        return self._text in self._folded(plain_text(raw))

    def _batches(self, shell: str) -> Iterator[list[tuple[float, str]]]:
        batch: list[tuple[float, str]] = []
        size = 0
        for step in steps(self._recording.casts(shell)):
            if step.code == "o":
                batch.append((step.place.clock / 1e6, step.data))
                size += len(step.data) + 64
            if size >= _BATCH:
                if self._stop():
                    return
                yield batch
                batch, size = [], 0
        yield batch


def _last_line(raw: str) -> str:
    line = raw[raw.rfind("\n") + 1 :]
    if len(line) <= _MAX_UNFINISHED:
        return line
    line = line[-_MAX_UNFINISHED // 2 :]
    start = line.find("\x1b", 0, len(line) // 2)
    return line[max(start, 0) :]


def _body(event: reader.CallEvent | ev.PageAffected | ev.Said | ev.ServerSpoke) -> Any:
    if isinstance(event, ev.ServerSpoke):
        return [line.text for line in event.lines]
    if isinstance(event, ev.Said):
        return event.message.text
    if isinstance(event, ev.PageAffected):
        return [[effect.text, effect.detail] for effect in event.effects]
    if not isinstance(event, ev.CallFinished):
        return event.arguments
    if (result := event.result) is None:
        return None
    # The first block of a structured result is its JSON, whose keys would match in every call.
    texts = texts_of(result)
    if result.structured is not None and texts and str(texts[0]).startswith("{"):
        del texts[0]
    return [result.structured, *texts]
