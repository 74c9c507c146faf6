"""The dialog for a held call: what it would do, and the four ways to decide."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import TextArea

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Approval, Json
from jumpseat.protocol.requests import Decide
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import one_line, whole_seconds
from jumpseat.ui.calls.pictures import stored_picture
from jumpseat.ui.dialogs import Dialog, Prompt
from jumpseat.ui.highlight import as_json, code, printable_json
from jumpseat.ui.keys import bind
from jumpseat.ui.messages import claim
from jumpseat.ui.passage import Passage

MAX_EDITED_CHARACTERS = 200_000


class ApprovalDialog(Dialog[bool]):
    """Answers True once the person has decided. It closes by itself if the call is settled elsewhere."""

    AUTO_FOCUS = "VerticalScroll"
    BINDINGS = [
        bind("approval.once", "y", "approve(False)", "approve", "Let this one call run.", first=True),
        bind("approval.always", "A", "approve(True)", "always", "Run it, and allow its like.", first=True),
        bind("approval.edit", "e", "edit", "edit", "Change its arguments, then run it.", first=True),
        bind("approval.deny", "d", "deny", "deny", "Refuse it, with a reason for the agent.", first=True),
        bind("approval.json", "v", "json", "JSON", "Switch to its exact arguments, and back.", first=True),
        bind("dialog.cancel", "escape", "cancel", "later", "Close this and change nothing.", show=True),
    ]

    def __init__(self, source: Source, controls: Controls, call: Approval) -> None:
        where = f" on {call.computer}" if call.computer else ""
        super().__init__(
            f"Held {'host' if call.host else 'call'}{where}",
            classes="-pictured -tall" if call.preview.picture else "-wide",
        )
        self.source, self.controls, self.call = source, controls, call
        self._raw = False
        self._deciding = False
        self._head, self._preview = Passage(classes="head"), Passage(classes="preview")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self.call.host and action in ("edit", "json"))

    def body(self) -> ComposeResult:
        yield self._head
        yield VerticalScroll(self._preview, classes="page" if self.call.preview.picture else "paragraph")

    async def on_mount(self) -> None:
        self._tick()
        self._show_preview()
        self.set_interval(0.25, self._tick)
        if (preview := self.call.preview).picture:
            picture = await stored_picture(self.source, preview.picture, preview.mark, preview.picture_text)
            await self.query_one(VerticalScroll).mount(picture)

    def _tick(self) -> None:
        call = self.call
        if call.id not in self.source.state.approvals and not self._deciding:
            self.answer(None)
        left = whole_seconds(call.expires - self.source.now())
        lines = call.preview.text.strip().count("\n") + 1
        rule = f"\nHeld by: {one_line(call.reason, 300)}\nIt is denied in {left} unless you decide."
        entry = self.source.state.in_flight.get(call.id)
        verb, _, what = call.what.partition(" ")
        head = Content.assemble(
            ("A program" if call.host else one_line(call.actor, 40), "bold"),
            f" wants to {verb} ",
            (one_line(what, 300), "bold $primary"),
            f", with {lines:,} lines to read" if lines > 1 and not call.host else "",
            Content("\n") + claim(entry) if entry and entry.why else "",
            (rule, "$text-muted"),
        )
        if head != self._head.content:
            self._head.update(head)

    def _show_preview(self) -> None:
        preview = self.call.preview
        if self._raw or not (preview.text or preview.picture):
            self._preview.update(as_json(self.call.arguments))
        else:
            self._preview.update(code(preview.text or self.call.summary, preview.language))

    def action_json(self) -> None:
        self._raw = not self._raw
        self._show_preview()

    async def _decide(self, decision: Decide) -> None:
        self._deciding = True
        try:
            await self.controls.request(decision)
            self.answer(True)
        finally:
            self._deciding = False

    async def action_approve(self, always: bool) -> None:
        await self._decide(Decide(id=self.call.id, approve=True, always=always))

    def action_deny(self) -> None:
        async def deny() -> None:
            prompt = Prompt(
                f"Deny this {'host' if self.call.host else 'call'}",
                "The agent reads your reason.",
                placeholder="Why? (optional)",
            )
            if (reason := await self.app.push_screen_wait(prompt)) is not None:
                await self._decide(Decide(id=self.call.id, approve=False, reason=reason.strip() or None))

        self.run_worker(deny())

    def action_edit(self) -> None:
        async def run(arguments: Json) -> None:
            await self._decide(Decide(id=self.call.id, approve=True, arguments=arguments))

        text = printable_json(self.call.arguments, indent=2)
        if len(text) > MAX_EDITED_CHARACTERS:
            self.notify("These arguments are too long to edit here. Deny the call and say what to change.")
        else:
            self.app.push_screen(EditArguments(self.call.tool, text, run))


class EditArguments(Dialog[None]):
    """Stays open until `run` accepts the arguments, so that a mistake loses no typing."""

    AUTO_FOCUS = "TextArea"
    BINDINGS = [bind("approval.run_edited", "ctrl+s", "run", "approve", "Run it as edited.", first=True)]

    def __init__(self, tool: str, text: str, run: Callable[[Json], Awaitable[None]]) -> None:
        super().__init__(f"Arguments of {tool}", classes="-wide -tall")
        self._editor = TextArea(text, compact=True, classes="page")
        self._editor.cursor_blink = False
        self._mistake = Passage(classes="mistake")
        self._run_edited = run

    def body(self) -> ComposeResult:
        yield self._editor
        yield self._mistake

    async def action_run(self) -> None:
        try:
            arguments = json.loads(self._editor.text)
            if not isinstance(arguments, dict):
                raise JumpseatError("invalid_argument", "The arguments must be a JSON object.")
            await self._run_edited(arguments)
        except json.JSONDecodeError as error:
            self._editor.move_cursor((error.lineno - 1, error.colno - 1))
            self._mistake.update(Content(f"This is not JSON. {error.msg}, at line {error.lineno}."))
        except (JumpseatError, RecursionError, ValueError) as error:
            self._mistake.update(Content(one_line(str(error), 400)))
        else:
            self.answer(None)
