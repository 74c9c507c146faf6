"""Which of a desktop's pictures are recorded, and what replay shows of them."""

import asyncio
import functools
import math

import pytest

from jumpseat.desktop import part, recorder
from jumpseat.journal import cap
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord
from support.desktop import Desk, decode, picture_of
from support.recordings import pane_after
from support.waiting import eventually

ANIMATION = """
import itertools, tkinter
root, numbers = tkinter.Tk(), itertools.count(0x100000)
root.attributes("-fullscreen", True)
def step():
    root.configure(background=f"#{next(numbers):06x}")
    root.after(10, step)
step()
root.mainloop()
"""


@pytest.fixture
async def desk(hub, live, monkeypatch):
    """Its screen changes by itself, which is recorded only once."""
    monkeypatch.setattr(recorder, "IDLE_BYTES_A_SECOND", 1e-9)
    monkeypatch.setattr(recorder, "DRIVEN_SECONDS", 0.01)
    desk = await Desk.add(hub, screen=(400, 300))
    desk.recorded, desk.watched = [], []
    hub.bus.subscribe(lambda event: isinstance(event, ev.FrameRecorded) and desk.recorded.append(event))
    await desk.desktop.start()
    await desk.sh(f"python3 {await desk.write('animation.py', ANIMATION)} >/dev/null 2>&1 &")
    live.watch_desktop("box", desk.watched.append)
    await eventually(lambda: desk.recorded)
    await changes(desk, 5)
    return desk


async def changes(desk, count):
    wanted = len(desk.watched) + count
    await eventually(lambda: len(desk.watched) >= wanted)


async def test_replay_shows_each_screenshot_of_a_changing_screen_as_the_agent_saw_it(desk):
    seen = {}
    for tool, arguments in [
        ("computer_screenshot", {}),
        ("compute_computer", {"action": "screenshot"}),
        ("computer_key", {"keys": ["a"], "screenshot": True}),
        *[("computer_screenshot", {})] * 25,
    ]:
        picture = picture_of(await desk.agent.call(tool, **arguments))
        seen[list(desk.hub.state.log)[-1]] = picture.getpixel((5, 5))
    await desk.computer.stop()
    shown = await pane_after(desk.hub.bus.journal, "box", *seen)
    assert [decode(frame.image).getpixel((5, 5)) for frame in shown] == list(seen.values())
    assert len(set(seen.values())) > 2


@pytest.mark.parametrize("request_", [rq.PauseAll(True), rq.Take("box")], ids=["paused", "held"])
async def test_a_desktop_is_recorded_at_the_idle_rate_until_a_person_gives_input(desk, live, request_):
    before = len(desk.recorded)
    await live.request(request_)
    await changes(desk, 20)
    assert len(desk.recorded) == before
    await live.request(rq.DesktopInput("box", Chord(("a",))))
    await eventually(lambda: len(desk.recorded) > before + 3)


async def test_where_a_person_clicked_in_private_marks_no_later_frame(desk, live):
    await live.request(rq.Take("box", private=True))
    await live.request(rq.CallTool("compute_computer", {"action": "click", "x": 33, "y": 44}))
    await live.request(rq.Release("box"))
    await desk.agent.ok("computer_key", keys=["a"])
    id = list(desk.hub.state.log)[-1]
    await eventually(lambda: any(id in frame.after for frame in desk.recorded))
    assert {frame.mark for frame in desk.recorded} == {None}


@pytest.fixture
def held_back(monkeypatch):
    """The pictures that a later desktop's recorder takes in private, and the event that they wait for."""
    private, go_on = set(), asyncio.Event()

    def slow_recorder(surface, freeze):
        async def late(develop):
            frame = await develop()
            if surface.computer.control.is_private:
                private.add(frame.image)
                await go_on.wait()
            return frame

        return recorder.Recorder(surface, lambda: functools.partial(late, freeze()))

    monkeypatch.setattr(part, "Recorder", slow_recorder)
    return private, go_on


async def test_a_picture_that_is_still_on_its_way_at_a_private_hand_back_is_not_recorded(
    held_back, desk, live
):
    private, go_on = held_back
    await live.request(rq.Take("box", private=True))
    await live.request(rq.CallTool("computer_key", {"keys": ["a"]}))
    await eventually(lambda: private)
    await changes(desk, 5)  # so that no public picture can equal it
    await live.request(rq.Release("box"))
    go_on.set()
    await desk.agent.ok("computer_key", keys=["a"])
    id = list(desk.hub.state.log)[-1]
    await eventually(lambda: any(id in frame.after for frame in desk.recorded))
    assert not private & {path.read_bytes() for path in (desk.hub.bus.journal.folder / "blobs").iterdir()}


async def test_the_cap_leaves_out_pictures_between_calls_first_and_replay_says_so(
    desk, live, configure, monkeypatch
):
    await configure("recording.events_cap_mb", 1)
    await desk.hub.sessions.begin_next()
    journal, blobs = desk.hub.bus.journal, desk.hub.bus.journal.folder / "blobs"
    await journal.put_blob(bytes(490_000))
    monkeypatch.setattr(recorder, "IDLE_SECONDS", 0)
    monkeypatch.setattr(recorder, "IDLE_BYTES_A_SECOND", math.inf)
    await eventually(lambda: desk.recorded and not desk.recorded[-1].blob)
    count = len(desk.recorded)
    await changes(desk, 5)
    assert len(desk.recorded) == count

    kept = picture_of(await desk.agent.call("computer_screenshot"))
    await eventually(lambda: any(frame.seen_by for frame in desk.recorded))
    await journal.put_blob(bytes(500_000))
    stored = set(blobs.iterdir())
    assert picture_of(await desk.agent.call("computer_screenshot"))
    await desk.computer.stop()
    assert set(blobs.iterdir()) == stored

    log = desk.hub.state.log.values()
    first, second = await pane_after(journal, "box", *(entry.id for entry in log if entry.kind == "call"))
    assert decode(first.image) == kept
    assert (second.image, second.notice) == (b"", cap.LEFT_OUT)
    assert ["half of its cap" in entry.summary for entry in log if entry.kind == "notice"] == [True, False]
