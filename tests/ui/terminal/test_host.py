"""The driver on a PTY, with the test as a terminal that reports its size in band and the mouse in pixels."""

import json
import os
import select
import sys

from ptyprocess import PtyProcess

from support import panes
from support.waiting import until


def test_replies_are_not_keys_pixels_are_exact_and_the_terminal_is_left_as_it_was(tmp_path):
    picture, requests = tmp_path / "desktop.png", tmp_path / "requests"
    picture.write_bytes(panes.quarters((800, 500)))
    requests.touch()
    argv = [sys.executable, panes.__file__, str(picture), str(requests)]
    app = PtyProcess.spawn(argv, env={"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}, dimensions=(28, 82))
    output = bytearray()

    def writes(sequence):
        def read():
            while sequence not in output and select.select([app], [], [], 0)[0]:
                output.extend(os.read(app.fd, 65536))
            return sequence in output

        until(read, lambda: output[-500:])
        del output[: output.index(sequence) + len(sequence)]

    try:
        writes(b"\x1b[?2048$p")
        writes(b"\x1b[c")
        app.write(b"\x1b[?2048;2$y")
        writes(b"\x1b[?1016h")
        app.write(b"\x1b[48;28;82;560;820t")
        app.write(b"\x1b[6;20;10t\x1b[?62;4;22c")
        writes(b'\x1bP0;1;0q"1;1;800;20')
        # The picture starts one cell in, and is shown at its own size.
        app.write(b"t\x1b[<0;134;58M\x1b[?62;4c\x1b[<0;134;58m\x1b[93;5u")
        writes(b"\x1b[=5u")
        writes(b"\x1b[=0u")
        app.write(b"q")
        writes(b"\x1b>\x1b[=0u")
        writes(b"\x1b[?1049l")
        assert app.wait() == 0
    finally:
        app.close()
    actions = [json.loads(line)["action"] for line in requests.read_text().splitlines()]
    assert [(action["x"], action["y"], action["down"]) for action in actions] == [
        (123, 37, True),
        (123, 37, False),
    ]
