"""The start of a VNC connection: its version, and signing in with no password or with VNC's own."""

from __future__ import annotations

import re

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives.ciphers import Cipher, modes

from jumpseat.desktop.vnc.wire import Wire, fault
from jumpseat.errors import JumpseatError
from jumpseat.text import one_line

_NONE, _PASSWORD = 1, 2
_OTHER_WAYS = {
    **dict.fromkeys((5, 6, 13, 129, 130, 133), "RSA-AES (RealVNC)"),
    **dict.fromkeys((30, 31, 32, 33, 35, 36), "an Apple account"),
    16: "Tight",
    17: "UltraVNC",
    18: "TLS",
    19: "VeNCrypt (TLS, X509 or a user name)",
    20: "SASL",
    113: "MS-Logon",
}
_MAX_REASON = 4096


class NeedsPassword(Exception):
    """Its argument says whether one was tried."""


async def sign_in(wire: Wire, password: str | None) -> None:
    if not (found := re.fullmatch(rb"RFB (\d{3})\.(\d{3})\n", await wire.take(12))):
        hint = "Check the port. A noVNC or WebSocket address is not one."
        raise JumpseatError("unsupported", "What answers there is not a VNC server.", hint=hint)
    theirs = (int(found[1]), int(found[2]))
    minor = 8 if theirs >= (3, 8) else 7 if theirs == (3, 7) else 3
    wire.send("", then=b"RFB 003.%03d\n" % minor)
    ways = [await wire.number("I")] if minor == 3 else list(await wire.take(await wire.number()))
    if not any(ways):
        raise fault(f"refuses the connection: {await _reason(wire)}")
    way = next((way for way in (_NONE, _PASSWORD) if way in ways), None)
    if way is None:
        raise _unsupported(ways)
    if way == _PASSWORD and password is None:
        raise NeedsPassword(False)
    if minor > 3:
        wire.send("B", way)
    if way == _PASSWORD:
        wire.send("", then=_response(await wire.take(16), password or ""))
    if (way == _PASSWORD or minor == 8) and await wire.number("I"):
        if way == _PASSWORD:
            raise NeedsPassword(True)
        raise fault(f"refuses the connection: {await _reason(wire)}")


async def _reason(wire: Wire) -> str:
    said = await wire.take(min(await wire.number("I"), _MAX_REASON))
    return one_line(said.decode(errors="replace").strip("\0 \n.")) or "it gives no reason"


def _unsupported(ways: list[int]) -> JumpseatError:
    names = dict.fromkeys(_OTHER_WAYS.get(way, f"type {way}") for way in ways[:12])
    message = f"The VNC server offers only ways to sign in that Jumpseat lacks: {', '.join(names)}."
    hint = (
        "Have it offer a VNC password too: TigerVNC's -SecurityTypes VncAuth, or on macOS "
        "'VNC viewers may control screen with password'. With --ssh the connection is encrypted."
    )
    return JumpseatError("unsupported", message, hint=hint)


def _response(challenge: bytes, password: str) -> bytes:
    """DES, with the first eight bytes as its key, each with its bits reversed."""
    key = bytes(int(f"{byte:08b}"[::-1], 2) for byte in password.encode(errors="replace")[:8].ljust(8, b"\0"))
    return Cipher(TripleDES(key * 3), modes.ECB()).encryptor().update(challenge)
