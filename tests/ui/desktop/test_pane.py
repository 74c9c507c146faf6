"""Watching and driving a desktop, in half blocks."""

import threading
from contextlib import asynccontextmanager

import pytest
from PIL import Image

from jumpseat.protocol.desktop import Chord, Frame, Insert, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import Mark
from jumpseat.protocol.requests import DesktopLink, StartDesktop
from jumpseat.terminal.keys import Mouse
from jumpseat.ui.desktop.marks import MARK_COLOUR, POINTER_COLOUR
from jumpseat.ui.desktop.painter import Painter
from jumpseat.ui.desktop.pane import MAX_PASTED_CHARACTERS, DesktopPane
from jumpseat.ui.terminal.router import router
from jumpseat.ui.terminal.tokens import Key, Paste
from support.panes import BLUE, GREEN, RED, WHITE, Host, Stage, png, quarters
from support.waiting import eventually

QUARTERS = Frame(1280, 800, quarters())


@asynccontextmanager
async def shown(frame=QUARTERS, desktop="live"):
    """The picture fills 80 by 25 cells from the screen's cell (1, 1), at 16 pixels a column."""
    stage = Stage(desktop=desktop)
    stage.frame = frame
    app = Host(DesktopPane(stage, "desk", controls=stage))
    async with app.run_test(size=(82, 28)) as pilot:
        await eventually(lambda: "▀" in "".join(app.text()) or not frame.image)
        yield stage, app, pilot


def colour(app, x, y):
    return app.style_at(x, y).color.triplet


def corners(app):
    return [colour(app, x, y) for y in (0, 24) for x in (0, 79)]


async def test_it_zooms_pans_and_fits_again_without_sending_anything():
    async with shown() as (stage, app, pilot):
        assert corners(app) == [RED, GREEN, BLUE, WHITE]
        await pilot.press("plus", "plus", "plus", "l", "l", "l", "k", "k", "k")
        await eventually(lambda: corners(app) == [GREEN] * 4)
        await pilot.mouse_down(offset=(40, 24))
        await pilot.hover(offset=(40, 2))
        await pilot.mouse_up(offset=(40, 2))
        await eventually(lambda: corners(app) == [GREEN, GREEN, WHITE, WHITE])
        await pilot.press("0")
        await eventually(lambda: corners(app) == [RED, GREEN, BLUE, WHITE])
        assert stage.sent == []


async def test_it_marks_the_pointer_and_the_last_drag_and_follows_the_pointer_when_zoomed():
    drag = Mark("drag", ((160, 160), (480, 160)))
    async with shown(Frame(1280, 800, quarters(), (960, 640), drag)) as (stage, app, pilot):
        assert (colour(app, 20, 5), colour(app, 60, 21)) == (MARK_COLOUR, POINTER_COLOUR)
        assert "drag 160,160 → 480,160" in app.text()[-1]
        await pilot.press(*["plus"] * 4)
        await eventually(lambda: corners(app) == [WHITE] * 4)
        stage.show(Frame(1280, 800, quarters(), (200, 600)))
        await eventually(lambda: corners(app) == [BLUE] * 4)


async def test_frames_are_painted_off_the_interfaces_thread_and_only_the_latest(monkeypatch):
    painted, go, paint = [], threading.Event(), Painter.paint

    def slowly(self, scene):
        painted.append(scene.image)
        assert go.wait(60)
        return paint(self, scene)

    async with shown() as (stage, app, _):
        monkeypatch.setattr(Painter, "paint", slowly)
        images = [quarters(colours=[(n, 0, 0)] * 4) for n in range(4)]
        for image in images:
            stage.show(Frame(1280, 800, image))
            await eventually(lambda: painted)
        go.set()
        await eventually(lambda: corners(app) == [(3, 0, 0)] * 4)
        stage.show(Frame(1280, 800, images[-1]))
        await app.workers.wait_for_complete()
        assert painted == [images[0], images[-1]]


@pytest.mark.parametrize("keys", ["", "+ +", "+ + + + l l j", "+ + + + + + + + h k k"])
async def test_a_click_lands_on_what_is_drawn_under_it_at_any_zoom(keys):
    across, down = (Image.linear_gradient("L").rotate(turn).resize((1024, 640)) for turn in (90, 0))
    where = Frame(1024, 640, png(Image.merge("RGB", (across, down, down))))
    async with shown(where) as (stage, app, pilot):
        await pilot.press(*keys.split())
        await app.workers.wait_for_complete()
        app.pane.drive(stage)
        for x, y in ((3, 2), (70, 22)):
            stage.sent.clear()
            router(app).route([Mouse(0, x + 1.5, y + 1.5), Mouse(0, x + 1.5, y + 1.5, released=True)])
            click, _ = await eventually(lambda: stage.actions)
            style = app.style_at(x, y)
            upper, lower = style.color.triplet, style.bgcolor.triplet
            assert click.x == pytest.approx(upper.red * 4 + 2, abs=5)
            assert click.y == pytest.approx((upper.green + lower.green + 1) * 1.25, abs=4)


async def test_drags_wheel_keys_and_pastes_go_to_the_desktop_in_order():
    async with shown() as (stage, app, _):
        app.pane.drive(stage)
        drag = [Mouse(16, 1.5, 1.5), Mouse(48, 11.5, 1.5), Mouse(16, 81.5, 27.5, released=True)]
        typing = [Key(b"h"), Key("é".encode()), Key(b"\x0c"), Paste("测\r\n试\r".encode())]
        router(app).route([Mouse(35, 9.5, 9.5), Mouse(35, 1.5, 1.5), *drag, Mouse(65, 2.5, 2.5), *typing])
        assert stage.actions == [
            PointerMove(8, 16),
            PointerButton(8, 16, True, "left", ("Control",)),
            PointerMove(168, 16),
            PointerButton(1279, 799, False, "left", ("Control",)),
            Wheel(24, 48, "down"),
            Text("hé"),
            Chord(("Control", "l")),
            Insert("测\n试\n"),
        ]


async def test_a_paste_too_long_to_type_is_refused_whole():
    async with shown() as (stage, app, _):
        app.pane.drive(stage)
        router(app).route([Paste(b"x" * (MAX_PASTED_CHARACTERS + 1))])
        (toast,) = await eventually(lambda: list(app._notifications))
        assert "Nothing was pasted" in toast.message and stage.actions == []


async def test_the_toolbar_zooms_while_driving_and_the_desktop_hears_nothing_of_it():
    async with shown() as (stage, app, _):
        app.pane.drive(stage)
        toolbar = await eventually(lambda: "+" in app.text()[-1] and app.text()[-1])
        assert "←" not in toolbar, "only an enlarged picture can be panned"
        x = toolbar.index("+") + 1.5
        router(app).route([Mouse(0, x, 26.5), Mouse(0, x, 26.5, released=True)])
        await eventually(lambda: "←" in app.text()[-1])
        assert stage.actions == []


@pytest.mark.parametrize("by", ["key", "drive"])
async def test_a_desktop_that_is_off_is_started_on_request(by):
    async with shown(Frame(0, 0, b"", notice="off"), desktop="off") as (stage, app, pilot):
        await eventually(lambda: "The desktop is off" in "".join(app.text()))
        assert stage.sent == []
        await pilot.press("enter") if by == "key" else app.pane.drive(stage)
        assert await eventually(lambda: stage.sent) == [StartDesktop("desk")]


async def test_one_key_opens_the_link_in_a_browser_and_copies_it(tmp_path, monkeypatch):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    async with shown() as (stage, app, pilot):
        stage.answers[DesktopLink] = link = "http://127.0.0.1:9/desktop/a?b=c&d"
        await pilot.press("o")
        await eventually(lambda: opened.exists() and opened.read_text() == link)
        assert app.clipboard == link
        assert [toast.message for toast in app._notifications] == [link]
