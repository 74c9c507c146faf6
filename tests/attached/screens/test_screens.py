"""The desktops of attached servers: the real AgentEnv reference driver and cua-driver, on a real X server."""

import asyncio
import base64
import json
import os
import shlex
import socket
import subprocess
import sys
from collections import namedtuple

import psutil
import pytest

from jumpseat.attached.screens import surface
from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord, Insert, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import Mount
from jumpseat.providers.mcp import McpSpec
from support.desktop import BLUE, GREEN, RED, WITNESS, Desk, decode, picture_of, stopped
from support.lettering import lettered, recognised
from support.parts import need, peer
from support.recordings import pane_after
from support.waiting import eventually, is_waiting, until

PAINTER = """
import base64, io, json, sys
from PIL import Image
for line in sys.stdin:
    message, picture = json.loads(line), io.BytesIO()
    params = message.get("params", {})
    if colour := params.get("arguments", {}).get("colour"):
        Image.new("RGB", (20, 10), tuple(colour)).save(picture, "PNG")
    data = base64.b64encode(picture.getvalue() or b"no picture").decode()
    data = params.get("arguments", {}).get("picture", data)
    result = {
        "initialize": {"protocolVersion": params.get("protocolVersion"), "capabilities": {"tools": {}},
                       "serverInfo": {"name": "painter", "version": "1"}},
        "tools/list": {"tools": [{"name": "paint", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "image", "data": data, "mimeType": "image/png"}]},
        "ping": {},
    }.get(message["method"])
    answer = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
MARKER = """
import ctypes
xlib, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
xlib.XOpenDisplay.restype = ctypes.c_void_p
display = ctypes.c_void_p(xlib.XOpenDisplay(None))
for down in (1, 0):
    xtest.XTestFakeKeyEvent(display, 52, down, ctypes.c_ulong(0))  # the key z
xlib.XSync(display, 0)
"""
Driver = namedtuple("Driver", "spec type arguments screenshot")
QUIET_CUA = "DO_NOT_TRACK=1 CUA_DRIVER_RS_TELEMETRY_ENABLED=false CUA_DRIVER_RS_UPDATE_CHECK=false"


class Screen:
    """A private X server, filled by a window that writes down its events."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        server = self.start(
            [need("Xvfb"), "-displayfd", "1", "-screen", "0", "400x300x24", "-nolisten", "tcp"]
        )
        self.env = {"DISPLAY": f":{int(server.stdout.readline())}", "HOME": str(folder), "PATH": os.defpath}
        (folder / "events").touch()
        self.start(["/usr/bin/python3", "-c", WITNESS, folder / "events"], self.env)
        until(lambda: self.events("ready"))

    def start(self, argv, env=None):
        self.processes.append(
            subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def events(self, *kinds):
        lines = (self.folder / "events").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event[0] in kinds]

    async def expect(self, kinds, wanted):
        await eventually(lambda: self.events(*kinds.split()) == wanted, lambda: self.events(*kinds.split()))

    def close(self):
        for process in reversed(self.processes):
            process.terminate() if process is self.processes[0] else process.kill()
            process.communicate()


@pytest.fixture
def screen(tmp_path):
    screen = Screen(tmp_path)
    yield screen
    screen.close()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def reference(screen):
    python = peer("agentenv/bin/python")
    [script] = python.parents[1].glob("lib/*/site-packages/agent_env/drivers/envs/reference/driver.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quietly = ["sh", "-c", 'exec "$@" >/dev/null', "sh", python, script]
    screen.start(quietly, {**screen.env, "MCP_HOST": "127.0.0.1", "MCP_PORT": str(port)})
    until(lambda: _listens(port))
    return McpSpec(name="far", prefix="far_", mcp_url=f"http://127.0.0.1:{port}/.well-known/agent-env.json")


@pytest.fixture
def cua(screen):
    [driver] = peer("cua").glob("lib/*/site-packages/cua_driver/bin/cua-driver")
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in screen.env.items())
    command = f"env -i {settings} {QUIET_CUA} {driver} mcp --direct --no-overlay"
    return McpSpec(name="far", prefix="far_", mcp_command=command)


async def watched(hub, live, spec):
    await hub.computers.add(spec)
    frames = []
    live.watch_desktop("far", frames.append)

    async def shows(colour):
        def corner():
            return decode(frames[-1].image).getpixel((5, 5)) if frames and frames[-1].image else (-99,) * 3

        await eventually(
            lambda: corner() == pytest.approx(colour, abs=6), lambda: (corner(), frames[-1].notice)
        )

    return frames, shows


async def test_the_words_in_a_servers_picture_are_recognised(hub, agent, live):
    need("tesseract")
    command = shlex.join([sys.executable, "-c", PAINTER])
    frames, _ = await watched(hub, live, McpSpec(name="far", prefix="far_", mcp_command=command))
    await agent.call("far_paint", picture=base64.b64encode(lettered("Printer is offline").image).decode())
    await eventually(lambda: frames and recognised(frames[-1]) == ["Printer is offline"])
    await hub.bus.until(lambda: "far" in hub.state.frames and hub.state.frames["far"].text)
    assert texts.decode(await live.blob(hub.state.frames["far"].text)) == frames[-1].text


async def drive(live, screen, shows):
    await live.request(rq.Take("far"))
    for action in (
        PointerButton(20, 30, True),
        PointerButton(20, 30, False),
        PointerButton(50, 60, True),
        PointerMove(100, 100),
        PointerButton(150, 160, False),
        Wheel(70, 80, "down"),
        Text("hi"),
        Chord(("ArrowLeft",)),
        Chord(("F2",)),
    ):
        await live.request(rq.DesktopInput("far", action))
    await shows(RED)
    await screen.expect("up", [["up", 1, 20, 30], ["up", 1, 150, 160], ["up", 5, 70, 80]])
    await screen.expect("key", [["key", "h"], ["key", "i"], ["key", "Left"]])
    await live.request(rq.Release("far"))


async def test_an_agentenv_driver_is_live_and_a_viewer_leaves_the_agents_frames_alone(
    hub, agent, live, screen, reference
):
    _, shows = await watched(hub, live, reference)
    await shows(GREEN)
    assert hub.state.computers["far"].desktop == "live"
    whole = await agent.ok("far_computer_screenshot")
    crop = await agent.ok("far_computer_screenshot", region=[100, 100, 200, 200])
    await drive(live, screen, shows)

    dialect = hub.computers.get("far").part(surface.Attached).dialect
    for _ in range(65):  # more than the driver keeps
        await dialect.look()
    await agent.ok("far_computer_click", x=1, y=2)
    assert (await agent.ok("far_computer_pointer_position"))["frame_id"] == crop["frame_id"]
    await agent.ok("far_computer_click", x=3, y=4, frame_id=whole["frame_id"])
    await eventually(lambda: screen.events("down")[-2:] == [["down", 1, 101, 102], ["down", 1, 3, 4]])
    then = await agent.call("far_computer_screenshot", frame_id=whole["frame_id"], region=[0, 0, 9, 9])
    assert picture_of(then).getpixel((5, 5)) == GREEN
    assert sum(entry.kind == "call" for entry in hub.state.log.values()) == 6


async def test_cua_driver_is_live_and_a_viewer_leaves_the_agents_scale_alone(hub, agent, live, screen, cua):
    _, shows = await watched(hub, live, cua)
    await agent.ok("far_get_desktop_state", max_image_dimension=200)
    await shows(GREEN)
    await drive(live, screen, shows)
    await agent.ok("far_click", x=50, y=40, scope="desktop")
    await eventually(lambda: screen.events("down")[-1] == ["down", 1, 100, 80], lambda: screen.events("down"))

    await agent.ok("far_press_key", key="f3", scope="desktop")
    await shows(BLUE)
    last = list(hub.state.log)[-1]

    async def has_pictures():
        return set((await live.call(last)).pictures) == {"before", "after"}

    await eventually(has_pictures)


@pytest.fixture(params=["reference", "cua"])
def driver(request):
    """A driver's computer, and its calls that type and that take a screenshot."""
    spec = request.getfixturevalue(request.param)
    if request.param == "cua":
        return Driver(spec, "far_type_text", {"scope": "desktop"}, "far_get_desktop_state")
    return Driver(spec, "far_computer_type", {}, "far_computer_screenshot")


async def keys_so_far(screen):
    """How many keys have reached the X server. The window writes them down before one that is sent now."""
    await asyncio.to_thread(subprocess.run, ["/usr/bin/python3", "-c", MARKER], env=screen.env, check=True)
    await eventually(lambda: ["key", "z"] in screen.events("key"))
    return screen.events("key").index(["key", "z"])


async def test_nothing_of_an_agents_typing_reaches_a_drivers_screen_after_take(
    hub, agent, live, screen, driver
):
    await hub.computers.add(driver.spec)
    typing = asyncio.create_task(agent.call(driver.type, text="a" * 150, **driver.arguments))
    await eventually(lambda: screen.events("key"))
    await live.request(rq.Take("far"))
    at_take = await keys_so_far(screen)
    await typing
    await live.request(rq.DesktopInput("far", Text("p")))
    await eventually(lambda: ["key", "p"] in screen.events("key"))
    assert screen.events("key")[at_take:] == [["key", "z"], ["key", "p"]]


async def test_take_waits_until_an_agentenv_driver_has_heard_of_the_cancellation(
    hub, agent, live, screen, reference
):
    await hub.computers.add(reference)
    typing = asyncio.create_task(agent.error("far_computer_type", text="a" * 1000))
    await eventually(lambda: screen.events("key"))
    with stopped(psutil.Process(screen.processes[-1].pid)):
        taking = asyncio.create_task(live.request(rq.Take("far")))
        await eventually(lambda: hub.state.takeovers.get("far"))
        assert await is_waiting(live, taking)
    await taking
    assert (await typing)["code"] == "input_busy"
    assert await keys_so_far(screen) < 1000


async def test_take_waits_for_cua_driver_in_a_sandbox_too(hub, live):
    [driver] = peer("cua").glob("lib/*/site-packages/cua_driver/bin/cua-driver")
    command = f"env {QUIET_CUA} /opt/cua/cua-driver mcp --direct --no-overlay"
    desk = await Desk.add(hub, driver=command, mounts=(Mount(str(driver.parent.resolve()), "/opt/cua"),))
    await desk.start_witness()
    typing = asyncio.create_task(desk.agent.call("type_text", text="a" * 150, scope="desktop"))
    await eventually(lambda: desk.witnessed("key"))
    await live.request(rq.Take("box"))
    await live.request(rq.DesktopInput("box", Text("p")))
    await typing
    await desk.expect_witnessed("key", [["key", "a"]] * 150 + [["key", "p"]])


async def test_a_paste_on_a_driver_presses_neither_enter_nor_tab(hub, live, screen, driver):
    await hub.computers.add(driver.spec)
    await live.request(rq.Take("far"))
    live.send(rq.DesktopInput("far", Insert("x\ty")))
    await eventually(lambda: any("Nothing was pasted" in entry.summary for entry in hub.state.log.values()))
    for action in (Insert("ab\n"), Text("c")):
        await live.request(rq.DesktopInput("far", action))
    await eventually(lambda: ["key", "c"] in screen.events("key"))
    assert screen.events("key") == [["key", key] for key in "abc"]


async def test_a_private_paste_on_a_driver_stops_at_hand_back(hub, agent, live, screen, driver):
    await hub.computers.add(driver.spec)
    await live.request(rq.Take("far", private=True))
    await live.request(rq.DesktopInput("far", Text("s" * 2000)))
    await eventually(lambda: screen.events("key"))
    await live.request(rq.Release("far"))
    at_hand_back = await keys_so_far(screen)
    await agent.ok(driver.type, text="a", **driver.arguments)
    await eventually(lambda: ["key", "a"] in screen.events("key"))
    assert screen.events("key")[at_hand_back:] == [["key", "z"], ["key", "a"]]
    assert at_hand_back < 2000


async def test_a_drivers_private_pictures_are_not_recorded_and_an_agents_screenshot_is(
    hub, agent, live, screen, driver
):
    _, shows = await watched(hub, live, driver.spec)
    await live.request(rq.Take("far", private=True))
    for key, colour in (("F2", RED), ("F3", BLUE)):
        await live.request(rq.DesktopInput("far", Chord((key,))))
        await shows(colour)
    await live.request(rq.Release("far"))
    seen = picture_of(await agent.call(driver.screenshot))
    id = list(hub.state.log)[-1]
    await hub.computers.get("far").stop()
    [shown] = await pane_after(hub.bus.journal, "far", id)
    assert decode(shown.image) == seen
    for path in (hub.bus.journal.folder / "blobs").iterdir():
        assert decode(path.read_bytes()).getpixel((5, 5)) != pytest.approx(RED, abs=6)


async def test_cua_drivers_clipboard_is_cleared_after_a_private_takeover(hub, agent, live, cua):
    await hub.computers.add(cua)
    await agent.ok("far_clipboard_write", text="hunter2")
    assert "hunter2" in str(await agent.call("far_clipboard_read", include_text=True))
    await live.request(rq.Take("far", private=True))
    await live.request(rq.Release("far"))
    assert "hunter2" not in str(await agent.call("far_clipboard_read", include_text=True))


async def test_another_server_shows_the_last_picture_that_it_returned(hub, agent, live):
    command = shlex.join([sys.executable, "-c", PAINTER])
    frames, shows = await watched(hub, live, McpSpec(name="far", prefix="far_", mcp_command=command))
    assert "yet" in (await eventually(lambda: frames))[-1].notice
    for colour in (RED, BLUE):
        await agent.call("far_paint", colour=colour)
        await shows(colour)
    await agent.call("far_paint", colour=None)
    await shows(BLUE)
    calls = list(hub.state.log)[:2]
    await hub.bus.until(lambda: "far" in hub.state.frames and calls[1] in hub.state.frames["far"].seen_by)
    shown = await pane_after(hub.bus.journal, "far", *calls)
    assert [decode(frame.image).getpixel((5, 5)) for frame in shown] == [RED, BLUE]
    assert hub.state.computers["far"].desktop == "images"
    await live.request(rq.Take("far"))
    with pytest.raises(JumpseatError, match="takes no input"):
        await live.request(rq.DesktopInput("far", Text("a")))
