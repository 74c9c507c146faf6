"""Remote hosts that are spare, chatty or strict."""

import asyncio
import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.providers.ssh import SshSpec
from jumpseat.targets import ssh
from jumpseat.targets.base import Exit, Spawn
from jumpseat.targets.guest import usage
from jumpseat.targets.ssh import pool
from support.parts import need
from support.sshd import Sshd
from support.targets import finish, sh, started
from support.waiting import eventually, until

ODD = 'it\'s "so" $odd! \\\\ %d\n'


def connected(sshd):
    spec = SshSpec(name="box", prefix="", ssh="box", ssh_config=str(sshd.client_config(sshd.folder)))
    return started(spec, sshd.folder)


async def assert_usable(target, sleepers):
    for pty in (None, (80, 24)):
        ran = await finish(await target.spawn(Spawn(["sh", "-c", 'printf %s "$0"', ODD], pty=pty)))
        assert (ran.out.replace(b"\r", b""), ran.err, ran.exit) == (ODD.encode(), b"", Exit(code=0))
    process = await target.spawn(Spawn(["sh", "-c", f"{sleepers.command} | {sleepers.command}"]))
    await eventually(lambda: len(sleepers.alive()) == 2)
    reading = await target.measure()
    assert reading.processes >= 2 and reading.memory > 0
    await process.kill()
    assert sleepers.alive() == []


async def test_a_posix_shell_with_a_few_utilities_is_enough(tmp_path, sleepers):
    for name, program in {"sh": "dash", "grep": "grep", "sleep": "sleep"}.items():
        (tmp_path / name).symlink_to(need(program))
    with Sshd(tmp_path / "sshd", SetEnv=f"HOME={tmp_path} PATH={tmp_path}") as sshd:
        async with connected(sshd) as target:
            assert target.command_shell == f"{tmp_path}/sh"
            await assert_usable(target, sleepers)


@pytest.mark.parametrize("shell", ["dash", *filter(shutil.which, ("tcsh", "fish", "zsh"))])
async def test_any_login_shell_will_do_and_its_banners_are_dropped(tmp_path, sleepers, shell):
    program = need(shell)
    login = tmp_path / "login"
    login.write_text(f"#!/bin/sh\necho Welcome; printf 'no newline \\351' >&2\nexec {program} \"$@\"\n")
    login.chmod(0o755)
    with Sshd(tmp_path / "sshd").with_account(shell=login) as sshd:
        async with connected(sshd) as target:
            assert target.shell == str(login)
            await assert_usable(target, sleepers)


async def test_an_account_without_a_shell_is_explained(tmp_path):
    server = Sshd(tmp_path / "sshd").with_account(shell=need("nologin"))
    with server, pytest.raises(JumpseatError, match=r"cannot run commands.*not available"):
        async with connected(server):
            pass


async def test_a_low_session_limit_is_found_and_worked_within(tmp_path):
    with Sshd(tmp_path / "sshd", MaxSessions=2) as sshd:
        async with connected(sshd) as target:
            ran = await asyncio.gather(*(sh(target, f"sleep 0.1; echo {n}") for n in range(9)))
            assert [int(each.out) for each in ran] == list(range(9))


async def test_past_the_last_connection_a_call_waits_and_then_is_refused(sshd, monkeypatch):
    monkeypatch.setattr(pool, "MAX_CONNECTIONS", 1)
    async with connected(sshd) as target:
        cats = [await target.spawn(Spawn(["cat"])) for _ in range(8)]
        with monkeypatch.context() as patch, pytest.raises(JumpseatError, match="full of running programs"):
            patch.setattr(pool, "WAIT_SECONDS", 0.01)
            await sh(target, "true")
        waiting = asyncio.create_task(sh(target, "echo room"))
        cats[0].close_stdin()
        assert (await waiting).out == b"room\n"


async def test_what_the_server_forbids_is_an_os_error(tmp_path):
    with Sshd(tmp_path / "sshd", PermitTTY="no", AllowTcpForwarding="no") as sshd:
        async with connected(sshd) as target:
            for attempt in (target.spawn(Spawn(["sh"], pty=(80, 24))), target.connect(sshd.port)):
                with pytest.raises(OSError) as caught:
                    await attempt
                assert caught.value.errno == errno.EACCES
            assert (await sh(target, "echo fine")).out == b"fine\n"


@pytest.mark.parametrize("proc", ["/proc", "/nowhere"])
def test_the_keeper_ends_only_the_sessions_that_bear_its_mark(sleepers, proc):
    def session(mark):
        code = f"export JUMPSEAT_SESSION={mark}-$$.; {sleepers.command} &"
        subprocess.run(["sh", "-c", code], start_new_session=True, check=True)

    mark = sleepers.command.rpartition(".")[2]
    session(f"m{mark}")
    session(f"other{mark}")
    until(lambda: len(sleepers.alive()) == 2)
    code = Path(ssh.__file__).with_name("keeper.sh").read_text()
    script = f"mark=m{mark}\n{code}\nproc={proc}\nusage\n"
    said = subprocess.run([need("dash")], input=script, text=True, capture_output=True).stdout
    count, *lines = said.rstrip().split("\t")
    assert int(count) >= 1 and usage.add_up(lines)[0] > 0
    assert [left.environ()["JUMPSEAT_SESSION"][:5] for left in sleepers.alive()] == ["other"]
