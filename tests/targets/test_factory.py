"""Definitions that could not work are refused before anything starts."""

import ast
import sys
from pathlib import Path

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import ComputerSpec, Mount
from jumpseat.targets import guest
from jumpseat.targets.factory import check_spec, label
from jumpseat.targets.ssh.address import Address


def refused(kind, **fields):
    with pytest.raises(JumpseatError) as caught:
        check_spec(ComputerSpec("box", kind, "", **fields))
    assert caught.value.hint
    return caught.value.message


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("build_1", ("build_1", None, None)),
        ("me@host.example:2222", ("host.example", "me", 2222)),
        ("me@corp.example@host", ("host", "me@corp.example", None)),
        ("ssh://me@[::1]:22", ("::1", "me", 22)),
        ("me@fd00::1", ("fd00::1", "me", None)),
    ],
)
def test_ssh_addresses_are_read(text, address):
    assert Address.parse(text) == address


@pytest.mark.parametrize("text", ["", "@host", "host:", "host:0", "host:70000", "-oX", "a b", "$(id)", "h\n"])
def test_bad_ssh_addresses_are_refused(text):
    assert "is not an ssh address" in refused("ssh", ssh=text)


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("local", {"image": "debian"}, "--image goes only with --sandbox"),
        ("local", {"mounts": (Mount("/usr", "/work"),)}, "--mount goes only"),
        ("ssh", {"ssh": "host", "network": "none"}, "--network goes only"),
        ("ssh", {"ssh": "host", "ssh_config": "/nowhere"}, "no ssh config"),
        ("sandbox", {"ssh_config": "/dev/null"}, "--ssh-config goes only"),
        ("sandbox", {"memory": "2g"}, "--memory goes only with --sandbox --image"),
        ("sandbox", {"screen": (199, 800)}, "cannot be 199x800"),
        ("sandbox", {"screen": (800, 4097)}, "cannot be 800x4097"),
        ("sandbox", {"image": "--privileged"}, "not an image"),
        ("sandbox", {"image": ""}, "not an image"),
        ("sandbox", {"image": "debian", "memory": "lots"}, "not a memory limit"),
        ("sandbox", {"image": "debian", "memory": "512"}, "not a memory limit"),
        ("sandbox", {"image": "debian", "cpus": float("nan")}, "not a number of CPUs"),
        ("sandbox", {"image": "debian", "pids": 0}, "too low"),
    ],
)
def test_options_that_do_not_fit_are_refused(kind, fields, words):
    assert words in refused(kind, **fields)


def test_bad_mounts_are_refused(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    for host, place, words in [
        ("project", "/work", "not an absolute path"),
        (f"{tmp_path}/missing", "/work", "not a folder or a file"),
        (f"{tmp_path}/link", "/work", "through a symlink"),
        ("/dev", "/work", "kernel"),
        (tmp_path, "work", "not a plain absolute path"),
        (tmp_path, "/work/../usr", "not a plain absolute path"),
        (tmp_path, "/usr", "would hide"),
    ]:
        assert words in refused("sandbox", mounts=(Mount(str(host), place),))
    assert "Two mounts" in refused("sandbox", mounts=(Mount(str(tmp_path), "/work"),) * 2)


def test_no_mount_may_hold_or_lie_in_jumpseats_own_files(tmp_path, monkeypatch):
    for folder in ("real/js/state/run", "real/js/sessions/one", "real/js/project", "links", "dotfiles"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "dotfiles/js.toml").touch()
    (tmp_path / "real/js/config.toml").symlink_to(tmp_path / "dotfiles/js.toml")
    (tmp_path / "links/js").symlink_to(tmp_path / "real/js")
    monkeypatch.setenv("JUMPSEAT_HOME", str(tmp_path / "links/js"))
    for host in ("/", "real", "real/js/state/run", "real/js/sessions/one", "links", "dotfiles/js.toml"):
        mount = Mount(str(tmp_path / host), "/work", read_only=True)
        assert "would expose Jumpseat's own" in refused("sandbox", mounts=(mount,))
    beside = Mount(str(tmp_path / "real/js/project"), "/work")
    check_spec(ComputerSpec("box", "sandbox", "", mounts=(beside,), image="a.example/b:1", memory="1.5G"))


def test_a_label_says_what_matters_and_no_secret():
    assert label(ComputerSpec("a", "sandbox", "", image="node:22", network="none")) == (
        "container node:22, no network"
    )
    assert label(ComputerSpec("a", "mcp", "", mcp_url="http://127.0.0.1/?key=secret")) == "MCP server"


@pytest.mark.parametrize("file", sorted(Path(guest.__file__).parent.glob("*.py")), ids=lambda file: file.name)
def test_the_guest_keeps_to_the_standard_library_of_python_3_9(file):
    for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 1 or node.module.partition(".")[0] in sys.stdlib_module_names
