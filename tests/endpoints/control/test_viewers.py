"""Viewers follow the daemon's state, and can never hold it up."""

import asyncio

from jumpseat.client.live import LiveSource
from jumpseat.endpoints.control import peer as control
from jumpseat.protocol import requests as rq
from jumpseat.protocol import wire
from jumpseat.protocol.events import Noticed
from support.shells import open_shell, run
from support.waiting import eventually


async def test_a_late_viewer_gets_the_whole_log_in_order(hub):
    for number in range(5000):
        hub.bus.publish(Noticed(str(number)))
    late = LiveSource(hub.paths)
    await late.open()
    hub.bus.publish(Noticed("after"))
    await eventually(lambda: list(late.state.log) == list(hub.state.log))
    await late.close()


async def test_a_viewer_that_stops_reading_slows_no_one_and_catches_up(hub, local, agent):
    id = await open_shell(agent)
    reader, writer = await asyncio.open_unix_connection(hub.paths.control_socket, limit=wire.MAX_LINE)
    writer.write(wire.ask_line(rq.Subscribe(), None) + wire.ask_line(rq.WatchShell(1, id), None))

    async def read_up_to_a_state():
        size = 0
        while not (line := await reader.readline()).startswith(b'{"stream":-1,'):
            size += len(line)
            assert line and size < 4 * control.MAX_UNSENT_EVENTS

    await read_up_to_a_state()
    writer.transport.pause_reading()
    for _ in range(60):
        for _ in range(20):
            hub.bus.publish(Noticed("x" * 10_000))
        await run(agent, id, "seq 2000")
    writer.transport.resume_reading()
    await read_up_to_a_state()
    writer.close()
