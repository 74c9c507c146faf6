"""Taking over and handing back, against a real daemon and shell."""

import pytest

from jumpseat.protocol import requests as rq
from support.seated import seated
from support.waiting import eventually

BACK = "ctrl+right_square_bracket"


@pytest.fixture
async def shell(local, agent):
    opened = await agent.ok("compute_shell", op="open", command="echo ready; cat", wait_for="ready")
    return opened["session_id"]


async def transcript(agent, shell):
    return (await agent.ok("compute_shell", op="peek", session_id=shell, format="screen"))["output"]


async def test_keys_reach_the_shell_only_during_a_takeover(hub, agent, shell):
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("ready")
        await seat.type("123")
        assert (hub.state.shells[shell].cols, hub.state.shells[shell].rows) == (120, 40)

        await seat.press("t")
        await seat.typing()
        await seat.see("YOU HAVE CONTROL of box", "taken over")
        await seat.type("q?\n")
        await eventually(lambda: seat.text().count("q?") == 2, seat.text)
        refusal = await agent.error("compute_shell", op="write", session_id=shell, chars="x")
        assert refusal["code"] == "input_busy"
        await seat.see("refused")

        await seat.press(BACK)
        await seat.gone("YOU HAVE CONTROL")
        assert "intervened" in (await agent.notices())[0]
        assert "123" not in await transcript(agent, shell)

        await seat.press("m")
        await seat.see("A note for the agent")
        await seat.type("ok\n")
        assert "ok" in (await eventually(agent.notices))[0]


@pytest.mark.parametrize(("key", "kept"), [("enter", False), ("ctrl+s", True)])
async def test_a_private_takeover_offers_to_clear_the_screen(hub, agent, shell, key, kept):
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("ready")
        await seat.press("T")
        await seat.typing()
        await seat.type("pw9\n")
        await seat.see("PRIVATELY", "pw9")
        await seat.press(BACK)
        await seat.see("clear and hand back")
        assert hub.state.takeovers["box"].private
        await seat.press("i", "n", key)
        await eventually(lambda: not hub.state.takeovers)
        assert "note: in" in (await agent.notices())[0]
        assert ("pw9" in await transcript(agent, shell)) is kept
        await seat.see("enter details")


async def test_keeping_control_goes_back_to_typing(hub, shell, configure):
    await configure("ask_for_note", True)
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("ready")
        await seat.press("t")
        await seat.typing()
        await seat.press(BACK)
        await seat.see("keep control")
        await seat.press("escape")
        await seat.typing()
        assert "box" in hub.state.takeovers


@pytest.mark.parametrize(
    ("request_", "reason"),
    [(rq.Release("box"), "ended from somewhere else"), (rq.Take("box", drive=True), "Another window")],
)
async def test_losing_control_in_mid_line_does_not_turn_keys_into_commands(
    hub, shell, live, request_, reason
):
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("ready")
        await seat.press("t")
        await seat.see("YOU HAVE CONTROL")
        await seat.typing()
        await live.request(request_)
        await seat.see(reason)
        await seat.type("q\n")
        await seat.press("escape")
        await seat.gone(reason)
        assert seat.app.return_code is None


async def test_a_shell_of_ones_own_needs_no_takeover(hub, local):
    async with seated(hub.paths, computer="box") as seat:
        await seat.press("s")
        await seat.typing()
        await seat.type("expr 6 + 71\n")
        await seat.see("77", "your own shell")
        assert not hub.state.takeovers
        await seat.press(BACK)
        await seat.gone("your own shell")
        await seat.press("ctrl+w")
        await seat.see("Close it?")
        await seat.press("y")
        await eventually(lambda: all(shell.status != "alive" for shell in hub.state.shells.values()))


async def test_one_key_pauses_and_resumes_every_computer(hub, agent, shell):
    async with seated(hub.paths, computer="box") as seat:
        await seat.press("p")
        await seat.see("PAUSED")
        assert hub.state.takeovers.keys() == hub.state.computers.keys()
        await seat.press("p")
        await eventually(lambda: not hub.state.takeovers)


async def test_taking_over_goes_to_the_shell_that_waits_and_following_resumes(hub, local, agent):
    script = "read -sp Password: x; echo got ${#x}; cat"
    await agent.ok("box_compute_shell", op="open", command=script, wait_for="Password")
    await agent.ok("box_compute_shell", op="open", command="echo other; cat", wait_for="other")
    async with seated(hub.paths) as seat:
        await seat.see("sh-1 waits for a password")
        await agent.ok("box_compute_shell", op="peek", session_id="sh-2")
        await seat.see("│other")
        await seat.press("t")
        await seat.typing()
        await seat.type("pw\n")
        await seat.see("got 2")
        await seat.press(BACK)
        await seat.see("F following")
