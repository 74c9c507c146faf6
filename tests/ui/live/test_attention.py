"""Held calls, calls for help and the daemon's questions, against a real daemon."""

import asyncio

import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.ui.live.attention import terminal_notification
from support.seated import seated
from support.waiting import eventually


@pytest.fixture
async def held(hub, local, agent, configure):
    """Starts a call that waits for approval, opens its dialog, and gives the call's task."""
    await configure("approval.compute_shell", "ask")

    async def held(seat):
        call = asyncio.create_task(agent.call("compute_shell", op="open", command="echo one", wait_for="\n"))
        await seat.see("1 call waits for you", "held call", "HELD")
        await seat.press("a")
        await seat.see("wants to call", "echo one")
        return call

    return held


async def test_a_held_call_is_approved_once_or_always(hub, held):
    async with seated(hub.paths, computer="box") as seat:
        for key, rule in [("y", None), ("A", "allow")]:
            call = await held(seat)
            await seat.press(key)
            assert "one" in (await call).structured["output"]
            assert settings_file.load(hub.paths).approval.get("box_compute_shell") == rule
            await seat.gone("waits for you")


async def test_the_agent_reads_why_it_was_denied(hub, held):
    async with seated(hub.paths, computer="box") as seat:
        call = await held(seat)
        await seat.click("deny")
        await seat.see("reads your reason")
        await seat.type("not now\n")
        assert "not now" in (await call).structured["message"]
        await seat.gone("wants to call")


async def test_edited_arguments_run_and_a_mistake_keeps_the_editor_open(hub, held):
    async with seated(hub.paths, computer="box") as seat:
        call = await held(seat)
        await seat.press("e")
        await seat.see("Arguments of")
        editor = seat.app.screen.focused
        good = editor.text.replace("one", "two")
        for text, complaint in [(good[:-1], "not JSON"), ("[]", "JSON object"), ('{"opp": 1}', "opp")]:
            editor.text = text
            await seat.press("ctrl+s")
            await eventually(lambda c=complaint: c in str(seat.app.screen.query_one(".mistake").content))
        editor.text = good
        await seat.press("ctrl+s")
        assert "two" in (await call).structured["output"]
        await eventually(lambda: seat.app.screen is seat.main)


async def test_the_dialog_closes_when_the_call_is_settled_elsewhere(hub, held):
    async with seated(hub.paths, computer="box") as seat:
        call = await held(seat)
        call.cancel()
        await seat.gone("wants to call")


async def test_a_call_for_help_rings_and_one_key_goes_there(hub, local, agent, local_spec, monkeypatch):
    await hub.computers.add(replace(local_spec, name="other", prefix="other_"))
    async with seated(hub.paths, computer="other") as seat:
        rings = []
        monkeypatch.setattr(seat.app, "bell", lambda: rings.append(1))
        asking = asyncio.create_task(agent.call("compute_target", op="ask", target="box", reason="Sign in"))
        await seat.see("asks you", "1 computer needs you")
        assert rings == [1]
        await seat.press("n")
        await seat.see("ASKS: Sign in")
        await seat.press("m")
        await seat.see("A note for")
        await seat.press("enter")
        await seat.gone("asks you")
        await asking


async def test_questions_are_put_in_turn_and_a_secret_is_not_shown(hub, local):
    async with seated(hub.paths) as seat:
        asked = [("confirm", "Trust [red]it?"), ("secret", "Passphrase:"), ("text", "Code:")]
        answers = asyncio.gather(*(hub.questions.ask("box", kind, text) for kind, text in asked))
        await seat.see("Trust [red]it?", "y yes")
        await seat.press("enter", "y")
        await seat.see("Passphrase:", "enter OK")
        await seat.type("k3y")
        assert "k3y" not in await seat.see("•••")
        await seat.press("enter")
        await seat.see("Code:", "enter OK")
        await seat.press("escape")
        assert await answers == ["yes", "k3y", None]


@pytest.mark.parametrize(
    ("environment", "sequence"),
    [
        ({}, "\x1b]9;Jumpseat: a␛]0;b␇\x07"),
        ({"TERM": "xterm-kitty"}, "\x1b]99;;Jumpseat: a␛]0;b␇\x1b\\"),
        ({"TMUX": "1"}, "\x1bPtmux;\x1b\x1b]9;Jumpseat: a␛]0;b␇\x07\x1b\\"),
    ],
)
def test_a_terminal_notification_cannot_be_broken_out_of(environment, sequence):
    assert terminal_notification("a\x1b]0;b\x07", environment) == sequence
