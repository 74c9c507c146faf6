"""The workstation names: `computer_exec` and its kin, as adapters over the compute tools."""

from __future__ import annotations

import hashlib
import posixpath
from dataclasses import replace

from pydantic import Field

from jumpseat.core.call import Call
from jumpseat.core.outputs import Outputs
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import Params, Tool, tool
from jumpseat.protocol.records import Json, Preview, Subject
from jumpseat.tools.exec import describe_command, preview_command
from jumpseat.tools.exec.command import Command
from jumpseat.tools.fields import Text
from jumpseat.tools.files import PathParams, compute_read_file, compute_write_file
from jumpseat.tools.view import read_image

MAX_ATTACHMENT = 10 * 1024 * 1024


class CommandParams(Params):
    command: Text = Field(min_length=1)
    working_directory: Text | None = Field(None, description="Default: the first mount, else home")

    def summary(self) -> str:
        return describe_command(self.command, self.working_directory)

    def for_rules(self) -> dict[str, str]:
        return {"command": self.command}

    async def preview(self, call: Call) -> Preview:
        return preview_command(self.command, self.working_directory)


class OnComputer(Params):
    computer: str | None = Field(None, description="Its name; a prefix says it already")
    located_by = "computer"

    def acts_on(self) -> Subject:
        return Subject(id=self.computer or None)


class AttachParams(OnComputer, PathParams):
    filename: str | None = Field(None, max_length=255, description="The name to show; default: the file's")


@tool("computer_exec", CommandParams, same_as="compute_exec", status_key="exit_code")
async def computer_exec(call: Call, params: CommandParams, outputs: Outputs) -> Cuttable:
    """Run one bash command. One that takes over 30 s goes on, and its result is in the notices of a later
    call. If you need it, wait with compute_exec and the operation_id before you end your turn.
    """
    answer = await Command(call, params.command, params.working_directory, outputs).run()

    def cut(most: int) -> Json:
        result = answer.cut(most)
        cause, success = result.pop("cause"), result.pop("success")
        ending = "completed" if success else "failed"
        return result | {"status": ending if cause == "ok" else cause}

    return Cuttable(cut, answer.most)


@tool("computer_attach_file", AttachParams, read_only=True)
async def computer_attach_file(call: Call, params: AttachParams) -> Json:
    """Show the person an image file (PNG, JPEG, GIF or WebP, up to 10 MB), and keep it in the recording.
    To see it yourself, use compute_view.
    """
    observation = call.computer.observe()
    data, mime = await read_image(await call.target(), params.path, MAX_ATTACHMENT)
    if blob := await observation.store(data):
        call.pictures["attachment"] = blob
    return {
        "success": True,
        "media_id": blob,
        "content_type": mime,
        "filename": params.filename or posixpath.basename(params.path),
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
    }


def tools(outputs: Outputs) -> list[Tool]:
    return [
        computer_exec(outputs),
        _renamed(compute_read_file(), "computer_read_file", "Read a text file, given its absolute path."),
        _renamed(compute_write_file(), "computer_write_file", "Write a whole file, given its absolute path."),
        computer_attach_file(),
    ]


def _renamed(original: Tool, name: str, description: str) -> Tool:
    return replace(original, name=name, description=description, scope="prefixed", same_as=original.name)
