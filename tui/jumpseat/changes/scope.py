"""What a tracker is to read, and what it leaves out."""

from __future__ import annotations

from dataclasses import dataclass

from jumpseat.changes.tracker import wire
from jumpseat.journal.files.store import PRIVATE, Version
from jumpseat.protocol.records import Json
from jumpseat.settings import Changes

_DEPENDENCIES = """
    node_modules/ bower_components/ site-packages/ .venv/ .tox/ .nox/ .terraform/ .pnpm-store/ .yarn/cache/
    ~/.npm/ ~/.nvm/ ~/.bun/ ~/.cargo/ ~/.rustup/ ~/.m2/ ~/.local/lib/ ~/.local/share/uv/
    ~/.local/share/pnpm/ ~/go/pkg/
"""
_BUILT = "build/ dist/ target/ .next/ .nuxt/ .svelte-kit/ .turbo/ .gradle/ *.egg-info/ __pycache__/ *.pyc"
_CACHES = ".cache/ .mypy_cache/ .pytest_cache/ .ruff_cache/ .hypothesis/ .parcel-cache/ .DS_Store"
_HALF_MADE = ".jumpseat-*.tmp *.crdownload .org.chromium.Chromium.* .*.sw[a-p]"
# These hold cookies, tokens and what was typed, and change all the time.
_PROGRAMS = """
    ~/.config/jumpseat-browser/ ~/.config/chromium/ ~/.pki/ ~/.local/share/pki/ ~/.dbus/ ~/.Xauthority
    ~/.*_history ~/.local/share/fish/ ~/.viminfo ~/.lesshst ~/.claude/ ~/.claude.json* ~/.codex/
    ~/.local/share/claude/ ~/.local/state/ ~/.local/share/jumpseat/
"""
LEFT_OUT = " ".join((_DEPENDENCIES, _BUILT, _CACHES, _HALF_MADE, _PROGRAMS)).split()
_REASONS = {
    wire.LARGE: "larger than changes.max_file_mb",
    wire.UNREADABLE: "cannot be read",
    wire.SPECIAL: "a socket, pipe or device",
    wire.DEEP: "nested too deeply",
    wire.GIT_DATA: "git's own data",
    PRIVATE.content: "changed in a private takeover",
}


@dataclass(frozen=True, kw_only=True)
class Scope:
    roots: dict[str, str]  # where each tracked folder really is, by the path that the computer shows
    covered: tuple[str, ...]
    home: str
    settings: Changes

    def as_json(self) -> Json:
        settings = self.settings
        return {
            "roots": self.roots,
            "covered": self.covered,
            "leave_out": [self._in_full(pattern) for pattern in (*settings.leave_out, *LEFT_OUT)],
            "keep": [self._in_full(pattern) for pattern in settings.keep],
            "limits": {
                "file_size": self.file_size,
                "files": settings.max_files,
                "total_size": settings.store_mb * 1_000_000,
            },
        }

    @property
    def file_size(self) -> int:
        return int(self.settings.max_file_mb * 1_000_000)

    def real(self, path: str) -> str:
        """Where a path is on the machine that holds it."""
        root = root_of(path, self.roots)
        return path if root is None else self.roots[root] + path[len(root) :]

    def _in_full(self, pattern: str) -> str:
        return as_pattern(self.home.rstrip("/")) + pattern[1:] if pattern.startswith("~/") else pattern


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def root_of(path: str, roots: dict[str, str]) -> str | None:
    return max((root for root in roots if is_within(path, root)), key=len, default=None)


def as_pattern(path: str) -> str:
    """The glob that matches just this path."""
    return "".join(f"[{character}]" if character in "*?[" else character for character in path)


def why_left_out(version: Version) -> str:
    return _REASONS.get(version.content, version.content)


def is_left_out_by_rule(version: Version | None) -> bool:
    """As `node_modules` is. Nobody expects to hear of it, unlike a file that has grown too large."""
    if version is None or version.kind != "left_out":
        return False
    return version.content not in (wire.LARGE, wire.UNREADABLE, PRIVATE.content)
