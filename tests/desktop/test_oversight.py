"""What a person sees of a desktop's calls, and what a private takeover hides."""

import asyncio
import json

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from jumpseat.desktop import recorder
from jumpseat.desktop.part import Pace
from jumpseat.errors import JumpseatError
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord, PointerButton, Text
from jumpseat.protocol.records import Mark
from jumpseat.tools.desktop.keyboard import PACES
from support.desktop import BLUE, GREEN, RED, Desk, decode
from support.fixtures import Agent
from support.waiting import eventually


@pytest.fixture
async def desk(hub):
    desk = await Desk.add(hub, screen=(400, 300))
    desk.recorded = []
    hub.bus.subscribe(lambda event: isinstance(event, ev.FrameRecorded) and desk.recorded.append(event))
    await desk.start_witness()
    return desk


async def colour_of(desk, blob):
    return decode(await desk.hub.bus.journal.blob(blob)).getpixel((5, 5))


async def recorded_colours(desk):
    return [await colour_of(desk, frame.blob) for frame in list(desk.recorded)]


async def test_a_call_shows_the_screen_before_and_after_and_equal_frames_are_stored_once(
    desk, live, monkeypatch
):
    monkeypatch.setattr(recorder, "CALL_SECONDS", 0)
    monkeypatch.setattr(recorder, "AFTER_SECONDS", 600)
    for key, colour in (("F2", RED), ("F3", BLUE), ("F2", RED)):
        await desk.agent.ok("computer_key", keys=[key])
        await desk.shows(colour)
    monkeypatch.setattr(recorder, "AFTER_SECONDS", 0)
    await desk.agent.ok("compute_computer", action="click", x=30, y=40)
    calls = [entry.id for entry in desk.hub.state.log.values() if entry.kind == "call"]
    await eventually(lambda: desk.recorded and calls[-1] in desk.recorded[-1].after)

    details = [await live.call(id) for id in calls]
    pictures = [[detail.pictures[label] for label in ("before", "after")] for detail in details]
    colours = [[await colour_of(desk, blob) for blob in pair] for pair in pictures]
    assert colours == [[GREEN, RED], [RED, BLUE], [BLUE, RED], [RED, RED]]
    assert len({blob for pair in pictures for blob in pair}) == 3
    assert details[-1].mark == desk.recorded[-1].mark == Mark("click", ((30, 40),))


async def test_a_takeover_is_recorded_unless_it_is_private(desk, live):
    frames = []
    live.watch_desktop("box", frames.append)
    await live.request(rq.Take("box", private=True))
    await live.request(rq.DesktopInput("box", Chord(("F2",))))
    await eventually(lambda: frames and decode(frames[-1].image).getpixel((5, 5)) == RED)
    own = await live.request(rq.CallTool("computer_screenshot", {}))
    assert (await desk.agent.error("computer_screenshot"))["code"] == "input_busy"
    await live.request(rq.CallTool("computer_key", {"keys": ["F3"]}))
    await desk.shows(BLUE)
    await live.request(rq.Release("box"))

    crop = await desk.agent.error(
        "computer_screenshot", frame_id=own.structured["frame_id"], region=[0, 0, 9, 9]
    )
    assert crop["code"] == "stale_frame"
    await desk.agent.ok("computer_key", keys=["a"])
    await eventually(lambda: desk.recorded and desk.recorded[-1].after)
    assert RED not in await recorded_colours(desk)

    await live.request(rq.Take("box"))
    await live.request(rq.DesktopInput("box", Chord(("F2",))))

    async def is_recorded():
        return await colour_of(desk, desk.recorded[-1].blob) == RED

    await eventually(is_recorded)


async def test_input_needs_a_takeover(desk, live):
    with pytest.raises(JumpseatError, match="only watching"):
        await live.request(rq.DesktopInput("box", Text("no")))
    await live.request(rq.Take("box"))
    with pytest.raises(JumpseatError, match="at most 20,000"):
        await live.request(rq.DesktopInput("box", Text("x" * 20_001)))
    await live.request(rq.DesktopInput("box", Text("y")))
    await live.request(rq.DesktopInput("box", PointerButton(10**9, -5, True)))
    await live.request(rq.Release("box"))
    await desk.expect_witnessed("key down up", [["key", "y"], ["down", 1, 399, 0], ["up", 1, 399, 0]])


async def test_a_held_click_shows_where_it_would_land_under_either_name(desk, live, configure):
    await configure("approval.computer_click", "ask")
    await desk.agent.ok("computer_screenshot", region=None, max_width=200)
    for tool, arguments in (
        ("computer_click", {"x": 10, "y": 20}),
        ("compute_computer", {"action": "click", "x": 21, "y": 41}),
    ):
        calling = asyncio.create_task(desk.agent.call(tool, **arguments))
        [held] = (await eventually(lambda: desk.hub.state.approvals)).values()
        assert held.preview.mark == Mark("click", ((21, 41),))
        assert await colour_of(desk, held.preview.picture) == GREEN
        await live.request(rq.Decide(held.id, approve=tool == "compute_computer"))
        await calling
    await desk.expect_witnessed("down", [["down", 1, 21, 41]])


async def test_denied_screenshots_come_by_no_other_way(desk, configure):
    await configure("approval.computer_screenshot", "deny")
    for action in ("screenshot", "vnc_url"):
        assert (await desk.agent.error("compute_computer", action=action))["code"] == "permission_denied"
    result = await desk.agent.call("computer_wait", ms=0, screenshot=True)
    assert [block["type"] for block in result.content] == ["text"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("approval.computer_screenshot", "ask"),
        ("approval_rules", [{"tool": "computer_screenshot", "access": "deny"}]),
    ],
)
async def test_an_action_brings_no_screenshot_that_a_rule_would_hold(desk, configure, key, value):
    await configure(key, value)
    result = await desk.agent.call("computer_wait", ms=0, screenshot=True)
    assert [block["type"] for block in result.content] == ["text"]
    assert "the person's" in result.structured["summary"]


async def test_a_held_action_shows_all_its_text_and_once_approved_brings_its_screenshot(
    desk, live, configure
):
    await configure("approval.computer_*", "ask")
    text = "a" * 200 + " and the rest"
    calling = asyncio.create_task(desk.agent.call("computer_type", text=text, screenshot=True))
    [held] = (await eventually(lambda: desk.hub.state.approvals)).values()
    assert text in held.preview.text
    await live.request(rq.Decide(held.id, approve=True))
    assert [block["type"] for block in (await calling).content] == ["text", "image"]


async def test_a_wait_that_ends_in_a_private_takeover_brings_no_screenshot(desk):
    calling = asyncio.create_task(desk.agent.call("computer_wait", ms=300, screenshot=True))
    await eventually(lambda: desk.hub.state.in_flight)
    desk.hub.takeovers.take(desk.computer, private=True)
    assert [block["type"] for block in (await calling).content if block["type"] != "text"] == []


async def test_each_actor_has_its_own_latest_frame(desk):
    other = Agent(desk.hub, "other")
    await desk.agent.ok("computer_screenshot")
    assert (await other.error("computer_click", x=1, y=1))["code"] == "stale_frame"
    await other.ok("computer_screenshot")
    await other.ok("computer_screenshot", region=[100, 100, 200, 200])
    await other.ok("computer_click", x=1, y=2)
    assert (await desk.agent.ok("computer_click", x=1, y=2))["others_since_frame"] == 1
    await desk.expect_witnessed("down", [["down", 1, 101, 102], ["down", 1, 1, 2]])


async def test_forgotten_keys_come_up_by_themselves(desk):
    PACES[desk.agent.actor] = Pace(max_hold_ms=50)
    await desk.agent.ok("computer_keyboard_down", keys=["Shift"])
    await desk.expect_witnessed("key keyup", [["key", "Shift_L"], ["keyup", "Shift_L"]])


async def test_an_agents_link_only_watches_and_not_a_private_takeover(desk):
    url = (await desk.agent.ok("compute_computer", action="vnc_url"))["url"].replace("http", "ws", 1) + "ws"
    desk.hub.takeovers.take(desk.computer)
    async with connect(url, proxy=None) as socket:
        while not isinstance(message := await socket.recv(), bytes):
            pass
        assert decode(message).getpixel((5, 5)) == GREEN
        await socket.send(json.dumps({"type": "text", "text": "n"}))
        await socket.send("drawn")
        desk.desktop.give(Chord(("F3",)))
        while (
            not isinstance(message := await socket.recv(), bytes) or decode(message).getpixel((5, 5)) != BLUE
        ):
            await socket.send("drawn")

        desk.hub.takeovers.take(desk.computer, private=True)
        desk.desktop.give(Chord(("F2",)))
        desk.desktop.give(Text("y"))
        with pytest.raises(WebSocketException):
            while True:
                message = await socket.recv()
                assert isinstance(message, str) or decode(message).getpixel((5, 5)) != RED
                await socket.send("drawn")
    with pytest.raises(WebSocketException):
        await connect(url, proxy=None)
    await desk.expect_witnessed("key", [["key", "y"]])


async def test_the_persons_link_drives_from_chromium_only_during_a_takeover(desk, live):
    """The person's browser is the Chromium of a second sandbox, which shares the host's loopback."""
    person = await Desk.add(desk.hub, name="browser", prefix="browser_", network="host", screen=(800, 600))

    async def act(**arguments):
        await person.agent.ok("compute_computer", target="browser", **arguments)

    await act(action="open_url", url=await live.request(rq.DesktopLink("box")))
    pixel = (
        "[...document.getElementById('screen').getContext('2d').getImageData(5, 5, 1, 1).data].slice(0, 3)"
    )
    await person.expect(pixel, list(GREEN))

    async def corner():
        box = await person.evaluate("document.getElementById('screen').getBoundingClientRect()")
        assert (box["width"], box["height"]) == (400, 300)
        return round(box["x"]), round(box["y"]) + await person.evaluate("outerHeight - innerHeight")

    left, top = await corner()
    await person.evaluate("addEventListener('mouseup', () => window.clicked = true)")
    await act(action="click", x=left + 7, y=top + 7)
    await person.expect("window.clicked", True)

    await live.request(rq.Take("box", private=True))
    await person.expect("document.body.className", "driving private")
    left, top = await corner()
    await act(action="drag", path=[[left + 20, top + 30], [left + 120, top + 130]])
    await act(action="scroll", x=left + 50, y=top + 60, direction="down", amount=1)
    await act(action="type", text="hé")
    await act(action="hotkey", keys=["Control", "b"])
    await act(action="key", key="F2")
    await person.expect(pixel, list(RED))
    buttons = [["down", 1, 20, 30], ["up", 1, 120, 130], ["down", 5, 50, 60], ["up", 5, 50, 60]]
    await desk.expect_witnessed(
        "down up key", [*buttons, *(["key", k] for k in ("h", "eacute", "Control_L", "b"))]
    )
