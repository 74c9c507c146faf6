"""The messages between the daemon and a tracker: two lengths, a JSON object, and the bytes of files."""

from __future__ import annotations

import json
import os
import struct
from typing import Any

LENGTHS = struct.Struct(">II")
BATCH_BYTES = 4 << 20  # A message takes no further file once it holds this much.
BATCH_ENTRIES = 1000

# Why something is left out, unless a pattern names it.
LARGE = "large"
UNREADABLE = "unreadable"
SPECIAL = "special"
DEEP = "deep"
GIT_DATA = "git data"

# UTF-8 cannot hold the surrogates that stand for a name's other bytes, so these private characters do.
_HIDDEN = {0xDC00 + byte: 0x10FF00 + byte for byte in range(0x80, 0x100)}
_REVEALED = {hidden: surrogate for surrogate, hidden in _HIDDEN.items()}
_AS_BYTES = {hidden: chr(hidden).encode().decode("ascii", "surrogateescape") for hidden in _REVEALED}


def encode(head: dict[str, Any], body: bytes = b"") -> bytes:
    text = json.dumps(head, separators=(",", ":")).encode()
    return LENGTHS.pack(len(text), len(body)) + text + body


def spelt(name: str) -> str:
    """A name from the system as valid Unicode. No two are spelt alike."""
    return name if name.isascii() else name.translate(_AS_BYTES).translate(_HIDDEN)


def unspelt(name: str) -> str:
    return name if name.isascii() else os.fsdecode(os.fsencode(name.translate(_REVEALED)))
