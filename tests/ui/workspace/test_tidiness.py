"""The screen stays easy to read: in columns, with room for what is in use, and in plain words."""

import re

import pytest

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ComputerInfo
from jumpseat.ui.live.hand_back import PrivateHandBackDialog
from jumpseat.ui.replay.screen import ReplayScreen
from support.recordings import recording
from support.scene import Scene, busy_day
from support.seated import seated
from support.waiting import eventually


def column_of(text, screen):
    (line,) = [line for line in screen.split("\n") if text in line and re.search(r"\d\d:\d\d:\d\d", line)]
    return line.index(text)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_no_name_moves_the_logs_columns(paths, size):
    scene = Scene()
    scene.play(ev.AgentsChanged(("claude",)))
    for name in ("a", "staging-database-in-europe"):
        scene.computer(name)
    scene.called("a", "compute_exec", "first")
    async with seated(paths, scene, size=size) as seat:
        column = column_of("first", await seat.see("first"))
        scene.called("staging-database-in-europe", "compute_write_file", "second")
        scene.called("a", "a_servers_tool_with_a_long_name", "third")
        screen = await seat.see("second", "a_servers_tool_with_a_long_name third")
        assert column_of("first", screen) == column_of("second", screen) == column


async def test_a_narrow_log_names_the_actor_once_there_is_a_second_one(paths):
    scene = Scene()
    scene.play(ev.AgentsChanged(("claude",)))
    scene.computer("box")
    scene.called("box", "compute_exec", "make")
    async with seated(paths, scene, size=(80, 24)) as seat:
        await seat.see("✓ box exec    make")
        scene.play(ev.AgentsChanged(("claude", "codex")))
        scene.actor = "codex"
        scene.called("box", "compute_exec", "ls")
        await seat.see("box exec    claude: make", "box exec    codex: ls")


async def test_a_small_screen_has_a_narrow_list_and_always_the_desktops_tab(paths):
    scene = Scene()
    scene.computer("desk", desktop="off")
    scene.computer("build")
    for number in range(1, 10):
        scene.shell(f"sh-{number}", "desk", "npm run dev -- --port 5173", "$ ")
    scene.called("desk", "compute_exec", "ls")
    async with seated(paths, scene, size=(80, 24), computer="desk") as seat:
        for _ in range(8):
            await seat.press("[")
            assert " desktop " in seat.text()
        assert re.search(r"\d›│ desktop ", await seat.see("sh-1"))
        assert seat.workspace.computers.outer_size.width <= 80 // 4


async def test_a_desktop_in_use_gets_more_room_than_the_shell_beside_it(paths):
    scene = busy_day("live")
    async with seated(paths, scene, size=(200, 50)) as seat:
        tabs = seat.workspace.tab_view
        scene.called("desk", "computer_click", "(1, 2)")
        await eventually(lambda: tabs.side.size.width > 2 * tabs.main.size.width > 0)
        scene.called("desk", "compute_shell", "write sh-2")
        await eventually(lambda: tabs.side.size.width <= tabs.main.size.width + 1)


async def test_a_shell_that_only_runs_gives_way_to_the_call_that_an_agent_makes(paths):
    scene = Scene()
    scene.computer("box")
    scene.shell("sh-1", "box", "bash", "Serving on port 8000")
    async with seated(paths, scene) as seat:
        await seat.see("Serving on port 8000")
        scene.called("box", "compute_exec", "make", arguments={"command": "make"}, result={"stdout": "built"})
        await seat.see("built")
        scene.shell("sh-2", "box", "bash", "Password: ", needs_input="password")
        scene.called("box", "compute_exec", "sleep 1")
        await seat.see("sleep 1", "│Password: ")


async def test_the_footer_has_few_keys_however_wide_it_is(paths):
    async with seated(paths, busy_day(), size=(200, 50)) as seat:
        footer = (await seat.see("r replay", "? help")).rstrip().split("\n")[-1]
        assert len(footer.strip().split("  ")) <= 7


@pytest.mark.parametrize(("desktop", "is_named"), [("none", False), ("off", False), ("live", True)])
def test_a_private_hand_back_speaks_of_a_desktop_only_if_one_runs(desktop, is_named):
    computer = ComputerInfo("box", "sandbox", "box_", "", desktop=desktop, capabilities=("shell",))
    assert ("desktop" in PrivateHandBackDialog.explanation(computer)) is is_named


async def test_a_paused_replay_names_its_session_and_nothing_in_it_is_working(paths, cli):
    async with recording(paths.recordings) as script:
        script.computer("box")
        script.finish(script.start("box"))
        script.wait(1)
        call = script.start("box")
        script.wait(600)
        script.finish(call, "error", "timeout: It took too long.")
    cli.run("sessions", "name", script.folder.name, "slow build")
    async with seated(paths, screen=lambda: ReplayScreen(script.folder)) as seat:
        await seat.see("slow build", "2 calls", "○ idle")
        await seat.press("right")
        await seat.see("● in a call")
        await seat.press("e")
        assert "working" not in await seat.see("slow build  after box exec It took too long.")
        await seat.press("home", "right", "s", "space")
        await seat.see("● working")
