"""`compute_exec`, on every kind of computer."""

import asyncio
import json
import re

import pytest

from jumpseat.core import outputs
from jumpseat.protocol.requests import StopCall
from support.fixtures import Agent
from support.parts import need
from support.waiting import eventually

AWKWARD = {
    "cat <<'EOF'\n$HOME `x` \\n\nEOF": "$HOME `x` \\n\n",
    "echo a # a comment with ' and )": "a\n",
    "echo \"it's\" 'a \"b\"' 100% '!x' é测": 'it\'s a "b" 100% !x é测\n',
    "-x 2>/dev/null; echo dash": "dash\n",
    "echo a\\\nb &\nwait\n": "ab\n",
    "cat; read x; echo no input": "no input\n",
    "printf 'a\\377b'": "a\ufffdb",
    f"cat <<EOF | wc -c | tr -d ' '\n{'x' * 300_000}\nEOF\ncat": "300001\n",
}
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def without_duration(result):
    assert result.pop("duration_ms") >= 0
    return result


async def test_any_command_runs_as_written_and_reports_how_it_ended(agent, box):
    result = await agent.ok("compute_exec", command="echo out; echo err >&2; exit 3")
    expected = {"success": False, "exit_code": 3, "stdout": "out\n", "stderr": "err\n", "cause": "ok"}
    assert without_duration(result) == expected
    for command, output in AWKWARD.items():
        result = await agent.ok("compute_exec", command=command)
        assert (result["stdout"], result["stderr"], result["success"]) == (output, "", True), command[:80]
    result = await agent.ok("compute_exec", command="kill -TERM $$")
    assert (result["cause"], result["exit_code"], result["success"]) == ("signal", 143, False)
    await agent.ok("compute_exec", command="mkdir 'a b'")
    assert (await agent.ok("compute_exec", command="pwd", workdir="~/a b"))["stdout"].endswith("/a b\n")
    assert "no folder 'gone'" in (await agent.error("compute_exec", command="pwd", workdir="gone"))["message"]


async def test_output_is_never_lost_back_to_back(agent, box):
    for _ in range(20 if box.spec.kind == "ssh" else 100):
        assert (await agent.ok("compute_exec", command="echo hi"))["stdout"] == "hi\n"


async def test_no_pager_or_editor_waits(agent, box):
    need("git")
    commits = r"printf 'commit refs/heads/m\ncommitter a <a@b> %s +0000\ndata 1\nm\n' $(seq 200)"
    setup = (
        "git init -qb m . && git config user.name a && git config user.email a@b && git config core.editor vi"
    )
    assert (await agent.ok("compute_exec", command=f"{setup} && {commits} | git fast-import"))["success"]
    assert (await agent.ok("compute_exec", command="git -p log --oneline"))["stdout"].count("\n") == 200
    result = await agent.ok("compute_exec", command="touch f; git add f; git commit")
    assert result["exit_code"] == 1
    assert "empty commit message" in result["stderr"]


async def test_long_output_keeps_head_and_tail_and_can_be_paged(agent, box):
    whole = "".join(f"{n}\n" for n in range(1, 200_001)) + "FAIL\n"
    result = await agent.ok("compute_exec", command="seq 200000; echo FAIL; exit 3")
    head, count, how, tail = re.fullmatch(
        r"(?s)(.*)\[(\d+) bytes left out.*?(\{.*\})\.\]\n(.*)", result["stdout"]
    ).groups()
    assert result["exit_code"] == 3
    assert whole.startswith(head) and whole.endswith(tail) and tail.endswith("200000\nFAIL\n")
    assert int(count) == result["left_out"] == len(whole) - len(head) - len(tail)
    arguments, text = json.loads(how), head
    while arguments["offset"] is not None:
        page = await agent.ok("compute_exec", **arguments)
        text, arguments["offset"] = text + page["stdout"], page.get("next_offset")
    assert text == whole


async def test_a_background_job_is_neither_waited_for_nor_killed(agent, box, sleepers):
    assert (await agent.ok("compute_exec", command=f"{sleepers.command} & echo hi"))["stdout"] == "hi\n"
    await eventually(sleepers.alive)


@pytest.mark.parametrize("spec", ["local", "ssh"], indirect=True)
async def test_a_timeout_kills_the_whole_pipeline(agent, box, sleepers):
    command = f"{sleepers.command} | {sleepers.command}"
    result = await agent.ok("compute_exec", command=command, timeout_seconds=0.5)
    assert (result["cause"], result["success"]) == ("timeout", False)
    assert not sleepers.alive()


@pytest.mark.parametrize("spec", ["sandbox"], indirect=True)
async def test_a_slow_command_on_a_sandbox_goes_on_and_reports_once_after_a_reconnect(hub, agent, box):
    command = f"{UNTIL_GO}; echo done"
    running = await agent.ok("compute_exec", command=command, wait_seconds=0.1, timeout_seconds=0.01)
    assert running == {"status": "running", "operation_id": running["operation_id"]}
    hub.actors.disconnect(agent.actor)
    await (await box.target()).write("go", b"")
    await eventually(lambda: not hub.pipeline.calls)
    again = Agent(hub)
    (notice,) = await again.notices()
    assert running["operation_id"] in notice and '"stdout": "done\\n"' in notice
    assert await again.notices() == []


async def test_an_agent_can_block_on_its_own_operation(hub, agent, local):
    id = (await agent.ok("compute_exec", command=f"{UNTIL_GO}; echo done", wait_seconds=0))["operation_id"]
    assert (await agent.ok("compute_exec", operation_id=id, wait_seconds=0))["status"] == "running"
    assert (await Agent(hub, "other").error("compute_exec", operation_id=id))["code"] == "invalid_argument"
    await (await local.target()).write("go", b"")
    result = await agent.call("compute_exec", operation_id=id)
    assert result.structured["stdout"] == "done\n"
    assert len(result.content) == 1 and await agent.notices() == []


async def test_a_person_sees_output_live_and_can_stop_the_command(hub, agent, box, live, sleepers):
    call = asyncio.create_task(agent.ok("compute_exec", command=f"echo so far; {sleepers.command} | cat"))
    id = await eventually(lambda: next(iter(hub.pipeline.calls), None))

    async def shown():
        return (await live.call(id)).output == "so far\n"

    await eventually(shown)
    await live.request(StopCall(id))
    result = await call
    assert (result["stdout"], result["cause"]) == ("so far\n", "signal")
    assert "A person stopped" in result["note"]
    assert not sleepers.alive()


async def test_cancelling_a_call_ends_its_command(agent, local, sleepers):
    call = asyncio.create_task(agent.ok("compute_exec", command=f"{sleepers.command} | cat"))
    await eventually(sleepers.alive)
    call.cancel()
    await eventually(lambda: not sleepers.alive())


async def test_a_frozen_server_leaves_the_outcome_unknown_and_runs_nothing_twice(
    hub, agent, posix_spec, sshd, sleepers, configure
):
    sshd.client_config(sshd.folder, ServerAliveInterval=1, ServerAliveCountMax=3)
    await hub.computers.add(posix_spec)
    await configure("default_computer", "box")
    command = f"echo once >> count; {sleepers.command}"
    call = asyncio.create_task(agent.ok("compute_exec", command=command, wait_seconds=200))
    await eventually(sleepers.alive)
    sshd.freeze()
    assert (await agent.ok("compute_exec", command="echo hi", target="sandbox"))["stdout"] == "hi\n"
    result = await call
    assert (result["cause"], result["exit_code"], result["success"]) == ("disconnected", None, False)
    assert "unknown" in result["note"]
    sshd.thaw()
    assert (await agent.ok("compute_exec", command="cat count"))["stdout"] == "once\n"


async def test_kept_output_is_bounded_and_private_to_its_actor(hub, agent, local, monkeypatch):
    monkeypatch.setattr(outputs, "MAX_KEPT", 100_000)
    monkeypatch.setattr(outputs, "MAX_KEPT_IN_ALL", 250_000)
    command = "yes 测试 | tr -d '\\n' | head -c 600000 >&2"
    results = [await agent.ok("compute_exec", command=command) for _ in range(3)]
    assert "Only the first 100.0 kB are kept" in results[0]["stderr"] and "\ufffd" not in results[0]["stderr"]
    assert hub.outputs.used == 200_000
    assert "no output" in (await agent.error("compute_exec", output_id=results[0]["output_id"]))["message"]
    last = {"output_id": results[2]["output_id"], "stream": "stderr"}
    assert set((await agent.ok("compute_exec", **last))["stderr"]) == set("测试")
    assert (await agent.error("compute_exec", **last, offset=100_001))["code"] == "out_of_bounds"
    assert "no output" in (await Agent(hub, "other").error("compute_exec", **last))["message"]


async def test_bad_arguments_are_named(agent):
    for arguments, words in [
        ({}, "exactly one"),
        ({"command": "x", "operation_id": "y"}, "exactly one"),
        ({"command": "a\0b"}, "NUL"),
        ({"command": "x", "timeout_seconds": -1}, "timeout_seconds"),
    ]:
        assert words in (await agent.error("compute_exec", **arguments))["message"]
