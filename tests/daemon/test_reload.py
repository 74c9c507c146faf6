"""The settings file is read again by a person's request and by the daemon's own polling, even at once."""

import asyncio
import threading

from jumpseat import settings_file
from support.waiting import PATIENCE, eventually


async def test_a_slow_reload_does_not_undo_a_later_one(hub, monkeypatch):
    load, has_read, go_on = settings_file.load, threading.Event(), threading.Event()

    def slow_once(paths):
        settings = load(paths)
        if not has_read.is_set():
            has_read.set()
            go_on.wait(PATIENCE)
        return settings

    monkeypatch.setattr(settings_file, "load", slow_once)
    earlier = asyncio.create_task(hub.reload_settings())
    await eventually(has_read.is_set)
    settings_file.set_value(hub.paths, "scrollback_lines", 123)
    later = asyncio.create_task(hub.reload_settings())
    await asyncio.wait([later], timeout=0.2)  # its chance to overtake, which it must not need
    go_on.set()
    await asyncio.gather(earlier, later)
    assert hub.settings.scrollback_lines == 123
