"""The store is shared, bounded and freed, and its troubles stop tracking but no work."""

import asyncio
import os
import shutil
import sqlite3
import sys

import pytest

from jumpseat.changes import link, scanner
from jumpseat.changes.privacy import Privacy
from jumpseat.errors import JumpseatError
from jumpseat.journal import sessions
from jumpseat.journal.files import freeing
from jumpseat.journal.files.store import FileStore, Put, Version
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import ComputerChanged
from support.parts import ROOT

NOISE = "head -c 900000 /dev/urandom"


def megabytes(project):
    return round(project.hub.changes.store.database.size() / 1e6)


async def test_content_is_stored_once_and_freed_with_the_sessions_that_need_it(project):
    hub = project.hub
    await project.sh(f"{NOISE} > a; cp a b; cp a ~/c; {NOISE} > old")
    gone = await project.sh("rm old")
    first = hub.bus.journal.folder
    await project.live.request(rq.NewSession())
    call = await project.sh("mv a d; rm b ~/c")
    assert megabytes(project) == 2

    sessions.remove(first)
    await asyncio.to_thread(freeing.free_after_removal, hub.paths)
    assert sum(path.stat().st_size for path in hub.paths.state.glob("files.sqlite*")) < 1_200_000
    await project.undo(call)
    assert len((project / "b").read_bytes()) == 900_000
    with pytest.raises(JumpseatError, match="No session has a call"):
        await project.undo(gone)


async def test_old_sessions_give_way_and_a_session_that_fills_the_store_stops_tracking(project, configure):
    await configure("changes.store_mb", 3)
    await project.sh(f"{NOISE} > a")
    old = await project.sh(f"{NOISE} > a")
    await project.live.request(rq.NewSession())
    for _ in range(2):
        await project.sh(f"{NOISE} > a")
    assert (project.last_call.changed.files, megabytes(project)) == (1, 3)
    with pytest.raises(JumpseatError, match="no longer stored"):
        await project.undo(old)

    unseen = await project.sh(f"{NOISE} > a")
    assert (project.last_call.changed, project.computer.info.tracking.status) == (None, "stopped")
    (notice,) = project.notices()
    assert "filled the 3.0 MB of changes.store_mb" in notice and "Work goes on" in notice
    with pytest.raises(JumpseatError, match="not being tracked"):
        await project.undo(unseen)

    await project.live.request(rq.NewSession())
    assert await project.changes(await project.sh("touch b")) == {"b": "added"}


async def test_a_full_disk_stops_tracking_until_a_refresh(project, monkeypatch):
    before = await project.sh("touch a")
    with monkeypatch.context() as full:
        full.setattr(freeing, "MIN_FREE_DISK", 2**62)
        await project.sh("touch b")
        during = await project.sh("touch c")
    (notice,) = project.notices()
    assert "is nearly full" in notice and "jumpseat computer refresh box" in notice

    await project.live.request(rq.ChangeComputer("box", "refresh"))
    assert await project.changes(await project.sh("touch d")) == {"d": "added"}
    assert await project.changes(None) == {}
    for restore in (False, True):
        with pytest.raises(JumpseatError, match=f"were not being tracked at {during}"):
            await project.plan(during, restore=restore)
    await project.restore(before)
    assert project.snapshot() == {}


async def test_a_write_that_the_database_refuses_for_lack_of_space_does_the_same(project):
    with project.hub.changes.store.database.reading() as db:
        db.execute("PRAGMA max_page_count = 1")
    await project.sh(f"{NOISE} > a")
    assert "disk is full" in project.notices()[0]
    await project.sh("test -s a")


@pytest.mark.parametrize(
    ("key", "value", "words"), [("max_files", 50, "over 50 files"), ("store_mb", 1, "2 MB")]
)
async def test_an_oversized_tree_is_refused_before_it_is_read(untracked, spec, configure, key, value, words):
    await configure(f"changes.{key}", value)
    untracked.write(**{str(number): "unread " * 3000 for number in range(100)})
    project = await untracked.add(spec)
    (notice,) = project.notices()
    assert words in notice and f"changes.{key}" in notice
    assert b"unread" not in await project.stored()
    await configure(f"changes.{key}", 1000)
    assert await project.changes(await project.sh("touch new")) == {"new": "added"}


async def test_the_first_scan_reports_its_progress(untracked, local_spec, monkeypatch):
    monkeypatch.setattr(scanner, "PROGRESS_SECONDS", 0)
    untracked.write(**{str(number): "" for number in range(2499)})
    heard = []
    untracked.hub.bus.subscribe(heard.append)
    await untracked.add(local_spec)
    states = [event.computer.tracking for event in heard if isinstance(event, ComputerChanged)]
    details = list(dict.fromkeys(state.detail or state.status for state in states if state))
    assert details == ["scanning", "1,000 of 2,500 files", "2,000 of 2,500 files", "on"]


@pytest.mark.parametrize(("fault", "words"), [("damaged", "is damaged"), ("newer", "Upgrade Jumpseat")])
async def test_a_store_that_cannot_be_read_is_named_and_left_as_it_is(untracked, local_spec, fault, words):
    path = untracked.hub.paths.file_store
    if fault == "damaged":
        path.write_bytes(os.urandom(8192))
    else:
        sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    before = path.read_bytes()
    project = await untracked.add(local_spec)
    assert words in project.notices()[0] and path.read_bytes() == before


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (["no-such-python"], "It takes python3"),
        (["sh", "-c", "echo too old >&2"], "has ended (too old)"),
        (
            [sys.executable, "-c", "import sys; print('\\0' + 'x' * 99, flush=True); sys.stdin.read()"],
            "no sense",
        ),
    ],
)
async def test_a_host_whose_python_does_not_do_is_told_of(untracked, ssh_spec, monkeypatch, program, words):
    monkeypatch.setattr(link, "python_command", lambda _: program)
    project = await untracked.add(ssh_spec)
    assert words in project.notices()[0]


def test_a_store_of_version_1_opens_whole(tmp_path):
    store = FileStore(shutil.copy(ROOT / "tests/fixtures/files-1/files.sqlite", tmp_path / "files.sqlite"))
    start, call, outside, private = store.steps("dev")
    assert [step.cause for step in (start, call, outside)] == ["start", "call", "outside"]
    assert call.roots["/project"] == "/tmp/project" and len(call.calls) == 1
    assert store.file(call.session, call.id, "/project/a.txt", "before") == b"one\n"
    assert store.file(call.session, call.id, "/project/a.txt", "after") == b"two\n"
    tree = {
        path: version[:2] for path, version in store.tree("dev", private.id).items() if "project/" in path
    }
    assert tree == {
        "/project/a.txt": ("file", 0o755),
        "/project/link": ("link", 0),
        "/project/node_modules": ("left_out", 0),
        "/project/sub": ("folder", 0o755),
        "/project/token": ("left_out", 0),
    }
    privacy = Privacy(store.database)
    assert (privacy.paths("dev"), privacy.stored_spells()[0].folders) == (
        {"/project/token"},
        ("/tmp/project",),
    )
    assert store.intended("dev") == ("undo", [Put("/project/link", Version("link", 0, "a.txt"), None)])
    store.database.close()
