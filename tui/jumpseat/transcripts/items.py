"""What a transcript holds, whichever client wrote it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from jumpseat.protocol.records import FileChange, Json, Tokens

_MAIN_ARGUMENTS = ("command", "cmd", "file_path", "pattern", "url", "query", "description", "input")


class Prompt(NamedTuple):
    text: str


class Words(NamedTuple):
    text: str
    is_thought: bool = False


class Fault(NamedTuple):
    """The client's own, such as an error from the model's API."""

    text: str


class Use(NamedTuple):
    """A call of any tool. One of an MCP server's has the name `mcp__SERVER__TOOL`."""

    id: str
    tool: str
    arguments: Json
    command: str | None = None  # if it runs one in the client's own shell

    @property
    def subject(self) -> str:
        """What it is about, such as a command or a path."""
        given = (self.command, *map(self.arguments.get, _MAIN_ARGUMENTS))
        main = next((value for value in given if isinstance(value, str)), None)
        return main or json.dumps(self.arguments, ensure_ascii=False)


class Script(NamedTuple):
    """Code that calls tools. Its calls name `id`, and are items of their own."""

    id: str


class Result(NamedTuple):
    id: str  # its use's
    text: str
    is_error: bool = False
    exit_code: int | None = None
    edits: tuple[FileChange, ...] = ()


Item = Prompt | Words | Fault | Use | Script | Result | Tokens


def text_of(content: Any) -> str:
    """A string, or the blocks that stand for one."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = (block for block in content if isinstance(block, dict))
    return "\n".join(str(block["text"] if "text" in block else f"[{block.get('type')}]") for block in blocks)


def count_in(usage: Json, key: str) -> int:
    value = usage.get(key)
    return value if type(value) is int and 0 < value < 1 << 40 else 0


def status_of(value: object) -> int | None:
    """A file that has been through another program may spell 1 as 1.0 or "1"."""
    found = (
        re.fullmatch(r"(-?[0-9]{1,9})(\.0)?", str(value)) if isinstance(value, int | float | str) else None
    )
    return int(found[1]) if found else None


def edit(path: str, hunks: Iterable[str]) -> FileChange:
    """`hunks` are the lines of a unified diff, without their ends."""
    lines = list(hunks)
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    diff = "".join(f"{line}\n" for line in lines)
    return FileChange(path=path, change="modified", added=added, removed=removed, diff=diff)


def whole_file(path: str, content: str, *, is_new: bool) -> FileChange:
    """The edit that makes a file, or that deletes one."""
    lines = content.removesuffix("\n").split("\n") if content else []
    if is_new:
        diff = f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
        return FileChange(path=path, change="added", added=len(lines), diff=diff if lines else "")
    diff = f"@@ -1,{len(lines)} +0,0 @@\n" + "".join(f"-{line}\n" for line in lines)
    return FileChange(path=path, change="deleted", removed=len(lines), diff=diff if lines else "")
