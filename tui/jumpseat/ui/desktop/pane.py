"""The pane that shows a desktop: zoom and pan while watching, and point and type while driving."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import msgspec
from textual import events
from textual.app import ComposeResult
from textual.geometry import Offset
from textual.message import Message

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import (
    AnyInput,
    Button,
    Chord,
    Frame,
    Insert,
    PointerButton,
    PointerMove,
    Text,
    Wheel,
)
from jumpseat.protocol.requests import DesktopInput, StartDesktop
from jumpseat.protocol.source import Cancel, Controls, Source
from jumpseat.terminal.keys import Mouse
from jumpseat.text import counted, one_line
from jumpseat.ui.desktop import browser
from jumpseat.ui.desktop.canvas import MAX_FRAMES_A_SECOND, Canvas, no_picture
from jumpseat.ui.desktop.chords import modifiers_of, read_key
from jumpseat.ui.desktop.graphics import probe
from jumpseat.ui.desktop.reading.reader import Reader
from jumpseat.ui.desktop.reading.window import Window
from jumpseat.ui.desktop.toolbar import Toolbar
from jumpseat.ui.keys import bind, key_label
from jumpseat.ui.terminal.driving import LivePane
from jumpseat.ui.terminal.selection import copy
from jumpseat.ui.terminal.tokens import Key, Paste, Token

TILE_FRAMES_A_SECOND = 4.0
MAX_PASTED_CHARACTERS = 20_000
TEXT_CHUNK = 1000
PAN_STEP = 0.25  # of what is shown
WHEEL_CELLS = 3

_BUTTONS: tuple[Button, ...] = ("left", "middle", "right")
_DIRECTIONS: tuple[Literal["up", "down", "left", "right"], ...] = ("up", "down", "left", "right")
_WHEEL_STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))
_PAN_STEPS = {"→": (1, 0), "↓": (0, 1), "↑": (0, -1), "←": (-1, 0)}


class DesktopPane(LivePane, can_focus=True):
    """A computer's desktop. With `controls` a watcher can also start it and open it in a browser."""

    @dataclass
    class TextSwitched(Message):
        """It has begun to draw the desktop's text, or only its picture."""

        computer: str
        draws_text: bool

    # Where the terminal can, it tells ctrl+shift+t from ctrl+t and ctrl+i from Tab, and says where a key is.
    key_mode = "\x1b[=5u"
    BINDINGS = [
        bind("desktop.zoom_in", "plus,equals_sign", "zoom(1)", "zoom in", "Enlarge the picture.", show=True),
        bind("desktop.zoom_out", "minus", "zoom(-1)", "zoom out", "Shrink the picture."),
        bind("desktop.fit", "0", "fit", "fit", "Show the whole desktop, and follow the action."),
        bind("desktop.text", "v", "text", "text or picture", "Draw the page's text as characters, or not."),
        bind("desktop.copy", "y", "copy", "copy", "Copy the selected text, or all of it."),
        bind("desktop.left", "left,h", "pan(-1, 0)", "pan left", "Pan an enlarged picture left."),
        bind("desktop.right", "right,l", "pan(1, 0)", "pan right", "Pan an enlarged picture right."),
        bind("desktop.up", "up,k", "pan(0, -1)", "pan up", "Pan an enlarged picture up."),
        bind("desktop.down", "down,j", "pan(0, 1)", "pan down", "Pan an enlarged picture down."),
        bind("desktop.browser", "o", "browser", "browser", "Open it at full size in a browser.", show=True),
        bind("desktop.start", "enter", "start", "start desktop", "Start this computer's desktop.", show=True),
    ]

    def __init__(
        self, source: Source, computer: str, *, compact: bool = False, controls: Controls | None = None
    ) -> None:
        super().__init__(compact=compact)
        self.source, self.computer = source, computer
        self.canvas = Canvas(frames_a_second=TILE_FRAMES_A_SECOND if compact else MAX_FRAMES_A_SECOND)
        self._drew_text: bool | None = None
        self._reader = Reader(self.canvas)
        self._toolbar = Toolbar()
        self._given = controls
        self._frame = no_picture()
        self._starting = False
        self._panned = False  # by hand, so it no longer follows the pointer
        self._grabbed: Offset | None = None
        self._down: set[int] = set()
        self._actions: list[AnyInput] = []

    def compose(self) -> ComposeResult:
        yield self.canvas
        if not self.compact:
            yield self._toolbar

    @property
    def _controls(self) -> Controls | None:
        return self._driven or self._given

    @property
    def _desktop(self) -> str:
        info = self.source.state.computers.get(self.computer)
        return "none" if info is None else info.desktop

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "start":
            return self._controls is not None and self._desktop == "off" and not self._starting
        if action == "browser":
            return browser.can_show(self._desktop, self._frame, self._controls)
        if action == "text":
            return self._frame.text is not None
        if window := self.canvas.window:
            return action != "pan" or window.sheet.size != window.shown.size
        viewport = self.canvas.viewport
        if viewport is None or action == "copy":
            return False
        return viewport.zoomed or action not in ("pan", "fit")

    # Watching

    def start_watching(self) -> list[Cancel]:
        unwatch = self.source.watch_desktop(self.computer, self._arrived)
        shown = self._desktop

        def changed(*_: object) -> None:
            nonlocal shown
            if shown != self._desktop:
                shown = self._desktop
                self._show()

        unsubscribe = self.source.subscribe(changed)
        self._show()
        return [unwatch, unsubscribe]

    def show_problem(self, error: JumpseatError) -> None:
        self._arrived(no_picture(str(error)))

    def on_mount(self) -> None:
        probe(self.app).changed.subscribe(self, lambda _: self._describe())

    def on_resize(self) -> None:
        self.call_after_refresh(self._describe)

    def on_canvas_moved(self) -> None:
        self._describe()
        # Text may be missing for a moment, as between two pages, and the panes should not move for that.
        awaits_text = bool(self._drew_text and self._frame.image and probe(self.app).draws_text)
        if self._drew_text != (draws_text := self.canvas.window is not None or awaits_text):
            self._drew_text = draws_text
            self.post_message(self.TextSwitched(computer=self.computer, draws_text=draws_text))

    def _arrived(self, frame: Frame) -> None:
        moved = frame.pointer != self._frame.pointer
        self._reader.follow(self._frame, frame, driving=self.driving)
        self._frame = frame
        self._show()
        viewport = self.canvas.viewport
        following = moved and not self._panned and not self.driving
        if following and frame.pointer and viewport and not viewport.shows(frame.pointer):
            self.canvas.move(replace(viewport, centre=frame.pointer))

    def _show(self) -> None:
        frame = self._frame
        if self.driving:  # the person's own pointer is there
            frame = msgspec.structs.replace(frame, pointer=None, mark=None)
        if self._starting and not frame.image:
            frame = no_picture("Starting the desktop…")
        elif not frame.image and self.check_action("start", ()) and not self.compact:
            key = key_label(self, "desktop.start") or "the palette"
            frame = no_picture(f"The desktop is off. It starts at first use, or with {key} here.")
        had_picture = bool(self.canvas.frame.image)
        self.canvas.show(frame)
        self._describe()
        if not (had_picture and frame.image):
            self.refresh_bindings()

    def _describe(self) -> None:
        viewport, mark = self.canvas.viewport, self._frame.mark
        buttons = [("start", "start")] if self.check_action("start", ()) else []
        if viewport is not None:
            scale = self._reader.scale if self.canvas.window else viewport.scale
            buttons += [("+", "zoom(1)"), (f"{scale:4.0%}", "fit"), ("−", "zoom(-1)")]
            if self.check_action("pan", ()):
                buttons += [(self._arrow(sign), f"pan{step}") for sign, step in _PAN_STEPS.items()]
            if self.check_action("text", ()):
                buttons.append(("picture" if self.canvas.window else "text", "text"))
        if self.check_action("browser", ()):
            buttons.append(("browser", "browser"))
        facts = []
        if viewport is not None and mark is not None and mark.points and not self.driving:
            ends = (mark.points[0], mark.points[-1]) if len(mark.points) > 1 else mark.points
            facts.append(f"○ {one_line(mark.action, 20)} " + " → ".join(f"{x},{y}" for x, y in ends))
        if (text := self._frame.text) and text.page and text.page.focus_name:
            facts.append(f"in {one_line(text.page.focus_name, 60)}")
        self._toolbar.show(facts, buttons)

    def _arrow(self, sign: str) -> str:
        """Over text, an arrow shows only where there is more. The others keep their places."""
        return sign if self.canvas.window is None or self._reader.can_pan(*_PAN_STEPS[sign]) else "·"

    def action_text(self) -> None:
        probe(self.app).switch_text()

    def action_copy(self) -> None:
        if window := self.canvas.window:
            self._copy(window.text(self.canvas.view.selection))

    def _copy(self, text: str) -> None:
        if text:
            copy(self.app, text)
            self.notify(f"Copied {counted(len(text.splitlines()), 'line')}.", timeout=2)

    def action_zoom(self, steps: int, around: tuple[int, int] | None = None) -> None:
        if self.canvas.window:
            self._reader.zoom(steps, self._frame.pointer if self.driving else None)
            self._describe()
        elif viewport := self.canvas.viewport:
            pointer = self._frame.pointer
            # What the pointer is on is most likely what the person wants to read.
            if around is None and pointer and not viewport.zoomed:
                self.canvas.move(replace(viewport.zoomed_by(steps), centre=pointer))
            else:
                followed = pointer and viewport.shows(pointer) and not self._panned
                kept = pointer if around is None and followed else around
                self.canvas.move(viewport.zoomed_by(steps, kept))
            self._panned = around is not None or (self._panned and viewport.zoomed)
            self._describe()
            self.refresh_bindings()

    def action_fit(self) -> None:
        self.action_zoom(-100)

    def action_pan(self, across: float, down: float) -> None:
        if window := self.canvas.window:
            width, height = (max(1, side * PAN_STEP) for side in window.shown.size)
            self._reader.pan(round(across * width), round(down * height))
        elif (viewport := self.canvas.viewport) and viewport.zoomed:
            self._panned = True
            self.canvas.move(viewport.panned(across * PAN_STEP, down * PAN_STEP))

    def action_start(self) -> None:
        if self._controls is not None and self.check_action("start", ()):
            self._starting = True
            self._show()
            self.run_worker(self._start(self._controls))

    async def _start(self, controls: Controls) -> None:
        try:
            await controls.request(StartDesktop(self.computer))
        except JumpseatError as error:
            self.notify(str(error), severity="error", markup=False)
        self._starting = False
        self._show()

    def action_browser(self) -> None:
        self.run_worker(browser.show(self, self.computer, self._frame, self._controls))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not self.compact and not self._press_button(*event.screen_offset):
            if not self._reader.start_selecting(*event.screen_offset - self.canvas.region.offset):
                self._grabbed = event.screen_offset
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grabbed is None:
            self._reader.select_to(*event.screen_offset - self.canvas.region.offset)
            return
        x, y = self._grabbed - event.screen_offset
        self._grabbed = event.screen_offset
        if self.canvas.window:
            self._reader.pan(x, y)
        elif viewport := self.canvas.viewport:
            self.action_pan(x / viewport.region.width / PAN_STEP, y / viewport.region.height / PAN_STEP)

    def on_mouse_up(self) -> None:
        self._grabbed = None
        self.release_mouse()
        self._copy(self._reader.stop_selecting())

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, steps: int) -> None:
        if self.compact or not (viewport := self.canvas.viewport):
            return
        event.stop()
        if self.canvas.window:
            cells = -steps * WHEEL_CELLS
            self._reader.pan(*((cells, 0) if event.shift else (0, cells)))
        else:
            x, y = event.screen_offset - self.canvas.region.offset
            self.action_zoom(steps, viewport.point_at(x + 0.5, y + 0.5))

    def _press_button(self, x: int, y: int) -> bool:
        """Whether this cell of the screen is the toolbar's."""
        region = self._toolbar.region
        if region.contains(x, y) and (action := self._toolbar.action_at(x - region.x)):
            self.call_later(self.run_action, action)
        return region.contains(x, y)

    # Driving

    def drive_changed(self) -> None:
        if self.driving:
            self.action_start()
        self._show()

    def driven_by(self, token: Token) -> None:
        match token:
            case Key(data) if action := read_key(data):
                self._queue(action)
            case Paste(bytes(data)):
                self._paste(data.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n"))
            case Mouse():
                self._mouse(token)

    def flush_input(self) -> None:
        actions, self._actions = self._actions, []
        if self._driven is not None:
            for action in actions:
                self._driven.send(DesktopInput(self.computer, action))

    def _queue(self, action: AnyInput) -> None:
        self._reader.echo(action)
        match self._actions[-1:], action:
            case [Text(before)], Text(text) if len(before) + len(text) <= TEXT_CHUNK:
                self._actions[-1] = Text(before + text)
            case [PointerMove()], PointerMove() if not self._down:
                self._actions[-1] = action
            case _:
                self._actions.append(action)

    def _paste(self, text: str) -> None:
        if len(text) > MAX_PASTED_CHARACTERS:
            message = f"Nothing was pasted: a desktop takes {MAX_PASTED_CHARACTERS:,} characters at most."
            self.notify(f"{message} Put longer text in a file from a shell.", severity="error")
            return
        self._queue(Insert(text))

    def _mouse(self, mouse: Mouse) -> None:
        origin = self.content_region.offset
        if mouse.pressed and self._press_button(origin.x + int(mouse.x), origin.y + int(mouse.y)):
            return
        viewport = self.canvas.viewport
        if viewport is None or mouse.button > 3:
            return
        held = mouse.button in self._down and not mouse.wheel
        if window := self.canvas.window:
            if self._works_text(mouse, window) or not (
                held or window.takes_click(int(mouse.x), int(mouse.y))
            ):
                return
            x, y = window.point_at(int(mouse.x), int(mouse.y))
        elif held or viewport.region.contains(int(mouse.x), int(mouse.y)):
            x, y = viewport.point_at(mouse.x, mouse.y)
        else:
            return
        modifiers = modifiers_of(mouse)
        if mouse.wheel:
            self._queue(Wheel(x=x, y=y, direction=_DIRECTIONS[mouse.button], modifiers=modifiers))
        elif mouse.moved:
            self._queue(PointerMove(x, y))
        elif mouse.button < len(_BUTTONS) and (mouse.pressed or held):
            if mouse.pressed:
                self._down.add(mouse.button)
            else:
                self._down.discard(mouse.button)
            button = _BUTTONS[mouse.button]
            self._queue(PointerButton(x=x, y=y, down=mouse.pressed, button=button, modifiers=modifiers))

    def _works_text(self, mouse: Mouse, window: Window) -> bool:
        """Does what the mouse means for the drawn text. True if the desktop is not to get it as well."""
        x, y = int(mouse.x), int(mouse.y)
        if mouse.wheel:
            across, down = _WHEEL_STEPS[mouse.button]
            if not window.can_pan(across, down):
                return False  # the page itself scrolls, once all that it shows has been seen
            self._reader.pan(across * WHEEL_CELLS, down * WHEEL_CELLS)
            return True
        if mouse.button != 0:
            return False
        letter = window.letter_at(x, y)
        if mouse.moved:
            self._reader.select_to(x, y)
        elif mouse.released:
            self._copy(self._reader.stop_selecting())
        elif letter and letter.stretch.chord:
            self._queue(Chord(letter.stretch.chord))
            return True
        elif letter and letter.stretch.role in ("text", "heading"):
            self._reader.start_selecting(x, y)
        return False
