"""A throwaway home, and Jumpseat running in it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.client.connection import Connection
from jumpseat.client.live import LiveSource
from jumpseat.daemon.wiring import serving
from jumpseat.paths import Paths
from support.targets import KINDS

JUMPSEAT = str(Path(sys.executable).with_name("jumpseat"))


@pytest.fixture
def home(monkeypatch):
    """An empty JUMPSEAT_HOME with a short path."""
    folder = Path(tempfile.mkdtemp(prefix="js-"))
    monkeypatch.setenv("JUMPSEAT_HOME", str(folder))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def paths(home):
    return Paths.find(home)


@pytest.fixture
async def hub(paths):
    """The whole daemon, sockets included, on the test's own event loop."""
    async with serving(paths) as hub:
        yield hub


@pytest.fixture
def configure(hub):
    """`await configure("approval.compute_exec", "ask")`"""

    async def configure(key, value):
        settings_file.set_value(hub.paths, key, value)
        await hub.settings.reload()

    return configure


@pytest.fixture
async def live(hub):
    """A person's client, connected to `hub`."""
    source = LiveSource(hub.paths)
    await source.open()
    yield source
    await source.close()


class Agent:
    """An agent that calls straight into the pipeline."""

    def __init__(self, hub, name="agent", **options):
        self.hub = hub
        self.actor = hub.actors.connect(name, **options)

    async def call(self, tool, /, **arguments):
        """The whole result."""
        return await self.hub.pipeline.call(self.actor, tool, arguments)

    async def ok(self, tool, /, **arguments):
        """The JSON object of a call that must succeed."""
        result = await self.call(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured

    async def error(self, tool, /, **arguments):
        """The code, message and hint of a call that must fail."""
        result = await self.call(tool, **arguments)
        assert result.is_error, result.content
        return result.structured

    async def notices(self):
        """The notices that come with its next result."""
        return [block.get("text") for block in (await self.call("compute_target", op="list")).content[1:]]


@pytest.fixture
def agent(hub):
    return Agent(hub)


@pytest.fixture
async def box(hub, spec):
    """A computer named "box" of each kind in turn, which is the default target."""
    settings_file.set_value(hub.paths, "default_computer", spec.name)
    await hub.settings.reload()
    return await hub.computers.add(_offline(spec))


@pytest.fixture(params=[*KINDS, "container"])
async def any_box(hub, configure, request):
    """As `box`, and a container too."""
    spec = request.getfixturevalue(f"{request.param}_spec")
    if request.param == "container":
        engine = request.getfixturevalue("podman_settings").container
        await configure("container.engine_args", list(engine.engine_args))
        await configure("container.run_args", list(engine.run_args))
    await configure("default_computer", spec.name)
    return await hub.computers.add(_offline(spec))


def _offline(spec):
    return replace(spec, network="none") if spec.kind == "sandbox" else spec


@pytest.fixture
async def local(hub, local_spec, configure):
    """A local computer named "box", which is the default target."""
    await configure("default_computer", local_spec.name)
    return await hub.computers.add(local_spec)


class Cli:
    """The installed command, with a daemon process of its own."""

    def __init__(self, home):
        self.paths = Paths.find(home)
        self.env = {**os.environ, "JUMPSEAT_HOME": str(home)}

    def run(self, *words, status=0, **options):
        options = {"env": self.env, "capture_output": True, "text": True, **options}
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        done = subprocess.run([JUMPSEAT, *map(str, words)], **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def log(self):
        return [json.loads(line) for line in self.run("log", "--json").stdout.splitlines()]

    def connect(self):
        return Connection.open(self.paths)

    def stop(self):
        from jumpseat.cli.daemon import stop_daemon

        stop_daemon(self.paths)


@pytest.fixture
def cli(home):
    """Runs `jumpseat` commands, and stops the daemon that they start."""
    cli = Cli(home)
    yield cli
    cli.stop()


@pytest.fixture
def daemon(cli):
    """`cli`, with its daemon running already."""
    cli.connect().close()
    return cli
