"""Decides by its path whether something is tracked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate

from . import wire

# A folder that holds one of these is a Python environment or a cache, whatever its name.
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
# What says where a repository stands and what it runs. Its objects and its index are left out.
_GIT_CONTROL = re.compile(r"HEAD|config|packed-refs|logs|logs/HEAD|info|(refs|hooks|info)(/.*)?", re.DOTALL)


class Patterns:
    """Globs that match the end of a path, or with a `/` first all of it. One that ends in `/` is a folder."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        names = (translate(pattern.rstrip("/").rpartition("/")[2]) for pattern in patterns)
        self._may_match = re.compile("|".join(names) or "(?!)").match

    def match(self, path: str, is_folder: bool) -> str | None:
        if self._may_match(path[path.rfind("/") + 1 :]):
            for pattern in self._patterns:
                whole = pattern if pattern.startswith("/") else f"*/{pattern}"
                if (is_folder or not pattern.endswith("/")) and fnmatchcase(path, whole.rstrip("/")):
                    return pattern
        return None


class Rules:
    def __init__(self, leave_out: Sequence[str], keep: Sequence[str]) -> None:
        self._left_out, self._kept = Patterns(leave_out), Patterns(keep)

    def against(self, path: str, is_folder: bool) -> str | None:
        """Why it is left out, if it is."""
        if "/.git/" in path:
            inside = path.rpartition("/.git/")[2]
            is_control = _GIT_CONTROL.fullmatch(inside) and not inside.endswith((".sample", ".lock"))
            return None if is_control else wire.GIT_DATA
        pattern = self._left_out.match(path, is_folder)
        return None if pattern is None or self._kept.match(path, is_folder) else f"matches {pattern}"

    def against_content(self, folder: str, names: Sequence[str]) -> str | None:
        marker = next((marker for marker in MARKERS if marker in names), None)
        return None if marker is None or self._kept.match(folder, True) else f"holds {marker}"
