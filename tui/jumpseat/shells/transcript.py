"""A shell's recent output, addressed by character offset, with what each reader has yet to see."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

KEPT = 2_000_000  # characters
HEAD = 8_000
TAIL = 16_000
_MERGE_BELOW = 4096
_MAX_READERS = 64


@dataclass
class _Place:
    offset: int
    # The start of what is unread, saved when a flood pushes it out of the transcript.
    head: str | None = None


class Transcript:
    def __init__(self, start: int = 0) -> None:
        self._chunks: deque[str] = deque()
        self.start = self.end = start
        self._beginning = _Place(0)
        self._places: dict[Hashable, _Place] = {}
        self.on_read: Callable[[], None] = lambda: None

    def copy(self) -> Transcript:
        """Of its text alone."""
        other = Transcript(self.start)
        other._chunks, other.end = self._chunks.copy(), self.end
        return other

    def renumber(self, missing: int) -> None:
        self.start, self.end = self.start + missing, self.end + missing

    def positions(self) -> dict[Hashable, int]:
        return {reader: place.offset for reader, place in self._places.items()}

    def place(self, reader: Hashable, offset: int) -> None:
        self._places[reader] = _Place(min(offset, self.end))

    def append(self, text: str) -> None:
        if self._chunks and len(self._chunks[-1]) < _MERGE_BELOW:
            self._chunks[-1] += text
        else:
            self._chunks.append(text)
        self.end += len(text)
        while self.end - self.start - len(self._chunks[0]) >= KEPT:
            edge = self.start + len(self._chunks[0])
            for place in (self._beginning, *self._places.values()):
                if place.head is None and place.offset < edge:
                    place.head = self.slice(place.offset, place.offset + HEAD)
            self._chunks.popleft()
            self.start = edge

    def slice(self, start: int, end: int) -> str:
        """What is still kept of a range."""
        pieces, edge = [], self.end
        for chunk in reversed(self._chunks):
            if edge <= start:
                break
            edge -= len(chunk)
            if edge < end:
                pieces.append(chunk[max(0, start - edge) : end - edge])
        return "".join(reversed(pieces))

    def position(self, reader: Hashable) -> int:
        return self._places.get(reader, self._beginning).offset

    def whole(self) -> Excerpt:
        return self._since(self._beginning)

    def consume(self, reader: Hashable) -> Excerpt:
        """What `reader` has not seen. Each reader has a place of its own, so none takes another's output."""
        excerpt = self._since(self._places.pop(reader, self._beginning))
        self._places[reader] = _Place(self.end)
        if len(self._places) > _MAX_READERS:
            del self._places[next(iter(self._places))]
        self.on_read()
        return excerpt

    def _since(self, place: _Place) -> Excerpt:
        if self.end - place.offset <= HEAD + TAIL:
            return Excerpt(head=self.slice(place.offset, self.end), start=place.offset, end=self.end)
        head = self.slice(place.offset, place.offset + HEAD) if place.head is None else place.head
        tail = self.slice(self.end - TAIL, self.end)
        return _at_line_ends(head, tail, place.offset, self.end)


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """The output from the offset `start` to `end`: all of it as `head`, or with its middle left out."""

    head: str
    tail: str = ""
    start: int
    end: int

    @property
    def left_out(self) -> range:
        return range(self.start + len(self.head), self.end - len(self.tail))

    def shortened(self, most: int) -> Excerpt:
        """In at most that many characters."""
        if len(self.head) + len(self.tail) <= most:
            return self
        head = self.head[: most * HEAD // (HEAD + TAIL)]
        ending = self.tail if self.left_out else self.head
        return _at_line_ends(head, ending[max(len(ending) - (most - len(head)), 0) :], self.start, self.end)


def _at_line_ends(head: str, tail: str, start: int, end: int) -> Excerpt:
    """Cuts at line ends where there are any, so that no line or escape sequence is halved."""
    head = head[: head.rfind("\n", len(head) // 2) + 1] or head
    tail = tail[tail.find("\n", 0, len(tail) // 2) + 1 :]
    return Excerpt(head=head, tail=tail, start=start, end=end)
