"""Finds Chromium or Chrome in a sandbox, and starts it with Jumpseat's profile and flags."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import secrets
from typing import NamedTuple

from jumpseat.desktop.devtools import DevTools
from jumpseat.desktop.programs import NOT_FOUND, Program
from jumpseat.errors import JumpseatError
from jumpseat.providers.base import DesktopSetup
from jumpseat.targets.base import Target

PROFILE = ".config/jumpseat-browser"  # in the sandbox's home
START_SECONDS = 60.0
_KEY = "browser"
# Prints the browser's path. On Ubuntu the first names lead to a snap, which cannot run in a sandbox.
FIND = """
for name in chromium chromium-browser google-chrome-stable google-chrome; do
    found=$(command -v $name) && ! [ "$found" -ef /usr/bin/snap ] || continue
    head -c 8192 "$found" | grep -q /snap/bin/ || { echo "$found"; exit; }
done
exit 1
"""
_NO_OWN_SANDBOX = re.compile("sandbox|namespace|zygote", re.IGNORECASE)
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
browser=$({FIND}) || exit {NOT_FOUND}
"$0" -I -S -c "$1" "$2" "$3" </dev/null >&2 || exit 1
shift 3
rm -f "$HOME/{PROFILE}"/Singleton*
exec "$browser" --user-data-dir="$HOME/{PROFILE}" --remote-debugging-pipe "$@" 3<&0 4>&1 </dev/null >&2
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


class Running(NamedTuple):
    program: Program
    devtools: DevTools
    version: str
    has_own_sandbox: bool


async def start(target: Target, setup: DesktopSetup, *words: str, with_own_sandbox: bool = True) -> Running:
    """AppArmor, an engine's system call filter or a root user can rule out a sandbox within Jumpseat's."""
    preparing = (_PREPARE, json.dumps(_PREFERENCES), json.dumps(_ENFORCED))
    waiver = () if with_own_sandbox else _WITHOUT_SANDBOX
    program = await Program.start(target, _KEY, _SCRIPT, *preparing, *_flags(setup), *waiver, *words)
    devtools = DevTools(program.process)
    try:
        try:
            async with asyncio.timeout(START_SECONDS):
                version = await devtools.ask(dict, "Browser.getVersion")
            return Running(program, devtools, str(version.get("product")), with_own_sandbox)
        except (JumpseatError, TimeoutError):
            failure = await program.failure("Chromium", "chromium", setup)
    except BaseException:
        await program.stop()
        raise
    await program.stop()
    if with_own_sandbox and _NO_OWN_SANDBOX.search(failure.message):
        return await start(target, setup, *words, with_own_sandbox=False)
    raise failure


async def take_up(target: Target) -> tuple[Program, DevTools] | None:
    """The browser of an earlier daemon, with nothing left of that one's talk with it."""
    if (program := await Program.take_up(target, _KEY)) is None:
        return None
    await program.process.write(b"\0")  # which ends any half of a message
    devtools = DevTools(program.process, first_id=secrets.randbelow(2**29) + 2**29)
    with contextlib.suppress(JumpseatError, TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            await devtools.ask(
                dict, "Target.setAutoAttach", autoAttach=False, waitForDebuggerOnStart=False, flatten=True
            )
    return program, devtools


def _flags(setup: DesktopSetup) -> list[str]:
    flags = [*_FLAGS.split(), f"--disable-features={','.join(_FEATURES_OFF.split())}"]
    if port := setup.proxy_port:
        flags.append(f"--proxy-server=http://127.0.0.1:{port}")
    return flags
