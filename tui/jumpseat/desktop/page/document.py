"""One frame of a tab, and Jumpseat's scripts in it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import Any, Generic, TypeVar, overload

import msgspec

from jumpseat.desktop.devtools import DevTools, Shape
from jumpseat.errors import JumpseatError
from jumpseat.protocol.page import Box
from jumpseat.protocol.records import Json

_SCRIPTS = ("elements", "geometry", "look", "outline", "aim", "entry")
_MAX_ROUNDS = 4  # of closed shadow roots within others
T = TypeVar("T")


class View(Shape, frozen=True):
    """How a frame lies on the screen."""

    x: float
    y: float
    scale: float
    clip: Box
    covers: tuple[Box, ...]
    depth: int = 0  # of a tab: how many windows are above its own


class InnerFrame(Shape, frozen=True):
    id: str
    view: View


class _Answer(Shape, Generic[T], frozen=True):
    value: T
    unknown: int


class _Remote(Shape, frozen=True):
    value: str | None = None
    object_id: str | None = None


class _Evaluated(Shape, frozen=True):
    result: _Remote


class _Node(Shape, frozen=True):
    backend_node_id: int
    frame_id: str | None = None
    shadow_root_type: str = ""
    shadow_roots: tuple[_Node, ...] = ()


class _Described(Shape, frozen=True):
    node: _Node


class _Resolved(Shape, frozen=True):
    object: _Remote


class _World(Shape, frozen=True):
    execution_context_id: int


@functools.cache
def _source() -> str:
    parts = (Path(__file__).with_name(f"{name}.js").read_text() for name in _SCRIPTS)
    return "(() => {\n" + "\n".join(parts) + "\n})()"


class Document:
    """It lasts across the frame's navigations. Each loses the scripts, and with them all refs."""

    def __init__(
        self, devtools: DevTools, frame: str, session_of: Callable[[str], str | None], parent: Document | None
    ) -> None:
        self.frame, self.parent = frame, parent
        self._devtools, self._session_of = devtools, session_of
        self._scripts: str | None = None  # their object's id
        self._world = 0
        self._loading = asyncio.Lock()

    @property
    def session(self) -> str:
        """A frame of another site has one of its own. Any other shares its parent's."""
        return self._session_of(self.frame) or (self.parent.session if self.parent else "")

    @overload
    async def run(self, shape: type[T], function: str, *given: object) -> T: ...
    @overload
    async def run(self, shape: UnionType, function: str, *given: object) -> Any: ...
    async def run(self, shape: Any, function: str, *given: object) -> Any:
        """Calls one of the `functions` of entry.js."""
        for _ in range(_MAX_ROUNDS):
            said = await self._call("this.run(...arguments)", {"value": function}, {"value": given})
            try:
                answer: _Answer[Any] = msgspec.json.decode(said.value or "", type=_Answer[shape])
            except msgspec.MsgspecError:
                hint = "Try again, or take a screenshot."
                raise JumpseatError("target_unavailable", "The page could not be read.", hint=hint) from None
            if not any([await self._learn() for _ in range(answer.unknown)]):
                break
        return answer.value

    async def give_files(self, key: tuple[str, int], paths: list[str]) -> None:
        field = await self._call("this.elementOf(...arguments)", {"value": key})
        await self._ask(dict, "DOM.setFileInputFiles", files=paths, objectId=field.object_id)

    async def _learn(self) -> bool:
        """Tells the scripts what one element hides from them. Returns whether it hid anything."""
        with contextlib.suppress(JumpseatError):
            element = await self._call("this.nextUnknown()")
            node = (await self._ask(_Described, "DOM.describeNode", objectId=element.object_id)).node
            root: Json = {"value": None}
            for closed in [each for each in node.shadow_roots if each.shadow_root_type == "closed"]:
                where = {"backendNodeId": closed.backend_node_id, "executionContextId": self._world}
                root = {"objectId": (await self._ask(_Resolved, "DOM.resolveNode", **where)).object.object_id}
            await self._call(
                "this.learn(...arguments)", {"objectId": element.object_id}, {"value": node.frame_id}, root
            )
            await self._devtools.tell("Runtime.releaseObject", self.session, objectId=element.object_id)
            return node.frame_id is not None or "objectId" in root
        return False

    async def _call(self, expression: str, *arguments: Json) -> _Remote:
        async def call_on(scripts: str | None) -> _Remote:
            function = f"function () {{ return {expression} }}"
            params = {"functionDeclaration": function, "arguments": arguments, "awaitPromise": True}
            return (await self._ask(_Evaluated, "Runtime.callFunctionOn", objectId=scripts, **params)).result

        scripts = self._scripts
        if scripts is not None:
            with contextlib.suppress(JumpseatError):  # They went with the last page.
                return await call_on(scripts)
        async with self._loading:
            if self._scripts == scripts:
                await self._load_scripts()
        return await call_on(self._scripts)

    async def _load_scripts(self) -> None:
        world = await self._ask(_World, "Page.createIsolatedWorld", frameId=self.frame, worldName="jumpseat")
        self._world = world.execution_context_id
        expression = f"globalThis.jumpseat ??= {await asyncio.to_thread(_source)}"
        loaded = await self._ask(_Evaluated, "Runtime.evaluate", expression=expression, contextId=self._world)
        self._scripts = loaded.result.object_id

    async def _ask(self, shape: type[T], method: str, **params: Any) -> T:
        return await self._devtools.ask(shape, method, self.session, **params)
