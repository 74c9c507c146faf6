"""The daemon as a process: starting, stopping, crashing, and bad surroundings."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from jumpseat.doctor import health
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol import wire
from support.fixtures import JUMPSEAT, Cli
from support.parts import need
from support.processes import alive, family, until_gone
from support.tmux import Tmux
from support.waiting import until

BUSY = "nohup sleep 600 >/dev/null 2>&1 & setsid sleep 601 & echo started; sleep 602"


def busy_daemon(cli, specs):
    """Starts work of several kinds on each computer, and returns the daemon's processes."""
    with cli.connect() as person:
        for spec in specs:
            person.request(rq.AddComputer(spec))
            arguments = {"op": "open", "command": BUSY, "wait_for": "started", "wait_ms": 60_000}
            assert person.request(rq.CallTool(f"{spec.prefix}compute_shell", arguments)).structured["matched"]
        pid = person.welcome.pid
    until(lambda: sum(p.name() == "sleep" for p in family(pid)) == 3 * len(specs))
    return family(pid)


@pytest.fixture
def specs(local_spec, sandbox_spec):
    return [local_spec, type(sandbox_spec)(name="jail", prefix="jail_")]


def test_ten_commands_at_once_start_one_daemon(cli):
    with ThreadPoolExecutor(10) as pool:
        pids = set(pool.map(lambda _: cli.json("daemon", "start")["pid"], range(10)))
    assert len(pids) == 1
    assert len(list(cli.paths.recordings.glob("*/"))) == 1
    assert cli.paths.sockets.stat().st_mode & 0o077 == 0


def test_stopping_leaves_no_process(specs, cli):
    processes = busy_daemon(cli, specs)
    cli.run("daemon", "stop")
    until_gone(processes)
    assert "Traceback" not in cli.paths.daemon_log.read_text()


def test_after_a_kill_what_waits_is_shown_and_a_stop_ends_it(specs, ssh_spec, sshd, cli):
    processes = busy_daemon(cli, specs)
    with cli.connect() as person, ThreadPoolExecutor(1) as pool:
        person.request(rq.AddComputer(replace(ssh_spec, name="far", prefix="far_")))
        call = pool.submit(
            person.request, rq.CallTool("far_compute_exec", {"command": "touch on; sleep 603"})
        )
        until((sshd.home / "on").exists)
        processes += [each for guest in sshd.guests() for each in family(guest.pid)]
        processes[0].send_signal(signal.SIGKILL)
        with pytest.raises(JumpseatError, match="outcome is unknown"):
            call.result()
    until_gone(processes[:1])
    assert [line["outcome"] for line in cli.log()] == ["ok", "ok", "interrupted"]
    until(lambda: "box (this machine): 1 shell; it waits 2" in cli.run("daemon", "status", status=1).stdout)
    assert "far (ssh box): 1 command" in health.daemon(cli.paths).detail

    with Tmux(["sh", "-c", f"{JUMPSEAT} daemon stop; {JUMPSEAT} daemon stop; cat"], env=cli.env) as terminal:
        terminal.see("jail (sandbox): 1 shell")
        terminal.press("n", "Enter")
        terminal.see("Aborted")
        assert sum(each.name() == "sleep" for each in alive(set(processes))) == 7
        terminal.press("y", "Enter")
        terminal.see("The work that waited has ended.")
    until_gone(processes)
    assert not cli.paths.work.exists() and not list(cli.paths.sockets.glob("g*"))


def test_a_daemon_whose_home_is_deleted_ends(daemon):
    processes = family(daemon.json("daemon", "status")["pid"])
    shutil.rmtree(daemon.paths.state)
    until_gone(processes)


def test_a_home_too_long_for_a_sockets_address_works(home):
    cli = Cli(home / ("long-" * 40))
    try:
        assert cli.run("exec", "sandbox", "--", "echo hi").stdout == "hi\n"
    finally:
        cli.stop()
        shutil.rmtree(cli.paths.sockets)


def inside(*mount, script, cli):
    """Runs a shell script where the home is mounted in another way. Its processes end with it."""
    jail = [
        need("bwrap"),
        "--dev-bind",
        "/",
        "/",
        "--unshare-pid",
        "--proc",
        "/proc",
        "--die-with-parent",
        *mount,
    ]
    env = cli.env | {"J": JUMPSEAT}
    return subprocess.run([*jail, "sh", "-c", script], env=env, capture_output=True, text=True)


def test_a_read_only_home_is_named(home, cli):
    done = inside("--ro-bind", home, home, script="$J computer list", cli=cli)
    assert done.returncode == 1
    assert f"Cannot write to {home}" in done.stderr
    assert "JUMPSEAT_HOME" in done.stderr


def test_on_a_full_disk_agents_are_refused_with_the_reason_until_there_is_room(home, local_spec, cli):
    program = f"""
import os, jumpseat
from jumpseat.paths import Paths
from jumpseat.client import connection as client
from jumpseat.protocol import requests
agent, person = jumpseat.connect(prefixed=True), client.Connection.open(Paths.find())
os.system("cat /dev/zero > {home}/filler")
while not (result := agent.call("lap_compute_exec", command="echo " + "x" * 5000)).is_error:
    pass
print(result.text, person.request(requests.GetState()).problems, sep="\\n")
os.remove("{home}/filler")
while agent.call("lap_compute_exec", command="true").is_error:
    pass
print(person.request(requests.GetState()).problems)
"""
    cli.env["PROGRAM"] = program
    script = '$J computer add lap --local >&2 && "$(dirname $J)/python" -c "$PROGRAM"'
    done = inside("--size", "2000000", "--tmpfs", home, script=script, cli=cli)
    refusal, problems, afterwards = done.stdout.splitlines()
    assert "No space left" in refusal, done.stderr
    assert "No space left" in problems
    assert afterwards == "{}"


def test_a_client_newer_than_the_daemon_is_told_what_to_do(daemon, monkeypatch):
    class FromTheFuture(rq.Request[None], frozen=True):
        pass

    with daemon.connect() as person:
        with pytest.raises(JumpseatError, match=r"older than this client.*daemon restart"):
            person.request(FromTheFuture())
        monkeypatch.setattr(wire, "PROTOCOL", wire.PROTOCOL + 1)
        with pytest.raises(JumpseatError, match=r"protocol 1.*daemon restart"):
            person.request(rq.GetStatus())

    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(os.fspath(daemon.paths.control_socket))
        raw.sendall(b"\xff nonsense\n")
        (welcome,) = raw.makefile("rb").readlines()
    assert daemon.json("daemon", "status")["pid"] == json.loads(welcome)["pid"]
    daemon.stop()
    daemon.run("daemon", "status", status=1)


def test_a_daemon_that_hangs_can_be_stopped(daemon, monkeypatch):
    monkeypatch.setattr("jumpseat.cli.daemon.STOP_SECONDS", 0.1)
    os.kill(daemon.json("daemon", "status")["pid"], signal.SIGSTOP)
    daemon.stop()
    until(lambda: daemon.run("daemon", "status", status=None).returncode == 1)


def test_a_command_that_is_not_utf_8_is_refused_not_changed(daemon):
    refusal = daemon.run("call", "compute_exec", '{"command": "echo caf\udce9"}', status=1)
    assert "not valid UTF-8" in refusal.stderr
    assert daemon.log() == []
