"""compute_target: listing, opening, and calling for a person."""

import asyncio

from jumpseat.protocol import requests as rq
from support.fixtures import Agent
from support.waiting import eventually


async def test_the_default_sandbox_is_listed_and_made_at_first_use(agent, sandbox_spec):
    listed = await agent.ok("compute_target", op="list")
    assert listed["count"] == 1
    assert (
        listed["targets"][0].items()
        >= {"target": "sandbox", "prefix": "sandbox_", "status": "stopped"}.items()
    )
    await agent.ok("compute_shell", op="list")
    assert (await agent.ok("compute_target"))["targets"][0]["status"] == "ready"


async def test_opening_a_sandbox_twice_gives_the_same_one(hub, agent, sandbox_spec):
    name = "a-rather-long-name-for-a-prefix"
    for _ in range(2):
        opened = await agent.ok("compute_target", op="open", kind="sandbox", name=name)
        assert opened["targets"][0]["prefix"] == "a-rather-long-n_"
    second = await agent.ok("compute_target", op="open", name=name + "-2")
    assert second["targets"][0]["prefix"] == "a-rather-lo2_"
    assert len(hub.state.computers) == 3


async def test_local_is_refused_and_a_limited_agent_opens_nothing(hub, agent):
    assert (await agent.error("compute_target", op="open", kind="local"))["code"] == "permission_denied"
    limited = Agent(hub, "limited", computers=("sandbox",))
    assert (await limited.error("compute_target", op="open", name="more"))["code"] == "permission_denied"
    assert list(hub.state.computers) == ["sandbox"]


async def test_ssh_waits_for_a_person_whatever_the_broad_rules_allow(hub, agent, live, configure):
    await configure("approval.compute_target", "allow")
    await configure("approval_rules", [{"access": "allow", "command": "*"}])
    call = asyncio.create_task(
        agent.error("compute_target", op="open", kind="ssh", host="box", username="me")
    )
    (held,) = (await eventually(lambda: hub.state.approvals)).values()
    assert held.preview.text == "ssh me@box"
    await live.request(rq.Decide(held.id, False, reason="not that host"))
    assert "not that host" in (await call)["message"]
    assert list(hub.state.computers) == ["sandbox"]


async def test_ask_calls_a_person_and_wait_ends_with_their_note(hub, local, agent, live):
    await agent.ok("compute_target", op="ask", reason="Please sign in")
    assert hub.state.attention("box", 0) == "asks you"
    assert (await agent.ok("compute_target", op="wait", wait_seconds=0))["status"] == "waiting"
    waiting = asyncio.create_task(agent.call("compute_target", op="wait"))
    await live.request(rq.Take("box", private=True))
    await agent.ok("compute_target")
    assert not waiting.done()
    await live.request(rq.Release("box", note="Signed in"))
    result = await waiting
    assert result.structured["status"] == "ready"
    assert "Their note: Signed in" in result.content[1]["text"]
    assert not hub.state.asks


async def test_a_person_can_answer_without_taking_over(local, agent, live):
    await agent.ok("compute_target", op="ask", reason="Red or blue?")
    waiting = asyncio.create_task(agent.call("compute_target", op="wait", target="box"))
    await live.request(rq.AnswerHelp("box", "Blue"))
    assert "Blue" in (await waiting).content[1]["text"]
