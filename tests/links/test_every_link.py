"""What holds for a link of any kind: privacy, the person's reserve, and a life by the wall clock."""

import asyncio
import time
from types import SimpleNamespace

import httpx
import pytest

from jumpseat.endpoints import viewer as web
from jumpseat.links import router
from jumpseat.links import server as links
from jumpseat.protocol import requests as rq
from support.desktop import Desk


@pytest.fixture
async def desk(hub):
    desk = await Desk.add(hub, screen=(400, 300))
    await desk.write("f", "text")
    return desk


@pytest.mark.parametrize("hands_back", [False, True])
async def test_a_new_kind_of_link_sends_nothing_once_a_takeover_is_private(hub, local, browser, hands_back):
    go_on, streaming = asyncio.Event(), []

    async def stream(send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"public", "more_body": True})
        await go_on.wait()
        await send({"type": "http.response.body", "body": b"secret"})

    async def careless(scope, receive, send):
        streaming.append(asyncio.create_task(stream(send)))
        try:
            await asyncio.wait(streaming)
        finally:
            await asyncio.wait(streaming)

    url = await hub.links.publish(careless, computer=local, expires_in=600)
    async with browser.stream("GET", url) as response:
        pieces = response.aiter_raw()
        assert await anext(pieces) == b"public"
        hub.takeovers.take(local, private=True)
        assert (await browser.get(url)).status_code == 423
        if hands_back:
            await hub.takeovers.hand_back(local)
        go_on.set()
        with pytest.raises(httpx.RemoteProtocolError):
            await anext(pieces)
    assert isinstance(streaming[0].exception(), ConnectionAbortedError)


async def test_a_person_gets_every_kind_of_link_when_agents_have_used_all_theirs(
    desk, live, browser, monkeypatch
):
    monkeypatch.setattr(links, "MAX_PREVIEW_PORTS", 1)
    await desk.agent.ok("compute_preview", port=8000)
    assert "previews" in (await desk.agent.error("compute_preview", port=8000))["message"]
    for _ in range(255):
        await desk.agent.ok("compute_download", path="f")
    assert "256 links" in (await desk.agent.error("compute_download", path="f"))["message"]

    assert (await browser.get(await live.request(rq.DesktopLink("box")))).status_code == 200
    download = await live.request(rq.CallTool("compute_download", {"path": "f"}))
    assert (await browser.get(download.structured["url"])).text == "text"
    assert not (await live.request(rq.CallTool("compute_preview", {"port": 8000}))).is_error
    assert (await desk.agent.error("compute_computer", action="vnc_url"))["code"] == "limit_exceeded"


async def test_after_a_suspend_new_links_are_live_and_old_ones_make_room(desk, live, browser, monkeypatch):
    async def ask():
        agents = await desk.agent.ok("compute_computer", action="vnc_url")
        assert agents["expires_in_seconds"] > 3000
        return [agents["url"], await live.request(rq.DesktopLink("box"))]

    monkeypatch.setattr(links, "MAX_LINKS", 1)
    before = await ask()
    later = SimpleNamespace(time=lambda: time.time() + 7200, monotonic=time.monotonic)
    for module in (web, links, router):
        monkeypatch.setattr(module, "time", later)
    after = await ask()
    assert [(await browser.get(url)).status_code for url in before + after] == [410, 410, 200, 200]
