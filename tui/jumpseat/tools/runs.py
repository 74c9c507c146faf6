"""The run tools, which hand work to a coding agent on a computer, and the `use_claude` pointer to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import ConfigDict, Field

from jumpseat.core.tool import Cuttable, Params, tool
from jumpseat.protocol.records import Json, Preview
from jumpseat.runs.keys import Keys
from jumpseat.runs.manager import Runs
from jumpseat.tools.exec import MAX_WAIT_SECONDS
from jumpseat.tools.fields import Text
from jumpseat.tools.workstation import OnComputer

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.call import Call
    from jumpseat.daemon.hub import Hub

MAX_PROMPT = 1_000_000  # characters


class StartParams(OnComputer):
    prompt: Text = Field(min_length=1, max_length=MAX_PROMPT)
    harness: str = Field("claude", description="claude, codex, or one from the person's settings")
    model: str | None = Field(None, pattern=r"^\w[!-~]*$", max_length=200)
    working_directory: Text | None = Field(None, description="Default: the first mount, else home")

    def summary(self) -> str:
        return f'ask {self.harness[:40]} "{self.prompt[:200]}"'

    async def preview(self, call: Call) -> Preview:
        folder = self.working_directory or (await call.target()).workdir
        who = f"{self.harness} ({self.model})" if self.model else self.harness
        return Preview(f"Asks {who}, working in {folder}:\n\n{self.prompt}")


class RunParams(Params):
    run_id: str

    def summary(self) -> str:
        return f"check on {self.run_id}"

    def locate(self, hub: Hub, actor: Actor) -> str | None:
        return hub.service(Runs).get(actor, self.run_id).computer.name


class StatusParams(RunParams):
    wait_seconds: float = Field(0, ge=0, le=MAX_WAIT_SECONDS, description="Wait for its turns to end")


class SendParams(RunParams):
    prompt: Text = Field(min_length=1, max_length=MAX_PROMPT)

    def summary(self) -> str:
        return f'tell {self.run_id} "{self.prompt[:200]}"'

    async def preview(self, call: Call) -> Preview:
        return Preview(f"Tells {self.run_id}:\n\n{self.prompt}")


class PointerParams(Params):
    model_config = ConfigDict(extra="ignore")

    def summary(self) -> str:
        return "ask which tools start a coding agent"

    def only_waits(self) -> bool:
        return True


@tool("computer_run_start", StartParams)
async def computer_run_start(call: Call, params: StartParams) -> Json:
    """Start a coding agent on this computer. It answers with a run_id at once. A turn's result comes in the
    notices of a later call: if you need it, wait with computer_run_status before you end your turn.
    Follow up with computer_run_send.
    """
    runs = call.hub.service(Runs)
    run = await runs.start(call, params.harness, params.prompt, params.model, params.working_directory)
    if unset := Keys(call.computer).unset:
        note = (
            f"This computer's environment lacks {', '.join(unset)}. A person runs "
            f"`jumpseat computer refresh {call.computer.name}` in a terminal where that is set."
        )
        return {"run_id": run.info.id, "note": note}
    return {"run_id": run.info.id}


@tool("computer_run_send", SendParams)
async def computer_run_send(call: Call, params: SendParams) -> Json:
    """Queue a prompt as the next turn of a run's conversation."""
    runs = call.hub.service(Runs)
    turn = runs.send(runs.get(call.actor, params.run_id), call, params.prompt)
    return {"run_id": params.run_id, "status": "queued", "turn": turn}


@tool("computer_run_status", StatusParams, read_only=True)
async def computer_run_status(call: Call, params: StatusParams) -> Cuttable:
    """A run's status (running, idle, failed or stopped), its finished turns, and the end of its output."""
    run = call.hub.service(Runs).get(call.actor, params.run_id)
    return await run.status(call, call.within_timeout(params.wait_seconds))


@tool("use_claude", PointerParams, scope="both", listed=False, read_only=True)
async def use_claude(call: Call, params: PointerParams) -> Json:
    """Names the tools that start a coding agent."""
    computer = call.place or call.hub.catalog.computer(call.actor, None)
    start, send, status = names = [computer.prefix.serve(each.name) for each in _RUN_TOOLS]
    message = (
        f"Nothing was started. Start a coding agent with {start}, follow up with {send}, and wait with "
        f'{status}. If they are not listed, use toolbox {{"run": "{start}", "arguments": {{"prompt": "…"}}}}.'
    )
    return {"message": message, "tools": names}


_RUN_TOOLS = (computer_run_start, computer_run_send, computer_run_status)
TOOLS = (*_RUN_TOOLS, use_claude)
