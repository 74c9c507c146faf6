"""Encoding pictures, and showing bytes that nobody vouches for."""

import struct
import zlib
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from rich.color import Color
from rich.segment import Segment

from jumpseat.protocol.records import Mark
from jumpseat.protocol.screen import RGB
from jumpseat.terminal.emulator import Emulator
from jumpseat.ui.desktop import encode
from jumpseat.ui.desktop.graphics import Graphics, worth_asking
from jumpseat.ui.desktop.marks import MARK_COLOUR, POINTER_COLOUR
from jumpseat.ui.desktop.painter import Painter, Scene
from jumpseat.ui.desktop.picture import Picture
from jumpseat.ui.desktop.viewport import Viewport
from support.panes import BLUE, GREEN, RED, WHITE, Host, png, quarters
from support.waiting import eventually


def claiming(width, height):
    """A small PNG whose header gives another size."""
    image = quarters((2, 2))
    header = b"IHDR" + struct.pack(">II", width, height) + image[24:29]
    return image[:12] + header + struct.pack(">I", zlib.crc32(header)) + image[33:]


@pytest.mark.parametrize("colours", [1 << 24, 256])
def test_half_blocks_give_each_cell_its_two_pixels(colours):
    upper, lower = [RED, RED, GREEN, BLUE, BLUE], [RED, BLUE, BLUE, BLUE, WHITE]
    row = Image.new("RGB", (5, 2))
    row.putdata(upper + lower)
    terminal = Emulator(10, 1)
    terminal.feed(encode.blocks(row, colours))

    def rgb(number):
        return tuple((number - RGB).to_bytes(3) if number >= RGB else Color.from_ansi(number).get_truecolor())

    cells = [(character, span) for span in terminal.screen()[0].spans for character in span.text]
    assert [rgb(span.fg if character == "▀" else span.bg) for character, span in cells] == upper
    assert [rgb(span.bg) for _, span in cells] == lower


@pytest.mark.parametrize(
    "graphics", [Graphics(), Graphics("sixel", (9, 19), 256), Graphics("kitty", (9, 19))]
)
def test_only_rows_that_changed_are_encoded_again(graphics):
    painter, viewport = Painter(1), Viewport((1280, 800), (80, 25), graphics.cell)
    image = Image.new("RGB", (1280, 800), "white")
    before = painter.paint(Scene(png(image), viewport, graphics))
    image.paste("black", (0, 0, 200, 10))
    after = painter.paint(Scene(png(image), viewport, graphics))
    assert [y for y, row in enumerate(after) if row is not before[y]] == [0]


@settings(max_examples=40)
@given(
    st.sampled_from(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"]),
    st.tuples(*[st.sampled_from([1, 3, 701])] * 2),
    st.tuples(*[st.sampled_from([1, 7, 1280, 10**8])] * 2),
    st.tuples(st.integers(1, 30), st.integers(1, 9)),
    st.integers(0, 60),
    st.sampled_from([Graphics(colours=16), Graphics("sixel", (7, 15), 16), Graphics("kitty", (7, 15))]),
)
def test_any_picture_fills_its_region_whatever_size_it_stands_for(mode, size, claimed, cells, zoom, graphics):
    viewport = Viewport(claimed, cells, graphics.cell).zoomed_by(zoom).panned(1e9, 1e9)
    scene = Scene(png(Image.new(mode, size)), viewport, graphics, (0, 0), Mark("drag", ((0, 0), (9, 9))))
    rows = Painter(1).paint(scene)
    assert [Segment.get_line_length(row.segments()) for row in rows] == [viewport.region.width] * len(rows)
    assert len(rows) == viewport.region.height


@pytest.mark.parametrize(
    "graphics", [Graphics(), Graphics("sixel", (9, 19), 256), Graphics("kitty", (9, 19))]
)
@pytest.mark.parametrize(("box", "known"), [((500, 300, 200, 40), True), ((570, 310, 60, 20), False)])
def test_the_mark_and_the_pointer_leave_their_target_as_it_is(graphics, box, known):
    image, (left, top, width, height) = Image.new("RGB", (1280, 800), WHITE), box
    image.paste(BLUE, (left, top, left + width, top + height))
    viewport = Viewport((1280, 800), (120, 40), graphics.cell)
    mark = Mark("drag", ((100, 100), (600, 320)), box if known else None)

    def colours(**marks):
        rows = Painter(1).paint(Scene(png(image), viewport, graphics, **marks))
        return sum(
            (Counter({colour: n for n, colour in row.pixels.getcolors(9999)}) for row in rows), Counter()
        )

    marked = colours(mark=mark, pointer=(600, 320))
    assert marked[BLUE] == colours()[BLUE] > 0
    assert marked[MARK_COLOUR] and marked[POINTER_COLOUR]


def test_no_color_makes_a_picture_grey():
    rows = Painter(1).paint(Scene(quarters(), Viewport((1280, 800), (8, 4), (1, 2)), Graphics(grey=True)))
    assert all(len(set(colour)) == 1 for row in rows for _, colour in row.pixels.getcolors())


@pytest.mark.parametrize(
    ("environ", "asked"),
    [
        ({"TERM": "xterm-kitty"}, True),
        ({"TERM": "xterm-kitty", "SSH_CONNECTION": "x"}, False),
        ({"TERM": "xterm-256color", "TMUX": "x"}, False),
        ({"TERM": "screen-256color"}, False),
        ({"TERM_PROGRAM": "Apple_Terminal"}, False),
    ],
)
def test_half_blocks_are_used_in_multiplexers_and_over_ssh(environ, asked):
    assert worth_asking(environ) is asked


async def test_a_still_is_as_high_as_its_width_needs_and_shows_its_mark():
    app = Host(Picture(quarters(), Mark("drag", ((-(10**30), 200), (10**9, 200)))))
    async with app.run_test(size=(32, 30)):
        await eventually(lambda: "▀" in "".join(app.text()))
        assert app.pane.size == (32, 10)
        colours = {
            segment.style.color.triplet for row in app.rows() for segment in row if "▀" in segment.text
        }
        colours |= {segment.style.bgcolor.triplet for row in app.rows() for segment in row}
        assert {RED, GREEN, BLUE, WHITE, MARK_COLOUR} <= colours


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (b"", "not a PNG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a PNG"),
        (quarters()[:200], "damaged"),
        (claiming(8000, 8000), "over 40 million pixels"),
        (claiming(100_000, 100_000), "over 40 million pixels"),
    ],
    ids=["empty", "postscript", "cut short", "large", "huge"],
)
async def test_bad_bytes_give_a_reason_in_the_pictures_place(image, reason):
    app = Host(Picture(image))
    app.pane.styles.margin = 1
    async with app.run_test(size=(70, 30)):
        await eventually(lambda: reason in "".join(app.text()), app.text)
