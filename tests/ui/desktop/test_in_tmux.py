"""The whole interface in tmux, driving a real Chromium on a sandbox's desktop."""

import os
import re

import pytest
from rich.ansi import AnsiDecoder
from rich.console import Console

from support.desktop import PAGE, Desk
from support.fixtures import JUMPSEAT
from support.tmux import Tmux
from support.waiting import eventually

TARGET = '<div id=target style="position:fixed;left:700px;top:300px;width:90px;height:90px;background:#f00">'


def cells_in_red(tmux):
    """The columns and rows, from 1, of the cells whose lower half is the target's colour."""
    decoder, console, cells = AnsiDecoder(), Console(), []
    for y, line in enumerate(tmux.screen(colour=True).split("\n"), 1):
        styles = [part.style for part in decoder.decode_line(line).render(console) for _ in part.text]
        reds = (style and style.bgcolor and style.bgcolor.triplet == (255, 0, 0) for style in styles)
        cells += [(x, y) for x, red in enumerate(reds, 1) if red]
    return cells


def middle(cells):
    return tuple((min(axis) + max(axis)) // 2 for axis in zip(*cells, strict=True))


def report(code, cell, final="M"):
    return f"\x1b[<{code};{cell[0]};{cell[1]}{final}"


def place_of(tmux, pattern):
    lines = enumerate(tmux.screen().split("\n"), 1)
    return next(((found.start() + 1, y) for y, line in lines if (found := re.search(pattern, line))), None)


@pytest.mark.parametrize("drawn", ["text", "picture"])
async def test_a_person_points_and_types_where_they_see_at_any_zoom(hub, drawn):
    desk = await Desk.add(hub)
    await desk.show(PAGE + TARGET)
    await desk.evaluate(
        "(target.onmousedown = e => (window.hit = [e.offsetX, e.offsetY], false), field.focus())"
    )

    async def click_target(wider_than):
        """Aims again after a miss, since the picture may still be moving into a new layout."""

        async def hits():
            cells = cells_in_red(tmux)
            width = len({x for x, _ in cells})
            if width <= wider_than:
                return None
            await desk.evaluate("(window.hit = null, seen.length = 0)")
            tmux.type(report(0, middle(cells)) + report(0, middle(cells), "m"))
            await eventually(lambda: desk.evaluate("seen.some(e => e.type == 'mouseup')"), tmux.screen)
            centred = await desk.evaluate("hit") == pytest.approx([45, 45], abs=90 / width * 2)
            return centred and (width, middle(cells))

        return await eventually(hits, tmux.screen)

    with Tmux([JUMPSEAT, "watch", "box"], env={**os.environ, "COLORTERM": "truecolor"}, rows=50) as tmux:
        await eventually(lambda: cells_in_red(tmux), tmux.screen)
        await eventually(lambda: " picture " in tmux.screen(), tmux.screen)
        if drawn == "picture":
            tmux.type("v")
            await eventually(lambda: " text " in tmux.screen(), tmux.screen)
        tmux.type("t")
        await eventually(lambda: "hand back" in tmux.screen(), tmux.screen)
        width, _ = await click_target(2)

        plus = place_of(tmux, r"(?<=%  )\+")
        tmux.type((report(0, plus) + report(0, plus, "m")) * 2)
        _, (x, y) = await click_target(1.8 * width)

        await desk.clear()
        tmux.type(report(2, (x, y)) + report(34, (x - 9, y)) + report(2, (x - 9, y), "m"))

        async def scrolled():
            """Enlarged text pans to its foot first."""
            tmux.type(report(65, (x, y)))
            return await desk.evaluate("seen.find(e => e.type == 'wheel')?.delta")

        assert await eventually(scrolled, tmux.screen) == [0, 1]
        down, up = await desk.evaluate("seen.filter(e => /mouse(up|down)/.test(e.type))")
        assert (down["button"], up["at"][1]) == (2, down["at"][1]) and up["at"][0] < down["at"][0]

        tmux.type("gone\x01Àq?\x1b[D!\x1b[F\r\x1b[200~测试\rpaste\x1b[201~")
        await desk.expect("field.value", "Àq!?\n测试\npaste")
        tmux.press("C-]")
        await eventually(lambda: not hub.state.takeovers)
        assert await desk.evaluate("down.size") == 0
