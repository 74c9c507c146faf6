import base64
import json
import random

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import methods

from jumpseat import bulk
from jumpseat.core.clients import CLAUDE_CODE
from jumpseat.providers.mcp import McpSpec
from support import upstream
from support.fixtures import Agent
from support.mcp import HANDSHAKE, STATELESS, AsyncMcp
from support.waiting import PATIENCE, eventually

TEXT = "".join(f'row "{number}" é\n' for number in range(200_000))
ROWS = {"rows": [{"number": number} for number in range(30_000)]}
PICTURE = random.Random(0).randbytes(bulk.STEP)
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PICTURE).decode()}
RESULT = {"content": [{"type": "text", "text": TEXT}, IMAGE], "structuredContent": ROWS, "_meta": {"a": 1}}


@pytest.fixture
async def answering(hub, home):
    """Gives the arguments that make `up_echo` answer with a result."""
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=upstream.COMMAND))

    def arguments(result):
        (home / "result.json").write_text(json.dumps(result))
        return {"result_in": str(home / "result.json")}

    return arguments


@pytest.fixture
def checked_at_once(monkeypatch):
    """For each result that the SDK checks and copies in one go, whether it is large."""
    seen, serialize = [], methods.serialize_server_result

    def note(method, version, data, **options):
        seen.append(bulk.is_large(data))
        return serialize(method, version, data, **options)

    monkeypatch.setattr(methods, "serialize_server_result", note)
    return seen


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
async def test_a_large_result_reaches_a_script_and_the_journal_whole(
    hub, home, answering, checked_at_once, version
):
    async with AsyncMcp(home, "--prefixed", "--script", version=version) as script:
        ids = [await script.start("up_echo", **arguments) for arguments in [answering(RESULT), {}] * 2]
        first, small, second, _ = [await script.answer(id) for id in ids]
    assert first == second and small["content"][0]["text"] == "done"
    assert (first["content"], first["structuredContent"]) == (RESULT["content"], ROWS)
    assert {key: value for key, value in first["_meta"].items() if "/" not in key} == {"a": 1}
    assert checked_at_once and not any(checked_at_once)
    recorded = (await hub.bus.journal.call(next(iter(hub.state.log))))[1].result
    assert (recorded.content[0]["text"], recorded.structured) == (TEXT, ROWS)
    assert await hub.bus.journal.blob(recorded.content[1]["blob"]) == PICTURE


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_large_result_arrives_whole_over_http(hub, answering, mode):
    endpoint = await hub.http.open()
    http = httpx2.AsyncClient(
        headers={"authorization": f"Bearer {endpoint.token}"}, trust_env=False, timeout=PATIENCE
    )
    url = f"{endpoint.url}?prefixed&script"
    transport = streamable_http_client(url, http_client=http, max_sse_event_size=2**26)
    async with http, Client(transport, mode=mode) as client:
        result = await client.call_tool("up_echo", answering(RESULT))
    assert (result.content[0].text, result.content[1].data) == (TEXT, IMAGE["data"])
    assert result.structured_content == ROWS


@pytest.mark.parametrize("is_late", [False, True])
async def test_a_model_gets_the_ends_of_a_large_result_and_pages_on(hub, answering, is_late):
    agent = Agent(hub)
    agent.actor.client = CLAUDE_CODE
    call = hub.pipeline.start(agent.actor, "up_echo", answering(RESULT))
    if is_late:
        call.expire()
        hub.operations.adopt(call)
        await eventually(agent.actor.due_notices)
        *_, said, image = (await agent.call("compute_target", op="list")).content
    else:
        said, image = (await call.ended).sent.content
    assert image == IMAGE and len(said["text"]) < CLAUDE_CODE.result_bytes
    assert TEXT[:1000] in said["text"] and said["text"].endswith('{"number":29999}]}')
    page = await agent.ok("compute_exec", output_id=call.id, offset=TEXT.encode().index(b'row "50000"'))
    assert page["stdout"].startswith('row "50000" é\n')


async def test_a_model_is_not_told_twice_what_text_and_structure_both_say(hub, answering):
    agent, text = Agent(hub), json.dumps(ROWS)
    agent.actor.client = CLAUDE_CODE
    result = {"content": [{"type": "text", "text": text}], "structuredContent": ROWS}
    [said] = (await agent.call("up_echo", **answering(result))).content
    assert said["text"].endswith(text[-1000:])


async def test_a_large_result_that_is_not_valid_is_refused(agent, answering):
    result = {"content": [*RESULT["content"], {"type": "text", "text": 1}]}
    assert "not a valid tool result" in (await agent.error("up_echo", **answering(result)))["message"]


async def test_a_large_list_arrives_whole(hub, home, checked_at_once):
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=f"{upstream.COMMAND} --many"))
    async with AsyncMcp(home, "--prefixed") as agent:
        served = [tool for name, tool in (await agent.tools()).items() if name.startswith("up_")]
    assert served == [{**tool, "name": f"up_{tool['name']}"} for tool in upstream.MANY]
    assert checked_at_once and not any(checked_at_once)
