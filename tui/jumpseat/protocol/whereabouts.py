"""Where on a computer an agent last worked, which is where a person who steps in wants their keys."""

from __future__ import annotations

from itertools import islice

from jumpseat.protocol.records import LogEntry, ShellInfo
from jumpseat.protocol.state import State

DESKTOP = "desktop"
_LOOK_BACK = 5_000


def last_worked(state: State, computer: str, actor: str | None = None) -> str | None:
    """A live shell's id or `DESKTOP`, for one agent or for any."""
    shells = [shell for shell in state.shells_of(computer) if shell.status == "alive" and not shell.personal]
    for call in islice(reversed(state.log.values()), _LOOK_BACK):
        is_theirs = call.kind == "call" and call.role == "agent" and actor in (None, call.actor)
        if is_theirs and call.computer == computer and call.time <= state.time:
            if call.acts_on.kind == "shell" and (shell := _shell_of(call, shells)):
                return shell.id
            if call.acts_on.kind == "desktop" and has_picture(state, computer):
                return DESKTOP
    return None


def has_picture(state: State, computer: str) -> bool:
    """Whether its desktop has anything to show. Many MCP servers never return a picture."""
    desktop = state.computers[computer].desktop
    return desktop == "live" or (desktop == "images" and computer in state.frames)


def _shell_of(call: LogEntry, shells: list[ShellInfo]) -> ShellInfo | None:
    if call.acts_on.id is None:  # It opened one.
        return next((shell for shell in reversed(shells) if shell.actor == call.actor), None)
    return next((shell for shell in shells if shell.id == call.acts_on.id), None)
