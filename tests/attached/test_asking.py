"""A server's questions to the person, and signing in to one."""

import asyncio
import json
import shlex
import sys

import httpx
import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.protocol.attached import GetTrace
from jumpseat.protocol.records import DECLINED
from jumpseat.protocol.requests import Answer, StartCall, Take
from jumpseat.providers.mcp import McpSpec
from support import talkative
from support.authorisation import authorisation
from support.seated import seated
from support.waiting import eventually

TALK = McpSpec(name="talk", prefix="t_", mcp_command=talkative.COMMAND)
FIELDS = {"city": {"type": "string", "title": "Where to"}, "seats": {"type": "integer", "default": 2}}
FORM = {
    "message": "Book [b]a trip[/b]?",
    "requestedSchema": {"type": "object", "properties": FIELDS, "required": ["city"]},
}


async def question_of(hub):
    return await eventually(lambda: next(iter(hub.state.questions.values()), None))


async def received(call):
    """What the server got for an answer."""
    return json.loads((await call.ended).sent.content[0]["text"])


@pytest.mark.parametrize("flag", ["", " --modern"])
async def test_a_form_waits_for_the_tui_and_is_answered_there(hub, agent, flag):
    await hub.computers.add(replace(TALK, mcp_command=talkative.COMMAND + flag))
    call = hub.pipeline.start(agent.actor, "t_ask", FORM)
    await question_of(hub)
    async with seated(hub.paths, size=(80, 30)) as seat:
        await seat.see("talk asks", "Book [b]a trip[/b]?", "Where to")
        await seat.press("enter", "ctrl+s")
        await seat.see("This is required.")
        await seat.type("12\n")
        answer = {"action": "accept", "content": {"city": "12", "seats": 2}}
        assert await received(call) == answer | ({"state": "s"} if flag else {})
        for key, action in (("ctrl+d", "decline"), ("escape", "cancel")):
            await seat.gone("talk asks")
            call = hub.pipeline.start(agent.actor, "t_ask", FORM)
            await seat.see("talk asks", "Where to")
            await seat.press(key)
            assert (await received(call))["action"] == action


async def test_a_link_is_shown_whole_and_only_the_web_is_opened(hub, agent, monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    await hub.computers.add(TALK)
    asked = {"mode": "url", "message": "Pay here.", "url": "https://pay.test/1", "elicitationId": "1"}
    async with seated(hub.paths) as seat:
        call = hub.pipeline.start(agent.actor, "t_ask", asked)
        await seat.see("Pay here.", "Open https://pay.test/1 in your browser?")
        await seat.press("y")
        assert await received(call) == {"action": "accept"}
    refused = await received(hub.pipeline.start(agent.actor, "t_ask", {**asked, "url": "file:///etc/passwd"}))
    assert "only http" in refused["message"]


async def test_a_question_ends_with_its_call_or_its_time(hub, agent, configure):
    computer = await hub.computers.add(TALK)
    call = hub.pipeline.start(agent.actor, "t_ask", FORM)
    await question_of(hub)
    hub.pipeline.stop(call.id)
    await eventually(lambda: not hub.state.questions)
    await computer.restart()
    await configure("approval_timeout_seconds", 0.1)
    assert await received(hub.pipeline.start(agent.actor, "t_ask", FORM)) == {"action": "cancel"}


async def test_a_question_in_a_private_takeover_is_not_recorded(hub, live):
    await hub.computers.add(TALK)
    await live.request(Take("talk", private=True))
    await live.request(StartCall("t_ask", FORM))
    assert (await question_of(hub)).text == FORM["message"]
    await hub.bus.journal.flush()
    events = (hub.bus.journal.folder / "events.jsonl").read_text()
    assert '"question"' in events and "trip" not in events and "Where to" not in events


async def sign_in(hub):
    async with httpx.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get((await question_of(hub)).link)


async def test_signing_in_is_kept_renewed_masked_and_forgotten(hub, agent, live):
    async with authorisation() as server:
        adding = asyncio.create_task(
            hub.computers.add(McpSpec(name="g", prefix="g_", mcp_url=f"{server.url}/mcp"))
        )
        await sign_in(hub)
        computer = await adding
        [token] = server.tokens
        assert (await agent.call("g_whoami")).content[0]["text"] == f"You sent Bearer {token}"
        assert token not in str(await live.request(GetTrace("g"))) and not hub.state.questions
        assert (computer.folder / "oauth.sqlite3").stat().st_mode & 0o077 == 0

        server.tokens.clear()
        await computer.restart()
        assert server.grants == ["authorization_code", "refresh_token"]

        server.tokens.clear()
        server.refresh_tokens.clear()
        call = hub.pipeline.start(agent.actor, "g_whoami", {})
        await sign_in(hub)
        assert not (await call.ended).sent.is_error
        await hub.computers.remove(computer)
        assert not computer.folder.exists()


@pytest.mark.parametrize("who", ["person", "server"])
async def test_a_refused_sign_in_says_so(hub, live, who):
    async with authorisation() as server:
        server.agrees = False
        adding = asyncio.create_task(
            hub.computers.add(McpSpec(name="g", prefix="g_", mcp_url=f"{server.url}/mcp"))
        )
        await (
            sign_in(hub) if who == "server" else live.request(Answer((await question_of(hub)).id, DECLINED))
        )
        with pytest.raises(JumpseatError, match="could not be signed in to"):
            await adding


async def test_add_opens_the_browser_and_a_wrong_header_does_not(cli, home):
    browser = home / "browser"
    fetch = "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
    browser.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", fetch])} "$1"\n')
    browser.chmod(0o700)
    cli.env["BROWSER"] = str(browser)
    async with authorisation() as server:
        words = ("computer", "add", "g", "--mcp", f"{server.url}/mcp")
        wrong = await asyncio.to_thread(cli.run, *words, "--header", "Authorization: Bearer stale", status=1)
        assert "401" in wrong.stderr and not server.grants
        done = await asyncio.to_thread(cli.run, *words)
        assert "sign in" in done.stderr and "g is ready" in done.stdout
