"""Works out what older recordings and imports do not say: what a call acts on, and what a computer can do."""

from __future__ import annotations

import re

from msgspec.structs import replace

from jumpseat.protocol.events import CallStarted
from jumpseat.protocol.records import Capability, ComputerInfo, Subject

_SHELL = re.compile(r"(?:\w+ )?(sh-\d+)\b")
_CAPABILITIES: dict[str, tuple[Capability, ...]] = {
    "local": ("shell", "environment"),
    "ssh": ("shell", "login"),
    "sandbox": ("shell", "desktop", "home", "isolation", "fork"),
}


def with_capabilities(info: ComputerInfo) -> ComputerInfo:
    return info if info.capabilities else replace(info, capabilities=_CAPABILITIES.get(info.kind, ()))


def subject_of(call: CallStarted) -> Subject:
    family, _, rest = call.own_name.partition("_")
    if call.own_name == "compute_shell" and call.summary != "list":
        named = _SHELL.match(call.summary)
        return Subject(kind="shell", id=named[1] if named else None)
    if call.own_name == "compute_target":
        return Subject(kind="person")
    if family == "computer":
        is_desktop = rest != "exec" and not rest.endswith("_file") and not rest.startswith("run_")
    else:
        is_desktop = family != "compute" or rest == "computer"
    return Subject(kind="desktop" if is_desktop else "computer")
