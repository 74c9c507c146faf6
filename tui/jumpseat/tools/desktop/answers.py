"""The results of the `computer_*` tools, with a new frame where the call asks for one."""

from __future__ import annotations

from jumpseat.core import policy
from jumpseat.core.call import Call
from jumpseat.core.resolved import CallRequest, Resolved
from jumpseat.core.results import text_block
from jumpseat.desktop.frames import AgentFrame
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.tools.desktop.base import Acting, Pointing, look, pictured
from jumpseat.tools.desktop.screenshot import computer_screenshot


async def acted(call: Call, params: Acting, summary: str) -> ToolResult:
    frames = call.computer.part(Desktop).frames
    frame = frames.find(call.actor, params.frame_id if isinstance(params, Pointing) else None)
    others = frames.others_since(frame, call.actor)
    data = {"applied": "yes", "delivery": "foreground", "others_since_frame": others}
    return await answer(call, summary, data, params.screenshot)


async def answer(call: Call, summary: str, data: Json, screenshot: bool = False) -> ToolResult:
    if screenshot:
        seen = await look_after(call)
        if not isinstance(seen, str):
            frame, image = seen
            return pictured(f"{summary}, then took {frame.id}", {**data, "frame": frame.describe()}, image)
        summary = f"{summary}, but {seen}"
    return ToolResult(content=[text_block(summary)], structured={"summary": summary, **data})


async def look_after(call: Call) -> tuple[AgentFrame, bytes] | str:
    """The screenshot that an action asked for, or why there is none."""
    if reason := await _why_not_look(call):
        return reason
    try:
        if call.effect == "changes":
            await (await call.computer.part(Desktop).start()).rest(0.1, at_most=0.6)
        return await look(call)
    except JumpseatError as error:
        return f"the screenshot failed: {error.message}"


async def _why_not_look(call: Call) -> str | None:
    """An action's picture meets the rules on screenshots. Approving the action approves it too."""
    if call.actor.role != "agent":
        return None
    screenshot = computer_screenshot()
    request = CallRequest(actor=call.actor, name=screenshot.name, arguments={})
    looking = Resolved(request=request, computer=call.computer, tool=screenshot, params=screenshot.parse({}))
    settings = call.computer.settings
    access = (await policy.judge(settings, looking)).access
    if "deny" in (access, policy.tool_access(settings, call.computer.prefix, looking.tool).access):
        return "the person's rules deny screenshots"
    if access == "ask" and call.approved_with is None:
        return f"a screenshot needs the person's approval: call {looking.served_name}"
    return None
