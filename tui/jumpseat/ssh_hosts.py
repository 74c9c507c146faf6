"""Lists the host aliases of the person's ssh config, for completion."""

from __future__ import annotations

import glob
import os
import re
import shlex
from pathlib import Path

MAX_FILES = 256
MAX_BYTES = 1024 * 1024
_LINE = re.compile(r"^[ \t]*(host|include)(?:[ \t]*=|[ \t])(.*)$", re.IGNORECASE | re.MULTILINE)
_ALIAS = re.compile(r"\w[\w.+-]*", re.ASCII)


def known_aliases(config: Path | None = None) -> list[str]:
    """The names after `Host`, in order and without patterns. What cannot be read is passed over."""
    folder = os.path.expanduser("~/.ssh")
    aliases: dict[str, None] = {}
    seen: set[str] = set()

    def read(path: str) -> None:
        real = os.path.realpath(path)
        if real in seen or len(seen) >= MAX_FILES or not os.path.isfile(real):
            return
        seen.add(real)
        try:
            with open(real, encoding="utf-8", errors="replace") as file:
                text = file.read(MAX_BYTES)
        except OSError:
            return
        for keyword, rest in _LINE.findall(text):
            for word in _words(rest):
                if keyword.lower() == "include":
                    for included in sorted(glob.glob(os.path.join(folder, os.path.expanduser(word)))):
                        read(included)
                elif _ALIAS.fullmatch(word):
                    aliases[word] = None

    read(str(config or os.path.join(folder, "config")))
    return list(aliases)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\0", ""), comments=True)
    except ValueError:
        return []
