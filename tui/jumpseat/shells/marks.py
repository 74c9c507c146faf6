"""Has bash and zsh mark where each command starts and ends (OSC 133), and finds those marks in output.

No start-up file is changed or read in the shell's place. A mark carries a token, so that a file that is
printed cannot pass for one.
"""

from __future__ import annotations

import re
import secrets
from dataclasses import replace
from typing import NamedTuple

from jumpseat.targets.base import Spawn

MAX_COMMAND = 1000  # characters of one that a mark carries
_MAX_MARK = 8 * MAX_COMMAND
_OPENING = "\x1b]133;"
_STARTS_A_SHELL = re.compile(r"\b(?:ba|z)sh(?: --(?:rcfile|init-file) \S+| -[\w-]+)*\s*\Z")
_ONLY_ZSH = re.compile(r"(?:exec )?(?:[\w./-]*/)?zsh(?: -[il]+)*")

# bash prints PS0 before each command, and expanding it adds a hook to the array PROMPT_COMMAND. So the hook
# comes after any start-up file, and comes back if it is lost.
_BASH_HOOK = (
    r"""{ builtin printf '\033]133;D;%d;jumpseat=TOKEN;%d\a' "$?" "$$" >/dev/tty; """
    "unset _jumpseat_whole _jumpseat_cut; } 2>/dev/null"
)
# This gives 0 in a bash that runs the whole array (5.1 or later) and may change it, and that is on this
# terminal: one under tmux or a test's own PTY inherits PS0 too, and must print nothing.
_BASH_REFUSAL = (
    "$({ set +u; ((BASH_VERSINFO * 100 + BASH_VERSINFO[1] > 500)) && [[ ${PROMPT_COMMAND@a} != *r* ]] && "
    "[[ -z $JUMPSEAT_TTY || $JUMPSEAT_TTY -ef /dev/stdin ]]; echo $?; } 2>/dev/null)"
)
_BASH_SET_UP = (
    '${PROMPT_COMMAND[133]:=$JUMPSEAT_HOOK}${JUMPSEAT_TTY:=$({ t=$(tty) && echo "$t"; } 2>/dev/null)}'
)
# The history's newest entry is cut and cleaned through variables, since each subshell costs over half a
# millisecond. As a pattern to remove, an assignment prints nothing of its value. \# numbers the command.
_BASH_HISTORY = (
    r'${JUMPSEAT_HOOK#"${_jumpseat_whole[\#]:=$({ HISTTIMEFORMAT= builtin history 1; } 2>/dev/null)}'
    r'${_jumpseat_cut[\#]:=${_jumpseat_whole[\#]:0:MAX}}"}'
    r"\n${_jumpseat_cut[\#]//[[:cntrl:]]/ }"
)
_BASH_MARK = rf"\e]133;C;jumpseat=TOKEN;$$;$?;bash {_BASH_SET_UP}{_BASH_HISTORY}\a"
# The answer is kept, since it costs a fork, and in an array, which no other bash inherits.
_BASH_PS0 = "${JUMPSEAT_HOOK[${_jumpseat_refuses[1]:=" + _BASH_REFUSAL + "}]:+" + _BASH_MARK + "}"
# zsh reads this from a temporary folder, which it removes before it goes on with the person's own files.
_ZSHENV = r"""command rm -f -- "${(%):-%x}"; command rmdir -- "${${(%):-%x}:h}"
if (( $+JUMPSEAT_ZDOTDIR )); then ZDOTDIR=$JUMPSEAT_ZDOTDIR; else unset ZDOTDIR; fi
unset JUMPSEAT_ZDOTDIR
JUMPSEAT_TTY=$TTY
_jumpseat_started() {
  emulate -L zsh
  builtin printf '\033]133;C;jumpseat=TOKEN;%d;0;zsh\n%s\a' $$ "${${1[1,MAX]}//[[:cntrl:]]/ }" >|/dev/tty
} 2>/dev/null
_jumpseat_ended() { builtin printf '\033]133;D;%d;jumpseat=TOKEN;%d\a' $? $$ >|/dev/tty; } 2>/dev/null
preexec_functions+=(_jumpseat_started)
precmd_functions+=(_jumpseat_ended)
[[ ! -r ${ZDOTDIR-$HOME}/.zshenv ]] || source "${ZDOTDIR-$HOME}/.zshenv"
"""
_START_ZSH = """if folder=$(mktemp -d 2>/dev/null) && printf %s "$1" >"$folder/.zshenv"; then
  [ -z "${ZDOTDIR+set}" ] || export JUMPSEAT_ZDOTDIR="$ZDOTDIR"
  export ZDOTDIR="$folder"
fi
shift; exec "$@"
"""


class Started(NamedTuple):
    pid: int  # the shell's, since one may run inside another
    status: int  # of the command before. Between the lines of a paste, bash marks no end.
    text: str
    is_history: bool  # `text` is the history's newest entry, with its number. It may be an older command.


class Ended(NamedTuple):
    pid: int
    status: int


class Marks:
    def __init__(self, token: str | None = None) -> None:
        self.token = token = token or secrets.token_hex(4)
        ended = rf"D;(?P<status>\d{{1,3}});jumpseat={token};(?P<ender>\d{{1,10}})"
        rest = r"(?P<shell>bash|zsh)[^\n\a\x1b]*+\n?(?P<text>[^\a\x1b]*+)"
        started = rf"C;jumpseat={token};(?P<pid>\d{{1,10}});(?P<before>\d{{1,3}});{rest}"
        self._pattern = re.compile(rf"{re.escape(_OPENING)}(?:{ended}|{started})\a")

    def added_to(self, spawn: Spawn, command: str | None) -> Spawn:
        """`spawn` runs `command`, or else the user's shell. zsh passes bash's variables on to one inside."""
        if command and not _STARTS_A_SHELL.search(command):
            return spawn
        env = {"PS0": self._filled(_BASH_PS0), "JUMPSEAT_HOOK": self._filled(_BASH_HOOK), "JUMPSEAT_TTY": ""}
        argv = spawn.argv
        if _ONLY_ZSH.fullmatch(command or argv[0]):
            argv = ["/bin/sh", "-c", _START_ZSH, "sh", self._filled(_ZSHENV), *argv]
        return replace(spawn, argv=argv, env={**spawn.env, **env})

    def find(self, text: str) -> re.Match[str] | None:
        at = text.find(_OPENING) if "\a" in text else -1  # One character is far quicker to look for.
        return None if at < 0 else self._pattern.search(text, at)

    def _filled(self, code: str) -> str:
        return code.replace("TOKEN", self.token).replace("MAX", str(MAX_COMMAND))


def meaning(mark: re.Match[str]) -> Started | Ended:
    if mark["ender"]:
        return Ended(pid=int(mark["ender"]), status=int(mark["status"]))
    text, is_history = mark["text"][:MAX_COMMAND], mark["shell"] == "bash"
    return Started(pid=int(mark["pid"]), status=int(mark["before"]), text=text, is_history=is_history)


def unfinished(text: str) -> int:
    """How many characters at the end of `text` may be the start of a mark."""
    at = text.rfind("\x1b", -_MAX_MARK)
    rest = text[at:] if at >= 0 else ""
    return len(rest) if _OPENING.startswith(rest[: len(_OPENING)]) and "\a" not in rest else 0
