"""Taking over and handing back from the page."""

import asyncio
import json

import pytest
from websockets.asyncio.client import connect

from jumpseat import settings_file
from support.own_browser import CTRL
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def set_grace(desk, seconds):
    settings_file.set_value(desk.hub.paths, "takeover_grace_seconds", seconds)
    await desk.hub.settings.reload()


async def leave(tab, method):
    """Closes or reloads a page that has control, and says yes to its question."""
    leaving = asyncio.create_task(tab.ask(method))
    (question,) = await eventually(lambda: tab.heard("Page.javascriptDialogOpening"))
    assert question["type"] == "beforeunload"
    await asyncio.gather(tab.ask("Page.handleJavaScriptDialog", accept=True), leaving, return_exceptions=True)


async def test_a_person_takes_over_for_an_ask_and_hands_back_with_a_note(desk, visit):
    reason = "Sign in <img src=x onerror=alert(1)>"
    await desk.agent.ok("compute_target", op="ask", target="box", reason=reason)
    tab = await visit()
    await tab.says("Watching", f"agent asks: {reason}")
    assert await tab.buttons() == ["Take over", "Take over privately", "Actual size"]
    await tab.type("no")
    await tab.click("take")
    await tab.says("You have control: agents can only look.")
    assert (await desk.agent.error("computer_type", text="x"))["code"] == "input_busy"
    await tab.type("yes")
    await tab.key("ъ", "BracketRight", CTRL)
    await tab.type("Signed in")
    await tab.key("Enter", "Enter")
    await tab.says("Watching")
    await desk.expect("field.value", "yes")
    notices = " ".join(await desk.agent.notices())
    assert "Their note: Signed in" in notices and reason in notices
    assert not desk.hub.state.asks


async def test_a_private_takeover_hides_the_desktop_from_an_agents_page_until_hand_back(desk, visit, drive):
    agents = await visit(for_person=False)
    assert await agents.buttons() == ["Actual size"]
    tab = await drive("private")
    await tab.says("You have private control: nothing is recorded.")
    await agents.says("A person has private control", "comes back by itself")
    assert not await agents.evaluate("document.getElementById('screen').checkVisibility()")
    reloaded = await agents.evaluate("location.href")
    async with tab.browser.tab(reloaded) as late:
        await late.says("A person has private control")
        await tab.click("hand-back")
        await tab.says("the desktop's clipboard are cleared")
        await tab.click("done")
        await agents.says("Watching. This link cannot give input.")
        await late.says("Watching. This link cannot give input.")
        await late.middle_of("screen")


async def test_a_reload_keeps_control_and_closing_gives_it_up_after_the_grace(desk, drive):
    await set_grace(desk, 3600)
    tab = await drive()
    before = desk.computer.control.takeover
    await leave(tab, "Page.reload")
    await eventually(lambda: desk.computer.control.takeover.driver not in (None, before.driver))
    await tab.says("You have control:")
    assert desk.computer.control.takeover.since == before.since

    await set_grace(desk, 0)
    tab.browser.events.clear()
    await tab.type("x")  # A browser asks only on a page that has been used.
    await leave(tab, "Page.close")
    await eventually(lambda: desk.computer.control.hold is None)
    assert "until their window closed" in " ".join(await desk.agent.notices())


async def test_a_private_takeover_outlasts_its_page_and_another_can_end_it(desk, visit, drive):
    await set_grace(desk, 0)
    await leave(await drive("private"), "Page.close")
    tab = await visit()
    await tab.says("The window that had control has closed. It stays private")
    assert "their window closed" in (await desk.agent.error("computer_screenshot"))["message"]
    await tab.click("hand-back")
    await tab.click("done")
    await tab.says("Watching")
    assert desk.computer.control.hold is None


async def test_control_moves_to_the_page_that_is_used_and_stays_with_a_tui(desk, visit, drive):
    old, new = await drive(), await visit()
    await new.type("a")
    await old.says("taken in Jumpseat or another page")
    desk.hub.takeovers.take(desk.computer, driver=7)
    await new.type("b")
    await desk.expect("field.value", "ab")
    assert desk.computer.control.takeover.driver == 7


async def test_a_pause_is_not_control_and_outlasts_a_takeover(desk, visit):
    tab, agents = await visit(), await visit(for_person=False)
    desk.hub.takeovers.pause(desk.hub.computers, True)
    await agents.says("All computers are paused.")
    await tab.ask("Page.bringToFront")
    await tab.says("All computers are paused. Press p")
    await tab.type("no")
    await tab.click("take")
    await tab.says("You have control", "stay paused when you hand back")
    await tab.type("yes")
    await tab.click("hand-back")
    await tab.click("done")
    await tab.says("All computers are paused.")
    await desk.expect("field.value", "yes")


@pytest.mark.parametrize("is_held", [False, True])
async def test_no_message_on_an_agents_socket_does_anything(desk, is_held):
    if is_held:
        desk.hub.takeovers.take(desk.computer, driver=-1)
    before = desk.computer.control.takeover
    messages = [
        {"type": "take", "private": True},
        {"type": "resume", "claim": {"since": before.since if before else 0, "driver": -1}},
        {"type": "insert", "text": "no"},
        {"type": "copy", "id": 1},
        {"type": "hand_back", "note": "from a person"},
    ]
    url, _ = await desk.hub.viewer.link(desk.computer)
    async with connect(url.replace("http", "ws", 1) + "ws", proxy=None) as socket:
        heard = []

        async def next_picture():
            while isinstance(message := await socket.recv(), bytes) or "picture" not in message:
                heard.append(message)
            return json.loads(message)

        assert "text" not in await next_picture()
        for message in messages:
            await socket.send(json.dumps(message))
        await socket.send("drawn")
        await desk.evaluate(f"field.value = '{is_held}'")  # which no earlier picture shows
        await next_picture()  # which is sent only once all of those have been read
    assert {json.loads(each)["type"] for each in heard if isinstance(each, str)} == {"status"}
    assert desk.computer.control.takeover == before
    assert await desk.evaluate("field.value") == str(is_held)


async def test_bad_messages_on_the_persons_socket_are_answered_and_change_nothing(desk):
    url, _ = await desk.hub.viewer.link(desk.computer, for_person=True)
    bad = {
        "{": "truncated",
        '{"type": "take", "private": 1}': "Expected `bool`",
        '{"type": "hand_back"}': "No one has taken over",
        '{"type": "copy", "id": 1}': "only watching",
        " " * 300_000: "too much",
    }
    async with connect(url.replace("http", "ws", 1) + "ws", proxy=None) as socket:
        for message, answer in bad.items():
            await socket.send(message)
            while answer not in str(await socket.recv()):
                pass
    assert desk.computer.control.hold is None
