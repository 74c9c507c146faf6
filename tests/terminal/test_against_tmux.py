"""The same output gives the same text, cursor and colours as in a real tmux."""

import json
import os
import random
import sys

import pytest

from jumpseat.terminal.emulator import Emulator
from support.parts import need, outside
from support.screens import Program, Reference, fed

SOURCE = "".join(
    f'def step_{n}(a):  # 第{n}步 e\u0301\n\treturn a * {n} + len("{"long " * (n % 23)}")\n'
    for n in range(150)
)

CASES = {
    "a wrap waits for the next character": "0123456789\r\nab\x1b[1;10HZ\x1b[KY",
    "backspace goes back over a wrap": "0123456789ab\b\b\bX",
    "no wrapping": "\x1b[?7l0123456789abc\x1b[?7h\r\nd",
    "insert mode": "abcdefgh\r\x1b[4hXYZ\x1b[4l!",
    "characters inserted, deleted and erased": "abcdefgh\r\x1b[41m\x1b[2@\x1b[5G\x1b[P\x1b[7G\x1b[2X",
    "lines inserted and deleted in margins": "1\r\n2\r\n3\r\n4\r\n5\x1b[2;4r\x1b[2H\x1b[Lx\x1b[3H\x1b[My",
    "origin mode": "\x1b[2;4r\x1b[?6ha\x1b[9;3Hb\nc\x1b[1dd\x1b[?6le",
    "a cursor outside the margins": "\x1b[2;3r\x1b[5Ha\nb\x1b[9Ac\x1b[H\x1bMd\x1b[9Be",
    "tab stops": "\x1b[3g\x1b[4G\x1bH\r\ta\tb\r\n\x1b[9G\x1b[Zc",
    "line drawing in G1": "\x1b)0a\x0elqwk\x0fa",
    "a saved cursor keeps its style": "\x1b[2;3H\x1b[1;32m\x1b7\x1b[m\x1b[Ha\x1b8b",
    "wide characters at the edge": "12345678中文\r\n123456789中",
    "a wide character half overwritten": "中文字\x1b[3Gx",
    "combining marks": "e\u0301中\u0302กั!",
    "a control inside a sequence": "ab\x1b[\r1Cc",
    "the alternate screen twice": "main\x1b[?1049h\x1b[44m\x1b[2Jalt\x1b[?1049h\x1b[?1049l!",
    "colours": "\x1b[38;5;200ma\x1b[48;2;1;2;3mb\x1b[0;93;104mc\x1b[0;2;3;4;7;9md\x1b[0;4:2me",
    "the alignment pattern": "\x1b#8\x1b[3;3H\x1b[1J",
}


@pytest.fixture(scope="module")
def small():
    with Reference(10, 5) as tmux:
        yield tmux


@pytest.fixture(scope="module")
def usual():
    with Reference(80, 24) as tmux:
        yield tmux


@pytest.mark.parametrize("name", CASES)
def test_sequences_and_their_repaint(small, name):
    emulator = fed(CASES[name], 10, 5)
    for output in (CASES[name], emulator.repaint()):
        small.show(output)
        small.assert_shows(emulator)


def test_random_sequences(small):
    pieces = ["a", "word ", "y" * 23, *"\b\t\n\r", "\r\n", *("\x1b" + final for final in "78DEHM")]
    pieces += [f"\x1b[{rest}" for rest in ("m", "1;31m", "44m", "?7l", "?7h", "2;4r", "r", "3;4H", "9;99H")]
    pieces += [
        f"\x1b[{count}{final}" for count in ("", 2, 20) for final in "ABCDEFGJKPSTXZd"[:: 1 + bool(count)]
    ]
    for seed in range(25):
        text = "".join(random.Random(seed).choices(pieces, k=40))
        small.show(text)
        small.assert_shows(fed(text, 10, 5))


def test_resizing():
    text = "".join(f"\x1b[3{n % 8}m{n} {'word 中文 ' * (n % 5)}end\r\n" for n in range(30)) + "$ ls"
    emulator = fed(text, 30, 8)
    with Reference(30, 8) as tmux:
        tmux.show(text)
        for size in [(13, 8), (45, 8), (45, 4), (45, 12), (20, 6), (30, 8)]:
            emulator.resize(*size)
            tmux.resize(*size)
            assert (emulator.text(), emulator.cursor) == (tmux.shown().text(), tmux.shown().cursor)
        kept = [row.text.rstrip() for row in emulator.lines(0, 999).rows]
        assert kept == tmux.run("capture-pane", "-p", "-S", "-").splitlines()


def follow(tmux, program, steps):
    """Types each step's keys, waits for its text, and compares the screens."""
    output = ""
    for keys, text in steps:
        program.type(keys)
        output += program.see(text)
        tmux.show(output)
        tmux.assert_shows(program.emulator)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "steps.py").write_text(SOURCE)
    return tmp_path / "steps.py"


def test_vim(usual, source):
    steps = [
        ("", "step_3"),
        ("\x06\x06\x05\x05\x19:echo 6 * 7 'paged'\r", "42 paged"),
        (":set number cursorline list\r:vsplit\r/step_99\r3ddOnew 行\x1bVj", "VISUAL LINE"),
        ("\x1b:only\r:colorscheme blue\r:echo 6 * 7 'coloured'\r", "42 coloured"),
    ]
    with Program([need("vim"), "--clean", "-n", source.name], source.parent) as program:
        follow(usual, program, steps)
        assert program.emulator.modes.alternate_screen


def test_less(usual, source):
    steps = [("", "steps.py"), ("/step_77\r", "step_80"), ("kkkkkk", "step_75"), ("G", "(END)")]
    with Program([need("less"), source.name], source.parent) as program:
        follow(usual, program, steps)


def test_nano(usual, source):
    steps = [("", "Exit"), ("\x16\x16typed 字", "typed 字"), ("\x17step_140\r", "step_141"), ("\x18", "Save")]
    with Program([need("nano"), source.name], source.parent) as program:
        follow(usual, program, steps)


def test_htop(usual, tmp_path):
    with Program([need("htop"), "--readonly", "-d", "2", "-p", os.getpid()], tmp_path) as program:
        follow(usual, program, [("", "F10"), ("t", "List"), ("h", "CPU usage bar")])


def test_a_python_repl(usual, tmp_path):
    steps = [
        ("", ">>>"),
        ("len('" + "字a" * 50 + "')\r", "100"),
        ("\x1b[A\x01" + "7 * " + "\x1b[C" * 9 + "\x7f\r", "693"),
        ("print(*range(60), sep='\\n'); 1 / 0\r", "ZeroDivisionError"),
    ]
    with Program(["env", "PYTHON_BASIC_REPL=1", sys.executable, "-q"], tmp_path) as program:
        follow(usual, program, steps)


def test_nested_tmux(usual, source, home):
    settings = home / "tmux.conf"
    settings.write_text("set -g default-command sh\nset -s exit-unattached on\nset -g assume-paste-time 0\n")
    steps = [
        ("", "[0]"),
        ("cat steps.py\r", "step_149"),
        ("\x02%", "│"),
        ("seq 100 200\r", "200"),
        ('\x02"', "─"),
        ("\x02[", "[0/0]"),
    ]
    with Program([need("tmux"), "-f", settings, "-S", home / "socket"], source.parent) as program:
        follow(usual, program, steps)


@pytest.mark.parametrize("name", ["intercept", "replay"])
def test_public_recordings(name):
    header, *events = map(
        json.loads, outside(f"casts/mitmproxy_{name}_requests.cast").read_text().splitlines()
    )
    outputs = [data for _, code, data in events if code == "o"]
    emulator, stride = Emulator(header["width"], header["height"]), len(outputs) // 6
    with Reference(emulator.cols, emulator.rows) as tmux:
        for end in range(stride, len(outputs) + stride, stride):
            emulator.feed("".join(outputs[end - stride : end]))
            tmux.show("".join(outputs[:end]))
            tmux.assert_shows(emulator)
