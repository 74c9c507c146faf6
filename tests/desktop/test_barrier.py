"""A takeover is a barrier for a desktop's input, and a private one leaves nothing behind out of sight."""

import asyncio
import json

import pytest

from jumpseat.desktop import browser, keymap
from jumpseat.desktop.chromium import PROFILE
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord, PointerButton, Text
from support.desktop import PAGE, Desk, stopped
from support.waiting import eventually, is_waiting

# With an argument it owns every selection, and fills a cut buffer. Without, it prints what it can read.
SELECTIONS = """
import ctypes, json, sys, tkinter
root, xlib = tkinter.Tk(), ctypes.CDLL("libX11.so.6")
root.withdraw()
xlib.XOpenDisplay.restype, xlib.XFetchBytes.restype = ctypes.c_void_p, ctypes.c_char_p
display = ctypes.c_void_p(xlib.XOpenDisplay(None))
names = ["CLIPBOARD", "PRIMARY", "SECONDARY"]
if sys.argv[1:]:
    xlib.XStoreBytes(display, b"secret", 6)
    xlib.XSync(display, 0)
    for name in names:
        root.selection_handle(lambda *_: "secret", selection=name)
        root.selection_own(selection=name)
    root.mainloop()
found = ["cut buffer"] if xlib.XFetchBytes(display, ctypes.byref(ctypes.c_int())) else []
for name in names:
    try:
        found += [name] * (root.selection_get(selection=name) == "secret")
    except tkinter.TclError:
        pass
print(json.dumps(found))
"""
LAYOUT = """
import ctypes
xlib = ctypes.CDLL("libX11.so.6")
xlib.XOpenDisplay.restype, xlib.XKeysymToKeycode.restype = ctypes.c_void_p, ctypes.c_ubyte
print(xlib.XKeysymToKeycode(ctypes.c_void_p(xlib.XOpenDisplay(None)), ctypes.c_ulong(0x1000000 + ord("密"))))
"""
# It answers /held once the file `go` exists, unless the browser hangs up first, and anything else at once.
SITE = """
import http.server, os, select
FORM = b"<form method=post><input id=field name=nickname autofocus></form>"
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("asked", self.command, self.path, flush=True)
        while self.path == "/held" and not os.path.exists("go"):
            if select.select([self.connection], [], [], 0.02)[0]:
                return print("hung up", flush=True)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<title>{self.command} {self.path}</title>".encode() + FORM)
    do_POST = do_GET
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
print("listening", flush=True)
server.serve_forever()
"""
SLOW_KEYS = """<script>
var lastKey = 0;
addEventListener("keydown", () => { const until = Date.now() + 8; while ((lastKey = Date.now()) < until); });
</script>"""


@pytest.fixture
async def desk(hub):
    return await Desk.add(hub, screen=(640, 480))


async def give(live, *actions):
    for action in actions:
        await live.request(rq.DesktopInput("box", action))


async def site_says(desk, text):
    async def has_said():
        return text in await desk.sh("cat site.log")

    await eventually(has_said)


async def start_site(desk):
    await desk.sh(f"python3 {await desk.write('site_.py', SITE)} >site.log 2>/dev/null &")
    await site_says(desk, "listening")


async def test_take_returns_only_when_the_agents_input_is_in_the_server_and_its_keys_are_up(desk, live):
    await desk.start_witness()
    await desk.agent.ok("computer_keyboard_down", keys=["Shift"])
    with stopped(desk.processes("Xvfb")[0]):
        typing = asyncio.create_task(desk.agent.error("computer_type", text="never"))
        await eventually(desk.desktop.turn.locked)
        taking = asyncio.create_task(live.request(rq.Take("box")))
        assert (await typing)["code"] == "input_busy"
        assert await is_waiting(live, taking)
    await taking
    await give(live, Text("p"))
    wanted = [["key", "Shift_L"], ["keyup", "Shift_L"], ["key", "p"], ["keyup", "p"]]
    await desk.expect_witnessed("key keyup", wanted)


async def test_an_open_url_that_a_takeover_cancels_never_arrives(desk, live):
    await start_site(desk)
    await desk.show()
    opening = asyncio.create_task(
        desk.agent.error("compute_computer", action="open_url", url="localhost:8000/held")
    )
    await site_says(desk, "/held")
    with stopped(desk.processes("chromium")[0]):
        taking = asyncio.create_task(live.request(rq.Take("box")))
        assert (await opening)["code"] == "input_busy"
        assert await is_waiting(live, taking)
    await taking
    await site_says(desk, "hung up")
    await desk.sh("touch go")
    assert await desk.evaluate("document.title") == "Test page"


async def test_every_selection_is_cleared_after_a_private_takeover_and_only_then(desk, live):
    await desk.desktop.start()
    script = await desk.write("selections.py", SELECTIONS)
    await desk.sh(f"python3 {script} own >/dev/null 2>&1 &")

    async def readable():
        return json.loads(await desk.sh(f"python3 {script}"))

    async def all_are_readable():
        return len(await readable()) == 4

    await eventually(all_are_readable)
    await live.request(rq.Take("box"))
    await live.request(rq.Release("box"))
    assert await all_are_readable()
    await live.request(rq.Take("box", private=True))
    await live.request(rq.Release("box"))
    assert await readable() == []


async def test_what_was_cut_in_private_just_before_hand_back_cannot_be_pasted(desk, live):
    await desk.show(PAGE + SLOW_KEYS)
    await desk.clear()
    for private, pasted in ((False, "hunter2"), (True, "")):
        await live.request(rq.Take("box", private=private))
        await give(live, Chord(("Control", "a")), Text("hunter2"))
        await give(live, Chord(("Control", "a")), Chord(("Control", "x")))
        await live.request(rq.Release("box"))
        await desk.agent.ok("compute_computer", action="hotkey", keys=["Control", "v"])
        if private:
            await desk.agent.ok("compute_computer", action="click", x=100, y=200, button="middle")
        await desk.agent.ok("computer_type", text="!")
        await desk.expect("field.value", pasted + "!")


async def test_the_last_keys_before_a_private_hand_back_arrive_and_leave_no_trace_in_the_layout(desk, live):
    await desk.start_witness()
    layout = f"python3 {await desk.write('layout.py', LAYOUT)}"
    await live.request(rq.Take("box", private=True))
    await give(live, Text("密"))
    await eventually(lambda: desk.witnessed("key"))
    assert int(await desk.sh(layout))
    with stopped(desk.processes("Xvfb")[0]):
        await give(live, Text("ab"), Chord(("Enter",)), PointerButton(5, 5, True))
        releasing = asyncio.create_task(live.request(rq.Release("box")))
        assert await is_waiting(live, releasing)
        assert desk.computer.control.is_private
    await releasing
    assert not int(await desk.sh(layout))
    await desk.expect_witnessed("up", [["up", 1, 5, 5]])
    assert [key for _, key in await desk.witnessed("key")][1:] == ["a", "b", "Return"]


async def test_a_long_private_paste_stops_at_hand_back_in_a_tab_of_the_persons_own(desk, live):
    await desk.open("about:blank")
    chromium = desk.desktop.display.browser
    url = "file://" + await desk.write(
        "slow.html", PAGE.replace("id=field", "id=field autofocus") + SLOW_KEYS
    )
    agents_tab = chromium.tab
    own_tab = (await (await chromium.start()).ask(dict, "Target.createTarget", url=url))["targetId"]

    async def evaluate(expression):
        return await desk.evaluate(expression, own_tab)

    await eventually(lambda: evaluate("window.lastKey === 0 && document.hasFocus() && !field.focus()"))
    await live.request(rq.Take("box", private=True))
    await give(live, Text("s" * 3000), Text("more"))
    await eventually(lambda: evaluate("field.value"))
    await live.request(rq.Release("box"))
    log = list(desk.hub.state.log.values())
    assert await evaluate("lastKey") / 1000 <= log[-1].time
    assert "stopped your input" in log[-2].summary
    length = await evaluate("field.value.length")
    await desk.agent.ok("computer_type", text="!")
    await eventually(lambda: evaluate("field.value.endsWith('!')"))
    assert await evaluate("field.value") == "s" * length + "!"
    assert length < 3000 and chromium.tab == agents_tab


async def test_a_takeover_stays_private_while_a_program_has_not_read_the_persons_keys(
    desk, live, monkeypatch
):
    await desk.show()
    await desk.clear()
    await live.request(rq.Take("box", private=True))
    with stopped(desk.processes("chromium")[0]), monkeypatch.context() as patch:
        patch.setattr(keymap, "PING_SECONDS", keymap.UNPINGED_SECONDS)
        await give(live, Text("abc"))
        with pytest.raises(JumpseatError, match="stays private"):
            await live.request(rq.Release("box"))
    assert desk.computer.control.is_private
    await live.request(rq.Release("box"))
    assert await desk.evaluate("field.value") == "abc"


async def test_a_page_that_shows_a_dialog_does_not_prevent_a_private_hand_back(desk, live, monkeypatch):
    monkeypatch.setattr(browser, "PAGE_SECONDS", 0.3)
    assert (await desk.open("data:text/html,<script>alert(1)</script>"))["status"] == "dialog"
    chromium = desk.processes("chromium")[0]
    await live.request(rq.Take("box", private=True))
    await live.request(rq.Release("box"))
    assert (await desk.show())["status"] == "loaded"
    assert desk.processes("chromium")[0] == chromium


async def test_a_profile_that_had_autofill_on_stores_and_offers_nothing(desk):
    profile = f"{PROFILE}/Default"
    earlier = {"autofill": {"profile_enabled": True}, "credentials_enable_service": True, "kept": 1}
    await desk.write(f"{profile}/Preferences", json.dumps(earlier))
    await start_site(desk)
    await desk.open("localhost:8000/form")
    await desk.expect("document.activeElement.id", "field")
    await desk.agent.ok("computer_type", text="a-name\n")
    await desk.expect("document.title", "POST /form")
    await desk.desktop.display.browser.close()

    query = "import sqlite3; print(list(sqlite3.connect('Web Data').execute('select value from autofill')))"
    assert await desk.sh(f'cd ~/{profile} && python3 -c "{query}"') == "[]\n"
    settings = json.loads(await desk.sh(f"cat ~/{profile}/Preferences"))
    assert (settings["credentials_enable_service"], settings["kept"]) == (False, 1)


async def test_a_damaged_profile_does_not_keep_the_browser_from_starting(desk):
    await desk.sh(f"mkdir -p ~/{PROFILE}/Default && echo '{{' >~/{PROFILE}/Default/Preferences")
    assert (await desk.show())["status"] == "loaded"
