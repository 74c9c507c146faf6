"""Searches a whole session: calls with their arguments and results, and all terminal text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jumpseat.journal import blobs, layout, reader
from jumpseat.journal.casts import steps
from jumpseat.journal.recording import Moment, Recording
from jumpseat.protocol import events as ev
from jumpseat.terminal.plain import plain_text
from jumpseat.terminal.syntax import AFTER_ESCAPE
from jumpseat.text import one_line

MAX_HITS = 500  # among the calls, and in each shell
_BATCH = 256 << 10
_MAX_UNFINISHED = 4096
_CONTEXT = 40
_drop_sequences = re.compile(rf"\x1b(?:\[[0-9;]*+[A-Za-z]|{AFTER_ESCAPE})").sub


class Found(NamedTuple):
    """A place where the text occurs: in the log entry `entry`, or else in the output of `shell`."""

    time: float
    computer: str | None
    entry: str | None
    shell: str | None
    before: str
    match: str
    after: str

    def moment(self, recording: Recording) -> Moment:
        return recording.after(self.entry) if self.entry else recording.at(self.time)


class Finder:
    """Case matters only if the text has a capital. `stop` is asked often, so that a thread can be ended."""

    def __init__(self, recording: Recording, text: str, stop: Callable[[], bool] = lambda: False) -> None:
        self._recording, self._text, self._stop = recording, text, stop
        self._exact = text != text.lower()
        self.progress = 0.0
        self.truncated = False

    def __iter__(self) -> Iterator[Found]:
        shells = list(self._recording.shells)
        for number, hits in enumerate([self._in_log(), *map(self._in_shell, shells)] if self._text else []):
            self.progress = number / (len(shells) + 1)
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

    def _around(self, text: str, at: int) -> tuple[str, str, str]:
        end = at + len(self._text)
        before = text[max(0, at - _CONTEXT) : at].rpartition("\n")[2].lstrip()
        after = text[end : end + 4 * _CONTEXT].partition("\n")[0].rstrip()
        return one_line(before), one_line(text[at:end]), one_line(after)

    def _first_in(self, value: Any) -> tuple[str, str, str] | None:
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict):
                waiting += reversed([item for key, item in value.items() if key != "blob"])
            elif isinstance(value, list):
                waiting += reversed(value)
            elif type(value) in (str, int, float) and (at := self._folded(str(value)).find(self._text)) >= 0:
                return self._around(str(value), at)
        return None

    def _in_log(self) -> Iterator[Found]:
        log, seen = self._recording.log, set()
        for entry in log.values():
            if self._stop():
                return
            if around := self._first_in([f"{entry.tool} {entry.summary}", entry.error]):
                seen.add(entry.id)
                yield Found(entry.time, entry.computer, entry.id, None, *around)
        escaped = layout.encode_line(self._text).decode()[1:-2]
        with reader.open_events(self._recording.folder) as file:
            for line, _ in reader.lines_of(file):
                if self._stop():
                    return
                text = line.decode(errors="replace")
                if escaped not in self._folded(text) and blobs.MOVED not in text:
                    continue
                event = reader.decode_event(line)
                if isinstance(event, ev.RunSpoke) and (around := self._first_in(event.message.text)):
                    yield Found(event.time, None, None, None, *around)
                if (
                    not isinstance(event, ev.CallStarted | ev.CallDecided | ev.CallFinished)
                    or event.id in seen
                ):
                    continue
                around = self._first_in(_body(blobs.unpack(self._recording.folder, event)))
                if around and (call := log.get(event.id)):
                    seen.add(call.id)
                    yield Found(call.time, call.computer, call.id, None, *around)

    def _in_shell(self, shell: str) -> Iterator[Found]:
        """Text is tested in large batches, and only one with a match is gone through event by event."""
        computer = self._recording.shells[shell].computer
        unfinished = ""
        last = None
        for batch in self._batches(shell):
            whole = unfinished + "".join(data for _, data in batch)
            if self._may_hold(whole):
                for time, data in batch:
                    if self._stop():
                        return
                    shown = self._folded(plain_text(unfinished)).count(self._text)
                    text = plain_text(unfinished + data)
                    folded = self._folded(text)
                    at = -len(self._text)
                    while (at := folded.find(self._text, at + len(self._text))) >= 0:
                        shown -= 1
                        # A full-screen program draws the same line again and again.
                        if shown < 0 and (around := self._around(text, at)):
                            if last is None or around != last[0] or time - last[1] > 5:
                                yield Found(time, computer, None, shell, *around)
                            last = around, time
                    unfinished = _last_line(unfinished + data)
            else:
                unfinished = _last_line(whole)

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


def _body(event: ev.CallStarted | ev.CallDecided | ev.CallFinished) -> Any:
    if not isinstance(event, ev.CallFinished):
        return event.arguments
    if (result := event.result) is None:
        return None
    # The first block of a structured result is its JSON, whose keys would match in every call.
    blocks = result.content[result.structured is not None and _is_json(result.content) :]
    return [result.structured, *(block.get("text") for block in blocks)]


def _is_json(content: list[dict[str, Any]]) -> bool:
    return bool(content) and str(content[0].get("text")).startswith("{")
