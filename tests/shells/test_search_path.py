"""A command finds the programs that the person's interactive shell finds."""

import asyncio

import pytest

from jumpseat.shells import search_path
from support.parts import need
from support.targets import sh
from support.waiting import eventually

GUARD = "case $- in *i*) ;; *) return ;; esac\n"


@pytest.fixture
def run(agent, any_box):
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


async def test_programs_that_only_an_interactive_shell_finds_run(run, any_box):
    before = (await run("echo $PATH"))["stdout"].strip()
    chatter = "echo PATH=/wrong; echo oops >&2; read answer; exec 2>&1; set -x"
    target = await start_up_with(any_box, f"{chatter}\nPATH=~/first:/bin:.:/usr/bin:~/last")
    await install(target, "first/tool")
    for _ in range(3):
        result = await run("tool")
        assert (result["stdout"], result["stderr"]) == ("first/tool\n", "")
    assert (await run("echo $PATH"))["stdout"] == f"{target.home}/first:{before}:{target.home}/last\n"
    assert await starts(target) == 1


async def test_commands_that_meet_a_changed_start_up_file_run_once_and_share_one_shell(run, any_box):
    await run("true")
    target = await start_up_with(any_box, "PATH=~/new:$PATH")
    await install(target, "new/tool")
    await asyncio.gather(*(run("tool >> ran") for _ in range(4)))
    assert (await run("cat ran"))["stdout"] == "new/tool\n" * 4 and await starts(target) == 1


async def test_a_program_that_was_not_found_is_looked_for_again(run, any_box):
    target = await start_up_with(any_box, "[ -d ~/later ] && PATH=~/later:$PATH")
    await run("true")
    await install(target, "later/tool")
    assert (await run("tool"))["exit_code"] == 127
    assert (await run("tool"))["stdout"] == "later/tool\n"


async def test_a_start_up_file_that_hangs_is_ended_and_not_tried_again(run, any_box, sleepers, monkeypatch):
    target = await start_up_with(any_box, sleepers.command)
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
