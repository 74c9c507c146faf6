"""The line above the panes that says who has control, or what a computer needs."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Literal, NamedTuple

from textual.content import Content
from textual.widget import Widget

from jumpseat.protocol.records import Ask, Takeover
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import one_line
from jumpseat.ui.keys import shortcut
from jumpseat.ui.marks import justify

MAX_PROBLEMS = 3
Tone = Literal["accent", "warning", "error", "primary"]


class Line(NamedTuple):
    tone: Tone
    text: str
    shortcuts: Mapping[str, str] = {}  # what each says, by action


def _warning(text: str, shortcuts: Mapping[str, str]) -> Line:
    return Line(tone="warning", text=text, shortcuts=shortcuts)


class Banner(Widget):
    """Lasting problems come first, then one line about the selected computer, then what is asked there."""

    ALLOW_SELECT = False

    def __init__(self, source: Source, controls: Controls | None) -> None:
        super().__init__()
        self.source, self.controls = source, controls
        self.greetings: list[Line] = []  # for a person who has come back
        self._lines: list[Line] = []
        self.display = False

    def sync(self, computer: str | None, ask: Ask | None, typing: bool) -> None:
        problems = list(self.source.state.problems.values())[-MAX_PROBLEMS:]
        lines = [Line(tone="error", text=f"✗ {text}") for text in problems]
        if computer:
            found = [self._about(computer, typing), self._asked(ask, typing) if ask else None]
            if not any(found):
                found = [self._trouble(computer)]
            lines += [line if self.controls else line._replace(shortcuts={}) for line in found if line]
        if not typing:
            lines += self.greetings
        if lines != self._lines:
            self._lines = lines
            self.display = bool(lines)
            self.refresh(layout=True)

    def _about(self, computer: str, typing: bool) -> Line | None:
        state = self.source.state
        takeover = state.takeovers.get(computer)
        if takeover and typing:
            return self._held(takeover, typing)
        if typing:
            text = "▶ TYPING in your own shell; agents go on"
            return Line(tone="primary", text=text, shortcuts={"takeover.hand_back": "leave"})
        for call in state.approvals.values():
            if call.computer in (computer, None):
                wish = f"to {call.what}" if call.host else f"{call.tool} {call.summary}"
                text = f"‖ HELD: {call.who} wants {wish}"
                if (entry := state.in_flight.get(call.id)) and entry.why:
                    text += f", and says “{entry.why}”"
                return _warning(text, {"approval.review": "review"})
        for question in state.questions.values():
            if question.computer == computer:
                return _warning(f"? {computer} ASKS: {question.text}", {"attention.next": "answer"})
        return self._held(takeover, typing) if takeover else None

    def _asked(self, ask: Ask, typing: bool) -> Line:
        state = self.source.state
        asks = state.asks_of(ask.computer)
        position = f" ({asks.index(ask) + 1} of {len(asks)})" if len(asks) > 1 else ""
        shortcuts = {
            "takeover.take": "take over",
            "takeover.take_private": "privately",
            "takeover.note": "reply",
        }
        # The line above has the keys of a takeover, and while a person types they go to the computer.
        is_held = typing or ask.computer in state.takeovers
        return _warning(f"? {ask.actor} ASKS{position}: {ask.reason}", {} if is_held else shortcuts)

    def _trouble(self, computer: str) -> Line | None:
        state = self.source.state
        for shell in state.shells_of(computer):
            if shell.needs_input == "password":
                private = {"takeover.take_private": "take over privately"}
                return _warning(f"! {shell.id} waits for a password", private)
            if shell.needs_input:
                return _warning(f"! {shell.id} waits for yes or no", {"takeover.take": "take over"})
        info = state.computers[computer]
        if info.status in ("error", "disconnected") and state.shells_of(computer):
            text = f"✗ {computer} is offline: {info.cause or info.status}"
            return Line(tone="error", text=text, shortcuts={"computer.refresh": "try again"})
        if info.tracking and info.tracking.status == "scanning" and info.tracking.detail:
            return Line(
                tone="primary", text=f"… Scanning {computer} to track changes: {info.tracking.detail}"
            )
        return None

    def _held(self, takeover: Takeover, typing: bool) -> Line:
        name = takeover.computer
        tone: Tone = "error" if takeover.private else "accent"
        privately = " PRIVATELY" if takeover.private else ""
        effect = "nothing is recorded" if takeover.private else "agents can only look"
        if takeover.paused:
            shortcuts = {"takeover.pause_all": "resume all", "takeover.take": "take over"}
            return Line(tone="accent", text=f"■ PAUSED: {name} refuses agents' changes", shortcuts=shortcuts)
        if self.controls is None:
            return Line(tone=tone, text=f"▶ A PERSON HAS CONTROL{privately} of {name}: {effect}")
        if takeover.driver not in (None, self.controls.client):
            text = f"▶ ANOTHER WINDOW HAS CONTROL{privately} of {name}"
            return Line(tone=tone, text=text, shortcuts={"takeover.take": "take it here"})
        text = f"▶ YOU HAVE CONTROL{privately} of {name}: {effect}"
        enter = {} if typing else {"takeover.take": "type"}
        return Line(tone=tone, text=text, shortcuts={**enter, "takeover.hand_back": "hand back"})

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._rows(width))

    def render(self) -> Content:
        return Content("\n").join(self._rows(self.size.width))

    def _rows(self, width: int) -> list[Content]:
        rows = []
        for tone, text, shortcuts in self._lines:
            each = (shortcut(self, name, words, "underline") for name, words in shortcuts.items())
            keys = Content("  ").join(each)
            room = max(10, width - keys.cell_length - 3)
            full = max(room, width - 2)
            beside_keys = " " * (full - room)  # Only the first row shares its room with them.
            wrapper = textwrap.TextWrapper(full, beside_keys, max_lines=2, placeholder="…")
            wrapped = [row.lstrip() for row in wrapper.wrap(one_line(text, 1000))]
            # Who has control stays on one line, or the shell would be resized as the words change.
            if text[0] in "▶↩":
                wrapped = [one_line(text)]
            for number, words in enumerate(wrapped):
                right = keys + " " if keys and number == 0 else Content()
                row = justify(Content(f" {words}"), right, width)
                rows.append(row.stylize_before(f"bold reverse ${tone}"))
        return rows
