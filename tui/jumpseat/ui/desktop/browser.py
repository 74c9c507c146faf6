"""Opens a link in the person's browser without letting it near their terminal."""

from __future__ import annotations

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
from jumpseat.ui.terminal.selection import copy


def can_show(desktop: str, frame: Frame, controls: Controls | None) -> bool:
    return controls is not None and desktop == "live"


async def show(pane: Widget, computer: str, frame: Frame, controls: Controls | None) -> None:
    """Opens a desktop at full size."""
    if controls is None:
        return
    try:
        link = await controls.request(DesktopLink(computer))
    except JumpseatError as error:
        pane.notify(str(error), severity="error", markup=False)
        return
    copy(pane.app, link)
    title = "Link copied, and opening in your browser" if open_link(link) else "Link copied"
    pane.notify(one_line(link, 2000), title=title, timeout=20, markup=False)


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
