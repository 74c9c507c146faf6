"""Splits the bytes that a person's terminal sends into keys, pastes, mouse reports and replies."""

from __future__ import annotations

import re
from typing import NamedTuple

from jumpseat.terminal.keys import PASTE_END, PASTE_START, Mouse

MAX_PASTE_BYTES = 4 * 1024 * 1024


class Key(NamedTuple):
    """One character, escape sequence or alt chord; or one byte that is none of these."""

    data: bytes


class Paste(NamedTuple):
    """`data` is None for a paste that was too large to keep."""

    data: bytes | None


class Focus(NamedTuple):
    gained: bool


class Reply(NamedTuple):
    """Something that the terminal itself says, which is never meant for a program in a shell."""

    data: bytes


Token = Key | Paste | Focus | Reply | Mouse

_CHARACTER = rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})[\x80-\xbf]"
_TOKEN = re.compile(
    rb"""
      \x1b\[<(?P<code>\d{1,3});(?P<x>-?\d{1,6});(?P<y>-?\d{1,6})(?P<mouse>[Mm])
    | \x1b\[M(?P<old_mouse>[ -\xff]{3})
    | \x1b\[(?P<focus>[IO])
    | (?P<reply> \x1b\[[?>][0-?]{0,128}[ -/]?[@-~] | \x1b\[[0-;]{1,64}t | \x1b_Gi=[ -~]{0,256}\x1b\\ )
    | \x1b\[[0-?]{0,64}[$@-~] | \x1bO\d?[@-~]
    | \x1b?(?:%b|[^\x1b]) | \x1b
    """
    % _CHARACTER,
    re.VERBOSE,
)
# The start of a token that more bytes would complete.
_UNFINISHED = re.compile(
    rb"""
    (?: \x1b (?: \[ (?: M.{0,2} | [0-?-]{0,64} | \?[0-?]{0,128}[ -/]? ) | O\d?
               | _ (?: G (?: i (?: =[ -~]{0,256}\x1b? )? )? )? )?
      | \x1b? (?: [\xc2-\xdf] | [\xe0-\xef][\x80-\xbf]? | [\xf0-\xf4][\x80-\xbf]{0,2} )
    )\Z
    """,
    re.VERBOSE | re.DOTALL,
)


class Splitter:
    """Gives the same tokens however its input is cut up, as long as `flush` is not called in between."""

    def __init__(self) -> None:
        self.pending = b""
        self.pasting = False
        self._paste: bytearray | None = None

    def feed(self, data: bytes) -> list[Token]:
        return self._split(self.pending + data, final=False)

    def flush(self) -> list[Token]:
        """Nothing more is coming: a lone ESC is the Escape key, and an open paste has ended."""
        return self._split(self.pending + (PASTE_END if self.pasting else b""), final=True)

    def _split(self, data: bytes, *, final: bool) -> list[Token]:
        tokens: list[Token] = []
        at = 0
        while at < len(data):
            if self.pasting:
                end = data.find(PASTE_END, at)
                stop = end if end >= 0 else max(at, len(data) - len(PASTE_END) + 1)
                self._keep(data[at:stop])
                at = stop
                if end < 0:
                    break
                tokens.append(Paste(None if self._paste is None else bytes(self._paste)))
                self.pasting, self._paste = False, None
                at = end + len(PASTE_END)
            elif data.startswith(PASTE_START, at):
                self.pasting, self._paste = True, bytearray()
                at += len(PASTE_START)
            elif not final and _UNFINISHED.match(data, at):
                break
            else:
                match = _TOKEN.match(data, at)
                assert match is not None  # its last two branches take any byte
                tokens.append(_token(match))
                at = match.end()
        self.pending = data[at:]
        return tokens

    def _keep(self, data: bytes) -> None:
        if self._paste is not None:
            self._paste += data
            if len(self._paste) > MAX_PASTE_BYTES:
                self._paste = None


def _token(match: re.Match[bytes]) -> Token:
    match match.lastgroup:
        case "mouse":
            code, x, y = map(int, match.group("code", "x", "y"))
            return Mouse(code=code, x=x - 1, y=y - 1, released=match["mouse"] == b"m")
        case "old_mouse":
            code, x, y = (byte - 32 for byte in match["old_mouse"])
            released = code & 0b1100011 == 3  # it does not say which button, so take the left one
            return Mouse(code=code & ~3 if released else code, x=x - 1, y=y - 1, released=released)
        case "focus":
            return Focus(match["focus"] == b"I")
        case "reply":
            return Reply(match[0])
    return Key(match[0])
