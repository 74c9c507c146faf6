"""Real podman with a private store, on an image imported from this machine's own root file system."""

import io
import os
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.settings import Container, Settings
from support.parts import need

IMAGE = "localhost/jumpseat-test"
# What lets podman run on a machine with no systemd, and under low hard limits.
ENGINE_ARGS = ("--runtime", "runc", "--cgroup-manager", "cgroupfs", "--events-backend", "none")
RUN_ARGS = ("--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024")
# The image is a skeleton, and these are mounted into it, which saves copying gigabytes.
_BORROWED = ("/usr", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/var/cache/fontconfig")


def podman(settings, *arguments, **options):
    command = [need("podman"), *settings.container.engine_args, *arguments]
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def _skeleton():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in ("/bin", "/sbin", "/lib", "/lib64", "/tmp", "/home", "/etc"):
            if os.path.lexists(path):
                tar.add(path, recursive=False)
    return archive.getvalue()


@pytest.fixture(scope="session")
def podman_settings(tmp_path_factory):
    """Settings under which `IMAGE` exists."""
    need("runc")
    store = tmp_path_factory.mktemp("podman")
    # podman limits the length of the run root.
    run = subprocess.check_output(["mktemp", "-d", "/tmp/js-run-XXXXXX"], text=True).strip()
    private = ("--root", str(store), "--runroot", run, "--tmpdir", f"{run}/tmp", "--storage-driver", "vfs")
    borrowed = [f"--volume={path}:{path}:ro" for path in _BORROWED if os.path.exists(path)]
    settings = Settings(container=Container("podman", (*ENGINE_ARGS, *private), (*RUN_ARGS, *borrowed)))
    podman(settings, "import", "--change", "ENV FROM_IMAGE=yes", "-", IMAGE, input=_skeleton())
    yield settings
    podman(settings, "rm", "--all", "--force", "--time", "0")
    # Without root, podman keeps a process that holds this store's namespaces.
    for file in Path(run).rglob("pause.pid"):
        os.kill(int(file.read_text()), signal.SIGKILL)
    subprocess.run(["rm", "-rf", run], check=False)


@pytest.fixture(scope="session")
def container_spec(podman_settings):
    return SandboxSpec(name="box", prefix="box_", image=IMAGE)
