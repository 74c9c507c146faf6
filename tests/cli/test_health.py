"""A frozen daemon and damaged definitions are named by `doctor`, `daemon status` and the TUI."""

import json
import os
import signal

import pytest
from msgspec.structs import replace

from jumpseat.cli.completion import complete_computer
from jumpseat.client import silence
from jumpseat.client.live import LiveSource
from jumpseat.errors import JumpseatError
from jumpseat.ui.live.screen import LiveScreen
from support.seated import seated

DAMAGED = '{"computers": ['


@pytest.fixture
def pid(daemon):
    with daemon.connect() as connection:
        return connection.welcome.pid


def test_commands_name_a_frozen_daemon_and_can_stop_it(cli, pid, monkeypatch):
    os.kill(pid, signal.SIGSTOP)
    status = json.loads(cli.run("daemon", "status", "--json", status=1).stdout)
    assert status["pid"] == pid and f"kill -CONT {pid}" in status["problems"][0]
    assert "failed   daemon      The daemon does not answer" in cli.run("doctor", status=1).stdout
    monkeypatch.setattr(silence, "NOTICE_SECONDS", 0.01)
    monkeypatch.setattr(silence, "GIVE_UP_SECONDS", 0.01)
    with pytest.raises(JumpseatError, match="does not answer"):
        cli.connect()
    for _ in range(300):  # more than its queue holds
        assert complete_computer(None, None, "") == []
    cli.run("daemon", "stop")
    assert not cli.paths.control_socket.exists(), "it was killed, and did not stop in order"


async def test_the_tui_names_a_frozen_daemon_until_it_answers_again(paths, pid):
    os.kill(pid, signal.SIGSTOP)
    async with seated(paths, screen=lambda: LiveScreen(LiveSource(paths))) as seat:
        for _ in ("frozen before the TUI began", "frozen under it"):
            os.kill(pid, signal.SIGSTOP)
            screen = await seat.see("○ the daemon does not answer", "suspended or stuck")
            assert "recording since" not in screen
            os.kill(pid, signal.SIGCONT)
            await seat.see("recording since")
            await seat.gone("suspended or stuck")


async def test_damaged_definitions_are_named_when_no_daemon_can_start(cli, paths):
    paths.state.mkdir()
    (paths.state / "computers.json").write_text(DAMAGED)
    for command in (["doctor"], ["daemon", "status"]):
        assert "computers.json cannot be read" in cli.run(*command, status=1).stdout
    async with seated(paths, screen=lambda: LiveScreen(LiveSource(paths))) as seat:
        await seat.see("computers.json cannot be read")
    assert not paths.recordings.exists()


async def test_definitions_that_are_damaged_under_a_running_daemon_are_named(daemon, paths):
    async with seated(paths) as seat:
        (paths.state / "computers.json").write_text(DAMAGED)
        await seat.see("computers.json cannot be read")
        assert "computers.json cannot be read" in daemon.run("daemon", "status").stdout
        (paths.state / "computers.json").unlink()
        await seat.gone("cannot be read")


@pytest.mark.parametrize("text", [DAMAGED, '{"default_removed": true}'])
async def test_a_persons_edit_of_the_definitions_is_copied_before_it_is_replaced(hub, local, text):
    (hub.paths.state / "computers.json").write_text(text)
    for name in ("two", "three"):
        await hub.computers.add(replace(local.spec, name=name, prefix=name))
    (copy,) = hub.paths.state.glob("computers-*.json")
    assert copy.read_text() == text
    assert any(str(copy) in entry.summary for entry in hub.state.log.values())
