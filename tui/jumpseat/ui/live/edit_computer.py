"""The dialog that changes a computer's definition: a row for each flag of its kind."""

from __future__ import annotations

import shlex
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from jumpseat.errors import JumpseatError
from jumpseat.protocol.requests import EditComputer, Edited
from jumpseat.protocol.source import Controls
from jumpseat.providers.base import ComputerSpec, Flag, invalid
from jumpseat.providers.editing import edited, flags_of, items_of
from jumpseat.providers.kinds import defaults
from jumpseat.text import printable
from jumpseat.ui.dialogs import Dialog, Field
from jumpseat.ui.keys import bind
from jumpseat.ui.live.add_computer import Choice
from jumpseat.ui.passage import Passage

_UNSET = "default"


class EditComputerDialog(Dialog[tuple[ComputerSpec, Edited]]):
    """It stays open until the change holds, so that a mistake loses no typing."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("edit.save", "enter", "save", "save", "Store this, and restart it if need be.", first=True),
        bind("edit.next", "tab,down", "app.focus_next", "next field", "Move to the next field.", show=True),
        bind("edit.previous", "shift+tab,up", "app.focus_previous", "field before", "Move back a field."),
    ]

    def __init__(self, controls: Controls, spec: ComputerSpec) -> None:
        super().__init__(f"Edit {spec.name}", classes="-asks-questions -wide")
        self.controls, self._spec = controls, spec
        self._inputs = {flag: _input_for(spec, flag) for flag in flags_of(spec)}
        self._before = {flag: widget.value for flag, widget in self._inputs.items()}
        self._status = Passage(classes="status")
        self._is_saving = False

    def body(self) -> ComposeResult:
        with VerticalScroll(classes="form", can_focus=False):
            for flag, widget in self._inputs.items():
                yield Horizontal(Static(flag.option, classes="label"), widget, classes="row")
        yield self._status

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for flag, widget in self._inputs.items():
            if widget is event.widget:
                several = " Put spaces between several." * flag.repeats
                is_live = flag.field in self._spec.live_fields
                effect = "" if is_live else " A change restarts it, which ends its shells."
                self._say(flag.help + several + effect, "$text-muted")

    def action_save(self) -> None:
        if not self._is_saving:
            self._is_saving = True
            self.run_worker(self._save())

    async def _save(self) -> None:
        try:
            spec = edited(self._spec, *self._changes())
            self._say("Saving…", "$primary")
            self.answer((spec, await self.controls.request(EditComputer(spec.as_json()))))
        except JumpseatError as error:
            self._say(str(error)[:2000], "$error")
        finally:
            self._is_saving = False

    def _say(self, text: str, style: str) -> None:
        self._status.update(Content.styled(printable(text), style))

    def _changes(self) -> tuple[dict[str, Any], list[str]]:
        """What `computer edit` would be given, and what it would unset."""
        given: dict[str, Any] = {}
        unset: list[str] = []
        for flag, widget in self._inputs.items():
            if widget.value == self._before[flag]:
                continue
            text = widget.value.strip()
            try:
                if flag.repeats:
                    old, words = items_of(self._spec, flag), shlex.split(text)
                    given[flag.key] = [word for word in words if word not in old.values()]
                    unset += [f"{flag.option}={name}" for name, word in old.items() if word not in words]
                elif text in (_UNSET, "no") if isinstance(widget, Choice) else not text:
                    unset.append(flag.option)
                else:
                    given[flag.key] = text if isinstance(flag.type, tuple) else flag.type(text)
            except ValueError:
                widget.focus()
                hint = "Close each quote." if flag.repeats else "Give a number."
                raise invalid(f"{flag.option} cannot be read.", hint) from None
        return given, unset


def _input_for(spec: ComputerSpec, flag: Flag) -> Field | Choice:
    value = getattr(spec, flag.field or "")
    if flag.type is bool:
        return Choice("no", "yes", id=flag.key, value="yes" if value else "no")
    if isinstance(flag.type, tuple):
        return Choice(
            *[_UNSET] * (defaults()[flag.field or ""] is None), *flag.type, id=flag.key, value=value
        )
    if flag.repeats:
        text = shlex.join(items_of(spec, flag).values())
    else:
        text = "" if value is None else flag.spell(value)
    return Field(printable(text), placeholder=flag.metavar or "", id=flag.key)
