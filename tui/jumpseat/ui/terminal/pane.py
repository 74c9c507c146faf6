"""The pane that shows a shell: scroll, search and copy while watching, and type while driving."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from textual import events
from textual.widgets import Input

from jumpseat.errors import JumpseatError
from jumpseat.protocol.requests import ResizeShell, ShellInput
from jumpseat.protocol.source import Source
from jumpseat.terminal import keys
from jumpseat.terminal.keys import Mouse
from jumpseat.text import counted, one_line
from jumpseat.ui.keys import bind, key_label
from jumpseat.ui.terminal.display import ShellDisplay
from jumpseat.ui.terminal.rows import word_at
from jumpseat.ui.terminal.search import Matches, SearchField
from jumpseat.ui.terminal.selection import Point, TextSelection, copy
from jumpseat.ui.terminal.tokens import Focus, Key, Paste, Token

INPUT_CHUNK_BYTES = 64 * 1024
WHEEL_LINES = 3
PAN_COLUMNS = 8
FIRST_SCREEN_SECONDS = 2.0


class TerminalPane(ShellDisplay, can_focus=True):
    """A shell of `source`. It sends nothing until `drive`. With `compact` it is a tile to look at."""

    key_mode = "\x1b="  # the keypad sends its own codes, so that a program can be given either kind
    BINDINGS = [
        bind("shell.up", "up,k", "move(-1)", "scroll up", "Scroll up a line."),
        bind("shell.down", "down,j", "move(1)", "scroll down", "Scroll down a line."),
        bind("shell.page_up", "pageup", "page(-1)", "page up", "Scroll up a page."),
        bind("shell.page_down", "pagedown", "page(1)", "page down", "Scroll down a page."),
        bind("shell.oldest", "home,g", "oldest", "oldest line", "Go to the start of the scrollback."),
        bind("shell.follow", "end,G", "follow", "follow", "Go to the newest output and follow the cursor."),
        bind("shell.left", "left,h", "pan(-1)", "pan left", "Pan a shell that is wider than its pane."),
        bind("shell.right", "right,l", "pan(1)", "pan right", "Pan a shell that is wider than its pane."),
        bind("shell.search", "slash", "search", "search", "Search the screen and scrollback.", show=True),
        bind("shell.older_match", "n", "match(-1)", "older match", "Go to the match above."),
        bind("shell.newer_match", "N", "match(1)", "newer match", "Go to the match below."),
        bind("shell.select", "v", "select", "select lines", "Select lines; again to start from this end."),
        bind("shell.copy", "y", "copy", "copy", "Copy the selection, or else the lines in view."),
        bind("shell.cancel", "escape", "cancel", "cancel", "End the selection, the search or the scrolling."),
    ]

    def __init__(self, source: Source, shell_id: str, *, compact: bool = False) -> None:
        super().__init__(source, shell_id, compact=compact)
        self._typed = bytearray()
        self._field: SearchField | None = None
        self._pressed_at: Point | None = None
        self._dragged = False
        self._extending = False  # the scroll keys move the selection's end
        self._said = ""

    def status(self) -> str:
        view = self.view
        if self._said:
            return self._said
        if self._extending and self.selected:
            return (
                f"{counted(len(self.selected.lines), 'line')} selected  {key_label(self, 'shell.copy')} copy"
            )
        if found := self.matches:
            count = f"{found.index + 1} of {len(found.hits)}" if found.hits else "no match"
            return f"{one_line(found.text, 24)}: {count}"
        if view.following:
            return ""
        back = view.screen.top - view.first
        where = f"{counted(back, 'line')} back" if back > 0 else f"row {1 - back}, column {view.left + 1}"
        return where if self.driving else f"{where}  {key_label(self, 'shell.follow')} follow"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "cancel":
            return bool(self._field or self.selected or self.matches or not self.view.following)
        if self._field is not None or self.driving:
            return False
        if action == "pan":
            return self.view.hidden_columns > 0
        return action != "match" or self.matches is not None

    # Watching

    def action_move(self, lines: int) -> None:
        if self._extending and self.selected:
            line = max(self.view.screen.oldest, min(self.selected.head[0] + lines, self.view.end - 1))
            self.selected = TextSelection(anchor=self.selected.anchor, head=(line, 0), whole_lines=True)
            self.view.reveal(line)
        else:
            self.view.scroll(lines)
        self._moved()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.view.height - 1))

    def action_oldest(self) -> None:
        self.action_move(-self.view.end)

    def action_follow(self) -> None:
        if self._extending and self.selected:
            self.action_move(self.view.end)
        else:
            self._reset()

    def action_pan(self, steps: int) -> None:
        self.view.pan(steps * PAN_COLUMNS)
        self._moved()

    def action_cancel(self) -> None:
        if self._field is not None:
            self._close_field()
        elif self.selected:
            self.selected, self._extending = None, False
            self._moved()
        else:
            self._reset()

    def _reset(self) -> None:
        self.selected = self.matches = None
        self._extending = False
        self.view.follow()
        self._moved()

    def _moved(self) -> None:
        self._said = ""
        self.redraw()

    # Search

    async def action_search(self) -> None:
        self._field = field = SearchField()
        await self.mount(field)
        self.screen.set_focus(field)

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._close_field()
        if event.value:
            await self.find(event.value)

    async def find(self, text: str) -> None:
        """Highlights `text`, and shows the last match that is not below what is in view."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_SCREEN_SECONDS):
                await self.has_screen.wait()
        view, generation = self.view, self.view.generation
        try:
            hits = await self.source.search(self.shell_id, text)
        except JumpseatError as error:
            self.notify(str(error), severity="error", markup=False)
            return
        if generation == view.generation:
            before = view.first + view.height if view.scrolled else view.end
            self.matches = Matches(text, hits, view.screen.cols, before)
            self.action_match(0)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def on_input_blurred(self, event: Input.Blurred) -> None:
        event.stop()
        if event.input is self._field and self.app.app_focus:
            self._close_field()

    def action_match(self, step: int) -> None:
        if self.matches is not None:
            self.matches.step(step)
            if hit := self.matches.current:
                self.view.reveal(hit.line, hit.column, centre=True)
        self._moved()

    def _close_field(self) -> None:
        if (field := self._field) is not None:
            self._field = None
            if field.has_focus:
                self.screen.set_focus(self)
            field.remove()

    # Select and copy

    def action_select(self) -> None:
        view = self.view
        if self._extending and self.selected:
            line = self.selected.head[0]
        elif self.matches and self.matches.current:
            line = self.matches.current.line
        else:
            line = min(view.screen.top + view.screen.cursor[1], view.first + view.height - 1 - view.scrolled)
        self.selected = TextSelection(anchor=(line, 0), head=(line, 0), whole_lines=True)
        self._extending = True
        view.reveal(line)
        self._moved()

    def action_copy(self) -> None:
        view = self.view
        last = min(view.first + view.height, view.end) - 1
        selection = self.selected or TextSelection(anchor=(view.first, 0), head=(last, 0), whole_lines=True)
        if self._extending:
            self.selected, self._extending = None, False
        self.run_worker(self._copy(selection), group="copy", exclusive=True)

    async def _copy(self, selection: TextSelection) -> None:
        try:
            text = await selection.text(self.source, self.shell_id)
        except JumpseatError as error:
            self.notify(str(error), severity="error", markup=False)
            return
        if text:
            copy(self.app, text)
        lines = counted(text.count("\n") + 1, "line")
        self._said = f"copied {lines}" if text else "nothing to copy"
        self.redraw()
        self.set_timer(2, self._moved)

    def _point(self, x: float, y: float) -> Point:
        view = self.view
        line = max(view.screen.oldest, min(view.first + int(y), view.end - 1))
        return line, view.left + max(0, min(int(x), view.width - 1))

    def _press(self, x: float, y: float) -> None:
        self._pressed_at, self._dragged = self._point(x, y), False
        self.selected, self._extending = None, False
        self._moved()

    def _drag(self, x: float, y: float) -> None:
        if self._pressed_at is None or (not self._dragged and self._point(x, y) == self._pressed_at):
            return
        self._dragged = True
        if not 0 <= y < self.view.height:
            self.view.scroll(-1 if y < 0 else 1)
        head = self._point(x, max(0, min(y, self.view.height - 1)))
        self.selected = TextSelection(anchor=self._pressed_at, head=head)
        self._moved()

    def _release(self) -> None:
        if self._pressed_at is not None and self._dragged and self.selected:
            self.action_copy()
        self._pressed_at = None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and not self.compact and (at := event.get_content_offset(self)) is not None:
            self.capture_mouse()
            self._press(*at)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._drag(*event.get_content_offset_capture(self))

    def on_mouse_up(self) -> None:
        self.release_mouse()
        self._release()

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1 and not self.compact and (at := event.get_content_offset(self)) is not None:
            line, column = self._point(*at)
            start, end = word_at(self.view.row(line), column)
            is_triple = event.chain > 2
            self.selected = TextSelection(anchor=(line, start), head=(line, end - 1), whole_lines=is_triple)
            self.action_copy()

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._wheel_event(event, 2 if event.shift else 0)

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._wheel_event(event, 3 if event.shift else 1)

    def on_mouse_scroll_left(self, event: events.MouseEvent) -> None:
        self._wheel_event(event, 2)

    def on_mouse_scroll_right(self, event: events.MouseEvent) -> None:
        self._wheel_event(event, 3)

    def _wheel_event(self, event: events.MouseEvent, button: int) -> None:
        if not self.compact:
            event.stop()
            self._wheel(button)

    def _wheel(self, button: int) -> None:
        sign = 1 if button % 2 else -1
        if button < 2:
            self.view.scroll(sign * WHEEL_LINES)
        else:
            self.view.pan(sign * PAN_COLUMNS)
        self._moved()

    # Driving

    def drive_changed(self) -> None:
        self._close_field()
        self._reset()
        self._send_size()

    def on_resize(self) -> None:
        self._send_size()

    def _send_size(self) -> None:
        if self._driven is not None and self.size:
            self.flush_input()
            self._driven.send(ResizeShell(shell=self.shell_id, cols=self.size.width, rows=self.size.height))

    def driven_by(self, token: Token) -> None:
        modes = self.view.screen.modes
        match token:
            case Key(data):
                self._type(keys.encode_key(data, modes))
            case Paste(bytes(data)):
                self._type(keys.encode_paste(data, modes))
            case Focus(gained):
                self._typed += keys.encode_focus(gained, modes)
            case Mouse():
                self._mouse(token)

    def flush_input(self) -> None:
        typed, self._typed = self._typed, bytearray()
        if self._driven is not None:
            for start in range(0, len(typed), INPUT_CHUNK_BYTES):
                self._driven.send(ShellInput(self.shell_id, bytes(typed[start : start + INPUT_CHUNK_BYTES])))

    def _type(self, data: bytes) -> None:
        self._typed += data
        if self.selected or self._said or not self.view.following:
            self._reset()

    def _mouse(self, mouse: Mouse) -> None:
        view, modes = self.view, self.view.screen.modes
        if modes.mouse != "off" and not view.scrolled and self._pressed_at is None:
            line, column = self._point(mouse.x, mouse.y)
            cell = mouse._replace(x=min(column, view.screen.cols - 1), y=max(0, line - view.screen.top))
            self._typed += keys.encode_mouse(cell, modes)
        elif mouse.wheel and modes.alternate_screen and mouse.button < 2:
            # It has no scrollback, so the wheel works its arrows, as in a pager.
            self._typed += keys.encode_key(b"\x1b[B" if mouse.button else b"\x1b[A", modes) * WHEEL_LINES
        elif mouse.wheel:
            self._wheel(mouse.button)
        elif mouse.button == 0 and mouse.pressed:
            self._press(mouse.x, mouse.y)
        elif mouse.button == 0 and mouse.moved:
            self._drag(mouse.x, mouse.y)
        elif mouse.button == 0:
            self._release()
