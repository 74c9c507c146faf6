"""Checks a value against a JSON Schema that came from anywhere, in bounded time."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any

import jsonschema
import referencing
import regex

MAX_SECONDS = 1.0
MAX_FAULTS = 100
Fault = jsonschema.ValidationError
_deadline: ContextVar[float] = ContextVar("deadline")


def faults(value: object, schema: dict[str, Any]) -> list[Fault]:
    """Those that are found in `MAX_SECONDS`. An invalid schema finds none; `tools --check` reports it."""
    found: list[Fault] = []
    _deadline.set(time.monotonic() + MAX_SECONDS)
    # Such a schema can raise anything. The empty registry fetches nothing.
    with contextlib.suppress(Exception):
        kind = _bounded(jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator))
        plain = {key: item for key, item in schema.items() if key != "$schema"}  # which would pick a class
        found.extend(islice(kind(plain, registry=referencing.Registry()).iter_errors(value), MAX_FAULTS))
    return found


@cache
def _bounded(kind: Any) -> Any:
    keywords = kind.VALIDATORS | {"pattern": _pattern}
    return jsonschema.validators.extend(kind, {name: _timed(check) for name, check in keywords.items()})  # type: ignore[no-untyped-call]


def _timed(check: Callable[..., Any]) -> Callable[..., Any]:
    def timed(validator: Any, given: Any, value: Any, schema: Any) -> Any:
        # The library matches keys with `re`, which cannot be stopped and holds the interpreter's lock.
        if time.monotonic() > _deadline.get() or "patternProperties" in schema:
            raise TimeoutError
        return check(validator, given, value, schema)

    return timed


def _pattern(validator: Any, pattern: str, value: object, schema: Any) -> Iterator[Fault]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=MAX_SECONDS, concurrent=True):
        yield Fault(f"{value!r} does not match {pattern!r}")
