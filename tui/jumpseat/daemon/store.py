"""A small versioned JSON file of the daemon's own, read and replaced off the event loop."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private

VERSION = 1


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION


S = TypeVar("S", bound=Stored)


class Store(Generic[S]):
    def __init__(self, path: Path, shape: type[S]) -> None:
        self._path, self._shape = path, shape
        self._turn = asyncio.Lock()

    async def read(self) -> S:
        """What is stored, or the defaults. A file that cannot be understood is left as it is."""
        try:
            data = await asyncio.to_thread(self._path.read_bytes)
            if (version := msgspec.json.decode(data, type=Stored).version) > VERSION:
                message = f"{self._path} is in format {version}, and this Jumpseat reads up to {VERSION}."
                raise JumpseatError("unsupported", message, hint="Upgrade Jumpseat.")
            return msgspec.json.decode(data, type=self._shape)
        except FileNotFoundError:
            return self._shape()
        except (OSError, ValueError) as error:
            hint = "Correct it, or move it away to start afresh."
            raise JumpseatError(
                "invalid_argument", f"{self._path} cannot be read: {error}.", hint=hint
            ) from None

    async def write(self, value: S) -> None:
        data = msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
        async with self._turn:
            await asyncio.to_thread(write_private, self._path, data)
