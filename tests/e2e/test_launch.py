"""`jumpseat launch` with the real Claude Code and Codex, and what a person then reads in the TUI."""

import json
import re

import pytest

from jumpseat.protocol.relay import WAKE_TEXT
from support.fixtures import JUMPSEAT
from support.model import INPUT_TOKENS
from support.real_clients import ClaudeCode, Codex, ScriptingCodex
from support.tmux import Tmux
from support.waiting import until

PROMPT = "Why does t.py fail?"
REASON = "I will run it to see."


@pytest.fixture
def project(daemon, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "t.py").write_text("assert 1 + 1 == 3, 'bad sum'\n")
    daemon.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", folder)
    return folder


def rows(daemon, kind):
    return [entry for entry in daemon.log() if entry["kind"] == kind]


def in_order(tui, *texts):
    pattern = r".*\n(?:.*\n)*?.*".join(re.escape(text).replace(r"\ ", " +") for text in texts)
    until(lambda: re.search(pattern, tui.screen()), tui.screen)


@pytest.mark.parametrize("client", [ClaudeCode, Codex, ScriptingCodex])
def test_a_person_reads_the_prompt_the_reason_and_the_failure(client, daemon, project, tmp_path):
    with (
        Tmux([JUMPSEAT], env=daemon.env) as tui,
        client(daemon, tmp_path, project=project, prompt=PROMPT, interactive=True) as agent,
    ):
        assert str(project) in agent.history() and "the sandbox dev" in agent.history()
        assert f"real files, where every change is real: {project}." in agent.history()
        id = agent.call("compute_shell", op="open", wait_for=r"[$#] $", wait_ms=60_000).data["session_id"]
        agent.explain(REASON)
        ran = agent.call("compute_shell", op="write", session_id=id, chars="python3 t.py\n", wait_ms=50_000)
        assert ran.data["command_exit_code"] == 1 and "bad sum" in ran.data["output"]
        agent.say("The sum is wrong.")

        story = (f"› person {PROMPT}", f"“{REASON}”", 'write sh-1 "python3 t.py', "$ python3 t.py")
        in_order(tui, *story, "“The sum is wrong.”")
        assert re.search(r"! \w+ +dev +sh-1 +\$ python3 t.py +exit 1, ", tui.screen())
        used = next(entry["tokens"] for entry in daemon.log() if entry["tokens"])
        assert used["input"] >= 2 * INPUT_TOKENS
        until(lambda: re.search(rf"{re.escape(PROMPT)} +[\d.]+k in, \d+ out", tui.screen()), tui.screen)
        tui.press("P", "P", "Enter")
        tui.see(f"{client.name} says “{REASON}”")
        tui.press("Escape")
        tui.gone(" says ")
        tui.press("W")
        tui.gone("exit 1, ")
        in_order(tui, "Conversation", PROMPT, REASON)

    reason = next(entry for entry in rows(daemon, "message") if entry["summary"] == REASON)
    assert [(call["why"], call["led_by"]) for call in rows(daemon, "call")][-1] == (REASON, reason["id"])
    said = [entry["tool"] for entry in rows(daemon, "message") if entry["tool"] != "ToolSearch"]
    assert said == ["prompt", "text", "text"]
    assert daemon.json("sessions")[0]["prompt"] == PROMPT
    daemon.stop()
    with Tmux([JUMPSEAT, "replay", "latest"], env=daemon.env) as replay:
        in_order(replay, *story)
        replay.see("(conversation)")
        replay.press("e")
        replay.see("after python3 t.py exit 1: AssertionError: bad sum")


@pytest.mark.parametrize("interactive", [False, True])
def test_claude_code_and_its_subagents_have_no_shell_or_file_tools(daemon, project, tmp_path, interactive):
    own = {"Bash", "Read", "Edit", "Write", "Glob", "Grep", "NotebookEdit", "Monitor", "Workflow"}
    with ClaudeCode(daemon, tmp_path, project=project, interactive=interactive) as agent:
        agent.use("ToolSearch", {"query": f"select:WebFetch,{','.join(own)}"})
        assert "WebFetch" in agent.offered() and not own & agent.offered()
        assert agent.call("compute_exec", command="ls").data["stdout"] == "t.py\n"
        agent.use("Agent", {"description": "look", "prompt": "Look around.", "run_in_background": False})
        # A subagent in the background and its parent ask in either order.
        if "Async agent launched" in agent.history():
            agent.say("I will wait.")
        assert "Look around." in agent.history() and "t.py" not in agent.history()
        assert not own & agent.offered()
    assert "jumpseat" not in json.loads((tmp_path / "client-home/.claude.json").read_text()).get(
        "mcpServers", {}
    )
    assert [path.name for path in project.iterdir()] == ["t.py"]
    assert not list((tmp_path / "client-home/.claude").glob("settings*"))


@pytest.mark.parametrize("interactive", [False, True])
def test_codex_has_no_shell_and_cannot_patch(daemon, project, tmp_path, interactive):
    patch = "*** Begin Patch\n*** Add File: unseen.txt\n+x\n*** End Patch"
    with ScriptingCodex(daemon, tmp_path, project=project, interactive=interactive) as agent:
        settings = (tmp_path / "client-home/.codex/config.toml").read_text()
        agent.use("exec", "text(ALL_TOOLS.map(tool => tool.name).join(' '))")
        names = agent.result().text.split()
        assert "mcp__jumpseat__compute_edit" in names and not {"exec_command", "view_image"} & {*names}
        agent.use("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")
        assert "rejected" in agent.result().text
        assert agent.call("compute_write_file", path="seen.txt", content="x").data["bytes"] == 1
        until(lambda: any("rejected" in entry["summary"] for entry in rows(daemon, "message")), daemon.log)
    assert sorted(path.name for path in project.iterdir()) == ["seen.txt", "t.py"]
    assert "jumpseat" not in settings
    assert "jumpseat" not in (tmp_path / "client-home/.codex/config.toml").read_text()


@pytest.mark.parametrize("client", [ClaudeCode, Codex])
def test_the_agent_hears_that_no_one_watches_and_is_woken_by_the_answer(client, daemon, project, tmp_path):
    daemon.run("config", "set", "wake_after_seconds", "0.2")
    with client(daemon, tmp_path, project=project, interactive=True) as agent:
        assert "No one is watching" in agent.call("compute_target", op="ask", reason="May I?").text
        agent.say("I have asked.")
        agent.terminal.see("I have asked.")
        daemon.run("answer", daemon.json("approvals", "--asks")[0]["id"], "Yes.")
        assert WAKE_TEXT in agent.history()
        agent.say("I am awake.")
        until(lambda: "I am awake." in [entry["summary"] for entry in daemon.log()], daemon.log)
    assert [entry["summary"] for entry in daemon.log() if entry["message_kind"] == "prompt"] == ["Go."]


def test_a_held_call_has_its_reason_and_the_conversation_is_found_again_after_clear(
    daemon, project, tmp_path
):
    with ClaudeCode(daemon, tmp_path, project=project, interactive=True) as agent:
        agent.say("Ready.")
        agent.terminal.see("Ready.")
        until(lambda: len(rows(daemon, "message")) == 2, daemon.log)  # with no call at all
        agent.terminal.type("/clear")
        agent.terminal.see("/clear")
        agent.terminal.press("Enter")
        agent.terminal.gone("Ready.")
        agent.terminal.type("Tidy up.")
        agent.terminal.see("Tidy up.")
        agent.terminal.press("Enter")
        daemon.run("config", "set", "approval.compute_exec", "ask")
        agent.explain("Nothing needs t.py any more.")
        agent.start("compute_exec", command="rm t.py")
        until(lambda: "claude says: “Nothing needs t.py any more.”" in daemon.run("approvals").stdout)
        with Tmux([JUMPSEAT], env=daemon.env) as tui:
            in_order(tui, "› person Tidy up.", "“Nothing needs t.py any more.”", "rm t.py")
            tui.press("a")
            in_order(tui, "wants to call", "claude says “Nothing needs t.py any more.”")


@pytest.mark.parametrize("client", [ClaudeCode, Codex, ScriptingCodex])
def test_without_launch_the_model_also_learns_which_files_are_real(client, daemon, project, tmp_path):
    with client(daemon, tmp_path) as agent:
        agent.call("compute_exec", command="true", target="dev")
        assert "The person's real files, where every change is real" in json.dumps(agent.request())
