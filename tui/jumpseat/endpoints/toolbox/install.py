"""`install_skill`: copies a skill from a computer into the person's own, once the person approves."""

from __future__ import annotations

import asyncio
import os
import posixpath
import shutil
import tempfile
from pathlib import Path

from pydantic import Field, PrivateAttr

from jumpseat import erasing
from jumpseat.core.call import Call
from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.paths import private_folder
from jumpseat.protocol.records import Json, Preview, Subject
from jumpseat.skills.folders import MAIN_FILE, Skills, decode, describe

MAX_ENTRIES = 500
MAX_BYTES = 8 * 1024 * 1024
MAX_MAIN_BYTES = 256 * 1024


class InstallParams(Params):
    path: str = Field(min_length=1, description="A folder with a SKILL.md")
    target: str | None = Field(None, description="Computer; omit for the default")
    replace: bool = Field(False, description="Replace an installed skill of the same name")
    _files: dict[str, bytes] | None = PrivateAttr(None)

    def summary(self) -> str:
        return self.path

    def changes(self) -> bool:
        return False

    def for_rules(self) -> dict[str, str]:
        return {"path": self.path}

    def needs_approval(self) -> str | None:
        return "every agent will read an installed skill"

    def acts_on(self) -> Subject:
        return Subject(id=self.target or "")

    async def preview(self, call: Call) -> Preview:
        files = await self.files(call)
        listing = ", ".join(f"{name} ({len(data)} bytes)" for name, data in files.items())
        warning = "This deletes any installed skill of the same name.\n\n" * self.replace
        return Preview(f"{warning}Files: {listing}\n\n{decode(files[MAIN_FILE])}", language="markdown")

    async def files(self, call: Call) -> dict[str, bytes]:
        """Read once, so that what is installed is what the person was shown."""
        if self._files is None:
            self._files = await _fetch(call, self.path)
        return self._files


@tool("install_skill", InstallParams, scope="bare")
async def install_skill(call: Call, params: InstallParams, skills: Skills) -> Json:
    """Install a skill for all agents from a folder on a computer. A person must approve it."""
    files = await params.files(call)
    name, description = await asyncio.to_thread(
        describe, decode(files[MAIN_FILE]), posixpath.basename(params.path.rstrip("/"))
    )
    await asyncio.to_thread(_write, skills.folder / name, files, params.replace)
    await skills.look()
    return {"name": name, "description": description, "files": len(files)}


async def _fetch(call: Call, path: str) -> dict[str, bytes]:
    target = await call.target()
    root = await target.realpath(path)
    if MAIN_FILE not in await target.listdir(root):
        raise JumpseatError("invalid_argument", f"{path!r:.200} has no {MAIN_FILE}.", hint="Write one first.")
    files: dict[str, bytes] = {}
    pending, entries, room = [""], 0, MAX_BYTES
    while pending:
        folder = pending.pop()
        for name in sorted(await target.listdir(posixpath.join(root, folder))):
            # Names come from the computer, and become paths on the host.
            if name.startswith(".") or "/" in name or not name.isprintable() or not name:
                continue
            if (entries := entries + 1) > MAX_ENTRIES:
                raise _too_large(f"more than {MAX_ENTRIES} files and folders")
            relative = posixpath.join(folder, name)
            real = await target.realpath(posixpath.join(root, relative))
            if not real.startswith(f"{root.rstrip('/')}/"):
                hint = "Put a copy of the file there."
                raise JumpseatError("invalid_argument", f"{relative!r} leads out of the folder.", hint=hint)
            kind = (await target.stat(real)).kind
            if kind == "folder":
                pending.append(relative)
            elif kind == "file":
                files[relative] = await target.read(real, 0, room + 1)
                if (room := room - len(files[relative])) < 0:
                    raise _too_large(f"more than {MAX_BYTES >> 20} MiB")
    if MAIN_FILE not in files:
        raise JumpseatError("invalid_argument", f"{MAIN_FILE} is not a file.", hint="Write one first.")
    if len(files[MAIN_FILE]) > MAX_MAIN_BYTES:
        raise _too_large(f"a {MAIN_FILE} of more than {MAX_MAIN_BYTES >> 10} KiB")
    return files


def _too_large(what: str) -> JumpseatError:
    return JumpseatError(
        "limit_exceeded", f"The skill has {what}.", hint="Leave out what agents need not read."
    )


def _write(folder: Path, files: dict[str, bytes], replace: bool) -> None:
    is_taken = os.path.lexists(folder)
    if is_taken:
        _check_replaceable(folder, replace)
    staging = Path(tempfile.mkdtemp(prefix=".new-", dir=private_folder(folder.parent)))
    old, new = staging / "old", staging / "new"
    try:
        for name, data in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(data)
        if is_taken:
            folder.rename(old)
        new.rename(folder)
    finally:
        if os.path.lexists(old) and new.exists():
            old.rename(folder)  # if this fails too, the old skill stays in the staging folder
        shutil.rmtree(staging, ignore_errors=True)


def _check_replaceable(folder: Path, replace: bool) -> None:
    if not replace:
        message = f"There is a skill named {folder.name!r}."
        raise JumpseatError("invalid_argument", message, hint="Rename yours, or give replace: true.")
    if not (folder / MAIN_FILE).is_file() or (not folder.is_symlink() and (folder / ".git").exists()):
        message = (
            f"The person's {folder.name!r} is a git repository or is not a skill, so it is not replaced."
        )
        raise JumpseatError("permission_denied", message, hint="Rename yours.")
    erasing.check_unmounted([folder])
