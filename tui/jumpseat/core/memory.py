"""Gives memory back to the system after large calls. glibc keeps what is freed in the middle of its heap."""

from __future__ import annotations

import asyncio
import gc

LARGE_BYTES = 1024 * 1024
_QUIET_SECONDS = 1


class Memory:
    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def freed(self, size: int) -> None:
        if size >= LARGE_BYTES:
            self.close()
            self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, _give_back)

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()


def _give_back() -> None:
    import ctypes

    # A failure's traceback ties its call into a cycle, and a quiet daemon seldom collects by itself.
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        asyncio.get_running_loop().run_in_executor(None, trim, 0)
