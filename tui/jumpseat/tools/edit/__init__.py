"""`compute_edit`: replace one piece of a file, and leave every other byte as it is."""

from __future__ import annotations

import asyncio
from typing import NamedTuple, Self

from pydantic import model_validator

from jumpseat.bulk import shown
from jumpseat.core.call import Call
from jumpseat.core.tool import tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Preview
from jumpseat.tools.edit import foreign
from jumpseat.tools.edit.matching import Match, match
from jumpseat.tools.files import PathParams, diff
from jumpseat.tools.files.access import changing, links_note, read_whole
from jumpseat.tools.files.content import Encoding

MAX_FILE = 16 * 1024 * 1024
MAX_LINES = 500_000
_TOO_LARGE = "Change it with compute_exec (sed, patch)."


class Edited(NamedTuple):
    data: bytes
    match: Match
    diff: str


def edit(data: bytes, path: str, old: str, new: str, everywhere: bool = False) -> Edited:
    encoding = Encoding.of(data, path, len(data))
    try:
        text = encoding.decode(data)
    except UnicodeDecodeError:
        message = f"{path} starts as {encoding.name} and does not go on so."
        raise JumpseatError("invalid_argument", message, hint=_TOO_LARGE) from None
    if text.count("\n") > MAX_LINES:
        raise JumpseatError("limit_exceeded", f"{path} has more than {MAX_LINES} lines.", hint=_TOO_LARGE)
    if encoding.mark and old.removeprefix("\ufeff"):
        old, new = old.removeprefix("\ufeff"), new.removeprefix("\ufeff")
    found = match(text, old, new, everywhere)
    foreign.check(path, encoding, text, found.replacements)
    changed = encoding.encode(diff.apply(text, found.replacements))
    return Edited(data=changed, match=found, diff=diff.unified(path, text, found.replacements))


class EditParams(PathParams):
    old_string: str
    new_string: str
    replace_all: bool = False

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.old_string:
            raise ValueError("old_string is empty; give the text to replace, or write the whole file")
        if self.old_string == self.new_string:
            raise ValueError("old_string and new_string are the same, so nothing would change")
        return self

    def summary(self) -> str:
        old, new = (text.strip()[:60] for text in (self.old_string, self.new_string))
        return f'{self.path}: {"every " if self.replace_all else ""}"{old}" → "{new}"'

    async def preview(self, call: Call) -> Preview:
        return Preview((await self.work_out(call)).diff, language="diff")

    async def work_out(self, call: Call) -> Edited:
        data = await read_whole(await call.target(), self.path, MAX_FILE, _TOO_LARGE)
        return await asyncio.to_thread(
            edit, data, self.path, self.old_string, self.new_string, self.replace_all
        )


@tool("compute_edit", EditParams, scope="both")
async def compute_edit(call: Call, params: EditParams) -> Json:
    """Replace old_string in a file, and get the diff. It must match one place, unless replace_all.
    Drift in white space and line endings is forgiven.
    """
    async with changing(call, params.path) as real:
        edited = await params.work_out(call)
        left_behind = await (await call.target()).write(real, edited.data) if edited.diff else 0
    count = len(edited.match.replacements)
    return {
        "path": shown(real),
        "replacements": count,
        "strategy": edited.match.strategy,
        "diff": edited.diff,
        **links_note(left_behind),
    }
