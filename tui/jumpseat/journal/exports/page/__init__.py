"""Writes a session as one HTML page, which loads nothing and needs no Jumpseat.

All that was recorded is JSON in inert script elements, and the page's own script shows it as text. The list
comes first and the rest after that script, so the page can be read while the browser is still loading it.
"""

from __future__ import annotations

import base64
import hashlib
import itertools
from collections.abc import Iterable
from importlib import resources
from typing import IO

from jumpseat.journal import layout
from jumpseat.journal.exports.page import rows
from jumpseat.journal.exports.page.details import details_of
from jumpseat.journal.exports.page.pictures import Pictures
from jumpseat.journal.exports.page.screens import Screens
from jumpseat.journal.exports.painting import COLOURS
from jumpseat.journal.recording import Recording
from jumpseat.text import one_line

CHUNK = 200  # items in one element, which the page parses when it first needs one of them
_SCRIPTS = ("store", "text", "list", "timeline", "stage", "details", "search", "main")


def write_page(recording: Recording, title: str, out: IO[bytes], notices: list[str]) -> int:
    """Returns how many pictures it holds."""
    pictures, listed = Pictures(recording, notices), rows.listed(recording)
    screens = Screens(recording, listed, pictures)
    index = {
        "title": one_line(title),
        "start": recording.start,
        "length": recording.end - recording.start,
        "chunk": CHUNK,
        "colours": [f"#{colour:06x}" for colour in COLOURS],
        "notices": [one_line(notice, 500) for notice in recording.notices],
        "rows": [rows.as_json(recording, row, screens.moments_of(row)) for row in listed],
        **screens.as_json(),
    }
    script = "\n".join(_static(f"{name}.js") for name in _SCRIPTS)
    style = _static("page.css")
    policy = f"default-src 'none'; img-src data:; script-src {_hash(script)}; style-src {_hash(style)}"
    out.write(_static("page.html").format(policy=policy, style=style).encode())
    _write(out, "index", index)
    out.write(f"<script>{script}</script>\n".encode())
    _write_chunks(out, "details", (details_of(recording, row, pictures) for row in listed))
    for table, items in screens.tables().items():
        _write_chunks(out, table, items)
    count = 0
    for number, address in pictures.addresses():
        _write(out, f"picture-{number}", address)
        count += 1
    return count


def _static(name: str) -> str:
    return (resources.files(__name__) / "static" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _write_chunks(out: IO[bytes], table: str, items: Iterable[object]) -> None:
    rest, numbers = iter(items), itertools.count()
    while chunk := list(itertools.islice(rest, CHUNK)):
        _write(out, f"{table}-{next(numbers)}", chunk)


def _write(out: IO[bytes], id: str, value: object) -> None:
    # With no "<" in it, nothing can end the element.
    data = layout.encode_line(value).rstrip().replace(b"<", b"\\u003c")
    out.write(b'<script type="application/json" id="%s">%s</script>\n' % (id.encode(), data))
