"""The desktops of attached servers: the real AgentEnv reference driver and cua-driver, on a real X server."""

import json
import os
import shlex
import socket
import subprocess
import sys

import pytest

from jumpseat.desktop.drivers import surface
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import ComputerSpec
from support.desktop import BLUE, GREEN, RED, WITNESS, decode, picture_of
from support.parts import need, peer
from support.waiting import eventually, until

PAINTER = """
import base64, io, json, sys
from PIL import Image
for line in sys.stdin:
    message, picture = json.loads(line), io.BytesIO()
    params = message.get("params", {})
    if colour := params.get("arguments", {}).get("colour"):
        Image.new("RGB", (20, 10), tuple(colour)).save(picture, "PNG")
    data = base64.b64encode(picture.getvalue() or b"no picture").decode()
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
    return ComputerSpec("far", "mcp", "far_", mcp_url=f"http://127.0.0.1:{port}/.well-known/agent-env.json")


@pytest.fixture
def cua(screen):
    [driver] = peer("cua").glob("lib/*/site-packages/cua_driver/bin/cua-driver")
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in screen.env.items())
    command = f"env -i {settings} {QUIET_CUA} {driver} mcp --direct --no-overlay"
    return ComputerSpec("far", "mcp", "far_", mcp_command=command)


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


async def test_another_server_shows_the_last_picture_that_it_returned(hub, agent, live):
    command = shlex.join([sys.executable, "-c", PAINTER])
    frames, shows = await watched(hub, live, ComputerSpec("far", "mcp", "far_", mcp_command=command))
    assert "yet" in (await eventually(lambda: frames))[-1].notice
    for colour in (RED, BLUE):
        await agent.call("far_paint", colour=colour)
        await shows(colour)
    await agent.call("far_paint", colour=None)
    await shows(BLUE)
    await eventually(lambda: "far" in hub.state.frames)
    assert hub.state.computers["far"].desktop == "images"
    await live.request(rq.Take("far"))
    with pytest.raises(JumpseatError, match="takes no input"):
        await live.request(rq.DesktopInput("far", Text("a")))
