"""The installed command, against a daemon process."""

import json
import os
import pty
import subprocess

import pytest

import jumpseat
from support.fixtures import JUMPSEAT
from support.tmux import Tmux
from support.waiting import until


def test_a_computers_life_from_the_command_line(local_spec, cli):
    assert cli.json("computer", "add", "lap", "--local", "--prefix", "my-")["status"] == "ready"
    assert [(c["name"], c["prefix"]) for c in cli.json("computer", "list")] == [
        ("sandbox", "sandbox_"),
        ("lap", "my-"),
    ]
    assert "my-compute_shell" in cli.json("computer", "describe", "lap")["served"]
    assert cli.run("exec", "lap", "--", "echo out; exit 7", status=7).stdout == "out\n"
    assert json.loads(cli.run("call", "my-compute_exec", '{"command": "echo hi"}').stdout)["stdout"] == "hi\n"
    assert "Did you mean 'lap'?" in cli.run("computer", "describe", "lpa", status=1).stderr
    assert "--yes" in cli.run("computer", "remove", "lap", status=1).stderr
    cli.run("take", "lap")
    cli.run("release", "lap", "--note", "done")
    cli.run("computer", "remove", "lap", "--yes")
    cli.run("daemon", "stop")

    lines = [(line["computer"], line["tool"], line["actor"], line["outcome"]) for line in cli.log()]
    assert lines[-3:] == [("lap", tool, "person", "ok") for tool in ("my-compute_exec", "take", "release")]
    assert json.loads(cli.run("daemon", "status", "--json", status=1).stdout)["pid"] is None


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["computr"], 2, "Did you mean 'computer'?"),
        (["computer", "add", "x"], 2, "exactly one"),
        (["computer", "add", "x", "--local", "--prefix", "a.b"], 1, "Try 'a_b_'"),
        (["computer", "add", "x", "--sandbox", "--screen", "big"], 1, "WIDTHxHEIGHT"),
        (["call", "compute_exec", "{oops"], 2, "not valid JSON"),
        (["config", "set", "approval.compute_exce", "ask"], 0, "Did you mean 'compute_exec'?"),
        (["config", "set", "aproval.x", "ask"], 1, "Did you mean 'approval.x'?"),
    ],
)
def test_wrong_usage_is_explained_before_anything_starts(cli, words, status, said):
    assert said in cli.run(*words, status=status).stderr
    assert not cli.paths.control_socket.exists()


def test_help_lists_every_command_and_completion_knows_them(cli):
    assert "mcp-config" in cli.run("--help").stdout
    assert cli.run("--version").stdout.startswith("jumpseat 0.")
    assert "_JUMPSEAT_COMPLETE" in cli.run("completion", "bash").stdout
    asked = {"_JUMPSEAT_COMPLETE": "bash_complete", "COMP_WORDS": "jumpseat computer re", "COMP_CWORD": "2"}
    assert cli.run(env=cli.env | asked).stdout.split() == [
        "plain,refresh",
        "plain,remove",
        "plain,reset",
        "plain,restart",
    ]


def test_escape_sequences_from_calls_reach_a_terminal_as_text(local_spec, cli):
    evil = "\x1b]0;title\x07\x9b31m"
    cli.run("computer", "add", "lap", "--local")
    printed = b""
    for words in (
        ["call", evil],
        ["call", "lap_compute_exec", json.dumps({"command": f"echo '{evil}'"})],
        ["log"],
    ):
        ours, theirs = pty.openpty()
        subprocess.run(
            [JUMPSEAT, *words], env=cli.env, stdout=theirs, stderr=theirs, stdin=subprocess.DEVNULL
        )
        printed += os.read(ours, 65536)
        os.close(ours)
        os.close(theirs)
    assert b"title" in printed
    assert b"\x1b]" not in printed
    assert "\x9b".encode() not in printed


def test_a_held_call_is_listed_followed_and_decided(local_spec, cli):
    cli.run("computer", "add", "lap", "--local")
    cli.run("config", "set", "approval_wait_seconds", "0")
    assert cli.run("config", "set", "approval.lap_compute_exec", "ask").stderr == ""
    assert "known yet. `jumpseat tools` lists" in cli.run("config", "set", "approval.prod_*", "deny").stderr
    assert "mean 'lap_compute_edit'" in cli.run("config", "set", "approval.lpa_compute_edit", "deny").stderr
    assert cli.run("config", "get", "approval.lap_compute_exec").stdout == "ask\n"
    follow = subprocess.Popen([JUMPSEAT, "log", "--follow", "--json"], env=cli.env, stdout=subprocess.PIPE)
    with follow, jumpseat.connect(prefixed=True) as agent:
        try:
            ids = [agent.call("lap_compute_exec", command=f"echo {n}").data["operation_id"] for n in (1, 2)]
            until(lambda: [held["id"] for held in cli.json("approvals")] == ids)
            cli.run("deny", ids[0], "--reason", "too loud")
            cli.run("approve", ids[1])
            first, second = (json.loads(follow.stdout.readline()) for _ in ids)
        finally:
            follow.kill()
    assert (first["outcome"], second["outcome"]) == ("refused", "ok")
    assert "too loud" in first["error"]


def test_an_unknown_host_key_is_asked_at_the_terminal_and_refused_without_one(cli, sshd, tmp_path):
    config = sshd.client_config(tmp_path, trusted=False)
    words = ["computer", "add", "far", "--ssh", "box", "--ssh-config", config]
    assert "needs an answer from a person" in cli.run(*words, status=1).stderr
    with Tmux([JUMPSEAT, *words], env=cli.env) as terminal:
        assert "SHA256:" in terminal.see("[y/N]")
        terminal.press("y", "Enter")
        terminal.see("far is ready")
