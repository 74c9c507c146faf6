"""What a page in the sandbox's Chromium really receives."""

import asyncio

import pytest
import pytest_asyncio

from jumpseat.desktop import navigation
from jumpseat.protocol.desktop import Chord, PointerButton, PointerMove, Text, Wheel
from jumpseat.targets.layout import Layout
from support.desktop import GREEN, PAGE, picture_of, shared_desk
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")

# It stands where the daemon's proxy would, in a sandbox with no network, and writes down what it is asked.
PROXY = """
import http.server, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print(self.path, flush=True)
        time.sleep(600 if self.path.endswith("never") else 0)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Set-Cookie", "visited=yes; Max-Age=86400")
        self.end_headers()
        self.wfile.write(f"<title>cookie {self.headers['Cookie']}</title>hello".encode())
    do_POST = do_CONNECT = do_GET
server = http.server.ThreadingHTTPServer(("127.0.0.1", 3128), Handler)
open("listening", "w")
server.serve_forever()
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared():
    async with shared_desk() as desk:
        await desk.sh(f"python3 {await desk.write('proxy.py', PROXY)} >asked 2>/dev/null &")
        await eventually(lambda: desk.sh("ls listening"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Layout, "proxy_port", 3128)
            yield desk


@pytest_asyncio.fixture(loop_scope="module")
async def desk(shared):
    if shared.desktop.display is None or not shared.desktop.display.browser.is_running:
        await shared.show()
    if await shared.evaluate("document.title") != "Test page":
        await shared.show()
    await shared.agent.ok("computer_screenshot")
    await shared.clear()
    yield shared
    if shared.hub.state.takeovers.get("box"):
        await shared.hub.takeovers.hand_back(shared.computer)


async def test_open_url_returns_when_the_page_can_be_seen(shared):
    opened = await shared.show()
    result = await shared.agent.call("compute_computer", action="screenshot")
    assert (opened["title"], opened["status"]) == ("Test page", "loaded")
    assert picture_of(result).getpixel((640, 600)) == GREEN
    assert result.structured is None


@pytest.mark.parametrize(
    "text",
    [
        "ÀÉß 测试中文",
        "".join(map(chr, range(32, 127))) + "\nΣσς İı 😀 é",
        "".join(chr(0x4E00 + 7 * n) for n in range(300)),
    ],
    ids=["accents", "ascii", "300 distinct"],
)
async def test_text_arrives_exactly(desk, text):
    await desk.agent.ok("computer_type", text=text)
    await desk.expect("[field.value, down.size]", [text, 0])


async def test_caps_lock_does_not_change_typed_text(desk):
    await desk.agent.ok("computer_key", keys=["CapsLock"])
    await desk.agent.ok("computer_type", text="aBé")
    await desk.agent.ok("computer_key", keys=["z"])
    await desk.agent.ok("computer_key", keys=["CapsLock"])
    await desk.expect("field.value", "aBéZ")


async def test_compute_computer_takes_the_usual_spellings_of_keys(desk):
    for arguments in (
        {"action": "type", "text": "gone"},
        {"action": "key", "key": "ctrl+A"},
        {"action": "type", "text": "ab"},
        {"action": "hotkey", "keys": ["shift", "left"]},
        {"action": "key", "key": "Return"},
    ):
        await desk.agent.ok("compute_computer", **arguments)
    await desk.expect("field.value", "a\n")


async def test_a_click_on_a_scaled_or_cropped_frame_lands_on_the_same_point(desk):
    call = desk.agent.ok
    whole = await call("computer_screenshot")
    await call("computer_click", x=500, y=500, space="norm")
    crop = await call("computer_screenshot", region=[600, 300, 800, 500])
    await call("computer_click", x=10, y=20)
    await call("computer_screenshot", region=[5, 5, 10, 10], space="norm", norm_scale=10)
    await call("computer_click", x=1, y=2)
    await call("computer_click", x=199, y=199, frame_id=crop["frame_id"])
    small = await desk.agent.call("computer_screenshot", max_width=256)
    await call("computer_click", x=200, y=100)
    await call("computer_click", x=900, y=700, frame_id=whole["frame_id"])
    assert picture_of(small).size == (256, 160)
    points = [[640, 400], [610, 320], [701, 402], [799, 499], [1002, 502], [900, 700]]
    await desk.expect_events("mousedown", "e.at", points)


async def test_buttons_counts_and_modifiers_arrive(desk):
    await desk.agent.ok("computer_click", x=600, y=500, button="right", modifiers=["Shift", "Control"])
    await desk.agent.ok("compute_computer", action="click", x=700, y=500, count=2)
    await desk.expect_events("mouseup", "[e.button, e.held]", [[2, "shift+ctrl"], [0, ""], [0, ""]])
    await desk.expect_events("dblclick", "e.at", [[700, 500]])
    await desk.expect("down.size", 0)


async def test_a_drag_passes_through_its_path_and_a_scroll_moves_the_page(desk):
    await desk.agent.ok("computer_drag", path=[[500, 400], [700, 600], [900, 400]], duration_ms=100)
    await desk.expect_events("mousedown", "e.at", [[500, 400]])
    await desk.expect_events("mouseup", "e.at", [[900, 400]])
    assert await desk.evaluate("seen.some(e => e.type == 'mousemove' && e.buttons == 1)")
    await desk.agent.ok("compute_computer", action="scroll", x=600, y=500, direction="down")
    await desk.expect("scrollY > 0", True)


@pytest.mark.parametrize(
    ("tool", "arguments", "begun"),
    [
        (
            "computer_drag",
            {"path": [[500, 400], [900, 400]], "duration_ms": 30000, "modifiers": ["Shift"]},
            "seen.some(e => e.buttons)",
        ),
        ("computer_keyboard_down", {"keys": ["Control", "Shift"], "hold_ms": 10000}, "down.size == 2"),
        ("computer_type", {"text": "A" * 20000}, "field.value.length > 0"),
    ],
    ids=["drag", "chord", "typing"],
)
async def test_a_takeover_stops_input_and_leaves_nothing_down(desk, tool, arguments, begun):
    acting = asyncio.create_task(desk.agent.error(tool, **arguments))
    await desk.expect(begun, True)
    desk.hub.takeovers.take(desk.computer)
    assert (await acting)["code"] == "input_busy"
    desk.desktop.give(PointerMove(1000, 700))
    await desk.expect("seen.filter(e => e.at?.[0] == 1000).map(e => [e.buttons, e.held])[0]", [0, ""])
    await desk.expect("[down.size, field.value.length < 2000]", [0, True])


async def test_a_takeover_lets_go_of_what_earlier_calls_hold(desk):
    await desk.agent.ok("computer_keyboard_down", keys=["Shift"])
    await desk.agent.ok("computer_pointer_down", x=600, y=500)
    await desk.expect("down.size", 1)
    desk.hub.takeovers.take(desk.computer)
    await desk.expect_events("mouseup", "e.at", [[600, 500]])
    await desk.expect("down.size", 0)


async def test_a_persons_input_arrives_in_order_and_before_the_agents_next(desk):
    desk.hub.takeovers.take(desk.computer)
    for action in (
        PointerButton(100, 150, True),
        PointerButton(100, 150, False),
        Text("wrong"),
        Chord(("Control", "a")),
        Text("naïve\r\n密码\x1b"),
        Wheel(600, 500, "down"),
        PointerButton(100, 150, True, "right", ("Shift",)),
    ):
        desk.desktop.give(action)
    await desk.hub.takeovers.hand_back(desk.computer)
    typed = await desk.agent.call("computer_type", text="x")
    await desk.expect("[field.value, down.size]", ["naïve\n密码x", 0])
    await desk.expect_events("wheel", "e.delta", [[0, 1]])
    await desk.expect_events("mouseup", "e.button", [0, 2])
    assert typed.structured["others_since_frame"] == 7
    assert "gave input to the desktop" in typed.content[-1]["text"]


async def test_pages_that_resist_do_not_hold_up_open_url(desk, monkeypatch):
    await desk.evaluate("addEventListener('beforeunload', e => e.preventDefault())")
    await desk.agent.ok("computer_click", x=600, y=500)
    await desk.expect_events("mouseup", "e.button", [0])
    assert (await desk.open("data:text/html,<script>alert(1)</script>"))["status"] == "dialog"
    assert (await desk.open("data:text/html,<title>next</title>hi"))["title"] == "next"
    refused = await desk.agent.error("compute_computer", action="open_url", url="localhost:8999")
    assert "ERR_CONNECTION_REFUSED" in refused["message"]
    monkeypatch.setattr(navigation, "RESPONSE_SECONDS", 0.3)
    silent = await desk.agent.error("compute_computer", action="open_url", url="http://site.test/never")
    assert silent["code"] == "timeout"


@pytest.mark.parametrize("times", ["2", "Infinity"])
async def test_alerts_of_the_page_that_is_left_are_not_the_new_pages(desk, times):
    nagging = await desk.write("nagging.html", f"<script>for (let n = 0; n < {times}; n++) alert(n)</script>")
    assert (await desk.open(nagging))["status"] == "dialog"
    page = await desk.show(PAGE)
    assert (page["status"], page["title"]) == ("loaded", "Test page")


async def test_chromium_keeps_its_own_sandbox(desk):
    renderers = [p for p in desk.processes("chromium") if "--type=renderer" in " ".join(p.cmdline())]
    assert renderers
    for renderer in renderers:
        assert "--no-sandbox" not in " ".join(renderer.cmdline())

    def namespace(process):
        with open(f"/proc/{process.pid}/status") as status:
            return next(line for line in status if line.startswith("NSpid")).split()

    assert len(namespace(renderers[0])) > len(namespace(desk.processes("Xvfb")[0]))


async def test_a_killed_browser_comes_back_by_itself(desk):
    desk.processes("chromium")[0].kill()
    await eventually(lambda: any("browser crashed" in e.summary for e in desk.hub.state.log.values()))
    await eventually(lambda: desk.desktop.display.browser.is_running)
    assert (await desk.show(PAGE))["status"] == "loaded"


async def test_the_profile_lasts_and_only_pages_use_the_proxy(desk):
    await desk.open("http://site.test/first")
    await desk.desktop.display.browser.close()
    assert (await desk.open("http://site.test/second"))["title"] == "cookie visited=yes"
    asked = (await desk.sh("cat asked")).split()
    assert "http://site.test/second" in asked
    assert [url for url in asked if "site.test" not in url] == []


async def test_the_empty_desktops_menu_opens_the_browser(desk):
    await desk.desktop.display.browser.close()
    await desk.agent.ok("compute_computer", action="click", x=600, y=200, button="right")

    async def has_menu():
        return picture_of(await desk.agent.call("computer_screenshot")).getpixel((602, 202))[0] > 128

    await eventually(has_menu)
    await desk.agent.ok("compute_computer", action="key", key="Down")
    await desk.agent.ok("compute_computer", action="key", key="Enter")
    await eventually(lambda: desk.desktop.display.browser.is_running)
