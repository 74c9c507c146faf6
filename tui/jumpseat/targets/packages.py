"""Names the system packages that Jumpseat uses, for this system's package manager."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import sys

_INSTALL = {
    "apt-get": "apt-get install",
    "dnf": "dnf install",
    "pacman": "pacman -S",
    "zypper": "zypper install",
    "apk": "apk add",
    "brew": "brew install",
}
# A package has the name of what is needed, unless it is listed here.
_NAMES = {
    "python": {**dict.fromkeys(_INSTALL, "python3"), "pacman": "python"},
    "xvfb": {"dnf": "xorg-x11-server-Xvfb", "pacman": "xorg-server-xvfb", "zypper": "xorg-x11-server-Xvfb"},
    "tesseract": {
        "apt-get": "tesseract-ocr",
        "pacman": "tesseract tesseract-data-eng",
        "zypper": "tesseract-ocr",
        "apk": "tesseract-ocr tesseract-ocr-data-eng",
    },
    "fonts": {
        "apt-get": "fonts-dejavu-core",
        "dnf": "dejavu-sans-fonts",
        "pacman": "ttf-dejavu",
        "zypper": "dejavu-fonts",
        "apk": "font-dejavu",
    },
    "cjk-fonts": {
        "apt-get": "fonts-noto-cjk",
        "dnf": "google-noto-sans-cjk-fonts",
        "pacman": "noto-fonts-cjk",
        "zypper": "noto-sans-cjk-fonts",
        "apk": "font-noto-cjk",
    },
}
_NO_SNAP = (
    "Ubuntu's chromium is a snap, which a sandbox cannot run. Install Google Chrome's .deb from "
    "google.com/chrome, or run `jumpseat image build` and add a sandbox with `--image jumpseat-desktop`."
)


def manager() -> str | None:
    candidates = ["brew"] if sys.platform == "darwin" else _INSTALL
    return next((name for name in candidates if shutil.which(name)), None)


def names(*needs: str) -> list[str]:
    found = manager() or ""
    packaged = (need for need in needs if not _is_a_snap(need))
    return [name for need in packaged for name in _NAMES.get(need, {}).get(found, need).split()]


def command(*needs: str) -> str | None:
    """The command that installs what is needed, or None with no known package manager."""
    found = manager()
    if found is None:
        return None
    sudo = "" if found == "brew" or os.getuid() == 0 else "sudo "
    return f"{sudo}{_INSTALL[found]} {' '.join(names(*needs))}"


def advice(*needs: str) -> str:
    if any(map(_is_a_snap, needs)):
        return _NO_SNAP
    install = command(*needs)
    return f"Install it with `{install}`." if install else f"Install {' and '.join(names(*needs))}."


def _is_a_snap(need: str) -> bool:
    with contextlib.suppress(OSError):
        return need == "chromium" and platform.freedesktop_os_release()["ID"] == "ubuntu"
    return False
