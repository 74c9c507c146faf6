"""What the models of the real Claude Code and Codex are sent."""

import json
import re

import pytest

from jumpseat.client import launch
from jumpseat.protocol.relay import WAKE_TEXT
from support import talkative, upstream
from support.parts import need, peer
from support.real_clients import ClaudeCode, Codex
from support.restarts import Mortal
from support.waiting import until

pytestmark = pytest.mark.parametrize("client", [ClaudeCode, Codex], ids=lambda client: client.name)
# What it prints is not in its text, so that only its result can bring that to the model.
SLOW = "until [ -e go ]; do sleep 0.02; done; echo LATE$((6 * 7))"


@pytest.fixture
def project(daemon, tmp_path):
    """The folder that the default computer, a sandbox named dev, works in."""
    folder = tmp_path / "project"
    folder.mkdir()
    daemon.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{folder}:/project")
    daemon.run("config", "set", "default_computer", "dev")
    return folder


def finish(daemon, project, id):
    (project / "go").touch()
    until(lambda: any(entry["id"] == id and entry["outcome"] == "ok" for entry in daemon.log()))


def test_every_fact_of_a_whole_job_reaches_the_model_once(client, daemon, project, tmp_path):
    daemon.run("config", "set", "approval_wait_seconds", "0")
    daemon.run("config", "set", "approval.compute_write_file", "ask")
    with client(daemon, tmp_path) as agent:
        slow = agent.call("compute_exec", command=f"echo EARLY$((2 * 3)); {SLOW}", wait_seconds=0).data
        assert slow["status"] == "running" and "Your reason, in one line" in json.dumps(agent.request())
        wait = {"operation_id": slow["operation_id"], "wait_seconds": 0.2}
        until(lambda: "EARLY6" in agent.call("compute_exec", **wait).data.get("output", ""))
        finish(daemon, project, slow["operation_id"])
        assert "LATE42" in agent.call("compute_exec", command="true").data["notices"][0]

        held = agent.call("compute_write_file", path="plan.txt", content="everything").data
        assert "approval" in held["note"]
        edit = json.dumps({"path": "plan.txt", "content": "only the cache"})
        until(lambda: daemon.json("approvals"))
        daemon.run("approve", held["operation_id"], "--arguments", edit)
        written = agent.call("compute_exec", operation_id=held["operation_id"]).data
        assert written["bytes"] == len("only the cache") and "only the cache" in written["notices"][0]

        daemon.run("take", "dev")
        assert "input_busy" in agent.call("compute_exec", command="true").text
        (project / "login.txt").touch()
        daemon.run("release", "dev", "--note", "I signed in as Ada.")
        failure = agent.call("compute_read_file", path="missing.txt").text
        assert "missing.txt" in failure and "I signed in as Ada." in failure
        assert "/project/login.txt (added)" in failure

        daemon.run("undo", held["operation_id"], "--yes")
        assert "/project/plan.txt (deleted)" in agent.call("compute_exec", command="true").data["notices"][0]

        daemon.run("computer", "add", "second", "--sandbox", "--network", "none")
        loud = """seq -f '"%g"\t東京' 30000; seq -f 'warning %g' 5000 >&2; exit 3"""
        large = agent.call("compute_exec", command=loud).data
        assert large["stdout"].endswith('"30000"\t東京\n') and large["stderr"].endswith("warning 5000\n")
        assert large["exit_code"] == 3 and "new computer, second" in large["notices"][0]
        head, how = re.match(
            r"(.*\n)\[\d+ bytes left out.* with compute_exec (\{.*?\})", large["stdout"], re.S
        ).groups()
        page = agent.call("compute_exec", **json.loads(how)).data
        assert "".join(f'"{n}"\t東京\n' for n in range(1, 30001)).startswith(head + page["stdout"])
        assert page["next_offset"] == len((head + page["stdout"]).encode())

        run = {"run": "second_computer_exec", "arguments": {"command": "echo $((9 * 9))st"}}
        assert agent.call("toolbox", **run).data["stdout"] == "81st\n"
        shell = agent.call("compute_shell", op="open", command="seq -f 'line %g' 9000", wait_for="9000").data
        assert shell["output"].endswith("line 9000\r\n") and "op peek" in shell["output"]

        history = agent.history()
        for fact in ("LATE42", "only the cache", "I signed in as Ada.", "new computer, second"):
            assert history.count(fact) == 1, fact
        agent.say("All done.")
        agent.terminal.see("All done.")


def test_notices_come_with_pictures_and_with_forwarded_results(client, daemon, project, tmp_path):
    need("Xvfb")
    daemon.run("computer", "add", "up", "--mcp-command", f"{upstream.COMMAND} --awkward")
    calls = [
        ("compute_computer", {"action": "screenshot"}, "1280x800", [(1280, 800)]),
        ("dev_computer_screenshot", {}, "frame_id", [(1280, 800)]),
        ("up_echo", {"value": "hello"}, "hello", []),
        ("up_typed", {}, "pid", []),
        ("up_closed", {}, "pid", []),
        ("up_refuse", {}, "not today", []),
        ("up_flood", {}, 'row "19999"', []),
        ("up_flood", {"value": "fail"}, 'row "19999"', []),
    ]
    direct = ["--tool-placement", "up_*=direct", "--tool-placement", "dev_computer_screenshot=direct"]
    with client(daemon, tmp_path, *direct) as agent:
        agent.call("compute_exec", command="true")
        for number, (tool, arguments, said, sizes) in enumerate(calls):
            daemon.run("take", "dev")
            daemon.run("release", "dev", "--note", f"Note {number}.")
            seen = agent.call(tool, **arguments)
            assert said in seen.text and f"Note {number}." in seen.text, tool
            assert [picture.size for picture in seen.pictures] == sizes
        how = re.search(r"with compute_exec (\{.*?\})", seen.text)[1]
        assert 'row "' in agent.call("compute_exec", **json.loads(how)).data["stdout"]

        daemon.stop()
        daemon.connect().close()
        assert "restarted" in agent.call("compute_target", op="list").text
        history = agent.history()
        assert [history.count(f"Note {number}.") for number in range(len(calls))] == [1] * len(calls)


def test_an_errors_data_and_a_resource_reach_the_model(client, daemon, tmp_path):
    everything = peer("node/node_modules/.bin/mcp-server-everything")
    daemon.run("computer", "add", "all", "--mcp-command", everything)
    daemon.run("computer", "add", "up", "--mcp-command", talkative.COMMAND, "--prefix", "up_")
    error = {"code": -32000, "message": "Something went wrong", "data": {"cause": "no ledger"}}
    resource = {"server": "jumpseat", "uri": "demo://resource/static/document/architecture.md"}
    with client(daemon, tmp_path) as agent:
        assert "no ledger" in agent.call("toolbox", run="up_say", arguments={"error": error}).text
        if client is ClaudeCode:
            agent.use("ToolSearch", {"query": "select:ReadMcpResourceTool"})
        agent.use("ReadMcpResourceTool" if client is ClaudeCode else "read_mcp_resource", resource)
        assert "Architecture" in agent.result().text


def test_a_click_on_a_large_desktop_lands_where_the_model_saw_it(client, daemon, tmp_path):
    need("Xvfb")
    daemon.run("computer", "add", "wide", "--sandbox", "--network", "none", "--screen", "2560x1440")
    with client(daemon, tmp_path, "--computer", "wide") as agent:
        seen = agent.call("compute_computer", action="screenshot")
        width, height = seen.pictures[0].size
        assert f"({width}x{height})" in seen.text
        agent.call("compute_computer", action="click", x=width * 3 // 4, y=height * 3 // 4)
    place = daemon.json("call", "wide_computer_pointer_position")["structuredContent"]["screen"]
    assert abs(place["x"] - 1920) <= 2 and abs(place["y"] - 1080) <= 2


def test_the_instructions_arrive_whole_with_thirty_skills(client, daemon, project, home, tmp_path):
    for number in range(30):
        (folder := home / "skills" / f"quarterly-report-{number}").mkdir(parents=True)
        about = f"Fills form {number}. " + "Use it when the numbers are due. " * 8
        (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: {about}\n---\nSteps.\n")
    daemon.run("computer", "add", "up", "--mcp-command", f"{upstream.COMMAND} --awkward")
    with client(daemon, tmp_path, "--tool-placement", "up_*=direct") as agent:
        agent.call("compute_target", op="list")
        sent = json.dumps(agent.request())
    assert "Any result can carry notices" in sent and "Start with look." in sent
    assert all(f"quarterly-report-{number}: Fills form {number}." in sent for number in range(30))
    # Either all of the server's own text arrives, or the way to it does.
    assert sent.count("Mind the gap.") >= 500 or "Read the rest with toolbox" in sent


def test_a_sandboxs_command_outlasts_a_client_with_little_patience(client, daemon, project, tmp_path):
    with client(daemon, tmp_path, timeout=4) as agent:
        first = agent.call("compute_exec", command=SLOW, wait_seconds=600).text
        # Claude Code tells its servers how long it waits. Codex does not, and gives up.
        assert ("running" if client is ClaudeCode else "timed out") in first
        (id,) = [entry["id"] for entry in daemon.log() if entry["tool"] == "compute_exec"]
        finish(daemon, project, id)
        assert "LATE42" in agent.call("compute_target", op="list").text


def test_a_commands_result_reaches_the_model_once_though_the_daemon_is_killed(
    client, daemon, project, tmp_path
):
    with client(daemon, tmp_path) as agent:
        agent.start("compute_exec", command=f"touch begun; {SLOW}")
        until((project / "begun").exists)
        with launch.sole_starter(daemon.paths):  # or the next would run in the client's namespaces
            Mortal(daemon).kill()
            launch.spawn(daemon.paths)
        assert "Do not repeat it yet" in agent.result().text
        id = re.search(r"went on, as operation ([\w-]+)", agent.call("compute_target", op="list").text)[1]
        (project / "go").touch()
        agent.call("compute_exec", operation_id=id)
        agent.call("compute_target", op="list")
        assert agent.history().count("LATE42") == 1


def test_an_agent_that_ended_its_turn_is_woken_for_its_result(client, daemon, project, tmp_path):
    daemon.run("config", "set", "wake_after_seconds", "0.2")
    with client(daemon, tmp_path, interactive=True) as agent:
        agent.call("compute_exec", command=SLOW, wait_seconds=0)
        agent.say("I will hear of it.")
        agent.terminal.see("I will hear of it.")
        (project / "go").touch()
        # Claude Code follows a slow call as an MCP task, and brings the result itself.
        if client is Codex:
            assert WAKE_TEXT in agent.history()
            agent.call("compute_target", op="list")
        assert agent.history().count("LATE42") == 1

        agent.call("compute_target", op="ask", reason="Please sign in.")
        agent.say("I have asked.")
        agent.terminal.see("I have asked.")
        daemon.run("take", "dev")
        daemon.run("release", "dev", "--note", "I signed in as Ada.")
        assert agent.history().count(WAKE_TEXT) == (2 if client is Codex else 1)
        assert "I signed in as Ada." in agent.call("compute_target", op="list").text
