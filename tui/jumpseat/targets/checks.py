"""Finds out what this machine lacks for each of Jumpseat's features."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Record
from jumpseat.recognition import tesseract
from jumpseat.settings import Settings
from jumpseat.targets import bubblewrap, container, packages
from jumpseat.targets.base import Nobody, Spawn
from jumpseat.targets.layout import Layout

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


class Check(Record, frozen=True):
    name: str
    status: Literal["ok", "missing", "failed"]  # only "failed" is essential
    detail: str
    fix: str | None = None


def _shared(*names: str) -> str | None:
    """The first of the programs that a sandbox can see."""
    for name in names:
        found = shutil.which(name, path=bubblewrap.SYSTEM_PATH)
        if found and bubblewrap.is_shared(found):
            return found
    return None


def _font_folder() -> str | None:
    fonts = Path("/usr/share/fonts")
    return str(fonts) if next(fonts.rglob("*.[ot]t[fc]"), None) else None


def _programs() -> dict[str, tuple[str | None, str]]:
    """Each system package's program, where it was found, and what goes without it."""
    if sys.platform != "linux":
        return {"ripgrep": (shutil.which("rg"), "compute_grep falls back to grep")}
    no_desktop = "a sandbox has no desktop"
    return {
        "bubblewrap": (shutil.which("bwrap"), "a sandbox needs an image"),
        "python": (bubblewrap.system_python(), "a sandbox borrows Jumpseat's Python"),
        "ripgrep": (_shared("rg"), "compute_grep falls back to grep"),
        "xvfb": (_shared("Xvfb"), no_desktop),
        "openbox": (_shared("openbox"), "a desktop has no window manager"),
        "chromium": (_shared(*_BROWSERS), "a desktop has no browser"),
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
    engine = _engine(settings)
    checks.append(asyncio.run(_sandbox(essential=engine.status != "ok")))
    for program, (found, without) in _programs().items():
        fix = None if found else packages.advice(program)
        checks.append(Check(program, "ok" if found else "missing", found or f"Without it, {without}.", fix))
    return [*checks, _tesseract(), engine]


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


async def _sandbox(essential: bool) -> Check:
    """Starts a real sandbox and runs a command in it."""
    failed: Literal["failed", "missing"] = "failed" if essential else "missing"
    with tempfile.TemporaryDirectory(prefix="jumpseat-") as folder:
        layout = Layout(name="doctor", network="none")
        target = bubblewrap.BubblewrapTarget(layout, Path(folder, layout.name), Nobody())
        try:
            await target.start()
            process = await target.spawn(Spawn([target.command_shell, "-c", "exit 7"], pty=(80, 24)))
            if (status := (await process.wait()).status) != 7:
                return Check("sandbox", failed, f"It starts, but its shell ends with status {status}.")
        except JumpseatError as error:
            return Check("sandbox", failed, error.message, error.hint)
        except OSError as error:
            return Check("sandbox", failed, f"It starts, but cannot run a shell: {error.strerror}.")
        finally:
            await target.close()
    return Check("sandbox", "ok", "started one, and ran a shell in it")


def _engine(settings: Settings) -> Check:
    try:
        program = container.engine_command(settings.container)[0]
        done = subprocess.run([program, "--version"], capture_output=True, check=True, timeout=30)
    except JumpseatError as error:
        return Check("containers", "missing", error.message, error.hint)
    except (OSError, subprocess.SubprocessError) as error:
        return Check("containers", "missing", f"The engine does not run: {error}")
    return Check("containers", "ok", done.stdout.decode(errors="replace").strip())
