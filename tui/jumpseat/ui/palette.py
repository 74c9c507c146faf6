"""The command palette: every action that works now, found by typing."""

from __future__ import annotations

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.fuzzy import Matcher
from textual.widgets import Input

from jumpseat.ui.dialogs import Dialog, Field
from jumpseat.ui.keys import Action, bind, key_label
from jumpseat.ui.rows import Rows


class _Matches(Rows, can_focus=False):
    def __init__(self, run: Callable[[], None]) -> None:
        super().__init__()
        self.actions: list[Action] = []
        self._run_chosen = run

    def row(self, index: int, width: int) -> Content:
        name, binding, _ = self.actions[index]
        return Content.assemble(
            (f" {key_label(self, name):<11}", "bold $accent"),
            f"{binding.description:<20} ",
            (binding.tooltip, "$text-muted"),
        )

    def empty(self) -> Content:
        return Content.styled(" No action here matches.", "$text-muted")

    def on_click(self, event: events.Click) -> None:
        self.call_later(self._run_chosen)


class Palette(Dialog[str]):
    """Answers with an action's name."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("palette.run", "enter", "run", "run", "Run the action under the cursor.", first=True),
        bind("palette.up", "up", "move(-1)", "up", "Move to the action above."),
        bind("palette.down", "down", "move(1)", "down", "Move to the action below."),
    ]

    def __init__(self, actions: dict[str, Action]) -> None:
        super().__init__("Actions", classes="-wide -passing")
        self._actions = [a for a in actions.values() if a.available and a.name != "app.palette"]
        self._matches = _Matches(self.action_run)

    def body(self) -> ComposeResult:
        yield Field(placeholder="Type to find an action")
        yield self._matches

    def on_mount(self) -> None:
        self._find("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._find(event.value)

    def _find(self, text: str) -> None:
        words = text.casefold().split()
        loose = Matcher("".join(words)[:32] or " ")

        def score(action: Action) -> float:
            title = f"{action.binding.description} {action.name.replace('_', ' ')} {action.name}".casefold()
            if all(word in title for word in words):
                return 4 if title.startswith(" ".join(words)) else 3
            if all(word in f"{title} {action.binding.tooltip}".casefold() for word in words):
                return 2
            return 1 if loose.match(action.name) else 0

        self._matches.actions = sorted(filter(score, self._actions), key=score, reverse=True)
        self._matches.set_count(len(self._matches.actions))
        self._matches.set_cursor(0)

    def action_move(self, by: int) -> None:
        self._matches.action_move(by)

    def action_run(self) -> None:
        if self._matches.count:
            self.answer(self._matches.actions[self._matches.cursor].name)
