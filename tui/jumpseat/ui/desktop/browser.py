"""Opens a link in the person's browser without letting it near their terminal."""

from __future__ import annotations

import os
import subprocess
import sys
import threading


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
