"""Real programs on the emulator, and tmux as the screen to compare it with."""

import codecs
import os
import select
import sys

from ptyprocess import PtyProcess

from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.line import thaw
from support.tmux import Tmux
from support.waiting import until

_DISCARD_INPUT = "import os, tty; tty.setraw(0); print(end='ready', flush=True)\nwhile os.read(0, 4096): pass"


def fed(text, cols=20, rows=4, **options):
    emulator = Emulator(cols, rows, **options)
    emulator.feed(text)
    return emulator


def styled(emulator):
    """Every cell as (text, pen), by row."""
    lines = [thaw(row) for row in emulator.screen()]
    for line in lines:
        line.pad(emulator.cols)
    return [list(zip(line.cells, line.pens, strict=True)) for line in lines]


class Reference(Tmux):
    """A tmux pane that shows whatever it is given."""

    def __init__(self, cols, rows):
        super().__init__([sys.executable, "-S", "-c", _DISCARD_INPUT], cols=cols, rows=rows)
        self.see("ready")
        self.size, self._fed = (cols, rows), 0
        self._tty = self.value("pane_tty")
        self.show("")

    def show(self, text):
        """Starts afresh with `text`."""
        self.feed("\x1b[?1049l\x1bc\x1b[3J\x1b7" + text)

    def feed(self, text):
        """A title follows the text, to tell when tmux has read it all."""
        self._fed += 1
        with open(os.open(self._tty, os.O_WRONLY | os.O_NOCTTY), "wb") as tty:
            tty.write(f"{text}\x1b]2;{self._fed}\x07".encode())
        until(lambda: self.value("pane_title") == str(self._fed))

    def resize(self, cols, rows):
        self.size = (cols, rows)
        self.run("resize-window", "-x", str(cols), "-y", str(rows))

    def shown(self):
        """An emulator that holds tmux's rows, styles and cursor."""
        words = ("capture-pane", "-peN", ";", "display-message", "-p", "#{cursor_x} #{cursor_y}")
        *rows, cursor = self.run(*words).removesuffix("\n").split("\n")
        x, y = map(int, cursor.split())
        return fed("\x1b)0" + "\r\n".join(rows) + f"\x1b[{y + 1};{x + 1}H", *self.size)

    def assert_shows(self, emulator):
        """Checks text, cursor and styles. It writes over the last column of the pane."""
        theirs = self.shown()
        assert emulator.text() == theirs.text()
        assert emulator.cursor == theirs.cursor
        # tmux reports a row only up to its last written cell, which would hide the colour of erased ones.
        cols, rows = self.size
        edge = "\x1b[?6l\x1b[4l\x1b[m" + "".join(f"\x1b[{y + 1};{cols}H·" for y in range(rows))
        ours = Emulator.restore(emulator.snapshot())
        ours.feed(edge)
        self.feed(edge)
        assert styled(ours) == styled(self.shown())


class Program:
    """A program on a PTY whose terminal is the emulator. Use it as a context manager."""

    def __init__(self, argv, folder, cols=80, rows=24):
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self._process = PtyProcess.spawn(list(map(str, argv)), cwd=folder, env=env, dimensions=(rows, cols))
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.emulator = Emulator(cols, rows)
        self._output = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.close()

    def type(self, keys):
        self._process.write(keys.encode())

    def see(self, text):
        """Waits for `text` on the screen, and returns the output since the last call."""
        until(lambda: self._read() or text in self._screen(), self._screen)
        output, self._output = "".join(self._output), []
        return output

    def _screen(self):
        return "\n".join(self.emulator.text())

    def _read(self):
        while select.select([self._process], [], [], 0)[0]:
            self._output.append(self._decode(os.read(self._process.fd, 65536)))
            self.type(self.emulator.feed(self._output[-1]))
