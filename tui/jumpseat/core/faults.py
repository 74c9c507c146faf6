"""Turns any exception into an error that can be shown."""

from __future__ import annotations

import errno
import logging

from jumpseat.errors import JumpseatError

_log = logging.getLogger(__name__)


def explain(error: Exception) -> JumpseatError:
    if isinstance(error, JumpseatError):
        return error
    if isinstance(error, OSError) and error.errno:
        denied = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
        where = f": {error.filename}" if error.filename else ""
        return JumpseatError(
            "permission_denied" if denied else "invalid_argument", f"{error.strerror}{where}."
        )
    _log.error("A request failed", exc_info=error)
    hint = "This is a fault in Jumpseat; its daemon.log has the details."
    return JumpseatError("internal", f"{type(error).__name__}: {error}.", hint=hint)
