"""Takes the README's picture of the real demo: `.venv/bin/python scripts/picture.py [FILE]`.

It needs what `scripts/test` installs: tmux, a sandbox, a desktop and the DejaVu fonts.
"""

import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.picture import picture  # noqa: E402
from support.tmux import Tmux  # noqa: E402
from support.waiting import until  # noqa: E402

MAX_BYTES = 150_000


def main(file: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "JUMPSEAT_HOME": home, "COLORTERM": "truecolor"}
        env.pop("NO_COLOR", None)
        with Tmux([sys.executable, "-m", "jumpseat", "demo"], cols=160, rows=40, env=env) as tmux:
            for step in ("FAIL", "bild_compute_exec", "Mark as paid", "1 call waits for you"):
                tmux.see(step)
            image = picture(tmux, size=14)
            tmux.press("q")
            until(lambda: tmux.value("pane_dead") == "1", tmux.screen)
    image.save(file, optimize=True)
    if file.stat().st_size > MAX_BYTES:
        image.quantize().save(file, optimize=True)
    print(f"{file}: {file.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "jumpseat.png")
