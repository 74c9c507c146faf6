"""A desktop's picture as viewers get it, and a person's input to it. Points are real screen pixels."""

from __future__ import annotations

from typing import Literal

from jumpseat.protocol.page import ScreenText
from jumpseat.protocol.records import Mark, Record

Button = Literal["left", "middle", "right"]


class Frame(Record, frozen=True):
    """`image` is a PNG or JPEG. It is empty when `notice` says why there is no picture."""

    width: int
    height: int
    image: bytes
    pointer: tuple[int, int] | None = None
    mark: Mark | None = None
    notice: str | None = None
    text: ScreenText | None = None  # It may follow the picture by a moment, in another frame.

    @classmethod
    def saying(cls, notice: str | None) -> Frame:
        return cls(width=0, height=0, image=b"", notice=notice)


class Input(Record, frozen=True, tag_field="type"):
    pass


class PointerMove(Input, frozen=True, tag="move"):
    x: int
    y: int


class PointerButton(Input, frozen=True, tag="button"):
    x: int
    y: int
    down: bool
    button: Button = "left"
    modifiers: tuple[str, ...] = ()


class Wheel(Input, frozen=True, tag="wheel"):
    x: int
    y: int
    direction: Literal["up", "down", "left", "right"]
    modifiers: tuple[str, ...] = ()


class Chord(Input, frozen=True, tag="chord"):
    """Keys pressed together and released, by W3C name: ("Control", "a")."""

    keys: tuple[str, ...]


class Text(Input, frozen=True, tag="text"):
    """Typed key by key, so a newline is Enter and a tab is Tab."""

    text: str


class Insert(Input, frozen=True, tag="insert"):
    """A paste: text that arrives at once, and presses neither Enter nor Tab."""

    text: str


AnyInput = PointerMove | PointerButton | Wheel | Chord | Text | Insert
