"""A person takes control, and hands it back."""

import asyncio

import pytest

from jumpseat.client.live import LiveSource
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from support.fixtures import Agent
from support.shells import open_shell, run, screen, stored_bytes, write
from support.waiting import eventually


async def test_watching_sends_nothing_and_resizes_nothing(local, agent, live):
    id = await open_shell(agent)
    updates = []
    live.watch_shell(id, updates.append)
    for request in (rq.ShellInput(id, b"leak"), rq.ResizeShell(id, 30, 10)):
        with pytest.raises(JumpseatError, match="only watching"):
            await live.request(request)
    await eventually(lambda: updates)
    assert any("END-" in row.text for row in updates[0].changed.values())
    output = await run(agent, id, "stty size")
    assert "40 120" in output
    assert "leak" not in output


async def test_an_agents_write_is_refused_at_once_and_never_fires_later(hub, local, agent, live):
    id = await open_shell(agent)
    await live.request(rq.Take("box", drive=True))
    await live.request(rq.ResizeShell(id, 70, 20))
    await live.request(rq.ShellInput(id, b"echo half"))
    for tool, arguments in [
        ("compute_shell", {"op": "write", "session_id": id, "chars": "INTRUDER\n"}),
        ("box_compute_shell", {"op": "kill", "session_id": id}),
        ("compute_exec", {"command": "echo INTRUDER"}),
    ]:
        refusal = await agent.error(tool, **arguments)
        assert (refusal["code"], refusal["retryable"]) == ("input_busy", True)
    await agent.ok("compute_shell", op="peek", session_id=id)
    await live.request(rq.ShellInput(id, b"-a-line $(stty size)\r"))
    await eventually(lambda: "half-a-line 20 70" in screen(hub, id))
    await live.request(rq.Release("box", note="All yours"))

    (notice,) = await agent.notices()
    assert f"gave input to {id}" in notice
    assert "All yours" in notice
    assert await agent.notices() == []
    assert "40 120" in await run(agent, id, "stty size")
    assert "INTRUDER" not in screen(hub, id)
    assert [entry.outcome for entry in hub.state.log.values()].count("refused") == 3


async def test_a_write_that_the_program_has_not_read_stops_at_takeover(hub, local, agent, live):
    command = "stty raw -echo; echo ready; sleep 600"
    id = (await agent.ok("compute_shell", op="open", command=command, wait_for="ready"))["session_id"]
    stuck = asyncio.create_task(
        agent.error("compute_shell", op="write", session_id=id, chars="x" * 1_000_000)
    )
    await eventually(lambda: any(call.is_giving_input for call in hub.pipeline.calls.values()))
    await live.request(rq.Take("box"))
    assert (await stuck)["code"] == "input_busy"


async def test_only_agents_that_use_the_computer_hear_of_a_takeover(hub, local, agent, live):
    bystander = Agent(hub, "bystander")
    await live.request(rq.Take("box"))
    await live.request(rq.Release("box"))
    assert await bystander.notices() == []
    assert "intervened" in (await agent.call("compute_shell", op="list")).content[1]["text"]


@pytest.mark.parametrize("private", [False, True])
async def test_when_the_driver_dies_control_returns_unless_it_was_private(
    hub, local, agent, configure, private
):
    await configure("takeover_grace_seconds", 0)
    driver = LiveSource(hub.paths)
    await driver.open()
    await driver.request(rq.Take("box", private, drive=True))
    await driver.close()
    if private:
        await eventually(lambda: hub.state.takeovers["box"].driver is None)
        assert "window closed" in (await agent.error("compute_shell", op="list"))["message"]
    else:
        await eventually(lambda: not hub.state.takeovers)
        await open_shell(agent)


@pytest.mark.parametrize("keep_screen", [False, True])
async def test_a_private_takeover_is_neither_readable_nor_recorded(hub, local, agent, live, keep_screen):
    id = await open_shell(agent)
    reading = asyncio.create_task(agent.error("compute_shell", op="read", session_id=id, wait_for="secret"))
    await eventually(lambda: hub.pipeline.calls)
    await live.request(rq.Take("box", private=True))
    assert (await reading)["code"] == "input_busy"
    await live.request(rq.ShellInput(id, b"echo top-$((6*7))-secret\r"))
    await eventually(lambda: "top-42-secret" in screen(hub, id))
    await live.request(rq.CallTool("compute_exec", {"command": "echo other-secret"}))
    assert (await agent.error("compute_shell", op="peek", session_id=id))["code"] == "input_busy"
    await live.request(rq.Release("box", keep_screen=keep_screen))

    assert "-secret" not in await run(agent, id, "true")
    assert "-secret" not in (await agent.ok("compute_shell", op="peek", session_id=id))["output"]
    shown = await agent.ok("compute_shell", op="peek", session_id=id, format="screen")
    assert ("top-42-secret" in shown["output"]) == keep_screen
    assert (b"top-42-secret" in stored_bytes(hub.paths)) == keep_screen
    assert b"other-secret" not in stored_bytes(hub.paths)


async def test_a_slow_result_waits_out_a_private_takeover(hub, local, agent, live, tmp_path):
    command = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo finished; touch {tmp_path}/done"
    await agent.ok("compute_exec", command=f"touch {tmp_path}/began; {command}", wait_seconds=0)
    await eventually((tmp_path / "began").exists)
    await live.request(rq.Take("box", private=True))
    (tmp_path / "go").touch()
    await eventually((tmp_path / "done").exists)
    assert await agent.notices() == []
    await live.request(rq.Release("box"))
    await eventually(lambda: not hub.pipeline.calls)
    assert any("finished\\n" in notice for notice in await agent.notices())


async def test_pausing_all_leaves_a_real_takeover_alone(hub, local, agent, live):
    await live.request(rq.Take("sandbox"))
    await live.request(rq.PauseAll(True))
    assert "paused" in (await agent.error("compute_shell", op="open"))["message"]
    await live.request(rq.PauseAll(False))
    assert list(hub.state.takeovers) == ["sandbox"]


async def test_a_persons_own_shell_needs_no_takeover_and_is_hidden_from_agents(hub, local, agent, live):
    shell = await live.request(rq.OpenShell("box"))
    await live.request(rq.ShellInput(shell.id, b"echo mine-$((1+1))\r"))
    await eventually(lambda: "mine-2" in screen(hub, shell.id))
    assert (await agent.ok("compute_shell", op="list"))["sessions"] == []
    assert "no shell" in (await agent.error("compute_shell", op="peek", session_id=shell.id))["message"]
    await write(agent, await open_shell(agent), "echo still-$((1+2))\n", "still-3")


async def test_a_persons_calls_during_a_private_takeover_stay_secret(hub, local, agent, live, tmp_path):
    await live.request(rq.Take("box", private=True))
    slow = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo slow-secret"
    await live.request(rq.StartCall("compute_exec", {"command": slow}))
    await live.request(rq.CallTool("compute_shell", {"op": "open", "command": "cat # title-secret"}))
    assert (await live.request(rq.CallTool("compute_shell", {"op": "write", "char": "typo-secret"}))).is_error
    await live.request(rq.Release("box"))
    await live.request(rq.NewSession())
    (tmp_path / "go").touch()
    await eventually(lambda: not hub.pipeline.calls)
    assert "-secret" not in str(await agent.ok("compute_shell", op="list"))
    assert b"-secret" not in stored_bytes(hub.paths)


async def test_a_session_that_starts_during_a_private_takeover_marks_the_gap(hub, local, agent, live):
    await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    await live.request(rq.NewSession())
    await live.request(rq.FlushJournal())
    (cast,) = hub.bus.journal.folder.rglob("*.cast")
    assert "private takeover" in cast.read_text()


async def test_the_hand_back_counts_a_persons_calls_as_input(local, agent, live):
    id = await open_shell(agent)
    await live.request(rq.Take("box"))
    await live.request(rq.CallTool("compute_shell", {"op": "write", "session_id": id, "chars": "true\n"}))
    await live.request(rq.CallTool("compute_exec", {"command": "true"}))
    await live.request(rq.CallTool("compute_grep", {"pattern": "only reads"}))
    await live.request(rq.Release("box"))
    (notice,) = await agent.notices()
    assert f"gave input to {id}, compute_exec." in notice


async def test_a_computer_that_comes_during_a_pause_is_paused_too(hub, agent, live, local_spec):
    await live.request(rq.PauseAll(True))
    await hub.computers.add(local_spec)
    assert "paused" in (await agent.error("box_compute_exec", command="true"))["message"]
    await live.request(rq.PauseAll(False))
    await agent.ok("box_compute_exec", command="true")
