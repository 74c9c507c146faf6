"""What the next daemon takes up, after `daemon restart` or a kill."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from jumpseat import settings_file
from jumpseat.journal.recording import Recording
from jumpseat.protocol import requests as rq
from jumpseat.targets import waiting
from support.fixtures import JUMPSEAT
from support.mcp import Mcp
from support.parts import ROOT, need
from support.restarts import Mortal, with_box
from support.tmux import Tmux
from support.waiting import until

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def patched_daemon(paths, change):
    """One that stands for another release."""
    code = f"{change}; from jumpseat.daemon.__main__ import main; main()"
    daemon = subprocess.Popen([sys.executable, "-c", code, *paths], stdout=subprocess.PIPE)
    assert daemon.stdout.read() == b"ready"
    return daemon


def hearing(agent, words):
    """All notices, up to one with these words."""
    heard = []

    def has_come():
        heard.extend(agent.notices())
        return any(words in notice for notice in heard)

    until(has_come, lambda: heard)
    return heard


def home_of(mortal):
    return mortal.paths.computer("box") / "home"


def test_shells_commands_and_each_agents_place_go_on(any_mortal, home):
    mortal = any_mortal
    with Mcp(home) as agent, Mcp(home) as twin:
        twin.ok("compute_target", op="list")
        shell = agent.ok(
            "compute_shell", op="open", chars="kept=4$((1 + 1)); seq 200\n", wait_for="199\\s+200"
        )["session_id"]
        brief = agent.ok("compute_shell", op="open", command="echo gone; exit 7", wait_for="never")[
            "session_id"
        ]
        agent.ok(
            "compute_shell", op="write", session_id=shell, chars=f"{UNTIL_GO}; echo la''te\n", wait_for="''te"
        )
        slow = agent.start(
            "compute_exec", command=f"echo once >> ran; echo early; {UNTIL_GO}; echo end >&2; exit 3"
        )
        until(lambda: mortal.sh("cat ran"))
        before = mortal.request(rq.NewSession())

        assert f"which continues {before}" in mortal.cli.run("daemon", "restart").stdout
        id = agent.answer(slow)["structuredContent"]["operation_id"]
        mortal.kill()
        mortal.sh("touch go")
        assert not [notice for notice in twin.notices() if id in notice]
        heard = hearing(agent, f"Operation {id}")
        result = json.loads(next(each for each in heard if each.startswith("Operation")).partition(": ")[2])
        assert (result["stdout"], result["stderr"], result["exit_code"]) == ("early\n", "end\n", 3)
        assert any("Shells, commands, runs and desktops went on" in notice for notice in heard)
        mortal.kill()
        mortal.until_ready()
        assert not [notice for notice in agent.notices() if id in notice] and mortal.sh("cat ran") == "once\n"

        unread = agent.ok("compute_shell", op="read", session_id=shell, wait_for="late")["output"]
        assert "late" in unread and "199" not in unread
        assert "199" in twin.ok("compute_shell", op="read", session_id=shell, wait_ms=0)["output"]
        assert agent.ok("compute_shell", op="write", session_id=shell, chars="echo $kept\n", wait_for="42")[
            "matched"
        ]
        assert mortal.request(rq.SearchShell(shell, "seq 200"))
        ended = agent.ok("compute_shell", op="peek", session_id=brief)
        assert (ended["exit_code"], ended["output"]) == (7, "gone\r\n")
    *_, earlier, latest = mortal.sessions()
    assert f"continues session {earlier.name}" in next(iter(Recording(latest).log.values())).summary


def test_a_result_that_waits_as_a_notice_and_a_held_call_hold(mortal, home):
    settings_file.set_value(mortal.paths, "approval.compute_write_file", "ask")
    settings_file.set_value(mortal.paths, "approval_wait_seconds", 0)
    mortal.request(rq.ReloadSettings())
    with Mcp(home) as agent:
        held = agent.ok("compute_write_file", path="plan", content="yes")["operation_id"]
        done = agent.ok("compute_exec", command=f"{UNTIL_GO}; echo $((6 * 7))", wait_seconds=0)[
            "operation_id"
        ]
        mortal.sh("touch go")
        until(lambda: done not in mortal.state.in_flight)
        mortal.kill()
        assert (
            until(lambda: list(mortal.state.approvals)) == [held] and not (home_of(mortal) / "plan").exists()
        )
        mortal.cli.run("approve", held)
        assert sum('"42\\n"' in notice for notice in hearing(agent, f"Operation {held}")) == 1
        mortal.kill()
        assert not mortal.state.in_flight and (home_of(mortal) / "plan").read_text() == "yes"


def test_a_run_goes_on_with_its_queue_and_hides_a_key_that_the_next_daemon_lacks(mortal, home):
    harness = {"command": ["sh", "-c", 'eval "$2"', "sh", "{session}", "{prompt}"]}
    settings_file.set_value(mortal.paths, "harness.script", harness)
    settings_file.set_value(mortal.paths, "pass_env.box", ["MODEL_KEY"])
    mortal.request(rq.ReloadSettings())
    mortal.cli.run("computer", "refresh", "box", env={**mortal.cli.env, "MODEL_KEY": "made-up-0123456789"})
    with Mcp(home) as agent:

        def run(tool, **arguments):
            return agent.ok("toolbox", run=f"box_computer_run_{tool}", arguments=arguments)

        first = f'echo "$1" >> sessions; echo begun; {UNTIL_GO}; echo $MODEL_KEY'
        id = run("start", harness="script", prompt=first)["run_id"]
        run("send", run_id=id, prompt='grep -c "$1" sessions')
        until(lambda: "begun" in run("status", run_id=id)["output"])
        mortal.kill()
        mortal.sh("touch go")
        turns = [each for each in hearing(agent, "Turn 2") if each.startswith("Turn")]
        assert [json.loads(each.partition(": ")[2])["output"] for each in turns] == [
            "begun\n[MODEL_KEY hidden]",
            "1",
        ]
        mortal.kill()
        mortal.until_ready()
        assert (run("status", run_id=id)["turns"], run("status", run_id=id)["output"]) == (2, "1")


def test_a_private_takeover_and_a_pause_hold_and_nothing_private_is_stored(any_mortal, home):
    mortal, secret = any_mortal, "hunter" + "22"

    def type_in(line, then):
        mortal.call("compute_shell", op="write", session_id=shell, chars=f"{line}\n", wait_ms=0)
        until(lambda: mortal.request(rq.SearchShell(shell, then)))

    with Mcp(home) as agent:
        shell = agent.ok("compute_shell", op="open", chars="echo pub''lic\n", wait_for="public")["session_id"]
        mortal.cli.run("take", "box", "--private")
        mortal.request(rq.PauseAll(True))
        type_in(f"echo {secret[:3]}''{secret[3:]}; {UNTIL_GO}; echo {secret[:3]}''{secret[3:]}-later", secret)
        mortal.kill()
        mortal.until_ready()
        assert agent.error("compute_shell", op="peek", session_id=shell)["code"] == "input_busy"
        mortal.sh("touch go")
        until(lambda: len(mortal.request(rq.SearchShell(shell, secret))) == 2)
        mortal.cli.run("release", "box")
        mortal.kill()
        mortal.until_ready()
        assert "paused" in agent.error("compute_exec", command="true")["message"]
        mortal.request(rq.PauseAll(False))
        agent.ok(
            "compute_shell", op="write", session_id=shell, chars="history; echo do''ne\n", wait_for="done"
        )
        seen = agent.ok("compute_shell", op="peek", session_id=shell)["output"]
    assert "public" in seen and "withheld" in seen and secret[3:] + ";" not in seen and secret not in seen
    mortal.request(rq.FlushJournal())
    stored = [file for folder in (mortal.paths.recordings, mortal.paths.work) for file in folder.rglob("*")]
    assert not [file for file in stored if file.is_file() and secret[:4].encode() in file.read_bytes()]


def test_files_stay_tracked_and_those_of_a_private_takeover_stay_out(mortal):
    mortal.cli.run("take", "box", "--private")
    mortal.sh("echo x > before")
    mortal.kill()
    (home_of(mortal) / "meanwhile").write_text("hunter22")
    mortal.until_ready()
    mortal.cli.run("release", "box")
    mortal.sh("echo public > after")
    changes = mortal.cli.run("changes", "--diff").stdout
    assert "+public" in changes and "hunter22" not in changes


def test_a_full_screen_program_is_as_it_was(mortal):
    need("vim")
    mortal.sh("seq -f 'row %g' 100 > rows")
    shell = mortal.call("compute_shell", op="open", chars="vim -u NONE -c 'set nu' rows\n", wait_for="row 39")
    shell = shell["session_id"]
    before = until(lambda: '"rows"' in (screen := mortal.screen(shell)) and screen)
    mortal.kill()
    mortal.until_ready()
    assert mortal.screen(shell) == before
    mortal.call("compute_shell", op="write", session_id=shell, chars=":q\n")
    until(lambda: "$ vim -u NONE" in mortal.screen(shell))


def test_the_next_daemon_serves_a_sandboxs_proxy(cli, sandbox_spec):
    cli.run("computer", "add", "box", "--sandbox", "--other-hosts", "deny")
    Mortal(cli).kill()
    fetch = """python3 -c 'import urllib.request as r; r.urlopen("http://unlisted.invalid/")' 2>&1"""
    assert "HTTP Error 403" in cli.run("exec", "box", "--", fetch, status=1).stdout


def test_a_stop_names_the_shells_of_a_host_without_python(cli, request):
    with_box(cli, request, "posix").call("compute_shell", op="open")
    with Tmux([JUMPSEAT, "daemon", "stop"], env=cli.env) as terminal:
        terminal.see("box (ssh): 1 shell")


def test_past_the_bound_the_gap_is_marked_and_the_program_is_not_held_back(mortal):
    command = f"echo first; {UNTIL_GO}; seq -f 'row %.0f' 1000000; touch done; cat"
    shell = mortal.call("compute_shell", op="open", command=command, wait_for="first")["session_id"]
    mortal.kill()
    (home_of(mortal) / "go").touch()
    until((home_of(mortal) / "done").exists)
    until(lambda: "row 1000000" in mortal.screen(shell))
    before, lost, after = re.split(
        r"\x1b\[m\r\n\[Jumpseat: up to ([\d.]+) MB of output was lost.*\r\n", mortal.recorded(shell)
    )
    printed = "first\r\n" + "".join(f"row {number}\r\n" for number in range(1, 1_000_001))
    assert printed.startswith(before) and printed.endswith(after) and len(after) >= 8 << 20
    assert float(lost) == round((len(printed) - len(before) - len(after)) / 1e6, 1)


def test_a_shell_whose_recording_was_deleted_goes_on_with_a_gap(mortal):
    shell = mortal.call("compute_shell", op="open", chars="x=4$((1 + 1))\n")["session_id"]
    mortal.kill()
    shutil.rmtree(mortal.paths.recordings)
    assert mortal.call("compute_shell", op="write", session_id=shell, chars="echo $x\n", wait_for="42")[
        "matched"
    ]


def test_the_desktop_and_its_browser_go_on(mortal, home):
    need("Xvfb")
    page = "<input aria-label=Name autofocus><button onclick='this.innerText=++n'>Count</button>"
    (home_of(mortal) / "page.html").write_text(f"<meta charset=utf-8>{page}<script>n=40</script>")
    with Mcp(home) as agent:

        def do(action, **arguments):
            return agent.ok("compute_computer", action=action, **arguments)

        do("open_url", url="file:///home/agent/page.html")
        do("type", text="東")
        agent.ok("toolbox", run="box_computer_keyboard_down", arguments={"keys": ["Shift"]})
        mortal.kill()
        until(lambda: mortal.state.computers["box"].desktop == "live")
        do("type", text="a京")
        do("click", label="Count")
        text = do("read")["text"]
        assert "東a京" in text and "41" in text
        assert do("open_url", url="about:blank")


@pytest.mark.parametrize("kind", ["sandbox", "container", "ssh"])
def test_work_that_no_one_takes_up_ends_after_detach_hours(cli, request, kind, sleepers):
    mortal = with_box(cli, request, kind)
    shell = mortal.call(
        "compute_shell", op="open", command=f"echo last words; {sleepers.command}", wait_for="words"
    )
    cli.run("config", "set", "detach_hours", "0.0001")
    mortal.sh("true")  # The setting has gone ahead of it.
    mortal.kill()
    until(lambda: not sleepers.alive())
    until(lambda: mortal.state.shells[shell["session_id"]].status == "lost")
    assert "last words" in mortal.screen(shell["session_id"]) and mortal.sh("echo new") == "new\n"


def test_a_guest_of_another_version_is_named_and_left_running(mortal, sleepers):
    shell = mortal.call("compute_shell", op="open", command=sleepers.command, wait_ms=0)["session_id"]
    mortal.kill()
    with patched_daemon(mortal.paths, "from jumpseat.targets.guest import wire; wire.VERSION = 2"):
        refusal = mortal.cli.run("exec", "box", "--", "true", status=1).stderr
        assert "speaks protocol 1, and this daemon 2. Its work is left running" in refusal
        assert "box waits: The sandbox speaks protocol 1" in mortal.cli.run("daemon", "status").stdout
        mortal.cli.run("daemon", "restart")
    mortal.until_ready()
    assert sleepers.alive() and mortal.state.shells[shell].status == "alive"


def test_a_daemon_that_cannot_start_ends_no_work_and_a_changed_definition_does(mortal, sleepers):
    mortal.call("compute_shell", op="open", command=sleepers.command, wait_ms=0)
    until(sleepers.alive)
    file = mortal.paths.state / "computers.json"
    stored = file.read_text()
    file.write_text("{")
    assert "was not restarted" in mortal.cli.run("daemon", "restart", status=1).stderr
    file.write_text(stored)
    mortal.kill()
    file.write_text("{")
    mortal.cli.run("daemon", "start", status=1)
    assert sleepers.alive()
    file.write_text(stored.replace('"none"', '"proxy"'))
    assert "definition has changed" in str(mortal.state.log) and not sleepers.alive()


def test_the_way_back_in_is_private_and_out_of_a_sandboxs_sight(mortal):
    (socket,) = mortal.paths.sockets.glob("g*")
    assert socket.parent.stat().st_mode & 0o077 == 0 and waiting.ask(socket).seconds_left is None
    assert (
        mortal.sh(f"ls {socket} /proc/1/fd/*; find /proc/[0-9]*/fd -lname 'socket:*' | grep -c ^/proc/$$/")
        == "0\n"
    )


def test_a_ledger_of_version_1_is_read_and_a_newer_one_is_left_alone(cli):
    shutil.copytree(ROOT / "tests/fixtures/work-1", cli.paths.state)
    settings_file.set_value(cli.paths, "approval.compute_write_file", "ask")
    with cli.connect() as person:
        state = until(lambda: (state := person.request(rq.GetState())).approvals and state)
        assert state.takeovers["box"].private and state.runs
        assert person.request(rq.SearchShell("sh-1", "forty-two"))
    cli.stop()
    cli.paths.work.mkdir()
    cli.paths.ledger.write_text('{"version": 2}\n')
    assert "A newer Jumpseat has left work running" in cli.run("computer", "list", status=1).stderr
    cli.run("daemon", "stop")
    cli.run("computer", "list")


def test_a_command_that_finds_an_older_daemon_says_to_restart_it(cli):
    cli.paths.state.mkdir()
    with patched_daemon(cli.paths, "from jumpseat import version; version.VERSION = '0.0.9'"):
        assert "still Jumpseat 0.0.9. Run `jumpseat daemon restart`" in cli.run("computer", "list").stderr
        cli.run("daemon", "restart")
    assert cli.run("computer", "list").stderr == ""


def test_a_tui_keeps_its_takeover_and_outlives_its_package(mortal, tmp_path):
    shutil.copytree(
        ROOT / "tui/jumpseat", package := tmp_path / "jumpseat", ignore=shutil.ignore_patterns("*.pyc")
    )
    shutil.copytree(ROOT / "themes", package / "themes")
    mortal.call("compute_shell", op="open", chars="echo be''fore\n", wait_for="before")
    with Tmux([JUMPSEAT, "watch", "box"], env={**mortal.cli.env, "PYTHONPATH": str(tmp_path)}) as terminal:
        terminal.see("before")
        terminal.press("t")
        terminal.see("YOU HAVE CONTROL")
        mortal.cli.run("daemon", "restart")
        until(lambda: mortal.state.takeovers["box"].driver)
        session = mortal.state.session
        mortal.kill()
        until(lambda: len(list(mortal.paths.recordings.glob("*/"))) == 3)  # The TUI starts the next.
        until(lambda: mortal.state.takeovers["box"].driver)
        assert mortal.state.continues == session
        terminal.see("continues session")
        terminal.see("before")

    with Tmux([JUMPSEAT, "watch", "box"], env={**mortal.cli.env, "PYTHONPATH": str(tmp_path)}) as terminal:
        terminal.see("before")
        upgrade = {
            "text.py": lambda code: f"{code}NEW = 1\n",
            "ui/palette.py": lambda code: f"{code}from jumpseat.text import NEW\n",
            "ui/app.py": lambda code: code.replace('"quit", "quit"', '"quit", "begone"'),
        }
        for name, changed in upgrade.items():
            (package / name).write_text(changed((package / name).read_text()))
        terminal.press("C-p")
        terminal.see("begone")
        terminal.see("before")
