"""The pane that shows a desktop: zoom and pan while watching, and point and type while driving."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.geometry import Offset

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import AnyInput, Button, Frame, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.requests import DesktopInput, StartDesktop
from jumpseat.protocol.source import Cancel, Controls, Source
from jumpseat.terminal.keys import Mouse
from jumpseat.text import one_line
from jumpseat.ui.desktop import browser
from jumpseat.ui.desktop.canvas import MAX_FRAMES_A_SECOND, Canvas, no_picture
from jumpseat.ui.desktop.chords import modifiers_of, read_key
from jumpseat.ui.desktop.graphics import probe
from jumpseat.ui.desktop.toolbar import Toolbar
from jumpseat.ui.keys import bind, key_label
from jumpseat.ui.terminal.driving import LivePane
from jumpseat.ui.terminal.tokens import Key, Paste, Token

TILE_FRAMES_A_SECOND = 4.0
MAX_PASTED_CHARACTERS = 20_000  # a paste is typed, key by key
TEXT_CHUNK = 1000
PAN_STEP = 0.25  # of what is shown

_BUTTONS: tuple[Button, ...] = ("left", "middle", "right")
_DIRECTIONS: tuple[Literal["up", "down", "left", "right"], ...] = ("up", "down", "left", "right")
_PAN_BUTTONS = [("→", "pan(1, 0)"), ("↓", "pan(0, 1)"), ("↑", "pan(0, -1)"), ("←", "pan(-1, 0)")]


class DesktopPane(LivePane, can_focus=True):
    """A computer's desktop. With `controls` a watcher can also start it and open it in a browser."""

    key_mode = "\x1b[=1u"  # where the terminal can, it tells ctrl+shift+t from ctrl+t, and ctrl+i from Tab
    BINDINGS = [
        bind("desktop.zoom_in", "plus,equals_sign", "zoom(1)", "zoom in", "Enlarge the picture.", show=True),
        bind("desktop.zoom_out", "minus", "zoom(-1)", "zoom out", "Shrink the picture."),
        bind("desktop.fit", "0", "fit", "fit", "Show the whole desktop."),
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
        viewport = self.canvas.viewport
        return viewport is not None and (viewport.zoomed or action not in ("pan", "fit"))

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

    def _arrived(self, frame: Frame) -> None:
        moved = frame.pointer != self._frame.pointer
        self._frame = frame
        self._show()
        viewport = self.canvas.viewport
        following = moved and not self._panned and not self.driving
        if following and frame.pointer and viewport and not viewport.shows(frame.pointer):
            self.canvas.move(replace(viewport, centre=frame.pointer))

    def _show(self) -> None:
        frame = self._frame
        if self.driving:  # the person's own pointer is there, and the marks would hide what it is on
            frame = Frame(width=frame.width, height=frame.height, image=frame.image, notice=frame.notice)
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
            buttons += [("+", "zoom(1)"), (f"{viewport.scale:4.0%}", "fit"), ("−", "zoom(-1)")]
            buttons += _PAN_BUTTONS if viewport.zoomed else []
        if self.check_action("browser", ()):
            buttons.append(("browser", "browser"))
        text = ""
        if viewport is not None and mark is not None and mark.points:
            ends = (mark.points[0], mark.points[-1]) if len(mark.points) > 1 else mark.points
            text = f"○ {one_line(mark.action, 20)} " + " → ".join(f"{x},{y}" for x, y in ends)
        self._toolbar.show(text, buttons)

    def action_zoom(self, steps: int, around: tuple[int, int] | None = None) -> None:
        if viewport := self.canvas.viewport:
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
        if (viewport := self.canvas.viewport) and viewport.zoomed:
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
            self._grabbed = event.screen_offset
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grabbed is not None and (viewport := self.canvas.viewport):
            x, y = self._grabbed - event.screen_offset
            self._grabbed = event.screen_offset
            self.action_pan(x / viewport.region.width / PAN_STEP, y / viewport.region.height / PAN_STEP)

    def on_mouse_up(self) -> None:
        self._grabbed = None
        self.release_mouse()

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, steps: int) -> None:
        if not self.compact and (viewport := self.canvas.viewport):
            event.stop()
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
        for start in range(0, len(text), TEXT_CHUNK):
            self._queue(Text(text[start : start + TEXT_CHUNK]))

    def _mouse(self, mouse: Mouse) -> None:
        origin = self.content_region.offset
        if mouse.pressed and self._press_button(origin.x + int(mouse.x), origin.y + int(mouse.y)):
            return
        viewport = self.canvas.viewport
        if viewport is None or mouse.button > 3:
            return
        held = mouse.button in self._down and not mouse.wheel
        if not held and not viewport.region.contains(int(mouse.x), int(mouse.y)):
            return
        x, y = viewport.point_at(mouse.x, mouse.y)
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
