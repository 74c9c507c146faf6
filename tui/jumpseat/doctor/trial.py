"""Starts a real sandbox, and tries a shell, the browser and the fonts in it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
from pathlib import Path
from typing import Literal

from jumpseat.desktop import chromium
from jumpseat.doctor.check import Check
from jumpseat.errors import JumpseatError
from jumpseat.providers.base import ComputerSpec, DesktopSetup, Surroundings
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.settings import Settings
from jumpseat.targets import packages, user_namespaces
from jumpseat.targets.base import Nobody, Spawn, Target
from jumpseat.targets.running import Tail, spawned

_SCRIPTS = {"Chinese": "4e2d", "Japanese": "3042", "Korean": "d55c"}  # with a letter of each
_HEADLESS = ("--headless", "--ozone-platform=headless", "about:blank")


async def run(settings: Settings, *, is_essential: bool) -> list[Check]:
    """The check "sandbox" and, if that starts, those of what is in it."""
    failed: Literal["failed", "missing"] = "failed" if is_essential else "missing"
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jumpseat-")), "doctor")
        around = Surroundings(folder=folder, settings=settings, environment=os.environ)

        async def start(spec: ComputerSpec) -> Target:
            target = await spec.make_target(Nobody(), around)
            stack.push_async_callback(target.close)
            await target.start()
            return target

        spec: ComputerSpec = SandboxSpec(name=folder.name, prefix="", network="none")
        started = Check("sandbox", "ok", "started one, and ran a shell in it")
        try:
            try:
                target = await start(spec)
            except JumpseatError as failure:
                if (other := await spec.stand_in(failure, around)) is None:
                    raise
                spec, target = other, await start(other)
                started = Check("sandbox", "ok", f"started a container instead. {failure.message}")
            process = await target.spawn(Spawn([target.command_shell, "-c", "exit 7"], pty=(80, 24)))
            if (status := (await process.wait()).status) != 7:
                return [Check("sandbox", failed, f"It starts, but its shell ends with status {status}.")]
            return [started, *await asyncio.gather(_browser(target, spec.desktop), _cjk_fonts(target))]
        except JumpseatError as error:
            return [Check("sandbox", failed, error.message, error.hint)]
        except OSError as error:
            return [Check("sandbox", failed, f"It starts, but cannot run a shell: {error.strerror}.")]


async def _browser(target: Target, setup: DesktopSetup) -> Check:
    try:
        running = await chromium.start(target, setup, *_HEADLESS)
    except JumpseatError as error:
        fix = packages.advice("chromium") if error.retryable and not setup.image else error.hint
        return Check("chromium", "missing", error.message, fix)
    await running.program.stop()
    if running.has_own_sandbox or setup.image:
        return Check("chromium", "ok", f"started {running.version} in the sandbox")
    detail = f"{running.version} starts only without its own sandbox, which needs user namespaces."
    return Check("chromium", "missing", detail, user_namespaces.advice())


async def _cjk_fonts(target: Target) -> Check:
    lacking = []
    for script, letter in _SCRIPTS.items():
        try:
            async with spawned(target, Spawn(["fc-list", f":charset={letter}"], has_input=False)) as process:
                lacking += [] if await Tail(1).follow(process.stdout) else [script]
        except FileNotFoundError:
            detail = "Optional. Without fc-list, the fonts cannot be checked."
            return Check("cjk-fonts", "missing", detail, packages.advice("fontconfig", "cjk-fonts"))
    if lacking:
        detail = f"Optional. A desktop shows boxes in place of letters of: {', '.join(lacking)}."
        return Check("cjk-fonts", "missing", detail, packages.advice("cjk-fonts"))
    return Check("cjk-fonts", "ok", ", ".join(_SCRIPTS))
