"""How to look at, and work, the desktops of the drivers that Jumpseat knows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from jumpseat.core.call import Call
from jumpseat.core.tool import Tool
from jumpseat.desktop.devices import Point
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import one_line

Ask = Callable[[str, Json], Awaitable[ToolResult]]
Run = Callable[[Json], Awaitable[ToolResult]]  # sends the server the arguments that it gets
_CUA_KEYS = {"Control": "ctrl", "Meta": "super", " ": "space"}


class Sent(NamedTuple):
    """A call on its way to a forwarded server."""

    call: Call
    tool: Tool
    arguments: Json


class Dialect(ABC):
    """Its calls are the person's own eyes and hands: they pass no rule and are not logged."""

    # Whether `settle` can tell when a cancelled action has stopped. If not, each is left to give its answer.
    can_cancel = False

    def __init__(self, ask: Ask, tools: Collection[str]) -> None:
        self._ask, self._tools = ask, tools

    @abstractmethod
    async def look(self) -> ToolResult: ...

    @abstractmethod
    async def move(self, point: Point) -> None: ...

    @abstractmethod
    async def click(self, point: Point, button: str, modifiers: Sequence[str]) -> None: ...

    @abstractmethod
    async def drag(self, path: Sequence[Point], button: str, modifiers: Sequence[str]) -> None: ...

    @abstractmethod
    async def scroll(self, point: Point, direction: str, modifiers: Sequence[str]) -> None: ...

    @abstractmethod
    async def chord(self, keys: Sequence[str]) -> None: ...

    @abstractmethod
    async def type(self, text: str) -> None: ...

    @abstractmethod
    def points(self, sent: Sent) -> object:
        """Where a call acts, as a list of points, if its arguments are in the pixels of the whole screen."""

    @abstractmethod
    def is_screenshot(self, sent: Sent) -> bool:
        """Whether the picture that a call returns is of the whole screen."""

    async def forward(self, sent: Sent, run: Run) -> ToolResult:
        """Runs an actor's call so that it means what it would if no one were watching."""
        return await run(sent.arguments)

    async def settle(self) -> None:  # noqa: B027
        """Returns when the actions that were cancelled have stopped."""

    async def release(self) -> None:  # noqa: B027
        """Lets go of what an agent holds down."""

    async def clear_clipboard(self) -> None:  # noqa: B027
        """Empties the clipboard, if the driver can."""

    async def _must(self, tool: str, arguments: Json) -> ToolResult:
        result = await self._ask(tool, arguments)
        if result.is_error:
            said = next((str(block.get("text")) for block in result.content if "text" in block), "no reason")
            raise JumpseatError("target_unavailable", f"The driver refused {tool}: {one_line(said)}")
        return result


class Cua(Dialect):
    """cua-driver keeps a scale for each session, so the viewer has a session of its own.

    It goes on with an action that is cancelled, and then gives no answer to wait for.
    """

    NEEDS = frozenset({"get_desktop_state", "click", "drag", "scroll", "type_text", "press_key"})
    _SESSION = "jumpseat-viewer"

    async def look(self) -> ToolResult:
        return await self._must("get_desktop_state", {"session": self._SESSION})

    async def move(self, point: Point) -> None:
        await self._act("move_cursor", x=point[0], y=point[1])

    async def click(self, point: Point, button: str, modifiers: Sequence[str]) -> None:
        await self._act("click", x=point[0], y=point[1], button=button, modifier=_cua_keys(modifiers))

    async def drag(self, path: Sequence[Point], button: str, modifiers: Sequence[str]) -> None:
        ends = dict(zip(("from_x", "from_y", "to_x", "to_y"), (*path[0], *path[-1]), strict=True))
        await self._act("drag", **ends, button=button, modifier=_cua_keys(modifiers), duration_ms=200)

    async def scroll(self, point: Point, direction: str, modifiers: Sequence[str]) -> None:
        await self._act("scroll", x=point[0], y=point[1], direction=direction, amount=1)

    async def chord(self, keys: Sequence[str]) -> None:
        *modifiers, key = _cua_keys(keys)
        await self._act("press_key", key=key, modifiers=modifiers)

    async def type(self, text: str) -> None:
        await self._act("type_text", text=text)

    async def clear_clipboard(self) -> None:
        if "clipboard_write" in self._tools:
            await self._must("clipboard_write", {"text": "", "session": self._SESSION})

    def is_screenshot(self, sent: Sent) -> bool:
        return sent.tool.name == "get_desktop_state"

    def points(self, sent: Sent) -> object:
        given = sent.arguments
        if "desktop" not in (given.get("scope"), given.get("coordinate_frame")):
            return None
        ends = ("from_", "to_") if "from_x" in given else ("",)
        return [[given.get(f"{end}x"), given.get(f"{end}y")] for end in ends]

    async def _act(self, tool: str, **arguments: object) -> None:
        given = {name: value for name, value in arguments.items() if value != []}
        await self._must(tool, {**given, "scope": "desktop", "session": self._SESSION})


def _cua_keys(keys: Sequence[str]) -> list[str]:
    return [
        _CUA_KEYS.get(key) or (key if len(key) == 1 else key.removeprefix("Arrow").lower()) for key in keys
    ]
