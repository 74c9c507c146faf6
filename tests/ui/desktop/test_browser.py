"""`o` on a desktop: over ssh, and in a replay."""

import getpass

import httpx
import pytest

from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.requests import DesktopLink
from jumpseat.ui.desktop.pane import DesktopPane
from jumpseat.ui.desktop.tunnel import command_for
from support.fixtures import JUMPSEAT
from support.own_browser import own_browser
from support.panes import Host, Stage, quarters
from support.recordings import version_1
from support.tmux import Tmux
from support.waiting import PATIENCE, eventually

SERVER = f"{getpass.getuser()}@192.0.2.7"


@pytest.fixture(autouse=True)
def over_ssh(monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "TMUX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 22")


async def test_over_ssh_the_link_comes_with_its_tunnels_command(monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222")
    stage = Stage(desktop="live")
    stage.answers[DesktopLink] = link = "http://127.0.0.1:4321/_jumpseat/a/"
    app = Host(DesktopPane(stage, "desk", controls=stage))
    async with app.run_test() as pilot:
        await pilot.press("o")
        (toast,) = await eventually(lambda: list(app._notifications))
        assert toast.message.startswith(link) and app.clipboard == link
        assert toast.message.endswith(f"\nssh -N -L 4321:127.0.0.1:4321 -p 2222 {SERVER}")


@pytest.mark.parametrize(
    ("link", "command"),
    [
        ("http://a1.localhost:8700/x", f"ssh -N -L 8700:127.0.0.1:8700 {SERVER}"),
        ("http://[::1]:8700/x", f"ssh -N -L '8700:[::1]:8700' {SERVER}"),
        ("http://192.0.2.7:8700/x", None),
        ("https://links.example.org/x", None),
        ("http://127.0.0.1:no/x", None),
    ],
)
def test_only_a_link_on_loopback_needs_a_tunnel(link, command):
    assert command_for(link) == command


async def test_a_recorded_frame_opens_at_full_size_and_is_gone_with_the_app():
    stage = Stage(desktop="off")
    stage.frame = Frame(width=1280, height=800, image=quarters())
    app = Host(DesktopPane(stage, "desk"))
    async with httpx.AsyncClient(trust_env=False, timeout=PATIENCE) as client:
        async with app.run_test() as pilot:
            await eventually(lambda: app.pane.check_action("browser", ()))
            await pilot.press("o")
            link = await eventually(lambda: app.clipboard)
            async with own_browser() as browser, browser.tab(link) as tab:
                await tab.expect("[document.images[0]?.width, document.images[0]?.height]", [1280, 800])
            assert (await client.get(f"{link}frame")).content == stage.frame.image
            assert (await client.get(f"{link[:-2]}/frame")).status_code == 404
        with pytest.raises(httpx.TransportError):
            await client.get(link)


def test_in_a_replay_in_tmux_the_tunnel_is_that_of_whoever_attached_last(paths):
    version_1(paths.recordings)
    with Tmux([JUMPSEAT, "replay", "latest"], cols=140, rows=40) as tmux:
        tmux.see("8 calls")
        tmux.run("set-environment", "SSH_CONNECTION", "192.0.2.1 50000 192.0.2.9 22")
        tmux.press("e")
        tmux.see("exit 1")
        tmux.press("e")
        tmux.see("after desk click")
        tmux.type("\x1b[<0;70;10M\x1b[<0;70;10m")  # A click gives the desktop the keys.
        tmux.press("o")
        tmux.see("@192.0.2.9")
