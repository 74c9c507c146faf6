"""A computer's environment, since the daemon's own may be only the few variables of an MCP client."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote_to_bytes


class Environment(Mapping[str, str]):
    """The variables that a person last gave the computer, over the daemon's. Its repr shows none of them."""

    def __init__(self) -> None:
        self._given: Mapping[str, str] = {}
        self.stored_path: str | None = None  # all that outlives the daemon; percent-encoded, to be JSON

    def give(self, variables: Mapping[str, str]) -> None:
        self._given = variables
        path = variables.get("PATH")
        self.stored_path = quote(os.fsencode(path), safe="/: ") if path else None

    def restore(self, stored_path: str) -> None:
        """This daemon may have been started with folders that are newer than the stored ones."""
        folders = [*os.fsdecode(unquote_to_bytes(stored_path)).split(os.pathsep), *os.get_exec_path()]
        self._given = {"PATH": os.pathsep.join(dict.fromkeys(folders))}
        self.stored_path = stored_path

    def __getitem__(self, name: str) -> str:
        return self._given[name] if name in self._given else os.environ[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*os.environ, *self._given]))

    def __len__(self) -> int:
        return len({*os.environ, *self._given})
