"""The limits on any call's arguments."""

from __future__ import annotations

import itertools

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

MAX_ARGUMENT_BYTES = 8 * 1024 * 1024
MAX_ARGUMENT_DEPTH = 32


def summary_of(arguments: Json) -> str:
    """For the log, where no tool has words of its own for them."""
    return " ".join(f"{key}={value!r:.80}" for key, value in itertools.islice(arguments.items(), 8))


def check_arguments(arguments: Json) -> int:
    """Returns their size. Refuses any that are too large or too deep, or are not text that can be stored."""
    try:
        size = len(msgspec.json.encode(arguments))
    except UnicodeEncodeError:
        hint = "Send whole Unicode characters."
        raise JumpseatError("invalid_argument", "An argument holds a lone surrogate.", hint=hint) from None
    except RecursionError:
        size = 0
    if size > MAX_ARGUMENT_BYTES:
        hint = "Send less in one call."
        raise JumpseatError("limit_exceeded", "The arguments are larger than 8 MiB.", hint=hint)
    level: list[object] = [arguments]
    for _ in range(MAX_ARGUMENT_DEPTH):
        groups = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for group in groups for item in group if isinstance(item, dict | list)]  # type: ignore[attr-defined]
        if not level:
            return size
    message = f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} deep."
    raise JumpseatError("limit_exceeded", message, hint="Flatten them.")
