"""Waits on conditions. The limit only ends a test that would hang, so it is generous."""

import asyncio
import inspect
import threading
import time

from jumpseat.protocol.requests import FlushJournal

PATIENCE = 60


def until(condition, explain=None, timeout=PATIENCE):
    """Returns the condition's first true value. `explain()` describes the state if there never is one."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, _never(condition, explain)
        time.sleep(0.02)
    return value


async def eventually(condition, explain=None, timeout=PATIENCE):
    """`until` for async tests. The condition may be a coroutine function."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, _never(condition, explain)
        await asyncio.sleep(0.01)


async def is_waiting(live, request):
    """Whether a request is still open after later ones have been answered."""
    for _ in range(5):
        await live.request(FlushJournal())
    return not request.done()


def slow_once(function):
    """Wraps `function`, and gives two events: its first call sets one, and returns once the other is set."""
    has_run, go_on = threading.Event(), threading.Event()

    def slow(*arguments):
        result = function(*arguments)
        if not has_run.is_set():
            has_run.set()
            go_on.wait(PATIENCE)
        return result

    return slow, has_run, go_on


def _never(condition, explain):
    return f"{getattr(condition, '__qualname__', condition)} never held\n{explain() if explain else ''}"
