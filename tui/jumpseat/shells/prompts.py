"""Tells when a quiet shell is waiting for something that only a person should type."""

from __future__ import annotations

import re
from typing import Literal

_PASSWORD = re.compile(r"\b(password|passphrase|passcode|pin|verification code)\b[^\n]{0,160}:\s*$", re.I)
_CONFIRMATION = re.compile(r"[\[(]\s*y(es)?\s*/\s*no?\b[^\n]{0,24}[\])]\s*[?:]?\s*$|\(y\)\s*$", re.I)


def classify(line: str, reads_password: bool | None) -> Literal["password", "confirmation"] | None:
    """`line` ends at the cursor. Its words count too, since ssh and sudo hide the real terminal's mode."""
    line = line[-400:]
    if reads_password or _PASSWORD.search(line):
        return "password"
    return "confirmation" if _CONFIRMATION.search(line) else None
