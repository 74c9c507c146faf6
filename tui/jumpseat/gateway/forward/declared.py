"""What each forwarded server last declared, so that its tools are listed before it runs again."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from jumpseat.daemon.store import Store, Stored
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

if TYPE_CHECKING:
    from jumpseat.daemon.computer import Computer

_log = logging.getLogger(__name__)


class Declared(Stored, frozen=True):
    tools: tuple[Json, ...] = ()  # as they were on the wire, under their own names
    server: str = ""  # the name that the server gives itself
    instructions: str = ""
    card: Json | None = None  # of an AgentEnv driver
    card_url: str | None = None


_current: WeakKeyDictionary[Computer, Declared] = WeakKeyDictionary()


def declared_by(computer: Computer) -> Declared:
    return _current.get(computer) or Declared()


def remember(computer: Computer, declared: Declared) -> None:
    _current[computer] = declared


async def save(computer: Computer) -> None:
    try:
        await _store(computer).write(declared_by(computer))
    except JumpseatError as error:
        _log.warning("The tools of %s were not stored: %s", computer.name, error)


async def load(computer: Computer) -> Declared:
    return await _store(computer).read()


def _store(computer: Computer) -> Store[Declared]:
    return Store(computer.folder / "forwarded.json", Declared)
