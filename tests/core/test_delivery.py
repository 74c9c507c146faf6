"""Results fit their client, and notices go where its model reads them."""

import asyncio
import json
import random
import re

import pytest

from jumpseat.core import clients
from jumpseat.core.clients import CLAUDE_CODE, CODEX, OTHER, SCRIPT
from jumpseat.protocol.requests import Release, Take
from jumpseat.providers.mcp import McpSpec
from support import upstream
from support.fixtures import Agent
from support.mcp import STATELESS, AsyncMcp
from support.waiting import eventually

MODELS = pytest.mark.parametrize("client", [CLAUDE_CODE, CODEX, OTHER], ids=["claude", "codex", "other"])
# Control characters and quotes grow in JSON, and other scripts in UTF-8.
LINES = [f'{number} "東京" \x01\x02\x03\t\\\n' for number in range(1, 4001)]
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"
GATED = f"echo so far; {UNTIL_GO}; echo late"


def agent_of(hub, client):
    agent = Agent(hub)
    agent.actor.client = client
    return agent


def shown(result):
    """What a client that prefers structured content passes on."""
    if result.structured is not None:
        return json.dumps(result.structured, ensure_ascii=False, separators=(",", ":"))
    return "\n".join(block.get("text", "") for block in result.content)


async def fitting(agent, tool, **arguments):
    result = await agent.call(tool, **arguments)
    assert not result.is_error and len(shown(result).encode()) <= agent.actor.client.result_bytes
    return result.structured


@pytest.fixture
async def long_file(local):
    await (await local.target()).write("long.txt", "".join(LINES).encode())


@MODELS
async def test_a_commands_output_fits_and_can_be_paged_whole(hub, long_file, client):
    agent = agent_of(hub, client)
    result = await fitting(agent, "compute_exec", command="cat long.txt; head -n 700 long.txt >&2")
    assert result["stdout"].endswith(LINES[-1]) and result["stderr"].endswith(LINES[699])
    for stream, lines in (("stdout", LINES), ("stderr", LINES[:700])):
        text, page = "", {"next_offset": 0}
        while "next_offset" in page:
            where = {"output_id": result["output_id"], "stream": stream, "offset": page["next_offset"]}
            page = await fitting(agent, "compute_exec", **where)
            text += page[stream]
        assert text == "".join(lines)


@MODELS
async def test_a_file_and_a_search_fit_and_go_on_where_they_stopped(hub, long_file, client):
    agent = agent_of(hub, client)
    text, page = "", {"next_line": 1}
    while "next_line" in page:
        page = await fitting(agent, "compute_read_file", path="long.txt", start_line=page["next_line"])
        text += page["content"]
    assert text == "".join(LINES)
    found, page = [], {"next_offset": 0}
    while "next_offset" in page:
        search = {"pattern": "東京", "path": "long.txt", "output_mode": "content", "limit": 1000}
        page = await fitting(agent, "compute_grep", **search, offset=page["next_offset"])
        found += page["output"].split("\n")
    assert len(found) == len(LINES) and all(map(str.endswith, found, (line[:-1] for line in LINES)))


@MODELS
@pytest.mark.parametrize("lines", [700, 4000])
async def test_a_shells_output_fits_and_can_be_paged_from_where_it_was_cut(hub, long_file, client, lines):
    agent, wanted = agent_of(hub, client), "".join(LINES[:lines]).replace("\n", "\r\n")
    opened = await fitting(
        agent, "compute_shell", op="open", command=f"head -n {lines} long.txt", wait_for="never"
    )
    text, _, rest = opened["output"].partition("\n[")
    assert opened["output"].endswith(wanted[-100:])
    page = {"next_offset": int(re.search(r"offset (\d+)", rest)[1])} if rest else {}
    while "next_offset" in page:
        where = {"session_id": opened["session_id"], "offset": page["next_offset"]}
        page = await fitting(agent, "compute_shell", op="peek", **where)
        text += page["output"]
    assert text == wanted


async def test_a_script_keeps_the_full_sizes(hub, long_file):
    result = await agent_of(hub, SCRIPT).ok("compute_exec", command="cat long.txt; cat long.txt >&2")
    assert len(result["stdout"].encode()) > 23_000 and len(result["stderr"].encode()) > 23_000


@MODELS
async def test_each_notice_comes_once_and_in_order_whatever_the_results(hub, long_file, client):
    agent, dice = agent_of(hub, client), random.Random(1)
    sent = [f"<{n}>" + '"é' * dice.choice([1, 10, 2000, 20_000]) + f"</{n}>" for n in range(25)]
    for text in sent:
        agent.actor.tell(text)
    heard = []
    while agent.actor.notices:
        path = dice.choice(["long.txt", "missing.txt"])
        result = await agent.call("compute_read_file", path=path)
        assert len(shown(result).encode()) <= (client.error_bytes if result.is_error else client.result_bytes)
        notices = result.structured.get("notices", [])
        assert notices == [block["text"] for block in result.content[1:]]
        assert result.is_error or result.structured["content"].startswith(LINES[0])
        assert notices[-1].startswith("More notices wait") == bool(agent.actor.notices)
        heard += [notice for notice in notices if not notice.startswith("More notices wait")]
    assert "".join(heard).replace(" [Continued in the next notice.]", "") == "".join(sent)


@MODELS
async def test_a_long_late_result_keeps_its_end_and_its_paging(hub, local, long_file, client):
    agent = agent_of(hub, client)
    await agent.ok("compute_exec", command=f"{UNTIL_GO}; cat long.txt; echo oops >&2", wait_seconds=0)
    await (await local.target()).write("go", b"")
    await eventually(lambda: agent.actor.notices)
    (notice,) = (await fitting(agent, "compute_read_file", path="long.txt"))["notices"]
    late = json.loads(notice.partition("has finished: ")[2])
    assert late["stdout"].endswith(LINES[-1]) and late["stderr"] == "oops\n" and late["output_id"]


async def test_notices_wait_where_an_unknown_client_may_check_a_closed_schema(hub, home):
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=f"{upstream.COMMAND} --awkward"))
    async with AsyncMcp(home, "--prefixed") as agent:
        assert (await agent.tools())["up_closed"]["outputSchema"] == upstream.CLOSED
        hub.actors.agents[0].tell("News.")
        closed = await agent.call("up_closed")
        assert list(closed["structuredContent"]) == ["pid"] and len(closed["content"]) == 1
        assert (await agent.ok("up_typed"))["notices"] == ["News."]


async def test_a_running_command_shows_its_output_and_can_be_cancelled(hub, box, sleepers):
    agent = agent_of(hub, OTHER)
    id = (await agent.ok("compute_exec", command=f"echo so far; {sleepers.command}", wait_seconds=0))[
        "operation_id"
    ]

    async def so_far():
        return (await agent.ok("compute_exec", operation_id=id, wait_seconds=0.02)).get("output")

    assert await eventually(so_far) == "so far\n"
    await eventually(sleepers.alive)
    stranger = await Agent(hub, "other").error("compute_exec", operation_id=id, cancel=True)
    assert "no operation" in stranger["message"]
    ended = await agent.ok("compute_exec", operation_id=id, cancel=True, wait_seconds=0)
    assert (ended["cause"], ended["stdout"]) == ("signal", "so far\n") and "agent stopped" in ended["note"]
    await eventually(lambda: not sleepers.alive())
    assert await agent.notices() == []


async def test_a_held_call_can_be_cancelled(hub, local, agent, configure):
    await configure("approval.compute_write_file", "ask")
    await configure("approval_wait_seconds", 0)
    held = await agent.ok("compute_write_file", path="a.txt", content="a")
    assert "has not run" in held["note"]
    ended = await agent.error("compute_exec", operation_id=held["operation_id"], cancel=True)
    assert ended["code"] == "cancelled" and not hub.state.approvals


async def test_output_so_far_is_withheld_in_a_private_takeover(hub, agent, local, live):
    call = asyncio.create_task(agent.ok("compute_exec", command=GATED, wait_seconds=3600))
    (running,) = await eventually(lambda: [call for call in hub.pipeline.calls.values() if call.live_output])
    await live.request(Take("box", private=True))
    running.expire()
    assert "output" not in await call
    await live.request(Release("box"))


async def test_no_wait_outlasts_the_clients_timeout(hub, local, live):
    agent = agent_of(hub, clients.recognise("claude-code", timeout_seconds=2))
    id = (await agent.ok("compute_exec", command=GATED, wait_seconds=3600))["operation_id"]
    assert (await agent.ok("compute_exec", operation_id=id, wait_seconds=3600))["operation_id"] == id
    await live.request(Take("box"))
    assert (await agent.ok("compute_target", op="wait", wait_seconds=3600))["status"] == "waiting"


async def test_a_client_that_gives_up_ends_a_command_unless_it_is_a_sandboxs(hub, box):
    agent = agent_of(hub, CODEX)
    request = asyncio.create_task(agent.call("compute_exec", command=GATED))
    (call,) = await eventually(lambda: [call for call in hub.pipeline.calls.values() if call.live_output])
    request.cancel()
    await asyncio.wait([request])
    await (await box.target()).write("go", b"")
    await call.ended
    notices = await agent.notices()
    if box.spec.kind == "sandbox":
        assert "Do not run it again" in notices[0] and "late" in notices[1]
    else:
        assert notices == [] and hub.state.log[call.id].outcome == "cancelled"


async def test_notices_that_a_task_handle_cannot_carry_come_with_its_result(hub, local, home):
    tasks = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
    async with AsyncMcp(home, version=STATELESS, capabilities=tasks) as agent:
        hub.actors.agents[0].tell("News.")
        task = await agent.call("compute_exec", command=GATED, wait_seconds=0)
        await eventually(lambda: hub.pipeline.calls[task["taskId"]].live_output)
        assert (await agent.ok("compute_exec", operation_id=task["taskId"], cancel=True))["notices"] == [
            "News."
        ]
        hub.actors.agents[0].tell("More news.")
        done = await agent.request("tasks/get", taskId=task["taskId"])
        assert done["result"]["structuredContent"]["notices"] == ["More news."]


@pytest.mark.parametrize(
    ("name", "flags", "client"),
    [
        ("claude-code", ["--name", "reviewer"], CLAUDE_CODE),
        ("codex-mcp-client", [], CODEX),
        ("cursor", ["--name", "claude-code"], OTHER),
        ("claude-code", ["--script"], SCRIPT),
    ],
)
async def test_a_client_is_known_by_the_name_that_it_gives(hub, home, name, flags, client):
    async with AsyncMcp(home, *flags, name=name):
        assert hub.actors.agents[0].client == client


async def test_claude_codes_own_lower_limits_are_kept(hub, long_file, home, monkeypatch):
    monkeypatch.setenv("MAX_MCP_OUTPUT_TOKENS", "3000")
    async with AsyncMcp(home, name="claude-code") as agent:
        read = await agent.ok("compute_read_file", path="long.txt")
    assert 4000 < len(json.dumps(read, ensure_ascii=False).encode()) <= 6000


async def test_a_notice_outlasts_a_call_that_is_given_up_after_its_work(hub, local, agent, monkeypatch):
    has_worked, may_end = asyncio.Event(), asyncio.Event()

    async def slow_look(call):
        has_worked.set()
        await may_end.wait()

    monkeypatch.setattr(hub.pipeline.witness, "after", slow_look)
    agent.actor.tell("News.")
    calling = asyncio.create_task(agent.call("compute_write_file", path="a", content=""))
    await has_worked.wait()
    calling.cancel()
    await asyncio.wait([calling])
    may_end.set()
    await eventually(lambda: not hub.pipeline.calls)
    assert await agent.notices() == ["News."]
