"""A private tmux server: a real terminal to run programs in."""

import os
import shlex
import shutil
import subprocess
import tempfile

from support.parts import need
from support.waiting import until


class Tmux:
    """One pane that runs `argv`, and stays after it ends. Use it as a context manager."""

    def __init__(self, argv, *, cols=120, rows=40, env=None, cwd=None):
        self._folder = tempfile.mkdtemp(prefix="js-tmux-")
        self._command = [need("tmux"), "-u", "-f", "/dev/null", "-S", f"{self._folder}/socket"]
        self._env = {**(os.environ if env is None else env), "LC_ALL": "C.UTF-8"}
        self._env.pop("TMUX", None)
        options = {
            "status": "off",
            "remain-on-exit": "on",
            "escape-time": "0",
            "default-terminal": "tmux-256color",
        }
        settings = [word for pair in options.items() for word in (";", "set", "-g", *pair)]
        where = ["-c", str(cwd)] if cwd else []
        size = ["-x", str(cols), "-y", str(rows)]
        program = "exec " + shlex.join(map(str, argv))
        self.run("start-server", *settings, ";", "new-session", "-d", *size, *where, program)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([*self._command, "kill-server"], capture_output=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, *words, input=None):
        done = subprocess.run([*self._command, *words], env=self._env, capture_output=True, input=input)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    def value(self, name):
        """A format variable, such as pane_pid or pane_dead."""
        return self.run("display-message", "-p", f"#{{{name}}}").strip()

    def screen(self, colour=False):
        return self.run("capture-pane", "-p", *(["-e", "-N"] if colour else []))

    def press(self, *keys):
        """Keys by tmux's names: "Enter", "C-]", "M-b"."""
        self.run("send-keys", *keys)

    def type(self, text):
        self.run("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def see(self, text):
        """Waits until `text` is on the screen, and returns the screen."""
        return until(lambda: (screen := self.screen()) and text in screen and screen, self.screen)

    def gone(self, text):
        until(lambda: text not in self.screen(), self.screen)
