"""Definitions that could not work are refused before anything starts."""

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mount
from jumpseat.providers.flags import make_spec
from jumpseat.providers.kinds import read_spec
from jumpseat.providers.mcp import McpSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.targets.ssh.address import Address


def refused(kind, **fields):
    with pytest.raises(JumpseatError) as caught:
        read_spec({"name": "box", "prefix": "", "kind": kind, **fields}).check()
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
        ("ssh", {"ssh": "host", "ssh_config": "/nowhere"}, "no ssh config"),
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


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"local": True, "image": "debian"}, "--image goes only with --sandbox"),
        ({"local": True, "mount": ["/usr:/work"]}, "--mount goes only with --sandbox"),
        ({"ssh": "host", "network": "none"}, "--network goes only with --sandbox"),
        ({"sandbox": True, "ssh_config": "/dev/null"}, "--ssh-config goes only with --ssh"),
        ({"local": True, "sandbox": True}, "one kind"),
    ],
)
def test_a_flag_of_another_kind_is_refused(flags, words):
    with pytest.raises(JumpseatError, match=words):
        make_spec("box", **flags)


def test_flags_that_change_nothing_are_taken_with_any_kind():
    spec = make_spec("box", local=True, network="proxy", header=["A: b"], screen="800x600")
    assert spec.as_json() == {"kind": "local", "name": "box", "prefix": "box_", "screen": (800, 600)}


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
    SandboxSpec(name="box", prefix="", mounts=(beside,), image="a.example/b:1", memory="1.5G").check()


def test_a_label_says_what_matters_and_no_secret():
    assert SandboxSpec(name="a", prefix="", image="node:22", network="none").label == (
        "container node:22, no network"
    )
    assert McpSpec(name="a", prefix="", mcp_url="http://127.0.0.1/?key=secret").label == "MCP server"
