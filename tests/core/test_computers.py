"""Computers: their names, prefixes, lives and definitions."""

import asyncio
import shutil

import pytest
from msgspec.structs import replace

from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from support.fixtures import Agent
from support.parts import ROOT
from support.shells import open_shell


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"name": "two", "prefix": "has space"}, "only letters"),
        ({"name": "two", "prefix": "x" * 17}, "limit is 16"),
        ({"name": "two", "prefix": "ok_\n"}, "only letters"),
        ({"name": "two"}, "has the prefix 'box_' already"),
        ({"name": "BOX", "prefix": "b_"}, "computer named 'box'"),
        ({"name": "../up", "prefix": "b_"}, "cannot be a computer's name"),
    ],
)
async def test_a_bad_definition_is_refused_before_anything_starts(hub, local, changes, words):
    seq = hub.state.seq
    with pytest.raises(JumpseatError, match=words):
        await hub.computers.add(replace(local.spec, **changes))
    assert hub.state.seq == seq


async def test_an_empty_prefix_makes_the_bare_tools_that_computers_own(hub, local, agent):
    await hub.computers.add(replace(local.spec, name="plain", prefix=""))
    assert hub.state.shells[await open_shell(agent)].computer == "plain"
    assert (await agent.ok("computer_exec", command="echo hi"))["stdout"] == "hi\n"
    with pytest.raises(JumpseatError, match="has the prefix '' already"):
        await hub.computers.add(replace(local.spec, name="second", prefix=""))


async def test_definitions_and_prefixes_outlive_the_daemon(paths, local_spec):
    async with serving(paths) as hub:
        await hub.computers.redefine(await hub.computers.add(local_spec), replace(local_spec, prefix="mine-"))
        await hub.computers.remove(hub.computers.get("sandbox"))
    async with serving(paths) as hub:
        assert [(c.name, c.prefix, c.status) for c in hub.state.computers.values()] == [
            ("box", "mine-", "stopped")
        ]
        assert (await Agent(hub).ok("mine-compute_exec", command="echo back"))["stdout"] == "back\n"
        assert "no default computer" in (await Agent(hub).error("compute_exec", command="true"))["message"]


async def test_settings_and_definitions_of_format_1_open_whole(paths):
    shutil.copytree(ROOT / "tests/fixtures/settings-1", paths.config, dirs_exist_ok=True)
    async with serving(paths) as hub:
        dev, prod = hub.computers.get("dev").spec, hub.computers.get("prod").spec
        assert (dev.prefix, dev.network, dev.screen, dev.mounts[0].read_only) == (
            "d-",
            "none",
            (800, 600),
            True,
        )
        assert (prod.kind, prod.ssh) == ("ssh", "deploy@prod.example.com:2222")
        assert [(s.id, s.status) for s in hub.state.shells.values()] == [("sh-7", "lost")]
        settings = hub.settings.current
    assert settings.default_computer == "dev"
    assert settings.approval == {"prod_*": "ask"}
    assert settings.approval_rules[0].command == "rm -rf *"
    assert settings.tool_placement == {"compute_grep": "toolbox"}
    assert settings.keys == {"takeover.take": "g"}
    assert settings.harness["mine"].command == ("my-agent", "{prompt}")
    assert (settings.recording.shell_cap_mb, settings.pass_env) == (64, {"dev": ("MY_KEY",)})


@pytest.mark.parametrize(
    ("text", "words"), [('{"version": 2}', "format 2"), ('{"computers": [', "cannot be read")]
)
async def test_definitions_that_cannot_be_understood_are_left_as_they_are(paths, text, words):
    paths.state.mkdir()
    (paths.state / "computers.json").write_text(text)
    with pytest.raises(JumpseatError, match=words):
        async with serving(paths):
            pass
    assert (paths.state / "computers.json").read_text() == text


async def test_refresh_keeps_shells_and_reset_erases_the_home(hub, agent, live, sandbox_spec):
    id = await open_shell(agent)
    await agent.ok("compute_exec", command="touch kept")
    await live.request(rq.ChangeComputer("sandbox", "refresh"))
    assert hub.state.shells[id].status == "alive"
    await hub.computers.get("sandbox").stop()
    assert (await agent.ok("compute_exec", command="test -e kept"))["success"]
    assert (await live.request(rq.ChangeComputer("sandbox", "reset"))).status == "ready"
    result = await agent.call("compute_exec", command="test -e kept")
    assert not result.structured["success"]
    assert "reset" in result.content[1]["text"]
    assert not hub.state.shells


async def test_a_computer_that_does_not_start_is_not_kept(hub, ssh_spec, sshd):
    sshd.stop()
    with pytest.raises(JumpseatError):
        await hub.computers.add(replace(ssh_spec, name="sandbox", prefix="sandbox_"))
    assert [(c.name, c.kind) for c in hub.state.computers.values()] == [("sandbox", "sandbox")]


async def test_a_limited_agent_finds_no_trace_of_other_computers(hub, local, agent):
    id = await open_shell(agent)
    limited = Agent(hub, "limited", computers=("sandbox",))
    for tool, arguments in [
        ("box_compute_shell", {"op": "list"}),
        ("compute_shell", {"op": "list", "target": "local:box"}),
        ("compute_shell", {"op": "peek", "session_id": id}),
        ("compute_target", {"op": "ask", "reason": "x", "target": "box"}),
    ]:
        refusal = await limited.error(tool, **arguments)
        assert refusal["message"].startswith("There is no")
        assert "'box" not in refusal.get("hint", "")
    assert (await limited.ok("compute_target"))["count"] == 1


async def test_the_default_computer_is_not_replaced_once_a_person_has_changed_it(hub, live, local_spec):
    await live.request(rq.SetPrefix("sandbox", "mine_"))
    with pytest.raises(JumpseatError, match="There is a computer named"):
        await hub.computers.add(replace(local_spec, name="sandbox"))


async def test_a_default_computer_that_does_not_exist_is_named(agent, configure):
    await configure("default_computer", "sandbx")
    assert "default_computer" in (await agent.error("compute_exec", command="true"))["message"]


async def test_a_computer_is_erased_by_one_removal_only(hub, local):
    computers = hub.computers
    changes = (computers.remove(local), computers.remove(local), computers.reset(local))
    first, *others = await asyncio.gather(*changes, return_exceptions=True)
    assert first is None
    assert all("being removed" in str(other) for other in others)


async def test_a_computer_whose_removal_fails_can_still_be_used(hub, local, agent, monkeypatch):
    def erase(*_):
        raise JumpseatError("permission_denied", "Cannot delete its files.")

    monkeypatch.setattr("jumpseat.erasing.delete_own", erase)
    with pytest.raises(JumpseatError, match="Cannot delete"):
        await hub.computers.remove(local)
    assert hub.state.computers["box"].status == "stopped"
    await agent.ok("compute_exec", command="true")
