"""Moving about in the workspace, on a scripted source."""

import re

from msgspec.structs import replace
from textual.screen import Screen

from jumpseat.protocol import events as ev
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import actions_on
from jumpseat.ui.workspace.view import Workspace
from jumpseat.ui.workspace.wall import SMALLEST_TILE, grid_for
from support.scene import Scene, busy_day, hold
from support.seated import seated
from support.waiting import eventually


async def test_computers_and_tabs_are_chosen_by_key_or_mouse(paths):
    async with seated(paths, busy_day()) as seat:
        await seat.see("✗ totals")
        await seat.press("[")
        await seat.see(">>> 6 * 7")
        await seat.click("sh-2 bash")
        await seat.see("✗ totals")
        await seat.press("J")
        await seat.see("sh-3 waits for a password")
        await seat.click("prod")
        await seat.see("prod is offline", "Connection refused.")


async def test_the_view_follows_an_agent_that_was_at_work_before_it_opened(paths):
    scene = busy_day()
    async with seated(paths, scene) as seat:
        await seat.see("▸desk")
        scene.called("laptop", "compute_exec", "ls")
        await seat.see("▸laptop")


async def test_the_view_follows_agents_until_the_person_chooses(paths):
    scene = busy_day()
    async with seated(paths, scene) as seat:
        scene.actor = "codex"
        scene.called("build", "compute_exec", "make")
        assert "▸desk" in await seat.see("codex"), "it is still at work"
        scene.time += 10
        scene.called("laptop", "compute_exec", "ls")
        await seat.see("laptop me-  call", "✓ ok in 8 ms")
        scene.called("desk", "compute_shell", "read sh-1")
        await seat.see(">>> 6 * 7")
        await seat.press("J")
        scene.time += 10
        scene.called("desk", "compute_exec", "ls")
        scene.shell("sh-4", "build", "vim", "a new shell")
        await seat.see("a new shell")
        await seat.press("[")
        scene.shell("sh-5", "build", "top", "")
        await seat.see("sh-5", "▸build", "$ sudo make install")


async def test_the_log_is_filtered_and_scoped(paths):
    async with seated(paths, busy_day()) as seat:
        await seat.press("/", *"failed", "enter")
        assert " edit " not in await seat.see("1 of 6", "uptime")
        await seat.press("c")
        await seat.see("No call matches")
        await seat.press("escape")
        assert "uptime" not in await seat.see("5 of 6", " edit ")


async def test_the_log_shows_new_calls_unless_the_person_has_moved(paths):
    scene = Scene()
    scene.computer("box")
    for number in range(5000):
        scene.called("box", "compute_exec", f"job {number}.")
    async with seated(paths, scene) as seat:
        await seat.see("job 4999.")
        await seat.press("g")
        scene.called("box", "compute_exec", "the latest")
        assert "the latest" not in await seat.see("job 0.", "5,000 newer")
        await seat.press("G")
        scene.called("box", "compute_exec", "later still")
        await seat.see("later still")
        await seat.press("/", *"b 7.")
        await seat.see("500 of 5,002")


async def test_details_follow_the_cursor_and_offer_json_and_the_link(paths):
    async with seated(paths, busy_day(), size=(150, 40)) as seat:
        await seat.click("port 8000", times=2)
        await seat.see("open link")
        await seat.press("y")
        assert seat.app.clipboard == "http://127.0.0.1:4100/p/abc"
        await seat.press("P")
        await seat.see("Diff (exact match)")
        await seat.press("v")
        await seat.see('"strategy": "exact"')
        await seat.press("escape")
        await seat.gone('"strategy"')


async def test_panes_zoom_resize_and_adapt(paths):
    async with seated(paths, busy_day("live"), size=(160, 40)) as seat:
        workspace = seat.workspace
        await eventually(lambda: workspace.tab_view.side.size.width)
        height, edge = workspace.log_panel.size.height, workspace.computers.region.right - 1
        await seat.press("ctrl+up")
        await eventually(lambda: workspace.log_panel.size.height == height + 2)
        await seat.pilot.mouse_down(offset=(edge, 8))
        await seat.pilot.hover(offset=(edge + 9, 8))
        await seat.pilot.mouse_up(offset=(edge + 9, 8))
        await eventually(lambda: workspace.computers.region.right == edge + 10)
        await seat.press("z")
        await seat.gone("Computers")
        await seat.press("escape")
        await seat.see("Computers")
        await seat.click("desk")
        await seat.pilot.resize_terminal(50, 16)
        await seat.gone("Computers")
        await eventually(lambda: workspace.focused_section in ("tabs", "calls"))
        await seat.see("sh-2 bash", "desk   edit", "? help")
        await seat.pilot.resize_terminal(8, 3)
        await seat.press("w", "w", "z", "enter")
        seat.raise_failure()


async def test_the_wall_shows_every_computer_and_opens_one(paths):
    async with seated(paths, busy_day()) as seat:
        await seat.press("w")
        await seat.see("✗ totals", "Password:", "laptop", "offline")
        await seat.press("right", "enter")
        await seat.see("Computers", "sh-3 waits for a password")


def test_fifty_tiles_fit_a_large_terminal():
    columns, height = grid_for(50, 200, 47)
    assert -(-50 // columns) * height <= 47
    assert 200 // columns >= SMALLEST_TILE[0]


async def test_markup_and_escapes_show_as_text_everywhere(paths):
    bad, shown = "[/][b]\x1b[2J", "[/][b]␛[2J"
    scene = Scene()
    scene.play(ev.AgentsChanged((bad,)), ev.ProblemChanged("x", bad))
    scene.computer(bad, label=bad)
    scene.shell("sh-1", bad, bad, "")
    scene.called(bad, bad, bad, "error", error=bad, arguments={bad: bad})
    hold(scene, bad, computer=bad)
    async with seated(paths, scene, size=(200, 50)) as seat:
        for keys, expected, times in [
            ([], "Computers", 12),
            (["up", "enter"], "Arguments", 15),
            (["a"], "wants to call", 3),
            (["escape", "ctrl+d"], "Remove it?", 2),
            (["n", "w"], "enter open", 5),
        ]:
            await seat.press(*keys)
            await seat.see(expected)
            await eventually(lambda t=times: seat.text().count(shown) >= t, seat.text)
            assert "\x1b" not in seat.text()


class Replay(Screen):
    def __init__(self, scene):
        super().__init__()
        self.workspace, self.selected = Workspace(scene), []

    def compose(self):
        yield self.workspace
        yield KeyBar()

    def on_call_selected(self, message):
        self.selected.append(message.id)


async def test_without_controls_it_only_shows_and_copes_with_a_seek(paths):
    scene = busy_day()
    hold(scene)
    async with seated(paths, screen=lambda: Replay(scene)) as seat:
        assert "a review" not in await seat.see("HELD", "rm -rf build/")
        assert not [name for name in actions_on(seat.main) if name.startswith(("takeover", "computer"))]
        seat.workspace.show(call="c-1")
        await seat.see("✗ error in 8 ms", "prod  call")
        await seat.press("down")
        await eventually(lambda: seat.main.selected == ["c-2"])

        scene.state = replace(scene.state, shells={}, approvals={}, in_flight={})
        for listener in scene.listeners:
            listener(None, None)
        assert "HELD" not in await seat.see("desk  call")
        assert re.search(r"▸[\d:]+ ✓ .*desk +read ", seat.text()), "the log's cursor stays"


async def test_a_call_for_a_person_leaves_the_desktop_in_view(paths):
    scene = busy_day(desktop="live")
    async with seated(paths, scene, size=(80, 24)) as seat:
        scene.called("desk", "computer_click", "(1, 2)")
        scene.called("desk", "compute_target", 'ask "Sign in"')
        await seat.see('ask "Sign in"', "▀")


async def test_a_command_that_failed_shows_its_status_and_counts_as_failed(paths):
    scene = busy_day()
    id = scene.called("desk", "compute_exec", "make", "running")
    scene.play(ev.CallFinished(id, "ok", 8.0, exit_code=2))
    async with seated(paths, scene) as seat:
        await seat.press("slash", *"failed")
        await seat.see("2 of 7", "! claude   desk   exec    make", "exit 2")


async def test_choosing_a_failed_call_shows_it_in_place_of_the_shell(paths):
    scene = busy_day()
    scene.called("desk", "compute_read_file", "gone.py", "error", error="not_found: It is gone.")
    async with seated(paths, scene) as seat:
        await seat.see("totals")
        await seat.click("gone.py")
        await seat.see("not_found: It is gone.")


async def test_a_thousand_computers_are_filtered_in_the_list_and_paged_on_the_wall(paths):
    scene = Scene()
    for number in range(1000):
        scene.computer(f"pod-{number}", status="error" if number % 400 == 399 else "ready")
    scene.shell("sh-1", "pod-799", "bash", "far down")
    async with seated(paths, scene, size=(80, 24)) as seat:
        seat.workspace.computers.focus()
        await seat.press("slash", *"offline", "enter")
        await seat.see("2 of 1,000", "pod-399", "pod-799")
        assert "pod-0" not in seat.text()
        await seat.press("j")
        await seat.see("far down")
        await seat.press("w")
        await seat.see("pod-399", "far down")
        await seat.press("escape")
        await seat.see("page 40 of 50", "pod-780", "far down")
        await seat.press("pagedown")
        await seat.see("page 41 of 50", "pod-819")
        assert len(seat.workspace.wall.children) == 20
        await seat.press("slash", *"pod-99 !995", "enter", "enter")
        await seat.see("10 of 1,000")
        assert seat.workspace.computer == "pod-99" and seat.workspace.wall is None
