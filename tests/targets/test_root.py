"""A container's root, on real podman with real apt and dpkg."""

import os
import subprocess

import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mount
from jumpseat.settings import Settings
from jumpseat.targets import container_store
from support.containers import podman
from support.parts import need
from support.targets import around, sh, started

# The image's /usr is the host's, read-only, so the package goes to /opt. Its owner is not root.
INSTALL = r"""
set -e
mkdir -p /var/lib/dpkg/updates /var/lib/dpkg/info /var/lib/apt/lists/partial /var/cache/apt/archives/partial \
    /var/log/apt /etc/apt/apt.conf.d /etc/apt/preferences.d /srv/hello/DEBIAN /srv/hello/opt/hello
touch /var/lib/dpkg/status
echo _apt:x:42:65534::/:/bin/false >> /etc/passwd
cd /srv
printf 'Package: hello\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n' > hello/DEBIAN/control
printf '#!/bin/sh\nchown 42 /opt/hello/word\n' > hello/DEBIAN/postinst; chmod 755 hello/DEBIAN/postinst
echo installed > hello/opt/hello/word
dpkg-deb --build hello hello.deb
{ cat hello/DEBIAN/control; echo Filename: ./hello.deb; echo Size: $(stat -c %s hello.deb)
  echo SHA256: $(sha256sum < hello.deb | cut -c -64); } > Packages
python3 -c "
import http.server as h, os
server = h.socketserver.TCPServer(('127.0.0.1', 80), h.SimpleHTTPRequestHandler)
os.fork() or server.serve_forever()" >/dev/null 2>&1
echo 'deb [trusted=yes] http://127.0.0.1/ ./' > /etc/apt/sources.list
export PATH=$PATH:/usr/sbin:/sbin
apt-get update && apt-get install --yes hello
"""
# It answers as Docker does, and has podman do the work without making up a user.
DOCKER = """#!/bin/bash
[[ $1 = --version ]] && exec echo Docker version 28.0.0
[[ $* = *SecurityOptions* ]] && exec echo '["name=seccomp", "name=MODE"]'
words=()
for word; do words+=("$word"); [[ $word = run ]] && words+=(--passwd=false); done
exec podman "${words[@]}"
"""


def as_docker(podman_settings, folder, mode):
    (folder / "docker").write_text(DOCKER.replace("MODE", mode))
    (folder / "docker").chmod(0o755)
    return Settings(container=replace(podman_settings.container, engine=str(folder / "docker")))


@pytest.fixture
def spec(container_spec):
    return replace(container_spec, root=True, network="none")


@pytest.fixture
async def run(podman_settings, tmp_path, spec):
    async def run(spec, command):
        async with started(spec, tmp_path, settings=podman_settings) as target:
            ran = await sh(target, command)
        return (ran.out + ran.err).decode()

    yield run
    await spec.erase(around(tmp_path / "computers/box", podman_settings))


async def test_what_apt_installs_lasts_through_restarts_crashes_and_edits_until_a_reset(
    run, spec, podman_settings, tmp_path
):
    need("apt-get")
    folder, look = tmp_path / "computers/box", "cat /opt/hello/word"
    ours = ("--quiet", "--filter", f"label={container_store.OWNER_LABEL}={container_store.owner(folder)}")
    said = await run(spec, INSTALL)
    assert "Setting up hello" in said, said
    assert await run(spec, f"{look}; stat -c %u /opt/hello/word") == "installed\n42\n"

    [container] = podman(podman_settings, "ps", "--all", *ours).split()
    (folder / container_store.MARK).touch()  # as a crash leaves it
    await container_store.remove_left(folder, podman_settings.container)
    assert podman(podman_settings, "ps", "--all", *ours).split() == [container]

    (tmp_path / "data").mkdir()
    edited = replace(spec, mounts=(Mount(str(tmp_path / "data"), "/data"),))
    assert await run(edited, f"{look}; pwd; echo more >/opt/more") == "installed\n/data\n"
    assert "No such file" in await run(replace(spec, root=False), look)
    assert await run(spec, f"{look} /opt/more") == "installed\nmore\n"

    await spec.erase(around(folder, podman_settings))
    assert podman(podman_settings, "ps", "--all", *ours) == podman(podman_settings, "images", *ours) == ""
    assert "No such file" in await run(spec, look)


async def test_a_reset_holds_though_the_engine_was_down(run, spec, podman_settings, tmp_path):
    await run(spec, "touch /kept")
    down = Settings(container=replace(podman_settings.container, engine="false"))
    await spec.erase(around(tmp_path / "computers/box", down))
    assert "No such file" in await run(spec, "ls /kept")


async def test_git_has_an_author_in_any_container_and_root_can_change_its_config(
    run, spec, tmp_path, monkeypatch
):
    (tmp_path / ".gitconfig").write_text("[user]\nname = Tester\n[alias]\nsecret = status")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    show = "git config --get-regexp 'user|alias'"
    assert await run(replace(spec, root=False), show) == "user.name Tester\n"
    await run(spec, "git config --system alias.own log")
    assert await run(spec, show) == "user.name Tester\nalias.own log\n"


@pytest.mark.skipif(os.getuid() != 0, reason="it needs an engine that runs as the machine's root")
async def test_under_a_rootful_docker_the_person_has_a_name_and_can_change_what_root_made(
    spec, podman_settings, tmp_path, monkeypatch
):
    settings = as_docker(podman_settings, tmp_path, "cgroupns")
    folder = tmp_path / "computers/box"
    (folder / "home").mkdir(parents=True)
    for path in (folder, folder / "home"):
        os.chown(path, 54321, 54321)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    monkeypatch.setattr(os, "getgid", lambda: 54321)

    async with started(replace(spec, root=False), tmp_path, settings=settings) as target:
        assert (await sh(target, "id -un; id -gn; echo ~agent")).out == b"agent\nagent\n/home/agent\n"
    async with started(spec, tmp_path, settings=settings) as target:
        await sh(target, "cd; mkdir made; touch made/file; mkdir -m 700 shut")
    found = subprocess.check_output("stat -c '%u %g %a' made made/file", shell=True, cwd=folder / "home")
    assert found == b"0 54321 775\n0 54321 664\n"
    await container_store.remove_kept(folder, spec.image, settings.container, os.environ)
    assert (folder / "home/shut").stat().st_uid == 54321


async def test_under_rootless_docker_programs_run_as_the_one_user_who_is_the_person(
    spec, podman_settings, tmp_path, monkeypatch
):
    settings = as_docker(podman_settings, tmp_path, "rootless")
    monkeypatch.setattr(os, "getgid", lambda: 54321)
    async with started(replace(spec, root=False), tmp_path, settings=settings) as target:
        said = (await sh(target, "touch ~/file && id -u; id -g; grep CapEff /proc/self/status")).out
    assert said.split() == [b"0", b"0", b"CapEff:", b"0" * 16]


@pytest.mark.parametrize("as_root", [False, True])
async def test_a_stopped_engine_is_not_taken_for_a_missing_image(spec, podman_settings, tmp_path, as_root):
    stopped = replace(podman_settings.container, engine_args=("--url", f"unix://{tmp_path}/none"))
    with pytest.raises(JumpseatError, match=r"engine is not running.*podman machine start"):
        async with started(replace(spec, root=as_root), tmp_path, settings=Settings(container=stopped)):
            pass
