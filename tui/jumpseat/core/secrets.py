"""Keeps the values of a computer's variables and headers out of what is shown and recorded."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from jumpseat import bulk
from jumpseat.protocol.records import ToolResult
from jumpseat.providers.base import ComputerSpec

# Hiding a value such as "1" or "true" would garble the output and protect nothing.
SHORTEST_HIDDEN = 8
SHORTEST_SECRET = 5  # under a name that says it is one
NAMES_A_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION", re.IGNORECASE)
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token) +", re.IGNORECASE)


class Secrets:
    """Each value becomes `[NAME hidden]`."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._names = {
            form: name
            for name, value in values.items()
            for form in (value, json.dumps(value)[1:-1], _SCHEME.sub("", value), *value.splitlines())
            if len(form) >= (SHORTEST_SECRET if NAMES_A_SECRET.search(name) else SHORTEST_HIDDEN)
        }
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def hide(self, text: str) -> str:
        if self._pattern is None:
            return text
        if len(text) > bulk.STEP and not any(form in text for form in self._names):
            return text  # A plain search is far quicker, and lets other threads run in between.
        return self._pattern.sub(lambda found: f"[{self._names[found[0]]} hidden]", text)

    def hide_in(self, value: Any) -> Any:
        """In every text of a JSON value."""
        if isinstance(value, dict):
            return {self.hide(key): self.hide_in(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value

    def hide_in_result(self, result: ToolResult) -> ToolResult:
        content = [block if "data" in block else self.hide_in(block) for block in result.content]
        structured, meta = self.hide_in(result.structured), self.hide_in(result.meta)
        return replace(result, content=content, structured=structured, meta=meta)


def secrets_of_servers(*specs: ComputerSpec) -> Secrets:
    """What was given to the servers of those computers."""
    given = (pair for spec in specs if spec.server for pair in spec.secrets().items())
    return _made(tuple(given))


@lru_cache(maxsize=256)
def _made(values: tuple[tuple[str, str], ...]) -> Secrets:
    # Two computers may have one name for different values.
    names: dict[str, str] = {}
    for name, value in values:
        names[name if names.get(name, value) == value else f"{name} {len(names)}"] = value
    return Secrets(names)
