"""Which entries of the log went wrong, and which of those are hardly failures at all."""

from __future__ import annotations

import posixpath
import shlex

from jumpseat.protocol.records import LogEntry

FAILED = frozenset({"error", "refused", "interrupted"})
# Their status 1 is an answer: nothing matches, they differ, it is not so.
_QUESTIONS = frozenset(
    ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "pgrep", "git grep")  # noqa: RUF005
    + ("diff", "cmp", "git diff", "test", "[", "[[", "which", "type", "command -v")
)
_BY_A_KEY = (130, 148)  # ctrl+c and ctrl+z


def has_failed_command(entry: LogEntry) -> bool:
    """Whether it failed by itself or was stopped. One in a shell counts for its own entry, not the call's."""
    is_own = bool(entry.exit_code) and not entry.ending and entry.own_name != "compute_shell"
    return is_own or entry.ending == "stopped"


def went_wrong(entry: LogEntry) -> bool:
    return entry.outcome in FAILED or has_failed_command(entry)


def is_minor(entry: LogEntry) -> bool:
    """For one that went wrong: whether its status is only an answer, or was brought about by a key."""
    if entry.outcome != "ok":
        return False
    if entry.kind == "command" and entry.exit_code in _BY_A_KEY:
        return True
    return entry.exit_code == 1 and not entry.summary.endswith("…") and _only_asks(entry.summary)


def _only_asks(command: str) -> bool:
    """Whether a status of 1 can only be from such a program. After `a && b` it could be from either."""
    lexer = shlex.shlex(command.replace("⏎", ";"), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    suspects: list[list[str]] = [[]]
    while words and words[-1] == ";":
        words.pop()
    for word in words:
        if word in (";", "||"):
            suspects = [[]]
        elif word == "|":
            suspects[-1] = []
        elif word == "&&":
            suspects.append([])
        elif suspects[-1] or "=" not in word:
            suspects[-1].append(word)
    *earlier, last = suspects
    return _asks(last) and all(words[:1] == ["cd"] or _asks(words) for words in earlier)


def _asks(words: list[str]) -> bool:
    return bool(words) and (posixpath.basename(words[0]) in _QUESTIONS or " ".join(words[:2]) in _QUESTIONS)
