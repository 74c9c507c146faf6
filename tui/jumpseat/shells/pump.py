"""Moves a process's output to its shell, without letting a flood crowd out other work."""

from __future__ import annotations

import asyncio
import codecs
import time
from collections.abc import Awaitable, Callable

from jumpseat.targets.base import Reader

BATCH = 256 * 1024
_SLICE = 32 * 1024
_LONG_TURN_SECONDS = 0.001


async def pump(
    reader: Reader,
    show: Callable[[str], None],
    drained: Callable[[], Awaitable[None]],
    others_are_waiting: Callable[[], bool],
) -> None:
    """Returns at the end of the output. While other calls are answered, a flood gets less of the loop."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    while data := await reader.read(_SLICE if others_are_waiting() else BATCH):
        began = time.perf_counter()
        if text := decoder.decode(data):
            show(text)
        spent = time.perf_counter() - began
        await drained()
        await asyncio.sleep(3 * spent if spent > _LONG_TURN_SECONDS and others_are_waiting() else 0)
    if text := decoder.decode(b"", final=True):
        show(text)
