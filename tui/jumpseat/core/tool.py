"""How a tool is declared: once, with its schema, validation and handler in one place."""

from __future__ import annotations

import base64
import bisect
import contextlib
import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, ValidationError

from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import ComputerSpec, Json, Kind, Preview, ToolResult

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.call import Call
    from jumpseat.daemon.hub import Hub

WORKSTATIONS: frozenset[Kind] = frozenset({"local", "ssh", "sandbox"})


class Params(BaseModel):
    """A tool's parameters. `target` is not among them: the pipeline takes it off first."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def summary(self) -> str:
        """The call as a few words for the log."""
        return " ".join(f"{key}={value!r:.80}" for key, value in self.model_dump(exclude_unset=True).items())

    def changes(self) -> bool:
        """Whether this call of a tool that is not read-only could change the computer."""
        return True

    def subjects(self) -> dict[str, str]:
        """What approval rules match, as "command" or "path", whatever this tool calls that parameter."""
        return {}

    async def preview(self, call: Call) -> Preview:
        """What the call would do, for the person who is asked to approve it. It changes nothing."""
        return Preview(json.dumps(self.model_dump(exclude_unset=True), indent=2, ensure_ascii=False), "json")

    def operations(self) -> tuple[str, ...]:
        """Other tools whose approval rules this call meets, since it does what they do."""
        return ()

    def needs_approval(self) -> str | None:
        """Why a person must approve this call even where no rule says so."""
        return None

    def only_waits(self) -> bool:
        """Whether the call only collects the result of an earlier one, so that no rule holds it again."""
        return False

    def starts_computer(self) -> bool:
        """Whether the computer must be running for this call."""
        return not self.only_waits()

    def stands_for(self) -> tuple[str, Json] | None:
        """The name and arguments of the call that this one only wraps."""
        return None

    def locate(self, hub: Hub, actor: Actor) -> str | None:
        """The computer that an argument such as a shell's id belongs to."""
        return None


@dataclass(frozen=True)
class Cuttable:
    """A result that can be made shorter for a client that passes on little, and still be true.

    `cut(n)` gives it with `n` units of its long part, such as bytes or lines, and the way to the rest.
    """

    cut: Callable[[int], Json]
    most: int


def largest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `most` that fits, or else 0."""
    return max(bisect.bisect_left(range(most + 1), True, key=lambda tried: not fits(tried)) - 1, 0)


Answer = ToolResult | Cuttable
P = TypeVar("P", bound=Params)
Handler = Callable[["Call", P], Awaitable[Json | Answer]]


@dataclass(frozen=True)
class Tool:
    """One tool under its own name. A handler returns its result's JSON object, or an `Answer`.

    An error names other tools in its hint, by their own names: the pipeline rewrites them to served names.
    """

    name: str
    description: str
    params: type[Params]
    handler: Handler[Any]
    read_only: bool = False
    kinds: frozenset[Kind] = WORKSTATIONS
    # "computer" tools are served under each prefix, "both" also bare with a `target`, "gateway" only bare.
    scope: Literal["computer", "both", "gateway"] = "computer"
    listed: bool = True
    same_as: str | None = None  # the tool that this one is another spelling of
    forwarded: bool = False

    @cached_property
    def schema(self) -> Json:
        """The parameters as JSON Schema, without what only costs an agent tokens."""
        schema = self.params.model_json_schema()
        schema.pop("description", None)
        lean: Json = _lean(schema, schema.pop("$defs", {}))
        return lean

    def describe(self, spec: ComputerSpec | None) -> str:
        """The description as it is served for one computer, or with no prefix."""
        return self.description

    def parse(self, arguments: Json, also: tuple[str, ...] = ()) -> Params:
        """`also` holds arguments that were taken off already, which a misspelling may have meant."""
        try:
            return self.params.model_validate(self._as_meant(arguments))
        except ValidationError as error:
            raise _explain(error, [*self.params.model_fields, *also]) from None

    def result_takes(self, key: str) -> bool:
        """Whether its structured results can have a further key, and still meet its schema."""
        return True

    def _as_meant(self, arguments: Json) -> Json:
        """Models write null for what they leave out, and often put a list or an object in a string."""
        meant = {name: value for name, value in arguments.items() if value is not None}
        for name, value in meant.items():
            wanted = self.schema.get("properties", {}).get(name, {}).get("type")
            if isinstance(value, str) and wanted in ("array", "object"):
                with contextlib.suppress(ValueError, RecursionError):
                    meant[name] = msgspec.json.decode(value or "null")
        return meant


def tool(
    name: str,
    params: type[P],
    *,
    read_only: bool = False,
    kinds: frozenset[Kind] = WORKSTATIONS,
    scope: Literal["computer", "both", "gateway"] = "computer",
    listed: bool = True,
    same_as: str | None = None,
) -> Callable[[Handler[P]], Tool]:
    """Declares a tool. The handler's docstring is the description that agents read."""

    def declare(handler: Handler[P]) -> Tool:
        description = " ".join((inspect.getdoc(handler) or "").split())
        return Tool(name, description, params, handler, read_only, kinds, scope, listed, same_as)

    return declare


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def json_result(data: Json) -> ToolResult:
    return ToolResult([text_block(json.dumps(data, ensure_ascii=False))], data)


def image_result(caption: str, image: bytes, mime: str) -> ToolResult:
    """It has no structured content, because some clients drop an image that comes with it."""
    block = {"type": "image", "data": base64.b64encode(image).decode(), "mimeType": mime}
    return ToolResult([text_block(caption), block])


def error_result(error: JumpseatError) -> ToolResult:
    return ToolResult([text_block(f"{error.code}: {error}")], error.as_dict(), is_error=True)


def _lean(schema: Any, definitions: Json) -> Any:
    """Inlines references, drops titles, and writes an optional parameter as its plain type."""
    if isinstance(schema, list):
        return [_lean(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: value for key, value in schema.items() if key != "title"}
    if reference := rest.pop("$ref", None):
        return _lean({**definitions[reference.rpartition("/")[2]], **rest}, definitions)
    choices = [choice for choice in rest.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del rest["anyOf"]
        return _lean({**choices[0], **rest}, definitions)
    if rest.get("default", "") is None:
        del rest["default"]
    properties = rest.pop("properties", None)
    lean = {key: value if key == "default" else _lean(value, definitions) for key, value in rest.items()}
    if properties is not None:
        lean["properties"] = {name: _lean(value, definitions) for name, value in properties.items()}
    return lean


def _explain(error: ValidationError, names: list[str]) -> JumpseatError:
    problems = error.errors(include_url=False)
    # A misspelt name also leaves the right one missing, and the misspelling is the more useful half.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return unknown("argument", place, names, otherwise="This tool takes no arguments.")
    if problem["type"] == "missing":
        return JumpseatError("invalid_argument", f"The argument {place!r} is missing.")
    if problem["type"] == "literal_error" and isinstance(problem["input"], str):
        expected = str(problem["ctx"]["expected"])
        refusal = unknown(place, problem["input"], expected.split("'")[1::2])
        return JumpseatError(refusal.code, refusal.message, hint=f"{refusal.hint} It takes {expected}.")
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return JumpseatError("invalid_argument", f"{place}: {reason}." if place else f"{reason}.")
