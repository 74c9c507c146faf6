"""Small windows that ask the person one thing."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from jumpseat.text import one_line, printable
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A titled box around `body`. The bindings that it shows are its buttons; escape answers None."""

    CSS_PATH = Path(__file__).with_name("dialogs.tcss")
    BINDINGS = [
        bind("dialog.cancel", "escape", "cancel", "cancel", "Close this and change nothing.", show=True),
        bind("app.help", "question_mark,f1", "app.help", "help", "Explain the keys of this screen."),
    ]

    def __init__(
        self, heading: str, text: str | Content | None = None, *, classes: str | None = None
    ) -> None:
        super().__init__(classes=classes)
        self.heading, self._paragraph = heading, text
        self._answered = False
        self._answer: T | None = None

    def body(self) -> ComposeResult:
        if self._paragraph is not None:
            yield paragraph(self._paragraph)

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = Content(one_line(self.heading))
            yield from self.body()
            yield KeyBar(wrap=True)

    def answer(self, result: T | None) -> None:
        """Closes once, however often it is called, and as soon as no other screen lies on top."""
        if not self._answered:
            self._answered, self._answer = True, result
            self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._answered and self.app.screen is self:
            self.dismiss(self._answer)

    def action_cancel(self) -> None:
        self.answer(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.has_class("-passing"):
            self.action_cancel()


def paragraph(text: str | Content) -> VerticalScroll:
    """Text in a dialog, which scrolls if it must."""
    shown = Content(printable(text)) if isinstance(text, str) else text
    return VerticalScroll(Static(shown), classes="paragraph", can_focus=False)


class Field(Input):
    """One line of text. It leaves enter to the dialog, which shows it as a button."""

    def __init__(
        self, value: str = "", *, placeholder: str = "", secret: bool = False, id: str | None = None
    ) -> None:
        super().__init__(value, placeholder, password=secret, compact=True, select_on_focus=False, id=id)
        self.cursor_blink = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"


class Confirm(Dialog[bool]):
    """Answers True, or None. Enter does not agree, since it may have been meant for something else."""

    BINDINGS = [
        bind("dialog.yes", "y", "agree", "yes", "Go ahead.", first=True),
        bind("dialog.no", "n", "cancel", "no", "Do not go ahead.", first=True),
    ]

    def __init__(self, title: str, text: str, *, verb: str = "Go ahead", danger: bool = False) -> None:
        question = f"\n\n{verb.capitalize()}?" if verb else ""
        shown = Content.assemble(printable(text), (question, "bold"))
        super().__init__(title, shown, classes="-danger" if danger else None)

    def action_agree(self) -> None:
        self.answer(True)


class Prompt(Dialog[str]):
    """Answers with a line of text, or None."""

    AUTO_FOCUS = "Input"
    BINDINGS = [bind("dialog.accept", "enter", "accept", "OK", "Accept what is entered.", first=True)]

    def __init__(
        self, title: str, text: str = "", value: str = "", *, secret: bool = False, placeholder: str = ""
    ) -> None:
        super().__init__(title, text or None)
        self.input = Field(value, placeholder=placeholder, secret=secret)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self.input

    def action_accept(self) -> None:
        self.answer(self.input.value)


class Alert(Dialog[None]):
    """Says something, and swallows keys until it has been read."""

    BINDINGS = [bind("dialog.close", "escape", "cancel", "close", "Close this.", show=True)]
