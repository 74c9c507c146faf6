"""Types an agent's text into a shell, so that a newline is Enter and a tab within a line is text.

Replacing bytes is not enough for either. Enter is CR, but a CR that is typed ahead while a line editor has
the terminal ends no line for the command that reads it next. A line editor needs a tab quoted, but `cat`
would keep the quoting. So where it matters, a line is sent only once the screen shows who will read it.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from jumpseat.shells import waiting
from jumpseat.shells.output import ShellOutput
from jumpseat.terminal.keys import PASTE_END, PASTE_START

ANSWER_SECONDS = 1.0  # from a command's start, for it to show what kind of program it is
TAB_SECONDS = 2.0  # from a command's start, for it to end before a line with a tab
MAX_SECONDS = 8.0  # for all the waits of one write; a heredoc with tabs may use it all

_INTERRUPTS = ("\x03", "\x1a", "\x1c")  # ctrl+c, ctrl+z and ctrl+backslash
_ENDINGS = "".join(_INTERRUPTS) + "\x04"  # after one of these, another program may be reading
_QUOTE = "\x16"  # ctrl+v: line editors and the terminal's own line mode take the next character as it is
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
_PASTE_ON = "\x1b[?2004h"
_ANSWER_TAIL = 4096  # characters of the latest output in which a new prompt is looked for

# Tabs are keys when they are part of a chord, come before a control key, or end the input.
_TEXT_TABS = re.compile(rf"(?<![{_QUOTE}\x1b\t])\t++(?!{_CONTROL}|[\r\n]?\Z)")
_ENTER = re.compile(f"(?<!{_QUOTE})\n")
_CONTROL_KEY = re.compile(_CONTROL)
_LINE_END = re.compile(rf"[\r\n{_ENDINGS}]")
_BATCH_END = re.compile(rf"[{_ENDINGS}]|\n(?=.*<<)")
_HEREDOC = re.compile(r"""(?<!<)<<-? ?['"\\]?([A-Za-z_][\w-]{0,99})""")
_PROMPT = re.compile(r"^(>>>|\.\.\.|\(Pdb\)) |[$#%>] $")
# A shell in tmux has a prompt on a full screen, but there most of what looks like one is an editor's text.
_FULL_SCREEN_PROMPT = re.compile(r"\S[$#%] $")


class Keyboard:
    def __init__(self, shell: ShellOutput, write: Callable[[bytes], Awaitable[None]]) -> None:
        self._shell, self._write = shell, write
        self._typing = asyncio.Lock()
        self._command_at = time.monotonic()
        self._sent_offset = 0  # where the transcript ended when the last line was sent
        self._typed_ahead = False  # the next prompt may be for a line that was already sent

    async def type(self, text: str) -> bool:
        """Returns whether tabs that were meant for a prompt had to be sent without one."""
        if text in _INTERRUPTS:
            # It may be meant to end the very command that another write is waiting for.
            await self._send(text, to_prompt=False)
            return False
        deadline = time.monotonic() + MAX_SECONDS
        async with self._typing:
            # An agent that brackets a paste has chosen its bytes.
            pasted, paste_end, text = text.rpartition(PASTE_END.decode())
            await self._send(pasted + paste_end, to_prompt=False)
            text = text.replace("\r\n", "\n")
            missed_prompt = False
            while text and self._shell.is_alive:
                if not await self._wait_for_reader(text, deadline):
                    missed_prompt = True
                text = await self._send_next(text, hurry=time.monotonic() >= deadline)
                await asyncio.sleep(0)  # neither step need have waited
            return missed_prompt

    def is_asked_for(self) -> bool:
        """Whether the screen shows a program that waits for keys: a prompt, a question or a full screen."""
        emulator = self._shell.emulator
        if not self._has_paused():
            return False
        if self._is_full_screen():
            return True
        if emulator.modes.bracketed_paste:  # unless that is still the prompt that the line was typed at
            return "\n" in self._answer()
        return emulator.cursor_line().endswith((" ", ":", "?"))

    async def _wait_for_reader(self, text: str, deadline: float) -> bool:
        """Waits until the screen shows who reads the start of `text`. False if that leaves tabs at risk."""
        line_end, end = _line_end(text), _command_end(text)
        tabs = _TEXT_TABS.search(text)
        if text.startswith(_INTERRUPTS) or not (tabs or "\n" in text):
            return True
        if tabs and tabs.start() < end:
            until = deadline if end > line_end else self._command_at + TAB_SECONDS
            condition = self._wants_input
        else:
            until, condition = self._command_at + ANSWER_SECONDS, self._has_answered
        await waiting.until(self._shell, condition, min(until, deadline) - time.monotonic())
        return not tabs or time.monotonic() < deadline or self._is_full_screen()

    async def _send_next(self, text: str, *, hurry: bool) -> str:
        """Sends as much as is sure to go to the present reader, and returns the rest."""
        if not self._at_prompt():
            end = len(text) if hurry else _end_of(_BATCH_END, text)
            await self._send(_ENTER.sub("\r", text[:end]), to_prompt=False)
            return text[end:]
        pastes = self._shell.emulator.modes.bracketed_paste
        # The shell itself reads all of a heredoc, and a paste, unlike ctrl+v, survives being typed ahead.
        end = _command_end(text) if pastes else _line_end(text)
        quote = _as_paste if pastes else _with_quotes
        # The two characters past the end show whether tabs there end the input.
        after = text[end : end + 2].replace("\t", " ")
        piece = _TEXT_TABS.sub(quote, text[:end] + after).removesuffix(after)
        if hurry or not (_TEXT_TABS.search(text, end) or _CONTROL_KEY.search(text, end)):
            # Sent together, later lines are not echoed before their turn, where `wait_for` would see them.
            piece, end = piece + text[end:], len(text)
        # Later lines keep their LF: bash would pass a CR on to a command that reads them.
        first = _line_end(piece)
        await self._send(_ENTER.sub("\r", piece[:first]) + piece[first:], to_prompt=True)
        return text[end:]

    async def _send(self, text: str, *, to_prompt: bool) -> None:
        if lines := sum(map(text.count, "\r\n" + _ENDINGS)):
            self._sent_offset = self._shell.transcript.end
            self._typed_ahead = lines > 1 or not to_prompt
            if to_prompt or text[-1] in _ENDINGS:
                self._command_at = time.monotonic()
        if text:
            await self._write(text.encode())

    def _has_answered(self) -> bool:
        return self._at_new_prompt() or self._has_paused()

    def _wants_input(self) -> bool:
        return self._at_new_prompt() or (self._has_paused() and (self._at_prompt() or self._is_full_screen()))

    def _has_paused(self) -> bool:
        shell = self._shell
        is_quiet = time.monotonic() >= shell.last_output + waiting.QUIET_SECONDS
        return is_quiet and shell.transcript.end > self._sent_offset

    def _is_full_screen(self) -> bool:
        return self._shell.emulator.modes.alternate_screen

    def _at_prompt(self) -> bool:
        emulator = self._shell.emulator
        if not emulator.cursor_visible:
            return False
        if self._is_full_screen():
            return _FULL_SCREEN_PROMPT.search(emulator.cursor_line()) is not None
        return emulator.modes.bracketed_paste or _PROMPT.search(emulator.cursor_line()) is not None

    def _at_new_prompt(self) -> bool:
        """Whether a prompt shows that came after the last line, and that no other line is waiting for."""
        if self._typed_ahead or not self._at_prompt():
            return False
        if self._shell.emulator.modes.bracketed_paste:
            return _PASTE_ON in self._answer()
        return "\n" in self._answer() or self._sent_offset == 0

    def _answer(self) -> str:
        transcript = self._shell.transcript
        return transcript.slice(max(self._sent_offset, transcript.end - _ANSWER_TAIL), transcript.end)


def _end_of(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.search(text)
    return found.end() if found else len(text)


def _line_end(text: str) -> int:
    return _end_of(_LINE_END, text)


def _command_end(text: str) -> int:
    """The end of the heredoc that the first line opens, or else of that line."""
    end = _line_end(text)
    opener = _HEREDOC.search(text, 0, end)
    last_line = opener and re.compile(rf"[\r\n]\t*{opener[1]}(?:[\r\n]|\Z)").search(text, end - 1)
    return last_line.end() if last_line else end


def _as_paste(tabs: re.Match[str]) -> str:
    return PASTE_START.decode() + tabs[0] + PASTE_END.decode()


def _with_quotes(tabs: re.Match[str]) -> str:
    return (_QUOTE + "\t") * len(tabs[0])
