"""What is particular to containers, on real podman. Contract and boundaries are tested with the rest."""

import os
import signal
import subprocess

import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.settings import Container, Settings
from jumpseat.targets import container_store, engine
from jumpseat.targets.base import Exit, Spawn
from support.containers import podman
from support.targets import Person, around, finish, sh, started
from support.waiting import eventually


def labelled(settings, folder):
    wanted = f"label={container_store.OWNER_LABEL}={container_store.owner(folder)}"
    return podman(settings, "ps", "--all", "--quiet", "--filter", wanted).split()


async def test_the_images_environment_the_proxy_and_the_home_are_there_and_nothing_is_left(
    container_spec, podman_settings, tmp_path
):
    folder = tmp_path / "computers/box"
    async with started(container_spec, tmp_path, settings=podman_settings) as target:
        [name] = labelled(podman_settings, folder)
        assert podman(podman_settings, "inspect", "-f", "{{.HostConfig.LogConfig.Type}}", name) == "none\n"
        assert (await sh(target, "echo $FROM_IMAGE $https_proxy")).out == b"yes http://127.0.0.1:3128\n"
        to_proxy = await target.connect(3128)
        await to_proxy.write(b"nonsense\r\n\r\n")
        assert (await to_proxy.read(12)) == b"HTTP/1.1 400"
        await target.write("~/kept", b"kept")
    assert labelled(podman_settings, folder) == [] and container_store.marked(folder.parent) == []
    assert (folder / "home/kept").read_bytes() == b"kept"


async def test_limits_hold_or_the_container_does_not_start(container_spec, podman_settings, tmp_path):
    spec = replace(container_spec, memory="64m", cpus=1.5, pids=40)
    try:
        async with started(spec, tmp_path, settings=podman_settings) as target:
            [name] = labelled(podman_settings, tmp_path / "computers/box")
            assert (
                podman(podman_settings, "inspect", "-f", "{{.HostConfig.NanoCpus}}", name) == "1500000000\n"
            )
            assert (await sh(target, "python3 -c 'b\"x\" * 400_000_000'")).exit.status == 137
            many = await target.spawn(Spawn(["sh", "-c", "for n in $(seq 60); do sleep 600 & done"]))
            assert (await many.wait()).code != 0
            await many.kill()
            assert (await sh(target, "echo room")).out == b"room\n"
    except JumpseatError as error:
        assert os.getuid() != 0 and "cannot apply" in error.message
    assert labelled(podman_settings, tmp_path / "computers/box") == []


async def test_a_killed_engine_client_loses_the_computer_and_leaves_no_container(
    container_spec, podman_settings, tmp_path, launchers
):
    person = Person()
    async with started(container_spec, tmp_path, person, podman_settings) as target:
        process = await target.spawn(Spawn(["cat"]))
        os.killpg(launchers[0].pid, signal.SIGKILL)
        assert (await finish(process)).exit == Exit()
        await eventually(lambda: person.losses)
    assert labelled(podman_settings, tmp_path / "computers/box") == []


async def test_the_sweep_removes_this_homes_containers_and_no_other(
    container_spec, podman_settings, tmp_path
):
    ours, theirs = (Paths.find(tmp_path / name) for name in ("ours", "theirs"))
    for paths in (ours, theirs):
        folder = paths.computer("box")
        folder.mkdir(parents=True)
        (folder / "container").touch()
        options = [f"--label={container_store.OWNER_LABEL}={container_store.owner(folder)}", "--network=none"]
        options += podman_settings.container.run_args
        podman(podman_settings, "run", "--detach", *options, container_spec.image, "/bin/sleep", "600")
    await SandboxSpec.sweep(ours, podman_settings, ())
    assert labelled(podman_settings, ours.computer("box")) == []
    assert len(labelled(podman_settings, theirs.computer("box"))) == 1
    await container_spec.erase(around(theirs.computer("box"), podman_settings))
    assert labelled(podman_settings, theirs.computer("box")) == []


async def test_the_sweep_asks_no_engine_when_no_container_was_left(tmp_path, monkeypatch):
    paths = Paths.find(tmp_path)
    (paths.computer("box") / "home").mkdir(parents=True)
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("an engine was started"))
    await SandboxSpec.sweep(paths, Settings(), ())


async def test_what_stops_a_container_from_starting_is_explained(container_spec, podman_settings, tmp_path):
    bare = replace(podman_settings.container, run_args=podman_settings.container.run_args[:4])
    for spec, settings, words in [
        (container_spec, Settings(container=bare), "needs Python 3.9"),
        (container_spec, Settings(container=Container("no-such-engine")), "no-such-engine was not found"),
        (replace(container_spec, image=engine.DESKTOP_IMAGE), podman_settings, "jumpseat image build"),
    ]:
        with pytest.raises(JumpseatError, match=words):
            async with started(spec, tmp_path, settings=settings):
                pass
    assert labelled(podman_settings, tmp_path / "computers/box") == []
