"""`changes`, `undo`, `restore` and `computer fork`, and what exports do with diffs."""

import json
import zipfile

import pytest

from support.fixtures import JUMPSEAT
from support.tmux import Tmux

KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END KEY-----"


@pytest.fixture
def folder(cli, sandbox_spec, tmp_path):
    """It is mounted in the sandbox dev."""
    (folder := tmp_path / "project").mkdir()
    (folder / "app.py").write_text("RETRIES = 3\n\nprint(RETRIES)\n")
    (folder / "notes.txt").write_text("mine\n")
    cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{folder}:/project")
    return folder


def ran(cli, command):
    cli.run("exec", "dev", "--", command)
    return cli.log()[-1]["id"]


def changes(cli, *words):
    return [json.loads(line) for line in cli.run("changes", "--json", *words).stdout.splitlines()]


def test_changes_lists_filters_and_prints_diffs_as_text_with_or_without_a_daemon(cli, folder):
    first = ran(cli, "rm notes.txt; sed -i s/3/2/ app.py; mkdir node_modules")
    (folder / "odd\x1b[2J").write_text("\x1b]0;title\x07\n")
    listed = [(each["call"], each["computer"], each["path"], each["change"]) for each in changes(cli)]
    assert listed == [
        (first, "dev", "/project/app.py", "modified"),
        (first, "dev", "/project/notes.txt", "deleted"),
        (None, "dev", "/project/odd\x1b[2J", "added"),
    ]
    assert f"2 files +1 -2 ({first})" in cli.run("log").stdout
    assert "/project/node_modules  matches node_modules/" in cli.run("changes", "dev", "--left-out").stdout
    cli.run("changes", "dev", "--track", "/project/node_modules")
    assert changes(cli, "dev", "--left-out") == []

    session = cli.json("daemon", "status")["session"]
    cli.run("sessions", "new")
    assert changes(cli) == [] and "No tracked file changed" in cli.run("changes").stderr
    cli.stop()
    assert len(changes(cli, "--call", first)) == 2
    (found,) = changes(cli, "dev", "--session", session, "--path", "*.py", "--diff")
    assert "-RETRIES = 3\n+RETRIES = 2\n" in found["diff"]
    text = cli.run("changes", "--session", session, "--diff").stdout
    assert "from outside" in text and "+␛]0;title␇" in text and "\x1b" not in text
    assert "Did you mean 'dev'" in cli.run("changes", "dex", "--session", session, status=1).stderr
    assert "No session has a call" in cli.run("changes", "--call", "zzz-1", status=1).stderr


def test_undo_restore_and_fork_show_what_will_happen_and_ask(cli, folder):
    call = ran(cli, "rm notes.txt; sed -i s/3/2/ app.py")
    asked = cli.run("undo", call, status=1)
    assert "bring back /project/notes.txt" in asked.stdout and "Only tracked files come back" in asked.stdout
    assert "--yes" in asked.stderr and cli.json("undo", call, "--dry-run")["files"] == 2
    assert not (folder / "notes.txt").exists()

    forked = cli.json("computer", "fork", "dev", "again", "--before", call)
    assert (forked["prefix"], cli.run("exec", "again", "--", "cat notes.txt").stdout) == ("again_", "mine\n")

    (folder / "app.py").write_text("RETRIES = 9\n")
    refused = cli.run("undo", call, "--yes", status=1).stderr
    assert "/project/app.py" in refused and "a change from outside" in refused and "--force" in refused
    assert "It would take --force: /project/app.py" in cli.run("undo", call, "--dry-run").stdout
    done = cli.run("undo", call, "--yes", "--force", "--json")
    forced = json.loads(done.stdout)
    assert "/project/app.py  overwrites a change from outside" in done.stderr
    assert (forced["files"], (folder / "notes.txt").read_text()) == (2, "mine\n")

    cli.stop()
    words = f"{JUMPSEAT} restore dev --before {forced['call']}; read _"
    with Tmux(["sh", "-c", words], env=cli.env) as terminal:
        terminal.see("Change 2 files on dev?")
        terminal.type("y\n")
        terminal.see("takes that back")
    assert (folder / "app.py").read_text() == "RETRIES = 9\n"


def test_removing_the_sessions_frees_the_store(cli, folder):
    ran(cli, "head -c 3000000 /dev/urandom > noise")
    cli.stop()
    assert cli.paths.file_store.stat().st_size > 3_000_000
    cli.run("sessions", "remove", "latest", "--yes")
    assert cli.paths.file_store.stat().st_size < 100_000
    assert changes(cli, "--call", ran(cli, "echo >> notes.txt"))[0]["change"] == "modified"


def test_exports_carry_diffs_but_no_trees_and_redact_or_leave_them_out(cli, folder, tmp_path):
    (folder / "made-by").write_text(f"token-8Hq2x\n{KEY}\n")
    ran(cli, "cp made-by $(head -1 made-by).pem; sed -i '$a more' made-by")

    def exported(*flags):
        cli.run("export", "latest", "-o", zip := tmp_path / "out.zip", *flags)
        with zipfile.ZipFile(zip) as zipped:
            return b"".join(map(zipped.read, zipped.namelist())).decode(), changes(
                cli, "--session", zip, "--diff"
            )

    whole, found = exported()
    assert found == changes(cli, "--diff") and "RETRIES" not in whole
    assert len(exported("--computer", "dev", "--from", "0")[1]) == 3

    whole, found = exported("--redact", "token-8Hq2x", "--redact", KEY)
    assert not [part for part in ("8Hq2x", "MIIEvQ", "kqhkiG") if part in whole]
    assert found[-1]["path"] == "/project/***********.pem" and "+more\n" in found[-2]["diff"]

    whole, found = exported("--no-diffs")
    assert "MIIEvQ" not in whole and [(each["diff"], each["added"]) for each in found] == [
        ("", 5),
        ("", 1),
        ("", 5),
    ]
    line = json.loads(cli.run("export", "latest", "--format", "jsonl", "-o", "-").stdout)
    assert line["changed"]["files"] == 2 and "+more" in line["changes"][0]["diff"]
