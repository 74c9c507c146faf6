"""Finds out how the person's terminal can show pictures, without making anything wait for its answer."""

from __future__ import annotations

import fcntl
import os
import re
import struct
import termios
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from textual.app import App
from textual.signal import Signal

from jumpseat.ui.base_app import app_of
from jumpseat.ui.terminal import host

Method = Literal["kitty", "sixel", "blocks"]

USUAL_CELL = (10, 20)  # pixels, for a terminal that is set to show graphics but tells no size
MAX_CELL_PIXELS = 256

_ASK_KITTY = "\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\"
_ASK_CELL, _ASK_ATTRIBUTES, _ASK_SIXEL_COLOURS = "\x1b[16t", "\x1b[c", "\x1b[?1;1;0S"


class Graphics(NamedTuple):
    method: Method = "blocks"
    cell: tuple[int, int] = (1, 2)  # the pixels that a picture has in one cell
    colours: int = 1 << 24
    grey: bool = False


def worth_asking(environ: Mapping[str, str]) -> bool:
    """Multiplexers drop pictures, ssh is too slow for them, and some terminals print the question."""
    return not (
        any(name in environ for name in ("TMUX", "STY", "ZELLIJ", "SSH_CONNECTION", "SSH_TTY"))
        or environ.get("TERM", "").startswith(("screen", "tmux", "linux", "dumb"))
        or environ.get("TERM_PROGRAM") == "Apple_Terminal"
    )


class Probe:
    """Says half blocks until the terminal has answered, and publishes `changed` when it does."""

    def __init__(self, app: App[Any]) -> None:
        self.changed: Signal[None] = Signal(app, "graphics-changed")
        self._app = app
        self._host = host.host_of(app)
        self._asked = False
        self._offered: set[Method] = set()
        self._cell: tuple[int, int] | None = None
        self._sixel_colours = 256
        self._text_chosen: bool | None = None

    @property
    def draws_text(self) -> bool:
        """Whether a desktop's text is drawn as characters. Until a person chooses, it is in half blocks."""
        return self.graphics.method == "blocks" if self._text_chosen is None else self._text_chosen

    def switch_text(self) -> None:
        self._text_chosen = not self.draws_text
        self.changed.publish(None)

    @property
    def graphics(self) -> Graphics:
        app = self._app
        setting = app_of(app).settings.graphics
        if self._host is not None and setting != "blocks" and (setting != "auto" or worth_asking(os.environ)):
            self._ask(setting)
            cell, offered = _cell_of(self._host.fileno) or self._cell, self._offered
            if setting != "auto":
                cell, offered = cell or USUAL_CELL, {setting}
            if cell and "kitty" in offered:
                return Graphics(method="kitty", cell=cell, grey=app.no_color)
            if cell and "sixel" in offered:
                return Graphics(method="sixel", cell=cell, colours=self._sixel_colours, grey=app.no_color)
        return self.blocks

    @property
    def blocks(self) -> Graphics:
        app = self._app
        colours = {"truecolor": 1 << 24, "256": 256}.get(app.console.color_system or "truecolor", 16)
        return Graphics(colours=colours, grey=app.no_color)

    def _ask(self, setting: str) -> None:
        if not self._asked and self._host is not None:
            self._asked = True
            self._host.reply_listeners.append(self._heard)
            host.write(self._app, (_ASK_KITTY if setting == "auto" else "") + _ASK_CELL + _ASK_ATTRIBUTES)

    def _heard(self, reply: bytes) -> None:
        if reply.startswith(b"\x1b_Gi=31;OK"):
            self._offered.add("kitty")
        elif size := re.fullmatch(rb"\x1b\[6;(\d+);(\d+)t", reply):
            self._cell = _plausible(int(size[2]), int(size[1]))
        elif colours := re.fullmatch(rb"\x1b\[\?1;0;(\d+)S", reply):
            self._sixel_colours = max(2, min(int(colours[1]), 256))
        elif re.fullmatch(rb"\x1b\[\?6\d(;\d+)*;4(;\d*)*c", reply) and "sixel" not in self._offered:
            self._offered.add("sixel")
            # Only now, since a terminal without sixel may take this question for an order to scroll.
            host.write(self._app, _ASK_SIXEL_COLOURS)
        else:
            return
        self.changed.publish(None)


def probe(app: App[Any]) -> Probe:
    """The app's one probe. The terminal is asked when the first picture is drawn."""
    found: Probe | None = getattr(app, "graphics_probe", None)
    if found is None:
        found = app.graphics_probe = Probe(app)  # type: ignore[attr-defined]
    return found


def _cell_of(terminal: int) -> tuple[int, int] | None:
    try:
        rows, cols, width, height = struct.unpack("4H", fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8)))
    except OSError:
        return None
    return _plausible(width // cols, height // rows) if rows and cols else None


def _plausible(width: int, height: int) -> tuple[int, int] | None:
    return (width, height) if 2 <= min(width, height) <= max(width, height) <= MAX_CELL_PIXELS else None
