"""`computers.json`, which a person may have edited or damaged. Commands check it too."""

from __future__ import annotations

import os
from pathlib import Path

from jumpseat.core.store import Store, Stored
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths, write_private
from jumpseat.providers.kinds import AnySpec


class Definitions(Stored, frozen=True):
    computers: tuple[AnySpec, ...] = ()
    default_removed: bool = False
    search_paths: dict[str, str] = {}  # each computer's `Environment.stored_path`


class DefinitionsFile(Store[Definitions]):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths.state / "computers.json", Definitions)
        self._known = Definitions()  # what the daemon last read or wrote
        self.set_aside: list[Path] = []  # copies that the person has yet to hear of

    async def read(self) -> Definitions:
        self._known = await super().read()
        return self._known

    def fault(self) -> JumpseatError | None:
        """Why the file would keep a daemon from starting. This blocks."""
        try:
            self.read_now()
        except JumpseatError as error:
            return error
        return None

    def write_now(self, value: Definitions) -> None:
        """What someone else wrote there in the meantime is copied aside first."""
        if self.path.is_file() and (self.fault() or self.read_now() != self._known):
            copy = self.path.with_name(f"computers-{os.urandom(4).hex()}.json")
            write_private(copy, self.path.read_bytes())
            self.set_aside.append(copy)
        super().write_now(value)
        self._known = self.read_now()
