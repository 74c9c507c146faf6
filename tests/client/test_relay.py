"""`jumpseat mcp`, which carries an agent's messages to the daemon."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil

from support import upstream
from support.mcp import Mcp
from support.waiting import until


def test_the_relay_outlives_a_killed_daemon_and_runs_nothing_twice(cli, home):
    cli.run("computer", "add", "box", "--local")
    cli.run("computer", "add", "up", "--mcp-command", upstream.COMMAND)
    runs = home / "runs"
    with Mcp(home, "--prefixed") as agent:
        before, server = agent.tools(), psutil.Process(agent.ok("up_echo")["pid"])
        server.suspend()  # so that it cannot end by itself when its input does
        call = agent.start("box_compute_exec", command=f"echo ran >> {runs}; sleep 600")
        until(runs.exists)
        os.kill(cli.json("daemon", "status")["pid"], signal.SIGKILL)
        lost = agent.answer(call)
        assert lost["isError"] and "outcome is unknown" in lost["content"][0]["text"]
        assert lost["structuredContent"]["retryable"] is False
        until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
        until(lambda: len(list(cli.paths.recordings.glob("*/"))) == 2)  # The relay starts the next.
        assert agent.request("ping") == {}
        assert agent.tools() == before
        result = agent.call("box_compute_exec", command=f"cat {runs}")
        assert result["structuredContent"]["stdout"] == "ran\n"
        assert "restarted" in result["content"][1]["text"]


async def test_an_unknown_computer_is_refused_and_the_relay_imports_nothing_heavy(hub):
    argv = [sys.executable, "-X", "importtime", "-m", "jumpseat", "mcp", "--computer", "sandbx"]
    done = await asyncio.to_thread(subprocess.run, argv, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and "Did you mean 'sandbox'?" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and imported.isdisjoint({"mcp", "asyncio", "pydantic", "msgspec"})
