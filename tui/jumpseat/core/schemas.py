"""Puts pydantic's schemas and refusals into words that cost an agent few tokens."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from jumpseat.errors import JumpseatError, nearest, unknown
from jumpseat.protocol.records import Json

_MISSPELT = 0.62  # Names that are less alike, as `text` and `target` are, are different words.


def lean(schema: Any, definitions: Json) -> Any:
    """Inlines references, drops titles, and writes an optional parameter as its plain type."""
    if isinstance(schema, list):
        return [lean(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: value for key, value in schema.items() if key != "title"}
    if reference := rest.pop("$ref", None):
        return lean({**definitions[reference.rpartition("/")[2]], **rest}, definitions)
    choices = [choice for choice in rest.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del rest["anyOf"]
        return lean({**choices[0], **rest}, definitions)
    if rest.get("default", "") is None:
        del rest["default"]
    properties = rest.pop("properties", None)
    kept = {key: value if key == "default" else lean(value, definitions) for key, value in rest.items()}
    if properties is not None:
        kept["properties"] = {name: lean(value, definitions) for name, value in properties.items()}
    return kept


def refusal_of(error: ValidationError, names: list[str]) -> JumpseatError:
    problems = error.errors(include_url=False)
    # A misspelt name also leaves the right one missing, and the misspelling is the more useful half.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    argument = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        missing = (p["loc"][0] for p in problems if p["type"] == "missing")
        guess = nearest(argument, names, cutoff=_MISSPELT) or next(missing, None)
        takes = f"This tool takes {', '.join(names) or 'no arguments'}."
        return unknown(
            "argument", argument, (), otherwise=f"Did you mean {guess!r}? {takes}" if guess else takes
        )
    if problem["type"] == "missing":
        return JumpseatError("invalid_argument", f"The argument {argument!r} is missing.")
    if problem["type"] == "literal_error" and isinstance(problem["input"], str):
        expected = str(problem["ctx"]["expected"])
        refusal = unknown(argument, problem["input"], expected.split("'")[1::2])
        return JumpseatError(refusal.code, refusal.message, hint=f"{refusal.hint} It takes {expected}.")
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return JumpseatError("invalid_argument", f"{argument}: {reason}." if argument else f"{reason}.")
