"""Ubuntu, macOS and NixOS, each as a stand-in that is made of this machine's real parts."""

import json
import os
import platform
import subprocess
import sys

import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.protocol.records import Mount
from jumpseat.targets import engine, host_system, packages, user_namespaces
from jumpseat.targets.bubblewrap import CannotRun
from support.containers import IMAGE, podman
from support.fixtures import JUMPSEAT
from support.parts import need
from support.targets import around

SNAP_WRAPPER = '#!/bin/sh\nif ! [ -x /snap/bin/chromium ]; then exit 1; fi\nexec /snap/bin/chromium "$@"\n'
OPEN_A_PAGE = """$J computer add desk --sandbox --network none >&2
$J call desk_compute_computer '{"action": "open_url", "url": "data:text/html,<title>It shows</title>"}' >&2"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def on_a_system(cli, mounts, script, root=("--dev-bind", "/", "/")):
    """Runs `script` and then the doctor where the files differ. Returns what it said, and the checks."""
    jail = [need("bwrap"), *root, *mounts]
    command = [*jail, "/bin/sh", "-c", f"{script}\n$J doctor --json"]
    done = subprocess.run(command, env=cli.env | {"J": JUMPSEAT}, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.stderr, {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_chrome_is_started_where_chromium_is_a_snap(cli, tmp_path):
    for name in ("chromium", "chromium-browser"):
        program(tmp_path / name, SNAP_WRAPPER)
    program(tmp_path / "google-chrome-stable", f'#!/bin/sh\nexec {need("chromium")} "$@"\n')
    said, checks = on_a_system(cli, ["--bind", tmp_path, "/usr/local/sbin"], OPEN_A_PAGE)
    assert "It shows" in said and checks["chromium"]["status"] == "ok"


def test_a_browser_that_dies_and_missing_letters_are_noticed(cli, tmp_path):
    program(tmp_path / "bin/chromium", "#!/bin/sh\necho 'libnss3.so: cannot open' >&2; exit 1\n")
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts/fonts.conf").write_text(
        "<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir></fontconfig>"
    )
    _, checks = on_a_system(
        cli, ["--bind", tmp_path / "bin", "/usr/local/sbin", "--bind", tmp_path / "fonts", "/etc/fonts"], ""
    )
    assert checks["chromium"]["status"] == "missing" and "libnss3.so" in checks["chromium"]["detail"]
    assert (
        "Chinese, Japanese, Korean" in checks["cjk-fonts"]["detail"] and "cjk" in checks["cjk-fonts"]["fix"]
    )


def test_where_nested_namespaces_are_denied_the_browser_runs_and_the_person_is_told(cli, tmp_path):
    denying = f'#!/bin/sh\n[ "$1" = --help ] || set -- --disable-userns "$@"\nexec {need("bwrap")} "$@"\n'
    cli.env["PATH"] = f"{program(tmp_path / 'bwrap', denying).parent}:{cli.env['PATH']}"
    said, checks = on_a_system(cli, [], f"{OPEN_A_PAGE}; $J log >&2")
    assert "It shows" in said and "Chromium cannot use its own sandbox" in said
    assert checks["sandbox"]["status"] == "ok" and checks["chromium"]["status"] == "missing"
    assert "only without its own sandbox" in checks["chromium"]["detail"]


@pytest.mark.parametrize("is_strict", [False, True])
def test_the_advice_on_apparmor_leaves_files_that_last_a_reboot(tmp_path, monkeypatch, is_strict):
    program(tmp_path / "sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
    (profiles := tmp_path / "apparmor.d").joinpath("disable").mkdir(parents=True)
    if is_strict:
        (profiles / "bwrap-userns-restrict").touch()
    monkeypatch.setattr(user_namespaces, "KERNEL_SETTINGS", tmp_path / "sys")
    monkeypatch.setattr(user_namespaces, "APPARMOR", profiles)
    stand_ins = 'sudo() { "$@"; }; apparmor_parser() { echo "$1 ${2##*/}" >&2; }; '
    command = user_namespaces.advice().split("`")[1]
    done = subprocess.run(["sh", "-ec", stand_ins + command], capture_output=True, text=True, check=True)
    assert done.stderr.splitlines() == [*["-R bwrap-userns-restrict"] * is_strict, "-r bwrap"]
    assert "/usr/bin/bwrap flags=(unconfined) { userns, }" in (profiles / "bwrap").read_text()
    assert (profiles / "disable/bwrap-userns-restrict").exists() == is_strict


def test_ubuntu_is_not_told_to_install_its_snap(monkeypatch):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu"})
    assert "chromium" not in packages.names("xvfb", "chromium")
    assert "Google Chrome" in packages.advice("chromium")


def test_on_nixos_programs_come_from_the_store(cli, tmp_path):
    store = tmp_path / "store/abc-system/sw/bin"
    program(store / "hello", '#!/bin/sh\necho "hello from $0"\n')
    root = []
    for entry in os.scandir("/"):
        if entry.name not in ("run", "nix"):
            root += (
                ["--symlink", os.readlink(entry), entry.path]
                if entry.is_symlink()
                else ["--dev-bind", entry.path, entry.path]
            )
    mounts = [
        "--bind",
        tmp_path / "store",
        "/nix/store",
        "--symlink",
        "/nix/store/abc-system",
        "/run/current-system",
    ]
    script = "$J computer add dev --sandbox --network none >&2; $J exec dev -- hello >&2"
    assert "hello from /nix/store/abc-system/sw/bin/hello" in on_a_system(cli, mounts, script, root)[0]


@pytest.fixture
def mac(cli, podman_settings, tmp_path):
    """`cli` where bubblewrap sees macOS, Python may not fork, and the engine has no desktop image yet."""
    program(
        tmp_path / "site/sitecustomize.py",
        "import sys\n"
        "if 'jumpseat.daemon' in sys.orig_argv:\n"
        "    sys.addaudithook(lambda event, _: event == 'os.fork' and sys.exit('It forked.'))\n"
        "if 'jumpseat.daemon' in sys.orig_argv or 'doctor' in sys.orig_argv:\n"
        "    from jumpseat.providers import sandbox\n"
        "    from jumpseat.targets import bubblewrap\n"
        "    sandbox.sys = bubblewrap.sys = type('sys', (), {'platform': 'darwin'})\n",
    )
    cli.env["PYTHONPATH"] = str(tmp_path / "site")
    for key in ("engine_args", "run_args"):
        settings_file.set_value(cli.paths, f"container.{key}", list(getattr(podman_settings.container, key)))
    yield lambda: podman(podman_settings, "tag", IMAGE, engine.DESKTOP_IMAGE)
    cli.stop()
    podman(podman_settings, "rmi", "--ignore", engine.DESKTOP_IMAGE)


def test_on_a_mac_the_default_sandbox_an_agents_and_the_demos_are_containers(cli, mac):
    said = cli.run("exec", "sandbox", "--", "true", status=None).stderr
    assert "a sandbox is a container" in said and "jumpseat image build" in said
    assert "jumpseat image build" in cli.run("demo", status=1).stderr
    mac()
    assert cli.run("exec", "sandbox", "--", "echo $FROM_IMAGE").stdout == "yes\n"
    opened = cli.run("call", "compute_target", '{"op": "open", "name": "mine"}').stdout
    assert "container jumpseat-desktop" in opened and "the image's programs" in opened
    cli.stop()
    assert [each["label"] for each in cli.json("computer", "list")] == ["container jumpseat-desktop"] * 2
    assert "started a container instead" in cli.run("doctor").stdout
    assert "python3 test_prices.py" in cli.run("demo").stdout


async def test_a_sandbox_that_has_run_does_not_turn_into_a_container(hub, agent, sandbox_spec, monkeypatch):
    async def is_here(*_):
        pass

    computer = await hub.computers.add(replace(sandbox_spec, network="none"))
    await computer.stop()
    monkeypatch.setattr(engine.Engine, "fetch", is_here)
    monkeypatch.setattr(host_system, "python", lambda: None)
    monkeypatch.setattr(sys, "base_prefix", "/nowhere")
    failure = await agent.error("compute_exec", target="box", command="true")
    assert "needs the system's python3" in failure["message"] and computer.spec.image is None


async def test_the_engine_that_stands_in_is_not_one_from_a_mounted_folder(
    sandbox_spec, tmp_path, monkeypatch
):
    planted = program(tmp_path / "app/bin/podman", f"#!/bin/sh\n: >{tmp_path}/ran\n")
    monkeypatch.setenv("PATH", str(planted.parent))
    spec = replace(sandbox_spec, mounts=(Mount(str(tmp_path / "app"), "/work"),))
    assert await spec.stand_in(CannotRun("No bubblewrap.", "Install it."), around(tmp_path / "box")) is None
    assert not (tmp_path / "ran").exists()
