"""A real graphical terminal, xterm or kitty, on a private X server."""

import os
import subprocess

from PIL import ImageGrab

from support.parts import need
from support.waiting import until

SIZE = (1100, 760)
TERMINALS = {
    "xterm": [
        *("xterm", "-ti", "vt340", "-xrm", "*numColorRegisters: 256", "-fa", "DejaVu Sans Mono", "-fs", "11"),
        *("-bg", "black", "-fg", "white", "-geometry", "110x38+0+0", "-e"),
    ],
    "kitty": [
        *("kitty", "--config", "NONE", "-o", "remember_window_size=no", "-o", "update_check_interval=0"),
        *("-o", f"initial_window_width={SIZE[0]}", "-o", f"initial_window_height={SIZE[1]}"),
    ],
}


class XTerminal:
    """Runs `argv` in the terminal `name`. Use it as a context manager."""

    def __init__(self, name, argv, home):
        for program in (name, "Xvfb", "xdotool"):
            need(program)
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        screen = ["-screen", "0", "{}x{}x24".format(*SIZE)]
        self._server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *screen],
            stdout=subprocess.PIPE,
            **quiet,
        )
        self.display = f":{int(self._server.stdout.readline())}"
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "DISPLAY": self.display,
            "LC_ALL": "C.UTF-8",
        }
        self._terminal = subprocess.Popen([*TERMINALS[name], *map(str, argv)], env=self._env, **quiet)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (self._terminal, self._server):
            process.terminate()
            process.communicate()

    def do(self, *words):
        """Runs xdotool."""
        return subprocess.check_output(["xdotool", *map(str, words)], env=self._env, text=True)

    def focus(self):
        """With no window manager, nothing else gives a window the keyboard."""
        command = "xdotool mousemove 5 5 search --sync --onlyvisible --class term|kitty windowfocus"
        # A search fails if it meets one of the windows that a starting terminal opens for a moment.
        until(lambda: subprocess.run(command.split(), env=self._env).returncode == 0)

    def picture(self):
        return ImageGrab.grab(xdisplay=self.display).convert("RGB")
