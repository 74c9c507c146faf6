"""What each control and escape sequence does to a screen. Any that is not listed does nothing."""

from __future__ import annotations

import re
from collections.abc import Callable

from jumpseat.terminal import queries
from jumpseat.terminal.pen import masks
from jumpseat.terminal.screen import ANSI_MODES, APPLICATION_KEYPAD, PRIVATE_SHIFT, Screen
from jumpseat.terminal.syntax import STRING_OPENERS, is_unfinished

Action = Callable[[Screen], None]

_CSI = re.compile(r"\x1b\[([<=>?]?)([0-9:;]*)([ -/]*[@-~])")
_NOT_SYNTAX = re.compile(r"[^\x1b -~]")

_PLAIN: dict[str, Action] = {
    "\b": Screen.backspace,
    "\t": Screen.tab,
    "\n": Screen.linefeed,
    "\v": Screen.linefeed,
    "\f": Screen.linefeed,
    "\r": Screen.carriage_return,
    "\r\n": Screen.next_line,
    "\x0e": Screen.shift_out,
    "\x0f": Screen.shift_in,
    "\x1b7": Screen.save_cursor,
    "\x1b8": Screen.restore_cursor,
    "\x1b#8": Screen.alignment_display,
    "\x1b=": lambda screen: screen.switch(APPLICATION_KEYPAD, True),
    "\x1b>": lambda screen: screen.switch(APPLICATION_KEYPAD, False),
    "\x1bD": Screen.index,
    "\x1bE": Screen.next_line,
    "\x1bH": Screen.set_tab_stop,
    "\x1bM": Screen.reverse_index,
    "\x1bc": Screen.reset,
    "\x1b[s": Screen.save_cursor,
    "\x1b[u": Screen.restore_cursor,
    "\x1b[!p": Screen.soft_reset,
}

# By private marker, intermediates and final character. Each takes the first parameter, 0 if there is none.
_ONE_PARAMETER: dict[str, Callable[[Screen, int], None]] = {
    "@": Screen.insert_characters,
    "A": Screen.cursor_up,
    "B": Screen.cursor_down,
    "C": Screen.cursor_forward,
    "D": Screen.cursor_back,
    "E": Screen.cursor_down1,
    "F": Screen.cursor_up1,
    "G": Screen.cursor_to_column,
    "I": Screen.tab,
    "J": Screen.erase_in_display,
    "?J": Screen.erase_in_display,
    "K": Screen.erase_in_line,
    "?K": Screen.erase_in_line,
    "L": Screen.insert_lines,
    "M": Screen.delete_lines,
    "P": Screen.delete_characters,
    "S": Screen.scroll_up,
    "T": Screen.scroll_down,
    "X": Screen.erase_characters,
    "Z": Screen.back_tab,
    "`": Screen.cursor_to_column,
    "a": Screen.cursor_forward,
    "b": Screen.repeat,
    "d": Screen.cursor_to_line,
    "e": Screen.cursor_down,
    "g": Screen.clear_tab_stop,
    **queries.BY_SEQUENCE,
}


def ignore(screen: Screen) -> None:
    pass


def action_for(sequence: str) -> Action:
    """The action for a control, or for a sequence that has ended or been cut short."""
    if sequence in _PLAIN:
        return _PLAIN[sequence]
    if len(sequence) == 1:
        return ignore
    if sequence[1] == "]":
        return _command(sequence[2:])
    if sequence[1] in STRING_OPENERS:
        return lambda screen: queries.setting(screen, sequence[1:4])
    if _NOT_SYNTAX.search(sequence):
        return _interrupted(sequence)
    if match := _CSI.fullmatch(sequence):
        marker, parameters, final = match.groups()
        return _control_sequence(marker + final, parameters)
    if len(sequence) == 3 and sequence[1] in "()" and not is_unfinished(sequence):
        return lambda screen: screen.define_charset(sequence[2], sequence[1])
    return ignore


def _interrupted(sequence: str) -> Action:
    """Controls inside a sequence act as if they came before it; other foreign characters are dropped."""
    steps = [_PLAIN[char] for char in sequence if char in _PLAIN]
    steps.append(action_for(_NOT_SYNTAX.sub("", sequence)))

    def run(screen: Screen) -> None:
        for step in steps:
            step(screen)

    return run


def _command(body: str) -> Action:
    """An operating system command. Those for the clipboard, links and notifications are dropped here."""
    end = "\x07" if body.endswith("\x07") else "\x1b\\"
    number, separator, rest = body.removesuffix("\x07").partition(";")
    if number in ("0", "2") and separator:
        return lambda screen: screen.set_title(rest)
    if reply := queries.colours(number, rest, end):
        return lambda screen: screen.write_process_input(reply)
    return ignore


def _control_sequence(name: str, parameters: str) -> Action:
    if name == "m":
        return _set_pen(*masks(parameters))
    if ":" in parameters:
        return ignore
    numbers = [int(field or 0) for field in parameters.split(";")]
    first, second = (*numbers, 0)[:2]
    if name in ("H", "f"):
        return lambda screen: screen.cursor_position(first, second)
    if name == "r":
        return lambda screen: screen.set_margins(first, second)
    if name in ("h", "l"):
        return _switch([number for number in numbers if number in ANSI_MODES], name == "h")
    if name in ("?h", "?l"):
        return _switch([number << PRIVATE_SHIFT for number in numbers], name == "?h")
    if name == "t" and first in (22, 23) and second in (0, 2):
        return Screen.save_title if first == 22 else Screen.restore_title
    if name == "T" and len(numbers) > 1:  # mouse highlighting, not a scroll
        return ignore
    if method := _ONE_PARAMETER.get(name):
        return lambda screen: method(screen, first)
    return ignore


def _set_pen(keep: int, add: int) -> Action:
    def run(screen: Screen) -> None:
        screen.pen = screen.pen & keep | add

    return run


def _switch(modes: list[int], on: bool) -> Action:
    def run(screen: Screen) -> None:
        for mode in modes:
            screen.switch(mode, on)

    return run
