"""How each state looks: a sign and a word as well as a colour, so that colour is never needed."""

from __future__ import annotations

import time

from textual.content import Content

from jumpseat.protocol.records import LogEntry, Outcome
from jumpseat.protocol.state import State

OUTCOMES: dict[Outcome, tuple[str, str]] = {
    "running": ("…", "$primary"),
    "held": ("‖", "bold $warning"),
    "ok": ("✓", "$success"),
    "error": ("✗", "$error"),
    "refused": ("⊘", "$warning"),
    "cancelled": ("⊘", "$text-muted"),
    "interrupted": ("?", "$error"),
}

_CONDITIONS = {
    "held call": ("‖", "bold $warning"),
    "asks you": ("?", "bold $warning"),
    "needs input": ("!", "bold $warning"),
    "offline": ("✗", "$error"),
    "working": ("●", "$success"),
    "in a call": ("●", "$success"),
    "busy": ("▲", "$warning"),
    "starting": ("…", "$primary"),
    "idle": ("○", "$text-muted"),
    "stopped": ("·", "$text-muted"),
    "taken over": ("▶", "bold $accent"),
    "private": ("▶", "bold $error"),
    "paused": ("■", "bold $accent"),
}
_IN_A_WORD = {
    "held call": "held",
    "asks you": "asks",
    "needs input": "input?",
    "in a call": "in call",
    "starting": "starts",
    "taken over": "taken",
}

# Jumpseat vouches for nothing in a conversation, so none of that has a tick.
_NOT_CALLS = {
    "takeover": ("▶", "$accent"),
    "bookmark": ("◆", "$primary"),
    "notice": ("•", "$primary"),
    "prompt": ("›", "bold $accent"),
    "text": (" ", ""),
    "thinking": ("~", "$text-muted"),
    "tool_use": ("●", "$primary"),
}


def sign_of(entry: LogEntry) -> tuple[str, str]:
    """The sign and style of an entry of the log. A command that failed is a call that worked."""
    if entry.outcome != "ok":
        return OUTCOMES[entry.outcome]
    if entry.exit_code:
        return "!", "bold $warning"
    return _NOT_CALLS.get(entry.message_kind or entry.kind, OUTCOMES["ok"])


def reason_of(entry: LogEntry) -> str:
    """Why a call failed, without the code in front, which would fill a narrow line."""
    code, _, message = (entry.error or "").partition(": ")
    return message if message and code.isidentifier() else entry.error or ""


def conditions(state: State, now: float, *, is_paused: bool = False) -> dict[str, str]:
    """Each computer's state in a word or two. In a paused replay, nothing is said to be working."""
    attentions = state.attentions(state.computers, now)
    found = {name: _condition(state, name, word) for name, word in attentions.items()}
    if is_paused:
        called = {entry.computer for entry in state.in_flight.values()}
        called |= {run.computer for run in state.runs.values() if run.status == "running"}
        working = [name for name, word in found.items() if word == "working"]
        found |= {name: "in a call" if name in called else "idle" for name in working}
    return found


def _condition(state: State, computer: str, word: str) -> str:
    status = state.computers[computer].status
    takeover = state.takeovers.get(computer)
    if takeover and takeover.private:
        word = "private"
    elif takeover and (takeover.driver is not None or word in ("working", "busy", "idle")):
        word = "paused" if takeover.paused else "taken over"
    elif word == "working" and status == "provisioning":
        word = "starting"
    elif word == "idle" and status == "stopped":
        word = "stopped"
    return word


def signed(condition: str) -> Content:
    sign, style = _CONDITIONS[condition]
    return Content.styled(f"{sign} {condition}", style)


def in_a_word(condition: str) -> Content:
    return Content.styled(_IN_A_WORD.get(condition, condition), _CONDITIONS[condition][1])


def clock(moment: float) -> str:
    """The local time of day. A recording may hold any number."""
    try:
        return time.strftime("%H:%M:%S", time.localtime(moment))
    except (OverflowError, OSError, ValueError):
        return "--:--:--"


def fit(text: str | Content, width: int, style: str = "") -> Content:
    """`text` in exactly `width` cells."""
    content = Content.styled(text, style) if isinstance(text, str) else text
    return content.truncate(max(width, 0), ellipsis=True, pad=True)


def end_of(path: str, width: int) -> str:
    """A path without as much of its start as does not fit."""
    return path if len(path) <= width else "…" + path[1 - width :]


def justify(left: Content, right: Content, width: int) -> Content:
    """One line with `right` at its end. Where both do not fit, `left` is cut."""
    room = width - right.cell_length - 1 if right else width
    return Content.assemble(fit(left, room), " " if right else "", right)
