"""What needs the person: signals it, goes to it, and asks the daemon's questions."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jumpseat.protocol import requests as rq
from jumpseat.protocol.needs import Need, needs
from jumpseat.protocol.records import Approval, Question
from jumpseat.protocol.source import Controls
from jumpseat.protocol.state import State
from jumpseat.text import one_line
from jumpseat.ui.base_app import app_of
from jumpseat.ui.terminal import host
from jumpseat.ui.terminal.router import router
from jumpseat.ui.workspace.selection import Tab, tab_of_ask
from jumpseat.ui.workspace.view import Workspace

if TYPE_CHECKING:
    from jumpseat.ui.dialogs import Dialog

MIN_SECONDS_BETWEEN_SIGNALS = 2.0


def terminal_notification(text: str, environment: Mapping[str, str]) -> str:
    # It starts with a word, because OSC 9 with a number after it means other things.
    line = "Jumpseat: " + one_line(text)
    sequence = f"\x1b]99;;{line}\x1b\\" if "kitty" in environment.get("TERM", "") else f"\x1b]9;{line}\x07"
    if environment.get("TMUX"):
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence


class Attention:
    def __init__(self, workspace: Workspace, controls: Controls) -> None:
        self.workspace, self.controls = workspace, controls
        self._seen: set[Need] = set()
        self._visited: Need | None = None
        self._signalled = -MIN_SECONDS_BETWEEN_SIGNALS
        self._asking: str | None = None
        self._answered: Question | None = None  # it stays in the state for a moment
        self._dialog: Dialog[str] | None = None

    @property
    def state(self) -> State:
        return self.workspace.source.state

    def check(self) -> None:
        """Signals what is new, and keeps the question on screen in step with the state."""
        current = list(needs(self.state))
        new = [need for need in current if need not in self._seen and not self._attended(need)]
        self._seen = set(current)
        if new and time.monotonic() - self._signalled >= MIN_SECONDS_BETWEEN_SIGNALS:
            self._signalled = time.monotonic()
            self._signal(new[0].text)
        if self._dialog is not None and self._asking not in self.state.questions:
            self._dialog.answer(None)
        screen = self.workspace.app.screen
        free = screen.has_class("-asks-questions") and self.workspace.typing_in is None
        question = next((q for q in self.state.questions.values() if q is not self._answered), None)
        if free and self._asking is None and question:
            self._asking = question.id
            self.workspace.run_worker(self._ask(question))

    def _signal(self, text: str) -> None:
        """Calls the person back to this terminal, in the way that `notify` in settings asks for."""
        app = app_of(self.workspace)
        if app.settings.notify == "terminal":
            host.write(app, terminal_notification(text, os.environ))
        if app.settings.notify != "off":
            app.bell()

    def _attended(self, need: Need) -> bool:
        """A prompt on a computer that a person holds is most likely their own doing."""
        held = need.computer in self.state.takeovers or self.workspace.typing_in == Tab("shell", need.id)
        return need.kind == "shell" and held

    async def _ask(self, question: Question) -> None:
        from jumpseat.ui.live.questions import dialog_for

        # Starting a computer for a takeover can ask for a password, and this dialog needs the keys.
        router(self.workspace.app).drop()
        try:
            dialog = self._dialog = dialog_for(question)
            text = await self.workspace.app.push_screen_wait(dialog)
            self._dialog = None
            if question.id in self.state.questions:
                self._answered = question
                await self.controls.request(rq.Answer(question=question.id, text=text))
        finally:
            self._asking = self._dialog = None

    async def go_to_next(self) -> None:
        waiting = list(needs(self.state))
        if not waiting:
            self.workspace.notify("Nothing waits for you.", timeout=2)
            return
        after = waiting.index(self._visited) + 1 if self._visited in waiting else 0
        need = self._visited = waiting[after % len(waiting)]
        if need.kind == "call":
            await self.review(self.state.approvals[need.id])
        elif need.kind == "ask":
            ask = self.state.asks[need.id]
            self.workspace.selection.ask_id = ask.id
            self.workspace.selection.tab_kept = False
            self.workspace.reveal_tab()
            self.workspace.pick(ask.computer, tab_of_ask(self.state, ask))
        elif need.computer:
            self.workspace.reveal_tab()
            self.workspace.pick(need.computer, Tab("shell", need.id) if need.kind == "shell" else None)

    async def review(self, call: Approval | None = None) -> None:
        """Shows a held call: by default the one under the log's cursor, else this computer's oldest."""
        from jumpseat.ui.live.approval import ApprovalDialog

        workspace = self.workspace
        pinned = workspace.log_panel.calls.pinned
        call = call or min(
            self.state.approvals.values(),
            key=lambda held: (held.id != pinned, held.computer != workspace.computer),
            default=None,
        )
        if call is not None:
            if call.computer:
                workspace.selection.choose(call.computer)
                workspace.redraw()
            if call.is_abridged:
                call = await self.controls.request(rq.GetHeld(call.id))
            await workspace.app.push_screen_wait(ApprovalDialog(workspace.source, self.controls, call))
