"""A desktop whose sandbox serves the shop and any other page, shared by the tests of one file."""

import itertools
import re
from pathlib import Path

import pytest_asyncio

from jumpseat import settings_file
from support import shop
from support.desktop import shared_desk
from support.waiting import eventually

SITE, OTHER_SITE = "http://127.0.0.1:8000", "http://localhost:8000"
_numbers = itertools.count(1)


class Browsing:
    def __init__(self, desk):
        self.desk, self.hub, self.agent = desk, desk.hub, desk.agent

    async def put(self, html):
        """Returns the page's path on either site."""
        name = f"page-{next(_numbers)}.html"
        await self.desk.write(
            name, f'<!doctype html><meta charset=utf-8><body style="font:14px sans-serif">{html}'
        )
        return f"/{name}"

    async def show(self, html):
        return await self.desk.open(SITE + await self.put(html))

    async def do(self, action, **arguments):
        return await self.agent.ok("compute_computer", action=action, **arguments)

    async def refused(self, action, **arguments):
        return await self.agent.error("compute_computer", action=action, **arguments)

    async def read(self, **arguments):
        return (await self.do("read", **arguments))["text"]

    async def ref(self, words):
        """The first ref on the first line that has these words."""
        return re.search(r"\[(e\d+)\]", await self.read(query=words))[1]

    async def seen(self, holds):
        """The text that a viewer is given, once something holds of it."""
        last = None

        async def check():
            nonlocal last
            last = (await self.desk.desktop.picture()).text
            return last is not None and holds(last) and last

        return await eventually(check, lambda: last)

    async def words(self, *wanted):
        """The stretches in view by their text, once all of `wanted` are among them."""
        text = await self.seen(lambda text: {*wanted} <= {each.text for each in text.words})
        return {each.text: each for each in text.words}

    async def hold(self, tool, access="ask"):
        settings_file.set_value(self.hub.paths, f"approval.{tool}", access)
        await self.hub.settings.reload()

    @property
    def last_call(self):
        return next(entry for entry in reversed(self.hub.state.log.values()) if entry.kind == "call")


def middle(words):
    left, top, width, height = words.box
    return {"x": left + width // 2, "y": top + height // 2}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shop_desk():
    async with shared_desk() as desk:
        script = await desk.write("shop.py", Path(shop.__file__).read_text())
        await desk.sh(f"python3 {script} 8000 >said 2>&1 &")
        await eventually(lambda: desk.sh("grep listening said"))
        yield desk


@pytest_asyncio.fixture(loop_scope="module")
async def web(shop_desk):
    """It leaves one tab, and no dialog, rule or takeover."""
    yield Browsing(shop_desk)
    hub = shop_desk.hub
    hub.paths.settings.unlink(missing_ok=True)
    await hub.settings.reload()
    if hub.state.takeovers:
        await hub.takeovers.hand_back(shop_desk.computer)
    browser = shop_desk.desktop.display and shop_desk.desktop.display.browser
    if browser and (tabs := browser.tabs):
        old = list(tabs.all)
        await tabs.devtools.ask(dict, "Target.createTarget", url="about:blank")
        for id in old:
            await tabs.devtools.ask(dict, "Target.closeTarget", targetId=id)
        await eventually(lambda: tabs.all.keys().isdisjoint(old))
        browser.effects.take(shop_desk.agent.actor)
