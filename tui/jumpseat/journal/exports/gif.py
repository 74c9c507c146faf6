"""Writes a shell, with its computer's desktop beside it and the latest call below, as an animated GIF."""

from __future__ import annotations

import contextlib
import warnings
from bisect import bisect_right
from itertools import pairwise
from typing import IO

from PIL import GifImagePlugin, Image, ImageChops, ImageDraw
from wcwidth import wcswidth

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.journal.casts import parse_size, steps
from jumpseat.journal.exports.painting import BACKGROUND, CELL_HEIGHT, CELL_WIDTH, draw_row
from jumpseat.journal.index import Index
from jumpseat.journal.recording import Recording
from jumpseat.pictures import MAX_SCREEN_PIXELS, open_image
from jumpseat.protocol import events as ev
from jumpseat.protocol.failures import FAILED
from jumpseat.protocol.screen import REVERSE, Row, Span
from jumpseat.terminal.emulator import Emulator
from jumpseat.text import one_line

MAX_FRAMES = 1500  # a longer session is played faster
MIN_FRAME_SECONDS = 0.1
MAX_PAUSE_SECONDS = 2.0
MAX_COLS, MAX_ROWS = 300, 120  # a larger shell is cropped
_DESKTOP_BOX = (960, 600)
_MARGIN = 8


def write_gif(recording: Recording, computer: str | None, shell: str | None, out: IO[bytes]) -> int:
    """Returns how many desktop pictures it shows."""
    times, cols, rows = _changes(recording, shell)
    events = recording.events(0, recording.stored)
    frames = [e for e in events if isinstance(e, ev.FrameRecorded) and e.computer == computer]
    calls = [entry for entry in recording.log.values() if entry.computer == computer]
    begin = times[0] if times else recording.start
    times += [frame.time for frame in frames]
    times += [t for e in calls for t in (e.time, recording.after(e.id).time) if t >= begin]
    scene = _Scene(recording, cols, rows, desktop=bool(frames), caption=bool(calls))
    before = None
    with contextlib.closing(Index(recording)) as index:
        player = index.player(shell, whole=False) if shell else None
        for time, seconds in _schedule(sorted(times) or [recording.end]):
            moment = recording.at(time)
            if shell and player:
                scene.show_shell(player.go(recording.reach(shell, moment)))
            if at := bisect_right(frames, time, key=lambda frame: frame.time):
                scene.show_desktop(frames[at - 1])
            if gap := recording.gap_at(time, computer, shell):
                scene.say(f"not recorded: {gap}", failed=False)
            elif at := bisect_right(calls, time, key=lambda entry: entry.time):
                call = calls[at - 1]
                went_wrong = call.outcome in FAILED or call.ending is not None
                failed = went_wrong and recording.after(call.id).time <= time
                error = call.error if failed else ""
                scene.say(f"{call.actor} {call.tool} {call.summary} {error}", failed=failed)
            _write_frame(out, scene.image, before, seconds)
            before = scene.image.copy()
    out.write(b";")
    return len(scene.shown)


def _changes(recording: Recording, shell: str | None) -> tuple[list[float], int, int]:
    """When the shell changed, and the largest size it had."""
    times: list[float] = []
    cols = rows = 0
    for step in steps(recording.casts(shell) if shell else []):
        size = parse_size(step.data) if step.code == "r" else None
        if step.fresh:
            size = step.fresh.header.term.cols, step.fresh.header.term.rows
        if size:
            cols, rows = max(cols, size[0]), max(rows, size[1])
        if len(times) > 1 and step.place.clock / 1e6 - times[-2] < MIN_FRAME_SECONDS / 2:
            times.pop()
        times.append(step.place.clock / 1e6)
    return times, min(cols, MAX_COLS), min(rows, MAX_ROWS)


def _schedule(times: list[float]) -> list[tuple[float, float]]:
    """The moments to show, each with how long it stays."""
    pauses = [min(b - a, MAX_PAUSE_SECONDS) for a, b in pairwise(times)]
    spacing = MIN_FRAME_SECONDS
    if len(times) > MAX_FRAMES:
        spacing = max(spacing, sum(pauses) / (MAX_FRAMES - 1))
    shown, waited = [], 0.0
    for time, pause in zip(times, pauses, strict=False):
        waited += pause
        if waited >= spacing:
            shown.append((time, waited * MIN_FRAME_SECONDS / spacing))
            waited = 0.0
    return [*shown, (times[-1], MAX_PAUSE_SECONDS)]


def _write_frame(out: IO[bytes], image: Image.Image, before: Image.Image | None, seconds: float) -> None:
    """Frames are written one by one, since Pillow's own writer holds them all in memory."""
    box = (0, 0, *image.size)
    if before:
        box = ImageChops.difference(image, before).getbbox() or (0, 0, 1, 1)
    patch = image.crop(box).quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    if before is None:
        out.writelines(GifImagePlugin.getheader(patch.copy(), info={"loop": 0})[0])
    milliseconds = round(seconds * 100) * 10
    out.writelines(
        GifImagePlugin.getdata(patch, box[:2], duration=milliseconds, disposal=1, include_color_table=True)
    )


class _Scene:
    """The picture, of which each call redraws only what changed."""

    def __init__(self, recording: Recording, cols: int, rows: int, *, desktop: bool, caption: bool) -> None:
        self._recording, self._cols, self._rows = recording, cols, rows
        self._desktop_left = _MARGIN + (cols * CELL_WIDTH + _MARGIN if cols else 0)
        width = self._desktop_left + (_DESKTOP_BOX[0] + _MARGIN if desktop else 0)
        self._bottom = max(rows * CELL_HEIGHT, _DESKTOP_BOX[1] * desktop) + 2 * _MARGIN
        self._caption = caption
        self.image = Image.new("RGB", (width, self._bottom + CELL_HEIGHT * caption), BACKGROUND)
        self.shown: set[str] = set()
        self._drawn: dict[int, tuple[Row, int | None]] = {}
        self._frame: ev.FrameRecorded | None = None

    def show_shell(self, emulator: Emulator) -> None:
        rows = emulator.screen()
        for y in range(self._rows):
            cursor = emulator.cursor[0] if emulator.cursor_visible and emulator.cursor[1] == y else None
            line = rows[y] if y < len(rows) else Row(), cursor
            if self._drawn.get(y) != line:
                self._drawn[y] = line
                self.image.paste(draw_row(line[0], self._cols, cursor), (_MARGIN, _MARGIN + y * CELL_HEIGHT))

    def show_desktop(self, frame: ev.FrameRecorded) -> None:
        if frame is self._frame:
            return
        self._frame = frame
        area = Image.new("RGB", _DESKTOP_BOX, BACKGROUND)
        unreadable = JumpseatError, OSError, ValueError, SyntaxError, Image.DecompressionBombError
        with contextlib.suppress(*unreadable), warnings.catch_warnings(action="ignore"):
            data = blobs.get(self._recording.folder, frame.blob)
            picture = open_image(data, MAX_SCREEN_PIXELS).convert("RGB")
            picture.thumbnail(_DESKTOP_BOX)
            area.paste(picture)
            self.shown.add(frame.blob)
            scale = picture.width / max(1, frame.width)
            for x, y in frame.mark.points if frame.mark else ():
                ImageDraw.Draw(area).circle((x * scale, y * scale), 10, outline=(255, 64, 64), width=3)
        self.image.paste(area, (self._desktop_left, _MARGIN))

    def say(self, text: str, *, failed: bool) -> None:
        if self._caption:
            cols = self.image.width // CELL_WIDTH + 1
            text = " " + one_line(text, cols)
            cells = max(len(text), wcswidth(text))
            text += " " * (cols - cells)
            span = Span(text=text, cells=max(cols, cells), fg=1 if failed else 7, flags=REVERSE)
            self.image.paste(draw_row(Row((span,)), cols), (0, self._bottom))
