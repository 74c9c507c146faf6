"""A person's home, with toolchains in it."""

import os
import shutil
from pathlib import Path

import pytest

from jumpseat.targets import host_system, toolchains
from support.parts import missing, need


@pytest.fixture
def person(tmp_path, monkeypatch):
    """An empty home, and an environment that names no toolchain."""
    need("bwrap")
    for name in (*toolchains.LOCATING, "PYENV_VERSION"):
        monkeypatch.delenv(name, raising=False)
    (home := tmp_path.resolve() / "person").joinpath("work/app").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{os.path.dirname(need('bwrap'))}:/usr/bin:/bin")
    return home


def install_python(prefix):
    """A real interpreter whose own place is `prefix`."""
    system = Path(host_system.python() or missing("the system's python3"))
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(system, prefix / "bin/python3")
    (prefix / "lib").symlink_to(system.parent.parent / "lib")
    return prefix / "bin/python3"
