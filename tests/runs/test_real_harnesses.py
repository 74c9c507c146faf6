"""The real Claude Code and Codex as harnesses, with no network but a loopback of their own."""

import json
import os
import shlex
import shutil
import sys

import pytest

from jumpseat.protocol.records import Mount
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.runs.harnesses import KEY_VARIABLES
from jumpseat.targets.base import Spawn
from support import model
from support.parts import need, peer
from support.targets import read_until, sh
from support.waiting import eventually

COMMAND = "echo made > proof; echo key=$ANTHROPIC_API_KEY$SCRIPTED_KEY"
HARNESSES = {
    "claude": (model.CLAUDE_ENV, {"call": "Bash", "with": {"command": COMMAND}}),
    "codex": (model.CODEX_ENV, {"call": "exec_command", "with": {"cmd": COMMAND}}),
}


@pytest.mark.parametrize("harness", HARNESSES)
async def test_a_conversation_of_two_turns(harness, hub, agent, configure, tmp_path, monkeypatch):
    need("bwrap")
    env, shell_call = HARNESSES[harness]
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    await configure("pass_env.box", list(env))
    script = [shell_call, {"say": f"First answer, with {model.KEY}."}, {"say": "Second answer."}]
    (tmp_path / "script.json").write_text(json.dumps(script))
    shutil.copy(model.__file__, tmp_path)
    programs = peer(f"node/node_modules/.bin/{harness}").parents[1].resolve()
    mounts = (Mount(str(tmp_path), "/project"), Mount(str(programs), "/peers/node_modules", read_only=True))
    box = await hub.computers.add(SandboxSpec(name="box", prefix="box_", mounts=mounts, network="none"))
    target = await box.target()
    await sh(target, f"mkdir -p ~/.local/bin; ln -s /peers/node_modules/.bin/{harness} ~/.local/bin")
    await target.write("~/.codex/config.toml", model.CODEX_CONFIG.encode())
    await read_until((await target.spawn(Spawn(["python3", "model.py", "."]))).stdout, b"listening")

    first = {"prompt": "--first 'prompt'", "harness": harness, "model": "scripted-model"}
    id = (await agent.ok("box_computer_run_start", **first))["run_id"]
    await agent.ok("box_computer_run_send", run_id=id, prompt="second prompt")
    await eventually(lambda: hub.state.runs[id].status != "running", lambda: hub.state.run_messages, 200)

    turns = [json.loads(notice.partition(": ")[2]) for notice in await agent.notices()]
    hidden = f"[{'ANTHROPIC_API_KEY' if harness == 'claude' else 'SCRIPTED_KEY'} hidden]"
    assert [(turn["status"], turn["exit_code"], turn["output"]) for turn in turns] == [
        ("idle", 0, f"First answer, with {hidden}."),
        ("idle", 0, "Second answer."),
    ]
    assert (tmp_path / "proof").read_text() == "made\n"
    said = [message for message in hub.state.run_messages[id] if message.kind != "error"]
    assert [m.kind for m in said] == ["prompt", "tool_use", "tool_result", "text", "prompt", "text"]
    assert "echo made" in said[1].text and "key=" in said[2].text
    prompt, use = (hub.state.log[message.id] for message in said[:2])
    assert (prompt.actor, prompt.tokens.output) == ("agent", 2 * model.OUTPUT_TOKENS)
    assert (use.kind, use.actor, use.computer, use.outcome) == ("message", harness, "box", "ok")

    last = model.requests(tmp_path)[-1]
    assert last["model"] == "scripted-model" and model.KEY in last["key"]
    history = json.dumps(last.get("messages") or last["input"])
    assert history.index("--first 'prompt'") < history.index("First answer") < history.index("second prompt")
    await hub.bus.journal.flush()
    assert model.KEY not in (hub.bus.journal.folder / "events.jsonl").read_text()


async def install_offline(box, harness, folder, script, env):
    """Puts the harness on a local or ssh computer, where each turn has a scripted model beside it."""
    (folder / "script.json").write_text(json.dumps(script))
    words = ["env", *(f"{name}={value}" for name, value in env.items())]
    words += [f"PATH={os.path.dirname(need('node'))}:/usr/bin:/bin"]
    words += [need("bwrap"), "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
    words += [sys.executable, "-P", model.__file__, folder, peer(f"node/node_modules/.bin/{harness}")]
    target = await box.target()
    await target.write(f"bin/{harness}", f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n'.encode())
    await sh(target, "chmod +x bin/*; echo 'PATH=~/bin:$PATH' | tee .profile > .bashrc")
    return target


async def one_turn(agent, harness):
    id = (await agent.ok("box_computer_run_start", prompt="Go.", harness=harness))["run_id"]
    return await agent.ok("box_computer_run_status", run_id=id, wait_seconds=200)


@pytest.mark.parametrize("spec", ["local", "ssh"], indirect=True)
async def test_what_claude_code_was_denied_is_reported_with_a_step_that_works(hub, agent, box, tmp_path):
    command = "git init -q made"
    script = [{"call": "Bash", "with": {"command": command}}, {"say": "Done."}]
    target = await install_offline(box, "claude", tmp_path, script, model.CLAUDE_ENV)
    status = await one_turn(agent, "claude")
    assert (status["status"], status["output"], status["denied"]) == ("idle", "Done.", [f"Bash: {command}"])
    assert "permissions.allow in ~/.claude/settings.json" in status["note"]
    assert command in hub.state.run_messages[status["run_id"]][-1].text
    assert "made" not in await target.listdir(".")

    await target.write(".claude/settings.json", b'{"permissions": {"allow": ["Bash(git:*)"]}}')
    assert "denied" not in await one_turn(agent, "claude") and "made" in await target.listdir(".")


async def test_codex_takes_its_key_from_the_variable_that_notes_name(agent, local, tmp_path):
    env = {"OPENAI_API_KEY": "not-this-one", KEY_VARIABLES["codex"]: model.KEY}
    target = await install_offline(local, "codex", tmp_path, [{"say": "Done."}], env)
    await target.write(
        ".codex/config.toml", f'model = "scripted"\nopenai_base_url = "{model.URL}/v1"'.encode()
    )
    assert (await one_turn(agent, "codex"))["output"] == "Done."
    assert model.requests(tmp_path)[-1]["key"] == f"Bearer {model.KEY}"
