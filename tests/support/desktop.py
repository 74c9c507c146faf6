"""A sandbox with a real desktop, and a page in its Chromium that reports what it receives."""

import asyncio
import base64
import contextlib
import io
import json
import shutil
import tempfile
from pathlib import Path

import psutil
from PIL import Image

from jumpseat.daemon.wiring import serving
from jumpseat.desktop.part import Desktop
from jumpseat.paths import Paths
from jumpseat.providers.sandbox import SandboxSpec
from support.fixtures import Agent
from support.parts import need
from support.targets import sh
from support.waiting import eventually

PAGE = """<!doctype html><meta charset=utf-8><title>Test page</title>
<body style="margin:0;height:4000px;background:#0a7">
<textarea id=field style="position:fixed;left:0;top:0;width:400px;height:150px;caret-color:transparent"
 spellcheck=false></textarea>
<script>
var seen = [], down = new Set();
const held = e => ["shift", "ctrl", "alt"].filter(name => e[name + "Key"]).join("+");
for (const type of ["mousedown", "mouseup", "mousemove", "dblclick", "wheel"])
  addEventListener(type, e => seen.push({type, at: [e.screenX, e.screenY], button: e.button, held: held(e),
    buttons: e.buttons, delta: [Math.sign(e.deltaX || 0), Math.sign(e.deltaY || 0)]}));
addEventListener("keydown", e => { down.add(e.code); seen.push({type: e.type, key: e.key, held: held(e)}) });
addEventListener("keyup", e => down.delete(e.code));
addEventListener("contextmenu", e => e.preventDefault());
</script>"""
# A window that fills the screen and writes down each event that it gets, for tests that need no browser.
WITNESS = """
import json, sys, tkinter
log = open(sys.argv[1], "a", buffering=1)
root = tkinter.Tk()
root.geometry(f"{root.winfo_screenwidth()}x{root.winfo_screenheight()}+0+0")
root.attributes("-fullscreen", True)
root.configure(background="#00aa77")
def note(kind, *facts):
    print(json.dumps([kind, *facts]), file=log)
root.bind("<ButtonPress>", lambda e: note("down", e.num, e.x_root, e.y_root))
root.bind("<ButtonRelease>", lambda e: note("up", e.num, e.x_root, e.y_root))
root.bind("<KeyPress>", lambda e: note("key", e.keysym))
root.bind("<KeyRelease>", lambda e: note("keyup", e.keysym))
root.bind("<F2>", lambda e: root.configure(background="#ff0000"))
root.bind("<F3>", lambda e: root.configure(background="#0000ff"))
root.bind("<FocusIn>", lambda e: note("ready"))
root.after(100, root.focus_force)
root.mainloop()
"""
RED, BLUE = (255, 0, 0), (0, 0, 255)  # what F2 and F3 turn it to
GREEN = (0x00, 0xAA, 0x77)


def desktop_spec(name="box", **fields):
    for program in ("bwrap", "Xvfb", "openbox"):
        need(program)
    # Tests keep their pages in its home, and would find their words in the diffs too.
    return SandboxSpec(name=name, **{"prefix": "", "network": "none", "no_track": True, **fields})


def picture_of(result):
    block = next(block for block in result.content if block["type"] == "image")
    return decode(base64.b64decode(block["data"]))


def decode(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


@contextlib.asynccontextmanager
async def shared_desk(**fields):
    """A hub of its own with one sandbox, for a fixture that a whole module shares."""
    home = Path(tempfile.mkdtemp(prefix="js-"))
    try:
        async with serving(Paths.find(home)) as hub:
            yield await Desk.add(hub, **fields)
    finally:
        shutil.rmtree(home, ignore_errors=True)


@contextlib.contextmanager
def stopped(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def _sandbox_of(computer):
    """The processes below the one that this test started with the computer's home."""
    for launcher in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if str(computer.folder / "home") in launcher.cmdline():
                yield from launcher.children(recursive=True)


async def _becomes(read, wanted):
    last = [None]

    async def holds():
        last[0] = await read()
        return last[0] == wanted or await asyncio.sleep(0.04)

    await eventually(holds, lambda: f"it is {last[0]!r}, not {wanted!r}")


class Desk:
    def __init__(self, hub, computer):
        self.computer, self.hub = computer, hub
        self.agent = Agent(self.hub)

    @classmethod
    async def add(cls, hub, **fields):
        return cls(hub, await hub.computers.add(desktop_spec(**fields)))

    @property
    def desktop(self):
        return self.computer.part(Desktop)

    async def sh(self, command):
        return (await sh(await self.computer.target(), command)).out.decode()

    async def write(self, name, text):
        target = await self.computer.target()
        await target.write(f"~/{name}", text.encode())
        return f"{target.home}/{name}"

    async def start_witness(self):
        await self.sh(f"python3 {await self.write('witness.py', WITNESS)} ~/events >/dev/null 2>&1 &")
        await eventually(lambda: self.witnessed("ready"))
        await self.shows(GREEN)

    async def witnessed(self, *kinds):
        events = map(json.loads, (await self.sh("cat ~/events")).split("\n")[:-1])
        return [event for event in events if event[0] in kinds]

    async def expect_witnessed(self, kinds, wanted):
        await _becomes(lambda: self.witnessed(*kinds.split()), wanted)

    async def shows(self, colour, at=(5, 5)):
        async def pixel():
            return decode((await self.desktop.picture()).image).getpixel(at)

        await self.desktop.start()
        await _becomes(pixel, colour)

    async def open(self, url):
        need("chromium")
        return await self.agent.ok("compute_computer", action="open_url", url=url)

    async def show(self, html=PAGE):
        return await self.open(await self.write("page.html", html))

    async def evaluate(self, expression, tab=None):
        """The value of JavaScript in a tab, by default the one that was opened last."""
        browser = self.desktop.display.browser
        devtools = await browser.start()
        attached = await devtools.ask(
            dict, "Target.attachToTarget", targetId=tab or browser.tab, flatten=True
        )
        session = attached["sessionId"]
        answer = await devtools.ask(
            dict, "Runtime.evaluate", session, expression=f"JSON.stringify({expression})"
        )
        await devtools.ask(dict, "Target.detachFromTarget", sessionId=session)
        return json.loads(answer["result"].get("value", "null"))

    async def expect(self, expression, wanted):
        await _becomes(lambda: self.evaluate(expression), wanted)

    async def expect_events(self, type, fields, wanted):
        await self.expect(f"seen.filter(e => e.type == '{type}').map(e => {fields})", wanted)

    async def clear(self):
        """Puts the page back as it was loaded, with the focus in its field."""
        await self.evaluate("(field.value = '', field.focus(), scrollTo(0, 0), seen.length = 0)")

    def processes(self, name):
        """The host's view of this sandbox's programs of a name, oldest first."""
        found = []
        for process in _sandbox_of(self.computer):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name() == name and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return sorted(found, key=lambda process: (process.create_time(), process.pid))
