"""Laying out and painting text that nobody vouches for."""

import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from rich.color import Color
from rich.segment import Segment

from jumpseat.protocol.page import Dialog, Page, Role, ScreenText, Words
from jumpseat.protocol.records import Mark
from jumpseat.protocol.screen import RGB
from jumpseat.ui.desktop.graphics import Graphics
from jumpseat.ui.desktop.painter import Scene
from jumpseat.ui.desktop.reading.ink import contrast
from jumpseat.ui.desktop.reading.painter import TextPainter
from jumpseat.ui.desktop.reading.window import View
from jumpseat.ui.desktop.viewport import Viewport
from support.panes import png
from support.screens import Reference, fed

WHITE = png(Image.new("RGB", (128, 80), "white"))
AWKWARD = [
    "\x1b[2J\x1b]52;c;eA==\x07\x9b1m\r\n\t",
    "[bold red]markup[/]",
    "汉字かな한글Ａ",
    "e\u0301" + "\u0300" * 50 + "\u200d\u200b",
    "\u202eשלום مرحبا\u2066",
    "👩🏽‍💻❤️🇳🇴\U0001fae9",
    "हिन्दी ที่นี่ \u1100\u1161\ud800\ue000",
]


def paint(text, cells=(80, 24), *, image=WHITE, graphics=None, view=None, **marks):
    scene = Scene(image, Viewport((1280, 800), cells, (1, 2)), graphics or Graphics(), **marks)
    return TextPainter().paint(scene, text, view or View())


def lines_of(words, cells=(80, 24)):
    rows, _ = paint(ScreenText(words=tuple(words)), cells)
    return [line for line in fed("\r\n".join(row.sequence for row in rows), *cells).text() if line.strip()]


numbers = st.integers(-50, 1300) | st.sampled_from([-(10**30), 10**9, 10**400])
boxes = st.tuples(numbers, numbers, numbers, numbers)
texts = st.text(max_size=30) | st.sampled_from([*AWKWARD, "word " * 2000])
any_words = st.builds(Words, boxes, texts, st.sampled_from(get_args(Role)), st.none() | numbers)
dialogs = st.builds(
    Dialog, st.sampled_from(["alert", "prompt", "beforeunload"]), texts, texts, *[st.none() | boxes] * 3
)
pages = st.builds(
    Page,
    area=boxes | st.just((0, 90, 1280, 710)),
    url=texts,
    title=texts,
    tabs=st.lists(texts, max_size=12).map(tuple),
    tab=numbers,
    focus=st.none() | boxes,
    dialog=st.none() | dialogs,
    covered=st.lists(boxes, max_size=2).map(tuple),
)
many_words = st.lists(any_words, max_size=12).map(tuple)


@settings(max_examples=150)
@given(
    st.builds(ScreenText, many_words, st.none() | pages, many_words),
    st.tuples(st.integers(1, 90), st.integers(1, 20)),
    st.builds(View, zoom=st.integers(0, 3), target=st.none() | boxes, typed=st.none() | texts),
    st.builds(Mark, st.just("drag"), st.lists(st.tuples(numbers, numbers)).map(tuple), st.none() | boxes),
)
def test_any_text_fills_the_pane_exactly_and_writes_no_sequence_of_its_own(text, cells, view, mark):
    rows, window = paint(text, cells, view=view, mark=mark, pointer=(mark.points or [None])[0])
    assert [Segment.get_line_length(row.segments()) for row in rows] == [cells[0]] * cells[1]
    for row in rows:
        assert not re.search(
            r"[\0-\x1f\x7f-\x9f\u202a-\u202e]", re.sub(r"\x1b([78]|\[[\d;]*[mC])", "", row.sequence)
        )
        assert fed(row.sequence, 100, 1).cursor[:2] == fed("x" * cells[0], 100, 1).cursor[:2]
    assert all(0 <= n <= 1280 for x in range(cells[0]) for n in window.point_at(x, cells[1] - 1))


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 780), st.integers(1, 400)), max_size=40))
def test_however_boxes_collide_no_word_is_lost_and_each_leads_back_to_its_box(places):
    words = [Words((x, y, width, 16), f"<{n:02}>", "link") for n, (x, y, width) in enumerate(places)]
    rows, window = paint(ScreenText(words=tuple(words)), (240, 50))
    lines = ["".join(segment.text for segment in row.segments()) for row in rows]
    for each in words:
        ((x, y),) = [(line.index(each.text), y) for y, line in enumerate(lines) if each.text in line]
        (left, top, width, height), point = each.box, window.point_at(x + 2, y)
        assert left <= point[0] < left + width and top <= point[1] < top + height


@pytest.mark.parametrize(
    "box",
    [
        lambda n: (0, 0, 1280, 800),
        lambda n: (n % 1280, 9, 1, 1),
        lambda n: (n % 71 * 18, n // 71 % 71 * 11, 9, 9),
    ],
)
@pytest.mark.parametrize("said", ["x", "x" * 100_000], ids=["short", "long"])
def test_absurd_counts_are_cut_short(box, said):
    rows, _ = paint(ScreenText(words=tuple(Words(box(n), said, "field") for n in range(100_000))))
    assert any("x" in row.sequence for row in rows)


def test_awkward_letters_keep_their_rows_whole_in_tmux():
    words = [Words((0, 30 * n, 300, 16), said) for n, said in enumerate(AWKWARD)]
    rows, _ = paint(ScreenText(words=tuple(words)), (40, 12))
    with Reference(60, 14) as tmux:
        for row in rows:
            tmux.feed("\r\n" + row.sequence)
            assert tmux.value("cursor_x") == "40"
        assert all(
            said in tmux.screen() for said in ("[bold red]markup[/]", "汉字かな한글", "שלום", "]52;c;")
        )


@pytest.mark.parametrize("cells", [(80, 14), (200, 44)])
def test_a_click_on_a_dialogs_button_is_marked_on_the_drawn_one(cells):
    dialog = Dialog(
        "confirm", "Sure?", box=(414, 87, 452, 120), ok=(760, 150, 80, 38), cancel=(670, 150, 80, 38)
    )
    text = ScreenText(
        words=(), page=Page(area=(0, 87, 1280, 713), url="about:blank", title="", dialog=dialog)
    )
    rows, _ = paint(text, cells, mark=Mark("click", ((700, 160),), dialog.cancel))
    screen = "\n".join(fed("\r\n".join(row.sequence for row in rows), *cells).text())
    assert "▸[ Cancel ]◂ [ OK ]" in screen and screen.count("▸") == 1


def test_a_paragraph_is_wrapped_anew_but_a_lists_items_stay_apart():
    prose = ["A paragraph that the page broke only for want of room goes on", "in the next line of it."]
    items = ["First item of a list, which is about as long as a line can be", "Second item"]
    words = [Words((0, 20 * n, 7 * len(said), 16), said) for n, said in enumerate([*prose, *items])]
    assert [line.strip() for line in lines_of(words, (50, 24))] == [
        "A paragraph that the page broke only for want of",
        "room goes on in the next line of it.",
        "First item of a list, which is about as long as a",
        "line can be",
        "Second item",
    ]


def test_rows_with_no_column_in_common_do_not_merge():
    words = [Words((400 * (n % 3), 17 * n, 40, 16), f"row{n}") for n in range(45)]
    assert [line.split() for line in lines_of(words)] == [[f"row{n}"] for n in range(24 - 1)]


@pytest.mark.parametrize(
    "graphics", [Graphics(), Graphics(colours=256), Graphics(colours=16), Graphics(grey=True)]
)
@pytest.mark.parametrize(
    ("paper", "ink"), [("white", 0xDDDDDD), ("#777", 0x787878), ("navy", 0x0000EE), ("red", None)]
)
def test_letters_stand_out_from_any_background_in_any_terminal(graphics, paper, ink):
    image = png(Image.new("RGB", (128, 80), paper))
    rows, _ = paint(
        ScreenText(words=(Words((0, 0, 50, 16), "faint", colour=ink),)), image=image, graphics=graphics
    )
    (span,) = [
        span for row in rows for span in fed(row.sequence, 80, 1).screen()[0].spans if "faint" in span.text
    ]
    colours = [
        tuple((n - RGB).to_bytes(3) if n >= RGB else Color.from_ansi(n).get_truecolor())
        for n in (span.fg, span.bg)
    ]
    assert contrast(*colours) >= 4.5
    assert not graphics.grey or all(len(set(colour)) == 1 for colour in colours)
