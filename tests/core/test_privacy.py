"""The doors that a private takeover shuts, which a feature passes without knowing of them."""

import asyncio

from jumpseat.core.privacy import NOT_RECORDED
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Message, RunInfo
from jumpseat.tools.files import WriteParams
from support.shells import stored_bytes
from support.waiting import eventually

SECRET = "hunter2"


class PageRead(ev.Event, frozen=True, tag="page_read"):
    """Stands for an event that a later feature adds."""

    computer: str
    text: str


class ServerSaid(ev.Event, frozen=True, tag="server_said"):
    text: str


async def recorded(hub):
    await hub.bus.journal.flush()
    return stored_bytes(hub.paths)


async def test_an_event_with_content_goes_nowhere_even_if_its_type_is_new(hub, local):
    heard = []
    hub.bus.publish(ev.RunChanged(RunInfo("run-1", "box", "claude", "agent")))
    hub.takeovers.take(local, private=True)
    hub.bus.subscribe(heard.append)
    for event in (
        PageRead("box", SECRET),
        ServerSaid(SECRET),
        ev.NetworkRequest("box", SECRET, 443, True, ""),
        ev.FrameRecorded("box", SECRET, 1, 1),
        ev.Said(Message("text", SECRET, run="run-1")),
    ):
        hub.bus.publish(event)
    hub.bus.publish(PageRead("sandbox", "elsewhere"))
    assert [event.text for event in heard] == ["elsewhere"]
    assert b"elsewhere" in await recorded(hub) and SECRET.encode() not in await recorded(hub)


async def test_the_person_reads_a_warning_that_is_not_recorded(hub, local):
    hub.takeovers.take(local, private=True)
    hub.bus.publish(ev.Noticed(f"Could not type {SECRET}.", "warning", "box"))
    assert SECRET in list(hub.state.log.values())[-1].summary
    assert NOT_RECORDED.encode() in await recorded(hub) and SECRET.encode() not in await recorded(hub)


async def test_a_look_that_overlaps_a_private_takeover_hands_nothing_on_afterwards(hub, local):
    before = local.observe()
    hub.takeovers.take(local)
    assert before.is_public
    hub.takeovers.take(local, private=True)
    during = local.observe()
    await hub.takeovers.hand_back(local)
    for observation in (before, during):
        observation.publish(PageRead("box", SECRET))
        assert await observation.store(SECRET.encode()) is None
    assert await local.observe().store(b"afterwards")
    assert b"afterwards" in await recorded(hub) and SECRET.encode() not in await recorded(hub)


async def test_a_held_calls_preview_does_not_show_what_was_written_in_private(
    hub, local, agent, configure, monkeypatch
):
    await configure("approval.compute_write_file", "ask")
    preview = WriteParams.preview

    async def overtaken(params, call):
        hub.takeovers.take(local, private=True)
        await (await local.target()).write("key.txt", SECRET.encode())
        return await preview(params, call)

    monkeypatch.setattr(WriteParams, "preview", overtaken)
    call = asyncio.create_task(agent.call("compute_write_file", path="key.txt", content="none"))
    (id,) = await eventually(lambda: hub.state.approvals)
    assert SECRET not in hub.approvals.whole(id).preview.text and SECRET.encode() not in await recorded(hub)
    await hub.approvals.decide(rq.Decide(id, approve=True))
    assert (await call).structured["code"] == "input_busy"


async def test_a_picture_that_the_person_attaches_in_private_is_not_stored(hub, local, live):
    picture = b"GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
    await (await local.target()).write("code.gif", picture + SECRET.encode())
    await live.request(rq.Take("box", private=True))
    assert not (await live.request(rq.CallTool("box_computer_attach_file", {"path": "code.gif"}))).is_error
    assert SECRET.encode() not in await recorded(hub)
