"""Hands a command's text to a shell in such a way that `pgrep -f` and `pkill -f` do not find that shell."""

from __future__ import annotations

import re
from collections.abc import Mapping

from jumpseat.targets.base import Spawn

# Linux takes 128 KiB in one argument or variable, so a longer command goes in through stdin.
_LONGEST_VARIABLE = 100_000
# Each is one line, so that errors give the command's own line numbers, and has few words for a search to hit.
# The space keeps `eval` from reading the command as an option.
_FROM_VARIABLE = '_js=$_JS; unset _JS; eval " $_js"'
_FROM_STDIN = 'eval " $(cat)" </dev/null'

_ONE_PROGRAM = re.compile(r"""([\w./~-]++)(?: (?:[\w ./~:=,+@%*?-]|'[^']*+'|"[^"`$\\]*+")*+)?""")
_RUNS_OTHERS = frozenset({".", "builtin", "command", "coproc", "eval", "jobs", "source", "time", "trap"})


def command_spawn(shell: str, text: str, workdir: str | None, env: Mapping[str, str]) -> tuple[Spawn, bytes]:
    """The process, and what to write to its stdin."""
    script = text.encode()
    if len(script) > _LONGEST_VARIABLE:
        return Spawn(argv=[shell, "-c", _FROM_STDIN], cwd=workdir, env=env), script
    if (simple := _ONE_PROGRAM.fullmatch(text)) and simple[1] not in _RUNS_OTHERS:
        # The shell becomes the program, which saves a process and lets a signal that ends it be seen.
        return Spawn(argv=[shell, "-c", "--", text], cwd=workdir, env=env, has_input=False), b""
    return Spawn(
        argv=[shell, "-c", _FROM_VARIABLE], cwd=workdir, env={**env, "_JS": text}, has_input=False
    ), b""
