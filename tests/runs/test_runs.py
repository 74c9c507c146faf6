"""Runs, with a harness from the settings that is a shell script."""

import asyncio
import json
import re
from dataclasses import replace

import psutil
import pytest
from PIL import Image

from jumpseat.core import clients, delivery
from jumpseat.protocol.requests import StopRun
from jumpseat.providers.local import LocalSpec
from jumpseat.runs import dialects, harnesses
from jumpseat.settings import Harness
from jumpseat.transcripts.items import Words
from support.fixtures import Agent
from support.targets import sh
from support.waiting import eventually, is_waiting

KEY = 'made-up"key-0123456789'
# The prompt is shell code.
SCRIPTED = {"command": ["sh", "-c", 'eval "$2"', "sh", "{session}", "{prompt}"]}
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
async def start(agent, configure):
    await configure("harness.script", SCRIPTED)

    async def start(prompt, **more):
        return (await agent.ok("box_computer_run_start", prompt=prompt, harness="script", **more))["run_id"]

    return start


async def ended(hub, id):
    await eventually(lambda: hub.state.runs[id].status != "running")


def turns(notices):
    return [json.loads(text.partition(": ")[2]) for text in notices if text.startswith("Turn ")]


def said(hub, id):
    return [(message.kind, message.text) for message in hub.state.run_messages.get(id, ())]


async def test_turns_share_a_session_go_in_order_and_arrive_once(hub, agent, box, start):
    id = await start(f'echo "$1" > session; echo begun; {UNTIL_GO}; echo one')
    await agent.ok("box_computer_run_send", run_id=id, prompt="echo two >&2; exit 4")
    queued = await agent.ok("box_computer_run_send", run_id=id, prompt='grep -c "$1" session')
    assert queued["turn"] == 3
    await eventually(lambda: ("text", "begun") in said(hub, id))
    status = await agent.ok("box_computer_run_status", run_id=id)
    assert status == {
        "run_id": id,
        "status": "running",
        "turns": 0,
        "queued": 2,
        "exit_code": None,
        "output": "begun",
    }
    await (await box.target()).write("go", b"")
    await ended(hub, id)
    assert [(t["turns"], t["status"], t["exit_code"], t["output"]) for t in turns(await agent.notices())] == [
        (1, "idle", 0, "begun\none"),
        (2, "failed", 4, "two\nThe harness ended with status 4."),
        (3, "idle", 0, "1"),
    ]
    assert await agent.notices() == []


async def waiting(agent, id):
    call = asyncio.create_task(agent.call("box_computer_run_status", run_id=id, wait_seconds=60))
    # A later call takes the same steps, so the first is waiting by the time that it is answered.
    await asyncio.create_task(agent.ok("box_computer_run_status", run_id=id))
    assert not call.done()
    return call


async def test_a_turn_that_is_waited_for_arrives_once(hub, agent, box, start):
    id = await start(f"{UNTIL_GO}; echo one")
    await agent.ok("box_computer_run_send", run_id=id, prompt="echo two")
    assert (await agent.ok("box_computer_run_status", run_id=id, wait_seconds=0.01))["status"] == "running"
    call, heard = await waiting(agent, id), set()
    agent.actor.on_change = lambda: heard.update(agent.actor.notices)
    await (await box.target()).write("go", b"")
    status = (await call).structured
    assert (status["status"], status["turns"], status["output"]) == ("idle", 2, "two")
    assert [turn["output"] for turn in turns(status["notices"])] == ["one"]
    assert [notice.is_awaited for notice in heard] == [True] and await agent.notices() == []

    await agent.ok("box_computer_run_send", run_id=id, prompt="echo three")
    await ended(hub, id)
    status = await agent.ok("box_computer_run_status", run_id=id, wait_seconds=60)
    assert status["output"] == "three" and "notices" not in status and await agent.notices() == []


async def test_a_turn_still_comes_when_its_wait_is_given_up_or_is_anothers(hub, agent, local, start):
    id = await start(f"{UNTIL_GO}; echo one")
    (await waiting(agent, id)).cancel()
    await eventually(lambda: not hub.pipeline.calls)
    other = await waiting(Agent(hub, "other"), id)
    await (await local.target()).write("go", b"")
    assert (await other).structured["output"] == "one"
    assert [turn["output"] for turn in turns(await agent.notices())] == ["one"]


async def test_a_turn_still_comes_when_its_wait_ends_in_a_private_takeover(hub, agent, local, live, start):
    id = await start(UNTIL_GO)
    call = await waiting(agent, id)
    hub.takeovers.take(local, private=True)
    await live.request(StopRun(id))
    call.cancel()
    await eventually(lambda: not hub.pipeline.calls)
    hub.takeovers.release(local)
    assert [turn["status"] for turn in turns(await agent.notices())] == ["stopped"]


async def test_a_wait_ends_before_the_client_gives_up(agent, local, start):
    id = await start(UNTIL_GO)
    agent.actor.client = replace(clients.CODEX, answer_seconds=0.5)
    assert (await agent.ok("box_computer_run_status", run_id=id, wait_seconds=3600))["turns"] == 0


async def test_a_long_answer_is_cut_to_its_end_and_can_be_read_whole(hub, agent, local, start):
    agent.actor.client = clients.CODEX
    id = await start("seq 3000")
    await ended(hub, id)
    (notice,) = await agent.notices()
    assert len(json.dumps(notice)) <= delivery.notice_room(clients.CODEX)
    for status in (*turns([notice]), await agent.ok("box_computer_run_status", run_id=id)):
        assert status["status"] == "idle" and status["output"].endswith("2999\n3000")
        way = json.loads(re.search(r"\{.*\}", status["output"])[0])
        assert (await agent.ok("compute_exec", **way))["stdout"].startswith("1\n2\n3\n")


async def test_a_harness_runs_with_the_path_that_it_was_found_on(agent, box, configure):
    target = await box.target()
    await target.write(".profile", b". ~/.bashrc\n")
    await target.write(".bashrc", b"case $- in *i*) PATH=~/versions:$PATH ;; esac\n")
    for name, folder in [("near", ".npm-global/bin"), ("managed", "versions")]:
        await target.write(f"{folder}/{name}", f"#!/usr/bin/env {name}-runtime\n".encode())
        await target.write(f"{folder}/{name}-runtime", b"#!/bin/sh\necho ran\n")
        await sh(target, f"chmod +x {folder}/*")
        await configure(f"harness.{name}", {"command": [name]})
        id = (await agent.ok("box_computer_run_start", prompt="x", harness=name))["run_id"]
        assert (await agent.ok("box_computer_run_status", run_id=id, wait_seconds=60))["output"] == "ran"


@pytest.mark.parametrize("has_unprefixed", [False, True])
async def test_a_computer_argument_routes_a_call_with_no_prefix(
    hub, agent, local, start, configure, has_unprefixed
):
    await hub.computers.add(LocalSpec(name="other", prefix="" if has_unprefixed else "other_"))
    Image.new("RGB", (1, 1)).save(f"{(await local.target()).home}/a.png")
    run = {"prompt": "echo hi", "harness": "script"}
    for tool, arguments in [("computer_attach_file", {"path": "a.png"}), ("computer_run_start", run)]:
        for name in (f"box_{tool}", tool):
            result = await agent.ok(name, computer="box", **arguments)
            assert list(hub.state.log.values())[-1].computer == "box"
        assert "not to 'box'" in (await agent.error(f"box_{tool}", computer="other", **arguments))["message"]
        assert "no computer" in (await agent.error(tool, computer="gone", **arguments))["message"]
        limited = Agent(hub, "limited", computers=("other",))
        assert "no computer" in (await limited.error(tool, computer="box", **arguments))["message"]
    status = await agent.ok("computer_run_status", run_id=result["run_id"], wait_seconds=60)
    assert status["output"] == "hi"
    await configure("approval.box_computer_run_start", "deny")
    assert (await agent.error("computer_run_start", computer="box", **run))["code"] == "permission_denied"


async def test_a_person_stops_a_run_and_all_that_it_started(hub, agent, box, live, start, sleepers):
    id = await start(f"{sleepers.command} | cat")
    await agent.ok("box_computer_run_send", run_id=id, prompt="touch never")
    await eventually(sleepers.alive)
    await live.request(StopRun(id))
    assert not sleepers.alive() and hub.state.runs[id].status == "stopped"
    (turn,) = turns(await agent.notices())
    assert (turn["status"], turn["dropped_prompts"], turn["output"]) == (
        "stopped",
        1,
        "A person stopped this run.",
    )
    assert (
        "A person stopped" in (await agent.error("box_computer_run_send", run_id=id, prompt="x"))["message"]
    )
    assert "never" not in await (await box.target()).listdir(".")


async def test_a_stop_also_waits_for_a_program_whose_start_is_not_yet_confirmed(
    agent, local, live, start, sleepers, monkeypatch
):
    target, is_confirmed = await local.target(), asyncio.Event()
    spawn = target.spawn

    async def confirmed_late(wanted):
        process = await spawn(wanted)
        if sleepers.command in " ".join(wanted.argv):
            await is_confirmed.wait()
        return process

    monkeypatch.setattr(target, "spawn", confirmed_late)
    id = await start(f"{sleepers.command} | cat")
    await eventually(sleepers.alive)
    stopping = asyncio.ensure_future(live.request(StopRun(id)))
    has_waited = await is_waiting(live, stopping)
    is_confirmed.set()
    await stopping
    assert has_waited and not sleepers.alive()


async def test_a_queued_turn_waits_while_a_person_holds_the_computer(hub, agent, local, start):
    id = await start(UNTIL_GO)
    await agent.ok("box_computer_run_send", run_id=id, prompt="touch second")
    await eventually(lambda: said(hub, id))
    hub.takeovers.take(local)
    assert (await agent.error("box_computer_run_send", run_id=id, prompt="x"))["code"] == "input_busy"
    target = await local.target()
    await target.write("go", b"")
    await eventually(lambda: hub.state.runs[id].turns == 1)
    assert (await sh(target, "ls second")).exit.code != 0 and len(said(hub, id)) == 1
    hub.takeovers.release(local)
    await ended(hub, id)
    assert "second" in await target.listdir(".")


async def test_nothing_comes_from_a_run_during_a_private_takeover(hub, agent, local, start):
    id = await start(f"touch begun; {UNTIL_GO}; echo meanwhile; touch over")
    target = await local.target()
    await sh(target, "until [ -e begun ]; do sleep 0.02; done")
    hub.takeovers.take(local, private=True)
    await sh(target, "touch go; until [ -e over ]; do sleep 0.02; done")
    assert len(said(hub, id)) == 1 and await agent.notices() == []
    hub.takeovers.release(local)
    await ended(hub, id)
    assert turns(await agent.notices())[0]["output"] == "meanwhile"


@pytest.mark.parametrize("spec", ["ssh", "sandbox"], indirect=True)
async def test_only_listed_keys_reach_a_run_and_none_is_recorded(
    hub, agent, box, start, configure, monkeypatch, sleepers, live
):
    monkeypatch.setenv("LISTED", KEY)
    monkeypatch.setenv("UNLISTED", "other-made-up-key")
    await configure("pass_env.box", ["LISTED", "UNSET"])
    # One write ends a line and begins the key, so the line shows when half of the key has been read.
    first_half = 'printf "%s\\n%s" "${#LISTED} <$UNLISTED>" "${LISTED%-*}"'
    prompt = f'{first_half}; {UNTIL_GO}; echo "-${{LISTED##*-}}"; echo "$LISTED" >&2; {sleepers.command}'
    started = await agent.ok("box_computer_run_start", prompt=prompt, harness="script")
    assert "lacks UNSET" in started["note"]
    id = started["run_id"]
    await eventually(lambda: any(kind == "text" for kind, _ in said(hub, id)))
    await (await box.target()).write("go", b"")
    await eventually(lambda: str(said(hub, id)).count("[LISTED hidden]") == 2, lambda: said(hub, id))
    assert not [p for p in psutil.process_iter(["cmdline"]) if KEY in " ".join(p.info["cmdline"] or ())]
    assert (await agent.ok("compute_exec", command='echo "<$LISTED>"'))["stdout"] == "<>\n"
    await live.request(StopRun(id))
    assert turns(await agent.notices())[0]["output"].startswith(f"{len(KEY)} <>\n[LISTED hidden]")
    await hub.bus.journal.flush()
    assert "0123456789" not in (hub.bus.journal.folder / "events.jsonl").read_text()


@pytest.mark.parametrize("spec", ["sandbox"], indirect=True)
async def test_a_reset_fails_the_turn_and_starts_no_other(hub, agent, box, start, sleepers):
    id = await start(sleepers.command)
    await agent.ok("box_computer_run_send", run_id=id, prompt="true")
    await eventually(sleepers.alive)
    await box.erase()
    await ended(hub, id)
    (turn,) = turns(await agent.notices())
    assert (turn["status"], turn["dropped_prompts"], box.info.status) == ("failed", 1, "stopped")


async def test_mistakes_are_named_with_the_next_step(agent, local, start, configure):
    await configure("harness.mine", {"command": ["no-such-program"], "install": "Run make install."})
    for arguments, words in [
        ({"harness": "mine"}, "Run make install."),
        ({"harness": "clod"}, "claude, codex, script, mine"),
        ({"harness": "script", "model": "m"}, "takes no model"),
        ({"model": "--help"}, "model"),
        ({"harness": "script", "working_directory": "gone"}, "no folder 'gone'"),
        ({"harness": "script", "prompt": "x" * 200_000}, "at most 100000 bytes"),
    ]:
        assert words in str(await agent.error("box_computer_run_start", **{"prompt": "x", **arguments}))
    assert "no run" in (await agent.error("box_computer_run_status", run_id="run-0"))["message"]


async def test_a_harness_with_no_key_points_to_the_setting(hub, agent, local, start):
    await ended(hub, await start("echo Not logged in >&2; exit 1"))
    assert "pass_env.box" in turns(await agent.notices())[0]["note"]


@pytest.mark.parametrize("spec", ["ssh"], indirect=True)
async def test_a_missing_harness_comes_with_how_to_install_it(agent, box):
    if (await sh(await box.target(), "command -v codex")).out:
        pytest.skip("Codex is installed for every user here")
    error = await agent.error("box_computer_run_start", prompt="x", harness="codex")
    assert "not installed" in error["message"] and "npm install" in error["hint"]


async def test_use_claude_is_unlisted_and_names_the_run_tools(hub, agent, local):
    assert not [name for name, _, _ in hub.catalog.usable(agent.actor) if "use_claude" in name]
    for name in ("use_claude", "box_use_claude"):
        result = await agent.ok(name, prompt="anything")
        assert result["tools"] == [f"box_computer_run_{verb}" for verb in ("start", "send", "status")]


def test_a_prompt_is_one_word_and_never_an_option_or_a_placeholder():
    harness = Harness(command=("a", "{prompt}"), resume=("a", "-r={session}"), model_args=("-m", "{model}"))
    first = harnesses.invocation(harness, "/a", "-x {session}", "s", "big", resuming=False)
    assert first == (["/a", "-m", "big", " -x {session}"], b"")
    assert harnesses.invocation(harness, "/a", "hi", "s", None, resuming=True) == (["/a", "-r=s"], b"hi")


@pytest.mark.parametrize("dialect", ["claude", "codex"])
def test_odd_lines_from_a_harness_are_text_or_nothing(dialect):
    for line in ("plain", "[" * 100_000, "3"):
        assert dialects.Dialect(dialect).read(line) == [Words(line)]
    for event in (
        {"type": "assistant", "message": {"content": [None, {"type": "tool_use"}]}},
        {"type": "result", "permission_denials": [None, {"tool_name": 1}]},
        {"type": "item.completed", "item": []},
        {"type": "thread.started", "thread_id": "--last"},
    ):
        assert dialects.Dialect(dialect).read(json.dumps(event)) == []
