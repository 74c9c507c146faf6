"""What a page and the daemon say to each other, besides pictures, input and the page's "drawn"."""

from __future__ import annotations

from typing import Literal

import msgspec

from jumpseat.protocol.desktop import AnyInput, Chord
from jumpseat.protocol.records import Ask, Mark

# "abandoned" is a takeover whose window has closed. "taking" waits for what agents have sent.
Phase = Literal["free", "paused", "taking", "held", "abandoned", "handing_back"]


class Message(msgspec.Struct, frozen=True, tag_field="type", rename="camel"):
    pass


class Claim(msgspec.Struct, frozen=True, kw_only=True):
    """Names a takeover and the page that had it, which shows this to carry on after a reload or a break."""

    since: float
    driver: int
    ask: str = ""


class Take(Message, frozen=True, tag="take"):
    private: bool = False
    ask: str = ""  # the one that the page showed, which the hand-back answers


class Resume(Message, frozen=True, tag="resume"):
    claim: Claim


class HandBack(Message, frozen=True, tag="hand_back"):
    note: str = ""


class Copy(Message, frozen=True, tag="copy"):
    id: int
    chord: Chord | None = None


FromPage = AnyInput | Take | Resume | HandBack | Copy


class Status(Message, frozen=True, tag="status", kw_only=True):
    """Sent at each change, and every `beat_seconds` so that the page can tell when the daemon is silent."""

    computer: str
    is_persons: bool
    phase: Phase
    private: bool
    then_paused: bool
    claim: Claim | None  # if the takeover is this page's
    ask: Ask | None
    seconds_left: int
    beat_seconds: float


class Picture(Message, frozen=True, tag="picture", kw_only=True):
    """A frame whose image is the last binary message."""

    width: int
    height: int
    pointer: tuple[int, int] | None
    mark: Mark | None
    notice: str | None


class Copied(Message, frozen=True, tag="copied", kw_only=True):
    id: int
    text: str = ""
    problem: str | None = None


class Problem(Message, frozen=True, tag="problem"):
    text: str
