"""What a daemon inherits from the client that starts it."""

import os

import psutil

from support.mcp import Mcp


def test_a_daemon_that_claude_code_starts_cannot_speak_as_its_person(cli, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MESSAGING_TOKEN", "made-up")
    with Mcp(home, name="claude-code"):
        environment = psutil.Process(cli.json("daemon", "status")["pid"]).environ()
    assert environment["PATH"] == os.environ["PATH"] and "made-up" not in environment.values()
