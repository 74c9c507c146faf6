"""The settings file is read again by a person's request and by the daemon's own polling, even at once."""

import asyncio

from jumpseat import settings_file
from support.waiting import eventually, slow_once


async def test_a_slow_reload_does_not_undo_a_later_one(hub, monkeypatch):
    load, has_read, go_on = slow_once(settings_file.load)
    monkeypatch.setattr(settings_file, "load", load)
    earlier = asyncio.create_task(hub.settings.reload())
    await eventually(has_read.is_set)
    settings_file.set_value(hub.paths, "scrollback_lines", 123)
    later = asyncio.create_task(hub.settings.reload())
    await asyncio.wait([later], timeout=0.2)  # its chance to overtake, which it must not need
    go_on.set()
    await asyncio.gather(earlier, later)
    assert hub.settings.current.scrollback_lines == 123
