"""What a search asks for."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from jumpseat.core.tool import Params
from jumpseat.tools.fields import Text

MAX_LINES = 2_000
MAX_CONTEXT = 100


class GrepParams(Params):
    pattern: Text = Field(description="Regex")
    path: Text | None = None
    glob: Text | None = Field(None, description="As in *.{ts,tsx}")
    type: Text | None = Field(None, description="As in py")
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    case_insensitive: bool = False
    fixed_string: bool = False
    multiline: bool = False
    include_ignored: bool = False
    context: int = Field(0, ge=0, le=MAX_CONTEXT)
    before: int | None = Field(None, ge=0, le=MAX_CONTEXT)
    after: int | None = Field(None, ge=0, le=MAX_CONTEXT)
    limit: int = Field(200, ge=1, le=MAX_LINES, description="Lines")
    offset: int = Field(0, ge=0)

    def summary(self) -> str:
        where = " ".join(filter(None, [self.path, self.glob, self.type and f"({self.type})"]))
        return f'"{self.pattern[:200]}" in {where or "the working folder"}'

    def for_rules(self) -> dict[str, str]:
        return {"path": self.path or "."}
