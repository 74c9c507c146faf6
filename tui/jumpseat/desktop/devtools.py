"""Chromium's DevTools protocol, over the pipe that it was started with. What it sends is not trusted."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.base import Process
from jumpseat.text import one_line

MAX_MESSAGE = 8 * 1024 * 1024
_SURROGATE = re.compile(rb"\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
T = TypeVar("T")


class Shape(msgspec.Struct, rename="camel", frozen=True):
    """Of what the browser sends."""


class TabInfo(Shape, frozen=True):
    target_id: str
    type: str = "page"
    title: str = ""
    url: str = ""


class _Listed(Shape, frozen=True):
    target_infos: list[TabInfo]


class Message(msgspec.Struct, rename="camel"):
    id: int | None = None
    session_id: str | None = None
    method: str = ""
    params: Json = {}
    result: Json = {}
    error: Json | None = None


def _decoded(text: bytes) -> Message:
    try:
        return msgspec.json.decode(text, type=Message)
    except msgspec.DecodeError:  # JavaScript's strings may hold half of a character.
        return msgspec.json.decode(_SURROGATE.sub(rb"\\ufffd", text), type=Message)


class DevTools:
    def __init__(self, process: Process, first_id: int = 1) -> None:
        self.listeners: dict[str, Callable[[Message], None]] = {}  # by session
        self._process = process
        self._numbers = itertools.count(first_id)
        self._waiting: dict[int, asyncio.Future[Message]] = {}
        self._writing = asyncio.Lock()
        self.reading = asyncio.create_task(self._read())  # it ends when the browser does

    async def ask(self, shape: type[T], method: str, session: str | None = None, **params: Any) -> T:
        id = next(self._numbers)
        answer = self._waiting[id] = asyncio.get_running_loop().create_future()
        try:
            await self._send(id, method, session, params)
            await asyncio.wait([answer, self.reading], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[id]
        if not answer.done():
            raise JumpseatError("target_unavailable", "The browser closed.", hint="Open the page again.")
        try:
            if (error := answer.result().error) is None:
                return msgspec.convert(answer.result().result, shape)
            said = str(error.get("message"))
        except msgspec.ValidationError:
            said = "its answer makes no sense"
        raise JumpseatError("target_unavailable", f"The browser refused {method}: {one_line(said)}.")

    async def tell(self, method: str, session: str | None = None, **params: Any) -> None:
        """Sends a command without waiting for its answer."""
        await self._send(next(self._numbers), method, session, params)

    async def tabs(self) -> list[TabInfo]:
        listed = await self.ask(_Listed, "Target.getTargets")
        return [each for each in listed.target_infos if each.type == "page"]

    async def _send(self, id: int, method: str, session: str | None, params: Json) -> None:
        message = {
            "id": id,
            "method": method,
            "params": params,
            **({"sessionId": session} if session else {}),
        }
        async with self._writing:
            await self._process.write(msgspec.json.encode(message) + b"\0")

    async def _read(self) -> None:
        """A page can make a message as large as it likes, so one over the limit is skipped."""
        unfinished = bytearray()
        while data := await self._process.stdout.read(65536):
            *endings, rest = data.split(b"\0")
            for ending in endings:
                if len(unfinished) <= MAX_MESSAGE:
                    with contextlib.suppress(ValueError, RecursionError):
                        self._deliver(_decoded(bytes(unfinished) + ending))
                unfinished.clear()
            if len(unfinished) <= MAX_MESSAGE:
                unfinished += rest
            await asyncio.sleep(0.02 if len(endings) > 200 else 0)

    def _deliver(self, message: Message) -> None:
        if message.id is None:
            if listener := self.listeners.get(message.session_id or ""):
                listener(message)
        elif (answer := self._waiting.get(message.id)) and not answer.done():
            answer.set_result(message)
