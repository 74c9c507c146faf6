"""Ready definitions of a computer named "box", one for each kind of target."""

import pytest

from jumpseat.protocol.records import ComputerSpec
from support.parts import need
from support.sshd import Sshd

KINDS = ("local", "ssh", "sandbox")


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
    return ComputerSpec("box", "local", "box_")


@pytest.fixture
def ssh_spec(sshd):
    return ComputerSpec("box", "ssh", "box_", ssh="box", ssh_config=str(sshd.client_config(sshd.folder)))


@pytest.fixture
def sandbox_spec():
    need("bwrap")
    return ComputerSpec("box", "sandbox", "box_")


@pytest.fixture(params=KINDS)
def spec(request):
    """Each kind in turn, with an empty home of its own."""
    return request.getfixturevalue(f"{request.param}_spec")
