"""What a driven pane makes of the mouse, and how a drive starts and ends."""

from contextlib import asynccontextmanager

import pytest
from textual.screen import ModalScreen

from jumpseat.protocol.requests import ResizeShell
from jumpseat.terminal.keys import Mouse
from jumpseat.ui.terminal.driving import ClickedOutside, HandBack
from jumpseat.ui.terminal.pane import TerminalPane
from jumpseat.ui.terminal.router import router
from jumpseat.ui.terminal.tokens import Key, Paste
from support.panes import Host, Stage
from support.waiting import eventually


@asynccontextmanager
async def shown(text="$"):
    stage = Stage(40, 10)
    stage.print(text)
    app = Host(TerminalPane(stage, "sh-1"))
    async with app.run_test(size=(42, 12)) as pilot:
        await eventually(lambda: any(app.text()))
        yield stage, app, pilot


async def test_the_shell_takes_the_panes_size_only_while_driven():
    async with shown() as (stage, app, pilot):
        app.pane.drive(stage)
        await pilot.resize_terminal(62, 22)
        await eventually(lambda: len(stage.sent) == 2)
        app.pane.stop_driving()
        await pilot.resize_terminal(32, 8)
        await eventually(lambda: app.pane.view.width == 30)
        assert stage.sent == [ResizeShell("sh-1", 40, 10), ResizeShell("sh-1", 60, 20)]


async def test_held_keys_go_to_the_next_drive_unless_they_are_dropped():
    async with shown() as (stage, app, _):
        router(app).hold()
        router(app).route([Key(b"x")])
        router(app).drop()
        router(app).hold()
        router(app).route([Key(b"a"), Paste(b"b\x1d"), Key(b"\x1d"), Key(b"c")])
        app.pane.drive(stage)
        await eventually(lambda: app.heard)
        assert stage.typed == b"ab\x1d"
        assert isinstance(app.heard[0], HandBack) and not app.pane.driving


async def test_a_dialog_that_opens_while_keys_are_held_gets_only_what_is_typed_after_it():
    async with shown() as (_, app, _):
        passed = []
        router(app).to_textual = passed.append
        router(app).hold()
        router(app).route([Key(b"y")])
        await app.push_screen(ModalScreen())
        router(app).route([Key(b"n")])
        assert passed == [Key(b"n")]


@pytest.mark.parametrize(
    "key",
    [b"\x1b[1098::93;5u", b"\x1b[1098;133u", b"\x1b[27;5;1098~", b"\x1b[43::93;5u", b"\x1b[93::61;5u"],
    ids=["Russian", "Russian, with no place", "Russian, from xterm", "German", "Dvorak"],
)
async def test_the_hand_back_key_works_on_other_layouts(key):
    async with shown() as (stage, app, _):
        app.pane.drive(stage)
        others = [Key("ъ".encode()), Key(b"\x1b[61::93;5u")]
        router(app).route([*others, Key(key)])
        await eventually(lambda: app.heard)
        assert stage.typed == b"".join(other.data for other in others)


async def test_the_hand_back_key_can_be_rebound():
    async with shown() as (stage, app, _):
        app.rebound = {"takeover.hand_back": "f12"}
        app.pane.drive(stage)
        router(app).route([Key(b"\x1d"), Key(b"\x1b[24~")])
        await eventually(lambda: app.heard)
        assert stage.typed == b"\x1d"


async def test_a_drag_that_leaves_the_pane_is_clamped_and_a_click_outside_is_told():
    async with shown("$\x1b[?1002;1006h") as (stage, app, _):
        app.pane.drive(stage)
        drag = [Mouse(0, 3.5, 2.5), Mouse(32, 41.5, 0.5), Mouse(0, 41.5, 0.5, released=True)]
        router(app).route([*drag, Mouse(0, 0.5, 5.5), Mouse(0, 0.5, 5.5, released=True)])
        (outside,) = await eventually(lambda: app.heard)
        assert isinstance(outside, ClickedOutside) and (outside.x, outside.y) == (0, 5)
        assert stage.typed == b"\x1b[<0;3;2M\x1b[<32;40;1M\x1b[<0;40;1m"


async def test_a_button_that_is_down_is_released_when_the_drive_ends():
    async with shown("$\x1b[?1000;1006h") as (stage, app, _):
        app.pane.drive(stage)
        router(app).route([Mouse(2, 1.5, 1.5)])
        app.pane.stop_driving()
        assert stage.typed == b"\x1b[<2;1;1M\x1b[<2;1;1m"


async def test_without_mouse_reports_the_mouse_scrolls_and_copies_and_a_key_returns():
    async with shown("".join(f"line {n}\r\n" for n in range(50))) as (stage, app, _):
        app.pane.drive(stage)
        router(app).route([Mouse(64, 5.5, 5.5)])
        await eventually(lambda: app.text()[0] == "line 38")
        router(app).route([Mouse(0, 1.5, 1.5), Mouse(32, 7.5, 1.5), Mouse(0, 7.5, 1.5, released=True)])
        assert await eventually(lambda: app.clipboard) == "line 38"
        router(app).route([Key(b"x")])
        await eventually(lambda: app.text()[0] == "line 41")
        assert stage.typed == b"x"


async def test_the_wheel_works_a_pagers_arrows():
    async with shown("\x1b[?1049;1hpager") as (stage, app, _):
        app.pane.drive(stage)
        router(app).route([Mouse(65, 5.5, 5.5)])
        assert stage.typed == b"\x1bOB" * 3
