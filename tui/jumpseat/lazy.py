"""Imports a slow module without holding up the event loop."""

from __future__ import annotations

import asyncio
import gc
import importlib
import threading

_loaded: set[str] = set()
# Two threads that import packages with cycles at once can each be handed a half-made module.
_turn = threading.Lock()


async def preload(name: str) -> None:
    """After this, importing the module `name` costs nothing."""
    if name not in _loaded:
        await asyncio.to_thread(_load, name)


def _load(name: str) -> None:
    with _turn:
        if name not in _loaded:
            importlib.import_module(name)
            _loaded.add(name)
            if gc.get_freeze_count():
                # The daemon keeps what lives for ever out of collections, which would pause every call.
                gc.freeze()
