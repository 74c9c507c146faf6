"""Which entries of the log are listed, kept up to date without reading the whole log again."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort

from jumpseat.protocol.records import LogEntry
from jumpseat.ui.filters import Words, fits, words_of

# A filter reads this many entries at a time, the newest first, so that typing one never stalls.
ENTRIES_PER_STEP = 2_000
_FAILED = ("error", "refused", "cancelled", "interrupted")


class LogIndex:
    """The ids, oldest first, of the entries that are on `computer` and hold every word of `text`.

    A word with `!` before it must be absent. "failed" stands for every call or command that went wrong,
    and "changed" for every call that changed a file.
    """

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.computer: str | None = None
        self.text = ""
        self.only_messages = False
        self._words: Words = []
        self._log: dict[str, LogEntry] = {}
        self._length = 0
        self._unread: list[str] = []  # all older than those in `ids`

    @property
    def complete(self) -> bool:
        return not self._unread

    @property
    def is_narrowed(self) -> bool:
        return bool(self._words or self.computer or self.only_messages)

    def step(self) -> None:
        """Reads on towards the start of the log."""
        batch, log = self._unread[-ENTRIES_PER_STEP:], self._log
        del self._unread[-ENTRIES_PER_STEP:]
        self.ids[:0] = [id for id in batch if id in log and self._matches(log[id])]

    def entry(self, index: int) -> LogEntry | None:
        return self._log.get(self.ids[index]) if 0 <= index < len(self.ids) else None

    def position(self, id: str) -> int | None:
        entry = self._log.get(id)
        if entry is None:
            return None
        try:
            return self.ids.index(id, bisect_left(self.ids, entry.time, key=self._time))
        except ValueError:  # not listed, or the clock was set back
            return self.ids.index(id) if self._matches(entry) and id in self.ids else None

    def until(self, moment: float) -> int:
        """How many of the entries had begun at `moment`."""
        return bisect_right(self.ids, moment, key=self._time)

    def narrow(self, computer: str | None, text: str, only_messages: bool = False) -> None:
        is_alike = (computer, only_messages) == (self.computer, self.only_messages)
        if is_alike and text == self.text:
            return
        # Typing on can only take entries away, so those that are listed are all that need reading.
        tighter = is_alike and text.startswith(self.text) and "!" not in text
        self.computer, self.text, self.only_messages = computer, text, only_messages
        self._words = words_of(text)
        if tighter:
            self.ids, self._unread = [], self._unread + self.ids
            self.step()
        else:
            self._rebuild()

    def replace(self, log: dict[str, LogEntry]) -> None:
        """Costs nothing if `log` is the one that is listed, as it is after a seek in a replay."""
        if log is not self._log or len(log) != self._length:
            self._log = log
            self._rebuild()

    def update(self, log: dict[str, LogEntry], entry: LogEntry) -> None:
        """Takes in an entry that was just added to `log`, or changed in it."""
        if log is not self._log:
            return self.replace(log)
        grew = len(log) - self._length
        self._length = len(log)
        if grew < 0:  # the oldest were dropped to make room for this one
            first_kept = next((at for at, id in enumerate(self.ids) if id in log), len(self.ids))
            del self.ids[:first_kept]
        if grew:
            if entry.id not in log or not self._matches(entry):
                return None
            if entry.id == next(reversed(log)):
                self.ids.append(entry.id)
            elif self.complete:
                insort(self.ids, entry.id, key=self._time)
            else:
                self._rebuild()  # Its place may be among those that are not read yet.
        elif self._words and entry.id not in self._unread:
            # Its outcome changed, and with it perhaps whether it matches.
            start, end = bisect_left(self.ids, entry.time, key=self._time), self.until(entry.time)
            listed = entry.id in self.ids[start:end]
            matches = self._matches(log.get(entry.id, entry))
            if listed and not matches:
                del self.ids[self.ids.index(entry.id, start)]
            elif matches and not listed:
                self.ids.insert(end, entry.id)
        return None

    def _time(self, id: str) -> float:
        entry = self._log.get(id)
        return entry.time if entry else 0.0

    def _rebuild(self) -> None:
        self._length = len(self._log)
        if self.is_narrowed:
            self.ids, self._unread = [], list(self._log)
            self.step()
        else:
            self.ids, self._unread = list(self._log), []

    def _matches(self, entry: LogEntry) -> bool:
        if self.computer and entry.computer != self.computer:
            return False
        if self.only_messages and entry.kind != "message":
            return False
        if not self._words:
            return True
        failed = "failed" if entry.outcome in _FAILED or entry.exit_code else ""
        text = (
            f"{entry.computer or ''} {entry.actor} {entry.tool} {entry.summary} {entry.outcome} {failed} "
            f"{entry.error or ''} {entry.why or ''} {'changed' if entry.changed else ''}"
        )
        return fits(text, self._words)
