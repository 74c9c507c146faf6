"""A scripted `Source` with a fixed clock, for pictures of the interface that never vary."""

import io

from msgspec.structs import replace
from PIL import Image, ImageDraw

from jumpseat.protocol import events as ev
from jumpseat.protocol import records as r
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.state import State
from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.viewer import Viewer

NOON = 1_700_049_600.0  # in UTC


class Scene:
    """It is its own `Controls`, and only lists what is asked of it."""

    client = 1

    def __init__(self):
        self.state = State()
        self.time = NOON
        self.actor = "claude"  # of the calls that are added
        self.listeners, self.requests = [], []
        self.details, self.screens = {}, {}
        self.play(ev.SessionStarted("20231115-120000"))

    def play(self, *events):
        for event in events:
            event = replace(event, seq=self.state.seq + 1, time=self.time)
            entry = self.state.apply(event)
            for listener in self.listeners:
                listener(event, entry)

    def computer(self, name, kind="sandbox", **fields):
        fields = {"prefix": f"{name}_", "label": kind, "status": "ready", **fields}
        self.play(ev.ComputerChanged(r.ComputerInfo(name, kind, **fields)))

    def shell(self, id, computer, title, text, **fields):
        self.screens[id] = Emulator(80, 24)
        self.screens[id].feed(text.replace("\n", "\r\n"))
        self.play(ev.ShellChanged(r.ShellInfo(id, computer, title, "claude", 80, 24, **fields)))

    def called(
        self, computer, tool, summary, outcome="ok", *, arguments=None, result=None, error=None, **more
    ):
        """Adds a call, and returns its id."""
        id = f"c-{len(self.details) + 1}"
        self.time += 1
        self.play(ev.CallStarted(id, computer, f"{computer}_{tool}", tool, self.actor, "agent", summary))
        if outcome != "running":
            self.play(ev.CallFinished(id, outcome, 8.0, error))
        answer = None if result is None else r.ToolResult(structured=result)
        self.details[id] = r.CallDetail(self.state.log[id], arguments or {}, answer, **more)
        return id

    def now(self):
        return self.time

    def subscribe(self, listener):
        self.listeners.append(listener)
        return lambda: self.listeners.remove(listener)

    def watch_shell(self, shell, listener):
        listener(Viewer(self.screens[shell]).update())
        return lambda: None

    def watch_desktop(self, computer, listener):
        listener(Frame(1280, 800, page()))
        return lambda: None

    async def search(self, shell, text):
        return self.screens[shell].search(text)

    async def call(self, id):
        return self.details[id]

    async def blob(self, id):
        return page(pressed=id == "after")

    async def request(self, request):
        self.requests.append(request)

    def send(self, request):
        self.requests.append(request)

    async def open(self):
        pass

    async def close(self):
        pass


def page(pressed=False):
    image, file = Image.new("RGB", (1280, 800), "white"), io.BytesIO()
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 1280, 90), "#335577")
    pen.rectangle((480, 360, 800, 460), "#22aa55" if pressed else "#bbbbbb")
    image.save(file, "PNG")
    return file.getvalue()


DIFF = """--- app.py
+++ app.py
@@ -1,3 +1,3 @@
 def total(items):
-    return sum(items) + 1
+    return sum(items)
"""


def busy_day(desktop="none"):
    """Four computers in four states, and a call of each kind that has details of its own."""
    scene = Scene()
    scene.play(ev.AgentsChanged(("claude",)))
    scene.computer("desk", desktop=desktop)
    scene.computer("build", "ssh", label="ci@build")
    scene.computer("laptop", "local", prefix="me-")
    scene.computer("prod", "ssh", status="disconnected", cause="Connection refused.")
    scene.shell("sh-1", "desk", "python", ">>> 6 * 7\n42\n>>> ")
    scene.shell("sh-2", "desk", "bash", "$ npm test\n\x1b[32m✓\x1b[0m adds\n\x1b[31m✗\x1b[0m totals\n$ ")
    scene.shell("sh-3", "build", "bash", "$ sudo make install\nPassword: ", needs_input="password")
    scene.called("prod", "compute_exec", "uptime", "error", error="target_unavailable: Connection refused.")
    source = {
        "content": 'def total(items):\n    """Adds up."""\n    return sum(items) + 1\n',
        "start_line": 9,
    }
    scene.called("desk", "compute_read_file", "app.py", arguments={"path": "app.py"}, result=source)
    scene.called("desk", "compute_edit", "app.py", result={"strategy": "exact", "diff": DIFF})
    scene.called("desk", "compute_preview", "port 8000", result={"url": "http://127.0.0.1:4100/p/abc"})
    pictures, mark = {"before": "before", "after": "after"}, r.Mark("click", ((640, 412),))
    scene.called("desk", "computer_click", "(640, 412)", pictures=pictures, mark=mark)
    scene.called("desk", "compute_shell", 'write sh-2 "npm test\n"', result={"output": "2 tests"})
    return scene


def hold(scene, command="rm -rf build/", computer="desk"):
    """Adds a call that waits for approval."""
    id = scene.called(computer, "compute_exec", command, "running")
    reason, preview = "approval.compute_exec is ask", r.Preview(command, "bash")
    call = r.Approval(
        id,
        computer,
        f"{computer}_compute_exec",
        "claude",
        command,
        {"command": command},
        reason,
        scene.time + 600,
        preview,
    )
    scene.play(ev.CallHeld(call))
