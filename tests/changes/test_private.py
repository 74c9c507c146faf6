"""What is written in a private takeover is neither recorded nor stored."""

import pytest

from jumpseat.client.live import LiveSource
from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.changes import ForkComputer, ListLeftOut, SetTracked
from jumpseat.protocol.records import Mount
from jumpseat.providers.sandbox import SandboxSpec
from support.projects import Project

SECRET = "hunter2-swordfish"


async def privately(project, change):
    await project.live.request(rq.Take("box", private=True))
    change()
    await project.live.changes()
    await project.live.request(rq.Release("box"))


async def test_neither_names_nor_contents_are_recorded_even_when_the_agent_changes_them_later(
    any_project, tmp_path
):
    project = any_project
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/made-earlier").write_text(SECRET + " too")
    first = await project.sh("echo A=1 > .env; touch public")

    def change():
        project.write(**{".env": f"A=1\nTOKEN={SECRET}\n", "secret-name": SECRET})
        (tmp_path / "keys").rename(project / "keys")

    await privately(project, change)
    assert "secret-name" not in str(await project.agent.notices())
    assert await project.changes(await project.sh("echo 1 > public")) == {"public": "modified"}
    assert not [word for word in (b"secret-name", b"made-earlier") if word in await project.stored()]
    assert "Tracking leaves out 3 files written in a private takeover" in project.notices()[0]

    files = await project.files(await project.sh("echo B=2 >> .env; mv secret-name renamed"))
    assert files[".env"].note == files["renamed"].note == "not tracked: changed in a private takeover"
    await project.restore(first)
    assert SECRET in (project / ".env").read_text() and not (project / "public").exists()
    assert SECRET.encode() not in await project.stored()


async def test_a_person_can_have_such_a_file_tracked_again(project):
    await privately(project, lambda: project.write(config="1\n"))
    (found,) = await project.live.request(ListLeftOut("box"))
    assert (found.path, found.reason) == ("/project/config", "changed in a private takeover")
    await project.live.request(SetTracked("box", found.path, is_tracked=True))
    assert (await project.files(await project.sh("echo 2 > config")))["config"].diff.endswith("-1\n+2\n")


async def test_another_computer_that_shares_the_folder_and_a_fork_keep_it_out_too(project):
    mounts = (Mount(str(project.folder), "/project"),)
    await project.hub.computers.add(SandboxSpec(name="other", prefix="other_", network="none", mounts=mounts))
    await project.sh("true", target="other")
    await project.live.request(rq.Take("box", private=True))
    project.write(token=SECRET)
    assert await project.changes(await project.sh("touch ~/own", target="other")) == {
        "/home/agent/own": "added"
    }
    for request in (ForkComputer("box", "copy"), ListLeftOut("box")):
        with pytest.raises(JumpseatError, match="private takeover"):
            await project.live.request(request)
    await project.live.request(rq.Release("box"))

    await project.live.request(ForkComputer("box", "copy"))
    for target in ("copy", "other"):
        await project.sh("echo >> token", target=target)
    assert SECRET.encode() not in await project.stored()


async def test_a_daemon_that_stops_in_a_private_takeover_does_not_let_the_next_one_tell(
    paths, sandbox_spec, tmp_path
):
    async with serving(paths) as hub:
        project = await Project(hub, None, tmp_path).add(sandbox_spec)
        hub.takeovers.take(project.computer, private=True)
        project.write(token=SECRET)
    async with serving(paths) as hub:
        project.hub, project.live, project.computer = hub, LiveSource(paths), hub.computers.get("box")
        project.agent = Project(hub, None, tmp_path).agent
        await project.live.open()
        await project.sh("echo >> token; touch public")
        assert SECRET.encode() not in await project.stored()
        assert (await project.files(project.last_call.id))["public"].note == ""
        await project.live.close()
