"""The process of a command: its standard input and its arguments."""

import subprocess

import pytest

from support.parts import need


@pytest.fixture
def run(agent, any_box):
    async def run(command):
        return await agent.ok("compute_exec", command=command)

    return run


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


async def test_errors_name_the_same_line_as_under_bash_c(run, any_box):
    shell = (await any_box.target()).command_shell
    for command in ("true\n\ncd /no/such", "true\necho $LINENO\necho ${unset?}", "set -e\nfalse\necho on"):
        real = subprocess.run([shell, "-c", command], capture_output=True, text=True, env={})
        ours = await run(command)
        assert (ours["stdout"], ours["stderr"]) == (real.stdout, real.stderr)
    assert "line 2: syntax error" in (await run("true\nfi"))["stderr"]
    killed = await run("sh -c 'kill -KILL $$'")
    assert (killed["cause"], killed["exit_code"], killed["stderr"]) == ("signal", 137, "")
