"""Offers a person's paste to an X server's programs, and reads what those programs have copied."""

from __future__ import annotations

import asyncio
import contextlib
import struct
from dataclasses import dataclass, field

from jumpseat.desktop import x11
from jumpseat.desktop.pulse import Pulse
from jumpseat.errors import JumpseatError

MAX_COPIED_BYTES = 200_000
ANSWER_SECONDS = 5.0  # for a program to hand over what it has copied
_MAX_BACKLOG = 1024 * 1024  # of answers that the server has not taken, past which a request gets none
_SELECTIONS = ("CLIPBOARD", "PRIMARY")  # Chromium pastes the first, and xterm the second
_CUT_BUFFERS = [f"CUT_BUFFER{number}" for number in range(8)]  # xterm copies each selection to one
_ENCODINGS = {
    "UTF8_STRING": "utf-8",
    "text/plain;charset=utf-8": "utf-8",
    "text/plain": "utf-8",
    "STRING": "latin-1",
}
_CHANGE_PROPERTY, _DELETE_PROPERTY, _SET_SELECTION_OWNER, _CONVERT_SELECTION = 18, 19, 22, 24
_SELECTION_REQUEST, _SELECTION_NOTIFY = 30, 31
_FIXES_VERSION, _FIXES_SELECT_INPUT, _OWNER_CHANGES = 0, 2, 1
_NONE = _NOW = 0


def too_much_copied() -> JumpseatError:
    message = f"At most {MAX_COPIED_BYTES // 1000} kB can be copied from a desktop."
    return JumpseatError("limit_exceeded", message, hint="Select less.")


@dataclass(kw_only=True)
class _Offer:
    window: int  # which owns the selections until it is destroyed, or a program copies something
    text: str = field(repr=False)
    fetched: asyncio.Event = field(default_factory=asyncio.Event)


class Clipboard:
    """X stores no selection. Its owner is asked for the text at each paste."""

    def __init__(self, x: x11.XClient, atoms: dict[str, int]) -> None:
        self.copies = Pulse()  # it beats when a program puts something on the clipboard
        self._x, self._atoms = x, atoms
        self._encodings = {atoms[name]: encoding for name, encoding in _ENCODINGS.items()}
        self._offer: _Offer | None = None
        self._latest = atoms["CLIPBOARD"]  # the selection that a program took last
        self._answers: dict[int, asyncio.Event] = {}  # by the window that asked

    @classmethod
    async def open(cls, x: x11.XClient) -> Clipboard:
        names = [*_SELECTIONS, *_ENCODINGS, "TARGETS", "ATOM", "INCR"]
        atoms = dict(zip(names, await asyncio.gather(*map(x.atom, names)), strict=True))
        clipboard, fixes = cls(x, atoms), await x.extension("XFIXES")
        x.listeners[_SELECTION_REQUEST] = clipboard._requested
        x.listeners[_SELECTION_NOTIFY] = clipboard._answered
        x.listeners[fixes.first_event] = clipboard._owner_changed
        await x.ask(fixes.opcode, _FIXES_VERSION, struct.pack("<II", 1, 0))
        for name in _SELECTIONS:
            x.send(fixes.opcode, _FIXES_SELECT_INPUT, struct.pack("<3I", x.root, atoms[name], _OWNER_CHANGES))
        return clipboard

    @property
    def is_offering(self) -> bool:
        return self._offer is not None

    def offer(self, text: str) -> asyncio.Event:
        """Makes `text` what programs paste, until `withdraw`. Each that fetches it sets the event."""
        self.withdraw()
        self._offer = offer = _Offer(window=self._x.new_window(), text=text)
        for name in _SELECTIONS:
            self._x.send(_SET_SELECTION_OWNER, 0, struct.pack("<3I", offer.window, self._atoms[name], _NOW))
        return offer.fetched

    def withdraw(self) -> None:
        """What a program has copied since the offer stays."""
        if self._offer is not None:
            self._x.destroy_window(self._offer.window)
            self._offer = None

    async def clear(self) -> None:
        """Whatever any program has copied. Its text stays in that program, which no one can ask any more."""
        x = self._x
        self.withdraw()
        for name in (*_SELECTIONS, "SECONDARY"):
            x.send(_SET_SELECTION_OWNER, 0, struct.pack("<3I", _NONE, await x.atom(name), _NOW))
        for name in _CUT_BUFFERS:
            x.send(_DELETE_PROPERTY, 0, struct.pack("<2I", x.root, await x.atom(name)))
        await x.focus()

    async def copied(self) -> str:
        """The text on the clipboard, which is empty if there is none."""
        return await self._read(self._atoms["CLIPBOARD"])

    async def latest(self) -> str:
        """The text that was selected or copied last."""
        return await self._read(self._latest)

    async def _read(self, selection: int) -> str:
        x, target = self._x, self._atoms["UTF8_STRING"]
        window = x.new_window()  # A late answer then has nowhere to stay.
        answered = self._answers[window] = asyncio.Event()
        try:
            x.send(_CONVERT_SELECTION, 0, struct.pack("<5I", window, selection, target, target, _NOW))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ANSWER_SECONDS):
                    await answered.wait()
            if not answered.is_set():
                message = "The program that has the text does not answer."
                raise JumpseatError("timeout", message, hint="Copy again once it does.")
            reply = await x.read_property(window, target, MAX_COPIED_BYTES)
        finally:
            del self._answers[window]
            x.destroy_window(window)
        kind, unread, length = struct.unpack_from("<3I", reply, 8)
        if unread or kind == self._atoms["INCR"]:
            raise too_much_copied()
        return reply[32 : 32 + length].decode(self._encodings.get(kind, "utf-8"), errors="replace")

    def _answered(self, event: bytes) -> None:
        if answered := self._answers.get(int.from_bytes(event[8:12], "little")):
            answered.set()

    def _owner_changed(self, event: bytes) -> None:
        owner, selection = struct.unpack_from("<II", event, 8)
        if owner != _NONE and not self._x.is_own(owner) and selection in self._atoms.values():
            self._latest = selection
            if selection == self._atoms["CLIPBOARD"]:
                self.copies.beat()

    def _requested(self, event: bytes) -> None:
        if self._x.backlog > _MAX_BACKLOG:
            return
        time, owner, requestor, selection, target, place = struct.unpack_from("<6I", event, 4)
        place = place or target  # The oldest programs name no property.
        offer = self._offer
        if offer is None or offer.window != owner:
            place = _NONE
        elif target == self._atoms["TARGETS"]:
            targets = struct.pack(f"<{1 + len(self._encodings)}I", target, *self._encodings)
            self._put(requestor, place, self._atoms["ATOM"], 32, targets)
        elif encoding := self._encodings.get(target):
            self._put(requestor, place, target, 8, offer.text.encode(encoding, errors="replace"))
            offer.fetched.set()
        else:
            place = _NONE
        answer = struct.pack("<B3x5I8x", _SELECTION_NOTIFY, time, requestor, selection, target, place)
        self._x.send_event(requestor, answer)

    def _put(self, window: int, place: int, kind: int, bits: int, data: bytes) -> None:
        head = struct.pack("<3IB3xI", window, place, kind, bits, len(data) * 8 // bits)
        self._x.send(_CHANGE_PROPERTY, 0, head + data)
