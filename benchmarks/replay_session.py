"""Generates the session that the replay benchmark opens."""

from __future__ import annotations

import io
import random
from pathlib import Path

from PIL import Image, ImageDraw

from jumpseat.core.results import json_result
from jumpseat.journal import blobs, casts
from jumpseat.journal.builder import Builder
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ComputerInfo, ShellInfo

FIRST_WORDS = "the first output"
START = 1_750_000_000.0
CALLS, FRAMES, OUTPUT, SECONDS = 10_000, 1_000, 100_000_000, 3600
COLS, ROWS = 120, 40
_SHELLS = {"sh-1": "desk", "sh-2": "build", "sh-3": "build"}
_WORDS = "src lib test util core parse token value index cache build link warning unused variable".split()  # noqa: SIM905


def generate(folder: Path, scale: float) -> None:
    """At scale 1: an hour, 10,000 calls, 1,000 frames and 100 MB of output, a tenth of it full-screen."""
    chance = random.Random(1)
    lines = [_line(chance) for _ in range(5000)]
    redraws = [_redraw(chance) for _ in range(50)]
    calls = round(CALLS * scale)
    written = {"lines": 0, "redraws": 0}
    with Builder(folder) as builder:
        builder.event(ev.SessionStarted("benchmark"), START)
        for name, desktop in (("desk", "live"), ("build", "none")):
            builder.event(
                ev.ComputerChanged(ComputerInfo(name, "sandbox", f"{name}_", "", "ready", None, desktop)),
                START,
            )
        for shell, computer in _SHELLS.items():
            builder.begin(shell, (COLS, ROWS), "bash", casts.Own(START, casts.DEFAULT_SCROLLBACK))
            builder.event(ev.ShellChanged(ShellInfo(shell, computer, "bash", "agent", COLS, ROWS)), START)
            builder.output(shell, round(START * 1e6), "o", FIRST_WORDS + "\r\n")
        for number in range(calls):
            time, id = START + number * SECONDS / CALLS, f"c-{number}"
            shell = chance.choice(list(_SHELLS))
            command = " ".join(chance.choices(_WORDS, k=5))
            arguments = {"op": "write", "session_id": shell, "chars": command + "\n"}
            tool, summary = "compute_shell", f'{shell} write "{command}"'
            builder.event(
                ev.CallStarted(id, _SHELLS[shell], tool, tool, "agent", "agent", summary, arguments), time
            )
            # Output comes in pieces from one line to a whole read of a flood.
            kind, share = ("redraws", 0.1) if number % 20 == 19 else ("lines", 0.9)
            pieces = []
            while number and written[kind] < share * OUTPUT * (number + 1) / CALLS:
                count = chance.choice((1, 1, 1, 3, 10, 40, 200)) if chance.random() > 0.004 else 3000
                at = chance.randrange(len(lines) - count)
                pieces.append(
                    chance.choice(redraws) if kind == "redraws" else "".join(lines[at : at + count])
                )
                written[kind] += len(pieces[-1])
            if kind == "redraws":
                pieces = ["\x1b[?1049h", *pieces, "\x1b[?1049l"]
            for index, piece in enumerate(pieces):
                builder.output(shell, round((time + 0.3 * index / len(pieces)) * 1e6), "o", piece)
            if number % (CALLS // FRAMES) == 0:
                builder.event(
                    ev.FrameRecorded("desk", blobs.put(folder, _frame(number)), 1280, 800), time + 0.3
                )
            result = json_result({"session_id": shell, "status": "alive", "output": "".join(pieces)[-600:]})
            error = "timeout: It took too long." if number % 97 == 96 else None
            builder.event(ev.CallFinished(id, "error" if error else "ok", 300, error, result), time + 0.3)


def _line(chance: random.Random) -> str:
    path, words = (
        "/".join(chance.choices(_WORDS, k=3)),
        " ".join(chance.choices(_WORDS, k=chance.randrange(12))),
    )
    level = chance.choice(("", "", "\x1b[1;35mwarning:\x1b[0m ", "\x1b[32mok\x1b[0m "))
    return f"{path}.c:{chance.randrange(999)}: {level}{words}\r\n"


def _redraw(chance: random.Random) -> str:
    def row(y: int) -> str:
        cells = (f"\x1b[3{chance.randrange(8)}m{chance.choice(_WORDS):<11}" for _ in range(10))
        return f"\x1b[{y};1H{''.join(cells)}\x1b[0m\x1b[K"

    return "".join(map(row, range(1, ROWS + 1)))


def _frame(number: int) -> bytes:
    image = Image.new("RGB", (1280, 800), (235, 238, 242))
    pen = ImageDraw.Draw(image)
    pen.rectangle((number % 900, 100, number % 900 + 300, 500), (40, 90, 160))
    pen.text((20, 20), f"frame {number}", (0, 0, 0))
    data = io.BytesIO()
    image.save(data, "JPEG", quality=70)
    return data.getvalue()
