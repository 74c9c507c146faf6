"""Skills: folders with a SKILL.md, in the person's settings folder and in `skill_folders`."""

from __future__ import annotations

import asyncio
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from jumpseat.core.background import Background
from jumpseat.core.live_settings import LiveSettings
from jumpseat.errors import JumpseatError
from jumpseat.settings import Settings

MAIN_FILE = "SKILL.md"
MAX_SKILLS = 1000
MAX_FILE_BYTES = 1024 * 1024
MAX_DESCRIPTION = 4096
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_FRESH_SECONDS = 5
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path | None = None
    computer: str | None = None  # for the one that is generated for each computer


def decode(data: bytes) -> str:
    """The text of a SKILL.md, whether it is found in a folder or is about to be installed."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        hint = "Save it as UTF-8."
        raise JumpseatError("invalid_argument", f"{MAIN_FILE} is not UTF-8.", hint=hint) from None


def describe(text: str, folder_name: str) -> tuple[str, str]:
    """The name and description in a SKILL.md's front matter; else the folder's name and the first line."""
    from jumpseat.skills.front_matter import read_fields  # Only someone who has skills waits for YAML.

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    front = _FRONT_MATTER.match(text)
    head, body = (front[1], text[front.end() :]) if front else ("", text)
    fields = read_fields(head)
    name = fields.name or folder_name
    if not NAME.fullmatch(name):
        hint = "Use up to 64 letters, digits, '_', '.' and '-'."
        raise JumpseatError("invalid_argument", f"{name!r:.80} cannot be a skill's name.", hint=hint)
    first = next((line.strip("# \t") for line in body.splitlines() if line.strip("# \t")), "")
    return name, (fields.description or first)[:MAX_DESCRIPTION]


class Skills:
    """The skills on disk as they were at the last look."""

    def __init__(self, settings: LiveSettings, background: Background) -> None:
        self._settings, self._background = settings, background
        self.folder = settings.paths.config / "skills"
        self.found: dict[str, Skill] = {}
        self.problems: list[str] = []
        self.on_change: Callable[[], None] = lambda: None
        self._looked = 0.0
        self._turn = asyncio.Lock()
        settings.on_change.append(self._settings_changed)

    async def look(self) -> None:
        self._looked = time.monotonic()
        async with self._turn:
            found, self.problems = await asyncio.to_thread(lambda: _scan(self._roots()))
            before, self.found = self.found, found
        if found != before:
            self.on_change()

    def _roots(self) -> list[Path]:
        others = map(os.path.expanduser, self._settings.current.skill_folders)
        return [self.folder, *(self.folder.parent / folder for folder in others)]

    def look_soon(self) -> None:
        """Looks in the background, unless the last look was a moment ago."""
        if time.monotonic() - self._looked > _FRESH_SECONDS:
            self._looked = time.monotonic()
            self._background.spawn(self.look())

    def _settings_changed(self, before: Settings) -> None:
        if before.skill_folders != self._settings.current.skill_folders:
            self._background.spawn(self.look())


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"{MAIN_FILE} cannot be read: {error.strerror}."
        raise JumpseatError("invalid_argument", message, hint="Check its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        message = f"{MAIN_FILE} is larger than {MAX_FILE_BYTES >> 20} MiB."
        raise JumpseatError("limit_exceeded", message, hint="Move some of it to other files in its folder.")
    return data


def _scan(roots: list[Path]) -> tuple[dict[str, Skill], list[str]]:
    found: dict[str, Skill] = {}
    problems = []
    for root in roots:
        try:
            folders = [root] if (root / MAIN_FILE).is_file() else sorted(root.iterdir())
        except OSError as error:
            if root is not roots[0]:
                problems.append(f"The skill folder {root} cannot be read: {error.strerror}.")
            continue
        for folder in folders:
            if not os.path.isfile(folder / MAIN_FILE) or (folder.name.startswith(".") and folder != root):
                continue
            if len(found) >= MAX_SKILLS:
                return found, [*problems, f"Only the first {MAX_SKILLS} skills are served."]
            try:
                name, description = describe(decode(_read(folder / MAIN_FILE)), folder.name)
            except JumpseatError as error:
                problems.append(f"The skill in {folder} is not served. {error}")
                continue
            found.setdefault(name, Skill(name=name, description=description, folder=folder))
            if found[name].folder != folder:
                problems.append(f"The skill in {folder} is not served: {found[name].folder} has its name.")
    return found, problems
