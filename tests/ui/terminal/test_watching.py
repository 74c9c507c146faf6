"""What a person sees of a shell, and does with it, without driving it."""

from contextlib import asynccontextmanager

from rich.color import ColorType
from rich.terminal_theme import TerminalTheme
from textual.screen import Screen

from jumpseat.protocol.screen import Row, ScreenUpdate, Span
from jumpseat.ui.terminal.pane import TerminalPane
from support.panes import Host, Stage
from support.waiting import eventually

NUMBERED = "".join(f"\x1b[3{n % 7 + 1}mline {n}\x1b[m\r\n" for n in range(300))


@asynccontextmanager
async def watching(text, *, shell=(40, 10), pane=(40, 10), compact=False, **options):
    stage = Stage(*shell)
    stage.print(text)
    app = Host(TerminalPane(stage, "sh-1", compact=compact), **options)
    async with app.run_test(size=(pane[0] + 2, pane[1] + 2)) as pilot:
        await eventually(lambda: any(app.text()))
        yield stage, app, pilot
    assert stage.sent == []


async def shows(app, y, start):
    await eventually(lambda: app.text()[y].startswith(start), app.text)


async def test_colours_and_attributes_are_drawn_with_the_themes_palette():
    text = "\x1b[31ma\x1b[0;1;4;48;2;1;2;3mb\x1b[0;38;5;196mc\x1b[0;8msecret\x1b[m中e\u0301!"
    async with watching(text) as (_, app, _):
        app.ansi_theme_dark = TerminalTheme((0, 0, 0), (9, 9, 9), [(n, 50, 60) for n in range(8)])
        await eventually(lambda: app.style_at(0, 0).color.triplet == (1, 50, 60))
        assert app.text()[0] == "abc      中e\u0301!"
        second = app.style_at(1, 0)
        assert (second.bold, second.underline, second.bgcolor.triplet) == (True, True, (1, 2, 3))
        assert app.style_at(2, 0).color.triplet == (255, 0, 0)
        assert [x for x in (12, 13, 14) if app.style_at(x, 0).reverse] == [13]


async def test_the_terminals_own_palette_is_left_to_the_terminal():
    async with watching("\x1b[32mgreen", ansi_color=True) as (_, app, _):
        colour = app.style_at(0, 0).color
        assert (colour.type, colour.number) == (ColorType.STANDARD, 2)


async def test_no_color_leaves_none(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with watching("\x1b[1;32;41mgreen", ansi_color=True) as (_, app, _):
        style = app.style_at(0, 0)
        assert style.bold and style.color.is_default and style.bgcolor.is_default


async def test_a_control_character_from_a_source_is_never_written():
    async with watching("x") as (stage, app, _):
        (listener,) = stage.viewers
        listener(ScreenUpdate(40, 10, {0: Row((Span("\x1b]0;t\x07\x9b\n[b]", 11),))}, (0, 1)))
        await shows(app, 0, "␛]0;t␇\ufffd⏎[b]")


async def test_only_changed_rows_are_drawn_again():
    async with watching("a\r\nb\r\nc") as (stage, app, _):
        await app.pane.wait_for_refresh()
        drawn, render_line = [], app.pane.render_line
        app.pane.render_line = lambda y: drawn.append(y) or render_line(y)
        stage.print("d")
        await shows(app, 2, "cd")
        assert set(drawn) == {2}


async def test_a_smaller_pane_follows_the_cursor_and_can_pan():
    grid = "".join(f"\x1b[{y + 1};1H{y:<35}east{y}" for y in range(30))
    async with watching(grid + "\x1b[H", shell=(80, 30), pane=(30, 5)) as (stage, app, pilot):
        await shows(app, 0, "0")
        stage.print("\x1b[20;60H")
        await shows(app, 4, "     east19")
        await pilot.press("h", "left", "h", "h", "up")
        await shows(app, 0, "14")
        stage.print("\x1b[30;1H")
        stage.print("\x1b[15;4Hstill\x1b[30;1H")
        await eventually(lambda: app.text()[0] == "14 still", app.text)
        await pilot.press("end")
        await shows(app, 4, "29")


async def test_scrollback_keeps_its_colours_and_its_place_while_output_arrives():
    async with watching(NUMBERED) as (stage, app, pilot):
        await pilot.press("pageup", "k")
        await shows(app, 0, "line 281")
        assert "10 lines back" in app.text()[-1]
        stage.print(NUMBERED)
        await eventually(lambda: "310 lines back" in app.text()[-1])
        assert app.text()[0] == "line 281"
        await pilot.press("g")
        await shows(app, 0, "line 0")
        assert app.style_at(0, 0).color == app.style_at(0, 7).color != app.style_at(0, 1).color
        await pilot.press("G")
        await shows(app, 8, "line 299")


async def test_cleared_scrollback_is_no_longer_shown():
    async with watching(NUMBERED) as (stage, app, pilot):
        await pilot.press("g")
        await shows(app, 0, "line 0")
        stage.print("\x1b[H\x1b[2J\x1b[3Jfresh")
        await shows(app, 0, "fresh")
        assert "line" not in "".join(app.text())


async def test_search_starts_at_the_newest_match_and_steps_through_them():
    async with watching(NUMBERED) as (_, app, pilot):
        await pilot.press("slash", *"e 12", "enter")
        await shows(app, 5, "line 129")
        assert "e 12: 11 of 11" in app.text()[-1]
        assert [x for x in range(9) if app.style_at(x, 5).reverse] == [3, 4, 5, 6]
        assert app.style_at(3, 4).underline
        await pilot.press("N")
        await eventually(lambda: app.text()[5] == "line 12")
        await pilot.press("slash", "z", "enter")
        await eventually(lambda: "z: no match" in app.text()[-1])
        await pilot.press("slash", "escape", "escape")
        await shows(app, 8, "line 299")


async def test_dragging_copies_wide_characters_whole_and_joins_wrapped_rows():
    async with watching("one 中文 " + "x" * 30 + " wrapped\r\nnext line") as (_, app, pilot):
        await pilot.mouse_down(offset=(6, 1))
        await pilot.hover(offset=(4, 3))
        await pilot.mouse_up(offset=(4, 3))
        assert await eventually(lambda: app.clipboard) == "中文 " + "x" * 30 + " wrapped\nnext"
        assert app.style_at(0, 2).reverse and not app.style_at(4, 2).reverse


async def test_a_double_click_copies_a_path():
    async with watching("中 see /tmp/a-b.txt, then") as (_, app, pilot):
        await pilot.double_click(offset=(12, 1))
        assert await eventually(lambda: app.clipboard) == "/tmp/a-b.txt"


async def test_lines_are_selected_and_copied_by_keyboard_beyond_what_is_shown():
    async with watching(NUMBERED * 3) as (_, app, pilot):
        await pilot.press("v", "k", "k", "v", "g", "y")
        expected = [f"line {n % 300}" for n in range(899)]
        assert (await eventually(lambda: app.clipboard)).split("\n") == expected


async def test_it_watches_only_while_it_can_be_seen():
    async with watching("before") as (stage, app, _):
        app.pane.display = False
        await eventually(lambda: not stage.viewers)
        stage.print(" after")
        app.pane.display = True
        await shows(app, 0, "before after")
        await app.push_screen(Screen())
        await eventually(lambda: not stage.viewers)
        await app.pop_screen()
        await eventually(lambda: stage.viewers)
        await app.pane.remove()
        assert not stage.viewers


async def test_a_tile_shows_the_newest_lines_and_takes_no_focus():
    async with watching(NUMBERED + "$", pane=(12, 3), compact=True) as (_, app, _):
        assert app.text() == ["line 298", "line 299", "$"]
        assert app.focused is None


async def test_old_lines_that_are_wider_than_the_shell_can_be_panned():
    async with watching("x" * 40 + " far\r\n", shell=(60, 10)) as (stage, app, pilot):
        for _ in range(3000):
            stage.emulator.feed("line\r\n")
        stage.emulator.resize(40, 10)
        stage.print("")
        await pilot.press("g")
        await shows(app, 0, "xxx")
        await pilot.press("l")
        await shows(app, 0, "x" * 36 + " far")
