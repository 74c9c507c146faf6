"""Tells one viewer what has changed on a terminal since it last looked."""

from __future__ import annotations

from msgspec.structs import replace

from jumpseat.protocol.screen import Row, ScreenUpdate
from jumpseat.terminal.emulator import Emulator


class Viewer:
    """It compares the screen with the one it last sent, so `emulator` may be replaced at any time."""

    def __init__(self, emulator: Emulator) -> None:
        self.emulator = emulator
        self._rows: list[Row] = []
        self._last: ScreenUpdate | None = None  # without its rows

    def update(self) -> ScreenUpdate | None:
        """The changed rows, or None when nothing at all has changed."""
        emulator, last = self.emulator, self._last
        rows = emulator.screen()
        state = ScreenUpdate(
            cols=emulator.cols,
            rows=emulator.rows,
            changed={},
            cursor=emulator.cursor,
            cursor_visible=emulator.cursor_visible,
            top=emulator.top,
            oldest=emulator.oldest,
            modes=emulator.modes,
            title=emulator.title,
        )
        if last is None or (last.cols, last.rows) != (state.cols, state.rows):
            changed = dict(enumerate(rows))
        else:
            changed = {y: row for y, row in enumerate(rows) if row != self._rows[y]}
        self._rows, self._last = rows, state
        return replace(state, changed=changed) if changed or state != last else None
