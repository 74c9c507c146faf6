"""Pictures of the main screens. After a change that is meant: pytest tests/ui --snapshot-update"""

import time

import pytest

from jumpseat.protocol.inspect import Finding, Guide, Inspection, Menu, ToolInfo
from jumpseat.ui.app import JumpseatApp
from jumpseat.ui.live.screen import LiveScreen
from jumpseat.ui.replay.screen import ReplayScreen
from jumpseat.ui.workspace import hints
from support.recordings import version_1
from support.scene import Scene, busy_day, hold
from support.seated import Seated
from support.waiting import eventually


@pytest.fixture(autouse=True)
def same_everywhere():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(hints, "own_command", lambda: "jumpseat")
        time.tzset()
        yield
    time.tzset()


def first_run():
    scene = Scene()
    scene.computer("sandbox", status="stopped")
    return scene


def held():
    scene = busy_day()
    hold(scene)
    return scene


def inspected():
    def tool(own_name, origin, access):
        name, schema = f"desk_{own_name}", {"type": "object", "properties": {"path": {"type": "string"}}}
        definition = {"name": name, "description": "Finds text.", "inputSchema": schema}
        return ToolInfo(name, own_name, "desk", origin, "toolbox", access, 140, definition)

    async def answer(request):
        tools = (tool("compute_grep", "built-in", "deny"), tool("desk_find", "forwarded", "allow"))
        finding = Finding("doubled", "warning", "Its prefix is doubled.", "desk_desk_find", "desk")
        return Inspection(tools, "", Menu("", 4096), (Guide("desk", "desk_", "", "desk", ""),), (finding,), 2)

    scene = busy_day()
    scene.request = answer
    return scene


@pytest.mark.parametrize(
    ("scene", "theme", "size", "keys", "texts"),
    [
        pytest.param(first_run, "jumpseat", (80, 24), [], ["No agent"], id="first_run"),
        pytest.param(busy_day, "jumpseat", (80, 24), [], ["totals"], id="watching"),
        pytest.param(held, "jumpseat", (80, 24), ["a"], ["y approve", "totals"], id="held_call"),
        pytest.param(busy_day, "light", (80, 24), ["w"], ["totals", "Password", "enter open"], id="wall"),
        pytest.param(busy_day, "light", (140, 36), [*"PPP", "enter"], ["Diff", "y copy"], id="details"),
        pytest.param(inspected, "jumpseat", (80, 24), ["i"], ["Finds text", "esc back"], id="inspector"),
    ],
)
def test_screen(snap_compare, paths, scene, theme, size, keys, texts):
    async def arrange(pilot):
        seat = Seated(pilot)
        await seat.see("recording", "t take over")
        await seat.press(*keys)
        await seat.see(*texts)

    paths.settings.write_text(f'theme = "{theme}"')
    assert snap_compare(
        JumpseatApp(lambda: LiveScreen(scene()), paths), terminal_size=size, run_before=arrange
    )


def test_replay(snap_compare, paths):
    async def arrange(pilot):
        seat = Seated(pilot)
        await seat.see("8 calls")
        await eventually(lambda: screen.source.index.progress is None)
        await seat.press("e")
        await seat.see("exit 1: cat: Makefile", "Exit status")
        await seat.gone("indexing")
        await screen.painted()

    screen = ReplayScreen(version_1(paths.recordings))
    assert snap_compare(JumpseatApp(lambda: screen, paths), terminal_size=(100, 30), run_before=arrange)
