"""A desktop's Chromium: started at first use, started again if it crashes, with a profile that lasts."""

from __future__ import annotations

import asyncio
import contextlib
import json

from jumpseat.core.computer import Computer
from jumpseat.desktop import navigation
from jumpseat.desktop.devtools import DevTools
from jumpseat.desktop.page.effects import EffectLog
from jumpseat.desktop.page.refs import Refs
from jumpseat.desktop.page.tabs import Tabs
from jumpseat.desktop.programs import Program, Restarts, warn
from jumpseat.errors import JumpseatError
from jumpseat.providers.base import DesktopSetup
from jumpseat.targets.base import Target

PROFILE = ".config/jumpseat-browser"  # in the sandbox's home
START_SECONDS = 60.0
_CLOSE_SECONDS = 5.0
PAGE_SECONDS = 5.0
# Its arguments are the settings of a new profile, and those that hold in any.
_PREPARE = f"""
import json, os, sys
path = os.path.expanduser("~/{PROFILE}/Default/Preferences")
def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return dict(old, **dict((key, merged(old.get(key), new[key])) for key in new))
    return new
try:
    settings = json.load(open(path, "rb"))
except (OSError, ValueError):
    settings = json.loads(sys.argv[1])
os.makedirs(os.path.dirname(path), exist_ok=True)
with open(path + ".new", "w") as file:
    json.dump(merged(settings, json.loads(sys.argv[2])), file)
os.replace(path + ".new", path)
"""
# The locks name a process of an earlier life. The pipe is Chromium's descriptors 3 and 4.
_SCRIPT = f"""
python3 -I -S -c "$1" "$2" "$3" </dev/null >&2 || exit 1
shift 3
for name in chromium chromium-browser google-chrome; do
    browser=$(command -v $name) || continue
    rm -f "$HOME/{PROFILE}"/Singleton*
    exec "$browser" --user-data-dir="$HOME/{PROFILE}" --remote-debugging-pipe "$@" 3<&0 4>&1 </dev/null >&2
done
exit 127
"""
# Parts that are wanted on demand ignore --disable-component-update. Chromium refuses to connect to port 1.
_FLAGS = """
    --no-first-run --no-default-browser-check --start-maximized --hide-crash-restore-bubble
    --password-store=basic --component-updater=url-source=http://localhost:1
    --ozone-platform=x11 --disable-gpu --disable-smooth-scrolling --disable-search-engine-choice-screen
    --disable-background-networking --disable-component-update --disable-sync --disable-default-apps
    --disable-domain-reliability --disable-client-side-phishing-detection --disable-breakpad --no-pings
    --disable-component-extensions-with-background-pages --disable-field-trial-config
"""
_WITHOUT_SANDBOX = ("--no-sandbox", "--test-type")  # the second hides a bar that would cover every page
_FEATURES_OFF = """
    Translate OptimizationHints MediaRouter DialMediaRouteProvider AutofillServerCommunication
    NetworkTimeServiceQuerying CertificateTransparencyComponentUpdater
"""
# A new profile's settings: those that would call out by themselves.
_PREFERENCES = {
    "browser": {"enable_spellchecking": False},
    "spellcheck": {"dictionaries": [], "dictionary": ""},
    "search": {"suggest_enabled": False},
    "net": {"network_prediction_options": 2},
    "safebrowsing": {"enabled": False},
    "alternate_error_pages": {"enabled": False},
    "newtab_page_location_override": "about:blank",
}
# Set at every start: what a person types in private must not be offered to an agent. `profile_enabled` also
# governs the history of ordinary fields.
_ENFORCED = {
    "autofill": {"profile_enabled": False, "credit_card_enabled": False},
    "credentials_enable_service": False,
    "credentials_enable_autosignin": False,
}


class Browser:
    def __init__(self, computer: Computer, target: Target) -> None:
        self._computer, self._target = computer, target
        self._running: tuple[Program, DevTools] | None = None
        self._starting: asyncio.Task[DevTools] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._restarts = Restarts()
        self._waived: tuple[str, ...] = ()
        self._was_interrupted = False
        self.tab: str | None = None
        self.effects = EffectLog()
        self.refs = Refs()
        self._tabs: Tabs | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def tabs(self) -> Tabs | None:
        return self._tabs if self._tabs and not self._tabs.devtools.reading.done() else None

    async def start(self, *, restore: bool = False) -> DevTools:
        """A caller that gives up leaves the start to go on."""
        if self._running is not None and not self._running[1].reading.done():
            return self._running[1]
        if self._starting is None or self._starting.done():
            self._starting = self._computer.spawn(self._launch(restore))
        starting = self._starting
        await asyncio.wait([starting])
        if starting.cancelled():
            raise JumpseatError("target_unavailable", "The desktop stopped while its browser started.")
        return starting.result()

    async def open(self, url: str) -> navigation.Page:
        try:
            devtools = await self.start()
            async with asyncio.timeout(START_SECONDS):
                page = await navigation.open_page(devtools, url, self.tab)
        except asyncio.CancelledError:
            self._was_interrupted = True
            raise
        except TimeoutError:
            if self._running is not None:
                await self._running[0].process.kill()
            raise JumpseatError("timeout", "The browser hung, and was ended.", hint="Try again.") from None
        self.tab = page.tab
        return page

    async def settle(self) -> None:
        """Returns when an `open` that was cancelled has no more effect."""
        if not self._was_interrupted:
            return
        if self._starting is not None:
            await asyncio.wait([self._starting])
        if self._running is not None:
            # The browser takes commands in order, so it has stopped loading when it answers.
            with contextlib.suppress(JumpseatError, OSError):
                await self._running[1].ask(dict, "Browser.getVersion")
        self._was_interrupted = False

    async def catch_up(self) -> bool:
        """Waits until the page has handled the keys so far. False if there is none, or it does not answer.

        Chromium reads keys at once and queues them for the page without limit, where no takeover could
        stop them. A page handles its input before it runs a script, so a script marks the queue's end.
        """
        if self._running is None:
            return False
        with contextlib.suppress(JumpseatError, TimeoutError):
            async with asyncio.timeout(PAGE_SECONDS):
                await navigation.catch_up(self._running[1])
            return True
        return False

    async def close(self) -> None:
        """Lets Chromium save its cookies, which it otherwise does only twice a minute."""
        tasks = [task for task in (self._starting, self._watching) if task is not None]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._running is not None:
            (program, devtools), self._running = self._running, None
            with contextlib.suppress(JumpseatError, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await devtools.tell("Browser.close")
                    await program.process.wait()
            await program.stop()

    async def _launch(self, restore: bool) -> DevTools:
        if self._running is not None:
            await self._running[0].stop()
        page = "--restore-last-session" if restore else "about:blank"
        try:
            program, devtools = await self._run(*self._waived, page)
        except JumpseatError as error:
            # An engine's system call filter, or its root user, can rule out a sandbox within the container.
            if not self._computer.spec.desktop.image or self._waived or "sandbox" not in error.message:
                raise
            program, devtools = await self._run(*_WITHOUT_SANDBOX, page)
            self._waived = _WITHOUT_SANDBOX
            text = "Chromium cannot use its own sandbox in this container, which alone confines its pages."
            self._computer.notify(text)
        self._running = (program, devtools)
        self._watching = self._computer.spawn(self._watch(program, devtools))
        self._tabs = Tabs(devtools, self._computer.spawn, self.effects.heard)
        await self._tabs.follow()
        return devtools

    async def _run(self, *words: str) -> tuple[Program, DevTools]:
        setup = self._computer.spec.desktop
        preparing = (_PREPARE, json.dumps(_PREFERENCES), json.dumps(_ENFORCED))
        program = await Program.start(self._target, _SCRIPT, *preparing, *_flags(setup), *words)
        devtools = DevTools(program.process)
        try:
            try:
                async with asyncio.timeout(START_SECONDS):
                    await devtools.ask(dict, "Browser.getVersion")
            except (JumpseatError, TimeoutError):
                raise await program.failure("Chromium", "chromium", setup) from None
        except BaseException:
            await program.stop()
            raise
        return program, devtools

    async def _watch(self, program: Program, devtools: DevTools) -> None:
        await asyncio.wait([devtools.reading])
        status = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                status = (await program.process.wait()).status
        await program.stop()
        if self._running != (program, devtools):
            return
        self._running = None
        # Status 0 means that someone closed its last window.
        if status != 0 and self._computer.info.desktop == "live":
            again = self._restarts.allow()
            text = "The browser crashed, and " + (
                "is starting again." if again else "starts at its next use."
            )
            warn(self._computer, text)
            if again:
                await self.start(restore=True)


def _flags(setup: DesktopSetup) -> list[str]:
    flags = [*_FLAGS.split(), f"--disable-features={','.join(_FEATURES_OFF.split())}"]
    if port := setup.proxy_port:
        flags.append(f"--proxy-server=http://127.0.0.1:{port}")
    return flags
