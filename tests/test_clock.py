"""The system's clock is set back, or jumps forward as after a suspend."""

import asyncio
import importlib
import json
import time

import pytest

from jumpseat import clock
from jumpseat.client.live import LiveSource
from jumpseat.daemon.wiring import serving
from jumpseat.journal import sessions
from jumpseat.journal.recording import Recording
from support.shells import open_shell, run
from support.waiting import eventually

HOUR = 3600


@pytest.fixture(autouse=True)  # so that it ends after the daemon
def move_clock():
    def move(seconds):
        before = time.time_ns
        patch.setattr(time, "time_ns", lambda: before() + seconds * 10**9)
        patch.setattr(time, "time", lambda: time.time_ns() / 1e9)

    with pytest.MonkeyPatch.context() as patch:
        yield move
    importlib.reload(clock)  # or later tests would live in the future


async def test_calls_and_output_keep_distinct_times_when_the_clock_goes_back(hub, local, agent, move_clock):
    shell = await open_shell(agent)
    move_clock(-HOUR)
    for word in ("one", "two", "three"):
        await run(agent, shell, f"echo {word}")
    await hub.bus.journal.flush()
    times = [entry.time for entry in hub.state.log.values()]
    assert times == sorted(set(times)) and len(times) >= 4
    folder = hub.paths.recordings / hub.state.session
    assert Recording(folder).end == pytest.approx(times[-1], abs=HOUR / 2)
    assert 0 < sessions.summarize(folder).duration < HOUR
    (cast,) = folder.glob(f"shells/{shell}/*.cast")
    steps = [json.loads(line) for line in cast.read_text().splitlines()[1:]]
    assert sum(pause for pause, _, text in steps if "three" in text) > 0


async def test_a_viewer_counts_by_the_daemons_clock(hub, local, agent, configure, move_clock, monkeypatch):
    await configure("approval.compute_exec", "ask")
    move_clock(-HOUR)
    call = asyncio.create_task(agent.call("compute_exec", command="true"))
    (held,) = await eventually(lambda: list(hub.state.approvals.values()))
    with monkeypatch.context() as patch:  # as a process that starts now would see it
        patch.setattr(clock, "now", time.time)
        viewer = LiveSource(hub.paths)
    await viewer.open()
    assert 0 < held.expires - viewer.now() < hub.settings.current.approval_timeout_seconds
    assert 0 < viewer.now() - hub.state.log[held.id].time < HOUR / 2
    await viewer.close()
    call.cancel()


async def test_a_jump_forward_is_followed_and_ends_a_hold(hub, local, agent, live, configure, move_clock):
    await configure("approval.compute_exec", "ask")
    call = asyncio.create_task(agent.error("compute_exec", command="true"))
    await eventually(lambda: hub.state.approvals)
    move_clock(2 * HOUR)
    assert "no one decided" in (await call)["message"]
    assert hub.state.time == pytest.approx(time.time(), abs=HOUR / 2)
    await eventually(lambda: abs(live.now() - time.time()) < HOUR / 2)


async def test_the_live_session_is_the_latest_after_a_restart_in_the_past(paths, move_clock):
    async with serving(paths):
        pass
    move_clock(-HOUR)
    importlib.reload(clock)  # as in a new process
    async with serving(paths) as hub:
        await hub.bus.journal.flush()
        assert sessions.find(paths.recordings, "latest").name == hub.state.session
