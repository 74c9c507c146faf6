"""The window manager, and the backdrop behind the windows."""

from __future__ import annotations

import asyncio
import struct

from jumpseat.desktop import x11
from jumpseat.desktop.programs import Program
from jumpseat.targets.base import Target

BROWSER_WANTED = b"jumpseat-browser"  # what the menu writes to the window manager's stdout
MANAGER_KEY = "window-manager"
MANAGER_MODIFIER = "Alt"  # of each of its key bindings
_FOLDER = "/tmp/.jumpseat-desktop"
_EDGES = "Top Bottom Left Right TLCorner TRCorner BLCorner BRCorner"


def _bind(button: str, on: str, *actions: str) -> str:
    named = "".join(f'<action name="{action}"/>' for action in actions)
    return f'<mousebind button="{button}" action="{on}">{named}</mousebind>'


_FOCUSING = "".join(_bind(button, "Press", "Focus", "Raise") for button in ("Left", "Middle", "Right"))
# One workspace, nothing that hides a window, and no binding that takes the wheel or a modifier.
_SETTINGS = f"""<openbox_config xmlns="http://openbox.org/3.4/rc">
<theme><name>Clearlooks</name><titleLayout>LMC</titleLayout><animateIconify>no</animateIconify></theme>
<desktops><number>1</number></desktops>
<keyboard><keybind key="A-F4"><action name="Close"/></keybind>
<keybind key="A-Tab"><action name="NextWindow"/></keybind>
<keybind key="A-S-Tab"><action name="PreviousWindow"/></keybind></keyboard>
<mouse><screenEdgeWarpTime>0</screenEdgeWarpTime>
<context name="Client">{_FOCUSING}</context>
<context name="Titlebar">{_bind("Left", "Press", "Focus", "Raise")}{_bind("Left", "Drag", "Move")}
{_bind("Left", "DoubleClick", "ToggleMaximize")}</context>
<context name="{_EDGES}">{_bind("Left", "Drag", "Resize")}</context>
<context name="Close">{_bind("Left", "Click", "Close")}</context>
<context name="Maximize">{_bind("Left", "Click", "ToggleMaximize")}</context>
<context name="Root"><mousebind button="Right" action="Press">
<action name="ShowMenu"><menu>root-menu</menu></action></mousebind></context></mouse>
<menu><file>{_FOLDER}/menu.xml</file></menu>
</openbox_config>"""
_MENU = f"""<openbox_menu xmlns="http://openbox.org/3.4/menu"><menu id="root-menu" label="Desktop">
<item label="Browser"><action name="Execute"><command>echo {BROWSER_WANTED.decode()}</command></action></item>
<item label="Terminal"><action name="Execute"><command>xterm -fa Monospace -fs 11</command></action></item>
<menu id="client-list-combined-menu"/></menu></openbox_menu>"""
# Openbox runs its --startup command once it manages the screen, which writes the line.
# It would parse the locale's compose table again at each change of the keymap, which takes 15 ms.
_SCRIPT = f"""
command -v openbox >/dev/null || exit 127
mkdir -p {_FOLDER} && printf %s "$1" >{_FOLDER}/rc.xml && printf %s "$2" >{_FOLDER}/menu.xml &&
XCOMPOSEFILE=/dev/null exec openbox --sm-disable --config-file {_FOLDER}/rc.xml --startup echo
"""

_BACKDROP, _INK, _HINT_SIZE = (0x2B, 0x33, 0x40), (0x93, 0xA1, 0xB5), (600, 40)
_FILL_RECTANGLES, _PUT_IMAGE, _CLEAR_AREA, _FREE_PIXMAP = 70, 72, 61, 54
_FOREGROUND, _BACKGROUND_PIXMAP, _AS_A_PAGER = 4, 1, 2
_CONFIGURE_WINDOW, _GET_GEOMETRY, _X_POSITION = 12, 14, 1


class Echo:
    """Tells when the window manager has caught up, by asking it to move a window that is never shown.

    It takes events in order, so by then it has dealt with all earlier input. With none, X moves it.
    """

    def __init__(self, x: x11.XClient) -> None:
        self._x, self._window, self._position = x, x.new_window(), 0

    def renew(self) -> None:
        """Makes `is_back` stand for the input up to now."""
        self._position = (self._position + 1) % 10_000

    async def is_back(self) -> bool:
        # Asked each time, since a window manager that ends takes the request with it.
        self._x.send(_CONFIGURE_WINDOW, 0, struct.pack("<IHxxI", self._window, _X_POSITION, self._position))
        reply = await self._x.ask(_GET_GEOMETRY, 0, struct.pack("<I", self._window))
        return int.from_bytes(reply[12:14], "little") == self._position


async def start_manager(target: Target) -> Program:
    """It writes a line once it manages windows."""
    return await Program.start(target, MANAGER_KEY, _SCRIPT, _SETTINGS, _MENU)


async def wake_manager(x: x11.XClient) -> None:
    """Openbox leaves a window that opens while it starts unseen, until some later event wakes it."""
    for pause in (0, 0.1, 0.4, 1.5):
        await asyncio.sleep(pause)
        await x.message(x.root, x.root, "_JUMPSEAT_WAKE", 0, 0, 0)


async def focus_newest(x: x11.XClient) -> None:
    """The window manager gives no focus to the windows that were there before it."""
    for window in (await x.numbers(x.root, "_NET_CLIENT_LIST"))[-1:]:
        await x.message(x.root, window, "_NET_ACTIVE_WINDOW", _AS_A_PAGER, 0, 0)


async def paint_backdrop(x: x11.XClient) -> None:
    """An empty desktop says what to do next."""
    hint = await asyncio.to_thread(_hint)
    pixmap, context = x.new_pixmap(), x.new_context(_FOREGROUND, int.from_bytes(bytes(_BACKDROP)))
    corner = ((x.size[0] - _HINT_SIZE[0]) // 2, (x.size[1] - _HINT_SIZE[1]) // 2)
    x.send(_FILL_RECTANGLES, 0, struct.pack("<II4H", pixmap, context, 0, 0, *x.size))
    x.send(_PUT_IMAGE, 2, struct.pack("<IIHHhhBBxx", pixmap, context, *_HINT_SIZE, *corner, 0, 24) + hint)
    x.set_root_attribute(_BACKGROUND_PIXMAP, pixmap)
    x.send(_FREE_PIXMAP, 0, struct.pack("<I", pixmap))
    x.send(_CLEAR_AREA, 0, struct.pack("<I4H", x.root, 0, 0, 0, 0))


def _hint() -> bytes:
    from PIL import Image, ImageDraw

    image = Image.new("RGB", _HINT_SIZE, _BACKDROP)
    middle = (_HINT_SIZE[0] / 2, _HINT_SIZE[1] / 2)
    text = "Right-click for a browser or a terminal"
    ImageDraw.Draw(image).text(middle, text, _INK, anchor="mm", font_size=24)
    return image.tobytes("raw", "BGRX")
