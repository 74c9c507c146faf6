"""Direct access to the person's own terminal, which takes Textual's private API."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.errors import NoWidget
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from jumpseat.terminal.keys import Mouse
from jumpseat.ui.terminal import layouts
from jumpseat.ui.terminal.router import router
from jumpseat.ui.terminal.tokens import Focus, Key, Paste, Reply, Splitter, Token

SEQUENCE_SECONDS = 0.025  # how long the rest of an escape sequence may take to arrive
PASTE_SECONDS = 5.0  # a paste that is silent for this long has ended

PLAIN_KEYS = "\x1b>\x1b[=0u"  # numeric keypad, kitty's key encoding off

_EMOJI = "[\xa9\xae\u203c-\u2bff\U0001f000-\U0001faff]"
_DISPUTED = re.compile(f"(?:{_EMOJI}|[#*0-9])(?:[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d{_EMOJI})+")
_JOINERS = "\u200d\ufe0f\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"


class HostDriver(LinuxDriver):
    """Reads input on the event loop and passes it to the app's `Router`.

    Textual's own reader loses alt chords, delays Escape and dies on invalid UTF-8. Kitty's key encoding
    stays off: keys typed right behind the one that takes over would arrive in it, too soon to switch.
    """

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.reply_listeners: list[Callable[[bytes], None]] = []
        self._splitter = Splitter()
        self._parser = XTermParser()
        self._router = router(app)
        self._router.to_textual = self._to_textual
        self._flush_timer: asyncio.TimerHandle | None = None
        self._reading = False

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(PLAIN_KEYS + self._router.key_mode)
        try:
            self._loop.add_reader(self.fileno, self._read)
            self._reading = True
        except OSError:  # a file, such as /dev/null, cannot be waited on and holds no keys
            pass

    def write(self, data: str) -> None:
        """Terminals disagree on the width of joined emoji, so the cursor is put in its place after each."""
        if any(joiner in data for joiner in _JOINERS) and "\x1b]" not in data:
            data = _DISPUTED.sub(_pinned, data)
        super().write(data)

    def run_input_thread(self) -> None:
        """Leaves Textual's input thread nothing to do."""

    def disable_input(self) -> None:
        self._stop_reading()
        super().disable_input()

    def stop_application_mode(self) -> None:
        self.write(PLAIN_KEYS)
        super().stop_application_mode()

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading = False
            self._loop.remove_reader(self.fileno)

    def _read(self) -> None:
        try:
            data = os.read(self.fileno, 65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._stop_reading()
            if self.input_tty:  # it hung up, and nobody is left to quit
                self._app.exit()
            return
        if self._flush_timer is not None:
            self._flush_timer.cancel()
        self._route(self._splitter.feed(data))
        if self._splitter.pasting:
            self._flush_timer = self._loop.call_later(PASTE_SECONDS, self._flush)
        elif data == self._splitter.pending == b"\x1b" and self._router.sink is not None:
            self._flush()  # read by itself, so it is the key
        elif self._splitter.pending:
            self._flush_timer = self._loop.call_later(SEQUENCE_SECONDS, self._flush)

    def _flush(self) -> None:
        self._route(self._splitter.flush())

    def _route(self, tokens: list[Token]) -> None:
        with self._app._context():
            for token in tokens:
                if isinstance(token, Reply):
                    self._reply(token.data)
            self._router.route(
                self._in_cells(token) if isinstance(token, Mouse) else token
                for token in tokens
                if not isinstance(token, Reply)
            )

    def _reply(self, data: bytes) -> None:
        for listener in self.reply_listeners:
            listener(data)
        for message in _parse(self._parser, data):
            if not isinstance(message, events.Key):  # Textual turns what it does not know into keys
                self.process_message(message)

    def _in_cells(self, mouse: Mouse) -> Mouse:
        cells, pixels = self._parser.terminal_size, self._parser.terminal_pixel_size
        if not (self._mouse_pixels and cells and pixels and all(pixels)):
            cells = pixels = (1, 1)
        x, y = (mouse.x + 0.5) * cells[0] / pixels[0], (mouse.y + 0.5) * cells[1] / pixels[1]
        return mouse._replace(x=x, y=y)

    def _to_textual(self, token: Token) -> None:
        match token:
            case Key(data):
                for key, character in _keys(data):
                    self.process_message(events.Key(key, character))
            case Paste(bytes(data)):
                self.process_message(events.Paste(data.decode(errors="replace").replace("\0", "")))
            case Focus(gained):
                self.process_message(events.AppFocus() if gained else events.AppBlur())
            case Mouse(code, x, y, released) if x >= 0 and y >= 0 and code < 128:
                self._parser.mouse_pixels = False  # they are cells by now
                report = f"\x1b[<{code};{int(x) + 1};{int(y) + 1}{'m' if released else 'M'}"
                if message := self._parser.parse_mouse_code(report):
                    self.process_message(message)

    def send_message(self, message: Any) -> None:
        """Posts at once, so that a message is queued before the router starts to wait for it."""
        self._app.post_message(message)


def _pinned(emoji: re.Match[str]) -> str:
    cells = cell_len(emoji[0])
    return f"\x1b[{cells}X\x1b7{emoji[0]}\x1b8\x1b[{cells}C"


def _parse(parser: XTermParser, data: bytes) -> list[Any]:
    """The messages for one whole token, with no wait for more."""
    messages = list(parser.feed(data.decode(errors="replace")))
    if parser._timeout_time is not None:
        parser._timeout_time = 0
        messages += parser.tick()
    return messages


@lru_cache(maxsize=512)
def _keys(data: bytes) -> tuple[tuple[str, str | None], ...]:
    if data[0] >= 0x80 and not data.decode(errors="ignore"):
        return ()
    try:
        keys = [key for key in _parse(XTermParser(), layouts.in_latin(data)) if isinstance(key, events.Key)]
    except (ValueError, OverflowError):  # a number that is no character
        return ()
    # More than one is an unknown sequence spelled out, and its letters must not run as commands.
    return tuple((key.key, key.character) for key in keys) if len(keys) == 1 else ()


def key_names(data: bytes) -> list[str]:
    """What bindings call the key that sends `data`, and the US layout's key in its place."""
    return list(dict.fromkeys(key for form in (data, layouts.by_place(data)) for key, _ in _keys(form)))


def key_bytes(key: events.Key) -> bytes:
    """What a terminal sends for a key that Textual has parsed; empty when that is not known."""
    known = (sequence for sequence, keys in ANSI_SEQUENCES_KEYS.items() if keys == (key.key,))
    return (key.character or {"enter": "\r", "backspace": "\x7f"}.get(key.key) or next(known, "")).encode()


def host_of(app: App[Any]) -> HostDriver | None:
    """None when the app runs without a terminal, or on another driver."""
    return app._driver if isinstance(app._driver, HostDriver) else None


def write(app: App[Any], sequence: str) -> None:
    """Sends Jumpseat's own control sequence to the terminal, in order with what is painted."""
    if (host := host_of(app)) and host._writer_thread is not None and host._writer_thread.is_alive():
        host.write(sequence)


async def drained(app: App[Any]) -> None:
    """Waits for a slow terminal. Textual's queue of writes is short, and a full one blocks the event loop."""
    host = host_of(app)
    while host and (writer := host._writer_thread) and writer.is_alive() and writer._queue.qsize():
        await asyncio.sleep(0.01)


def paint_rows(widget: Widget, rows: Sequence[int]) -> bool:
    """Writes rows of a widget's content at once, unless something lies over them or a layout is due.

    A refresh waits for three message queues and the frame timer, then renders every widget behind this one.
    """
    app, screen, content = widget.app, widget.screen, widget.content_region
    if host_of(app) is None or not screen.is_active or screen._layout_required or app._batch_count:
        return False
    try:
        for y in rows:
            on_top, _ = screen.get_widget_at(content.x, content.y + y)
            cuts = screen._compositor.cuts[content.y + y]
            if on_top is not widget or any(content.x < cut < content.right for cut in cuts):
                return False
    except NoWidget:
        return False
    crops = [Region(0, y, content.width, 1).translate(widget.content_offset) for y in rows]
    widget._styles_cache.set_dirty(*crops)
    with app._context():
        lines = [widget.render_lines(crop)[0].render(app.console) for crop in crops]
    moves = (f"\x1b[{content.y + y + 1};{content.x + 1}H" for y in rows)
    write(app, "".join(move + line for move, line in zip(moves, lines, strict=True)))
    return True


class RawStrip(Strip):
    """A line that is written as a ready sequence, which must leave the cursor `cells` columns on.

    Where something covers a part of it, the rest is drawn from `fallback()`, after the sequence `erase`.
    """

    def __init__(
        self, sequence: str, cells: int, fallback: Callable[[], list[Segment]], erase: str = ""
    ) -> None:
        super().__init__([], cells)
        self._sequence, self._fallback, self._erase = sequence, fallback, erase
        self._made: list[Segment] | None = None

    @property
    def _segments(self) -> list[Segment]:
        if self._made is None:
            self._made = self._fallback()
        return self._made

    @_segments.setter
    def _segments(self, segments: list[Segment]) -> None:
        self._made = segments

    def render(self, console: Console) -> str:
        return self._sequence

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        return [self._erasing(strip) for strip in super().divide(cuts)]

    def crop(self, start: int, end: int | None = None) -> Strip:
        return self._erasing(super().crop(start, end))

    def _erasing(self, strip: Strip) -> Strip:
        return strip if strip is self or not self._erase else _Prefixed(self._erase, strip)


class _Prefixed(Strip):
    def __init__(self, prefix: str, strip: Strip) -> None:
        super().__init__(strip, strip.cell_length)
        self._prefix = prefix

    def render(self, console: Console) -> str:
        return self._prefix + super().render(console)
