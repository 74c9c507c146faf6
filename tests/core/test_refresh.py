"""A refresh mounts again what was replaced on the host."""

import asyncio
import shutil

import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mount
from support.shells import open_shell
from support.waiting import eventually


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture(params=["sandbox_spec", "container_spec"])
def mounting(request, paths, project):
    if request.param == "container_spec":
        engine = request.getfixturevalue("podman_settings").container
        for key in ("engine", "engine_args", "run_args"):
            if value := getattr(engine, key):
                settings_file.set_value(paths, f"container.{key}", value)
    return replace(
        request.getfixturevalue(request.param), mounts=(Mount(str(project), "/work"),), network="none"
    )


async def test_a_folder_that_was_made_afresh_is_mounted_again(mounting, project, hub, agent, configure):
    await configure("default_computer", "box")
    box = await hub.computers.add(mounting)
    shell = await open_shell(agent)
    await agent.ok("compute_exec", command="echo home > ~/kept; touch /work/old")
    assert await box.refresh() is None

    shutil.rmtree(project)
    with pytest.raises(JumpseatError, match="Make it first"):
        await box.refresh()
    assert hub.state.shells[shell].status == "alive"

    project.mkdir()
    (project / "new").write_text("new\n")
    await asyncio.gather(box.refresh(), box.refresh())
    (notice,) = [text for text in await agent.notices() if "mount /work again" in text]
    assert "shells, programs and desktop have ended" in notice
    await eventually(lambda: hub.state.shells[shell].status != "alive")
    assert (await agent.ok("compute_exec", command="cat new ~/kept"))["stdout"] == "new\nhome\n"
    assert await box.refresh() is None


def test_the_command_says_what_it_ended_for_a_file_that_an_editor_replaced(cli, sandbox_spec, tmp_path):
    file = tmp_path / "notes"
    file.write_text("old")
    cli.run("computer", "add", "box", "--sandbox", "--network", "none", "--mount", f"{file}:/notes")
    (tmp_path / "saved").write_text("new")
    (tmp_path / "saved").rename(file)
    assert "have ended" in cli.run("computer", "refresh", "box").stdout
    assert cli.run("exec", "box", "--", "cat", "/notes").stdout == "new"
