"""A call's details while more becomes known of the call."""

import asyncio

from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import PageEffect
from jumpseat.providers.local import LocalSpec
from support.seated import seated


async def test_effects_appear_after_the_call_has_ended_but_not_from_a_private_takeover(hub, agent, live):
    await hub.computers.add(LocalSpec(name="box", prefix=""))
    await agent.ok("compute_exec", command="echo done")
    [id] = hub.state.log

    def affect(text):
        hub.bus.publish(ev.PageAffected(id, "box", (PageEffect("console_error", text),)))

    async with seated(hub.paths) as seat:
        await seat.see("Exit status")
        affect("total is undefined")
        await seat.see("Console errors", "total is undefined")
    await live.request(rq.Take("box", private=True))
    affect("wrong password hunter2")
    await live.request(rq.Release("box"))
    affect("still undefined")
    assert [effect.text for effect in (await live.call(id)).effects] == [
        "total is undefined",
        "still undefined",
    ]
    assert b"hunter2" not in (hub.bus.journal.folder / "events.jsonl").read_bytes()


async def test_a_command_that_fails_while_it_is_watched_turns_to_its_errors(hub, local, agent, tmp_path):
    go = tmp_path / "go"
    command = f"seq 200; until [ -e {go} ]; do sleep 0.02; done; echo no' 'rule >&2; exit 2"
    async with seated(hub.paths, computer="box") as seat:
        call = asyncio.create_task(agent.call("compute_exec", command=command))
        await seat.see("199")
        go.touch()
        await call
        await seat.see("Errors", "no rule")
