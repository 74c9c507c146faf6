"""An agent works over MCP while a person watches the installed TUI in tmux, takes over and hands back."""

import asyncio
import json
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from support.parts import need
from support.processes import family, until_gone
from support.targets import KINDS
from support.tmux import Tmux


def _flags(spec):
    if spec.kind == "kubernetes":
        return ["--sandbox", "--image", spec.image, "--kubernetes", "--network", "host"]
    return ["--ssh", spec.ssh, "--ssh-config", spec.ssh_config] if spec.kind == "ssh" else [f"--{spec.kind}"]


@pytest.mark.parametrize("spec", dict.fromkeys([*KINDS, "kubernetes"]), indirect=True)
async def test_a_person_sees_the_agent_takes_over_types_and_hands_back(installed, spec, cli, tmp_path):
    def jumpseat(*words):
        return subprocess.check_output(
            [installed, *words], env=cli.env, cwd=tmp_path, stdin=subprocess.DEVNULL
        )

    jumpseat("computer", "add", "box", *_flags(spec))
    server = StdioServerParameters(
        command=installed, args=["mcp", "--name", "ada"], env=cli.env, cwd=tmp_path
    )
    async with Client(server) as agent:

        async def shell(**arguments):
            return await agent.call_tool("compute_shell", {"target": "box", "wait_ms": 60_000, **arguments})

        opened = await shell(op="open", chars="echo agent-$((6*7))\n", wait_for="agent-42")
        id = opened.structured_content["session_id"]
        with Tmux([installed, "watch", "box"], env=cli.env, cwd=tmp_path) as tui:
            await asyncio.to_thread(tui.see, "agent-42")
            tui.press("t")
            tui.type("echo person-$((7*8))")
            tui.see("echo person-$((7*8))")
            refused = await shell(op="write", session_id=id, chars="echo intruder\n")
            assert refused.structured_content["code"] == "input_busy"
            tui.press("Enter")
            tui.see("person-56")
            tui.press("C-]")
            tui.see("had control for")

            after = await shell(op="write", session_id=id, chars="echo back-$((8*9))\n", wait_for="back-72")
            assert "person-56" in after.structured_content["output"]
            assert "A person intervened" in after.content[1].text
            assert "intruder" not in after.structured_content["output"]
            tui.see("back-72")
            tui.press("q")
        assert (await shell(op="peek", session_id=id)).structured_content["status"] == "alive"

    log = [json.loads(line) for line in jumpseat("log", "--json").splitlines()]
    typed = [(line["actor"], line["summary"]) for line in log if line["kind"] == "command"]
    assert typed[:2] == [("ada", "echo agent-$((6*7))"), ("person", "echo person-$((7*8))")]
    calls = [line for line in log if line["computer"] == "box" and line["kind"] != "command"]
    assert [(line["actor"], line["tool"], line["outcome"]) for line in calls] == [
        ("ada", "compute_shell", "ok"),
        ("person", "take", "ok"),
        ("ada", "compute_shell", "refused"),
        ("person", "release", "ok"),
        ("ada", "compute_shell", "ok"),
        ("ada", "compute_shell", "ok"),
    ]
    assert b"person-56" in jumpseat("replay", "latest", "--dump")


def test_the_demo_works_on_two_prefixes_invites_a_takeover_and_leaves_nothing(installed, cli, tmp_path):
    need("bwrap")
    need("chromium")
    env = cli.env | {"TMPDIR": str(tmp_path)}
    with Tmux([installed, "demo", "--pause", "0"], cols=160, rows=50, env=env, cwd=tmp_path) as tui:
        tui.see("./prices.py: ")
        tui.see("1 call waits for you")
        tui.press("a")
        tui.see("This cannot be undone")
        tui.press("y")
        screen = tui.see("ASKS: Your turn")
        assert 'click button "Mark as paid"' in screen
        (home,) = tmp_path.glob("jumpseat-demo-*")
        status = cli.run("daemon", "status", "--json", env=env | {"JUMPSEAT_HOME": str(home)})
        processes = family(json.loads(status.stdout)["pid"])
        tui.press("t")
        tui.see("YOU HAVE CONTROL of desk")
        tui.press("C-]")
        tui.see("That is the demo")
        tui.press("q")
        until_gone(
            [*processes, *family(int(tui.value("pane_pid")))] if tui.value("pane_dead") == "0" else processes
        )
    assert not home.exists()
    assert not cli.paths.state.exists()
