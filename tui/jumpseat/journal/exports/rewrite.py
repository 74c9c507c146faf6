"""Copies a session with less in it: one computer, a range of time, without some parts, or texts masked."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, casts, layout, texts
from jumpseat.journal.builder import Builder
from jumpseat.journal.casts import DAMAGED, Step
from jumpseat.journal.exports.redact import Redactor
from jumpseat.journal.files import sets
from jumpseat.journal.index import Index
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import FileChange, Json

TimeSpan = tuple[float, float]  # seconds since the epoch
_LEFT_OUT = {"type": "text", "text": "[A picture or sound was left out of this export.]"}


@dataclass(frozen=True)
class Rewrite:
    """Shells keep their offsets, so the order of events and output stays exact."""

    computer: str | None = None
    shells: set[str] | None = None
    pictures: bool = True
    diffs: bool = True
    conversation: bool = True
    redactor: Redactor | None = None
    span: TimeSpan | None = None

    def write(self, recording: Recording, folder: Path) -> list[str]:
        """Returns notices of what could not be copied."""
        notices: list[str] = []
        shells: dict[str, None] = {}
        copies: dict[str, str | None] = {}  # what each picture's text has become
        with Builder(folder) as builder:
            for event in self._events(recording):
                if isinstance(event, ev.ShellChanged):
                    shells[event.shell.id] = None
                for id in blobs.pictures_of(event):
                    try:
                        if not (layout.BLOB_ID.fullmatch(id) and (folder / layout.BLOBS / id).exists()):
                            blobs.put(folder, blobs.get(recording.folder, id))
                    except JumpseatError as error:
                        notices.append(error.message)
                if (text := texts.id_in(event)) and text not in copies:
                    copies[text] = self._copy_text(recording, text, folder, notices)
                if isinstance(event, ev.FilesChanged) and event.blob:
                    event = replace(event, blob=self._copy_changes(recording, event.blob, folder))
                masked = self.redactor.event(event) if self.redactor else event
                builder.copy(texts.with_id(masked, copies[text]) if text else masked)
            with contextlib.closing(Index(recording)) as index:
                for shell in shells:
                    self._copy_shell(recording, index, shell, builder)
        marks = [mark for mark in recording.bookmarks() if self._keeps_bookmark(mark)]
        if marks:
            lines = (layout.encode_line(self.redactor.event(m) if self.redactor else m) for m in marks)
            (folder / layout.BOOKMARKS).write_bytes(b"".join(lines))
        return notices[:10]

    def _copy_text(self, recording: Recording, id: str, folder: Path, notices: list[str]) -> str | None:
        """One that cannot be read cannot be masked, and is left out."""
        try:
            text = texts.get(recording.folder, id)
        except JumpseatError as error:
            notices.append(error.message)
            return None
        return blobs.put(folder, texts.encode(self.redactor.screen(text) if self.redactor else text))

    def _copy_changes(self, recording: Recording, id: str, folder: Path) -> str:
        changes = sets.get(recording.folder, id)
        if not self.diffs:
            changes = replace(changes, files=tuple(map(_without_diff, changes.files)))
        return blobs.put(folder, sets.encode(self.redactor.changes(changes) if self.redactor else changes))

    def _keeps_bookmark(self, mark: ev.Bookmarked) -> bool:
        within = self.span is None or self.span[0] <= mark.time <= self.span[1]
        return within and (self.computer is None or mark.computer in (None, self.computer))

    def _events(self, recording: Recording) -> Iterator[ev.AnyEvent]:
        owners: dict[str, str | None] = {}  # the computer of each question and run
        moved: dict[str, int] = {}
        for event in self._within_span(recording):
            moved |= {id: n for id, n in event.offsets.items() if self._keeps_shell(recording, id)}
            if self._concerns(recording, event, owners):
                event = blobs.unpack(recording.folder, event)
                kept = event if self.pictures else _without_pictures(event)
                if kept and not self.conversation:
                    kept = _without_conversation(kept, recording)
                if kept:
                    yield replace(kept, offsets=moved)
                    moved = {}

    def _within_span(self, recording: Recording) -> Iterator[ev.AnyEvent]:
        if self.span is None:
            yield from recording.events(0, recording.stored)
            return
        start, end = self.span
        first, last = recording.at(start), recording.at(end)
        state = recording.state_at(first)
        reached = {shell: recording.reach(shell, first).least for shell in state.shells}
        yield ev.SessionStarted(session=recording.name, time=start, offsets=reached)
        restated = [*state.restated(), *state.frames.values()]
        restated += [ev.Said(message) for said in state.run_messages.values() for message in said]
        for id in state.in_flight:
            begun = recording.before(id).events
            restated += recording.events(begun - 1, begun)
        restated += [ev.CallHeld(approval) for approval in state.approvals.values()]
        yield from (replace(event, time=start, offsets={}, seq=-n) for n, event in enumerate(restated, 1))
        yield from recording.events(first.events, last.events)
        # A call that outlasts the range keeps its outcome, or it would be taken for an interrupted one.
        for id in recording.state_at(last).in_flight:
            call = recording.log[id]
            if call.duration_ms is not None:
                yield ev.CallFinished(
                    id=id,
                    outcome=call.outcome,
                    duration_ms=call.duration_ms,
                    ending=call.ending,
                    summary=call.summary,
                    time=end,
                )
        yield ev.AgentsChanged(recording.state_at(last).agents, time=end)  # so that the copy lasts to the end

    def _keeps_shell(self, recording: Recording, id: str) -> bool:
        info = recording.shells.get(id)
        is_chosen = self.shells is None or id in self.shells
        return is_chosen and info is not None and self.computer in (None, info.computer)

    def _concerns(self, recording: Recording, event: ev.AnyEvent, owners: dict[str, str | None]) -> bool:
        owner: str | None
        match event:
            case ev.ShellChanged():
                return self._keeps_shell(recording, event.shell.id)
            case ev.ShellRemoved():
                return self._keeps_shell(recording, event.id)
            case (
                ev.SessionStarted() | ev.AgentsChanged() | ev.ProblemChanged() | ev.Bookmarked(computer=None)
            ):
                return True
            case ev.CallDecided() | ev.CallFinished():
                owner = call.computer if (call := recording.log.get(event.id)) else None
            case ev.CallHeld():
                owner = event.approval.computer
            case ev.ComputerChanged():
                owner = event.computer.name
            case ev.ComputerRemoved():
                owner = event.name
            case ev.TakeoverChanged():
                owner = event.takeover.computer
            case ev.QuestionAsked():
                owner = owners[event.question.id] = event.question.computer
            case ev.RunChanged():
                owner = owners[event.run.id] = event.run.computer
            case ev.QuestionClosed():
                owner = owners.get(event.id)
            case ev.Said():
                owner = event.message.computer or owners.get(event.message.run)
            case ev.CommandStarted() | ev.CommandFinished():
                command = recording.log.get(event.id)
                return command is not None and self._keeps_shell(recording, command.acts_on.id or "")
            case _:
                owner = getattr(event, "computer", None)
        return self.computer in (None, owner)

    def _copy_shell(self, recording: Recording, index: Index, shell: str, builder: Builder) -> None:
        found = self._steps(recording, index, shell)
        for step in self.redactor.output(found) if self.redactor else found:
            if step.fresh is None:
                # A damaged line still counts as an event, so an empty one takes its place.
                code, data = ("o", "") if step.code == DAMAGED else (step.code, step.data)
                builder.output(shell, step.place.clock, code, data)
                continue
            header = step.fresh.header
            own = replace(header.jumpseat, time=step.place.clock / 1e6, screen=step.data)
            title = self.redactor.mask(header.title) if self.redactor else header.title
            builder.begin(shell, (header.term.cols, header.term.rows), title, own, step.place.offset)
        builder.end(shell)

    def _steps(self, recording: Recording, index: Index, shell: str) -> Iterator[Step]:
        files = recording.casts(shell)
        if self.span is None or not files:
            yield from casts.steps(files)
            return
        start, end = (recording.reach(shell, recording.at(time)) for time in self.span)
        place = None
        if start.admits(files[0].start):
            player = index.player(shell, whole=False)
            emulator, place = player.go(start), player.place
            assert place is not None
            header = replace(files[0].header, term=casts.Term(emulator.cols, emulator.rows))
            opening = place._replace(clock=round(self.span[0] * 1e6))
            yield Step(
                place=opening, code="o", data=emulator.repaint(), fresh=files[0]._replace(header=header)
            )
        yield from takewhile(lambda step: end.admits(step.place), casts.steps(files, place))


def _without_pictures(event: ev.AnyEvent) -> ev.AnyEvent | None:
    match event:
        case ev.FrameRecorded():
            return None
        case ev.CallHeld(approval=approval):
            preview = replace(approval.preview, picture=None, picture_text=None)
            return replace(event, approval=replace(approval, preview=preview))
        case ev.CallFinished(result=result):
            if result:
                content = [_LEFT_OUT if _is_binary(block) else block for block in result.content]
                result = replace(result, content=content)
            return replace(event, pictures={}, result=result)
    return event


def _without_conversation(event: ev.AnyEvent, recording: Recording) -> ev.AnyEvent | None:
    def unexplained(id: str, arguments: Json) -> Json:
        has_reason = id in recording.log and recording.log[id].why
        return {key: value for key, value in arguments.items() if not (has_reason and key == "why")}

    match event:
        case ev.Said() | ev.CallExplained() | ev.TokensUsed():
            return None
        case ev.CallStarted():
            return replace(event, why=None, arguments=unexplained(event.id, event.arguments))
        case ev.CallDecided(arguments=dict(arguments)):
            return replace(event, arguments=unexplained(event.id, arguments))
        case ev.CallHeld(approval=held):
            return replace(event, approval=replace(held, arguments=unexplained(held.id, held.arguments)))
    return event


def _without_diff(file: FileChange) -> FileChange:
    return replace(file, diff="", note="the diff is left out of this export") if file.diff else file


def _is_binary(block: Json) -> bool:
    resource = block.get("resource")
    return block.get("type") in ("image", "audio") or (isinstance(resource, dict) and "blob" in resource)
