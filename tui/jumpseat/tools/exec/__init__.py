"""`compute_exec`: one command, however long it takes."""

from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.core.operations import Operations
from jumpseat.core.outputs import PAGE, Capture, StreamName, whole_lines
from jumpseat.core.results import Answer, Cuttable
from jumpseat.core.tool import Params, tool
from jumpseat.protocol.records import Json, Preview, Subject
from jumpseat.tools.exec.command import DEFAULT_WAIT_SECONDS, Command
from jumpseat.tools.fields import Text

MAX_WAIT_SECONDS = 3600
_ENDING_SECONDS = 5  # how long a cancelled operation is waited for, at least


class ExecParams(Params):
    command: Text | None = None
    workdir: Text | None = None
    timeout_seconds: float | None = Field(None, ge=0, description="Kills it then; not on a sandbox")
    wait_seconds: float = Field(DEFAULT_WAIT_SECONDS, ge=0, le=MAX_WAIT_SECONDS)
    operation_id: str | None = Field(None, description="Instead of command: wait for this one")
    cancel: bool = Field(False, description="With operation_id: end it")
    output_id: str | None = Field(None, description="Instead of command: page through long output")
    stream: StreamName = "stdout"
    offset: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if sum(map(bool, (self.command, self.operation_id, self.output_id))) != 1:
            raise ValueError("Give exactly one of command, operation_id and output_id")
        if self.cancel and not self.operation_id:
            raise ValueError("Give cancel with the operation_id of what is to end")
        return self

    def summary(self) -> str:
        if self.operation_id:
            return f"{'cancel' if self.cancel else 'wait for'} {self.operation_id}"
        if self.output_id:
            return f"read the {self.stream} of {self.output_id} from byte {self.offset}"
        return describe_command(self.command or "", self.workdir)

    def changes(self) -> bool:
        return bool(self.command) or self.cancel

    def only_waits(self) -> bool:
        return not self.command

    def for_rules(self) -> dict[str, str]:
        return {"command": self.command} if self.command else {}

    def acts_on(self) -> Subject:
        if self.output_id:
            return Subject(kind="output", id=self.output_id)
        return Subject(kind="operation", id=self.operation_id) if self.operation_id else Subject()

    async def preview(self, call: Call) -> Preview:
        return preview_command(self.command or "", self.workdir)


def describe_command(command: str, workdir: str | None) -> str:
    return f"{command[:400].strip()}  (in {workdir})" if workdir else command[:400].strip()


def preview_command(command: str, workdir: str | None) -> Preview:
    return Preview(f"# in {workdir!r}\n{command}" if workdir else command, language="bash")


@tool("compute_exec", ExecParams, scope="both", status_key="exit_code")
async def compute_exec(call: Call, params: ExecParams, operations: Operations) -> Answer:
    """Run one bash command, with no terminal, input or kept state (for those use compute_shell). One that
    outlasts wait_seconds goes on: you get an operation_id, and the result in the notices of a later call.
    If you need it, wait with operation_id before you end your turn.
    """
    if params.operation_id:
        return await _follow(call, params.operation_id, params, operations)
    if params.output_id:
        output = operations.outputs.get(call.actor, params.output_id)
        return await _page(output.streams[params.stream], params.stream, params.offset)
    command = Command(call, params.command or "", params.workdir, operations.outputs)
    return await command.run(wait=params.wait_seconds, timeout=params.timeout_seconds or None)


async def _follow(call: Call, id: str, params: ExecParams, operations: Operations) -> Answer:
    seconds = params.wait_seconds
    if params.cancel:
        operations.get(call.actor, id).call.stop("A person" if call.actor.role == "person" else "The agent")
        seconds = max(seconds, _ENDING_SECONDS)
    return await operations.wait(call.actor, id, call.within_timeout(seconds))


async def _page(capture: Capture, stream: StreamName, offset: int) -> Cuttable:
    data, end = await capture.read(offset), capture.pageable

    def cut(most: int) -> Json:
        is_last = offset + len(data[:most]) >= end
        shown = data if is_last else whole_lines(data[:most])
        page = {stream: shown.decode(errors="replace"), "offset": offset, "size": capture.size}
        return page if is_last else page | {"next_offset": offset + len(shown)}

    return Cuttable(cut, PAGE)
