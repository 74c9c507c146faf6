"""An ssh host with Python, when the link to it stalls, drops, or stays down."""

import asyncio

import pytest

from jumpseat.core.footholds import UNREACHED
from jumpseat.protocol import requests as rq
from jumpseat.providers.ssh import SshSpec
from jumpseat.targets import guest_target, shipping
from jumpseat.targets.guest import wire
from jumpseat.targets.ssh import lasting
from support.seated import seated
from support.sshd import Sshd, cut
from support.waiting import eventually

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def quick_beats(monkeypatch):
    def program(*more):
        return shipping.guest_program(*more).replace(b"BEAT_SECONDS = 10", b"BEAT_SECONDS = 0.3")

    monkeypatch.setattr(lasting, "guest_program", program)
    monkeypatch.setattr(wire, "BEAT_SECONDS", 0.3)


@pytest.mark.parametrize("far_box", ["with Python"], indirect=True)
async def test_a_laptop_that_sleeps_holds_no_job_back_and_loses_nothing(
    quick_beats, agent, far_box, link, sshd
):
    command = f"touch begun; {UNTIL_GO}; seq 900000; touch done"
    running = asyncio.create_task(agent.ok("compute_exec", command=command, wait_seconds=600))
    await eventually((sshd.home / "begun").exists)
    link.stall()
    (sshd.home / "go").touch()
    await eventually((sshd.home / "done").exists)
    await eventually(lambda: far_box.info.status == "disconnected")
    link.resume()
    result = await running
    page = await agent.ok("compute_exec", output_id=result["output_id"])
    assert result["exit_code"] == 0 and page["size"] == sum(len(f"{n}\n") for n in range(1, 900_001))


async def test_while_the_host_is_down_calls_are_refused_and_the_person_is_told(
    hub, agent, sshd, ssh_spec, monkeypatch
):
    monkeypatch.setattr(guest_target, "REACH_SECONDS", 0)
    box = await hub.computers.add(ssh_spec)
    shell = (await agent.ok("box_compute_shell", op="open", chars="x=4$((1 + 1))\n"))["session_id"]
    await asyncio.to_thread(sshd.go_down)
    await eventually(lambda: box.is_away)
    typing = {"op": "write", "session_id": shell, "chars": "touch no\n"}
    for tool, arguments in [("box_compute_exec", {"command": "touch no"}), ("box_compute_shell", typing)]:
        refusal = await agent.error(tool, **arguments)
        assert "Connection refused" in refusal["message"] and "Its work goes on" in refusal["hint"]
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("disconnected", "Its work goes on")

    await asyncio.to_thread(sshd.start)
    await eventually(lambda: box.info.status == "ready")
    assert (await agent.ok("box_compute_shell", **typing | {"chars": "echo $x\n"}, wait_for="42"))["matched"]
    assert not (sshd.home / "no").exists()


async def test_a_stop_that_cannot_reach_the_host_says_what_is_left(hub, sshd, ssh_spec):
    box = await hub.computers.add(ssh_spec)
    sshd.authorized_keys.write_text("")
    sshd.cut()
    await eventually(lambda: "the next call tries again" in (box.info.cause or ""))
    await hub.computers.stop(box)
    assert "could not be reached" in list(hub.state.log.values())[-1].summary
    assert hub.ledger.all(UNREACHED, bool) == {"box": True} and sshd.guests()


async def test_a_host_that_has_restarted_loses_its_work_and_starts_afresh(hub, agent, sshd, ssh_spec):
    await hub.computers.add(ssh_spec)
    shell = (await agent.ok("box_compute_shell", op="open"))["session_id"]
    sshd.end_guests()
    await eventually(lambda: hub.state.shells[shell].status == "lost")
    result = await agent.ok("box_compute_exec", command="echo back")
    assert result["stdout"] == "back\n" and "have ended" in result["notices"][0]


async def test_a_password_is_asked_for_once_however_often_the_link_drops(hub, live, tmp_path):
    server = Sshd(tmp_path / "sshd", PasswordAuthentication="yes", PermitRootLogin="yes")
    with server.with_account(password="open sesame") as sshd:
        config = sshd.client_config(tmp_path, PubkeyAuthentication="no")
        spec = SshSpec(name="box", prefix="box_", ssh="box", ssh_config=str(config))
        adding = asyncio.create_task(hub.computers.add(spec))
        (question,) = await eventually(lambda: list(hub.state.questions))
        await live.request(rq.Answer(question, "open sesame"))
        box = await adding
        for _ in range(2):
            await cut(hub, sshd)
            await box.reach()
        await box.stop()
        await eventually(lambda: not sshd.guests())
