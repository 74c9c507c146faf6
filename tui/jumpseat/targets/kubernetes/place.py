"""Where in which cluster a computer is, and the file that keeps it there."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private
from jumpseat.protocol.records import Record

VERSION = 1
# In the computer's folder.
FILE = "cluster.json"
SAVED_HOME = "home.tar"


class Wanted(NamedTuple):
    """What a definition says of its place."""

    context: str | None
    namespace: str | None
    kubeconfig: str | None
    environment: Mapping[str, str]


class Place(Record, frozen=True):
    kubectl: str
    kubeconfig: str | None
    context: str
    namespace: str

    def __str__(self) -> str:
        return f"the namespace {self.namespace} of {self.context}"


class Note(Record, frozen=True, kw_only=True, omit_defaults=False):
    """Each name is noted before the thing is made, so that a crash leaves nothing unknown."""

    version: int = VERSION
    place: Place
    owner: str  # random, and a label on all that is made for this computer
    pod: str | None = None
    has_policy: bool = False  # and perhaps the pod that checks it
    holds_home: bool = False  # That pod has the only current copy.
    claim: str | None = None


def read_note(folder: Path) -> Note | None:
    """This blocks."""
    try:
        note = msgspec.json.decode((folder / FILE).read_bytes(), type=Note)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        hint = "Correct it, or delete it and any pod or claim that it names."
        raise JumpseatError(
            "invalid_argument", f"{folder / FILE} cannot be read: {error}.", hint=hint
        ) from None
    if note.version > VERSION:
        raise JumpseatError("unsupported", f"{folder / FILE} is in a later format.", hint="Upgrade Jumpseat.")
    return note


def write_note(folder: Path, note: Note) -> None:
    """This blocks."""
    write_private(folder / FILE, msgspec.json.format(msgspec.json.encode(note)) + b"\n")
