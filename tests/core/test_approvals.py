"""Rules hold or deny an agent's calls, and a person decides."""

import asyncio

import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from support.waiting import eventually


async def hold(hub, agent, tool="compute_exec", **arguments):
    """Starts a call, and returns it with its approval once it is held."""
    call = asyncio.create_task(agent.call(tool, **arguments))
    await eventually(lambda: hub.state.approvals or call.done())
    assert not call.done(), call.result()
    return call, next(iter(hub.state.approvals.values()))


async def access(hub, agent, tool="compute_exec", **arguments):
    call = asyncio.create_task(agent.call(tool, **arguments))
    await eventually(lambda: hub.state.approvals or call.done())
    if not call.done():
        await hub.approvals.decide(rq.Decide(next(iter(hub.state.approvals)), False))
        await call
        return "ask"
    return {None: "allow", "permission_denied": "deny"}[call.result().structured.get("code")]


@pytest.mark.parametrize("key", ["compute_exec", "box_compute_exec", "computer_exec", "box_*", "*_exec"])
async def test_a_rule_meets_every_spelling_of_the_operation(hub, local, agent, configure, key):
    await configure(f"approval.{key}", "deny")
    for tool in ("compute_exec", "box_compute_exec", "box_computer_exec"):
        assert await access(hub, agent, tool, command="true") == "deny"
    run = {"run": "box_computer_exec", "arguments": {"command": "true"}}
    assert await access(hub, agent, "toolbox", **run) == "deny"
    assert "box_computer_exec" not in [name for name, _, _ in hub.catalog.usable(agent.actor)]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"*": "ask", "compute_exec": "allow"}, "allow"),
        ({"compute_exec": "deny", "box_compute_exec": "ask"}, "ask"),
        ({"compute_exec": "allow", "computer_exec": "deny"}, "deny"),
        ({"*": "deny", "compute_e*": "ask"}, "ask"),
        ({"sandbox_*": "deny"}, "allow"),
    ],
)
async def test_the_most_specific_rule_wins(hub, local, agent, configure, rules, expected):
    await configure("approval", rules)
    assert await access(hub, agent, command="true") == expected


async def test_command_patterns_look_at_each_part_of_a_command(hub, local, agent, configure):
    await configure("approval.compute_exec", "ask")
    await configure(
        "approval_rules", [{"access": "allow", "command": "echo *"}, {"access": "deny", "command": "rm *"}]
    )
    assert await access(hub, agent, command="echo a 2>&1 && echo b") == "allow"
    assert await access(hub, agent, command="echo a; true") == "ask"
    assert await access(hub, agent, command="echo $(rm x)") == "deny"
    assert await access(hub, agent, "compute_shell", op="open", command="cd . && rm x") == "deny"


async def test_path_patterns_follow_symlinks_and_dots(hub, local, agent, configure):
    await agent.ok("compute_exec", command="mkdir keys work; ln -s ../keys work/link")
    await configure("approval_rules", [{"access": "deny", "path": "~/keys/*"}])
    for path in ("keys/a", "work/link/a", "work/../keys/a"):
        assert await access(hub, agent, "compute_write_file", path=path, content="") == "deny"
    assert await access(hub, agent, "compute_write_file", path="work/a", content="") == "allow"


async def test_a_held_call_runs_only_once_approved(hub, local, agent, live, configure, tmp_path):
    await configure("approval.compute_exec", "ask")
    call, held = await hold(hub, agent, command=f"touch {tmp_path}/ran")
    assert f"touch {tmp_path}/ran" in held.preview.text
    assert hub.state.attention("box", 0) == "held call"
    assert not (tmp_path / "ran").exists()
    await live.request(rq.Decide(held.id, True))
    assert (await call).structured["success"]
    assert (tmp_path / "ran").exists()
    assert await access(hub, agent, command="true") == "ask"
    with pytest.raises(JumpseatError, match="no held call"):
        await live.request(rq.Decide(held.id, True))


async def test_always_allows_the_tool_or_only_the_command_that_was_held(hub, local, agent, live, configure):
    await configure("approval.compute_exec", "ask")
    await configure("approval_rules", [{"access": "ask", "command": "ls*"}])
    for command in ("true", "ls * ; true"):
        call, held = await hold(hub, agent, command=command)
        await live.request(rq.Decide(held.id, True, always=True))
        await call
    assert settings_file.load(hub.paths).approval["box_compute_exec"] == "allow"
    assert await access(hub, agent, command="echo anything") == "allow"
    assert await access(hub, agent, command="ls * ; true") == "allow"
    assert await access(hub, agent, command="ls x ; true") == "ask"


async def test_edited_arguments_are_checked_run_and_told(hub, local, agent, live, configure):
    await configure("approval.compute_exec", "ask")
    call, held = await hold(hub, agent, command="echo theirs")
    with pytest.raises(JumpseatError, match="Did you mean 'command'"):
        await live.request(rq.Decide(held.id, True, arguments={"comand": "x"}))
    with pytest.raises(JumpseatError, match="another computer"):
        await live.request(rq.Decide(held.id, True, arguments={"command": "x", "target": "sandbox"}))
    await live.request(rq.Decide(held.id, True, arguments={"command": "echo mine"}))
    result = await call
    assert result.structured["stdout"] == "mine\n"
    assert "edited" in result.content[1]["text"]
    assert (await live.call(held.id)).arguments == {"command": "echo mine"}


async def test_takeover_is_checked_again_after_approval(hub, local, agent, live, configure):
    await configure("approval.compute_exec", "ask")
    call, held = await hold(hub, agent, command="true")
    await live.request(rq.Take("box"))
    await live.request(rq.Decide(held.id, True))
    assert (await call).structured["code"] == "input_busy"


async def test_a_long_hold_answers_running_and_its_result_comes_once(hub, local, agent, live, configure):
    await configure("approval.compute_exec", "ask")
    await configure("approval_wait_seconds", 0)
    answer = await agent.ok("compute_exec", command="echo late")
    assert answer["status"] == "running"
    assert await agent.ok("compute_exec", operation_id=answer["operation_id"], wait_seconds=0) == answer
    await eventually(lambda: hub.state.approvals)
    await live.request(rq.Decide(answer["operation_id"], True))
    await eventually(lambda: not hub.pipeline.calls)
    (notice,) = await agent.notices()
    assert "late\\n" in notice
    assert await agent.notices() == []


async def test_with_no_decision_a_call_is_denied(hub, local, agent, configure):
    await configure("approval.compute_exec", "ask")
    await configure("approval_timeout_seconds", 0.01)
    assert "no one decided within 10 ms" in (await agent.error("compute_exec", command="true"))["message"]
    assert not hub.state.approvals


async def test_a_cancelled_call_is_no_longer_held(hub, local, agent, configure):
    await configure("approval.compute_exec", "ask")
    call, held = await hold(hub, agent, command="true")
    call.cancel()
    await eventually(lambda: hub.state.log[held.id].outcome == "cancelled")
    assert not hub.state.approvals


async def test_rules_do_not_hold_the_person(local, live, configure):
    await configure("approval.compute_exec", "deny")
    assert not (await live.request(rq.CallTool("compute_exec", {"command": "true"}))).is_error


async def always(hub, agent, tool="compute_exec", **arguments):
    call, held = await hold(hub, agent, tool, **arguments)
    await hub.approvals.decide(rq.Decide(held.id, True, always=True))
    await call


async def test_always_for_a_listing_does_not_allow_ssh(hub, agent, configure):
    await configure("approval.*", "ask")
    await always(hub, agent, "compute_target", op="list")
    assert await access(hub, agent, "compute_target", op="list") == "allow"
    # The space makes it no address, so nothing is dialled even if the call gets through.
    call, held = await hold(hub, agent, "compute_target", op="open", kind="ssh", host="not a host")
    await hub.approvals.decide(rq.Decide(held.id, False))
    assert (await call).is_error


@pytest.mark.parametrize(("prefix", "key"), [("", "compute_exec"), ("box_", "box_computer_exec")])
async def test_always_holds_for_that_computer_alone(hub, local, local_spec, agent, configure, prefix, key):
    await hub.computers.redefine(local, replace(local.spec, prefix=prefix))
    await hub.computers.add(replace(local_spec, name="other", prefix="other_"))
    await configure("approval", {"compute_exec": "ask", key: "ask"})
    await configure("approval_rules", [{"access": "ask", "command": "false"}])
    await always(hub, agent, command="true")
    assert await access(hub, agent, command="echo more") == "allow"
    assert await access(hub, agent, command="false") == "ask"
    assert await access(hub, agent, command="true", target="other") == "ask"


async def test_always_for_a_call_with_no_command_allows_no_commands(hub, local, agent, configure):
    await configure("approval_rules", [{"access": "ask", "computer": "box"}])
    await always(hub, agent, "compute_shell", op="list")
    assert await access(hub, agent, "compute_shell", op="list") == "allow"
    assert await access(hub, agent, "compute_shell", op="open", command="true") == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "for x in a; do true danger $x; done",
        "if true danger; then :; fi",
        "A=1 true  danger",
        "{ true \\\n  danger; }",
    ],
)
async def test_a_denied_command_is_found_in_everyday_shell_code(hub, local, agent, configure, command):
    await configure("approval_rules", [{"access": "deny", "command": "true\u00a0danger*"}])
    assert await access(hub, agent, command=command) == "deny"


async def test_removing_a_computer_ends_its_held_calls(hub, local, agent, live, configure):
    await configure("approval.compute_exec", "ask")
    call, _ = await hold(hub, agent, command="true")
    await live.request(rq.ChangeComputer("box", "remove"))
    await eventually(lambda: not hub.state.approvals, timeout=10)
    assert "removed" in (await call).structured["message"]
