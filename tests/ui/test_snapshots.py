"""Pictures of the main screens. After a change that is meant: pytest tests/ui --snapshot-update"""

import time

import pytest

from jumpseat.ui.app import JumpseatApp
from jumpseat.ui.live.screen import LiveScreen
from jumpseat.ui.workspace import hints
from support.scene import Scene, busy_day, hold
from support.seated import Seated


@pytest.fixture(autouse=True)
def same_everywhere():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(hints, "_command", lambda: "jumpseat")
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


@pytest.mark.parametrize(
    ("scene", "theme", "size", "keys", "texts"),
    [
        pytest.param(first_run, "jumpseat", (80, 24), [], ["No agent"], id="first_run"),
        pytest.param(busy_day, "jumpseat", (80, 24), [], ["totals"], id="watching"),
        pytest.param(held, "jumpseat", (80, 24), ["a"], ["y approve", "totals"], id="held_call"),
        pytest.param(busy_day, "light", (80, 24), ["w"], ["totals", "Password", "enter open"], id="wall"),
        pytest.param(busy_day, "light", (140, 36), [*"PPP", "enter"], ["Diff", "y copy"], id="details"),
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
