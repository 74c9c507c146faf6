"""What a session leaves out as it nears and passes its cap."""

import io

from jumpseat.journal import cap, layout
from jumpseat.journal.exports import Options, export
from jumpseat.journal.recording import PICTURES_LEFT_OUT, Recording
from jumpseat.journal.sessions import size_of
from jumpseat.protocol import events as ev
from support.recordings import recording


async def test_past_the_cap_every_call_keeps_its_row_and_large_bodies_are_marked(
    hub, agent, local, configure
):
    await configure("recording.events_cap_mb", 1)
    await hub.sessions.begin_next()
    for number in range(30):
        await agent.ok("compute_write_file", path="f", content=f"{number:3}" * 50_000)
    assert "29" in (await agent.ok("compute_exec", command="head -c 9000 f"))["stdout"]
    await agent.ok("compute_exec", command="echo small")
    assert size_of(hub.bus.journal.folder) < 1_200_000

    found = Recording(hub.bus.journal.folder)
    calls = [found.call(entry.id) for entry in found.log.values() if entry.kind == "call"]
    assert [call.entry.outcome for call in calls] == ["ok"] * 32
    assert calls[0].arguments["content"] == "  0" * 50_000
    assert calls[29].arguments == {"lost": cap.LEFT_OUT}
    assert calls[30].result.content == [{"type": "text", "text": cap.LEFT_OUT}]
    assert calls[31].result.structured["stdout"] == "small\n"
    assert "reached its cap" in [entry.summary for entry in found.log.values() if entry.kind == "notice"][-1]

    await hub.sessions.begin_next()
    await agent.ok("compute_exec", command="head -c 9000 f")
    assert (await hub.bus.journal.call(list(hub.state.log)[-1]))[1].result.structured


async def test_a_flood_of_network_requests_leaves_room_for_refusals_and_calls(hub, configure):
    await configure("recording.events_cap_mb", 1)
    await hub.sessions.begin_next()
    events = hub.bus.journal.folder / layout.EVENTS
    for allowed, size in ((True, 500_000), (False, 1_000_000)):
        for _ in range(1500):
            hub.bus.publish(ev.NetworkRequest("box", "a.test", 443, allowed, "x" * 900))
        await hub.bus.journal.flush()
        assert size <= events.stat().st_size < size + 5000


async def test_a_picture_that_was_left_out_is_not_taken_for_damage(tmp_path):
    async with recording(tmp_path) as script:
        script.computer("desk")
        await script.frame("desk", "red")
        script.wait(1)
        id = script.start("desk", "computer_click")
        script.finish(id)
        script.event(ev.FrameRecorded("desk", "", 64, 40, after=(id,)))
    found = Recording(script.folder)
    assert (found.notices, found.call(id).pictures) == ([PICTURES_LEFT_OUT], {})
    for options in (Options("zip"), Options("zip", redact=("word",)), Options("gif")):
        report = export(script.folder, io.BytesIO(), options)
        assert (report.pictures, report.notices) == (1, [PICTURES_LEFT_OUT])
