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
# A part's package has the part's own name unless it is listed here.
_NAMES = {
    "python": {**dict.fromkeys(_INSTALL, "python3"), "pacman": "python"},
    "xvfb": {"dnf": "xorg-x11-server-Xvfb", "pacman": "xorg-server-xvfb", "zypper": "xorg-x11-server-Xvfb"},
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


def names(*parts: str) -> list[str]:
    found = manager() or ""
    return [name for part in parts for name in _NAMES.get(part, {}).get(found, part).split()]


def command(*parts: str) -> str | None:
    """The command that installs the parts, or None with no known package manager."""
    found = manager()
    if found is None:
        return None
    sudo = "" if found == "brew" or os.getuid() == 0 else "sudo "
    return f"{sudo}{_INSTALL[found]} {' '.join(names(*parts))}"


def advice(*parts: str) -> str:
    install = command(*parts)
    return f"Install it with `{install}`." if install else f"Install {' and '.join(names(*parts))}."
