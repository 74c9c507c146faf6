"""The unlisted tools behind an AgentEnv driver's exec and data extensions, which meet the same rules."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import shlex
from typing import Annotated

from pydantic import AfterValidator, Base64Bytes, Field

from jumpseat.core.call import Call
from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Preview
from jumpseat.targets.base import Reader, Spawn
from jumpseat.targets.running import PIECE, spawned
from jumpseat.text import human_size
from jumpseat.tools.fields import MAX_PATH, Text

MAX_OUTPUT = 1024 * 1024
MAX_SECONDS = 3600
MAX_FILE = 5 * 1024 * 1024


def _in_home(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError("give a plain path relative to the home, such as data/a.csv")
    return path


class RunParams(Params):
    argv: list[Text] = Field(min_length=1)
    cwd: Text | None = None
    env: dict[Text, Text] | None = None
    timeout_s: float = Field(60, gt=0, le=MAX_SECONDS)

    def summary(self) -> str:
        return shlex.join(self.argv)

    def for_rules(self) -> dict[str, str]:
        """A shell's script is the command, as it is for `compute_exec`.

        Variables can change what a program does, so each is a part that an allowing rule must cover.
        """
        program, *rest = self.argv
        is_script = (
            program.rpartition("/")[2] in ("sh", "bash") and len(rest) == 2 and rest[0] in ("-c", "-lc")
        )
        return {"command": "\n".join([*self._assignments(), rest[1] if is_script else self.summary()])}

    async def preview(self, call: Call) -> Preview:
        return Preview(
            f"# in {self.cwd or '~'!r}\n{' '.join([*self._assignments(), self.summary()])}", "bash"
        )

    def _assignments(self) -> list[str]:
        return [f"{name}={shlex.quote(value)}" for name, value in (self.env or {}).items()]


@tool("agentenv_exec", RunParams, listed=False, same_as="compute_exec", status_key="exit_code")
async def run(call: Call, params: RunParams) -> Json:
    """Run a program for an AgentEnv framework."""
    spawn = Spawn(params.argv, cwd=params.cwd or "~", env=params.env or {})
    try:
        async with spawned(await call.target(), spawn) as process:
            process.close_stdin()
            timed_out, reading = True, asyncio.gather(_head(process.stdout), _head(process.stderr))
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(params.timeout_s):
                        await process.wait()
                    timed_out = False
                if timed_out:
                    await process.kill()
                out, err = await reading
            finally:
                reading.cancel()
            status = (await process.wait()).status
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        message = f"Cannot run {params.argv[0]!r:.200}: {error.strerror} ({error.filename})."
        raise JumpseatError("invalid_argument", message) from None
    if status is None:
        raise JumpseatError("target_unavailable", "The computer was lost, so the outcome is unknown.")
    return {
        "exit_code": None if timed_out else status,
        "stdout": out[:MAX_OUTPUT].decode(errors="replace"),
        "stderr": err[:MAX_OUTPUT].decode(errors="replace"),
        "truncated": max(len(out), len(err)) > MAX_OUTPUT,
        "timed_out": timed_out,
    }


async def _head(reader: Reader) -> bytes:
    head = bytearray()
    while piece := await reader.read(PIECE):
        head += piece[: MAX_OUTPUT + 1 - len(head)]
    return bytes(head)


class FileParams(Params):
    path: Annotated[Text, Field(max_length=MAX_PATH), AfterValidator(_in_home)]

    def summary(self) -> str:
        return f"~/{self.path}"

    def for_rules(self) -> dict[str, str]:
        return {"path": f"~/{self.path}"}


class AddParams(FileParams):
    data: Base64Bytes

    async def preview(self, call: Call) -> Preview:
        return Preview(f"Write {human_size(len(self.data))} to ~/{self.path}")


@tool("agentenv_add_file", AddParams, listed=False, same_as="compute_write_file")
async def add_file(call: Call, params: AddParams) -> Json:
    """Write a file in the home for an AgentEnv framework."""
    if len(params.data) > MAX_FILE:
        raise _too_large(params.path)
    await (await call.target()).write(f"~/{params.path}", params.data)
    return {"path": params.path, "bytes": len(params.data)}


@tool("agentenv_get_file", FileParams, read_only=True, listed=False, same_as="compute_read_file")
async def get_file(call: Call, params: FileParams) -> Json:
    """Read a file in the home for an AgentEnv framework. One that is gone has no data."""
    try:
        data = await (await call.target()).read(f"~/{params.path}", 0, MAX_FILE + 1)
    except FileNotFoundError:
        return {"path": params.path}
    if len(data) > MAX_FILE:
        raise _too_large(params.path)
    return {"path": params.path, "data": base64.b64encode(data).decode()}


def _too_large(path: str) -> JumpseatError:
    return JumpseatError(
        "limit_exceeded", f"{path} is larger than 5 MiB.", hint="Give it with a mount instead."
    )


TOOLS = (run, add_file, get_file)
