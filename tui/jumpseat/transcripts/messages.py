"""Turns a conversation's items into its messages, and says which words led to each call."""

from __future__ import annotations

import hashlib
import re
from datetime import datetime

from msgspec.structs import replace

from jumpseat.protocol.entries import in_brief
from jumpseat.protocol.heard import Reason
from jumpseat.protocol.records import Json, Message
from jumpseat.protocol.relay import WAKE_TEXT
from jumpseat.text import one_line, without_middle
from jumpseat.transcripts.items import Fault, Prompt, Result, Use, Words

MAX_WORDS = 16_000  # characters
MAX_TOOL_TEXT = 4_000
_SHORT_REASON = 160
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_LATEST_TIME = 1e11


class Messages:
    """Those of one conversation. The same line always gives the same id, whoever reads it."""

    def __init__(self, conversation: str, max_words: int = MAX_WORDS) -> None:
        self._conversation, self._max_words = conversation, max_words
        self.reason: Reason | None = None  # for the calls that come next

    def id_of(self, key: str) -> str:
        data = f"{self._conversation} {key}".encode(errors="replace")
        return f"m-{hashlib.blake2s(data, digest_size=5).hexdigest()}"

    def of(self, item: Prompt | Words | Fault | Use | Result, time: float) -> Message | None:
        """None for words that are blank, or that Jumpseat itself sent."""
        if isinstance(item, Use):
            text, tool = _fitted(item.subject, MAX_TOOL_TEXT), one_line(item.tool, 128)
            return Message(kind="tool_use", text=text, id=self.id_of(item.id), time=time, tool=tool)
        if isinstance(item, Result):
            return replace(_result(item), id=self.id_of(item.id), time=time)
        if isinstance(item, Prompt):
            self.reason = None
        if not (text := _fitted(item.text.rstrip().lstrip("\n"), self._max_words)) or WAKE_TEXT in text:
            return None
        id = self.id_of(f"{time} {type(item).__name__} {text}")
        if isinstance(item, Words):
            self.reason = Reason(why=_last_sentences(text), led_by=id)
            return Message(kind="thinking" if item.is_thought else "text", text=text, id=id, time=time)
        if isinstance(item, Prompt):
            return Message(kind="prompt", text=text, id=id, time=time, actor="person")
        return Message(kind="error", text=text, id=id, time=time)


def time_of(line: Json) -> float | None:
    try:
        seconds = datetime.fromisoformat(line["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < _LATEST_TIME else None


def _result(result: Result) -> Message:
    diffs = "".join(f"{file.path}\n{file.diff}" for file in result.edits)
    return Message(
        kind="error" if result.is_error or result.exit_code else "tool_result",
        text=_fitted(diffs or result.text, MAX_TOOL_TEXT),
        exit_code=result.exit_code or None,
    )


def _fitted(text: str, limit: int) -> str:
    return without_middle(text, limit).encode(errors="replace").decode()  # JSON can hold half a character.


def _last_sentences(text: str) -> str:
    """The last one, with as many before it in its paragraph as a line has room for."""
    *earlier, reason = filter(None, _SENTENCE_END.split(text.rpartition("\n\n")[2].strip()))
    while earlier and len(earlier[-1]) + len(reason) < _SHORT_REASON:
        reason = f"{earlier.pop()} {reason}"
    return in_brief(reason)
