"""Sixel in a real xterm and kitty graphics in a real kitty, judged by pictures of their windows."""

import json
import sys

import pytest
from PIL import Image, ImageChops

from support import panes
from support.panes import BLUE, GREEN
from support.waiting import until
from support.xterminal import XTerminal

SPOT = (300, 500)


def mask(picture, colour):
    difference = ImageChops.difference(picture, Image.new("RGB", picture.size, colour)).split()
    return ImageChops.lighter(ImageChops.lighter(*difference[:2]), difference[2]).point(
        lambda n: 255 * (n < 20)
    )


def area(picture, colour):
    return mask(picture, colour).histogram()[255]


@pytest.mark.parametrize("name", ["xterm", "kitty"])
def test_the_picture_has_real_pixels_takes_clicks_and_gives_way_to_a_dialog(name, tmp_path):
    # A thin line is lost in half blocks, so to see its colour is to see graphics.
    image = Image.new("RGB", (1280, 800), BLUE)
    image.paste(GREEN, (SPOT[0] - 20, SPOT[1] - 2, SPOT[0] + 20, SPOT[1] + 3))
    image.save(tmp_path / "desktop.png")
    requests = tmp_path / "requests"
    requests.touch()

    def actions():
        return [json.loads(line)["action"] for line in requests.read_text().splitlines()]

    def drawn(at_least):
        picture = terminal.picture()
        box = mask(picture, GREEN).getbbox()
        return box if box and box[2] - box[0] >= at_least and area(picture, BLUE) > 500_000 else None

    argv = [sys.executable, panes.__file__, tmp_path / "desktop.png", requests]
    with XTerminal(name, argv, tmp_path) as terminal:
        terminal.focus()
        left, top, right, bottom = until(lambda: drawn(25))
        assert right - left < 40 and bottom - top < 6

        terminal.do("mousemove", 400, 300, "key", "m")
        until(lambda: area(terminal.picture(), BLUE) == 0)
        terminal.do("key", "m")
        until(lambda: drawn(25))

        terminal.do("mousemove", (left + right) // 2, (top + bottom) // 2, "click", "--repeat", 2, 4)
        left, top, right, bottom = until(lambda: drawn(55))
        terminal.do("key", "t", "mousemove", (left + right) // 2, (top + bottom) // 2, "click", 1)
        terminal.do("key", "ctrl+l", "Left", "a")
        until(lambda: {"type": "text", "text": "a"} in actions(), actions)
        press, _, *keys = (action for action in actions() if action["type"] != "move")
        assert (press["x"], press["y"]) == pytest.approx(SPOT, abs=8)  # half a cell, at this zoom
        assert [key.get("keys") for key in keys] == [["Control", "l"], ["ArrowLeft"], None]
