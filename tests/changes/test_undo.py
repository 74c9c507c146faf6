"""Undoing one call, and restoring to before it."""

import asyncio
import os

import pytest

from jumpseat.changes import link, rewinds
from jumpseat.changes.scanner import Scanner
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.changes import DoRewind, Rewind
from jumpseat.protocol.records import Mount
from support.parts import need
from support.waiting import eventually

TEXT = "".join(f"line {n}\n" for n in range(1, 10))


async def test_files_come_back_byte_for_byte_and_the_undo_can_be_undone(any_project):
    project = any_project
    (project / os.fsdecode(b"caf\xe9 \n")).write_bytes(b"\xff\xfe\r\n\0")
    await project.sh(
        "mkdir -p a/b/empty; chmod 700 a/b; echo x > a/b/run; chmod 751 a/b/run; ln -s ../nowhere a/link; "
        "printf 'one\\r\\ntwo' > crlf; echo '* text=auto' > .gitattributes; touch kind"
    )
    before = project.snapshot()
    call = await project.sh("rm -r a caf* kind; echo three >> crlf; mkdir -p new/deep kind; touch new/deep/f")
    after = project.snapshot()
    await project.agent.notices()

    assert project.lines(await project.plan(call))["a/b/run"] == ("bring back", "")
    assert project.snapshot() == after
    undo = await project.undo(call)
    assert project.snapshot() == before
    (notice,) = await project.agent.notices()
    assert "undo" in notice and "rm -r a" in notice and f"{project.shown}/a/b/run (brought back)" in notice
    assert "Processes, shells and files that are not tracked are as they were" in notice
    entry = project.hub.state.log[undo]
    assert (entry.actor, entry.tool, entry.outcome) == ("person", "undo", "ok")
    assert (await project.changes(undo))["new/deep/f"] == "deleted"

    await project.undo(undo)
    assert project.snapshot() == after


async def test_undo_keeps_later_changes_by_merging(project):
    project.write(a=TEXT, b="b\n")
    call = await project.sh("sed -i 's/line 2/wrong/' a; chmod +x b; mkdir new; touch new/own")
    await project.sh("sed -i 's/line 3/later/' a; echo more >> b; touch new/later")
    project.write(a=(project / "a").read_text() + "mine\n")
    plan = await project.plan(call)
    assert project.lines(plan) == {
        "a": ("merge", "keeps a change from outside"),
        "b": ("merge", "keeps later changes"),
        "new": ("stays", "the folder is not empty"),
        "new/own": ("delete", ""),
    }
    await project.undo(call)
    assert (project / "a").read_text() == TEXT.replace("line 3", "later") + "mine\n"
    assert project.snapshot()["b"] == ("-rw-r--r--", b"b\nmore\n")
    assert os.listdir(project / "new") == ["later"]


@pytest.mark.parametrize(
    ("call", "later", "path", "why"),
    [
        ("sed -i s/2/x/ a", "sed -i s/x/y/ a", "a", "cannot be merged"),
        ("printf '\\0' >> a", "printf '\\0' >> a", "a", "cannot be merged"),
        ("echo >> a", "rm a", "a", "deleted since"),
        ("rm a", "echo new > a", "a", "made again since"),
        ("echo 1 > new", "echo 2 >> new", "new", "changed since"),
        ("rm d/f", "rmdir d; touch d", "d", "no longer a folder"),
        ("rm a; mkdir a", "touch a/later", "a", "files put in it"),
        ("echo >> a", "truncate -s 6M a", "a", "lost for good"),
    ],
)
async def test_undo_refuses_what_it_cannot_merge_names_the_file_and_force_goes_ahead(
    project, call, later, path, why
):
    project.write(a=TEXT, other="")
    await project.sh("mkdir d; touch d/f")
    before = project.snapshot()
    id = await project.sh(f"{call}; rm other")
    await project.sh(later)
    now = project.snapshot()
    with pytest.raises(JumpseatError, match=f"Nothing was changed. /project/{path}: .*{why}.*--force"):
        await project.undo(id)
    assert project.snapshot() == now
    await project.undo(id, force=True)
    assert project.snapshot() == before


async def test_a_change_from_outside_is_never_overwritten_without_a_word(project):
    project.write(a="1\n", b="1\n")
    call = await project.sh("echo 2 | tee a b")
    seen = await project.plan(call, restore=True)
    project.write(a="mine\n")
    with pytest.raises(JumpseatError, match="changed since the preview"):
        await project.live.request(DoRewind(Rewind(call, "box"), seen.token, force=True))
    assert (project / "b").read_text() == "2\n"

    plan = await project.plan(call)
    assert "(a change from outside)" in plan.obstacles[0]
    assert project.lines(plan)["a"] == ("revert", "overwrites a change from outside")
    lines = project.lines(await project.plan(call, restore=True))
    assert lines == {"a": ("revert", "overwrites a change from outside"), "b": ("revert", "")}
    await project.undo(await project.restore(call))
    assert (project / "a").read_text() == "mine\n"


async def test_a_file_that_changes_during_the_undo_is_left_and_named(project, monkeypatch):
    call = await project.sh("touch a b")
    put = Scanner.put

    async def after_an_edit(self, puts):
        project.write(a="just saved")
        return await put(self, puts)

    monkeypatch.setattr(Scanner, "put", after_an_edit)
    done = await project.live.request(DoRewind(Rewind(call), (await project.plan(call)).token))
    assert done.failed == {"/project/a": "It changed in the meantime"}
    assert (list(project.snapshot()), project.last_call.outcome) == (["a"], "error")
    assert (await project.changes(done.call), await project.changes(None)) == (
        {"b": "deleted"},
        {"a": "modified"},
    )


async def test_no_symlink_leads_a_restore_out_of_its_folder(project, tmp_path, monkeypatch):
    (tmp_path / "f").write_text("the host's")
    await project.sh("mkdir d; echo 1 | tee d/f file")
    before = project.snapshot()
    await project.restore(await project.sh(f"rm -r d file; ln -s {tmp_path} d; ln -s {tmp_path}/f file"))
    assert project.snapshot() == before

    call, put = await project.sh("rm d/f; touch d/g"), Scanner.put

    async def after_a_swap(self, puts):
        (project / "d").rename(project / "moved")
        (project / "d").symlink_to(tmp_path)
        return await put(self, puts)

    (tmp_path / "f").rename(tmp_path / "g")
    monkeypatch.setattr(Scanner, "put", after_a_swap)
    done = await project.live.request(DoRewind(Rewind(call), (await project.plan(call)).token))
    assert "/project/d/f" in done.failed
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"g": "the host's"}


async def test_what_is_not_tracked_is_never_touched_and_the_plan_says_what_does_not_come_back(project):
    await project.sh("git init -q repo; mkdir node_modules; touch repo/a; truncate -s 6M big")
    call = await project.sh("rm -rf repo node_modules big; mkdir -p pkg/__pycache__; touch pkg/b")
    lines = project.lines(await project.plan(call))
    assert {path for path, (action, _) in lines.items() if action == "stays"} == {
        *("repo/.git", "node_modules", "big", "pkg")
    }
    await project.undo(call)
    assert set(project.snapshot()) == {"repo", "repo/a", "pkg", "pkg/__pycache__"}


async def test_read_only_and_unreadable_things_need_no_special_rights(untracked, local_spec, monkeypatch):
    if os.geteuid() == 0:
        command, plain = link.python_command, [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
        monkeypatch.setattr(link, "python_command", lambda python: [*plain, *command(python)])
    project = await untracked.add(local_spec)
    await project.sh("mkdir -p ro/sub; echo 1 | tee ro/sub/f ro/g locked; chmod -R a-w ro")
    before = project.snapshot()
    await project.undo(await project.sh("chmod -R u+w ro; rm -r ro/sub; touch ro/new; chmod a-w ro"))
    assert project.snapshot() == before

    call = await project.sh("chmod 0 locked")
    assert (await project.files(call))["locked"].note == "no longer tracked: cannot be read"
    await project.undo(call, force=True)
    assert project.snapshot() == before


async def test_agents_are_held_off_while_it_runs(project, monkeypatch):
    call = await project.sh("echo 1 > a")
    has_begun, go_on, put = asyncio.Event(), asyncio.Event(), Scanner.put

    async def slowly(self, puts):
        has_begun.set()
        await go_on.wait()
        return await put(self, puts)

    monkeypatch.setattr(Scanner, "put", slowly)
    undoing = asyncio.ensure_future(project.undo(call))
    await has_begun.wait()
    writing = asyncio.ensure_future(project.agent.call("box_compute_exec", command="touch b"))
    reading = asyncio.ensure_future(project.agent.call("box_compute_read_file", path="a"))
    await eventually(lambda: len(project.hub.pipeline.calls) == 2)
    for _ in range(5):
        await project.live.request(rq.FlushJournal())
    assert not writing.done() and not reading.done()
    go_on.set()
    await undoing
    written, read = await writing, await reading
    assert (written.structured["code"], read.is_error, project.snapshot()) == ("input_busy", True, {})
    assert "A person put files back" in str([written.content, read.content])


async def test_a_call_that_still_runs_stands_in_the_way(project, monkeypatch):
    monkeypatch.setattr(rewinds, "CALLS_END_SECONDS", 0)
    call = await project.sh("touch a")
    running = asyncio.ensure_future(project.agent.call("box_compute_exec", command="touch b; sleep 600"))
    await eventually((project / "b").exists)
    server = project.last_call.id
    with pytest.raises(JumpseatError, match=f"{server} has not ended"):
        await project.undo(server)
    with pytest.raises(JumpseatError, match=f"{server} is still running"):
        await project.undo(call)
    await project.undo(call, force=True)
    await project.live.request(rq.StopCall(server))
    await running
    assert (list(project.snapshot()), await project.changes(server)) == (["b"], {"b": "added"})


async def test_calls_of_earlier_sessions_and_lives_can_be_taken_back(project):
    first = await project.sh("echo 1 > a; echo home > ~/h")
    await project.agent.ok("box_compute_read_file", path="a")
    reading = project.last_call.id
    await project.live.request(rq.NewSession())
    await project.sh("echo 2 > a")
    await project.live.request(rq.ChangeComputer("box", "reset"))
    await project.restore(reading)
    await project.sh("test $(cat a) = 1 -a $(cat ~/h) = home")
    await project.undo(first)
    assert project.snapshot() == {}
    with pytest.raises(JumpseatError, match="No session has a call 'zzz-9'"):
        await project.undo("zzz-9")


async def test_another_folder_under_the_same_names_is_left_alone(project, sandbox_spec, tmp_path):
    project.write(a="old project")
    call = await project.sh("rm a")
    await project.hub.computers.remove(project.computer)
    (tmp_path / "b").touch()
    await project.add(sandbox_spec, mounts=(Mount(str(tmp_path), "/project"),))
    for restore in (False, True):
        plan = await project.plan(call, restore=restore)
        assert (plan.files, plan.lines[0].action) == (0, "stays")
        await project.undo(call, restore=restore)
    assert os.listdir(tmp_path) == ["b"]
