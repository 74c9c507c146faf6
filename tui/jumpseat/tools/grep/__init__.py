"""`compute_grep`: search files with ripgrep, within bounds of time and length."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field

from jumpseat.core.call import Call
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.base import Reader, Spawn, Target, gone
from jumpseat.targets.guest.files import expand
from jumpseat.targets.running import Tail, spawned
from jumpseat.tools.files.access import missing, refuse_special
from jumpseat.tools.grep import commands
from jumpseat.tools.grep.params import GrepParams

MAX_OUTPUT = 32 * 1024  # characters
MAX_SECONDS = 30
_LONGEST_LINE = 2_000  # bytes, with its path
_KEPT_ERRORS = 1_000


@dataclass
class _Found:
    lines: list[str] = field(default_factory=list)
    is_full: bool = False
    timed_out: bool = False
    failed: bool = False
    errors: str = ""


@tool("compute_grep", GrepParams, scope="both", read_only=True)
async def compute_grep(call: Call, params: GrepParams) -> Cuttable:
    """Search file contents with ripgrep. Skips binary files and what .gitignore names."""
    target = await call.target()
    path = await _start(target, params.path)
    notes = []
    try:
        found = await _search(target, commands.ripgrep(params, path), params)
    except FileNotFoundError:
        perl = not (await _search(target, ["grep", "-P", "-e", "x", "/dev/null"], params)).failed
        found = await _search(target, commands.grep(params, path, perl=perl), params)
        notes.append(commands.differences(params, perl=perl))
    # Status 2 also follows one unreadable file, and then the complaint starts with its path.
    if found.failed and not found.lines and not _is_about_a_file(found.errors, path):
        hint = "Correct it; for plain text, set fixed_string."
        raise JumpseatError("invalid_argument", f"The search failed: {found.errors}", hint=hint)
    if found.timed_out:
        notes.append(f"The search was stopped after {MAX_SECONDS} s; give a narrower path.")
    if found.failed:
        notes.append(f"Some files could not be read: {found.errors.splitlines()[-1]}")

    def cut(count: int) -> Json:
        has_more = found.is_full or count < len(found.lines)
        result: Json = {"output": "\n".join(found.lines[:count]), "truncated": has_more or found.timed_out}
        if has_more:
            result["next_offset"] = params.offset + count
        return result | {"note": " ".join(notes)} if notes else result

    return Cuttable(cut, len(found.lines))


def _is_about_a_file(errors: str, path: str) -> bool:
    return bool(errors) and any(f": {path}" in f": {line}" for line in errors.splitlines()[-1:])


async def _start(target: Target, path: str | None) -> str:
    if not path:
        return "./"
    try:
        info = await target.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise await missing(target, path) from None
    if info.kind != "folder":
        refuse_special(info, path)
    # A bare "-" would mean stdin.
    return "./-" if path == "-" else expand(path, target.home, "")


async def _search(target: Target, argv: list[str], params: GrepParams) -> _Found:
    found = _Found()
    async with spawned(target, Spawn(argv)) as process:
        process.close_stdin()
        errors = asyncio.create_task(Tail(_KEPT_ERRORS).follow(process.stderr))
        try:
            async with asyncio.timeout(MAX_SECONDS):
                await _collect(process.stdout, params, found)
                if not found.is_full:
                    status = (await process.wait()).status
                    if status is None:
                        raise gone()
                    found.failed, found.errors = status > 1, (await errors).strip() or f"status {status}"
                    return found
        except TimeoutError:
            found.timed_out = True
        finally:
            errors.cancel()
        await process.kill()
    return found


async def _collect(reader: Reader, params: GrepParams, found: _Found) -> None:
    unfinished, skip, size = b"", params.offset, 0
    while piece := await reader.read(64 * 1024):
        *lines, unfinished = (unfinished + piece).split(b"\n")
        unfinished = unfinished[: _LONGEST_LINE + 1]
        if params.output_mode == "count":
            lines = [line for line in lines if not line.endswith(b":0")]  # grep counts every file
        lines, skip = lines[skip:], max(0, skip - len(lines))
        for line in lines:
            text = line[:_LONGEST_LINE].decode(errors="replace").removeprefix("./").removesuffix("\r")
            size += len(text) + 1
            if len(found.lines) == params.limit or size > MAX_OUTPUT:
                found.is_full = True
                return
            found.lines.append(f"{text} [cut]" if len(line) > _LONGEST_LINE else text)
