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
        self.path, self._shape = path, shape
        self._turn = asyncio.Lock()

    async def read(self) -> S:
        return await asyncio.to_thread(self.read_now)

    async def write(self, value: S) -> None:
        async with self._turn:
            await asyncio.to_thread(self.write_now, value)

    def read_now(self) -> S:
        """What is stored, or the defaults. A file that cannot be understood is left as it is."""
        try:
            data = self.path.read_bytes()
            if (version := msgspec.json.decode(data, type=Stored).version) > VERSION:
                message = f"{self.path} is in format {version}, and this Jumpseat reads up to {VERSION}."
                raise JumpseatError("unsupported", message, hint="Upgrade Jumpseat.")
            return msgspec.json.decode(data, type=self._shape)
        except FileNotFoundError:
            return self._shape()
        except (OSError, ValueError, RecursionError) as error:
            hint = "Correct it, or move it away to start afresh."
            raise JumpseatError(
                "invalid_argument", f"{self.path} cannot be read: {error}.", hint=hint
            ) from None

    def write_now(self, value: S) -> None:
        write_private(self.path, msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")
