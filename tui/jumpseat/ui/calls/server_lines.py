"""Draws what an attached server printed or logged."""

from __future__ import annotations

from collections.abc import Sequence

from textual.content import Content

from jumpseat.protocol.records import ServerLine
from jumpseat.text import printable

_STYLES = {"warning": "$warning", **dict.fromkeys(("error", "critical", "alert", "emergency"), "$error")}


def server_line(line: ServerLine, width: int) -> Content:
    label = f"{printable(line.label):<{width}} "
    return Content.assemble(
        (label, _STYLES.get(line.level, "$text-muted")), printable(line.text).expandtabs(4)
    )


def server_lines(lines: Sequence[ServerLine]) -> Content:
    width = max((len(line.label) for line in lines), default=0)
    return Content("\n").join(server_line(line, width) for line in lines)
