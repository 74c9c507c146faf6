"""How a desktop starts, fails and comes back."""

import asyncio
import glob
import signal

import pytest

from jumpseat import settings_file
from jumpseat.desktop import programs, server, x11
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Mount
from support.desktop import GREEN, Desk, decode, picture_of
from support.parts import need
from support.waiting import eventually


@pytest.fixture
async def desk(hub):
    return await Desk.add(hub, screen=(400, 300))


async def test_watching_starts_nothing_and_a_first_program_starts_the_desktop(desk, live):
    frames = []
    live.watch_desktop("box", frames.append)
    await eventually(lambda: frames)
    assert "off" in frames[0].notice
    assert (desk.computer.info.desktop, desk.processes("Xvfb")) == ("off", [])

    await desk.start_witness()
    await eventually(lambda: frames[-1].image and decode(frames[-1].image).getpixel((5, 5)) == GREEN)
    assert (frames[-1].width, frames[-1].height, desk.computer.info.desktop) == (400, 300, "live")


async def test_a_viewer_follows_the_desktop_through_a_reset(desk, live):
    frames = []
    live.watch_desktop("box", frames.append)
    await live.request(rq.StartDesktop("box"))
    await eventually(lambda: frames and frames[-1].image)
    old = desk.processes("Xvfb") + desk.processes("openbox")
    await desk.hub.computers.reset(desk.computer)
    await eventually(lambda: frames[-1].notice)
    assert len(old) == 2 and not any(process.is_running() for process in old)
    await desk.agent.ok("computer_screenshot")
    await eventually(lambda: frames[-1].image)


async def test_a_killed_x_server_comes_back_and_its_frames_are_stale(desk):
    frame = await desk.agent.ok("computer_screenshot")
    [first] = desk.processes("Xvfb")
    first.kill()
    await eventually(lambda: desk.processes("Xvfb") not in ([], [first]) and desk.desktop.display)
    result = await desk.agent.call("computer_click", x=1, y=1, frame_id=frame["frame_id"])
    assert result.structured["code"] == "stale_frame"
    assert "X server stopped" in result.content[-1]["text"]
    assert len(desk.processes("openbox")) == 1
    await desk.start_witness()


async def test_a_server_that_keeps_dying_waits_for_its_next_use(desk, monkeypatch):
    monkeypatch.setattr(programs.Restarts, "allow", lambda _: False)
    await desk.agent.ok("computer_screenshot")
    desk.processes("Xvfb")[0].kill()
    await eventually(lambda: any("keeps stopping" in e.summary for e in desk.hub.state.log.values()))
    assert desk.computer.info.desktop == "off"
    await desk.agent.ok("computer_screenshot")


async def test_a_frozen_x_server_fails_the_call_and_is_replaced(desk, monkeypatch):
    await desk.agent.ok("computer_screenshot")
    [frozen] = desk.processes("Xvfb")
    frozen.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(x11, "REPLY_SECONDS", 0.2)
        error = await desk.agent.error("computer_click", x=1, y=1)
    assert (error["code"], error["applied"]) == ("target_unavailable", "unknown")
    await desk.agent.ok("computer_screenshot")
    assert not frozen.is_running()


async def test_a_killed_window_manager_comes_back_and_windows_stay(desk):
    await desk.start_witness()
    [first] = desk.processes("openbox")
    first.kill()
    await eventually(lambda: desk.processes("openbox") not in ([], [first]))
    await desk.shows(GREEN)


async def test_killing_everything_in_the_sandbox_does_not_keep_the_desktop_from_starting(desk):
    await desk.sh("kill -9 -1")
    assert picture_of(await desk.agent.call("computer_screenshot")).size == (400, 300)


@pytest.mark.parametrize(
    ("program", "package"), [("Xvfb", "xvfb"), ("openbox", "openbox"), ("chromium", "chromium")]
)
async def test_a_missing_package_is_named(hub, tmp_path, program, package):
    (tmp_path / "nothing").touch()
    desk = await Desk.add(hub, mounts=(Mount(str(tmp_path / "nothing"), need(program), True),))
    error = await desk.agent.error("compute_computer", action="open_url", url="about:blank")
    assert "not installed" in error["message"]
    assert package in error["hint"].lower()


async def test_a_stop_that_comes_together_with_a_programs_answer_is_not_lost(hub, tmp_path, monkeypatch):
    (tmp_path / "nothing").touch()
    desk = await Desk.add(hub, mounts=(Mount(str(tmp_path / "nothing"), need("Xvfb"), True),))
    await desk.computer.ready()
    start, stops = programs.Program.start, []

    async def start_and_stop_at_its_answer(target, script, socket, doorbell, *words):
        program = await start(target, script, socket, doorbell, *words)
        read = program.process.stdout.read

        async def read_then_stop(size):
            data = await read(size)
            if doorbell and not stops:
                stops.append(asyncio.create_task(desk.computer.stop()))
            return data

        program.process.stdout.read = read_then_stop
        return program

    monkeypatch.setattr(programs.Program, "start", start_and_stop_at_its_answer)
    await desk.agent.error("computer_screenshot")  # after this failure the desktop stands by again
    await eventually(lambda: stops and stops[0].done())
    stops[0].result()


async def test_an_x_server_that_sends_nonsense_costs_only_its_own_desktop(desk, monkeypatch):
    nonsense = f"""
import socket
bell = socket.socket(socket.AF_UNIX)
bell.bind({server.socket_path(desk.computer.spec.desktop)!r}); bell.listen()
print(0, flush=True)
bell.accept()[0].sendall(bytes(range(256)) * 100000)
"""
    script = await desk.write("nonsense.py", nonsense)

    async def start_nonsense(target, setup, *, on_demand):
        command = "exit 1" if on_demand else f"rm -f {server.socket_path(setup)} && exec python3 {script}"
        return await programs.Program.start(target, "x-server", command)

    with monkeypatch.context() as patch:
        patch.setattr(server, "start", start_nonsense)
        await desk.sh("kill -9 -1")
        error = await desk.agent.error("computer_screenshot")
        assert error["code"] == "target_unavailable" and "did not accept a connection" in error["message"]
    await desk.agent.ok("computer_screenshot")


async def test_a_computer_without_a_desktop_says_so(hub, local, agent, live):
    frames = []
    live.watch_desktop("box", frames.append)
    for tool, arguments in (("compute_computer", {"action": "screenshot"}), ("box_computer_screenshot", {})):
        error = await agent.error(tool, **arguments)
        assert error["code"] == "unsupported" and "desktop" in error["message"]
    assert "no desktop" in (await eventually(lambda: frames))[0].notice


async def test_the_desktop_and_its_browser_run_in_a_container(hub, podman_settings, container_spec):
    for key in ("engine", "engine_args", "run_args"):
        value = getattr(podman_settings.container, key)
        settings_file.set_value(hub.paths, f"container.{key}", value if key == "engine" else list(value))
    await hub.settings.reload()
    launcher_settings = tuple(Mount(path, path, True) for path in glob.glob("/etc/chromium.d"))
    desk = await Desk.add(hub, image=container_spec.image, mounts=launcher_settings)
    await desk.show()
    await desk.clear()
    await desk.agent.ok("compute_computer", action="type", text="ÀÉß 测试中文")
    await desk.expect("field.value", "ÀÉß 测试中文")
    assert picture_of(await desk.agent.call("computer_screenshot")).getpixel((640, 600)) == GREEN
