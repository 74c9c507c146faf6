"""`compute_read_file` and `compute_write_file`."""

from __future__ import annotations

import asyncio

from pydantic import Field

from jumpseat.bulk import shown
from jumpseat.core.call import Call
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Preview
from jumpseat.targets.base import Target
from jumpseat.text import human_size, whole_characters
from jumpseat.tools.fields import PathText
from jumpseat.tools.files import diff
from jumpseat.tools.files.access import changing, links_note, refuse_special, refuse_twin
from jumpseat.tools.files.content import UNREADABLE, Encoding, first_invalid
from jumpseat.tools.files.lines import read_lines

MAX_READ_KB = 32
_LARGEST_COMPARED = 1024 * 1024


class PathParams(Params):
    path: PathText

    def summary(self) -> str:
        return self.path

    def for_rules(self) -> dict[str, str]:
        return {"path": self.path}


class ReadParams(PathParams):
    start_line: int = Field(1, ge=1)
    num_lines: int | None = Field(None, ge=1)
    max_kb: int = Field(MAX_READ_KB, ge=1, le=MAX_READ_KB)

    def summary(self) -> str:
        if self.num_lines is not None:
            return f"{self.path}, lines {self.start_line} to {self.start_line + self.num_lines - 1}"
        return f"{self.path}, from line {self.start_line}" if self.start_line > 1 else self.path


class WriteParams(PathParams):
    content: str

    def summary(self) -> str:
        return f"{self.path} ({human_size(len(self.content.encode()))})"

    async def preview(self, call: Call) -> Preview:
        target = await call.target()
        try:
            info = await target.stat(self.path)
        except FileNotFoundError:
            heading, before = f"Creates {self.path}", ""
        else:
            refuse_special(info, self.path)
            heading, before = f"Replaces all {human_size(info.size)} of {self.path}", ""
            if info.size <= _LARGEST_COMPARED:
                data = await target.read(self.path, 0, _LARGEST_COMPARED)
                before = "" if b"\0" in data else Encoding().decode(data)
        if len(self.content) > _LARGEST_COMPARED:
            start = self.content[: diff.MAX_DIFF]
            return Preview(f"{heading} with {len(self.content):,} characters, which start:\n{start}\n[…]")
        whole = [diff.Replacement(0, len(before), self.content)]
        return Preview(
            f"{heading}\n{await asyncio.to_thread(diff.unified, self.path, before, whole)}", "diff"
        )


@tool("compute_read_file", ReadParams, scope="both", read_only=True)
async def compute_read_file(call: Call, params: ReadParams) -> Cuttable:
    """Read a text file, or a range of its lines. If truncated, go on from next_line."""
    target = await call.target()
    return await read_lines(target, params.path, params.start_line, params.num_lines, params.max_kb * 1024)


@tool("compute_write_file", WriteParams, scope="both")
async def compute_write_file(call: Call, params: WriteParams) -> Json:
    """Create or replace a whole file, with its parent folders. To change a part, use compute_edit."""
    target, data = await call.target(), params.content.encode()
    async with changing(call, params.path) as real:
        await refuse_twin(target, params.path)
        if UNREADABLE in params.content:
            await _refuse_lost_letters(target, params.path)
        try:
            left_behind = await target.write(params.path, data)
        except OSError as error:
            try:
                refuse_special(await target.stat(params.path), params.path)
            except (NotADirectoryError, FileNotFoundError):
                if isinstance(error, NotADirectoryError | FileExistsError):
                    message = f"{params.path} cannot be made, since a part of that path is a file."
                    raise JumpseatError("invalid_argument", message, hint="Give another path.") from None
            raise
    return {"path": shown(real), "bytes": len(data), **links_note(left_behind)}


async def _refuse_lost_letters(target: Target, path: str) -> None:
    """Refuses to write what a read showed as U+FFFD over the bytes that it stood for."""
    try:
        data = await target.read(path, 0, _LARGEST_COMPARED)
    except OSError:
        return  # It is new, or the write will say what is wrong.
    text = await asyncio.to_thread(Encoding().decode, whole_characters(data))
    if b"\0" not in data and first_invalid(text) is not None:
        raise JumpseatError(
            "invalid_argument",
            f"{path} is not UTF-8, and content has U+FFFD, which would be written over its letters.",
            hint="Change it with compute_edit, or first convert it with compute_exec (iconv).",
        )
