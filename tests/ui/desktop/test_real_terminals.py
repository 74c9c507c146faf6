"""Sixel in a real xterm and kitty graphics in a real kitty, judged by pictures of their windows."""

import json
import subprocess
import sys

import pytest
from PIL import Image, ImageChops

from support import panes
from support.panes import BLUE, GREEN
from support.parts import need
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


@pytest.mark.parametrize("layout", ["ru", "de"])
def test_in_kitty_shortcuts_and_the_hand_back_key_work_on_other_layouts(layout, tmp_path):
    Image.new("RGB", (1280, 800), BLUE).save(tmp_path / "desktop.png")
    requests = tmp_path / "requests"
    requests.touch()
    control, key_a, key_t, right_bracket, key_m = 37, 38, 28, 35, 58  # X's codes, which name places

    def use(name):
        terminal.do("key", "shift")  # X gives xdotool's keyboard the layout only once it has been used.
        subprocess.run([need("setxkbmap"), "-display", terminal.display, name], check=True)

    argv = [sys.executable, panes.__file__, tmp_path / "desktop.png", requests]
    with XTerminal("kitty", argv, tmp_path) as terminal:
        terminal.focus()
        until(lambda: area(terminal.picture(), BLUE) > 500_000)
        terminal.do("key", key_t, key_a)
        until(requests.read_text)
        use(layout)
        terminal.do("key", f"{control}+{key_a}", f"{control}+{right_bracket}")
        use("us")
        terminal.do("key", key_m)  # Once it has handed back, this opens a dialog.
        until(lambda: area(terminal.picture(), BLUE) == 0, requests.read_text)
    actions = [json.loads(line)["action"] for line in requests.read_text().splitlines()]
    assert [action.get("keys") for action in actions if action["type"] != "move"] == [None, ["Control", "a"]]
