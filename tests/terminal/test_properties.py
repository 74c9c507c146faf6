"""What must hold for any output. Set JUMPSEAT_FUZZ_SECONDS to try new random inputs for that long."""

import itertools
import os
import random
import time
import unicodedata

import msgspec
import pytest

from jumpseat.terminal import flood, frames, plain
from jumpseat.terminal.cells import NARROW, is_narrow, is_picture
from jumpseat.terminal.cells import shape as shape_of
from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.line import freeze, thaw, width
from jumpseat.terminal.plain import plain_text
from jumpseat.terminal.screen import Screen
from jumpseat.terminal.viewer import Viewer
from support.screens import fed, styled

SEEDS = 60
WORDS = [
    "a",
    "bc",
    "word ",
    "  ",
    "x" * 9,
    "y" * 31,
    "中",
    "文字化け",
    "é",
    "e\u0301",
    "⚠\ufe0f",
    "👩\u200d💻",
    "👍🏽",
    "─",
    "ｱ⌚\x85",
]
STYLES = [
    "\x1b[m",
    "\x1b[0m",
    "\x1b[1;31m",
    "\x1b[44m",
    "\x1b[39m",
    "\x1b[49m",
    "\x1b[38;2;1;2;3m",
    "\x1b[4:3m",
]
WITHIN_LINE = ["\t", "\r", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b(B", "\x1b]8;;http://a\x1b\\", "\x1b]8;;\x07"]
CONTROLS = [
    *"\b\t\n\r\x0e\x0f\x07",
    *["\r\n"] * 4,
    *("\x1b" + rest for rest in [*"78DEHM=>", "(0", "(B", ")0"]),
]
RARE = [
    "\x1bc",
    "\x1b#8",
    "\x1b[!p",
    "\x1b]0;title\x07",
    "\x1b[22t",
    "\x1b[23t",
    "\x1b]11;?\x1b\\",
    "\x1bP+q54\x1b\\",
]
MODES = ["4", "20", *(f"?{n}" for n in (1, 3, 6, 7, 25, 47, 1000, 1003, 1006, 1048, 1049, 1049, 2004, 5555))]
NOISE = [
    *"\x1b\x1b\x1b[[]P_\\;;:?>$ 0199mHhr\x00\x18\x7f\x9b²\u200d\ufe0f\u0301\u202e⚠💻🏽",
    "9" * 30,
    ";" * 1100,
]


def seeds():
    if seconds := float(os.environ.get("JUMPSEAT_FUZZ_SECONDS", 0)):
        deadline = time.monotonic() + seconds
        return itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(time.time_ns()))
    return range(SEEDS)


def for_any(check):
    """Makes a test that calls `check` with one random generator after another."""

    def test():
        for seed in seeds():
            try:
                check(random.Random(seed))
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise

    return pytest.mark.timeout(0)(test) if "JUMPSEAT_FUZZ_SECONDS" in os.environ else test


def size(rng):
    return rng.choice([1, 2, 3, 7, 10, 17, 24]), rng.choice([1, 2, 3, 5, 8])


def piece(rng):
    def number():
        return rng.choice(["", 0, 1, 1, 2, 2, 3, 5, 9, 30, 99999999])

    return rng.choices(
        [
            lambda: rng.choice(WORDS),
            lambda: rng.choice(STYLES),
            lambda: rng.choice(CONTROLS),
            lambda: f"\x1b[{number()}{rng.choice('@ABCDEFGIJKLMPSTXZ`abcdegnsu')}",
            lambda: f"\x1b[{number()};{number()}{rng.choice('HHHfr')}",
            lambda: f"\x1b[{rng.choice(MODES)}{rng.choice('hl')}",
            lambda: rng.choice(RARE),
        ],
        [12, 3, 6, 5, 2, 2, 0.5],
    )[0]()


def output(rng, count=80):
    return "".join(piece(rng) for _ in range(rng.randrange(count)))


def garbage(rng, count=60):
    kinds = [lambda: piece(rng), lambda: rng.choice(NOISE), lambda: rng.randbytes(4).decode(errors="replace")]
    kinds.append(lambda: chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x20000)])))
    return "".join(rng.choices(kinds, [5, 5, 1, 1])[0]() for _ in range(rng.randrange(count)))


def lines(rng, count=150):
    choices = rng.sample(WORDS + STYLES + WITHIN_LINE, rng.randrange(1, 12))
    return "".join(
        "".join(rng.choices(choices, k=rng.randrange(8))) + "\r\n" for _ in range(rng.randrange(count))
    )


def pieces(rng, text):
    cuts = sorted(rng.choices(range(len(text) + 1), k=rng.choice([1, 5, min(len(text), 300)])))
    return [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]


def everything(emulator):
    return Viewer(emulator).update(), emulator.lines(0, 10**9), emulator.repaint()


def picture(emulator):
    update = msgspec.structs.replace(Viewer(emulator).update(), changed={}, top=0, oldest=0)
    return update, styled(emulator), [row.wrapped for row in emulator.screen()]


@for_any
def test_any_chunking_and_any_watching_give_the_same_terminal(rng):
    text, (cols, rows) = garbage(rng) + lines(rng, 30) + garbage(rng), size(rng)
    whole, chunked = Emulator(cols, rows), Emulator(cols, rows)
    viewer, shown, answers = Viewer(chunked), {}, ""
    for part in pieces(rng, text):
        answers += chunked.feed(part)
        shown |= update.changed if (update := viewer.update()) else {}
    assert answers == whole.feed(text)
    assert everything(chunked) == everything(whole)
    assert [shown[y] for y in range(rows)] == whole.screen()


@for_any
def test_skipping_a_flood_equals_emulating_it(rng):
    text = output(rng, 10) + lines(rng) + output(rng, 4) + lines(rng) + output(rng, 4)
    shape, scrollback = size(rng), rng.choice([0, 7, 300, 10_000])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flood, "PAGE_SIZE", rng.choice([1, 200, 16384]))
        fast = fed(text, *shape, scrollback=scrollback)
        patch.setattr(flood, "skip", lambda screen, text, start, end: start)
        slow = fed(text, *shape, scrollback=scrollback)
    if rng.random() < 0.3:
        shape = size(rng)
        fast.resize(*shape)
        slow.resize(*shape)
    assert everything(fast) == everything(slow)


@for_any
def test_skipping_wiped_frames_equals_emulating_them(rng):
    drawing = [*WORDS, *STYLES, "\r\n", "\x1b[2;3H", "\x1b[2;3r", "\x1b[r", "\x1b[?25l", "\x1b[?25h", "\x1bM"]

    def frame():
        odd = garbage(rng, 4) if rng.random() < 0.3 else ""
        return "".join(rng.choices(drawing, k=rng.randrange(30))) + odd + "\x1b[H\x1b[2J"

    before, text = output(rng, 10) + "\x1b[?1049h", "".join(frame() for _ in range(6)) + output(rng, 10)
    fast = fed(before, *size(rng))
    slow, answers = fast.copy(), fast.feed(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "skip", lambda screen, text, start, limit: (start, limit))
        assert slow.feed(text) == answers
    assert everything(fast) == everything(slow)


def test_frames_that_a_clear_wipes_out_are_not_drawn(monkeypatch):
    emulator, edited, edit = fed("\x1b[?1049h", 20, 3), [], Screen.edit
    monkeypatch.setattr(Screen, "edit", lambda screen, y: edited.append(y) or edit(screen, y))
    emulator.feed("\x1b[3;1H\x1b[31mgone\x1b[H\x1b[2J" * 50 + "last")
    assert (emulator.text(), edited) == (["last", "", ""], [0])


@for_any
def test_the_parsers_short_cuts_equal_the_screens_own_methods(rng):
    moves = [
        "\x1b[H",
        "\x1b[2;5H",
        "\x1b[99;0;1H",
        "\x1b[3C",
        "\x1b[C",
        "\x1b[7G",
        "\x1b[2d",
        "\x1b[1:2H",
        "\x1b[K",
    ]
    kinds = [lambda: piece(rng), lambda: rng.choice(moves), lambda: rng.choice(NOISE)]
    text, shape = "".join(kind() for kind in rng.choices(kinds, [8, 4, 1], k=200)), size(rng)
    fast = fed(text, *shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Screen, "draws_directly", lambda screen: False)
        slow = fed(text, *shape)
    assert everything(fast) == everything(slow)


def test_what_passes_for_narrow_takes_one_cell_and_joins_nothing():
    narrow = [char for char in map(chr, range(0x3000)) if is_narrow(char)]
    assert "─" in narrow
    assert [char for char in narrow if shape_of(char) != NARROW or is_picture(char)] == []


@for_any
def test_overwriting_styles_gives_the_same_plain_text(rng):
    text = (garbage(rng) + lines(rng, 5)).encode("ascii", "ignore").decode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_FEW_STYLES", 0)
        by_regex = plain_text(text)
    assert plain_text(text) == by_regex


@for_any
def test_a_copy_goes_on_by_itself_and_leaves_the_original_alone(rng):
    original = fed(lines(rng) + garbage(rng), *size(rng), scrollback=rng.choice([0, 7, 200, 10_000]))
    copied = original.copy()
    untouched, twin = (Emulator.restore(original.snapshot()) for _ in range(2))
    for _ in range(3):
        text, shape = garbage(rng, 20) + lines(rng), size(rng)
        for emulator in (copied, twin):
            emulator.feed(text)
            emulator.resize(*shape)
    assert everything(copied) == everything(twin)
    assert everything(original) == everything(untouched)


@for_any
def test_a_restored_snapshot_goes_on_like_the_original(rng):
    original = fed(lines(rng) + garbage(rng), *size(rng), scrollback=rng.choice([0, 7, 200, 10_000]))
    if rng.random() < 0.3:
        original.resize(*size(rng))
    full, light = (Emulator.restore(original.snapshot(scrollback=kept)) for kept in (True, False))
    assert Viewer(light).update() == Viewer(original).update()
    for _ in range(3):
        text, shape = garbage(rng, 20), size(rng)
        for emulator in (original, full, light):
            emulator.feed(text)
            emulator.resize(*shape)
        assert picture(light) == picture(original)
    assert everything(full) == everything(original)


@for_any
def test_a_repaint_brings_any_terminal_to_the_same_state(rng):
    shape = (rng.randrange(2, 25), size(rng)[1])
    text = output(rng) + output(rng, 30)
    cut = rng.randrange(len(text) + 1)
    original, other = fed(text[:cut], *shape), fed(garbage(rng), *shape)
    other.feed(original.repaint())
    assert picture(other) == picture(original)
    assert other.feed(text[cut:]) == original.feed(text[cut:])
    assert picture(other) == picture(original)


@for_any
def test_garbage_leaves_well_formed_rows(rng):
    emulator = Emulator(*size(rng), scrollback=50)
    for _ in range(4):
        emulator.feed(garbage(rng))
        if rng.random() < 0.5:
            emulator.resize(*size(rng))
        x, y = emulator.cursor
        assert 0 <= x < emulator.cols and 0 <= y < emulator.rows == len(emulator.text())
        assert 0 <= emulator.top - emulator.oldest <= 50 and emulator.oldest >= 0
        rows = emulator.lines(0, 10**9).rows
        assert len(rows) == emulator.top - emulator.oldest + emulator.rows
        for row in rows:
            assert width(row) == len(thaw(row).cells) <= emulator.cols
            assert freeze(thaw(row)) == row
        shown = "".join(row.text for row in rows) + emulator.title + emulator.cursor_line()
        assert not [char for char in shown if unicodedata.category(char) == "Cc" or char == "\u202e"]
        for hit in emulator.search(rng.choice(WORDS)):
            assert emulator.oldest <= hit.line < emulator.top + emulator.rows and hit.cells > 0


@for_any
def test_resizing_keeps_every_character(rng):
    def written():
        return "".join(
            row.text + ("" if row.wrapped else "\n") for row in emulator.lines(0, 10**9).rows
        ).split()

    text = "".join(rng.choices([*WORDS[:-1], "\r\n", "\r\n"], k=rng.randrange(400)))
    emulator = fed(text, rng.randrange(2, 30), size(rng)[1])
    for _ in range(3):
        assert written() == text.split()
        emulator.resize(rng.randrange(2, 30), size(rng)[1])
    emulator.feed("end")
    assert written() == (text + "end").split()


@for_any
def test_plain_text_holds_no_controls_and_agrees_with_the_screen(rng):
    assert not {char for char in plain_text(garbage(rng)) if unicodedata.category(char) == "Cc"} - {
        "\n",
        "\t",
    }
    edits = ["\r", "\b", "\r\n", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[2D", "\x1b[3C", "\x1b[4G"]
    text = "".join(rng.choices(["a", "bc", "word ", "é", "e\u0301", *edits, *STYLES], k=30))
    read = [line.rstrip(" ") for line in plain_text(text).split("\n")]
    assert read == fed(text, 200, len(read)).text()
