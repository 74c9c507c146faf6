"""What an agent is told of a sandbox: what it has, what it cannot do, and which files are the person's."""

from __future__ import annotations

from collections.abc import Sequence

from jumpseat.protocol.records import Access, Mount
from jumpseat.targets.layout import HOME

_MAX_NAMED = 8


def files(mounts: Sequence[Mount]) -> str:
    real = [mount.guest for mount in mounts if not (mount.read_only or mount.is_copy)]
    kinds = {
        "The person's real files, where every change is real": real,
        "The person's files, read-only": [mount.guest for mount in mounts if mount.read_only],
        "Your own copies of the person's files": [mount.guest for mount in mounts if mount.is_copy],
    }
    said = [f"{kind}: {_listed(paths)}." for kind, paths in kinds.items() if paths]
    if real:
        said.append(
            "If a .venv or node_modules there does not run, do not rebuild or delete it: tell the person, "
            "or make your own in your home."
        )
    return " ".join(said) or "None of the person's files are here."


def programs(*, has_image: bool, is_root: bool, has_toolchains: bool, memory_folder_mb: int = 0) -> str:
    if is_root:
        return "You are root: the package manager works, and what you install lasts."
    has = "the image's programs" if has_image else "the host's system programs"
    has += " and the person's toolchains (such as pyenv, nvm or rustup)" * has_toolchains
    temporary = "" if has_image else f"; /tmp holds {memory_folder_mb} MB and does not"
    return (
        f"You have {has}, read-only, and no root, sudo or apt. Install into {HOME}, which lasts{temporary}."
    )


def network(kind: str, allowed: Sequence[str], others: Access, whose: str) -> str:
    if kind != "proxy":
        return "There is no network." if kind == "none" else f"The network is the {whose}'s."
    hosts = {
        "allow": "public hosts",
        "ask": f"{_listed(allowed)}; any other host waits for the person"
        if allowed
        else "hosts that the person allows when asked",
        "deny": f"only {_listed(allowed)}" if allowed else "no host",
    }
    return f"The network is an HTTP proxy (no DNS, ssh or private addresses) to {hosts[others]}."


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + f" and {more} more" * (more > 0)
