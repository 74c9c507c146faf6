"""Imports asciicast v1, v2 and v3 as a session with one shell."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from jumpseat.journal import casts, layout
from jumpseat.journal.builder import Builder
from jumpseat.journal.imports.values import JsonValues, modified, refusal
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ComputerInfo, Json, ShellInfo
from jumpseat.text import one_line

MAX_DURATION = 10 * 366 * 86400
COMPUTER = "terminal"
SHELL = "sh-1"
_CHUNK = 64 << 10  # a longer event is split, so that seeking has places to stop at


def is_event(value: object) -> bool:
    return isinstance(value, list) and len(value) >= 3 and isinstance(value[1], str)


def convert(header: Json, values: Iterator[Any], source: JsonValues, builder: Builder, path: Path) -> None:
    version = _number(header["version"])
    if version not in (1, 2, 3):
        named = one_line(str(header["version"]), 20)
        raise refusal(f"it is in version {named} of its format, and Jumpseat reads asciicast v1, v2 and v3")
    cols, rows = _size(header)
    if version == 1:
        if not isinstance(header.get("stdout"), list):
            raise refusal("it is an asciicast v1 with no `stdout` list")
        values = map(_from_v1, header["stdout"])
    start = _start(header, path)
    names = header.get("title"), header.get("command"), path.name
    title = one_line(next(name for name in names if name and isinstance(name, str)))
    shell = ShellInfo(id=SHELL, computer=COMPUTER, title=title, actor="person", cols=cols, rows=rows)
    label = f"asciicast v{version:.0f}"
    computer = ComputerInfo(name=COMPUTER, kind="local", prefix="", label=label, status="ready")
    builder.event(ev.SessionStarted(path.name), start)
    builder.event(ev.ComputerChanged(computer), start)
    builder.event(ev.ShellChanged(shell), start)
    builder.begin(SHELL, (cols, rows), title, casts.Own(time=start, scrollback=casts.DEFAULT_SCROLLBACK))
    elapsed = 0.0
    clock = first = round(start * 1e6)
    for value in values:
        if isinstance(value, dict) and "version" in value:
            raise refusal(
                f"line {source.line} starts a second recording",
                "Split the file there, or join the two with `asciinema cat`.",
            )
        if not is_event(value) or (seconds := _number(value[0])) is None:
            source.skip("is not an asciicast event")
            continue
        elapsed = max(elapsed, seconds) if version == 2 else elapsed + max(0.0, seconds)
        if elapsed > MAX_DURATION:
            raise refusal(f"the event on line {source.line} comes over 10 years after the start")
        clock = first + round(elapsed * 1e6)
        code, data = value[1:3]
        if code == "x":
            with contextlib.suppress(ValueError):
                shell = replace(shell, exit_code=int(str(data)[:10]))
        elif code not in ("o", "r", "m"):
            continue  # input is left out on purpose: it holds whatever was typed at a password prompt
        elif not isinstance(data, str):
            source.skip("has data that is not text")
        elif code == "o":
            for at in range(0, len(data), _CHUNK):
                builder.output(SHELL, clock, code, data[at : at + _CHUNK])
        elif code == "m":
            builder.event(ev.Bookmarked(text=one_line(data) or "marker", computer=COMPUTER), clock / 1e6)
        elif new := casts.parse_size(data):
            builder.output(SHELL, clock, code, f"{new[0]}x{new[1]}")
            shell = replace(shell, cols=new[0], rows=new[1])
            builder.event(ev.ShellChanged(shell), clock / 1e6)
        elif re.fullmatch(r"[1-9][0-9]*x[1-9][0-9]*", data):
            raise _too_large(f"line {source.line} resizes the terminal to {data[:40]}")
        else:
            source.skip("is not a resize to COLSxROWS")
    builder.event(ev.ShellChanged(replace(shell, status="closed")), clock / 1e6)


def _from_v1(value: Any) -> Any:
    return [value[0], "o", value[1]] if isinstance(value, list) and len(value) > 1 else value


def _size(header: Json) -> tuple[int, int]:
    term = header.get("term")
    term = term if isinstance(term, dict) else {}
    cols = _number(term.get("cols", header.get("width")))
    rows = _number(term.get("rows", header.get("height")))
    if cols is None or rows is None or cols < 0 or rows < 0 or cols % 1 or rows % 1:
        raise refusal("its header gives no size: `width` and `height`, or `term.cols` and `term.rows` in v3")
    if cols > layout.MAX_COLS or rows > layout.MAX_ROWS:
        raise _too_large(f"its terminal is {cols:g}x{rows:g}")
    # A recorder that ran without a terminal writes 0x0.
    return int(cols) or 80, int(rows) or 24


def _too_large(cause: str) -> Exception:
    return refusal(f"{cause}, and the limit is {layout.MAX_COLS}x{layout.MAX_ROWS}", code="limit_exceeded")


def _start(header: Json, path: Path) -> float:
    stamp = _number(header.get("timestamp")) or 0
    seconds = stamp / 1000 if stamp > 1e11 else stamp
    return float(int(seconds if 0 < seconds < 1e11 else modified(path)))


def _number(value: object) -> float | None:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with contextlib.suppress(ValueError, OverflowError):
            number = float(value)
            return number if number == number else None
    return None
