"""Empties the places where an X server's programs leave text for each other."""

from __future__ import annotations

import struct

from jumpseat.desktop import x11

_SELECTIONS = ("CLIPBOARD", "PRIMARY", "SECONDARY")
_CUT_BUFFERS = [f"CUT_BUFFER{number}" for number in range(8)]  # xterm copies each selection to one
_DELETE_PROPERTY, _SET_SELECTION_OWNER = 19, 22
_NO_OWNER = _NOW = 0


async def clear(x: x11.XClient) -> None:
    """A selection's text stays in the program that owns it, which no one can ask once it is not the owner."""
    for name in _SELECTIONS:
        x.send(_SET_SELECTION_OWNER, 0, struct.pack("<3I", _NO_OWNER, await x.atom(name), _NOW))
    for name in _CUT_BUFFERS:
        x.send(_DELETE_PROPERTY, 0, struct.pack("<2I", x.root, await x.atom(name)))
    await x.focus()
