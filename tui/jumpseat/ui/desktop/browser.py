"""Opens a link in the person's browser without letting it near their terminal."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import threading

from textual.widget import Widget

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.requests import DesktopLink
from jumpseat.protocol.source import Controls
from jumpseat.text import one_line
from jumpseat.ui.desktop import tunnel
from jumpseat.ui.terminal.selection import copy

_NOTICE_SECONDS = 20
_TUNNEL_NOTICE_SECONDS = 90  # long enough to type the command


def can_show(desktop: str, frame: Frame, controls: Controls | None) -> bool:
    return bool(frame.image) if controls is None else desktop == "live"


async def show(pane: Widget, computer: str, frame: Frame, controls: Controls | None) -> None:
    """Opens a desktop at full size: the live one, or in a replay the frame that is in view."""
    from jumpseat.ui.desktop.stills import stills

    try:
        if controls is None:
            link = await stills(pane.app).link(frame.image)
        else:
            link = await controls.request(DesktopLink(computer))
    except JumpseatError as error:
        pane.notify(str(error), severity="error", markup=False)
        return
    await offer(pane, link)


async def offer(widget: Widget, link: str) -> None:
    """Copies a link, opens it if there is a browser, and over ssh says how to reach it."""
    command = await asyncio.to_thread(tunnel.command_for, link)
    copy(widget.app, link)
    title = "Link copied, and opening in your browser" if open_link(link) else "Link copied"
    text, seconds = one_line(link, 2000), _NOTICE_SECONDS
    if command is not None:
        text, seconds = f"{text}\n\nOn your own machine, first run:\n{command}", _TUNNEL_NOTICE_SECONDS
    widget.notify(text, title=title, timeout=seconds, markup=False)


def open_link(url: str) -> bool:
    """False where there is no browser to open, as over ssh."""
    local_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    if not (local_mac or any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        return False
    # In a process of its own, since `webbrowser` lets a browser print, and falls back on text browsers.
    process = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != "TERM"},
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return True
