"""The dialogs for the daemon's questions. Each answers with the text to send back, or None."""

from __future__ import annotations

import json

from textual.app import ComposeResult
from textual.content import Content

from jumpseat.protocol.records import DECLINED, Question
from jumpseat.text import one_line, printable
from jumpseat.ui.desktop.browser import offer
from jumpseat.ui.dialogs import Dialog, Prompt
from jumpseat.ui.inspector.arguments import defaults
from jumpseat.ui.inspector.form import Form
from jumpseat.ui.keys import bind


def dialog_for(question: Question) -> Dialog[str]:
    title = f"{question.computer} asks"
    if question.kind == "form":
        return FormDialog(title, question)
    if question.kind == "confirm" or question.link:
        return AgreeDialog(title, question)
    return Prompt(title, question.text, secret=question.kind == "secret")


class AgreeDialog(Dialog[str]):
    """Enter does not agree, since it may have been meant for something else."""

    BINDINGS = [
        bind("dialog.yes", "y", "agree", "yes", "Go ahead.", first=True),
        bind("dialog.no", "n", "decline", "no", "Do not go ahead.", first=True),
    ]

    def __init__(self, title: str, question: Question) -> None:
        self._link = question.link
        link = f"\n\nOpen {one_line(self._link, 5000)} in your browser?" if self._link else ""
        text = Content.assemble(printable(question.text), (link, "bold"))
        super().__init__(title, text, classes=None if self._link else "-danger")

    async def action_agree(self) -> None:
        if self._link:
            await offer(self, self._link)
        self.answer("yes")

    def action_decline(self) -> None:
        self.answer(DECLINED if self._link else None)


class FormDialog(Dialog[str]):
    """Enter sends only what the person has touched, since it may have been meant for something else."""

    AUTO_FOCUS = None
    DEFAULT_CSS = """
    FormDialog #dialog Form { height: auto; padding: 0; margin-top: 1; }
    FormDialog #dialog Form > VerticalScroll { height: auto; max-height: 45vh; }
    """
    BINDINGS = [
        bind("question.accept", "enter", "accept", "send", "Send what you have filled in.", first=True),
        bind("question.send", "ctrl+s", "send", "send", "Send the form as it is.", first=True),
        bind(
            "question.decline",
            "ctrl+d",
            "decline",
            "decline",
            "Tell the server that you will not answer.",
            show=True,
            priority=True,
        ),
    ]

    def __init__(self, title: str, question: Question) -> None:
        super().__init__(title, question.text)
        self._first = defaults(question.form or {})
        self._form = Form(question.form or {}, self._first, tip="tab goes to the next field.")
        self._form.remove_class("panel")
        self._is_touched = False

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._form

    def on_input_changed(self) -> None:
        self._is_touched |= self._form.value() != self._first
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._is_touched or action != "accept"

    def action_accept(self) -> None:
        self.action_send()

    def action_send(self) -> None:
        if (answer := self._form.checked()) is not None:
            self.answer(json.dumps(answer))

    def action_decline(self) -> None:
        self.answer(DECLINED)
