"""`jumpseat rerun`, on recordings of real sandboxes and servers."""

import json
import shutil
import signal
import subprocess

import pytest

import jumpseat
from support import talkative
from support.fixtures import JUMPSEAT
from support.mcp import Mcp
from support.parts import need
from support.waiting import until

PAGE = """<title>Till</title><input aria-label=Name><p id=said></p>
<button onclick="said.innerText += 'Paid ' + document.querySelector('input').value + '. '">Pay</button>"""


@pytest.fixture
def folder(cli, tmp_path):
    """A project that is mounted in the sandbox `dev`."""
    need("bwrap")
    (folder := tmp_path / "project").mkdir()
    (folder / "count.txt").write_text("count 0\n")
    cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{folder}:/project")
    return folder


def run(*commands, computer="dev"):
    with jumpseat.connect() as agent:
        return [agent.call("compute_exec", command=command, target=computer) for command in commands]


def names(cli):
    return {each["name"] for each in cli.json("computer", "list")}


def test_150_calls_over_shells_edits_and_a_desktop_rerun_with_no_difference(cli, folder):
    need("Xvfb")
    need("chromium")
    (folder / "till.html").write_text(PAGE)
    with Mcp(cli.env["JUMPSEAT_HOME"], "--prefixed", "--computer", "dev") as agent:

        def ok(tool, **arguments):
            return agent.ok(f"dev_{tool}", **arguments)

        shells = [ok("compute_shell", op="open", wait_for=r"\$ $")["session_id"] for _ in range(2)]
        ok("compute_computer", action="open_url", url="file:///project/till.html")
        slow = ok(
            "compute_exec", command="until [ -e /tmp/go ]; do sleep 0.05; done; echo late", wait_seconds=0
        )
        long = ok("compute_exec", command="seq 100000")["stdout"]
        ok("compute_exec", output_id=long.split('"output_id": "')[1].split('"')[0], offset=500_000)
        for round in range(14):
            ok(
                "compute_edit",
                path="/project/count.txt",
                old_string=f"count {round}",
                new_string=f"count {round + 1}",
            )
            ok(
                "compute_shell",
                op="write",
                session_id=shells[round % 2],
                chars="cat count.txt | tee -a ~/log; hostname\n",
            )
            ok("compute_exec", command=f"mkdir d{round}; cp count.txt d{round}; ls; date; cat ~/log")
            ok("compute_write_file", path=f"/project/d{round}/note", content=f"round {round}\n")
            ok("compute_grep", pattern=f"round {round}$", path="/project")
            page = ok("compute_computer", action="read")["text"]
            ref = page.split('] button "Pay"')[0].rpartition("[")[2]
            ok("compute_computer", action="fill", label="Name", text=f"guest {round}")
            ok("compute_computer", action="click", ref=ref)
            frame = ok("computer_screenshot", max_width=320)["frame_id"]
            ok("computer_pointer_move", frame_id=frame, x=round + 100, y=150)
        ok("compute_exec", command="touch /tmp/go")
        assert ok("compute_exec", operation_id=slow["operation_id"])["stdout"] == "late\n"
        assert "Paid guest 13." in ok("compute_computer", action="read")["text"]
        ok("compute_shell", op="kill", session_id=shells[0])
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    done = cli.run("rerun", "latest", "--all", status=None)
    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "No difference in 150 calls."), done.stdout
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    assert names(cli) == {"sandbox", "dev"}
    again = [row for row in cli.log() if row["kind"] == "call"]
    assert {(row["computer"], row["actor"], row["outcome"]) for row in again} == {
        ("dev-rerun", "rerun:agent", "ok")
    }
    first, second = (each["id"] for each in reversed(cli.json("sessions")))
    assert cli.run("diff", first, second).stdout == "No difference in 150 calls.\n"


def test_it_begins_with_the_files_of_the_time_even_once_the_sandbox_is_gone(cli, folder):
    (folder / "node_modules").mkdir()
    (folder / "node_modules/lib.js").write_text("library\n")
    (folder / "link").symlink_to("count.txt")
    run("echo kept > ~/own; chmod +x count.txt")
    cli.run("sessions", "new")
    run(
        "cat ~/own link node_modules/lib.js; ls -A . ~; stat -c %a count.txt",
        "mkdir .venv; rm ~/own count.txt",
    )
    cli.run("sessions", "name", "latest", "first")
    assert "No difference in 2 calls" in cli.run("rerun", "first").stdout
    cli.run("computer", "remove", "dev", "--yes")
    assert "No difference in 2 calls" in cli.run("rerun", "first").stdout

    shutil.rmtree(folder)
    done = cli.run("rerun", "first", "--keep", status=1)
    assert "They part at call 1" in done.stdout and "-   library" in done.stdout
    assert "not tracked, and are missing: /project/node_modules" in done.stderr
    assert "dev-rerun" in names(cli) and not folder.exists()


def test_what_is_real_is_listed_and_needs_consent(cli, tmp_path):
    need("bwrap")
    (docs := tmp_path / "docs").mkdir()
    cli.run("computer", "add", "here", "--local")
    cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{docs}:/docs:ro")
    cli.run("computer", "add", "talk", "--mcp-command", talkative.COMMAND)
    run(f"echo once >> {tmp_path}/real", computer="here")
    run("ls /docs")
    with jumpseat.connect(prefixed=True) as agent:
        agent.call("talk_say")
    refused = cli.run("rerun", "latest", status=2).stderr
    for listed in (
        "here: all of a real computer",
        f"dev: the folder {docs}, read-only",
        "talk: the attached server",
    ):
        assert listed in refused
    assert "--yes" in refused and (tmp_path / "real").read_text() == "once\n"
    assert len(cli.json("rerun", "latest", "--dry-run")["touches"]) == 3
    cli.run("rerun", "latest", "--yes")
    assert (tmp_path / "real").read_text() == "once\nonce\n"


def test_a_fresh_sandbox_reaches_no_host_that_was_not_listed(cli):
    need("bwrap")
    cli.run("computer", "add", "dev", "--sandbox")
    run("true")
    assert cli.json("rerun", "latest", "--keep")["kept"] == ["dev-rerun"]
    fresh = cli.json("computer", "describe", "dev-rerun")
    assert (fresh["allow_hosts"], fresh["other_hosts"]) == ([], "deny")


def test_it_stops_at_a_takeover_and_never_makes_a_call_that_was_refused(cli, folder):
    run("echo before")
    cli.run("take", "dev")
    assert run("touch refused")[0].is_error
    cli.run("call", "dev_compute_exec", '{"command": "echo by hand"}')
    cli.run("release", "dev")
    run("ls")
    cli.run("sessions", "name", "latest", "held")
    stopped = cli.json("rerun", "held")
    assert stopped["calls"] == 1 and "takeover of dev" in stopped["stopped"]
    done = cli.run("rerun", "held", "--past-takeovers")
    assert "Left out: 1 call that did not run." in done.stderr and "1 call by a person" in done.stderr
    assert [row["summary"] for row in cli.log() if row["kind"] == "call"] == ["echo before", "ls"]


def test_a_recording_tests_another_server_and_carries_its_ids_over(cli, tmp_path):
    for name in ("old", "new"):
        cli.run(
            "computer",
            "add",
            name,
            "--mcp-command",
            talkative.COMMAND,
            "--env",
            f"PRICE={len(name) + (name == 'new')}",
        )
    with jumpseat.connect(prefixed=True) as agent:
        ticket = agent.call("old_ticket").data["ticketId"]
        assert agent.call("old_ticket", ticketId=ticket).data == {"known": True}
        agent.call("old_say", text="costs $PRICE")
    cli.run("sessions", "name", "latest", "good")
    assert cli.json("rerun", "good", "--yes")["agree"]
    found = json.loads(cli.run("rerun", "good", "--map", "old_=new_", "--yes", "--json", status=1).stdout)
    [difference] = found["differences"]
    assert (difference["first"]["result"], difference["second"]["result"]) == ('"costs 3"', '"costs 4"')
    assert difference["second"]["tool"] == "new_say"
    cli.run("rerun", "good", "--map", "old=new", "--yes", "--ignore", r"costs \d")
    assert "Did you mean 'new'" in cli.run("rerun", "good", "--map", "old=nwe", status=2).stderr
    cli.run("computer", "remove", "old", "--yes")
    assert "--map old=NAME" in cli.run("rerun", "good", status=2).stderr


def test_a_port_that_the_system_picked_is_carried_over(cli, folder):
    with jumpseat.connect(prefixed=True) as agent:
        serving = agent.call(
            "dev_compute_shell", op="open", command="python3 -m http.server 0", wait_for=r"port \d+ .*\n"
        )
        port = serving.data["output"].split("port ")[1].split()[0]
        fetch = f"import urllib.request as r; print(r.urlopen('http://localhost:{port}/count.txt').read())"
        assert "count 0" in run(f'python3 -c "{fetch}"')[0].text
    cli.run("rerun", "latest")


def test_ctrl_c_ends_it_and_leaves_no_sandbox(cli, folder):
    run('[ "$(stat -c %i /project)" = %d ] || sleep 1000'.replace("%d", str(folder.stat().st_ino)))
    with subprocess.Popen([JUMPSEAT, "rerun", "latest"], env=cli.env, stderr=subprocess.DEVNULL) as rerun:
        until(lambda: any(row["actor"].startswith("rerun") for row in cli.log()))
        rerun.send_signal(signal.SIGINT)
    until(lambda: names(cli) == {"sandbox", "dev"})
    assert [row["outcome"] for row in cli.log() if row["kind"] == "call"] != ["running"]
