"""A tool's arguments as the text of a form's fields, and their check against its schema."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Mapping
from typing import Any

from jumpseat.protocol.records import Json
from jumpseat.text import one_line
from jumpseat.ui.highlight import printable_json


def properties(schema: Json) -> dict[str, Json]:
    """A forwarded schema may hold anything, so what is not an object counts as one that says nothing."""
    found = schema.get("properties")
    if not isinstance(found, dict):
        return {}
    return {name: field if isinstance(field, dict) else {} for name, field in found.items()}


def is_required(schema: Json, name: str) -> bool:
    return isinstance(required := schema.get("required"), list) and name in required


def defaults(schema: Json) -> Json:
    return {name: field["default"] for name, field in properties(schema).items() if "default" in field}


def about(field: Json) -> str:
    return ": ".join(dict.fromkeys(str(field[key]) for key in ("title", "description") if field.get(key)))


def choices(field: Json) -> list[str]:
    values = [True, False] if _types(field) == {"boolean"} else field.get("enum")
    if isinstance(titled := field.get("oneOf") or field.get("anyOf"), list) and values is None:
        values = [option["const"] for option in titled if isinstance(option, dict) and "const" in option]
    return [to_text(value, field) for value in values] if isinstance(values, list) else []


def placeholder(field: Json) -> str:
    kind = " | ".join(choices(field) or sorted(_types(field))) or "any JSON"
    if isinstance(items := field.get("items"), dict) and (among := choices(items)):
        kind = f"a list of {' | '.join(among)}, as in {json.dumps(among[:1])}"
    default = f"; default {to_text(field['default'], field)}" if field.get("default") is not None else ""
    return one_line(kind + default)


def to_text(value: Any, field: Json) -> str:
    """Text is shown bare unless it would then read back as something else."""
    is_one_line = isinstance(value, str) and value != "" and one_line(value, len(value)) == value
    return value if is_one_line and from_text(value, field) == value else printable_json(value)


def from_text(text: str, field: Json) -> Any:
    """JSON where it is, and otherwise text. A field for text takes JSON only in quotes, for escapes."""
    if _types(field) != {"string"} or text.startswith('"'):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def from_fields(texts: Mapping[str, str], schema: Json) -> Json:
    fields = properties(schema)
    return {name: from_text(text, fields[name]) for name, text in texts.items() if text}


def mistakes(arguments: Json, schema: Json) -> dict[str, str]:
    """What the schema objects to, by argument. The key is empty for the arguments as a whole."""
    from jumpseat.validating import faults

    found = {
        name: "This is required."
        for name in properties(schema)
        if is_required(schema, name) and name not in arguments
    }
    for error in faults(arguments, schema):
        if error.path or error.validator != "required":
            found.setdefault(str(error.path[0]) if error.path else "", one_line(error.message, 300))
    return found


def as_command(tool: str, arguments: Json) -> str:
    name = ["--", one_line(tool)] if tool.startswith("-") else [one_line(tool)]
    given = [printable_json(arguments)] if arguments else []
    return shlex.join(["jumpseat", "call", *name, *given])


def _types(field: Json) -> set[str]:
    options = field.get("anyOf") if isinstance(field.get("anyOf"), list) else [field]
    named = [option.get("type") for option in options or () if isinstance(option, dict)]
    flat = [kind for item in named for kind in (item if isinstance(item, list) else [item])]
    return {kind for kind in flat if isinstance(kind, str)} - {"null"}
