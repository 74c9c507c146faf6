"""Keeps what a person types in private out of the history, kill ring and open line of bash and zsh.

Neither shell can be told from outside, so a command is typed at its prompt before the person's first key
there, and another at hand-back. Their output is shown to no one.
"""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Container, Iterable
from typing import NamedTuple

from jumpseat.shells import waiting
from jumpseat.shells.output import ShellOutput
from jumpseat.targets.base import Process, Terminal

# Waits are counted in pauses, each followed by a round trip, so that a stalled link does not use them up.
_PAUSE_SECONDS = 0.05
_PROMPT_PAUSES = 20
_ANSWER_PAUSES = 100
_MAX_HIDDEN = 64 * 1024

_INTERACTIVE = re.compile(r"-?(?:\S*/)?(bash|zsh)(?: --(?:rcfile|init-file) \S+| --?[\w-]+)*")
# The rest of a command, as in `> ` and `heredoc> `, or a question from `read -e` or `vared`.
_OPEN_IN_ZSH = "quote|heredocd?|if|then|else|for|while|case|function|pipe|cmdand|cmdor|subst|cursh"
_NOT_FOR_A_COMMAND = re.compile(rf"^([a-z ]*({_OPEN_IN_ZSH}))?> |[:?] ?$")
_EDITING = "\x1b[?2004h"  # Both turn bracketed paste on at each prompt.
_NEW_PROMPT = re.compile(rf"(\n|\x1b\[\d*B).*?{re.escape(_EDITING)}", re.S)  # on a lower row
_LINE_END = re.compile(rb"[\r\n\x03\x04\x1a]")

# ctrl+u and ctrl+y. A space gives an empty line something to cut, and is deleted once it is back. Without the
# backspace, bash would join the cut to the one before it.
_CUT_LINE, _PUT_BACK = "  \x7f\x15", "\x19\x7f"
_KILL_RING = 10


class _Commands(NamedTuple):
    """Running one of them twice does no harm."""

    forget: str
    remember: str
    ending: str  # for what ctrl+u left to the right of the cursor


_COMMANDS = {
    "bash": _Commands(
        forget="[[ -o history ]] && _jumpseat_private=1 && set +o history && "
        "[[ $(HISTTIMEFORMAT= builtin history 1) = *_jumpseat_* ]] && builtin history -d -1",
        remember="[[ ${_jumpseat_private-} ]] && set -o history; unset _jumpseat_private",
        ending=" #",
    ),
    "zsh": _Commands(
        forget="(( $+_jumpseat_private )) || { _jumpseat_private=1; fc -p }",
        remember="(( $+_jumpseat_private )) && fc -P; unset _jumpseat_private ZLE_LINE_ABORTED",
        ending="",
    ),
}


class _Prompt(NamedTuple):
    pid: int
    commands: _Commands


class LineEditor:
    """Its coroutines are for whoever has the turn to write."""

    def __init__(self, shell: ShellOutput, process: Process, catch_up: Callable[[], Awaitable[None]]) -> None:
        self._shell, self._process, self._catch_up = shell, process, catch_up
        self._send = process.write
        self.forgetting: set[int] = set()  # the shells, one inside another, whose history is off
        self._is_private = self._must_look = self._awaits_status = False
        self.was_typed_in = False  # since it went private
        self._prompts = 0  # since it went private
        self._hidden: str | None = None
        self._last_hidden: re.Pattern[str] | None = None
        self._answer: re.Match[str] | None = None
        self._then_show = ""
        self._ended_a_line = True
        self.status: int | None = None  # of the command that was running when it went private

    def go_private(self) -> None:
        self._is_private = self._must_look = self._ended_a_line = True
        self.was_typed_in, self._prompts, self.status = False, 0, None
        self._awaits_status = not self._shell.info.personal and not self._is_editing()

    def restore(self, forgetting: Iterable[int]) -> None:
        """After any `go_private`. What was typed under an earlier daemon is not known."""
        self.forgetting, self._must_look = set(forgetting), True
        self.was_typed_in, self._awaits_status = self._is_private, False

    def hand_back(self) -> None:
        self._is_private, self._must_look = False, True

    @property
    def is_hiding(self) -> bool:
        return self._hidden is not None

    def hide(self, text: str) -> tuple[int, str]:
        """Takes output up to the end of what is hidden. Returns how much, and what to show in its place."""
        before = (self._hidden or "")[-_MAX_HIDDEN:]
        self._hidden = before + text
        if self._last_hidden is None or (answer := self._last_hidden.search(self._hidden)) is None:
            return len(text), ""
        self._hidden, self._answer = None, answer
        return answer.end() - len(before), self._then_show

    def see(self, text: str) -> None:
        """Takes the output that is not hidden."""
        if (self._is_private or self.forgetting or self._answer) and (prompts := text.count(_EDITING)):
            self._prompts += prompts
            self._must_look = True

    async def before_keys(self, keys: bytes) -> None:
        if self._is_private:
            self.was_typed_in = True
            if self._must_look and (prompt := await self._prompt(skip=self.forgetting)):
                await self._forget(prompt)
            self._ended_a_line = _LINE_END.match(keys[-1:]) is not None
        elif self.forgetting and self._must_look:
            # A program had the terminal at hand-back, and may have left it to the shell by now.
            prompt = await self._prompt()
            if prompt is not None and prompt.pid in self.forgetting:
                await self._remember(prompt, status="$?", then_show="\r\x1b[K")
        self._must_look |= _LINE_END.search(keys) is not None

    async def clean(self) -> None:
        """Before hand-back, if the shell is at its prompt."""
        has_news = self._awaits_status and self._is_editing()
        if not (self.was_typed_in or has_news) or not (prompt := await self._prompt(interrupting=True)):
            return
        if prompt.pid not in self.forgetting:
            await self._forget(prompt)
        if prompt.pid in self.forgetting:
            try:
                # ctrl+c leaves a search, a menu or a heredoc too. After ctrl+v it takes two.
                if await self._interrupt() or await self._interrupt():
                    then_show = "\r\x1b[K" if self._ended_a_line else "\r\n"
                    await self._remember(prompt, status=str(self.status or 0), then_show=then_show)
            finally:
                self._hidden = None

    def _is_editing(self) -> bool:
        return self._shell.emulator.modes.bracketed_paste

    async def _prompt(self, *, skip: Container[int] = (), interrupting: bool = False) -> _Prompt | None:
        """The shell that waits for a command, if one does or is just about to."""
        for _ in range(_PROMPT_PAUSES):
            self._must_look = False
            terminal = await self._process.terminal()
            if terminal is None or terminal.foreground in skip:
                return None
            if (found := _INTERACTIVE.fullmatch(terminal.command)) is None:
                return None
            await self._catch_up()
            line = self._shell.emulator.cursor_line()
            if self._reads_keys(terminal):
                is_ours = interrupting and terminal.foreground in self.forgetting
                if _NOT_FOR_A_COMMAND.search(line) and not is_ours:
                    return None
                return _Prompt(pid=terminal.foreground, commands=_COMMANDS[found[1]])
            if line and not self._is_editing():
                return None  # `read` has asked for something, or this shell marks no prompts.
            await asyncio.sleep(_PAUSE_SECONDS)
        return None

    def _reads_keys(self, terminal: Terminal) -> bool:
        return self._is_editing() and not terminal.reads_lines and not terminal.has_input

    async def _forget(self, prompt: _Prompt) -> None:
        # After a later prompt, or in a shell inside, `$?` is that of another command.
        is_status = self._awaits_status and self._prompts == 1
        self._awaits_status = False
        self.forgetting.add(prompt.pid)
        status = await self._run(prompt, _CUT_LINE, prompt.commands.forget, "$?", "\r\x1b[K")
        if status is not None:
            await self._send(_PUT_BACK.encode())
        if is_status:
            self.status = status

    async def _remember(self, prompt: _Prompt, *, status: str, then_show: str) -> None:
        self.forgetting.discard(prompt.pid)
        await self._run(prompt, _CUT_LINE * (_KILL_RING + 1), prompt.commands.remember, status, then_show)

    async def _interrupt(self) -> bool:
        self._hidden, self._last_hidden = "", None
        await self._send(b"\x03")
        return await self._wait(lambda: bool(_NEW_PROMPT.search(self._hidden or "")), _PROMPT_PAUSES)

    async def _run(self, prompt: _Prompt, keys: str, command: str, status: str, then_show: str) -> int | None:
        """Runs `command` unseen and leaves `$?` at `status`, which it returns once the next prompt shows."""
        token = os.urandom(4).hex()
        line = (
            f" _jumpseat_status={status}; {command}; printf '\\033_{token} %d\\033\\\\' $_jumpseat_status; "
            f'eval "unset _jumpseat_status; (exit $_jumpseat_status)" && :{prompt.commands.ending}\r'
        )
        self._hidden, self._answer, self._then_show = "", None, then_show
        self._last_hidden = re.compile(rf"\x1b_{token} (\d{{1,3}})\x1b\\")
        prompts = self._prompts
        try:
            await self._send((keys + line).encode())
            await self._wait(lambda: self._answer is not None and self._prompts > prompts, _ANSWER_PAUSES)
        finally:
            self._hidden = None
        return self._take_answer()

    def _take_answer(self) -> int | None:
        answer, self._answer = self._answer, None
        return int(answer[1]) if answer else None

    async def _wait(self, condition: Callable[[], bool], pauses: int) -> bool:
        for _ in range(pauses):
            await waiting.until(self._shell, condition, _PAUSE_SECONDS)
            if condition() or not self._shell.is_alive:
                break
            await self._catch_up()
        return condition()
