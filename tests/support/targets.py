"""Ready definitions of a computer named "box", one for each kind of target, and ways to drive targets."""

import asyncio
import contextlib
import os
import random
from typing import NamedTuple

import psutil
import pytest

from jumpseat.providers import kinds
from jumpseat.providers.base import Surroundings
from jumpseat.providers.local import LocalSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.providers.ssh import SshSpec
from jumpseat.settings import Settings
from jumpseat.targets.base import Exit, Lasting, Spawn
from support.parts import need
from support.sshd import Sshd

pytest_plugins = ["support.containers"]

# Every kind that has a target needs a definition in the contract suite.
ALL_KINDS = [kind(name="", prefix="").kind for kind in kinds.KINDS if "shell" in kind.always_has]
# Those that every tool's tests run on, each by its fixture `KIND_spec`. A pod for each test takes too long.
KINDS = os.environ.get("JUMPSEAT_KINDS", "local sandbox ssh").split()


@pytest.fixture
def sshd(tmp_path_factory):
    """A server of this test's own, so it may be frozen or cut."""
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def local_spec(tmp_path_factory, monkeypatch):
    """Sets HOME, so a daemon that runs in another process must be started after this fixture."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SHELL", need("bash"))
    return LocalSpec(name="box", prefix="box_")


@pytest.fixture
def ssh_spec(sshd):
    return SshSpec(name="box", prefix="box_", ssh="box", ssh_config=str(sshd.client_config(sshd.folder)))


@pytest.fixture
def posix_spec(sshd, ssh_spec):
    """An ssh host that has no Python."""
    sshd.hide_python()
    return ssh_spec


@pytest.fixture
def sandbox_spec():
    need("bwrap")
    return SandboxSpec(name="box", prefix="box_")


@pytest.fixture(params=KINDS)
def spec(request):
    """Each kind in turn, with an empty home of its own."""
    return request.getfixturevalue(f"{request.param}_spec")


# For a test of what an ssh host without Python does in a way of its own.
ALSO_WITHOUT_PYTHON = pytest.mark.parametrize("spec", [*KINDS, "posix"], indirect=True)


class Person:
    """The daemon as a target sees it, with a person who gives `answers` in order."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.questions = []
        self.losses = []
        self.requests = []
        self.progresses = []
        self.warnings = []

    async def ask(self, kind, text):
        self.questions.append((kind, text))
        answer = self.answers.pop(0) if self.answers else None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def lost(self, cause):
        self.losses.append(cause)

    def away(self, cause):
        self.losses.append(cause)

    def back(self):
        pass

    def progress(self, text):
        self.progresses.append(text)

    def warn(self, text):
        self.warnings.append(text)

    def gate(self):
        return self

    def access(self, host):
        return "allow"

    def passed(self, host, port, detail):
        self.requests.append((host, port, True, detail))

    def refused(self, host, port, why, by_rule):
        self.requests.append((host, port, False, why))


def around(folder, settings=None, lasting=None):
    return Surroundings(
        folder=folder, settings=settings or Settings(), environment=os.environ, lasting=lasting
    )


@contextlib.asynccontextmanager
async def started(spec, folder, person=None, settings=None, lasts=False):
    """A running target. A sandbox keeps its home under `folder`.

    Unless it `lasts`, as a daemon's does, it ends with its stream, and an ssh host runs no guest.
    """
    lasting = Lasting(sockets=folder, seconds=0) if lasts else None
    target = await spec.make_target(
        person or Person(), around(folder / "computers" / spec.name, settings, lasting)
    )
    await target.start()
    try:
        yield target
    finally:
        await target.close()


class Ran(NamedTuple):
    out: bytes
    err: bytes
    exit: Exit


async def read_all(reader):
    data = bytearray()
    while piece := await reader.read(256 * 1024):
        data += piece
    return bytes(data)


async def read_until(reader, text):
    data = b""
    while text not in data:
        piece = await reader.read(65536)
        assert piece, f"the output ended without {text!r}: {data!r}"
        data += piece
    return data


async def finish(process):
    ran = Ran(*await asyncio.gather(read_all(process.stdout), read_all(process.stderr), process.wait()))
    process.close()
    return ran


async def sh(target, command, **options):
    process = await target.spawn(Spawn(["sh", "-c", command], **options))
    process.close_stdin()
    return await finish(process)


class Sleepers:
    """`command` sleeps for a time that no other test uses, so that the host can count who runs it."""

    def __init__(self):
        self.command = f"sleep 600.{random.SystemRandom().randrange(10**12)}"

    def alive(self):
        wanted = self.command.split()
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == wanted]


@pytest.fixture
def sleepers():
    made = Sleepers()
    yield made
    for left in made.alive():
        with contextlib.suppress(psutil.NoSuchProcess):
            left.kill()
