"""A source that a test fills by hand, an app around one pane, and a picture that is easy to check.

As a program it shows a desktop in a real terminal: `python panes.py PICTURE REQUESTS_FILE [GRAPHICS]`.
"""

import asyncio
import io
import sys
from pathlib import Path

import msgspec
from PIL import Image
from textual.screen import ModalScreen
from textual.widgets import Static

from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.records import ComputerInfo, Mark
from jumpseat.protocol.requests import DesktopInput, ResizeShell, ShellInput
from jumpseat.protocol.state import State
from jumpseat.settings import Settings
from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.viewer import Viewer
from jumpseat.ui.base_app import BaseApp
from jumpseat.ui.desktop.pane import DesktopPane
from jumpseat.ui.terminal.host import HostDriver

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def quarters(size=(1280, 800), colours=(RED, GREEN, BLUE, WHITE)):
    """A PNG with one colour in each quarter, in reading order."""
    image = Image.new("RGB", (2, 2))
    image.putdata(colours)
    return png(image.resize(size, Image.Resampling.NEAREST))


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


class Stage:
    """A `Source` and `Controls` with one shell, a real emulator, and the computer "desk"."""

    client = 1

    def __init__(self, cols=40, rows=10, desktop="live"):
        self.state = State(computers={"desk": ComputerInfo("desk", "sandbox", "desk_", "", desktop=desktop)})
        self.emulator = Emulator(cols, rows)
        self.frame = None
        self.sent = []
        self.answers = {}
        self.viewers = {}
        self.watchers = []

    def print(self, text):
        self.emulator.feed(text)
        for listener, viewer in self.viewers.items():
            if update := viewer.update():
                listener(update)

    def show(self, frame):
        self.frame = frame
        for listener in self.watchers:
            listener(frame)

    @property
    def typed(self):
        return b"".join(request.data for request in self.sent if isinstance(request, ShellInput))

    @property
    def actions(self):
        return [request.action for request in self.sent if isinstance(request, DesktopInput)]

    def subscribe(self, listener):
        return lambda: None

    def watch_shell(self, shell, listener):
        self.viewers[listener] = Viewer(self.emulator)
        asyncio.get_running_loop().call_soon(self.print, "")
        return lambda: self.viewers.pop(listener)

    def watch_desktop(self, computer, listener):
        self.watchers.append(listener)
        if self.frame:
            asyncio.get_running_loop().call_soon(listener, self.frame)
        return lambda: self.watchers.remove(listener)

    async def lines(self, shell, start, count):
        return self.emulator.lines(start, count)

    async def search(self, shell, text):
        return self.emulator.search(text)

    def send(self, request):
        self.sent.append(request)
        if isinstance(request, ResizeShell):
            self.emulator.resize(request.cols, request.rows)
            asyncio.get_running_loop().call_soon(self.print, "")

    async def request(self, request):
        self.send(request)
        return self.answers.get(type(request))


class Host(BaseApp, inherit_bindings=False):
    """Shows `pane` in a border, and keeps the messages that it posts."""

    CSS = "LivePane { border: round $primary; } ModalScreen { background: $background; }"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, pane, **options):
        super().__init__(driver_class=HostDriver, **options)
        self.pane = pane
        self.heard = []

    def compose(self):
        yield self.pane

    def on_hand_back(self, message):
        self.heard.append(message)

    def on_clicked_outside(self, message):
        self.heard.append(message)

    def rows(self):
        """The strips of the screen inside the border."""
        strips = self.screen._compositor.render_strips()
        return [strip.crop(1, strip.cell_length - 1) for strip in strips[1:-1]]

    def text(self):
        return [strip.text.rstrip() for strip in self.rows()]

    def style_at(self, x, y):
        return next(iter(self.rows()[y].crop(x, x + 1))).style


class _Cover(ModalScreen):
    BINDINGS = [("m", "dismiss")]

    def compose(self):
        yield Static("covered")


class _Desktop(Host):
    BINDINGS = [("t", "take"), ("m", "cover"), ("n", "notify('A toast')"), ("q", "quit")]

    def __init__(self, picture, requests, graphics="auto"):
        self.stage = stage = Stage()
        self.settings = Settings(graphics=graphics)
        image = Path(picture).read_bytes()
        stage.frame = Frame(
            *Image.open(picture).size, image, (900, 200), Mark("drag", ((700, 90), (900, 200)))
        )

        def send(request):
            with open(requests, "ab") as file:
                file.write(msgspec.json.encode(request) + b"\n")

        stage.send = send
        super().__init__(DesktopPane(stage, "desk", controls=stage))

    def action_take(self):
        self.pane.drive(self.stage)

    def action_cover(self):
        self.push_screen(_Cover())


if __name__ == "__main__":
    _Desktop(*sys.argv[1:]).run()
