"""What is not tracked, and how a person sees and changes that."""

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol.changes import ListLeftOut, SetTracked
from jumpseat.providers.flags import make_spec


async def left_out(project):
    found = await project.live.request(ListLeftOut("box"))
    return {each.path.removeprefix(f"{project.shown}/"): each.reason for each in found}


async def test_dependencies_builds_caches_and_large_files_are_left_out_and_listed(project):
    folders = "web/node_modules/x dist env/bin src/__pycache__ ~/.cache/pip"
    call = await project.sh(
        f"for d in {folders}; do mkdir -p $d; echo bulk > $d/f; done; touch env/pyvenv.cfg build web/app.js; "
        "head -c 5000001 /dev/zero > big; mkfifo pipe"
    )
    files = await project.files(call)
    assert {path: file.note for path, file in files.items()} == {
        "big": "not tracked: larger than changes.max_file_mb",
        "build": "",
        "web/app.js": "",
    }
    assert await left_out(project) == {
        "/home/agent/.cache": "matches .cache/",
        "big": "larger than changes.max_file_mb",
        "dist": "matches dist/",
        "env": "holds pyvenv.cfg",
        "pipe": "a socket, pipe or device",
        "src/__pycache__": "matches __pycache__/",
        "web/node_modules": "matches node_modules/",
    }
    assert b"+bulk" not in await project.stored()
    assert await project.changes(await project.sh("echo >> big; echo >> dist/f")) == {"big": "modified"}


async def test_a_person_changes_what_is_left_out_and_that_is_nobodys_change(project, configure):
    first = await project.sh("mkdir dist; echo 1 > dist/app; echo 1 > 'a[1].log'; echo 1 > b.tmp")
    await project.live.request(SetTracked("box", "/project/dist", is_tracked=True))
    await project.live.request(SetTracked("box", "/project/a[1].log", is_tracked=False))
    await configure("changes.leave_out", [*project.hub.settings.current.changes.leave_out, "*.tmp"])
    call = await project.sh("echo 2 | tee dist/app 'a[1].log' b.tmp")
    assert (await project.files(call))["dist/app"].diff == "@@ -1 +1 @@\n-1\n+2\n"
    assert (list(await project.changes(call)), await project.changes(None)) == (["dist/app"], {})

    await project.restore(call)
    assert [(project / name).read_text() for name in ("dist/app", "b.tmp")] == ["1\n", "2\n"]
    await project.undo(first)
    assert {"dist/app", "b.tmp"} <= project.snapshot().keys()

    await project.live.request(SetTracked("box", "/project/a[1].log", is_tracked=True))
    assert list(await left_out(project)) == ["b.tmp"]
    for path, is_tracked, words in [("/project/x", True, "not among"), ("/etc/x", False, "not inside")]:
        with pytest.raises(JumpseatError, match=words):
            await project.live.request(SetTracked("box", path, is_tracked))


async def test_a_folder_cannot_leave_tracking_unseen(project):
    await project.sh("mkdir src; touch src/a")
    files = await project.files(call := await project.sh("touch src/CACHEDIR.TAG"))
    assert {path: file.note for path, file in files.items()} == {
        "src": "no longer tracked: holds CACHEDIR.TAG"
    }
    assert project.lines(await project.plan(call)) == {"src": ("stays", "not tracked: holds CACHEDIR.TAG")}


async def test_no_track_leaves_a_sandbox_alone_but_for_what_track_names(untracked, sandbox_spec):
    (untracked / "src").mkdir()
    project = await untracked.add(sandbox_spec, no_track=True, track=("/project/src",))
    assert await project.changes(await project.sh("touch a src/b ~/c")) == {"src/b": "added"}

    await project.hub.computers.add(make_spec("bare", sandbox=True, network="none", no_track=True))
    await project.agent.ok("bare_compute_exec", command="touch a")
    with pytest.raises(JumpseatError, match="No files are tracked on 'bare'"):
        await project.plan(project.last_call.id)


async def test_jumpseats_own_files_are_never_tracked(hub, live, local_spec, untracked):
    untracked.folder = hub.paths.state.parent
    project = await untracked.add(local_spec)
    assert await project.changes(await project.sh("touch a state/b")) == {"a": "added"}


def test_track_takes_paths_as_a_person_gives_them_and_refuses_what_cannot_work(tmp_path, monkeypatch, home):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path)
    assert make_spec("a", local=True, track=["src/"]).track == (str(tmp_path / "src"),)
    sandbox = make_spec("a", sandbox=True, mount=[".:/p"], track=["src", "~/w", "/p/x/"])
    assert sandbox.track == ("/p/src", "/home/agent/w", "/p/x")
    (home / "state").mkdir()
    for words, flags in {
        "nothing at": {"local": True, "track": ["nowhere"]},
        "cannot be tracked": {"local": True, "track": ["/"]},
        "own state": {"local": True, "track": [str(home / "state")]},
        "only its home and its mounts": {"sandbox": True, "track": ["/var/tmp"]},
        "no files to track": {"mcp_command": "x", "track": ["src"]},
        "only with --sandbox": {"local": True, "no_track": True},
    }.items():
        with pytest.raises(JumpseatError, match=words):
            make_spec("a", **flags).check()
