"""What the page says when its link or its daemon fails it, and how it comes back."""

import socket
import time
from types import SimpleNamespace

import psutil
import pytest
import pytest_asyncio

from jumpseat import settings_file
from jumpseat.endpoints import viewer
from jumpseat.endpoints.viewer import app
from jumpseat.links import server as links
from jumpseat.protocol import requests as rq
from support.desktop import desktop_spec, shared_desk, stopped
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(loop_scope="module")
async def spare():
    """A desk that the test may end. Its desktop is off."""
    async with shared_desk() as desk:
        yield desk


async def link_to(desk, for_person=True):
    return (await desk.hub.viewer.link(desk.computer, for_person=for_person))[0]


async def test_it_warns_before_a_link_expires(spare, browser, monkeypatch):
    monkeypatch.setattr(viewer, "LINK_SECONDS", 290)
    url = await link_to(spare, for_person=False)
    async with browser.tab(url) as tab:
        await tab.says("This link expires in 5 minutes", "ask the agent for a new link")


async def test_each_end_of_a_link_has_its_own_words(spare, browser):
    async def change_settings():
        settings_file.set_value(spare.hub.paths, "links.host", "localhost")
        await spare.hub.settings.reload()

    async def expire():
        """As after a suspend, of which the daemon learns when it next makes a link."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(links, "time", SimpleNamespace(time=lambda: time.time() + 7200))
            await link_to(spare, for_person=False)

    endings = {
        "This link has expired": (expire, "press o", "stays private until you hand it back"),
        "The computer was stopped": (spare.computer.stop, "Once it runs again, press o"),
        "The settings for links changed": (change_settings, "That ended this link"),
    }
    for headline, (end, *steps) in endings.items():
        await spare.computer.ready()
        async with browser.tab(await link_to(spare)) as tab:
            await tab.click("take" if spare.computer.control.is_private else "private")
            await tab.says("You have private control")
            await end()
            await tab.says(headline, *steps)
            assert await tab.buttons() == ["Actual size"]


async def test_a_page_that_finds_no_room_connects_once_there_is(spare, browser, monkeypatch):
    monkeypatch.setattr(app, "MAX_VIEWERS", 0)
    async with browser.tab(await link_to(spare)) as tab:
        await tab.says("too many viewers")
        monkeypatch.undo()
        await tab.says("Watching")


async def test_a_page_that_loses_its_connection_gets_its_control_back(spare, browser):
    async with browser.tab(await link_to(spare)) as tab:
        await tab.click("private")
        await tab.says("You have private control:")
        before = spare.computer.control.takeover
        for connection in list(spare.hub.links._shared._server.server_state.connections):
            connection.transport.abort()
        await eventually(lambda: spare.computer.control.takeover.driver not in (None, before.driver))
        await tab.says("You have private control:")


async def test_a_daemon_that_freezes_dies_restarts_or_stops(cli, browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings_file.set_value(cli.paths, "links.port", free.getsockname()[1])
    cli.run("computer", "add", desktop_spec().name, "--sandbox", "--network", "none")

    def new_link():
        with cli.connect() as connection:
            return connection.request(rq.DesktopLink("box")), psutil.Process(connection.welcome.pid)

    url, daemon = new_link()
    async with browser.tab(url) as tab:
        await tab.click("take")
        await tab.says("You have control")
        with stopped(daemon):
            await tab.says("Jumpseat is not answering")
            assert await tab.buttons() == ["Actual size"]
        await tab.says("You have control")
        daemon.kill()
        await tab.says("Jumpseat cannot be reached", "keeps trying")
        url, _ = new_link()
        await tab.says("The daemon has restarted", "press o", "control soon returns")
    async with browser.tab(url) as tab:
        await tab.says("Watching")
        cli.stop()
        await tab.says("The daemon has stopped", "Run jumpseat")
