"""`computer edit`, `stop`, `restart` and `--env`."""

import json
import shlex
import sys

import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mount
from jumpseat.protocol.requests import ChangeComputer, EditComputer
from jumpseat.providers.editing import edited
from jumpseat.providers.flags import make_spec
from support import upstream
from support.mcp import Mcp
from support.parts import need

ODD = "a b'c\"d $HOME é=\n2"


@pytest.fixture
def dev(cli, tmp_path):
    """Runs commands on a sandbox that has the folder `a` at /work. There are also `b` and `c`."""
    need("bwrap")
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "name").write_text(name)
    cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", "a:/work", cwd=tmp_path)
    return lambda command: cli.run("exec", "dev", "--", command).stdout


def test_mounts_change_and_the_home_stays_and_the_agent_is_told(cli, dev, home, tmp_path):
    with Mcp(home, "--computer", "dev") as agent:
        assert "The person's real files, where every change is real: /work." in agent.instructions
        assert "no root, sudo or apt" in agent.instructions and "There is no network" in agent.instructions
        agent.ok("compute_exec", command="echo kept >~/file")
        cli.run("computer", "edit", "dev", "--mount", "b:/data:ro", "--mount", "c:/work", cwd=tmp_path)
        [notice] = agent.notices()
        assert "changed and restarted 'dev'" in notice and "read-only: /data." in notice
    cli.stop()
    assert dev("cat ~/file name /data/name") == "kept\ncb"
    cli.run("computer", "edit", "dev", "--unset", "mount=/work")
    assert dev("pwd; ls /work; cat ~/file") == "/data\nkept\n"


async def test_another_folder_at_the_same_place_is_no_change_and_takes_no_undo(project, hub, tmp_path):
    call = await project.sh("echo first >file")
    (tmp_path / "file").write_text("first\n")
    await hub.computers.edit(
        project.computer, replace(project.computer.spec, mounts=(Mount(str(tmp_path), "/project"),))
    )
    await project.sh("true")
    assert [file.path for _, file in await project.recorded()] == ["/project/file"]
    await project.undo(call, force=True)
    assert (tmp_path / "file").exists() and (project / "file").exists()


def test_an_edit_that_does_not_start_is_taken_back(cli, dev):
    said = cli.run("computer", "edit", "dev", "--driver", "echo broken >&2", "--env", "A=1", status=1).stderr
    assert "so it is as it was" in said and "broken" in said
    assert cli.json("computer", "describe", "dev")["status"] == "ready"
    cli.stop()
    assert dev("echo [$A]; cat name") == "[]\na"


def test_hosts_and_the_prefix_change_with_no_restart_and_a_stopped_computer_stays_so(cli, dev):
    cli.run("computer", "edit", "dev", "--unset", "network")
    dev("touch /tmp/same-life")
    done = cli.run("computer", "edit", "dev", "--prefix", "d_", "--allow-host", "A.test.", "--space", "norm")
    assert "listed hosts" in done.stdout and "restarted" not in done.stderr
    assert cli.run("call", "d_compute_exec", '{"command": "ls /tmp"}').stdout.count("same-life") == 1
    cli.run("computer", "stop", "dev")
    assert cli.json("computer", "edit", "dev", "--env", "A=1")["status"] == "stopped"
    assert cli.json("computer", "describe", "dev")["allow_hosts"] == ["a.test"]


@pytest.mark.parametrize("action", ["stop", "restart"])
async def test_stop_and_restart_end_the_programs_and_erase_nothing(any_box, agent, live, sleepers, action):
    await agent.ok("compute_exec", command=f"echo kept >~/file; {sleepers.command} >/dev/null 2>&1 &")
    info = await live.request(ChangeComputer("box", action))
    assert info.status == {"stop": "stopped", "restart": "ready"}[action] and not sleepers.alive()
    result = await agent.ok("compute_exec", command="cat ~/file")
    assert result["stdout"] == "kept\n" and "programs have ended" in result["notices"][0]


async def test_a_variable_reaches_commands_and_shells_and_outlives_a_masked_edit(any_box, agent, live):
    await live.request(EditComputer(edited(any_box.spec, {"env": [f"ODD={ODD}"]}).as_json()))
    await live.request(EditComputer(edited(any_box.spec.without_secrets(), {"env": ["MORE=word"]}).as_json()))
    assert (await agent.ok("compute_exec", command='printf %s "$ODD"'))["stdout"] == ODD
    shell = await agent.ok(
        "compute_shell", op="open", command="echo [$MORE]; cat", wait_for="]", wait_ms=50_000
    )
    assert "[word]" in shell["output"]


def test_a_variable_reaches_an_attached_server_and_is_never_shown(cli, home, tmp_path):
    command = f'echo "$TOKEN" >{tmp_path}/seen; exec {shlex.join([sys.executable, upstream.__file__])}'
    own = cli.env | {"TOKEN": "s3cret-value"}
    shown = cli.run(
        "computer", "add", "api", "--mcp-command", command, "--env", "TOKEN", "--json", env=own
    ).stdout
    assert (tmp_path / "seen").read_text() == "s3cret-value\n"
    shown += cli.run("computer", "describe", "api").stdout + json.dumps(
        cli.json("computer", "describe", "api")
    )
    cli.stop()
    shown += "".join(file.read_text() for file in (home / "sessions").rglob("*.jsonl"))
    assert "TOKEN=(hidden)" in shown and "s3cret" not in shown


def test_a_fork_keeps_its_copies_through_an_edit(cli, dev, tmp_path):
    cli.run("computer", "fork", "dev", "twin")
    cli.run("exec", "twin", "--", "echo copy >name")
    assert (
        "cut it off from its copy" in cli.run("computer", "edit", "twin", "--unset", "mount", status=1).stderr
    )
    cli.run("computer", "edit", "twin", "--mount", f"{tmp_path}/b:/data")
    assert cli.run("exec", "twin", "--", "cat name /data/name").stdout == "copy\nb" and dev("cat name") == "a"


@pytest.mark.parametrize(
    ("given", "unset", "said"),
    [
        ({"local": True}, [], "another kind of computer"),
        ({"ssh_config": "file"}, [], "only with --ssh"),
        ({"root": True}, [], "--root goes only with --sandbox --image"),
        ({"image": "debian", "toolchains": True}, [], "cannot go with --image"),
        ({"network": "none", "other_hosts": "ask"}, [], "govern the proxy"),
        ({"allow_host": ["https://example.com/files"]}, [], "no scheme, port or path"),
        ({"env": ["NOT_SET_ANYWHERE"]}, [], "NOT_SET_ANYWHERE is not set here"),
        ({"env": ["sk-secret"]}, [], "^A variable's name has only"),
        ({"env": ["A=\udcff"]}, [], "not UTF-8"),
        ({"env": ["A=" + "x" * 70_000]}, [], "at most 65,536 bytes"),
        ({}, ["mounts"], "Did you mean 'mount'"),
        ({}, ["env=TOKN"], "Did you mean 'TOKEN'"),
        ({}, ["image=debian"], "only one value"),
    ],
)
def test_what_cannot_work_is_refused_with_the_next_step(given, unset, said):
    with pytest.raises(JumpseatError, match=said):
        edited(make_spec("dev", sandbox=True, env=["TOKEN=1"]), given, unset).check()


def test_a_servers_address_takes_the_place_of_its_command():
    spec = edited(make_spec("api", mcp_command="serve"), {"mcp": "http://127.0.0.1:1/mcp"})
    assert (spec.mcp_command, spec.workdir, spec.mcp_url) == (None, None, "http://127.0.0.1:1/mcp")


async def test_a_full_tmp_is_an_error_and_nothing_else_in_memory_can_be_written(
    hub, configure, agent, sandbox_spec
):
    await configure("memory_folder_mb", 16)
    await hub.computers.add(replace(sandbox_spec, network="none"))
    fill = (
        "for d in /tmp /var/tmp /run /dev/shm /dev /etc /; do head -c 17M /dev/zero 2>&1 >$d/big; done 2>&1"
    )
    said = (await agent.ok("compute_exec", target="box", command=fill))["stdout"]
    assert said.count("No space left") == 4 and said.count("Read-only") == 3


def test_a_mount_that_moves_is_still_the_working_folder_and_the_network_can_be_cut_past_its_rules():
    spec = make_spec("dev", sandbox=True, mount=["/a:/work", "/b"], allow_host=["a.test"])
    spec = edited(spec, {"mount": ["/a", "/c"], "network": "none"}, ["mount=/work"])
    assert [mount.guest for mount in spec.mounts] == ["/a", "/b", "/c"] and spec.allow_hosts == ("a.test",)
    replace(spec, mounts=()).check()
