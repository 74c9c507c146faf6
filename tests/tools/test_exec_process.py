"""The process of a command: its standard input, its arguments and its PATH."""

import asyncio
import subprocess

import pytest

from jumpseat.shells import search_path
from support.parts import need
from support.targets import KINDS, sh
from support.waiting import eventually

GUARD = "case $- in *i*) ;; *) return ;; esac\n"


@pytest.fixture(params=[*KINDS, "container"])
def spec(request):
    return request.getfixturevalue(f"{request.param}_spec")


@pytest.fixture
async def box(hub, spec, configure, request):
    if spec.kind == "sandbox" and spec.image:
        engine = request.getfixturevalue("podman_settings").container
        await configure("container.engine_args", list(engine.engine_args))
        await configure("container.run_args", list(engine.run_args))
    await configure("default_computer", spec.name)
    return await hub.computers.add(spec)


@pytest.fixture
def run(agent, box):
    async def run(command):
        return await agent.ok("compute_exec", command=command)

    return run


async def start_up_with(box, code):
    """Makes `code` run in interactive shells only, and counts those in ~/starts."""
    target = await box.target()
    await target.write(".profile", b". ~/.bashrc\n")
    await target.write(".bashrc", f"{GUARD}echo >> ~/starts\n{code}\n".encode())
    return target


async def install(target, path):
    await target.write(path, f"#!/bin/sh\necho {path}\n".encode())
    await sh(target, f"chmod +x {path}")


async def starts(target):
    return (await target.stat("starts")).size


async def test_a_command_has_no_input_and_is_in_no_list_of_processes(run, sleepers):
    need("rg"), need("pgrep")
    await run("echo needle > a.txt")
    assert (await run("rg needle"))["stdout"] == "a.txt:needle\n"
    name = sleepers.command.split()[1]  # which no other process of this machine mentions
    search = f"pgrep -af {name}"
    for command in (
        f"{search}; echo rc=$?",
        f"{search} | cat\necho rc=1",
        f"eval '{search}; echo rc=$?'",
        f'echo "rc=1$({search}; :)"',
        f"{search}; echo rc=$? # {'long' * 50_000}",
    ):
        assert (await run(command))["stdout"] == "rc=1\n", command[:80]
    for command in (search, f"time {search}", f"{search} >&2", f"A=1 command {search}"):
        assert (await run(command))["exit_code"] == 1, command
    assert (await run(f"rg needle # {'long' * 50_000}"))["stdout"] == "a.txt:needle\n"
    assert (await run(f"env | grep -c {name}; echo $#"))["stdout"] == "0\n0\n"


async def test_errors_name_the_same_line_as_under_bash_c(run, box):
    shell = (await box.target()).command_shell
    for command in ("true\n\ncd /no/such", "true\necho $LINENO\necho ${unset?}", "set -e\nfalse\necho on"):
        real = subprocess.run([shell, "-c", command], capture_output=True, text=True, env={})
        ours = await run(command)
        assert (ours["stdout"], ours["stderr"]) == (real.stdout, real.stderr)
    assert "line 2: syntax error" in (await run("true\nfi"))["stderr"]
    killed = await run("sh -c 'kill -KILL $$'")
    assert (killed["cause"], killed["exit_code"], killed["stderr"]) == ("signal", 137, "")


async def test_programs_that_only_an_interactive_shell_finds_run(run, box):
    before = (await run("echo $PATH"))["stdout"].strip()
    chatter = "echo PATH=/wrong; echo oops >&2; read answer; exec 2>&1; set -x"
    target = await start_up_with(box, f"{chatter}\nPATH=~/first:/bin:.:/usr/bin:~/last")
    await install(target, "first/tool")
    for _ in range(3):
        result = await run("tool")
        assert (result["stdout"], result["stderr"]) == ("first/tool\n", "")
    assert (await run("echo $PATH"))["stdout"] == f"{target.home}/first:{before}:{target.home}/last\n"
    assert await starts(target) == 1


async def test_commands_that_meet_a_changed_start_up_file_run_once_and_share_one_shell(run, box):
    await run("true")
    target = await start_up_with(box, "PATH=~/new:$PATH")
    await install(target, "new/tool")
    await asyncio.gather(*(run("tool >> ran") for _ in range(4)))
    assert (await run("cat ran"))["stdout"] == "new/tool\n" * 4 and await starts(target) == 1


async def test_a_program_that_was_not_found_is_looked_for_again(run, box):
    target = await start_up_with(box, "[ -d ~/later ] && PATH=~/later:$PATH")
    await run("true")
    await install(target, "later/tool")
    assert (await run("tool"))["exit_code"] == 127
    assert (await run("tool"))["stdout"] == "later/tool\n"


async def test_a_start_up_file_that_hangs_is_ended_and_not_tried_again(run, box, sleepers, monkeypatch):
    target = await start_up_with(box, sleepers.command)
    deadlines, timeout = [], asyncio.timeout

    def when_told(seconds):
        if seconds is not search_path.PROBE_SECONDS:
            return timeout(seconds)
        deadlines.append(timeout(None))
        return deadlines[-1]

    monkeypatch.setattr(asyncio, "timeout", when_told)
    first = asyncio.create_task(run("echo hi"))
    await eventually(sleepers.alive)
    deadlines[-1].reschedule(0)
    assert (await first)["stdout"] == "hi\n" and not sleepers.alive()
    assert (await run("no-such-program"))["exit_code"] == 127
    assert (await run("echo hi"))["stdout"] == "hi\n" and await starts(target) == 1


async def test_zsh_is_asked_when_it_is_the_shell(hub, agent, local_spec, monkeypatch):
    monkeypatch.setenv("SHELL", need("zsh"))
    target = await (await hub.computers.add(local_spec)).target()
    await install(target, "z/tool")
    await agent.ok("box_compute_exec", command="echo 'path=(~/z $path)' > .zshrc")
    assert (await agent.ok("box_compute_exec", command="tool"))["stdout"] == "z/tool\n"
