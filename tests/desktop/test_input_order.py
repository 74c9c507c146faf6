"""Input lands where it was aimed and in order, however late the window manager is."""

import asyncio

import pytest

from jumpseat.desktop import xtest
from support.desktop import Desk
from support.waiting import eventually

# Two windows side by side, each with its title bar at the top of the screen. The right one has the focus.
PAIR = """
import json, sys, tkinter
log = open(sys.argv[1], "a", buffering=1)
def note(*facts):
    print(json.dumps(facts), file=log)
def show(window, name, x):
    window.geometry(f"180x200+{x}+0")
    window.bind("<KeyPress-a>", lambda e: note("key", name))
    window.bind("<FocusIn>", lambda e: note("focus", name))
    window.wait_visibility()
    return window
left = show(tkinter.Tk(), "left", 0)
show(tkinter.Toplevel(), "right", 200)
left.mainloop()
"""


@pytest.fixture
async def desk(hub, monkeypatch):
    monkeypatch.setattr(xtest, "MANAGER_SECONDS", 60)
    desk = await Desk.add(hub, screen=(400, 300))
    await desk.agent.ok("computer_screenshot")
    return desk


async def with_a_late_manager(desk, *calls):
    """Makes the calls while the window manager is stopped. It goes on once they end, or keep asking X."""

    async def act():
        for tool, arguments in calls:
            await desk.agent.ok(f"computer_{tool}", **arguments)

    x, [manager] = desk.desktop.display.x, desk.processes("openbox")
    manager.suspend()
    before, acting = x.sent, asyncio.create_task(act())
    try:
        await eventually(lambda: acting.done() or x.sent > before + 150)
    finally:
        manager.resume()
    await acting


def click(button, x, y):
    return [["down", button, x, y], ["up", button, x, y]]


async def test_every_click_of_a_burst_lands(desk):
    await desk.start_witness()
    wanted = []
    for y in range(10, 290, 7):
        burst = [(x, y) for x in range(20, 340, 20)]
        await asyncio.gather(*(desk.agent.ok("computer_click", x=x, y=y) for x, y in burst))
        wanted += [event for point in burst for event in click(1, *point)]

    async def all_seen():
        seen = await desk.witnessed("down", "up")
        return len(seen) >= len(wanted) and seen

    assert sorted(await eventually(all_seen)) == sorted(wanted)


async def test_nothing_moves_or_overtakes_a_press_that_the_manager_still_holds(desk):
    await desk.start_witness()
    here, there, wanted = {"x": 10, "y": 10}, {"x": 90, "y": 90}, []
    for calls, events in [
        ([("click", here), ("click", there)], click(1, 10, 10) + click(1, 90, 90)),
        ([("click", {**here, "count": 2}), ("pointer_move", there)], click(1, 10, 10) * 2),
        (
            [("click", {**here, "button": "right"}), ("scroll", {**there, "direction": "down", "amount": 1})],
            click(3, 10, 10) + click(5, 90, 90),
        ),
        (
            [("pointer_down", here), ("key", {"keys": ["a"]}), ("pointer_up", there)],
            [["down", 1, 10, 10], ["key", "a"], ["up", 1, 90, 90]],
        ),
    ]:
        await with_a_late_manager(desk, *calls)
        wanted += events
        await desk.expect_witnessed("down up key", wanted)


@pytest.mark.parametrize(
    "switch", [("click", {"x": 60, "y": 10}), ("key", {"keys": ["Alt", "Tab"]})], ids=["title bar", "alt+tab"]
)
async def test_keys_go_to_the_window_that_was_just_chosen(desk, switch):
    await desk.sh(f"python3 {await desk.write('pair.py', PAIR)} ~/events >/dev/null 2>&1 &")

    async def right_has_the_focus():
        return (await desk.witnessed("focus"))[-1:] == [["focus", "right"]]

    await eventually(right_has_the_focus)
    await with_a_late_manager(desk, switch, ("type", {"text": "a"}))
    await desk.expect_witnessed("key", [["key", "left"]])


async def test_a_click_that_is_never_passed_on_is_not_reported_as_done(desk, monkeypatch):
    await desk.start_witness()
    monkeypatch.setattr(xtest, "MANAGER_SECONDS", 0.05)
    monkeypatch.setattr(xtest, "THAW_SECONDS", 0.05)
    [manager] = desk.processes("openbox")
    manager.suspend()
    try:
        error = await desk.agent.error("computer_click", x=10, y=10)
    finally:
        manager.resume()
    assert (error["code"], error["applied"]) == ("timeout", "unknown")
    assert "window manager" in error["message"]
