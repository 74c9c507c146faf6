"""Reading, selecting and clicking a desktop's text in the pane, the workspace and a held call."""

from contextlib import asynccontextmanager

import msgspec
import pytest
from PIL import Image

from jumpseat.protocol import events as ev
from jumpseat.protocol.desktop import Chord, Frame, PointerButton, Wheel
from jumpseat.protocol.page import Dialog, Page, ScreenText, Words
from jumpseat.protocol.records import Approval, Mark, Preview
from jumpseat.terminal.keys import Mouse
from jumpseat.ui.desktop.pane import DesktopPane
from jumpseat.ui.terminal.router import router
from jumpseat.ui.terminal.tokens import Key
from support.panes import Host, Stage, png
from support.scene import busy_day
from support.seated import seated
from support.waiting import eventually

BLANK = png(Image.new("RGB", (1280, 800), "white"))
ROWS = tuple(
    words
    for n in range(34)
    for words in (
        Words((20, 100 + 20 * n, 90, 16), f"Invoice {n:02}"),
        Words((400, 100 + 20 * n, 60, 16), f"Pay {n:02}", "link"),
    )
)


def text_of(words=ROWS, **page):
    page = {"area": (0, 90, 1280, 710), "url": "https://shop.test/due", "title": "Due", **page}
    return ScreenText(words=words, page=Page(**page))


def frame(text=None, **more):
    return Frame(1280, 800, BLANK, text=text or text_of(), **more)


@asynccontextmanager
async def shown(first=None):
    stage = Stage()
    stage.frame = first or frame()
    app = Host(DesktopPane(stage, "desk", controls=stage))
    async with app.run_test(size=(80, 18)) as pilot:
        await find(app, "picture")
        yield stage, app, pilot


async def find(app, text):
    """The screen's cell where `text` begins."""

    def found():
        return next(((line.index(text) + 1, y) for y, line in enumerate(app.text(), 1) if text in line), None)

    return await eventually(found, app.text)


def click(app, x, y):
    router(app).route([Mouse(0, x + 0.5, y + 0.5), Mouse(0, x + 0.5, y + 0.5, released=True)])


async def test_one_key_switches_between_the_text_and_the_picture():
    async with shown() as (_, app, pilot):
        await find(app, "Due  https://shop.test/due")
        await pilot.press("v")
        await eventually(lambda: "Invoice" not in "".join(app.text()) and " text " in app.text()[-1])
        await pilot.press("v")
        await find(app, "Invoice 00")


async def test_it_follows_the_mark_the_focus_and_the_pointer_until_it_is_panned():
    async with shown() as (stage, app, pilot):
        stage.show(frame(mark=Mark("click", ((430, 708),), (400, 700, 60, 16))))
        await find(app, "▸Pay 30◂")
        stage.show(frame(text_of(focus=(400, 140, 60, 16), focus_name='link "Pay 02"')))
        await find(app, "Invoice 02")
        await find(app, 'in link "Pay 02"')
        stage.show(frame(pointer=(430, 508)))
        await find(app, "Pay 20◂")

        await pilot.press(*"kkkkkkk")
        await find(app, "Invoice 00")
        stage.show(frame(text_of(title="Later"), pointer=(430, 748)))
        await find(app, "Later")
        assert "Invoice 00" in "".join(app.text())
        await pilot.press("0")
        await find(app, "Pay 32◂")


@pytest.mark.parametrize("keys", ["", "j j", "+ +"])
async def test_a_click_on_a_word_lands_in_its_box_wherever_it_is_drawn(keys):
    async with shown(frame(pointer=(430, 268))) as (stage, app, pilot):
        await pilot.press(*keys.split())
        await app.workers.wait_for_complete()
        app.pane.drive(stage)
        x, y = await find(app, "Pay 10")
        for across in range(6):
            click(app, x + across, y)
        assert len(stage.actions) == 12
        assert all(400 <= action.x < 460 and 300 <= action.y < 316 for action in stage.actions)


async def test_the_wheel_shows_the_rest_of_the_screen_before_it_scrolls_the_page():
    async with shown() as (stage, app, _):
        app.pane.drive(stage)
        router(app).route([Mouse(65, 9.5, 9.5)] * 10)
        await find(app, "Invoice 33")
        assert stage.actions == []
        router(app).route([Mouse(65, 9.5, 9.5)])
        assert [type(action) for action in stage.actions] == [Wheel]


async def test_drawn_tabs_the_address_and_a_dialogs_buttons_press_their_keys():
    tabs = {"tabs": ("Due", "Mail"), "tab": 0}
    async with shown(frame(text_of(**tabs))) as (stage, app, _):
        app.pane.drive(stage)
        click(app, *await find(app, "2 Mail"))
        click(app, *await find(app, "shop.test"))
        stage.show(frame(text_of(**tabs, dialog=Dialog("prompt", "How many?", "shop.test"))))
        await find(app, "How many?")
        click(app, *await find(app, "Pay 09"))
        router(app).route([Key(b"7")])
        await find(app, "> 7")
        click(app, *await find(app, "Cancel"))
        click(app, *await find(app, "OK"))
        assert not any(isinstance(action, PointerButton) for action in stage.actions)
        chords = [action.keys for action in stage.actions if isinstance(action, Chord)]
        assert chords == [("Control", "2"), ("Control", "l"), ("Escape",), ("Enter",)]


@pytest.mark.parametrize("driving", [False, True])
async def test_a_drag_selects_and_copies(driving):
    async with shown() as (stage, app, pilot):
        start, (x, y) = await find(app, "01"), await find(app, "Pay 02")
        if driving:
            app.pane.drive(stage)
            router(app).route([Mouse(0, *start), Mouse(32, x + 2, y), Mouse(0, x + 2, y, released=True)])
        else:
            await pilot.mouse_down(offset=start)
            await pilot.hover(offset=(x + 2, y))
            await pilot.mouse_up(offset=(x + 2, y))
        assert app.clipboard == "01\tPay 01\nInvoice 02\tPay"
        await eventually(lambda: app.style_at(x - 1, y - 1).reverse)


async def test_with_no_selection_all_the_text_is_copied_even_that_out_of_sight():
    async with shown() as (_, app, pilot):
        await pilot.press("y")
        assert app.clipboard == "\n".join(f"Invoice {n:02}\tPay {n:02}" for n in range(34))


async def test_recognised_text_is_marked():
    words = (Words((20, 100, 40, 11), "Save"), Words((66, 102, 14, 9), "as"))
    async with shown(frame(ScreenText(recognised=words))) as (_, app, _):
        x, y = await find(app, "Save as")
        assert app.style_at(x - 1, y - 1).italic and "recognised" in app.text()[0]


def day_with_text():
    scene = busy_day(desktop="live")
    scene.watch_desktop = lambda _, listener: listener(frame()) or (lambda: None)
    return scene


async def test_text_takes_the_shells_room_only_while_the_desktop_is_the_tab_in_use(paths):
    async with seated(paths, day_with_text(), size=(200, 50), computer="desk") as seat:
        await seat.see("npm test", "✗ totals", "Invoice 00")
        await seat.click("Invoice 00")
        await seat.gone("✗ totals")
        await seat.see("Invoice 33", "Computers")
        await seat.press("left_square_bracket", "left_square_bracket")
        await seat.see("✗ totals", "Invoice 00")


@pytest.mark.parametrize("damaged", [False, True])
async def test_a_held_click_shows_its_words_and_its_place_at_80_by_24(paths, damaged):
    scene = day_with_text()
    blobs = {"picture": BLANK, "text": b"{[" if damaged else msgspec.json.encode(text_of())}

    async def blob(id):
        return blobs[id]

    scene.blob = blob
    said = 'click link "Pay 30"\nAround it: Invoice 30 Pay 30\nOn https://shop.test/due'
    mark = Mark("click", ((430, 708),), (400, 700, 60, 16))
    preview = Preview(text=said, picture="picture", mark=mark, picture_text="text")
    id = scene.called("desk", "compute_computer", "click", "running")
    held = Approval(
        id, "desk", "desk_compute_computer", "claude", "click", {}, "ask", scene.time + 60, preview
    )
    scene.play(ev.CallHeld(held))
    async with seated(paths, scene, size=(80, 24), computer="desk") as seat:
        await seat.press("a")
        picture = ["▀"] if damaged else ["Invoice 27", "▸Pay 30◂", "Invoice 33"]
        await seat.see(*said.split("\n"), *picture, "y approve")
