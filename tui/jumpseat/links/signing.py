"""Tokens that name one link and its end, and that only this daemon can make."""

from __future__ import annotations

import hmac
import secrets
from typing import NamedTuple


class Claim(NamedTuple):
    id: str
    expires: int  # seconds since the epoch


class Signer:
    """Its key is never stored, so no link outlives the daemon."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def sign(self, claim: Claim) -> str:
        return self._signed(f"{claim.id}-{claim.expires}")

    def verify(self, token: str) -> Claim | None:
        payload = token.rpartition("-")[0]
        if not token.isascii() or not hmac.compare_digest(self._signed(payload), token):
            return None
        id, _, expires = payload.partition("-")
        return Claim(id, int(expires))

    def _signed(self, payload: str) -> str:
        return f"{payload}-{hmac.new(self._key, payload.encode(), 'sha256').hexdigest()[:32]}"
