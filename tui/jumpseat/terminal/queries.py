"""Answers to what programs ask their terminal.

An answer becomes the program's input, so none repeats text that a program chose, such as the title.
"""

from __future__ import annotations

from collections.abc import Callable

from pyte.modes import DECOM

from jumpseat.terminal.pen import PALETTE
from jumpseat.terminal.screen import ALTERNATE, ANSI_MODES, KEPT_MODES, PRIVATE_SHIFT, Screen

# A shell has any number of viewers, each with colours of its own, so programs are told of a dark terminal.
_FOREGROUND, _BACKGROUND = 0xE5E5E5, 0x000000
_SPECIAL_COLOURS = {10: _FOREGROUND, 11: _BACKGROUND, 12: _FOREGROUND}
_LARGEST_MODE = 65_535


def _fixed(reply: str) -> Callable[[Screen, int], None]:
    return lambda screen, parameter: None if parameter else screen.write_process_input(reply)


def _status(screen: Screen, what: int, marker: str = "") -> None:
    if what == 5 and not marker:
        screen.write_process_input("\x1b[0n")
    elif what == 6:
        line = screen.cursor.y + 1 - (screen.margins.top if DECOM in screen.mode else 0)
        screen.write_process_input(f"\x1b[{marker}{line};{min(screen.cursor.x + 1, screen.columns)}R")


def _mode(screen: Screen, number: int, marker: str = "") -> None:
    mode = number << PRIVATE_SHIFT if marker else number
    if marker and mode in ALTERNATE:
        state = 2 if screen.main is None else 1
    elif mode in (KEPT_MODES if marker else ANSI_MODES):
        state = 1 if mode in screen.mode else 2
    else:
        state = 0
    if number <= _LARGEST_MODE:
        screen.write_process_input(f"\x1b[{marker}{number};{state}$y")


def _window(screen: Screen, what: int) -> None:
    if what == 18:
        screen.write_process_input(f"\x1b[8;{screen.lines};{screen.columns}t")


BY_SEQUENCE: dict[str, Callable[[Screen, int], None]] = {
    "c": _fixed("\x1b[?62;22c"),  # a VT220 with colour
    ">c": _fixed("\x1b[>1;277;0c"),  # from this version of xterm on, vim uses SGR mouse reports
    ">q": _fixed("\x1bP>|Jumpseat\x1b\\"),
    "n": _status,
    "?n": lambda screen, what: _status(screen, what, "?"),
    "$p": _mode,
    "?$p": lambda screen, number: _mode(screen, number, "?"),
    "t": _window,
}


def setting(screen: Screen, opening: str) -> None:
    """Declines a request for a setting or a terminfo entry, so that the program does not wait for it."""
    if opening in ("P$q", "P+q"):
        screen.write_process_input(f"\x1bP0{opening[1]}r\x1b\\")


def colours(command: str, arguments: str, end: str) -> str:
    """The answer to an operating system command, empty unless it asks for colours."""
    fields = arguments.split(";")
    asked: list[tuple[str, int]] = []
    if command == "4":
        for index, value in zip(fields[::2], fields[1::2], strict=False):
            if value == "?" and index.isascii() and index.isdigit() and int(index) < len(PALETTE):
                asked.append((f"4;{int(index)}", PALETTE[int(index)]))
    elif command in ("10", "11", "12"):
        for number, value in zip(range(int(command), 13), fields, strict=False):
            if value == "?":
                asked.append((str(number), _SPECIAL_COLOURS[number]))
    return "".join(f"\x1b]{name};rgb:{_spelled(colour)}{end}" for name, colour in asked)


def _spelled(colour: int) -> str:
    return "/".join(f"{byte:02x}{byte:02x}" for byte in colour.to_bytes(3))
