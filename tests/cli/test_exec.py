"""`jumpseat exec`, as a person uses it."""

import functools
import json
import os
import pty
import signal
import subprocess

from support.fixtures import JUMPSEAT
from support.waiting import until


def test_exec_passes_on_output_and_status_and_ends_with_its_client(local_spec, cli, sleepers):
    cli.run("computer", "add", "box", "--local")

    command = r"seq 300000; printf '\377\033[2J\r\n'; echo err >&2; exit 7"
    done = cli.run("exec", "box", "--", command, status=7, text=False)
    assert done.stdout == "".join(f"{n}\n" for n in range(1, 300_001)).encode() + b"\xff\x1b[2J\r\n"
    assert done.stderr == b"err\n"

    done = cli.run("exec", "box", "--json", "-C", "/", "--", "printf", "%s|", "a b", "$HOME")
    assert json.loads(done.stdout)["stdout"] == "a b|$HOME|"
    assert "killed after" in cli.run("exec", "box", "--timeout", "0.1", "--", "sleep 60", status=124).stderr
    assert "Did you mean 'box'" in cli.run("exec", "bix", "--", "true", status=1).stderr

    ours, theirs = pty.openpty()
    command = r"printf '\033[31mred\033[0m \033]0;title\007 \302\233'"
    cli.run("exec", "box", "--", command, capture_output=False, stdout=theirs)
    assert os.read(ours, 1000).decode() == "red ␛]0;title␇ \ufffd"
    os.close(ours)
    os.close(theirs)

    words = [JUMPSEAT, "exec", "box", "--", f"echo begun; {sleepers.command} | cat"]
    # A suite that runs as a background job has SIGINT ignored, and would pass that on.
    hearing = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=cli.env, preexec_fn=hearing, **pipes) as process:
        assert process.stdout.readline() == b"begun\n"
        until(sleepers.alive)
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    until(lambda: not sleepers.alive())
