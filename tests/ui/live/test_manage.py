"""Computers, bookmarks and problems on the live screen, against a real daemon."""

import asyncio
import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from jumpseat.daemon.wiring import serving
from jumpseat.protocol.events import Noticed, UsageMeasured
from jumpseat.protocol.records import Mount, Usage
from jumpseat.providers import flags
from support.scene import Scene
from support.seated import seated
from support.waiting import eventually


async def test_the_first_run_says_how_to_connect_and_offers_the_demo(hub):
    async with seated(hub.paths, size=(80, 24)) as seat:
        await seat.see("No agent is connected", "launch claude", "mcp-config", "stopped")
        await seat.click("runs the demo")
        assert await eventually(lambda: seat.app.return_value) == "demo"


async def test_a_computer_is_added_renamed_and_removed(hub, local_spec):
    async with seated(hub.paths) as seat:
        await seat.press("A")
        await seat.click("local")
        await seat.see("your own rights")
        await seat.press("tab", *"pc", "tab", *"a b", "enter")
        await seat.see("may hold only")
        await seat.press("backspace", "backspace", "enter")
        await seat.gone("Add a computer")
        await seat.see("▸pc a")
        assert (hub.state.computers["pc"].kind, hub.state.computers["pc"].prefix) == ("local", "a")

        await seat.run("set prefix")
        await seat.see("Prefix of pc")
        await seat.type("-\n")
        await seat.see("pc a-")

        await seat.press("ctrl+d")
        await seat.see("Remove it?")
        await seat.press("enter", "n")
        await seat.gone("Remove it?")
        await seat.press("ctrl+d")
        await seat.see("Remove pc")
        assert "pc" in hub.state.computers
        await seat.press("y")
        await eventually(lambda: "pc" not in hub.state.computers)


async def test_a_local_computer_is_given_a_folder_to_track(hub, local_spec):
    (Path.home() / "app").mkdir()
    async with seated(hub.paths) as seat:
        await seat.press("A")
        await seat.click("local")
        await seat.see("A folder whose changes")
        await seat.press("tab", *"pc", "tab", "tab", *"~/app", "enter")
        await seat.see("C changes")
        assert hub.computers.get("pc").spec.track == (str(Path.home() / "app"),)


async def test_hosts_are_suggested_from_ssh_config(hub, local_spec):
    (Path.home() / ".ssh").mkdir()
    (Path.home() / ".ssh/config").write_text("Host staging\nHost *.wild\n")
    async with seated(hub.paths) as seat:
        await seat.press("A")
        await seat.see("Kind")
        await seat.press("right")
        await seat.click("staging")
        assert "wild" not in await seat.see("staging_")


async def test_bookmarks_notices_and_problems_show(hub):
    async with seated(hub.paths) as seat:
        await seat.press("b")
        await seat.see("Bookmark this moment")
        await seat.type("here\n")
        await seat.see("◆", "here")
        hub.bus.publish(Noticed("Take [b]over[/b]\x1b[2J"))
        await seat.told("Take [b]over[/b]␛[2J")
        hub.bus.problem("disk", "The disk is full.")
        await seat.see("The disk is full.")
        hub.bus.problem("disk", None)
        await seat.gone("The disk is full.")


async def test_an_unknown_computer_names_the_nearest(hub):
    async with seated(hub.paths, computer="sandbx") as seat:
        await seat.told("Did you mean 'sandbox'?")


async def test_a_running_command_shows_its_output_and_can_be_stopped(hub, local, agent):
    async with seated(hub.paths, size=(80, 24)) as seat:
        call = asyncio.create_task(agent.call("compute_exec", command="expr 40 + 2; sleep 600"))
        await seat.see("1 in flight")
        await seat.press("enter")
        await seat.see("Output so far", "┃ 42", "x stop")
        await seat.press("x")
        assert "stop" in str((await call).content)
        await seat.gone("Output so far")


async def test_it_reconnects_when_the_daemon_restarts(paths, local_spec):
    first = serving(paths)
    await first.__aenter__()
    async with seated(paths) as seat:
        await first.__aexit__(None, None, None)
        await seat.see("The daemon has stopped")
        async with serving(paths) as hub:
            await hub.computers.add(local_spec)
            await seat.see("box", "recording")
            await seat.gone("The daemon has stopped")


async def test_an_ssh_host_is_added_after_its_key_is_trusted(hub, sshd, local_spec, monkeypatch, tmp_path):
    config = sshd.client_config(tmp_path, trusted=False)
    monkeypatch.setattr(
        "jumpseat.providers.flags.make_spec", partial(flags.make_spec, ssh_config=str(config))
    )
    async with seated(hub.paths, size=(80, 24)) as seat:
        await seat.press("A")
        await seat.see("Kind")
        await seat.press("right")
        await seat.see("Host")
        await seat.press("tab", *"box", "enter")
        await seat.see("box asks", "SHA256:", "y yes")
        await seat.press("y")
        await eventually(lambda: seat.app.screen is seat.main, seat.text)
        await seat.see("▸box")
        assert hub.state.computers["box"].status == "ready"


async def test_a_run_is_shown_live_and_can_be_stopped(hub, local, agent):
    command = '["sh", "-c", "expr 40 + 2; sleep 600", "{prompt}"]'
    hub.paths.settings.write_text(f"[harness.slow]\ncommand = {command}")
    await hub.settings.reload()
    async with seated(hub.paths, computer="box") as seat:
        run = (await agent.ok("box_computer_run_start", harness="slow", prompt="Fix it"))["run_id"]
        await seat.see("› Fix it", "┃ 42", "x stop")
        await seat.press("x")
        await seat.see("Stop it?")
        await seat.press("y")
        await eventually(lambda: hub.state.runs[run].status == "stopped")


async def test_a_sandbox_is_edited_stopped_and_restarted(hub, sandbox_spec, tmp_path):
    mounts = (Mount(str(tmp_path), "/work"),)
    box = await hub.computers.add(replace(sandbox_spec, network="none", mounts=mounts, env={"KEY": "secret"}))
    async with seated(hub.paths, computer="box", size=(80, 24)) as seat:
        await seat.press("E")
        await seat.see("Edit box", "A folder to share.")
        await seat.press("end", *":ro", "tab", "right", *["tab"] * 8, *"1.5x", "enter")
        await seat.see("--cpus cannot be read")
        await seat.press(*["backspace"] * 4, *["tab"] * 8, "end", *" B=2")
        assert "secret" not in await seat.see("KEY=(hidden)' B=2")
        await seat.press("enter")
        await seat.told("box was changed and restarted")
        assert box.spec.mounts == (replace(mounts[0], read_only=True),) and box.spec.toolchains
        assert box.spec.env == {"KEY": "secret", "B": "2"}

        await seat.press("ctrl+k")
        await seat.see("No file is touched")
        await seat.press("y")
        await seat.told("box was stopped")
        assert box.info.status == "stopped"
        await seat.run("restart")
        await seat.see("Restart it?")
        await seat.press("y")
        await seat.told("box was restarted")
        assert box.info.status == "ready"


async def test_a_runaway_computer_does_not_read_idle(paths):
    scene = Scene()
    for name, usage in {"calm": Usage(3_000_000, 0, 1), "wild": Usage(1_250_000_000, 198, 340)}.items():
        scene.computer(name)
        scene.play(UsageMeasured(name, usage))
    async with seated(paths, scene, size=(80, 24)) as seat:
        await seat.see("wild     busy", "calm     idle", "3M 0%")
        await seat.pilot.resize_terminal(120, 36)
        screen = await seat.see("▲ busy", "○ idle", "mem  cpu proc")
        assert re.search(r"calm +3M +0% +1\b", screen) and re.search(r"wild +1.2G 198% +340", screen)
