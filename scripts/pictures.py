"""Follows the tutorial in tmux, and takes its pictures and the README's GIF.

Run it with .venv/bin/python, once scripts/test has installed what it needs.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.picture import picture  # noqa: E402
from support.tmux import Tmux  # noqa: E402
from support.tutorial import Reader  # noqa: E402

STILLS = ("edit", "held", "undo", "takeover", "inspect", "replay")
# The GIF's frames, and the seconds for which each shows.
FRAMES = {"page": 2.5, "held": 3, "review": 2.5, "paid": 2, "mistake": 2.5, "undo": 3, "undone": 3}
# What the demo's agent does by itself after each of these moments, and the words that show that it has.
UNPROMPTED = {
    "started": {"edit": "(100 - discount_percent)", "page": "MARCH-204  "},
    "allowed": {"paid": "Status: paid"},
}
PAUSE_SECONDS = 2.5  # between the agent's calls
SETTLING_SECONDS = 0.6


def take_pictures() -> dict[str, Image.Image]:
    taken = {}

    def look(name: str, tmux: Tmux) -> None:
        for later, words in UNPROMPTED.get(name, {}).items():
            tmux.see(words)
            look(later, tmux)
        if name not in UNPROMPTED:
            time.sleep(SETTLING_SECONDS)
            taken[name] = picture(tmux)

    # Its path shows in a traceback.
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        env = {**os.environ, "JUMPSEAT_HOME": f"{folder}/home", "COLORTERM": "truecolor"}
        env.pop("NO_COLOR", None)
        try:
            Reader(Path(folder), env, look).follow(1, 2, 3, pause=PAUSE_SECONDS)
        finally:
            subprocess.run([sys.executable, "-m", "jumpseat", "daemon", "stop"], env=env, capture_output=True)
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs", help="default: docs")
    folder = parser.parse_args().folder
    (folder / "tutorial").mkdir(parents=True, exist_ok=True)
    taken = {
        name: image.quantize(method=Image.Quantize.FASTOCTREE) for name, image in take_pictures().items()
    }
    for name in STILLS:
        taken[name].save(folder / "tutorial" / f"{name}.png", optimize=True)
    first, *rest = (taken[name] for name in FRAMES)
    durations = [1000 * seconds for seconds in FRAMES.values()]
    first.save(folder / "jumpseat.gif", save_all=True, append_images=rest, duration=durations, loop=0)
    print(f"Wrote {folder / 'jumpseat.gif'}, and {len(STILLS)} pictures in {folder / 'tutorial'}.")


if __name__ == "__main__":
    main()
