"""What a sandbox can and cannot reach, for root, for an ordinary user, and in a container."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Mount
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.targets import host_system
from support.fixtures import JUMPSEAT
from support.parts import need
from support.target_owner import Owner
from support.targets import around, sh, started

ORDINARY = 54321
CONNECT = 'python3 -c "import socket; socket.socket({}).connect({!r})"'


@pytest.fixture(scope="module", params=["this user", "an ordinary user", "a container"])
def world(request):
    """A host with a secret in each place that matters, and a running sandbox with two mounts."""
    need("bwrap")
    uid = ORDINARY if request.param == "an ordinary user" else None
    if uid and os.getuid():
        pytest.skip("this user is an ordinary one")
    root = Path(tempfile.mkdtemp(prefix="js-")).resolve()
    paths = Paths.find(root / "jumpseat")
    secrets = [root / "home/key", paths.settings, paths.recordings / "events.jsonl"]
    for file in (*secrets, root / "project/code", root / "docs/page", paths.sockets / "token"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("secret\n" if file in secrets else "shared\n")
    mounts = (Mount(str(root / "project"), "/work"), Mount(str(root / "docs"), "/docs", read_only=True))
    spec, settings = SandboxSpec(name="box", prefix="", mounts=mounts, network="none"), None
    if request.param == "a container":
        spec = replace(spec, image=request.getfixturevalue("container_spec").image)
        settings = request.getfixturevalue("podman_settings")
    env = {"HOME": str(root / "home"), "JUMPSEAT_HOME": str(paths.config), "API_KEY": "secret"}
    with socket.create_server(str(paths.control_socket), family=socket.AF_UNIX):
        for path in (root, *root.rglob("*")) if uid else ():
            os.chown(path, uid, uid)
        with Owner(spec, paths.state, settings, uid, env=env) as box:
            yield SimpleNamespace(box=box, root=root, paths=paths, secrets=secrets, uid=uid or os.getuid())
    shutil.rmtree(root)


def test_mounts_are_shared_as_asked_and_files_belong_to_the_user(world):
    assert world.box.run("pwd; cat code /docs/page; echo new >made").split() == ["/work", "shared", "shared"]
    assert (world.root / "project/made").stat().st_uid == world.uid
    for place in ("/docs/page", "/usr/jumpseat-test"):
        assert "Read-only" in world.box.run(f"touch {place}")


def test_the_hosts_home_and_jumpseats_files_are_out_of_reach_through_symlinks_too(world):
    for secret in world.secrets:
        relative = os.path.relpath(secret, world.root / "project")
        for command in (f"cat {secret}", f"ln -sf {secret} l; cat l", f"ln -sf {relative} l; cat l"):
            assert "No such file" in world.box.run(command)
    assert "No such file" in world.box.run("cat /etc/shadow")
    assert world.box.run("ls -A ~/..").split() == ["agent"]


def test_the_hosts_environment_and_processes_are_out_of_sight(world):
    seen = world.box.run("env; cat /proc/*/environ /proc/*/cmdline")
    assert "DISPLAY=:0" in seen and "LANG=C.UTF-8" in seen
    assert "API_KEY" not in seen and "target_owner" not in seen
    assert "No such process" in world.box.run(f"kill -0 {world.box.process.pid}")
    for kind in ("pid", "net", "ipc", "mnt", "uts"):
        inside = world.box.run(f"readlink /proc/self/ns/{kind}").strip()
        assert inside.startswith(kind) and inside != os.readlink(f"/proc/self/ns/{kind}")
    assert int(world.box.run("grep CapEff /proc/self/status").split()[1], 16) == 0


def test_the_hosts_loopback_and_sockets_are_out_of_reach(world):
    abstract = f"\0{world.root}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.create_server(abstract, family=socket.AF_UNIX):
        assert "ConnectionRefusedError" in world.box.run(CONNECT.format("", tcp.getsockname()))
        assert "ConnectionRefusedError" in world.box.run(CONNECT.format(1, abstract))
    assert "FileNotFoundError" in world.box.run(CONNECT.format(1, str(world.paths.control_socket)))


def test_the_kernels_settings_cannot_be_changed(world):
    names = "sys/kernel/core_pattern sys/kernel/modprobe sys/vm/swappiness sys/fs/file-max sysrq-trigger"
    assert (
        world.box.run(f"cd /proc; for name in {names}; do [ -f $name -a -w $name ] && echo $name; done") == ""
    )


def test_the_guest_cannot_be_killed_or_spoken_for_from_inside(world):
    world.box.run("for signal in INT TERM STOP KILL; do kill -s $signal 1; done")
    assert "Permission denied" in world.box.run("readlink -v /proc/1/fd/1")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the system calls are given by number")
def test_the_daemons_keyring_is_not_inherited(sandbox_spec, tmp_path):
    call = "import ctypes, os, sys; call = ctypes.CDLL(None).syscall\n"
    store = "call(250, 1, None); call(248, b'user', b'ticket', b'secret', 6, -3)\n"
    found = "call(250, 10, -3, b'user', b'ticket', 0) > 0"
    prefix = [sys.executable, "-c", f"{call}{store}assert {found}\nos.execv(sys.argv[1], sys.argv[1:])"]
    with Owner(sandbox_spec, tmp_path, prefix=prefix) as box:
        assert box.run(shlex.join(["python3", "-c", f"{call}print({found})"])) == "False\n"


async def test_file_operations_resolve_inside_the_sandbox(sandbox_spec, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("secret")
    async with started(sandbox_spec, tmp_path) as target:
        await sh(target, f"ln -s {secret} link")
        with pytest.raises(FileNotFoundError):
            await target.read("link", 0, 100)
        await target.write("link", b"overwritten")
    assert secret.read_text() == "secret"


async def test_a_write_heeds_the_files_own_permission_and_not_its_folders(sandbox_spec, tmp_path):
    (tmp_path / "single").write_text("longer than the new text")
    spec = replace(sandbox_spec, mounts=(Mount(str(tmp_path / "single"), "/single"),))
    async with started(spec, tmp_path) as target:
        await sh(target, "mkdir shut; echo old | tee locked shut/open; chmod a-w locked shut")
        with pytest.raises(PermissionError):
            await target.write("locked", b"new")
        await target.write("shut/open", b"a")
        await target.write("/single", b"b")
        assert (await sh(target, "cat locked shut/open /single; chmod u+w shut")).out == b"old\nab"


async def test_the_home_lasts_until_it_is_erased_whatever_is_in_it(sandbox_spec, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "keep").touch()
    spec = replace(sandbox_spec, mounts=(Mount(str(project), "/home/agent/project"),))
    deep = "import os\nfor _ in range(1500): os.mkdir('deep'); os.chdir('deep')"
    async with started(spec, tmp_path) as target:
        mess = f"ln -s {project} link; mkdir -p locked/in; chmod 0 locked/in locked; touch /tmp/brief"
        assert (await sh(target, f'cd; {mess}; python3 -c "{deep}"')).exit.code == 0
    async with started(spec, tmp_path) as target:
        assert await target.listdir("~") == ["deep", "link", "locked", "project"]
        assert "brief" not in await target.listdir("/tmp")
    await spec.erase(around(tmp_path / "computers/box"))
    assert os.listdir(tmp_path / "computers") == []
    assert os.listdir(project) == ["keep"]


async def test_a_symlink_planted_at_a_mount_point_stops_the_next_start(sandbox_spec, tmp_path):
    (tmp_path / "project").mkdir()
    async with started(sandbox_spec, tmp_path) as target:
        await sh(target, f"ln -s {tmp_path} code")
    spec = replace(sandbox_spec, mounts=(Mount(str(tmp_path / "project"), "/home/agent/code/app"),))
    with pytest.raises(JumpseatError, match="leads through a symlink"):
        async with started(spec, tmp_path):
            pass


async def test_a_home_inside_a_system_folder_is_covered(sandbox_spec, tmp_path, monkeypatch):
    system = tmp_path / "system"
    for file in (system / "tool", system / "me/key", system / "js/config.toml", system / "js/sessions/one"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(file.name)
    monkeypatch.setattr(host_system, "PROGRAMS", (*host_system.PROGRAMS, str(system)))
    monkeypatch.setenv("HOME", str(system / "me"))
    monkeypatch.setenv("JUMPSEAT_HOME", str(system / "js"))
    async with started(sandbox_spec, tmp_path) as target:
        assert (await sh(target, f"grep -rh . {system}")).out == b"tool\n"


async def test_with_the_hosts_network_its_loopback_is_reachable(sandbox_spec, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        async with started(replace(sandbox_spec, network="host"), tmp_path) as target:
            ran = await sh(
                target, CONNECT.format("", server.getsockname()) + ' && echo "[$https_proxy]$DISPLAY"'
            )
    assert ran.out == b"[]:7300\n"


async def test_without_a_system_python_the_guest_runs_on_jumpseats_own(sandbox_spec, tmp_path, monkeypatch):
    monkeypatch.setattr(host_system, "python", lambda: None)
    async with started(sandbox_spec, tmp_path) as target:
        assert (await sh(target, "id -un")).out == b"agent\n"


def test_where_namespaces_are_refused_it_says_why_and_offers_the_other_kinds(cli):
    # In a user namespace of the test's own, no further one is allowed.
    refuse = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    command = [need("unshare"), "--user", "--map-root-user", "sh", "-c", refuse, "sh", JUMPSEAT, "doctor"]
    said = subprocess.run(command, env=cli.env, capture_output=True, text=True).stdout
    for words in ("The sandbox could not start: bwrap:", "user.max_user_namespaces", "--image", "--local"):
        assert words in said


async def test_without_bubblewrap_nothing_runs_on_the_host_instead(sandbox_spec, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JumpseatError, match=r"needs bubblewrap.*--image.*--local"):
        async with started(sandbox_spec, tmp_path):
            pass
