"""The emulator's screen, answers and scrollback, on cases with known results."""

import base64
import json
import tracemalloc
from pathlib import Path

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol import screen
from jumpseat.protocol.screen import RGB, Hit, Modes, Row, Span
from jumpseat.terminal import flood
from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.viewer import Viewer
from support.screens import fed


def numbered(count):
    return "".join(f"\x1b[3{number % 8}m{number}\r\n" for number in range(count))


def test_each_stored_case_gives_its_screen():
    x = Span("X", 1)
    also = {
        "sgr_ulcolor_semicolon": lambda shown: shown.screen()[0].spans == (x,),
        "xtmodkeys": lambda shown: shown.screen()[0].spans == (x,),
        "osc133": lambda shown: shown.title == "",
        "dim": lambda shown: shown.screen()[0].spans[0].flags == screen.DIM,
        "conceal": lambda shown: shown.screen()[0].spans[0].flags == screen.CONCEAL,
        "bright_bg_magenta": lambda shown: shown.screen()[0].spans[0].bg == 13,
        "ed_bce": lambda shown: shown.screen() == [Row((Span(" " * 20, 20, bg=4),))] * 4,
    }
    for case in json.loads(Path(__file__).with_name("cases.json").read_bytes()):
        emulator = fed(case["input"], case["cols"], case["rows"])
        if "resize_to" in case:
            emulator.resize(**case["resize_to"])
        assert emulator.text() == case["expected_lines"], case["name"]
        assert "also" not in case or also[case["name"]](emulator), case["name"]


@pytest.mark.parametrize(
    ("parameters", "style"),
    [
        ("1;2;3;5;7;8;9;53", {"flags": 1 + 2 + 4 + 16 + 32 + 64 + 128 + 512}),
        ("1;2;3;4;5;7;8;9;53;22;23;24;25;27;28;29;55", {}),
        ("31;42", {"fg": 1, "bg": 2}),
        ("30;107", {"fg": 0, "bg": 15}),
        ("31;42;39;49", {}),
        ("1;31;;4", {"flags": screen.UNDERLINE}),
        ("38;5;200;1", {"fg": 200, "flags": screen.BOLD}),
        ("48:5:17", {"bg": 17}),
        ("38;2;1;2;3", {"fg": RGB + 0x010203}),
        ("38:2:1:2:3;1", {"fg": RGB + 0x010203, "flags": screen.BOLD}),
        ("48:2::255:255:255", {"bg": RGB + 0xFFFFFF}),
        ("4:2", {"flags": screen.DOUBLE_UNDERLINE}),
        ("21;4:3", {"flags": screen.UNDERLINE}),
        ("4;4:0", {}),
        ("58;5;1;59;58:2::1:4:7", {}),
        ("38;5;256;38;2;1;2", {}),
        ("99999999999999999999;32", {"fg": 2}),
    ],
)
def test_every_form_of_sgr(parameters, style):
    assert fed(f"\x1b[{parameters}mX").screen()[0].spans == (Span("X", 1, **style),)


@pytest.mark.parametrize(
    "sequence",
    [
        "\x1b[?9999h",
        "\x1b[=5;1u",
        "\x1b[1;2;3;4;5T",
        "\x1b[8;100;100t",
        "\x1b[21t",
        "\x1b[1:2H",
        "\x1b[3\x18",
        "\x1b%G",
        "\x1b]52;c;?\x07",
        "\x1b]9;hello\x1b\\",
        "\x1bPq#0;2;0;0;0\r\n~~\x1b\\",
        "\x1b^private\x07still\x1b\\",
        "\x1bXstring\x1b\\",
        "\x00\x05\x7f\x9b\u202e",
        pytest.param("\x1b[" + "1;" * 9000 + "m", id="long parameters"),
        pytest.param("\x1b]0;" + "t" * 90_000 + "\x07", id="long title"),
        pytest.param("\x1b_G" + "A" * 90_000 + "\x1b\\", id="long picture"),
    ],
)
def test_other_sequences_leave_no_trace_and_get_no_answer(sequence):
    emulator = Emulator(20, 4)
    assert emulator.feed(f"a{sequence}b") == ""
    assert Viewer(emulator).update() == Viewer(fed("ab")).update()


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("a中b", [("a中b", 4)]),
        ("e\u0301x", [("e\u0301", 1), ("x", 1)]),
        ("⚠\ufe0fx", [("⚠\ufe0f", 2), ("x", 1)]),
        ("👩\u200d💻👍🏽", [("👩\u200d💻", 2), ("👍🏽", 2)]),
        ("🇯🇵", [("🇯🇵", 2)]),
        ("\u0301a", [("a", 1)]),
        ("中文\x1b[2Gx", [(" x文", 4)]),
        ("中文\r\x1b[P", [(" 文", 3)]),
        ("a" + "\u0301" * 500, [("a" + "\u0301" * 15, 1)]),
    ],
    ids=range(9),
)
def test_characters_take_their_cells(text, spans):
    assert [(span.text, span.cells) for span in fed(text).screen()[0].spans] == spans


def test_origin_mode_counts_from_the_margin_and_stays_inside_it():
    emulator = fed("\x1b[?6h\x1b[2;3ra\x1b[9;2Hb")
    assert emulator.text() == ["", "a", " b", ""]
    assert emulator.feed("\x1b[6n") == "\x1b[2;3R"


def test_a_repeat_stops_at_the_end_of_its_row():
    assert fed("ab\x1b[99999999b").text() == ["a" + "b" * 19, "", "", ""]


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("ab\r\nc\x1b[6n", "\x1b[2;2R"),
        ("x" * 20 + "\x1b[?6n", "\x1b[?1;20R"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[c\x1b[>0c", "\x1b[?62;22c\x1b[>1;277;0c"),
        ("\x1b[>q", "\x1bP>|Jumpseat\x1b\\"),
        ("\x1b[18t", "\x1b[8;4;20t"),
        ("\x1b[?2004h\x1b[?2004$p\x1b[4$p\x1b[?2026$p", "\x1b[?2004;1$y\x1b[4;2$y\x1b[?2026;0$y"),
        ("\x1b]10;?\x07", "\x1b]10;rgb:e5e5/e5e5/e5e5\x07"),
        ("\x1b]11;?\x1b\\", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
        ("\x1b]4;208;?;999;?\x07", "\x1b]4;208;rgb:ffff/8787/0000\x07"),
        ("\x1bP$qrm -rf\x1b\\", "\x1bP0$r\x1b\\"),
    ],
)
def test_a_query_is_answered_once(query, answer):
    emulator = Emulator(20, 4)
    assert "".join(map(emulator.feed, query + "later")) == answer


def test_an_answer_fed_back_as_output_asks_nothing():
    emulator = Emulator(20, 4)
    answers = emulator.feed("\x1b[c\x1b[>c\x1b[>q\x1b[6n\x1b[5n\x1b[18t\x1b[4$p\x1b]11;?\x07\x1bP+q\x1b\\")
    assert answers and emulator.feed(answers) == ""


def test_modes_follow_the_program():
    emulator = fed("\x1b[?1049;1;2004;1004;1000;1002;1006h\x1b=\x1b[?25l")
    assert emulator.modes == Modes(
        alternate_screen=True,
        application_cursor=True,
        application_keypad=True,
        bracketed_paste=True,
        focus_events=True,
        mouse="drag",
        mouse_encoding="sgr",
    )
    assert not emulator.cursor_visible
    emulator.feed("\x1bc")
    assert emulator.modes == Modes() and emulator.cursor_visible


def test_a_title_is_short_plain_and_restored():
    emulator = fed("\x1b]0;sh\r\x9b\x07\x1b[22;0t\x1b]2;" + "v" * 900 + "\x1b\\")
    assert emulator.title == "v" * 256
    emulator.feed("\x1b[23;0t")
    assert emulator.title == "sh"


def test_the_cursor_line_runs_across_wraps_up_to_the_cursor():
    assert fed("old\r\nEnter the 密码 for key: rest\x1b[4D", 12).cursor_line() == "Enter the 密码 for key: "


def test_a_flood_is_not_emulated_and_its_scrollback_keeps_its_colour(monkeypatch):
    emulated = []
    parse = flood.parse
    monkeypatch.setattr(flood, "parse", lambda screen, text: emulated.append(text) or parse(screen, text))
    emulator = fed(numbered(30_000))
    assert 0 < sum(map(len, emulated)) < 1000
    assert (emulator.oldest, emulator.top) == (19_997, 29_997)
    lines = emulator.lines(0, 10**6)
    assert lines.start == 19_997
    assert lines.rows == (*(Row((Span(str(n), 5, n % 8),)) for n in range(19_997, 30_000)), Row())


def test_lines_are_cut_to_what_is_kept():
    emulator = fed(numbered(10), scrollback=3)
    assert [row.text for row in emulator.lines(2, 6).rows] == ["4", "5", "6", "7"]
    assert [row.text for row in emulator.lines(8, 1).rows] == ["8"]
    assert emulator.lines(0, 2).rows == emulator.lines(50, 2).rows == emulator.lines(5, -3).rows == ()


def test_clearing_keeps_the_screen_in_the_scrollback_until_that_is_cleared_too():
    emulator = fed("one\r\ntwo\x1b[H\x1b[2J\x1b[2J")
    assert [row.text for row in emulator.lines(0, emulator.top).rows] == ["one", "two"]
    emulator.feed("\x1b[3J")
    assert emulator.oldest == emulator.top == 2


def test_the_alternate_screen_adds_nothing_to_the_scrollback():
    emulator = fed("$ top\x1b[?1049h" + numbered(100) + "\x1b[2J\x1b[?1049l")
    assert (emulator.top, emulator.text()[0]) == (0, "$ top")


def test_search_is_literal_with_smart_case_and_crosses_wraps():
    emulator = fed("a.c abc A.C\r\n" + "中" * 9 + "error\r\n" + numbered(9))
    assert emulator.search("a.c") == [Hit(0, 0, 3), Hit(0, 8, 3)]
    assert emulator.search("A.C") == emulator.search("a.c", limit=1) == [Hit(0, 8, 3)]
    assert emulator.search("中error") == [Hit(1, 16, 7)]
    assert emulator.search("ror") == [Hit(2, 0, 3)]
    assert emulator.search("8") == [Hit(11, 0, 1)]
    assert emulator.search("") == []


def test_the_main_screen_is_rewrapped_behind_the_alternate_one():
    emulator = fed("x" * 25 + "\r\n$ \x1b[?1049hfull")
    emulator.resize(30, 4)
    emulator.feed("\x1b[?1049lls")
    assert emulator.text() == ["x" * 25, "$ ls", "", ""]


def test_a_blank_repaint_carries_modes_and_nothing_that_was_written():
    private = fed("secret\x1b]0;secret\x07\x1b[?1049;2004hsecret\x1b]2;secret")
    assert "secret" not in private.repaint(blank=True)
    public = fed("old" + private.repaint(blank=True) + " more\x07ok")
    assert (public.modes, public.title, public.text()) == (private.modes, "", ["ok", "", "", ""])
    assert public.lines(0, 1).rows[0].text == "old"


def test_a_light_snapshot_does_not_grow_with_the_scrollback():
    assert len(fed(numbered(9000)).snapshot(scrollback=False)) < 2000


def test_a_damaged_snapshot_is_refused():
    data = fed("hello").snapshot()
    for damaged in (b"", data[:-3], data[:20] + bytes([data[20] ^ 1]) + data[21:]):
        with pytest.raises(JumpseatError, match="damaged"):
            Emulator.restore(damaged)


@pytest.mark.parametrize("size", [(0, 5), (5, -1), (2001, 5), (5, 1001)])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(JumpseatError, match="1 to 2000 columns"):
        Emulator(*size)
    with pytest.raises(JumpseatError, match="cannot be"):
        Emulator(5, 5).resize(*size)


@pytest.mark.parametrize(
    ("opening", "endless"),
    [
        ("", "line\r\n"),
        ("", "x"),
        ("", "\x1b[1m" * 20 + "\r"),
        ("\x1b]0;", "title"),
        ("\x1b[", "1;"),
        ("\x1bP", "data"),
        ("e", "\u0301"),
        ("", "\x1b7\x1b[22t\x1b[6n\x1bH"),
        ("", "x\x1b[2J\x1b[99S"),
    ],
    ids=range(9),
)
def test_endless_output_takes_bounded_memory(opening, endless):
    emulator, text = fed(opening, scrollback=20), endless * (6000 // len(endless))

    def held_after(feeds):
        for _ in range(feeds):
            emulator.feed(text)
        emulator.snapshot()  # packs the newest rows, whose number goes up and down
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early = held_after(2)
        assert held_after(4) - early < len(text)
    finally:
        tracemalloc.stop()


def test_steps_can_be_stopped_and_resumed():
    text = "\x1b[Hredraw\x1b[6n" * 2000
    emulator = Emulator(20, 4)
    taken, answers = next(emulator.steps(text))
    assert 0 < taken < len(text)
    assert answers + emulator.feed(text[taken:]) == "\x1b[1;7R" * 2000


def test_a_searcher_keeps_the_lines_of_its_moment():
    emulator = fed(numbered(3000), scrollback=3000)
    later = emulator.searcher("1234")
    emulator.feed(numbered(9000))
    emulator.resize(3, 3)
    assert later() == [Hit(1234, 0, 4)]


def test_scrollback_too_old_to_rewrap_keeps_its_text():
    emulator = fed("".join(f"line number {n:04}\r\n" for n in range(3000)))
    emulator.resize(10, 4)
    rows = emulator.lines(0, 10**6).rows
    assert (rows[0].text, rows[-2].text) == ("line number 0000", "r 2999")
    assert "".join(row.text for row in rows) == "".join(f"line number {n:04}" for n in range(3000))


def test_a_snapshot_of_the_first_version_is_read():
    stored = (
        "eAG7wyDAyDVp0sSpy4tSUxSe7FjLxvif4RCQv0hFgQnEPDCNifEsB1Do0KFD0xgY0BiTGBgnn3lwllnh7K+GiRwTFxVnHGGW"
        "jjY8qy7AyDBxEuMRvolAo5ak5+elsvwHGgYAU2owUg=="
    )
    emulator = Emulator.restore(base64.b64decode(stored))
    emulator.feed("mls")
    assert [row.text for row in emulator.lines(0, 9).rows] == ["gone", "red 中", "$ ls"]
    assert emulator.screen()[1].spans[1] == Span("ls", 2, 1, flags=screen.BOLD)
    assert (emulator.title, emulator.modes.bracketed_paste) == ("sh", True)


def test_lone_surrogates_from_an_imported_recording_are_dropped():
    emulator = fed("a\ud800b\x1b]8;;\udfff\x07\r\n" * 200)
    assert {row.text for row in Emulator.restore(emulator.snapshot()).lines(0, 200).rows} == {"ab"}


@pytest.mark.parametrize("line", ["✔\ufe0f" + "x" * 200, "50%\r" * 500], ids=["emoji", "overwrites"])
def test_lines_that_must_be_emulated_are_not_taken_in_one_step(line):
    taken, _ = next(Emulator(20, 4).steps((line + "\r\n") * (200_000 // len(line))))
    assert taken < 5000


def test_a_full_cell_that_ends_in_a_joiner_takes_no_more_emoji():
    emulator = fed("💻\u200d" * 8 + "\0" + "💻" * 1500)
    assert emulator.text()[0] == "💻" * 10
