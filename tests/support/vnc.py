"""Real VNC servers on loopback, each with a program on its desktop that writes down what it receives."""

import contextlib
import json
import os
import socket
import subprocess

from support.parts import need
from support.waiting import eventually, until

GREEN, RED = (0x00, 0xAA, 0x77), (255, 0, 0)
FIELD = (300, 60)  # a point in its text field
PROGRAM = """
import json, sys, tkinter
log = open(sys.argv[1], "a", buffering=1)
def note(kind, *facts):
    print(json.dumps([kind, *facts]), file=log)
root = tkinter.Tk()
root.overrideredirect(True)
root.geometry("4000x4000+0+0")
root.configure(background="#00aa77")
field = tkinter.Text(root, font=("DejaVu Sans", 14), insertofftime=0, insertwidth=0)
field.place(x=20, y=20, width=600, height=120)
label = tkinter.Label(root, text="Invoice total due", font=("DejaVu Sans", 16), bg="white")
label.place(x=300, y=300, anchor="center", width=560, height=160)
def modified(event):
    field.edit_modified(False)
    note("text", field.get("1.0", "end-1c"))
def pasted(event=None):
    try:
        note("clipboard", root.clipboard_get())
    except tkinter.TclError:
        note("clipboard", "")
field.bind("<<Modified>>", modified)
root.bind("<ButtonPress>", lambda e: note("down", e.num, e.x_root, e.y_root, e.state & 5))
root.bind("<ButtonRelease>", lambda e: note("up", e.num, e.x_root, e.y_root))
root.bind("<KeyPress>", lambda e: note("key", e.keysym, e.state & 5))
root.bind("<KeyRelease>", lambda e: note("keyup", e.keysym))
root.bind("<F2>", lambda e: (root.configure(background="#ff0000"), label.configure(text="Payment received")))
root.bind("<F3>", lambda e: (root.configure(background="#00aa77"), label.configure(text="Invoice total due")))
root.bind("<F4>", pasted)
root.bind("<F5>", lambda e: root.focus_force())
root.bind("<F6>", lambda e: (root.clipboard_clear(), root.clipboard_append(field.get("1.0", "end-1c"))))
root.update()
field.focus_force()
root.after(50, note, "ready")
root.mainloop()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Vnc:
    """`kind` is "tiger" or "x11vnc". `options` are further words for the server."""

    def __init__(self, kind, folder, *options, password=None, size=(800, 600), port=None):
        self.kind, self.folder, self.options, self.size = kind, folder, options, size
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.password = password
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._log = self.folder / f"events-{os.urandom(4).hex()}"
        self._log.touch()
        secret = self.folder / "password"
        if self.password:
            made = subprocess.check_output([need("tigervncpasswd"), "-f"], input=self.password.encode())
            secret.write_bytes(made)
        screen = "{}x{}".format(*self.size)
        if self.kind == "tiger":
            signing = ["VncAuth", "-PasswordFile", secret] if self.password else ["None"]
            words = ["-geometry", screen, "-localhost", "-rfbport", self.port, "-UseBlacklist=0"]
            self.server = self._x_server("Xtigervnc", *words, "-SecurityTypes", *signing, *self.options)
        else:
            self._x_server("Xvfb", "-screen", "0", f"{screen}x24")
            signing = ["-rfbauth", secret] if self.password else ["-nopw"]
            words = ["-localhost", "-rfbport", self.port, "-forever", "-shared", "-noshm", "-quiet", *signing]
            words += ["-env", "X11VNC_AVOID_WINDOWS=never"]  # or it has no clipboard for its first seconds
            self.server = self.run(need("x11vnc"), *words, *self.options, stdout=subprocess.PIPE)
            while not self.server.stdout.readline().startswith(b"PORT="):
                assert self.server.poll() is None
        self.run("/usr/bin/python3", "-c", PROGRAM, self._log)
        until(lambda: self.seen("ready"))

    def stop(self):
        self._stack.close()

    def run(self, *argv, **options):
        options = {"stderr": subprocess.DEVNULL, "env": self.environment, **options}
        process = self._stack.enter_context(subprocess.Popen([*map(str, argv)], **options))
        self._stack.callback(process.terminate if argv[0].endswith(("Xvfb", "Xtigervnc")) else process.kill)
        return process

    def _x_server(self, program, *words):
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        common = ["-displayfd", "1", "-nolisten", "tcp", "-noreset"]
        process = self.run(need(program), *common, *words, stdout=subprocess.PIPE)
        self.environment["DISPLAY"] = f":{int(process.stdout.readline())}"
        return process

    def seen(self, *kinds):
        events = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [event for event in events if event[0] in kinds]

    async def sees(self, kinds, wanted):
        """Waits until the latest events of those kinds are the wanted ones."""
        await eventually(
            lambda: self.seen(*kinds.split())[-len(wanted) :] == wanted,
            lambda: self.seen(*kinds.split())[-20:],
        )

    async def holds(self, text):
        await self.sees("text", [["text", text]])
