"""The doctor's checks of this machine's programs, and of Jumpseat's settings and folders."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from jumpseat import settings_file
from jumpseat.desktop import chromium
from jumpseat.doctor import trial
from jumpseat.doctor.check import Check
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.recognition import tesseract
from jumpseat.settings import Settings
from jumpseat.targets import bubblewrap, host_system, packages
from jumpseat.targets.engine import Engine


def _browser() -> str | None:
    searched = {"PATH": os.pathsep.join(host_system.search_path())}
    found = subprocess.run(["/bin/sh", "-c", chromium.FIND], env=searched, capture_output=True, text=True)
    return found.stdout.strip() or None


def _font_folder() -> str | None:
    fonts = Path("/usr/share/fonts")
    if next(fonts.rglob("*.[ot]t[fc]"), None):
        return str(fonts)
    return "/etc/fonts" if os.path.isdir("/etc/static/fonts") else None  # NixOS keeps them in its store.


def _programs() -> dict[str, tuple[str | None, str]]:
    """Each system package's program, where it was found, and what goes without it."""
    if sys.platform != "linux":
        return {"ripgrep": (shutil.which("rg"), "compute_grep falls back to grep")}
    no_desktop = "a sandbox has no desktop"
    return {
        "bubblewrap": (shutil.which("bwrap"), "a sandbox needs an image"),
        "python": (host_system.python(), "a sandbox borrows Jumpseat's Python"),
        "ripgrep": (host_system.find("rg"), "compute_grep falls back to grep"),
        "xvfb": (host_system.find("Xvfb"), no_desktop),
        "openbox": (host_system.find("openbox"), "a desktop has no window manager"),
        "chromium": (_browser(), "a desktop has no browser"),
        "fonts": (_font_folder(), "a desktop shows no text"),
    }


def missing_packages() -> list[str]:
    return packages.names(*(program for program, (found, _) in _programs().items() if not found))


def run_all(paths: Paths) -> list[Check]:
    try:
        settings = settings_file.load(paths)
    except JumpseatError as error:
        settings, checks = Settings(), [Check("settings", "failed", error.message, error.hint)]
    else:
        absent = "" if os.path.exists(paths.settings) else " (not there, so the defaults hold)"
        checks = [Check("settings", "ok", f"{paths.settings}{absent}")]
    folders = {"state": paths.state, "sockets": paths.sockets, "recordings": paths.recordings}
    checks += [_folder(name, folder) for name, folder in folders.items()]
    engine = asyncio.run(_engine(settings))
    started, *tried = asyncio.run(trial.run(settings, is_essential=engine.status != "ok"))
    installed = {}
    for program, (found, without) in _programs().items():
        fix = None if found else packages.advice(program)
        installed[program] = Check(
            program, "ok" if found else "missing", found or f"Without it, {without}.", fix
        )
    if (bwrap := shutil.which("bwrap")) and not bubblewrap.caps_memory_folders(bwrap):
        detail = f"{bwrap} is older than 0.7, so a sandbox's /tmp can fill half of the memory."
        installed["bubblewrap"] = Check("bubblewrap", "ok", detail)
    installed |= {check.name: check for check in tried}  # What has been run counts for more.
    return [*checks, started, *installed.values(), _tesseract(), engine]


def _tesseract() -> Check:
    """It is not among the missing packages, which `scripts/start` offers to install."""
    if found := tesseract.find():
        return Check("tesseract", "ok", found)
    detail = "Optional. Without it, a desktop's text can be read only on a page in its browser."
    return Check("tesseract", "missing", detail, packages.advice("tesseract"))


def _folder(name: str, folder: Path) -> Check:
    """Writes a nameless file there, or in the nearest folder above that exists."""
    nearest = next(step for step in (folder, *folder.parents) if os.path.lexists(step))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"x")
        if nearest == folder and folder.stat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
    except OSError as error:
        fix = "Make it writable, or set JUMPSEAT_HOME to a folder that is."
        return Check(name, "failed", f"Cannot write to {nearest}: {error.strerror}.", fix)
    return Check(name, "ok", str(folder))


async def _engine(settings: Settings) -> Check:
    try:
        engine = Engine(settings.container)
        await engine.check_running()
        return Check("containers", "ok", await engine.version())
    except JumpseatError as error:
        return Check("containers", "missing", error.message, error.hint)
