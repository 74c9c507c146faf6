"""What a private takeover keeps from viewers and the journal. Whatever is not listed here is kept back.

An event passes `screened`, and a picture is stored only by an `Observation`. Agents are the pipeline's
concern, and a shell's output goes to an emulator of its own.
"""

from __future__ import annotations

from msgspec.structs import asdict, replace

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Preview
from jumpseat.protocol.state import State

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
    ev.QuestionClosed,
    ev.RunChanged,
    ev.Bookmarked,
    ev.TokensUsed,
    ev.PersonReturned,
    ev.ProblemChanged,
)


def screened(event: ev.AnyEvent, state: State) -> tuple[ev.AnyEvent, ev.AnyEvent] | None:
    """The event as viewers get it and as it is recorded, or None if no one may have it."""
    if isinstance(event, _WITHOUT_CONTENT) or not _is_about_a_private_computer(event, state):
        return event, event
    if isinstance(event, ev.Noticed):
        return event, replace(event, text=NOT_RECORDED)
    if isinstance(event, ev.QuestionAsked):
        if event.question.form is None and not event.question.link:  # It is not from a server.
            return event, event
        return event, replace(event, question=replace(event.question, text=NOT_RECORDED, form=None, link=""))
    if isinstance(event, ev.Said) and event.message.id in state.running:  # A tool must not run for ever.
        event = replace(event, message=replace(event.message, text=NOT_RECORDED))
        return event, event
    if isinstance(event, ev.CommandFinished):
        event = replace(event, output=NOT_RECORDED)
        return event, event
    if isinstance(event, ev.CallHeld):
        event = replace(event, approval=replace(event.approval, preview=Preview(event.approval.summary)))
        return event, event
    return None


def _is_about_a_private_computer(event: ev.AnyEvent, state: State) -> bool:
    private = state.private_computers()
    if isinstance(event, ev.CallHeld):
        return event.approval.computer in private
    if isinstance(event, ev.QuestionAsked):
        return event.question.computer in private
    if isinstance(event, ev.Said):
        run = state.runs.get(event.message.run)
        if computer := run.computer if run else event.message.computer:
            return computer in private
    if "computer" in event.__struct_fields__:
        return asdict(event)["computer"] in private
    return bool(private)  # One that names no computer could be about any.
