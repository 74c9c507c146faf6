"""What waits for a person."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jumpseat.protocol.state import State


class Need(NamedTuple):
    kind: Literal["question", "call", "ask", "shell"]
    id: str
    computer: str | None
    text: str
    actor: str | None = None


def needs(state: State) -> Iterator[Need]:
    """The most pressing come first."""
    for question in state.questions.values():
        text = f"{question.computer} has a question"
        yield Need(kind="question", id=question.id, computer=question.computer, text=text)
    for call in state.approvals.values():
        text = f"{call.who} waits to {call.what}"
        yield Need(kind="call", id=call.id, computer=call.computer, text=text, actor=call.actor)
    for ask in state.asks.values():
        text = f"{ask.actor} asks: {ask.reason}"
        yield Need(kind="ask", id=ask.id, computer=ask.computer, text=text, actor=ask.actor)
    for shell in state.shells.values():
        if shell.needs_input:
            text = f"{shell.id} on {shell.computer} needs input"
            yield Need(kind="shell", id=shell.id, computer=shell.computer, text=text, actor=shell.actor)
