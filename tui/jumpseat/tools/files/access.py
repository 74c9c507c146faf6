"""Opens files on a target for the tools: what a path is, whole reads, and one writer at a time."""

from __future__ import annotations

import asyncio
import contextlib
import json
import posixpath
import unicodedata
from collections.abc import AsyncIterator, Callable
from weakref import WeakValueDictionary

from jumpseat.core.call import Call
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.base import FileInfo, Target
from jumpseat.targets.mounts import on_host
from jumpseat.text import human_size
from jumpseat.tools.files.content import PLAIN_SIGNS

_SPECIAL = {"fifo": "a named pipe (FIFO)", "socket": "a socket", "device": "a device"}
_MAX_NEIGHBOURS = 2000
_MAX_DEPTH = 64
_locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


async def regular_file(target: Target, path: str) -> FileInfo:
    """Refuses anything but a file, saying what is there instead."""
    try:
        info = await target.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise await missing(target, path) from None
    refuse_special(info, path)
    return info


def refuse_special(info: FileInfo, path: str) -> None:
    if info.kind == "folder":
        hint = "List it with compute_exec (ls), or search it with compute_grep."
        raise JumpseatError("invalid_argument", f"{path} is a folder.", hint=hint)
    if info.kind != "file":
        hint = "It may never answer; if you need it, use compute_exec."
        raise JumpseatError("invalid_argument", f"{path} is {_SPECIAL[info.kind]}, not a file.", hint=hint)


async def missing(target: Target, path: str) -> JumpseatError:
    """The error for a path that does not exist, with a neighbour of nearly that name."""
    from difflib import get_close_matches

    # It is not opened in its place, since approval rules have judged the path as it was given.
    if stored := await _stored_as(target, path, _looks):
        return JumpseatError("invalid_argument", f"There is no file {path}.", hint=_did_you_mean(stored))
    folder, name = posixpath.split(path.rstrip("/"))
    hint = None if path.startswith(("/", "~")) else f"Relative paths start at {target.workdir}."
    with contextlib.suppress(OSError):
        names = (await target.listdir(folder))[:_MAX_NEIGHBOURS]
        if close := await asyncio.to_thread(get_close_matches, name[:255], names, 1, 0.75):
            hint = f"Did you mean {posixpath.join(folder, close[0])!r}?"
    return JumpseatError("invalid_argument", f"There is no file {path}.", hint=hint)


async def refuse_twin(target: Target, path: str) -> None:
    """Refuses to make a file or folder beside one whose name differs only in how its accents are composed."""
    if not path.isascii() and (stored := await _stored_as(target, path, _composed, may_be_new=True)):
        message = f"{path} would make a second file or folder of what looks like the same name."
        raise JumpseatError("invalid_argument", message, hint=_did_you_mean(stored))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _looks(name: str) -> str:
    return unicodedata.normalize("NFKC", name).translate(PLAIN_SIGNS)


def _did_you_mean(stored: str) -> str:
    return f"Did you mean {stored!r}? It looks alike, but has other characters: {json.dumps(stored)} in JSON."


async def _stored_as(
    target: Target, path: str, key: Callable[[str], str], *, may_be_new: bool = False
) -> str | None:
    """Another spelling of `path` that exists, in which each name has the same `key`."""
    found, absent = path.rstrip("/"), list[str]()
    try:
        while not await _exists(target, found):
            found, name = posixpath.split(found)
            absent.insert(0, name)
            if len(absent) > _MAX_DEPTH:
                return None
        while absent and (
            name := await asyncio.to_thread(_alike, absent[0], await target.listdir(found), key)
        ):
            found = posixpath.join(found, name)
            del absent[0]
    except OSError:
        return None
    stored = posixpath.join(found, *absent)
    # A symlink that leads nowhere is absent, and yet is listed under its own name.
    is_other = posixpath.normpath(stored) != posixpath.normpath(path)
    return stored if is_other and (may_be_new or not absent) else None


async def _exists(target: Target, path: str) -> bool:
    try:
        await target.stat(path)
    except FileNotFoundError:
        return False
    return True


def _alike(name: str, names: list[str], key: Callable[[str], str]) -> str:
    wanted = key(name)
    return name if name in names else next((each for each in names if key(each) == wanted), "")


def links_note(left_behind: int) -> Json:
    """What a result says of the other hard links of a file that was replaced."""
    if not left_behind:
        return {}
    others = (
        "another hard link, which keeps"
        if left_behind == 1
        else f"{left_behind} other hard links, which keep"
    )
    return {"note": f"The file had {others} the old content. To share the new, link again (ln -f)."}


def too_large(path: str, size: int, limit: str, hint: str) -> JumpseatError:
    message = f"{path} has {human_size(size)}, and the limit is {limit}."
    return JumpseatError("limit_exceeded", message, hint=hint)


async def read_whole(target: Target, path: str, limit: int, hint: str) -> bytes:
    """`hint` is the next step for a file of more than `limit` bytes."""
    size = (await regular_file(target, path)).size
    if size <= limit:
        # Asking for little more than it has spares SFTP its requests past the end.
        data = await target.read(path, 0, size + 1)
        if len(data) > size:
            data = await target.read(path, 0, limit + 1)
        if (size := len(data)) <= limit:
            return data
    raise too_large(path, size, f"{limit >> 20} MiB", hint)


@contextlib.asynccontextmanager
async def changing(call: Call, path: str) -> AsyncIterator[str]:
    """Gives the file's real path, which no other call changes meanwhile.

    A file of the host has one lock, whether a local computer or a sandbox's mount leads to it.
    """
    real = await (await call.target()).realpath(path)
    spec = call.computer.spec
    shared = on_host(real, spec.shared_folders)
    key = (spec.machine, real) if shared is None else ("", shared)
    async with _locks.setdefault(key, asyncio.Lock()):
        yield real
