"""Pictures with words in them, and a tesseract that writes down its runs."""

import io
import os
import shlex

from PIL import Image, ImageDraw, ImageFont

from jumpseat.protocol.desktop import Frame
from support.parts import need

SIZE = (420, 260)


def lettered(*lines, paint=None):
    """A frame with a line of black text every 80 pixels. `paint(pen, font)` adds to it."""
    image, file = Image.new("RGB", SIZE, "white"), io.BytesIO()
    pen, font = ImageDraw.Draw(image), ImageFont.truetype("DejaVuSans.ttf", 14)
    for number, line in enumerate(lines):
        pen.text((20, 20 + 80 * number), line, "black", font)
    if paint:
        paint(pen, font)
    image.save(file, "PNG")
    return Frame(*SIZE, image=file.getvalue())


def recognised(frame):
    return [words.text for words in frame.text.recognised] if frame.text else []


class Tesseract:
    """Stands before the real one on the PATH. While `stalled` exists, a run does not get on."""

    def __init__(self, folder, monkeypatch):
        self._log, self.stalled, program = folder / "runs", folder / "stalled", folder / "tesseract"
        self._log.touch()
        log, stalled, real = (shlex.quote(str(path)) for path in (self._log, self.stalled, need("tesseract")))
        program.write_text(
            f'#!/bin/sh\necho $$ >>{log}\nwhile [ -e {stalled} ]; do sleep 0.05; done\nexec {real} "$@"\n'
        )
        program.chmod(0o700)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    @property
    def runs(self):
        """Their process ids."""
        return [int(pid) for pid in self._log.read_text().split()]
