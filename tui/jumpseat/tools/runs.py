"""The run tools, which hand work to a coding agent on a computer, and the `use_claude` pointer to them."""

from __future__ import annotations

from pydantic import ConfigDict, Field

from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import Params, Tool, tool
from jumpseat.protocol.records import Json, Preview, Subject
from jumpseat.runs.keys import Keys
from jumpseat.runs.manager import Runs
from jumpseat.tools.exec import MAX_WAIT_SECONDS
from jumpseat.tools.fields import Text
from jumpseat.tools.workstation import OnComputer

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
    located_by = "run_id"

    def summary(self) -> str:
        return f"check on {self.run_id}"

    def acts_on(self) -> Subject:
        return Subject(kind="run", id=self.run_id)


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
async def computer_run_start(call: Call, params: StartParams, runs: Runs) -> Json:
    """Start a coding agent on this computer. It answers with a run_id at once. A turn's result comes in the
    notices of a later call: if you need it, wait with computer_run_status before you end your turn.
    Follow up with computer_run_send.
    """
    run = await runs.start(call, params.harness, params.prompt, params.model, params.working_directory)
    if unset := Keys(call.computer).unset:
        note = (
            f"This computer's environment lacks {', '.join(unset)}. A person runs "
            f"`jumpseat computer refresh {call.computer.name}` in a terminal where that is set."
        )
        return {"run_id": run.info.id, "note": note}
    return {"run_id": run.info.id}


@tool("computer_run_send", SendParams)
async def computer_run_send(call: Call, params: SendParams, runs: Runs) -> Json:
    """Queue a prompt as the next turn of a run's conversation."""
    turn = runs.send(runs.get(call.actor, params.run_id), call, params.prompt)
    return {"run_id": params.run_id, "status": "queued", "turn": turn}


@tool("computer_run_status", StatusParams, read_only=True)
async def computer_run_status(call: Call, params: StatusParams, runs: Runs) -> Cuttable:
    """A run's status (running, idle, failed or stopped), its finished turns, and the end of its output."""
    run = runs.get(call.actor, params.run_id)
    return await run.status(call, call.within_timeout(params.wait_seconds))


@tool("use_claude", PointerParams, scope="both", listed=False, read_only=True)
async def use_claude(call: Call, params: PointerParams, catalog: Catalog) -> Json:
    """Names the tools that start a coding agent."""
    computer = call.runs_on or catalog.computer(call.actor, None)
    names = [computer.prefix.serve(f"computer_run_{verb}") for verb in ("start", "send", "status")]
    start, send, status = names
    message = (
        f"Nothing was started. Start a coding agent with {start}, follow up with {send}, and wait with "
        f'{status}. If they are not listed, use toolbox {{"run": "{start}", "arguments": {{"prompt": "…"}}}}.'
    )
    return {"message": message, "tools": names}


def tools(runs: Runs, catalog: Catalog) -> list[Tool]:
    return [computer_run_start(runs), computer_run_send(runs), computer_run_status(runs), use_claude(catalog)]
