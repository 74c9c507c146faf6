"""Where forwarded servers meet the desktop pane."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING

from jumpseat.attached.screens.agentenv import AgentEnv
from jumpseat.attached.screens.dialects import Ask, Cua, Dialect
from jumpseat.attached.screens.surface import Attached
from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import Json, ToolResult

if TYPE_CHECKING:
    from jumpseat.core.call import Call
    from jumpseat.core.computer import Computer

Run = Callable[[Json], Awaitable[ToolResult]]


def attached(computer: Computer, ask: Ask) -> None:
    """A server has connected, and `ask` calls its tools directly. One in a sandbox shares that desktop."""
    if computer.spec.kind == "mcp":
        surface = computer.part(Attached)
        surface.dialect = _dialect(ask, {tool.name for tool in computer.forwarded})
        computer.update(desktop="images" if surface.dialect is None else "live")
        surface.changes.beat()


async def through(call: Call, run: Run) -> ToolResult:
    """Runs a forwarded call, and gives it its pictures. `run` sends the server the arguments that it gets."""
    if call.computer.spec.kind == "mcp":
        return await call.computer.part(Attached).through(call, run)
    if not call.tool.read_only and Cua.NEEDS.issubset(tool.name for tool in call.computer.forwarded):
        run = _to_its_end(call.computer, run)
    if call.computer.info.desktop != "live":
        return await run(call.arguments)
    recorder = call.computer.part(Desktop).recorder
    if call.tool.read_only:
        result = await run(call.arguments)
        if any(block.get("type") == "image" for block in result.content):
            recorder.after(call.id)
            recorder.now()
        return result
    recorder.before(call.id)
    try:
        return await run(call.arguments)
    finally:
        recorder.after(call.id)


def _to_its_end(computer: Computer, run: Run) -> Run:
    """For a driver that cannot be stopped, so that a takeover at least waits for it."""
    return lambda arguments: computer.effects.carry_out(run(arguments))


def _dialect(ask: Ask, tools: Collection[str]) -> Dialect | None:
    for prefix in sorted(
        name.removesuffix(AgentEnv.NEEDS[0]) for name in tools if name.endswith(AgentEnv.NEEDS[0])
    ):
        if all(prefix + name in tools for name in AgentEnv.NEEDS):
            return AgentEnv(ask, prefix, tools)
    return Cua(ask, tools) if Cua.NEEDS.issubset(tools) else None
