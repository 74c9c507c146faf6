"""Turns what a person typed into a computer's definition."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.prefix import MAX_LENGTH, Prefix
from jumpseat.protocol.records import ComputerSpec, Mount

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_SCREEN_SIDE = range(200, 4097)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise JumpseatError(
            "invalid_argument",
            f"{name!r:.80} cannot be a computer's name.",
            hint="Use up to 40 letters, digits, '_' and '-', and start with a letter or digit.",
        )


def check_screen(size: tuple[int, int]) -> None:
    if any(side not in _SCREEN_SIDE for side in size):
        hint = f"Keep each side from {_SCREEN_SIDE[0]} to {_SCREEN_SIDE[-1]} pixels, as in 1280x800."
        raise JumpseatError("invalid_argument", f"A screen cannot be {size[0]}x{size[1]}.", hint=hint)


def make_spec(
    name: str,
    *,
    local: bool = False,
    sandbox: bool = False,
    ssh: str | None = None,
    mcp: str | None = None,
    mcp_command: str | None = None,
    prefix: str | None = None,
    ssh_config: str | None = None,
    mounts: Sequence[str] = (),
    screen: str | None = None,
    headers: Sequence[str] = (),
    **plain: Any,
) -> ComputerSpec:
    """Takes the flags of `computer add`. `plain` holds fields of the definition that need no parsing."""
    check_name(name)
    flags = [("local", local), ("sandbox", sandbox), ("ssh", ssh), ("mcp", mcp), ("mcp", mcp_command)]
    kinds = [kind for kind, given in flags if given]
    if len(kinds) != 1:
        hint = "Give exactly one of --local, --sandbox, --ssh, --mcp and --mcp-command."
        raise JumpseatError("invalid_argument", "A computer has one kind.", hint=hint)
    if prefix is None and len(name) >= MAX_LENGTH:
        message = f"{name!r} is too long to make a prefix of: the limit is {MAX_LENGTH} characters."
        raise JumpseatError("invalid_argument", message, hint=f"Add --prefix {name[: MAX_LENGTH - 1]}_")
    fields = {
        "name": name,
        "kind": kinds[0],
        "prefix": Prefix(f"{name}_" if prefix is None else prefix).text,
        "ssh": ssh,
        "ssh_config": _absolute(ssh_config) if ssh_config else None,
        "ssh_agent": os.environ.get("SSH_AUTH_SOCK") if ssh else None,
        "mounts": [_mount(mount) for mount in mounts],
        "screen": _screen(screen) if screen else None,
        "mcp_url": mcp,
        "mcp_headers": dict(map(_header, headers)),
        "mcp_command": mcp_command,
        "workdir": os.getcwd() if mcp_command else None,
        **plain,
    }
    try:
        return msgspec.convert({k: v for k, v in fields.items() if v is not None}, ComputerSpec)
    except msgspec.ValidationError as error:
        raise JumpseatError("invalid_argument", f"{error}.", hint="See `jumpseat computer add -h`.") from None


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _mount(text: str) -> Mount:
    parts = text.split(":")
    access = parts.pop() if len(parts) > 1 and parts[-1] in ("ro", "rw") else "rw"
    if len(parts) > 2 or not parts[0] or (len(parts) == 2 and not parts[1].startswith("/")):
        hint = "Write HOST[:GUEST][:ro] with an absolute GUEST, as in .:/project:ro"
        raise JumpseatError("invalid_argument", f"{text!r} is not a mount.", hint=hint)
    host = os.path.realpath(_absolute(parts[0]))
    return Mount(host, parts[1] if len(parts) == 2 else host, access == "ro")


def _screen(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})[x×X](\d{1,5})", text.strip())
    if not found:
        hint = "Write WIDTHxHEIGHT, as in 1280x800."
        raise JumpseatError("invalid_argument", f"{text!r} is not a screen size.", hint=hint)
    size = int(found[1]), int(found[2])
    check_screen(size)
    return size


def _header(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"\s*([\w-]+)\s*:[ \t]*([ -~]*)", text)
    if not found:
        hint = "Write it as 'Name: value', as in 'Authorization: Bearer TOKEN'."
        raise JumpseatError("invalid_argument", "A header is not well formed.", hint=hint)
    return found[1], found[2].strip()
