"""What a computer's programs use, on every kind."""

import shlex
import sys

import pytest

from jumpseat.core import meter
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import Usage
from jumpseat.protocol.requests import ChangeComputer, FlushJournal, Release, Take
from jumpseat.providers.flags import make_spec
from jumpseat.targets.base import Target
from jumpseat.targets.guest import usage
from jumpseat.targets.ssh.lasting import LastingSshTarget
from jumpseat.targets.ssh.target import SshTarget
from support import upstream
from support.waiting import eventually

RUNAWAY = "python3 -c 'held = b\"x\" * 80_000_000\nwhile True: pass' >/dev/null 2>&1 & echo $!"


@pytest.fixture(autouse=True)
def often(monkeypatch):
    for kind in (Target, SshTarget, LastingSshTarget):
        monkeypatch.setattr(kind, "measuring_seconds", 0.2)
    monkeypatch.setattr(meter, "SECONDS_EACH", 0)
    monkeypatch.setattr("jumpseat.protocol.state.BUSY_PERCENT", 5)  # It shares the cores with other tests.


async def test_a_runaway_is_busy_until_it_ends_and_a_replay_shows_it(any_box, agent, live, hub):
    def used():
        return live.state.usage.get("box", Usage())

    def attention(state):
        return state.attention("box", state.time + 60)

    pid = (await agent.ok("compute_exec", command=RUNAWAY))["stdout"]
    await eventually(lambda: used().memory_bytes > 80e6 and attention(live.state) == "busy", used)
    during, moment = used(), live.state.time
    assert 1 <= during.processes <= 3 and during.memory_bytes < 200e6

    await agent.ok("compute_exec", command=f"kill {pid}")
    await eventually(lambda: used().memory_bytes < 30e6 and attention(live.state) == "idle", used)
    await live.request(ChangeComputer("box", "stop"))
    await live.request(FlushJournal())
    assert "box" not in hub.state.usage
    recording = Recording(hub.paths.recordings / hub.state.session)
    assert recording.state_at(recording.at(moment + 1e-6)).usage["box"] == during
    assert len(recording.active_times) < len(recording.times)


async def test_nothing_is_measured_for_anyone_during_a_private_takeover(local, live, hub):
    await eventually(lambda: "box" in hub.state.usage)
    await live.request(Take("box", private=True))
    target, readings = await local.target(), []
    measure = target.measure

    async def counting():
        readings.append(await measure())
        return readings[-1]

    target.measure = counting
    await eventually(lambda: len(readings) > 1)
    assert "box" not in hub.state.usage
    await live.request(Release("box"))
    await eventually(lambda: "box" in hub.state.usage)


async def test_an_attached_server_is_measured(hub):
    await hub.computers.add(make_spec("api", mcp_command=shlex.join([sys.executable, upstream.__file__])))
    found = await eventually(lambda: hub.state.usage.get("api"))
    assert found.processes == 1 and found.memory_bytes > 1e6


def test_times_are_read_as_any_ps_prints_them():
    assert usage.add_up(["  1 00:01:02", "2 0:00.50", "3 1-00:00:00"]) == (6 * 1024, 62.5 + 86400)
