"""Names the system packages that Jumpseat uses, for this system's package manager."""

from __future__ import annotations

import os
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
        "apt-get": "fonts-dejavu-core fonts-noto-cjk",
        "dnf": "dejavu-sans-fonts google-noto-sans-cjk-fonts",
        "pacman": "ttf-dejavu noto-fonts-cjk",
        "zypper": "dejavu-fonts noto-sans-cjk-fonts",
        "apk": "font-dejavu font-noto-cjk",
    },
}


def manager() -> str | None:
    candidates = ["brew"] if sys.platform == "darwin" else _INSTALL
    return next((name for name in candidates if shutil.which(name)), None)


def names(*needs: str) -> list[str]:
    found = manager() or ""
    return [name for need in needs for name in _NAMES.get(need, {}).get(found, need).split()]


def command(*needs: str) -> str | None:
    """The command that installs what is needed, or None with no known package manager."""
    found = manager()
    if found is None:
        return None
    sudo = "" if found == "brew" or os.getuid() == 0 else "sudo "
    return f"{sudo}{_INSTALL[found]} {' '.join(names(*needs))}"


def advice(*needs: str) -> str:
    install = command(*needs)
    return f"Install it with `{install}`." if install else f"Install {' and '.join(names(*needs))}."
