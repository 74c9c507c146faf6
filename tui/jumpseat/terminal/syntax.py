"""Where an escape sequence ends.

As on DEC's terminals, ESC, CAN and SUB cut any sequence short, so stray bytes cannot swallow the output that
follows for long. The ESC of a string terminator ends the string, and `ESC \\` is then a sequence of its own.
"""

from __future__ import annotations

MAX_SEQUENCE = 1024  # characters; a longer sequence is skipped whole
STRING_OPENERS = "PX^_k"

AFTER_ESCAPE = (
    r"\[[^\x18\x1a\x1b@-~]*+[@-~]?"
    r"|\][^\x07\x18\x1a\x1b]*+\x07?"
    rf"|[{STRING_OPENERS}][^\x18\x1a\x1b]*+"
    r"|[^\x18\x1a\x1b0-~]*+[0-~]?"
)


def is_unfinished(sequence: str) -> bool:
    """Whether more characters could still belong to this control or sequence."""
    if sequence[0] != "\x1b":
        return False
    if len(sequence) == 1 or sequence[1] in STRING_OPENERS:
        return True
    if sequence[1] == "[":
        return len(sequence) == 2 or not "@" <= sequence[-1] <= "~"
    if sequence[1] == "]":
        return sequence[-1] != "\x07"
    return not "0" <= sequence[-1] <= "~"
