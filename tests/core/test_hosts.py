"""`--allow-host` and `--other-hosts`, with a daemon inside a small network of the test's own."""

import itertools
import json
import subprocess
import tempfile

import pytest

from jumpseat.core import hosts
from support.fixtures import JUMPSEAT, Cli
from support.mcp import Mcp
from support.parts import need
from support.small_internet import PREFIX, PRIVATE, PUBLIC
from support.tmux import Tmux
from support.waiting import until

NAMES = (f"box{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def cli():
    for program in ("bwrap", "ip", "unshare", "nsenter", "curl"):
        need(program)
    with tempfile.TemporaryDirectory(prefix="js-") as home:
        cli = Cli(home)
        command = [*PREFIX, "sh", "-c", '"$0" computer remove sandbox --yes && cat', JUMPSEAT]
        with subprocess.Popen(command, env=cli.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as network:
            assert network.stdout.readline() == b"Removed sandbox.\n"
            yield cli
            cli.stop()


class Box:
    def __init__(self, cli, *flags):
        self.cli, self.name = cli, next(NAMES)
        cli.run("computer", "add", self.name, "--sandbox", *flags)
        self.agent = Mcp(cli.env["JUMPSEAT_HOME"], "--computer", self.name)

    def start(self, words):
        return self.agent.start("compute_exec", command=f"curl -sS {words} 2>&1")

    def answer(self, id):
        """What curl printed, and the notices."""
        result = self.agent.answer(id)["structuredContent"]
        return result["stdout"], " ".join(result.get("notices", ()))

    def curl(self, words):
        return self.answer(self.start(words))

    def held(self, count=1):
        return until(lambda: len(held := self.cli.json("approvals")) == count and held)[0]

    def rows(self):
        return [row for row in self.cli.log() if row["computer"] == self.name and row["tool"] == "network"]


@pytest.fixture
def box(cli):
    made = []
    yield lambda *flags: made.append(Box(cli, *flags)) or made[-1]
    for each in made:
        each.agent.close()
        cli.run("computer", "remove", each.name, "--yes")


def test_only_listed_hosts_pass_and_the_agent_learns_why_even_through_a_tunnel(box):
    box = box("--allow-host", "*.public.test", "--allow-host", "private.test")
    assert "to only *.public.test, private.test" in box.agent.instructions
    assert box.curl("http://A.Public.test/")[0].startswith("GET / ")
    said, notices = box.curl("--proxytunnel http://public.test/")
    assert "403" in said and "refused public.test:80: it is not among the hosts" in notices
    assert "not among the hosts" in box.curl(f"http://{PUBLIC}/")[0]
    assert "not among the hosts" in box.curl("http://a.public.test.evil.test/")[0]  # It would not resolve.
    for host in ("private.test", PRIVATE):
        assert "a private address" in box.curl(f"http://{host}/")[1]
    assert [row["outcome"] for row in box.rows()] == ["ok", *["refused"] * 5]

    box.cli.run("computer", "edit", box.name, "--allow-host", "public.test")
    said, notices = box.curl("http://public.test/")
    assert said.startswith("GET / ") and "private.test, public.test." in notices


def test_a_new_host_is_held_and_allowed_once_and_then_always(box, cli):
    box = box("--other-hosts", "ask")
    assert "a private address" in box.curl("http://private.test/")[0]  # No one is asked.
    call = box.start("-d sent-early http://public.test/")
    held = box.held()
    assert (held["host"], held["computer"]) == ("public.test", box.name) and "curl" in held["preview"]["text"]
    assert "a program wants to reach public.test:80" in cli.run("approvals").stdout
    assert "cannot be edited" in cli.run("approve", held["id"], "--arguments", "{}", status=1).stderr
    cli.run("approve", held["id"])
    assert box.answer(call)[0].endswith("\nsent-early")

    call = box.start("--parallel --parallel-immediate 'http://public.test/[1-3]'")
    held = box.held()
    cli.run("sessions", "new")
    cli.run("approve", held["id"], "--always")
    assert box.answer(call)[0].count("GET /") == 3
    cli.run("computer", "restart", box.name)
    assert box.curl("http://public.test/")[0].startswith("GET / ")
    assert [row["outcome"] for row in box.rows() if row["kind"] == "call"] == ["ok"]
    stored = json.loads((cli.paths.state / "computers.json").read_text())["computers"][-1]
    assert (stored["allow_hosts"], stored["other_hosts"]) == (["public.test"], "ask")


def test_a_denial_reaches_the_agent_with_its_reason(box, cli):
    box = box("--other-hosts", "ask")
    call = box.start("--proxytunnel http://public.test/")
    cli.run("deny", box.held()["id"], "--reason", "Use the mirror, s’il te plaît")
    assert "a person denied it: Use the mirror, s’il te plaît" in box.answer(call)[1]
    call = box.start("http://a.public.test/")
    cli.run("deny", box.held()["id"], "--reason", "Non, déjà vu")
    assert box.answer(call)[0].endswith("a person denied it: Non, déjà vu.\n")


def test_a_program_that_gave_up_gets_through_at_its_next_try(box, cli):
    box = box("--other-hosts", "ask")
    box.agent.ok("compute_exec", command="curl -s http://public.test/ >/dev/null 2>&1 & echo $! >~/pid")
    held = box.held()
    box.agent.ok("compute_exec", command="kill $(cat ~/pid)")
    until(lambda: "gave up" in box.rows()[-1]["summary"])
    cli.run("approve", held["id"])
    said, notices = box.curl("http://public.test/")
    assert said.startswith("GET / ") and "lets public.test through once" in notices


def test_holds_are_bounded_and_end_with_their_time_or_their_computer(box, cli):
    box = box("--other-hosts", "ask")
    urls = f"--parallel --parallel-immediate http://public.test:[81-90]/ http://11.0.1.[1-{hosts.MAX_HELD}]/"
    box.agent.ok("compute_exec", command=f"curl -s {urls} >/dev/null 2>&1 &")
    box.held(hosts.MAX_HELD)
    until(lambda: any("other hosts are waiting" in row["summary"] for row in box.rows()))
    assert len(box.agent.notices()) <= hosts.MAX_UNREAD
    cli.run("computer", "stop", box.name)
    assert cli.json("approvals") == []

    cli.run("config", "set", "approval_timeout_seconds", "0.2")
    try:
        assert "no one allowed it within" in box.curl("http://public.test/")[0]
    finally:
        cli.run("config", "unset", "approval_timeout_seconds")


def test_a_host_that_is_wanted_in_a_private_takeover_is_kept_from_agents_and_the_recording(box, cli):
    box = box("--other-hosts", "ask")
    box.agent.ok("compute_exec", command="true")
    cli.run("take", box.name, "--private")
    assert "private takeover" in cli.run("exec", box.name, "--", "curl -sS http://bank.public.test/").stdout
    cli.run("release", box.name)
    assert "bank" not in str(box.agent.notices())
    cli.log()
    assert "bank" not in "".join(file.read_text() for file in cli.paths.recordings.rglob("*.jsonl"))


def test_a_person_decides_in_the_tui(box, cli):
    box = box("--other-hosts", "ask")
    with Tmux([JUMPSEAT, "watch", box.name], env=cli.env, cols=80, rows=24) as tui:
        tui.see("recording since")
        call = box.start("http://public.test/")
        tui.see("HELD: a program wants to reach public.test:80")
        tui.press("a")
        screen = tui.see("A program wants to reach public.test:80")
        assert "curl -sS http://public.test/" in screen and "e edit" not in screen
        tui.press("A")
        assert box.answer(call)[0].startswith("GET / ")
    assert "public.test; others: ask" in cli.run("computer", "describe", box.name).stdout
