"""Where forwarded servers meet the desktop pane."""

from __future__ import annotations

from collections.abc import Collection

from jumpseat.attached.screens.agentenv import AgentEnv
from jumpseat.attached.screens.dialects import Ask, Cua, Dialect, Run, Sent
from jumpseat.attached.screens.surface import Attached
from jumpseat.core.computer import Computer
from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import ToolResult


def connected(computer: Computer, ask: Ask, tools: Collection[str]) -> None:
    """A server has connected, and `ask` calls its tools directly. A driver shares its computer's desktop."""
    if not computer.has("shell"):
        surface = computer.part(Attached)
        surface.dialect = _dialect(ask, tools)
        computer.update(desktop="images" if surface.dialect is None else "live")
        surface.changes.beat()


async def through(sent: Sent, run: Run, tools: Collection[str]) -> ToolResult:
    """Runs a forwarded call, and gives it its pictures. `tools` are all those of its server."""
    call, computer = sent.call, sent.call.computer
    if not computer.has("shell"):
        return await computer.part(Attached).through(sent, run)
    if not sent.tool.read_only and Cua.NEEDS.issubset(tools):
        run = _to_its_end(computer, run)
    if computer.info.desktop != "live":
        return await run(sent.arguments)
    recorder = computer.part(Desktop).recorder
    if sent.tool.read_only:
        result = await run(sent.arguments)
        if any(block.get("type") == "image" for block in result.content):
            recorder.after(call.id)
            recorder.now()
        return result
    recorder.before(call.id)
    try:
        return await run(sent.arguments)
    finally:
        recorder.after(call.id)


def _to_its_end(computer: Computer, run: Run) -> Run:
    """For a driver that cannot be stopped, so that a takeover at least waits for it."""
    return lambda arguments: computer.effects.carry_out(run(arguments))


def _dialect(ask: Ask, tools: Collection[str]) -> Dialect | None:
    first = AgentEnv.NEEDS[0]
    for prefix in sorted(name.removesuffix(first) for name in tools if name.endswith(first)):
        if all(prefix + name in tools for name in AgentEnv.NEEDS):
            return AgentEnv(ask, prefix, tools)
    return Cua(ask, tools) if Cua.NEEDS.issubset(tools) else None
