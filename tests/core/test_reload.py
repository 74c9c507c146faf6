"""The settings file is read again by a person's request and by the daemon's own polling, even at once."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from jumpseat import settings_file
from support.waiting import eventually, slow_once


async def test_a_slow_reload_does_not_undo_a_later_one(hub, monkeypatch):
    # The slow reload takes one thread, so all other work goes through the second in order.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
    load, has_read, go_on = slow_once(settings_file.load)
    monkeypatch.setattr(settings_file, "load", load)
    earlier = asyncio.create_task(hub.settings.reload())
    await eventually(has_read.is_set)
    settings_file.set_value(hub.paths, "scrollback_lines", 123)
    later = asyncio.create_task(hub.settings.reload())
    await asyncio.create_task(asyncio.to_thread(lambda: None))  # ends after any reading that `later` began
    go_on.set()
    await asyncio.gather(earlier, later)
    assert hub.settings.current.scrollback_lines == 123
