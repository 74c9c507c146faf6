"""The flags of `computer add --sandbox`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from jumpseat.protocol.records import Mount
from jumpseat.providers.base import Flag, absolute, invalid

_HOST_PATTERN = re.compile(r"[a-z0-9_.*?-]{1,253}|[0-9a-f.]*(:[0-9a-f.]*){2,7}")


def _mounts(given: Sequence[str]) -> list[Mount]:
    mounts = []
    for text in given:
        words = text.split(":")
        access = words.pop() if len(words) > 1 and words[-1] in ("ro", "rw") else "rw"
        if len(words) > 2 or not words[0] or (len(words) == 2 and not words[1].startswith("/")):
            hint = "Write HOST[:GUEST][:ro] with an absolute GUEST, as in .:/project:ro"
            raise invalid(f"{text!r} is not a mount.", hint)
        host = os.path.realpath(absolute(words[0]))
        mounts.append(Mount(host=host, guest=words[1] if len(words) == 2 else host, read_only=access == "ro"))
    return mounts


def _spell_mount(mount: Mount) -> str:
    return mount.host + f":{mount.guest}" * (mount.guest != mount.host) + ":ro" * mount.read_only


def _hosts(given: Sequence[str]) -> list[str]:
    patterns = [text.strip().lower().removesuffix(".") for text in given]
    for text, pattern in zip(given, patterns, strict=True):
        if not _HOST_PATTERN.fullmatch(pattern):
            hint = "Give one name with no scheme, port or path, as in example.com or '*.github.com'."
            raise invalid(f"{text!r:.80} is not a host's name.", hint)
    return list(dict.fromkeys(patterns))


SANDBOX = Flag(option="--sandbox", help="An isolated computer with a desktop.", chooses_kind=True)
_OF_THIS_MACHINE = (
    Flag(
        option="--mount",
        field="mounts",
        metavar="HOST[:GUEST][:ro]",
        help="A folder to share.",
        repeats=True,
        parse=_mounts,
        spell=_spell_mount,
        identify=lambda mount: mount.guest,
    ),
    Flag(
        option="--toolchains",
        field="toolchains",
        type=bool,
        help="Lend it your pyenv, nvm, rustup and the like.",
    ),
)
OF_EVERY_SANDBOX = (
    Flag(option="--no-track", field="no_track", type=bool, help="Do not track its home and mounts."),
    Flag(
        option="--network",
        field="network",
        type=("proxy", "none", "host"),
        help="What it can reach.  [default: proxy]",
    ),
    Flag(
        option="--allow-host",
        field="allow_hosts",
        metavar="GLOB",
        help="A host that the proxy lets through.",
        repeats=True,
        parse=_hosts,
    ),
    Flag(
        option="--other-hosts",
        field="other_hosts",
        type=("allow", "ask", "deny"),
        help="What the proxy does for any other host.  [default: deny with an --allow-host, else allow]",
    ),
    Flag(option="--image", field="image", help="Run the sandbox in a container from this image."),
    Flag(
        option="--root", field="root", type=bool, help="Be the container's root, and keep what is installed."
    ),
    Flag(option="--memory", field="memory", metavar="SIZE", help="A container's memory, such as 2g."),
    Flag(option="--cpus", field="cpus", type=float, help="A container's limit in CPU cores."),
)
FLAGS = (
    SANDBOX,
    *_OF_THIS_MACHINE,
    *OF_EVERY_SANDBOX,
    Flag(option="--pids", field="pids", type=int, help="A container's limit on processes."),
)
