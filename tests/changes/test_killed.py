"""An undo that is killed midway is finished by the next daemon."""

import subprocess
import sys

import pytest

from jumpseat.changes.tracker.places import Places
from jumpseat.changes.tracker.putting import put
from jumpseat.client.launch import READY
from jumpseat.journal.files.store import hash_of
from jumpseat.paths import private_folder
from support.mcp import Mcp
from support.projects import snapshot
from support.waiting import until

# A daemon that gets SIGKILL once it has put ten paths back.
DOOMED = """
import os, signal
from jumpseat.changes import link
from jumpseat.daemon.__main__ import main

put = link.Link.put
async def until_killed(self, puts, load):
    await put(self, puts[:10], load)
    os.kill(os.getpid(), signal.SIGKILL)
link.Link.put = until_killed
if os.fork():
    os._exit(0)
main()
"""


def test_the_next_daemon_finishes_it_spares_what_was_edited_meanwhile_and_says_so(
    cli, home, sandbox_spec, tmp_path
):
    for number in range(30):
        (tmp_path / f"d{number % 3}").mkdir(exist_ok=True)
        (tmp_path / f"d{number % 3}/f{number:02}").write_text(f"{number}\n")
    before = snapshot(tmp_path)
    private_folder(cli.paths.state)
    with subprocess.Popen(
        [sys.executable, "-c", DOOMED, *cli.paths], env=cli.env, stdout=subprocess.PIPE
    ) as doomed:
        assert doomed.stdout.read() == READY
    cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{tmp_path}:/project")
    cli.run("exec", "dev", "--", "rm -r d0 d1; sed -i s/$/x/ d2/*")
    cli.run("restore", "dev", "--before", cli.log()[-1]["id"], "--yes", status=1)
    assert 0 < sum(snapshot(tmp_path).get(path) == before[path] for path in before) < 20
    (tmp_path / "d2/f29").write_text("mine\n")

    cli.run("daemon", "start")
    _, finished, notice = until(lambda: len(log := cli.log()) == 3 and log)
    assert snapshot(tmp_path) == {**before, "d2/f29": ("-rw-r--r--", b"mine\n")}
    assert (finished["tool"], finished["error"]) == ("restore", "1 path could not be put back.")
    assert "Finished what was cut short" in notice["summary"]
    with Mcp(home) as agent:
        assert "A person put files back" in str(agent.ok("compute_exec", target="dev", command="true"))

    cli.run("undo", finished["id"], "--yes")
    assert not (tmp_path / "d0").exists() and (tmp_path / "d2/f02").read_text() == "2x\n"


@pytest.mark.parametrize("left", ["nothing", "a half-made file", "all of it"])
def test_a_step_that_was_killed_can_be_made_again(tmp_path, left):
    if left != "nothing":
        name = "a" if left == "all of it" else ".jumpseat-restoring.tmp"
        (tmp_path / name).write_text("whole" if left == "all of it" else "wh")
    places = Places({"/p": str(tmp_path.resolve())}, ())
    put(places, "/p/a", ("folder", 0o755, ""), ("file", 0o644, hash_of(b"whole")), b"whole", 1000)
    places.close()
    assert snapshot(tmp_path) == {"a": ("-rw-r--r--", b"whole")}
