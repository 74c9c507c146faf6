"""Guests, servers and the daemon itself die or hang, and each ends in a clear state with no orphan."""

import asyncio
import contextlib
import gc
import os
import select
import threading

import psutil
import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.targets import layout, multiplexer
from jumpseat.targets.base import Exit, Spawn
from support.target_owner import Owner
from support.targets import Person, around, finish, sh, started
from support.waiting import PATIENCE, eventually, until


def guest_of(launcher):
    """The launcher's only child, for both a local computer and bubblewrap."""
    [guest] = psutil.Process(launcher.pid).children()
    return guest


def is_keeper(process):
    """Its subshells have the same words, but lead no session."""
    with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
        return process.cmdline() == ["sh", "-s"] and os.getsid(process.pid) == process.pid


def count_channels():
    gc.collect()
    return sum(type(each) is multiplexer.Channel for each in gc.get_objects())


async def assert_lost(target, person, process, words):
    assert (await finish(process)).exit == Exit()
    await eventually(lambda: person.losses)
    with pytest.raises(JumpseatError) as caught:
        await target.stat("/")
    assert caught.value.code == "target_unavailable"
    await target.close()
    [cause] = person.losses
    assert words in cause


@pytest.mark.parametrize("kind", ["local", "ssh", "sandbox", "container"])
def test_a_target_that_does_not_last_leaves_no_orphan_when_its_owner_is_killed(
    kind, request, tmp_path, sleepers
):
    spec = request.getfixturevalue(f"{kind}_spec")
    settings = request.getfixturevalue("podman_settings") if kind == "container" else None
    with Owner(spec, tmp_path, settings) as owner:
        nohup = "" if kind == "ssh" else "nohup"
        owner.run(f"trap '' TERM; {nohup} {sleepers.command} >/dev/null 2>&1 & {sleepers.command} &")
        until(lambda: len(sleepers.alive()) == 2)
        helpers = psutil.Process(owner.process.pid).children(recursive=True)
        owner.process.kill()
        until(lambda: not sleepers.alive())
        until(lambda: not any(each.is_running() and each.status() != "zombie" for each in helpers))


@pytest.mark.parametrize("kind", ["local", "sandbox", "container"])
async def test_a_guest_whose_last_answer_is_never_read_still_ends_by_itself(
    kind, request, tmp_path, launchers, monkeypatch
):
    """A killed daemon leaves just this behind, and is not there to use force."""
    settings = request.getfixturevalue("podman_settings") if kind == "container" else None
    transports, connection_made = [], multiplexer.Multiplexer.connection_made

    def note_transport(self, transport):
        transports.append(transport)
        connection_made(self, transport)

    monkeypatch.setattr(multiplexer.Multiplexer, "connection_made", note_transport)
    async with started(request.getfixturevalue(f"{kind}_spec"), tmp_path, Person(), settings) as target:
        _, output = transports
        output.pause_reading()
        asking = asyncio.create_task(target.stat("/"))
        await eventually(lambda: select.select([output.get_extra_info("socket")], [], [], 0)[0])
        asking.cancel()
    assert launchers[0].returncode == 0


@pytest.mark.parametrize("kind", ["local", "sandbox"])
async def test_a_killed_guest_takes_its_processes_with_it(kind, request, tmp_path, launchers, sleepers):
    person = Person()
    async with started(request.getfixturevalue(f"{kind}_spec"), tmp_path, person) as target:
        process = await target.spawn(Spawn(["sh", "-c", f"setsid {sleepers.command} & {sleepers.command}"]))
        await eventually(lambda: len(sleepers.alive()) == 2)
        guest_of(launchers[0]).kill()
        await assert_lost(target, person, process, "was killed")
        assert sleepers.alive() == []


@pytest.mark.parametrize("kind", ["local", "sandbox"])
async def test_a_frozen_guest_is_noticed_and_ended(kind, request, tmp_path, launchers, sleepers, monkeypatch):
    person = Person()
    async with started(request.getfixturevalue(f"{kind}_spec"), tmp_path, person) as target:
        process = await target.spawn(Spawn(sleepers.command.split()))
        guest_of(launchers[0]).suspend()
        # The wait that began at the spawn runs out now, and later ones are short.
        loop, silence = asyncio.get_running_loop(), multiplexer.SILENCE_SECONDS
        monkeypatch.setattr(loop, "time", lambda now=loop.time: now() + silence)
        monkeypatch.setattr(multiplexer, "SILENCE_SECONDS", 0.05)
        with pytest.raises(JumpseatError, match="outcome is unknown"):
            await target.stat("/")
        await assert_lost(target, person, process, "stopped answering")
        await eventually(lambda: not sleepers.alive())


@pytest.mark.parametrize("kind", ["local", "sandbox"])
async def test_a_guest_keeps_no_descriptor_of_what_is_over(kind, request, tmp_path, launchers):
    async with started(request.getfixturevalue(f"{kind}_spec"), tmp_path) as target:
        await target.stat("/")  # By then a sandbox's proxy has opened its own channel.
        guest, channels = guest_of(launchers[0]), count_channels()
        try:
            before = guest.num_fds()
        except psutil.AccessDenied:
            pytest.skip("only root can count a sandbox guest's descriptors")
        for pty in (None, (80, 24)):
            await sh(target, "sleep 0.2 & echo hi", pty=pty)
            abandoned = await target.spawn(Spawn(["yes"], pty=pty))
            await abandoned.write(b"unread")
            abandoned.close()
            with pytest.raises(FileNotFoundError):
                await target.spawn(Spawn(["no-such-program"], pty=pty))
        await eventually(lambda: guest.num_fds() == before and not guest.children())
        del abandoned
        await eventually(lambda: count_channels() <= channels)


async def test_a_write_that_runs_out_of_room_leaves_the_old_file_whole(local_spec, tmp_path, launchers):
    async with started(local_spec, tmp_path) as target:
        await target.write("file", b"old")
        guest_of(launchers[0]).rlimit(psutil.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(OSError, match="too large"):
            await target.write("file", bytes(5000))
        assert (await sh(target, "ls -A; cat file")).out == b"file\nold"


async def test_a_frozen_sshd_is_noticed_and_other_computers_go_on(sshd, ssh_spec, local_spec, tmp_path):
    sshd.client_config(sshd.folder, ServerAliveInterval=1, ServerAliveCountMax=2)
    person = Person()
    async with started(ssh_spec, tmp_path, person) as target, started(local_spec, tmp_path) as other:
        process = await target.spawn(Spawn(["cat"]))
        sshd.freeze()
        calls = [target.stat("/"), target.spawn(Spawn(["true"])), target.connect(sshd.port)]
        in_flight = asyncio.gather(*calls, process.kill(), return_exceptions=True)
        assert (await sh(other, "echo fine")).out == b"fine\n"
        assert [error.code for error in (await in_flight)[:3]] == ["target_unavailable"] * 3
        await assert_lost(target, person, process, "stopped answering")


async def test_a_cut_connection_ends_its_sessions_but_spares_nohup_and_what_detached(
    sshd, ssh_spec, tmp_path, sleepers
):
    person, sleep = Person(), sleepers.command
    async with started(ssh_spec, tmp_path, person) as target:
        await sh(target, f"DETACHED=yes setsid {sleep} >/dev/null 2>&1 &")
        process = await target.spawn(
            Spawn(["sh", "-c", f"DETACHED=nohup nohup {sleep} >/dev/null 2>&1 & {sleep}"])
        )
        await eventually(lambda: len(sleepers.alive()) == 3)
        on_host = psutil.Process(sshd.process.pid).children(recursive=True)
        [keeper] = [each for each in on_host if is_keeper(each)]
        sshd.cut()
        await assert_lost(target, person, process, "")
    await eventually(lambda: not keeper.is_running() or keeper.status() == "zombie")
    await eventually(lambda: len(sleepers.alive()) == 2)
    assert {left.environ().get("DETACHED") for left in sleepers.alive()} == {"yes", "nohup"}


async def test_the_next_call_after_a_cut_connects_again(hub, agent, sshd, posix_spec):
    computer = await hub.computers.add(replace(posix_spec, name="far"))
    assert "python3: not found" in computer.briefing()
    assert "If the connection to it drops" in str(
        await agent.call("compute_exec", target="far", command="true")
    )
    first = await computer.target()
    sshd.cut()
    await eventually(lambda: computer.info.status == "disconnected")
    second = await computer.target()
    assert second is not first
    assert (await sh(second, "echo back")).out == b"back\n"


async def test_a_cancelled_start_makes_no_folder_afterwards(sandbox_spec, local_spec, tmp_path, monkeypatch):
    began, may_go_on, make_home, made = threading.Event(), threading.Event(), layout.make_home, []

    def slowly(folder):
        began.set()
        may_go_on.wait(PATIENCE)
        made.append(make_home(folder))
        return made[0]

    monkeypatch.setattr(layout, "make_home", slowly)
    target = await sandbox_spec.make_target(Person(), around(tmp_path / "box"))
    starting = asyncio.create_task(target.start())
    await eventually(began.is_set)
    starting.cancel()
    async with started(local_spec, tmp_path / "later"):
        ended_early = starting.done()
    may_go_on.set()
    await asyncio.wait([starting])
    assert not ended_early and made and starting.cancelled()
