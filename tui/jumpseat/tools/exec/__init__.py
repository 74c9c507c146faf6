"""`compute_exec`: one command, however long it takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from jumpseat.protocol.records import Json, Preview, ToolResult
from jumpseat.tools.base import Params, tool
from jumpseat.tools.exec.capture import Outputs, StreamName
from jumpseat.tools.exec.command import DEFAULT_WAIT_SECONDS, Command
from jumpseat.tools.fields import Text

if TYPE_CHECKING:
    from jumpseat.daemon.callers import Caller
    from jumpseat.daemon.calls import Call
    from jumpseat.daemon.hub import Hub

MAX_WAIT_SECONDS = 3600


class ExecParams(Params):
    command: Text | None = None
    workdir: Text | None = None
    timeout_seconds: float | None = Field(None, gt=0, description="Kills it then; not on a sandbox")
    wait_seconds: float = Field(DEFAULT_WAIT_SECONDS, ge=0, le=MAX_WAIT_SECONDS)
    operation_id: str | None = Field(None, description="Instead of command: wait for this one")
    output_id: str | None = Field(None, description="Instead of command: page through long output")
    stream: StreamName = "stdout"
    offset: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if sum(map(bool, (self.command, self.operation_id, self.output_id))) != 1:
            raise ValueError("Give exactly one of command, operation_id and output_id")
        return self

    def summary(self) -> str:
        if self.operation_id:
            return f"wait for {self.operation_id}"
        if self.output_id:
            return f"read the {self.stream} of {self.output_id} from byte {self.offset}"
        return describe_command(self.command or "", self.workdir)

    def changes(self) -> bool:
        return bool(self.command)

    def only_waits(self) -> bool:
        return not self.command

    def subjects(self) -> dict[str, str]:
        return {"command": self.command} if self.command else {}

    def locate(self, hub: Hub, caller: Caller) -> str | None:
        if self.output_id:
            return hub.service(Outputs).get(caller, self.output_id).computer
        if self.operation_id and (place := hub.operations.get(caller, self.operation_id).call.place):
            return None if place.removed else place.name
        return None

    async def preview(self, call: Call) -> Preview:
        return preview_command(self.command or "", self.workdir)


def describe_command(command: str, workdir: str | None) -> str:
    return f"{command[:400].strip()}  (in {workdir})" if workdir else command[:400].strip()


def preview_command(command: str, workdir: str | None) -> Preview:
    return Preview(f"# in {workdir!r}\n{command}" if workdir else command, "bash")


@tool("compute_exec", ExecParams, scope="both")
async def compute_exec(call: Call, params: ExecParams) -> Json | ToolResult:
    """Run one bash command, with no terminal, input or kept state (for those use compute_shell). One that
    outlasts wait_seconds goes on: you get an operation_id, and later the result by itself. Do not poll.
    """
    if params.operation_id:
        return await call.hub.operations.wait(call.caller, params.operation_id, params.wait_seconds)
    if params.output_id:
        capture = call.hub.service(Outputs).get(call.caller, params.output_id).streams[params.stream]
        data, following = await capture.page(params.offset)
        page = {params.stream: data.decode(errors="replace"), "offset": params.offset, "size": capture.size}
        return page if following is None else page | {"next_offset": following}
    command = Command(call, params.command or "", params.workdir)
    return await command.run(wait=params.wait_seconds, timeout=params.timeout_seconds)


TOOLS = (compute_exec,)
