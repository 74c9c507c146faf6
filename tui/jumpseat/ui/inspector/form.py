"""Edits a tool's arguments, as a form made from its schema or as raw JSON."""

from __future__ import annotations

import json

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.suggester import SuggestFromList
from textual.widgets import Static, TextArea

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.text import one_line
from jumpseat.ui.dialogs import Field
from jumpseat.ui.highlight import printable_json
from jumpseat.ui.inspector import arguments as args
from jumpseat.ui.passage import Passage

MAX_FIELDS = 100
_ESCAPES = 'Put text in quotes for escapes: "ls\\n"'


class Form(Vertical):
    DEFAULT_CSS = """
    Form { padding: 0 1; }
    Form > VerticalScroll, Form > TextArea { height: 1fr; }
    Form .mistake { color: $error; height: auto; }
    Form Field { margin-left: 2; }
    Form .label { text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, schema: Json, arguments: Json, *, tip: str = _ESCAPES) -> None:
        super().__init__(classes="panel")
        self._schema, self._tip = schema, tip
        self._schemas = dict(list(args.properties(schema).items())[:MAX_FIELDS])
        self._fields = {name: Field(placeholder=args.placeholder(s)) for name, s in self._schemas.items()}
        self._notes = {name: Passage(classes="mistake") for name in ("", *self._schemas)}
        self._sheet = VerticalScroll(can_focus=False)
        self._editor = TextArea(compact=True)
        self._editor.cursor_blink = False
        self._first = arguments
        self.is_raw = False

    def compose(self) -> ComposeResult:
        with self._sheet:
            for name, schema in self._schemas.items():
                star = "*" if args.is_required(self._schema, name) else ""
                about = (one_line(f"  {args.about(schema)}", 400), "$text-muted")
                label = Content.assemble((one_line(name), "bold $primary"), star, about)
                yield Static(label, classes="label")
                self._fields[name].suggester = SuggestFromList(args.choices(schema))
                yield self._fields[name]
                if name:
                    yield self._notes[name]
            tip = self._tip if self._fields else "It takes no arguments."
            yield Static(Content.styled(f"\n{tip}", "$text-muted"))
        yield self._editor
        yield self._notes[""]

    def on_mount(self) -> None:
        self._fill(self._first, raw=not self._first.keys() <= self._fields.keys())

    def value(self) -> Json:
        if not self.is_raw:
            return args.from_fields({name: field.value for name, field in self._fields.items()}, self._schema)
        try:
            value = json.loads(self._editor.text or "{}")
        except (ValueError, RecursionError) as error:
            raise JumpseatError("invalid_argument", f"This is not JSON: {error}.") from None
        if not isinstance(value, dict):
            raise JumpseatError("invalid_argument", "The arguments must be a JSON object, in braces.")
        return value

    def checked(self) -> Json | None:
        """The arguments to send. Raw JSON is sent even against the schema, to see what the tool says."""
        value = self.value()
        found = args.mistakes(value, self._schema)
        self._say(found)
        if found and not self.is_raw:
            wrong = (field for name, field in self._fields.items() if name in found)
            next(wrong, self).focus()
            return None
        return value

    def switch(self) -> None:
        value = self.value()
        if extra := sorted(value.keys() - self._fields.keys()):
            message = f"The form has no field {extra[0]!r}."
            raise JumpseatError("invalid_argument", message, hint="Remove it first.")
        self._fill(value, raw=not self.is_raw)

    def _fill(self, value: Json, *, raw: bool) -> None:
        self.is_raw = self._editor.display = raw
        self._sheet.display = not raw
        self._editor.text = printable_json(value, indent=2) if raw else ""
        for name, field in self._fields.items():
            field.value = args.to_text(value[name], self._schemas[name]) if name in value else ""
        self._say({})
        first = self._editor if raw else next(iter(self._fields.values()), self)
        first.focus(scroll_visible=False)
        self.call_after_refresh(self._sheet.scroll_home, animate=False)
        self.refresh_bindings()

    def _say(self, found: dict[str, str]) -> None:
        fields = () if self.is_raw else self._fields
        beside = {name: text for name, text in found.items() if name in fields}
        rest = [f"{name}: {text}" if name else text for name, text in found.items() if name not in beside]
        for name, note in self._notes.items():
            text = beside.get(name, "") if name else "\n".join(one_line(each, 400) for each in rest[:5])
            note.update(Content(f"  {text}" if name else text))
            note.display = bool(text)
