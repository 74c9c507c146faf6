"""What a private takeover keeps from viewers and the journal. Whatever is not listed here is kept back.

An event passes `screened`, and a picture is stored only by an `Observation`. Agents are the pipeline's
concern, and a shell's output goes to an emulator of its own.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Preview
from jumpseat.protocol.state import State

if TYPE_CHECKING:
    from jumpseat.core.computer import Computer

NOT_RECORDED = "(not recorded: private takeover)"
# These say what Jumpseat, a person or an agent did, and nothing of what is on a computer.
_WITHOUT_CONTENT = (
    ev.SessionStarted,
    ev.ComputerChanged,
    ev.ComputerRemoved,
    ev.ShellChanged,
    ev.ShellRemoved,
    ev.AgentsChanged,
    ev.CallStarted,
    ev.CallDecided,
    ev.CallFinished,
    ev.TakeoverChanged,
    ev.TakeoverEnded,
    ev.HelpAsked,
    ev.HelpAnswered,
    ev.QuestionAsked,
    ev.QuestionClosed,
    ev.RunChanged,
    ev.Bookmarked,
    ev.ProblemChanged,
)


def screened(event: ev.AnyEvent, state: State) -> tuple[ev.AnyEvent, ev.AnyEvent] | None:
    """The event as viewers get it and as it is recorded, or None if no one may have it."""
    if isinstance(event, _WITHOUT_CONTENT) or not _is_about_a_private_computer(event, state):
        return event, event
    if isinstance(event, ev.Noticed):
        return event, replace(event, text=NOT_RECORDED)
    if isinstance(event, ev.CallHeld):
        event = replace(event, approval=replace(event.approval, preview=Preview(event.approval.summary)))
        return event, event
    return None


def _is_about_a_private_computer(event: ev.AnyEvent, state: State) -> bool:
    private = {name for name, takeover in state.takeovers.items() if takeover.private}
    if isinstance(event, ev.CallHeld):
        return event.approval.computer in private
    if isinstance(event, ev.RunSpoke) and (run := state.runs.get(event.message.run)):
        return run.computer in private
    # One that names no computer could be about any.
    return event.computer in private if hasattr(event, "computer") else bool(private)


class Observation:
    """A look at a computer that takes time. Make it before looking, and hand on what was seen through it.

    By then a private takeover may have begun, or have ended, and either way nothing is handed on.
    """

    def __init__(self, computer: Computer) -> None:
        self._computer = computer
        self._spells = None if computer.is_private else computer.private_spells

    @property
    def is_public(self) -> bool:
        return self._spells == self._computer.private_spells

    def publish(self, event: ev.AnyEvent) -> None:
        if self.is_public:
            self._computer.hub.publish(event)

    async def store(self, data: bytes) -> str | None:
        """Puts bytes, such as a picture, into the recording, and returns their blob's id."""
        return await self._computer.hub.journal.put_blob(data) if self.is_public else None
