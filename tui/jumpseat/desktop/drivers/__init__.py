"""Where forwarded servers meet the desktop pane."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING

from jumpseat.desktop.drivers.agentenv import AgentEnv
from jumpseat.desktop.drivers.dialects import Ask, Cua, Dialect
from jumpseat.desktop.drivers.surface import Attached
from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import Json, ToolResult

if TYPE_CHECKING:
    from jumpseat.daemon.calls import Call
    from jumpseat.daemon.computer import Computer


def attached(computer: Computer, ask: Ask) -> None:
    """A server has connected, and `ask` calls its tools directly. One in a sandbox shares that desktop."""
    if computer.spec.kind == "mcp":
        surface = computer.part(Attached)
        surface.dialect = _dialect(ask, {tool.name for tool in computer.forwarded})
        computer.update(desktop="images" if surface.dialect is None else "live")
        surface.changes.beat()


async def through(call: Call, run: Callable[[Json], Awaitable[ToolResult]]) -> ToolResult:
    """Runs a forwarded call, and gives it its pictures. `run` sends the server the arguments that it gets."""
    if call.computer.spec.kind == "mcp":
        return await call.computer.part(Attached).through(call, run)
    if call.tool.read_only or call.computer.info.desktop != "live":
        return await run(call.arguments)
    recorder = call.computer.part(Desktop).recorder
    recorder.before(call.id)
    try:
        return await run(call.arguments)
    finally:
        recorder.after(call.id)


def _dialect(ask: Ask, tools: Collection[str]) -> Dialect | None:
    for prefix in sorted(
        name.removesuffix(AgentEnv.NEEDS[0]) for name in tools if name.endswith(AgentEnv.NEEDS[0])
    ):
        if all(prefix + name in tools for name in AgentEnv.NEEDS):
            return AgentEnv(ask, prefix, tools)
    return Cua(ask) if Cua.NEEDS.issubset(tools) else None
