"""Unpacks a session's zip. Only files of the format are written, under names made here."""

from __future__ import annotations

import shutil
import zipfile
from pathlib import Path

from jumpseat.journal import layout, reader
from jumpseat.journal.imports.values import refusal
from jumpseat.text import human_size, one_line

MAX_ENTRIES = 500_000
MAX_UNPACKED = 32 << 30
# Past this size, a zip that swells by more than this ratio is taken for a bomb.
PLAUSIBLE_SIZE = 1 << 30
PLAUSIBLE_RATIO = 100
_BY_HAND = "If you trust it, unzip it yourself and give the folder."


def lone_file(zipped: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """The one file in a zip that holds no more, such as an asciicast packed for mail."""
    files = _files(zipped)
    if len(files) == 1 and _words(files[0])[-1] != layout.EVENTS:
        return files[0]
    return None


def extract(zipped: zipfile.ZipFile, folder: Path) -> list[str]:
    """Returns what was left out."""
    files = _files(zipped)
    roots = [words[:-1] for words in map(_words, files) if words[-1] == layout.EVENTS]
    if len(roots) != 1:
        cause = f"it holds {len(roots)} sessions" if roots else f"it is a zip with no {layout.EVENTS} in it"
        raise refusal(cause, "Unzip it, and give one session's folder or one recording.")
    total = sum(info.file_size for info in files)
    if total > (free := shutil.disk_usage(folder.parent).free):
        cause = f"it unpacks to {human_size(total)}, and {folder.parent} has {human_size(free)} free"
        raise refusal(cause, "Set TMPDIR to a folder with more room.", "limit_exceeded")
    root, notices = roots[0], list[str]()
    layout.make_folders(folder)
    for info in sorted(files, key=lambda info: _words(info)[-1] != layout.EVENTS):
        words = _words(info)
        inside = words[len(root) :] if words[: len(root)] == root else []
        if not _belongs(inside):
            if inside[:1] not in ([layout.CACHE], [layout.LOCK]) and len(notices) < 10:
                notices.append(f"{one_line(info.filename, 80)} is no part of a session, and is left out.")
            continue
        path = folder.joinpath(*inside)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        # zipfile reads no more than the size that the entry declares, which is what was checked.
        with zipped.open(info) as source, open(path, "wb", opener=layout.private_opener) as copy:
            shutil.copyfileobj(source, copy)
        if inside == [layout.EVENTS]:
            reader.open_events(folder).close()
    return notices


def _files(zipped: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    entries = zipped.infolist()
    if len(entries) > MAX_ENTRIES:
        raise refusal(f"it has over {MAX_ENTRIES:,} entries", _BY_HAND, "limit_exceeded")
    size, packed = sum(info.file_size for info in entries), sum(info.compress_size for info in entries)
    if zipped.fp is not None:
        packed = min(packed, zipped.fp.seek(0, 2))  # entries can be made to share their data
    if size > MAX_UNPACKED or (size > PLAUSIBLE_SIZE and size > packed * PLAUSIBLE_RATIO):
        raise refusal(f"its {human_size(packed)} unpack to {human_size(size)}", _BY_HAND, "limit_exceeded")
    if any(info.flag_bits & 1 for info in entries):
        raise refusal("it is encrypted", _BY_HAND)
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in entries):
        raise refusal("it is compressed with something other than deflate", _BY_HAND)
    return [info for info in entries if not _is_folder_or_litter(_words(info))]


def _is_folder_or_litter(words: list[str]) -> bool:
    return words[-1] in ("", ".DS_Store") or "__MACOSX" in words


def _words(info: zipfile.ZipInfo) -> list[str]:
    return info.filename.replace("\\", "/").split("/")


def _belongs(words: list[str]) -> bool:
    match words:
        case [layout.EVENTS] | [layout.BOOKMARKS]:
            return True
        case [layout.BLOBS, id]:
            return bool(layout.BLOB_ID.fullmatch(id))
        case [layout.SHELLS, shell, name]:
            return bool(layout.SHELL_ID.fullmatch(shell) and layout.CAST_NAME.fullmatch(name))
    return False
