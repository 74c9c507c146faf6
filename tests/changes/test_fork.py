"""A new sandbox with its own copy of another's files."""

import asyncio
import os

import pytest
from msgspec.structs import replace

from jumpseat.changes.copying import Copier
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.changes import ForkComputer
from jumpseat.protocol.records import Mount
from support.waiting import slow_once


async def output(project, command, target="copy"):
    return (await project.agent.ok("compute_exec", target=target, command=command))["stdout"]


async def test_a_fork_has_that_moments_files_at_the_same_paths_and_leaves_the_original_alone(
    untracked, sandbox_spec, tmp_path
):
    (tmp_path / "manual").write_text("shared\n")
    mounts = (Mount(str(untracked.folder), "/project"), Mount(str(tmp_path), "/docs", read_only=True))
    project = await untracked.add(sandbox_spec, mounts=mounts)
    await project.sh("echo 1 | tee a ~/h; mkdir node_modules; echo dep > node_modules/x; mkfifo pipe")
    call = await project.sh("echo 2 | tee a ~/h new; git init -q")
    original = project.snapshot()

    forked = await project.live.request(ForkComputer("box", "copy", before=call))
    assert (forked.info.prefix, forked.info.label) == ("copy_", "sandbox, no network")
    assert "/project/.git" in forked.notes[0]
    listing = await output(project, "pwd; ls; cat a ~/h node_modules/x /docs/manual")
    assert listing.split() == ["/project", "a", "node_modules", "1", "1", "dep", "shared"]

    again = await project.sh("echo 3 | tee a ~/h", target="copy")
    assert await project.changes(again) == {"a": "modified", "/home/agent/h": "modified"}
    assert (project.snapshot(), await output(project, "cat ~/h", "box")) == (original, "2\n")
    await project.undo(again)

    await project.live.request(ForkComputer("copy", "third"))
    assert await output(project, "cat a ~/h", "third") == "1\n1\n"


async def test_its_copies_outlast_a_reset_and_go_with_it(project):
    project.write(a="mine")
    await project.live.request(ForkComputer("box", "copy"))
    await project.live.request(rq.ChangeComputer("copy", "reset"))
    assert await output(project, "cat a") == "mine"
    await project.live.request(rq.ChangeComputer("copy", "remove"))
    assert not project.hub.paths.computer("copy").exists()
    assert (project / "a").read_text() == "mine"


async def test_symlinks_are_copied_as_links(project, tmp_path):
    (tmp_path / "secret").touch()
    (project / "out").symlink_to(tmp_path)
    await project.live.request(ForkComputer("box", "copy"))
    assert os.readlink(project.hub.paths.computer("copy") / "copies/0/out") == str(tmp_path)
    assert await output(project, "ls out/ 2>/dev/null | wc -l") == "0\n"


async def test_what_cannot_be_forked_is_refused_and_leaves_nothing(project, local_spec, monkeypatch):
    await project.hub.computers.add(replace(local_spec, name="here", prefix="here_"))
    for request, words in [
        (ForkComputer("here", "copy"), "Only a sandbox can be forked"),
        (ForkComputer("box", "here"), "There is a computer named 'here'"),
        (ForkComputer("box", "../copy"), "cannot be a computer's name"),
        (ForkComputer("box", "copy", before="zzz-1"), "No session has a call"),
    ]:
        with pytest.raises(JumpseatError, match=words):
            await project.live.request(request)

    slow, has_copied, go_on = slow_once(Copier.copy)
    monkeypatch.setattr(Copier, "copy", slow)
    forking = asyncio.ensure_future(project.live.request(ForkComputer("box", "copy")))
    await asyncio.to_thread(has_copied.wait)
    await project.live.request(rq.Take("box", private=True))
    go_on.set()
    with pytest.raises(JumpseatError, match="privately during the copy"):
        await forking
    assert not project.hub.paths.computer("copy").exists()

    await project.live.request(rq.Release("box"))
    (project.hub.paths.computer("copy") / "home").mkdir(parents=True)
    with pytest.raises(JumpseatError, match="an earlier computer"):
        await project.live.request(ForkComputer("box", "copy"))
    assert (project.hub.paths.computer("copy") / "home").exists()
