"""The dialog that ends a takeover with a note, and after a private one offers to clear the screen."""

from __future__ import annotations

from typing import NamedTuple

from textual import events
from textual.app import ComposeResult

from jumpseat.protocol.records import Ask, ComputerInfo
from jumpseat.ui.dialogs import Dialog, Field
from jumpseat.ui.keys import bind, keys_of


class HandBackChoice(NamedTuple):
    note: str | None = None
    keep_screen: bool = False


class HandBackDialog(Dialog[HandBackChoice]):
    AUTO_FOCUS = "Field"
    BINDINGS = [
        bind("hand_back.done", "enter", "done(False)", "hand back", "Hand back with this note.", first=True),
        bind(
            "dialog.cancel", "escape", "cancel", "keep control", "Close this and change nothing.", show=True
        ),
    ]

    def __init__(self, computer: ComputerInfo, ask: Ask | None) -> None:
        answers = f"\nThis answers {ask.actor}: {ask.reason}\n" if ask else ""
        super().__init__(f"Hand back {computer.name}", f"{self.explanation(computer)}\n{answers}")
        self._note = Field(placeholder="A note for the agent (optional)")

    @staticmethod
    def explanation(computer: ComputerInfo) -> str:
        return "The agent reads your note with its next result."

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._note

    def on_key(self, event: events.Key) -> None:
        if event.key in keys_of(self, "takeover.hand_back"):
            self.action_done(False)

    def action_done(self, keep_screen: bool) -> None:
        self.answer(HandBackChoice(note=self._note.value.strip() or None, keep_screen=keep_screen))


class PrivateHandBackDialog(HandBackDialog):
    BINDINGS = [
        bind(
            "hand_back.done",
            "enter",
            "done(False)",
            "clear and hand back",
            "Clear, then hand back.",
            first=True,
        ),
        bind("hand_back.keep", "ctrl+s", "done(True)", "keep the screen", "Hand back as it is.", first=True),
    ]

    @staticmethod
    def explanation(computer: ComputerInfo) -> str:
        return (
            "Once you hand back, the agent can read what is still on the screen, and it is recorded."
            + " Clear the shells first?" * ("shell" in computer.capabilities)
            + " The desktop's windows are left as they are." * (computer.desktop in ("live", "images"))
        )
