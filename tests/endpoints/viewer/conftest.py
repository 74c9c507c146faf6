"""One desktop that shows a form, and one browser of the person's, for the tests of one file."""

import contextlib

import pytest
import pytest_asyncio

from jumpseat.desktop import pasting
from jumpseat.endpoints.viewer import page_socket
from support.desktop import PAGE, shared_desk
from support.own_browser import own_browser
from support.waiting import PATIENCE

FORM = """<form style="position:fixed;left:0;top:200px" onsubmit="seen.push({type: 'submit'}); return false">
<input id=secret type=password><input id=other value=kept><button>Send</button></form>
<script>addEventListener("input", e => seen.push({type: "input", how: e.inputType}))</script>"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not pass for a silent daemon, or for a program that wants no paste."""
    monkeypatch.setattr(page_socket, "BEAT_SECONDS", PATIENCE)
    monkeypatch.setattr(pasting, "FETCH_SECONDS", PATIENCE)
    monkeypatch.setattr(pasting, "FINISH_SECONDS", PATIENCE)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with own_browser() as browser:
        yield browser


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(browser):
    async with shared_desk(screen=(800, 600)) as desk:
        await desk.show(PAGE + FORM)
        yield desk


@pytest_asyncio.fixture(loop_scope="module")
async def desk(shared):
    await shared.evaluate("secret.value = ''")
    await shared.clear()
    yield shared
    shared.hub.takeovers.pause(shared.hub.computers, False)
    if shared.computer.control.hold:
        await shared.hub.takeovers.hand_back(shared.computer)


@pytest_asyncio.fixture(loop_scope="module")
async def visit(desk, browser):
    """Opens the person's link, or an agent's, in a tab."""
    async with contextlib.AsyncExitStack() as tabs:

        async def visit(*, for_person=True, **options):
            url, _ = await desk.hub.viewer.link(desk.computer, for_person=for_person)
            tab = await tabs.enter_async_context(browser.tab(url, **options))
            await tab.middle_of("screen")
            return tab

        yield visit


@pytest_asyncio.fixture(loop_scope="module")
async def drive(visit):
    """Opens the person's link, and takes over with one of its buttons."""

    async def drive(button="take", **options):
        tab = await visit(**options)
        await (tab.tap if options.get("phone") else tab.click)(button)
        await tab.says("You have")
        return tab

    return drive
