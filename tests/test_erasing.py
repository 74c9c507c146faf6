"""Whatever deletes, deletes only what Jumpseat made or was asked to."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from jumpseat import settings
from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.journal import sessions
from support.fixtures import JUMPSEAT, Agent
from support.parts import ROOT, need
from support.recordings import version_1


def plant(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("mine")
    return file


def with_mount(source, point, *command):
    """Runs a command that sees `source` mounted at `point`."""
    need("bwrap")
    point.mkdir(parents=True)
    argv = ["bwrap", "--dev-bind", "/", "/", "--bind", source, point, *command]
    return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("name", ["box", "sandbox"])
async def test_a_failed_add_leaves_an_earlier_home_for_the_next_add(paths, sandbox_spec, name):
    spec = replace(sandbox_spec, name=name, prefix=f"{name}_", network="none")
    async with serving(paths) as hub:
        await hub.computers.add(spec)
        await Agent(hub).ok("compute_exec", command="echo mine > work", target=name)
    (paths.state / "computers.json").unlink()
    async with serving(paths) as hub:
        with pytest.raises(JumpseatError):
            await hub.computers.add(replace(spec, driver="no-such-driver"))
        await hub.computers.add(spec)
        assert (await Agent(hub).ok("compute_exec", command="cat work", target=name))["stdout"] == "mine\n"


async def test_a_failed_add_removes_the_home_that_it_made(hub, sandbox_spec):
    with pytest.raises(JumpseatError):
        await hub.computers.add(replace(sandbox_spec, driver="no-such-driver", network="none"))
    assert os.listdir(hub.paths.computer("box").parent) == []


async def test_reset_and_remove_erase_a_home_only_for_a_sandbox_and_no_other_file(hub, box):
    backup, work = plant(box.folder / "home.bak/work"), plant(box.folder / "home/work")
    await hub.computers.reset(box)
    await hub.computers.remove(box)
    assert backup.exists()
    assert work.exists() == (box.spec.kind != "sandbox")


@pytest.mark.parametrize("linked", ["box", "box/home"])
async def test_a_folder_that_was_linked_elsewhere_is_not_followed(hub, sandbox_spec, tmp_path, linked):
    work = plant(tmp_path / "disk/home/work")
    link = hub.paths.state / "computers" / linked
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "disk")
    box = await hub.computers.add(replace(sandbox_spec, network="none"))
    if linked == "box":
        with pytest.raises(JumpseatError, match="is a symlink"):
            await hub.computers.remove(box)
    else:
        await hub.computers.remove(box)
    assert work.exists()


def test_a_home_with_a_mount_in_it_is_left_whole(tmp_path):
    theirs, work = plant(tmp_path / "share/file"), plant(tmp_path / "box/home/a/work")
    erase = (
        "import asyncio, pathlib, sys\n"
        "from jumpseat.providers import base, flags\n"
        "from jumpseat.settings import Settings\n"
        "around = base.Surroundings(folder=pathlib.Path(sys.argv[1]), settings=Settings(), environment={})\n"
        "asyncio.run(flags.make_spec('box', sandbox=True).erase(around))"
    )
    point = tmp_path / "box/home/a/my share"
    done = with_mount(theirs.parent, point, sys.executable, "-c", erase, tmp_path / "box")
    assert f"Something is mounted at {point}" in done.stderr
    assert theirs.exists() and work.exists()


def test_a_session_with_a_mount_in_it_is_left_whole(paths, tmp_path):
    old, theirs = version_1(paths.recordings), plant(tmp_path / "share/file")
    done = with_mount(theirs.parent, old / "blobs/share", JUMPSEAT, "sessions", "remove", old.name, "--yes")
    assert theirs.exists() and (old / "events.jsonl").exists()
    assert done.returncode == 1 and "Something is mounted" in done.stderr


def test_removing_a_session_leaves_a_persons_files_in_its_folder(cli):
    old = version_1(cli.paths.recordings)
    plant(old / "notes.txt")
    assert f"{old} stays" in cli.run("sessions", "remove", old.name, "--yes").stdout
    assert os.listdir(old) == ["notes.txt"]


def test_retention_takes_only_the_sessions_that_jumpseat_put_there(tmp_path):
    root = tmp_path / "sessions"
    old = version_1(root)
    shutil.copytree(old, root / "keep-this")
    (root / "20250101-000000-abcd").symlink_to(version_1(tmp_path / "archive"))
    plant(root / "another-tool/events.jsonl")
    assert sessions.apply_retention(root, settings.Recording(keep_mb=1e-6)) == [old.name]
    assert sorted(os.listdir(root)) == ["20250101-000000-abcd", "another-tool", "keep-this"]


async def test_only_copies_are_cleared_from_the_downloads(hub):
    folder = hub.paths.state / "downloads"
    plant(folder / "report.pdf"), plant(folder / "0123456789abcdef")
    await hub.downloads.clear()
    assert os.listdir(folder) == ["report.pdf"]


async def replace_skill(hub):
    """Installs a skill named deploy in place of any other."""
    await (await hub.computers.get("box").target()).write("deploy/SKILL.md", b"new")
    return await hub.pipeline.call(hub.actors.person, "install_skill", {"path": "deploy", "replace": True})


@pytest.mark.parametrize("names", [["notes.txt"], ["SKILL.md", ".git/HEAD"]])
async def test_a_skill_replaces_neither_a_repository_nor_what_is_no_skill(hub, local, names):
    files = [plant(hub.skills.folder / "deploy" / name) for name in names]
    result = await replace_skill(hub)
    assert result.is_error and "not replaced" in result.structured["message"]
    assert all(file.read_text() == "mine" for file in files)


async def test_a_skill_comes_back_when_its_replacement_fails(hub, local, monkeypatch):
    old, rename = plant(hub.skills.folder / "deploy/SKILL.md"), Path.rename

    def fail_for_the_new(path, target):
        if path.name == "new":
            raise OSError(errno.ENOSPC, "no room")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", fail_for_the_new)
    result = await replace_skill(hub)
    assert result.is_error and "no room" in result.structured["message"]
    assert old.read_text() == "mine" and os.listdir(hub.skills.folder) == ["deploy"]


def test_the_peers_script_does_not_clear_a_folder_that_it_did_not_make(tmp_path):
    theirs = plant(tmp_path / "node/app.js")
    env = {**os.environ, "JUMPSEAT_PEERS": str(tmp_path)}
    done = subprocess.run([ROOT / "scripts/peers"], env=env, capture_output=True, text=True)
    assert "was not made by this script" in done.stderr
    assert theirs.exists()
