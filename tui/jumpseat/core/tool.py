"""How a tool is declared: once, with its schema, validation and handler in one place."""

from __future__ import annotations

import contextlib
import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Concatenate, Literal, ParamSpec, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, ValidationError

from jumpseat.core import schemas
from jumpseat.core.arguments import summary_of
from jumpseat.core.call import Call
from jumpseat.core.results import Answer
from jumpseat.protocol.records import Capability, Json, Preview, Subject
from jumpseat.providers.base import ComputerSpec

# Where a tool is served: under each computer's prefix, with none, or both. Bare, those take a `target`.
Scope = Literal["prefixed", "bare", "both"]


class Params(BaseModel):
    """A tool's parameters. `target` is not among them: the catalog takes it off first."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    located_by: ClassVar[str | None] = None  # a parameter that says the computer, so that no prefix has to

    def as_given(self) -> Json:
        return self.model_dump(exclude_unset=True)

    def summary(self) -> str:
        """The call as a few words for the log."""
        return summary_of(self.as_given())

    def acts_on(self) -> Subject:
        """With an id, the call runs on the computer that this belongs to. An empty one is the default."""
        return Subject()

    def changes(self) -> bool:
        """Whether this call of a tool that is not read-only could change the computer."""
        return True

    def for_rules(self) -> dict[str, str]:
        """What approval rules match, as "command" or "path", whatever this tool calls that parameter."""
        return {}

    async def preview(self, call: Call) -> Preview:
        """What the call would do, for the person who is asked to approve it. It changes nothing."""
        return Preview(json.dumps(self.as_given(), indent=2, ensure_ascii=False), language="json")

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


P = TypeVar("P", bound=Params)
Needs = ParamSpec("Needs")
Handler = Callable[Concatenate[Call, P, Needs], Awaitable[Json | Answer]]


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One tool under its own name. A handler returns its result's JSON object, or an `Answer`.

    An error names other tools in its hint, by their own names: the pipeline rewrites them to served names.
    """

    name: str
    description: str
    params: type[Params]
    handler: Callable[[Call, Any], Awaitable[Json | Answer]]
    read_only: bool = False
    needs: Capability = "shell"  # of a computer that is to serve it, unless it is forwarded
    scope: Scope = "prefixed"
    listed: bool = True
    same_as: str | None = None  # the tool that this one is another spelling of
    other_spellings: tuple[str, ...] = ()  # The catalog works these out from every `same_as`.
    status_key: str | None = None  # under which its result has the status of a command that it ran
    forwarded: bool = False

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.other_spellings)

    @cached_property
    def schema(self) -> Json:
        """The parameters as JSON Schema, without what only costs an agent tokens."""
        schema = self.params.model_json_schema()
        schema.pop("description", None)
        lean: Json = schemas.lean(schema, schema.pop("$defs", {}))
        return lean

    @property
    def properties(self) -> Json:
        """Each parameter's schema. A forwarded tool may have declared anything in their place."""
        found = self.schema.get("properties")
        return found if isinstance(found, dict) else {}

    def describe(self, spec: ComputerSpec | None) -> str:
        """The description as it is served for one computer, or with no prefix."""
        return self.description

    def parse(self, arguments: Json, also: tuple[str, ...] = ()) -> Params:
        """`also` holds arguments that were taken off already, which a misspelling may have meant."""
        try:
            return self.params.model_validate(self._as_meant(arguments))
        except ValidationError as error:
            raise schemas.refusal_of(error, [*self.params.model_fields, *also]) from None

    def exit_code(self, result: Json | None) -> int | None:
        """That of the command which it ran, unless that is 0."""
        code = result.get(self.status_key) if result and self.status_key else None
        return code or None

    def result_takes(self, key: str) -> bool:
        """Whether its structured results can have a further key, and still meet its schema."""
        return True

    def _as_meant(self, arguments: Json) -> Json:
        """Models write null for what they leave out, and often put a list or an object in a string."""
        meant = {name: value for name, value in arguments.items() if value is not None}
        for name, value in meant.items():
            wanted = self.properties.get(name, {}).get("type")
            if isinstance(value, str) and wanted in ("array", "object"):
                with contextlib.suppress(ValueError, RecursionError):
                    meant[name] = msgspec.json.decode(value or "null")
        return meant


def tool(
    name: str, params: type[P], kind: type[Tool] = Tool, **traits: Any
) -> Callable[[Handler[P, Needs]], Callable[Needs, Tool]]:
    """Declares a tool. `traits` are further fields of `kind`, and the handler's docstring describes it.

    After the call and its parameters, a handler takes whatever else it needs, such as the shells. What this
    gives in its place is a function that takes those, and makes the tool.
    """

    def declare(handler: Handler[P, Needs]) -> Callable[Needs, Tool]:
        def make(*needs: Needs.args, **named: Needs.kwargs) -> Tool:
            return kind(
                name=name,
                description=" ".join((inspect.getdoc(handler) or "").split()),
                params=params,
                handler=lambda call, given: handler(call, given, *needs, **named),
                **traits,
            )

        return make

    return declare
