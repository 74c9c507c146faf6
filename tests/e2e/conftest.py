"""The product as it is installed: from a wheel, outside the checkout."""

import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.parts import ROOT


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The `jumpseat` command of a new environment, which borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    (wheel,) = folder.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-index", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    where = subprocess.check_output([python, "-c", "import jumpseat; print(jumpseat.__file__)"], cwd=folder)
    assert where.startswith(bytes(packages))
    return str(python.with_name("jumpseat"))
