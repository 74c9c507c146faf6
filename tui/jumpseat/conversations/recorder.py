"""One client's conversation: what of it is recorded, and which words led to which call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

from msgspec.structs import replace

from jumpseat.core.actors import Actor
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call
from jumpseat.core.privacy import NOT_RECORDED
from jumpseat.protocol import events as ev
from jumpseat.protocol.heard import Heard, Reason
from jumpseat.protocol.records import Message
from jumpseat.text import one_line

MAX_REMEMBERED = 1000  # of each kind of thing that waits for its other half
MAX_OVERTAKEN = 400  # entries of the log that a late message can go before

V = TypeVar("V")


class Conversations:
    """A transcript lags, so what was said in a private takeover may arrive after its end."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self._private: set[str] = set()
        self._private_until: dict[str, float] = {}
        bus.subscribe(self._on_event)

    def may_be_private(self, time: float, computer: str | None) -> bool:
        """For an agent on one computer, or with None on any."""
        recent = self._private | {name for name, until in self._private_until.items() if time <= until}
        return computer in recent if computer else bool(recent)

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.TakeoverChanged | ev.TakeoverEnded | ev.ComputerRemoved):
            private = self.bus.state.private_computers()
            for name in self._private - private:
                _remember(self._private_until, name, event.time)
            self._private = private


class Conversation:
    """A call and its line in the transcript come in either order. `serves` knows this connection's tools."""

    def __init__(self, conversations: Conversations, actor: Actor, serves: Callable[[str], bool]) -> None:
        self._conversations, self._bus = conversations, conversations.bus
        self._actor, self._serves = actor, serves
        self._computer = actor.computers[0] if actor.computers and len(actor.computers) == 1 else None
        self._reasons: dict[str, Reason] = {}  # by the client's id for a call, as are the next
        self._calls: dict[str, list[str]] = {}
        self._unexplained: dict[str, str | None] = {}  # calls, with their computers
        self._unshown: dict[str, Heard] = {}  # uses of Jumpseat's tools, whose calls are in the log anyway
        self._running: dict[str, None] = {}
        self._prompt = ""
        self._is_withholding = False

    def called(self, ids: Sequence[str], call: Call) -> None:
        _remember(self._unexplained, call.id, call.computer_name)
        for id in ids:
            _remember(self._calls, id, [*self._calls.get(id, ())[-MAX_REMEMBERED:], call.id])
            self._explain(id)

    def hear(self, heard: Heard) -> None:
        if heard.searched:
            text = (
                f"{self._actor.name}'s conversation is not shown: its transcript is not in {heard.searched}. "
                "If it is kept elsewhere, give `jumpseat mcp` the same CLAUDE_CONFIG_DIR or CODEX_HOME."
            )
            self._bus.publish(ev.Noticed(one_line(text, 600), level="warning"))
        if heard.tokens:
            self._bus.publish(ev.TokensUsed(id=self._prompt, tokens=heard.tokens, computer=self._computer))
        if heard.reason:
            _remember(self._reasons, heard.call, heard.reason)
            self._explain(heard.call)
        if (message := heard.message) is None:
            return
        if message.tool.startswith("mcp__") and self._serves(message.tool.rpartition("__")[2]):
            _remember(self._unshown, message.id, heard)
        elif (use := self._unshown.pop(message.id, None)) is None:
            self._record(message)
        elif use.message and use.call not in self._calls and message.kind == "error":
            self._record(use.message)  # The client refused it, so there was no call.
            self._record(message)

    def close(self) -> None:
        """No result will come for what is still running."""
        running, self._running = self._running, {}
        for id in running.keys() & self._bus.state.running.keys():
            missing = Message(kind="tool_result", text="", id=id, computer=self._computer, is_missing=True)
            self._bus.publish(ev.Said(missing))

    def _explain(self, id: str) -> None:
        # Words that were not recorded must not come back as a reason.
        if (reason := self._reasons.get(id)) and reason.led_by in self._bus.state.log:
            for call in self._calls.get(id, ()):
                if call in self._unexplained:
                    computer = self._unexplained.pop(call)
                    self._bus.publish(ev.CallExplained(call, computer, why=reason.why, led_by=reason.led_by))

    def _record(self, message: Message) -> None:
        state = self._bus.state
        is_result = message.kind in ("tool_result", "error") and message.id in state.running
        if message.kind == "prompt":
            self.close()
            self._prompt = message.id
        if not is_result and (message.id in state.log or message.kind == "tool_result"):
            return  # Another relay of this client has told it, or its use was not recorded.
        if not self._conversations.may_be_private(message.time, self._computer):
            self._is_withholding = False
        elif is_result:
            message = replace(message, text=NOT_RECORDED)
        else:
            self._withhold()
            return
        if message.kind == "tool_use":
            _remember(self._running, message.id, None)
        overtaken = next(islice(reversed(state.log.values()), MAX_OVERTAKEN, None), None)
        message = replace(
            message,
            actor="person" if message.kind == "prompt" else self._actor.name,
            computer=self._computer,
            run="",
            time=max(message.time, overtaken.time if overtaken else 0),
        )
        self._bus.publish(ev.Said(message))

    def _withhold(self) -> None:
        if not self._is_withholding:
            self._is_withholding = True
            text = f"{self._actor.name}'s conversation is not recorded while a person has private control."
            self._bus.publish(ev.Noticed(text))


def _remember(table: dict[str, V], key: str, value: V) -> None:
    table[key] = value
    if len(table) > MAX_REMEMBERED:
        del table[next(iter(table))]
