"""A person who is not watching is called, and the agent is told that no one is."""

import asyncio
import json

import pytest

from jumpseat.away import notifier
from jumpseat.client.live import LiveSource
from support.shells import open_shell, write
from support.waiting import eventually


@pytest.fixture
async def told(local, configure, tmp_path, monkeypatch):
    """`await told(2)` gives what the command has read, once it has run twice."""
    monkeypatch.setattr(notifier, "PAUSE_SECONDS", 0)
    (file := tmp_path / "told").touch()
    await configure("notify_command", ["sh", "-c", 'cat >>"$0"', str(file)])

    async def told(count):
        await eventually(lambda: file.read_text().count("\n") >= count)
        return [json.loads(line) for line in file.read_text().splitlines()]

    return told


async def test_it_runs_once_for_each_thing_that_waits(hub, agent, configure, told, tmp_path):
    reason = f"Sign in; $(touch {tmp_path}/ran)\x1b[2J"
    asked = await agent.ok("compute_target", op="ask", reason=reason)
    assert asked["watched"] is False and "notification" in asked["note"]
    await write(agent, await open_shell(agent), "read -s -p 'Pass''word: '\n", "Password: ")
    await told(2)
    await configure("approval.compute_exec", "ask")
    hub.pipeline.start(agent.actor, "compute_exec", {"command": "rm -r build", "why": "It is stale"})

    ask, shell, call = await told(3)
    assert (ask["kind"], ask["actor"], ask["computer"]) == ("ask", "agent", "box")
    assert ask["text"] == f"agent asks: {reason}".replace("\x1b", "␛") and not (tmp_path / "ran").exists()
    assert (shell["kind"], shell["text"]) == ("shell", "sh-1 on box needs input")
    assert (call["summary"], call["why"], call["waiting"]) == ("rm -r build", "It is stale", 3)
    assert call["id"] in hub.state.approvals and call["session"] == hub.state.session


async def test_an_open_tui_holds_it_back_until_that_closes(hub, agent, told):
    viewer = LiveSource(hub.paths)
    await viewer.open()
    assert "watched" not in await agent.ok("compute_target", op="ask", reason="Answered in time.")
    await asyncio.sleep(2 * notifier._SETTLE_SECONDS)  # Without the TUI it would have run by now.
    hub.asks.answer(next(iter(hub.state.asks)), None)
    await agent.ok("compute_target", op="ask", reason="Left waiting.")
    await viewer.close()
    assert [news["text"] for news in await told(1)] == ["agent asks: Left waiting."]


async def test_it_runs_for_what_no_one_answers_in_an_open_tui(agent, live, told, monkeypatch):
    monkeypatch.setattr(notifier, "UNANSWERED_SECONDS", 0.05)
    await agent.ok("compute_target", op="ask", reason="Anyone?")
    assert len(await told(1)) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["no-such-notifier"], "could not start 'no-such-notifier': No such file"),
        (["sh", "-c", "echo no display >&2; exit 3"], "ended with status 3: no display"),
        (["sleep", "600"], "did not end within"),
    ],
)
async def test_a_failure_is_shown_until_it_works(hub, local, agent, configure, monkeypatch, words, cause):
    monkeypatch.setattr(notifier, "PAUSE_SECONDS", 0)
    assert "Tell your user" in (await agent.ok("compute_target", op="ask", reason="One."))["note"]
    with monkeypatch.context() as patch:
        patch.setattr(notifier, "TIMEOUT_SECONDS", 0.1 if words[0] == "sleep" else 60)
        await configure("notify_command", words)
        await eventually(lambda: cause in hub.state.problems.get("notify", ""), lambda: hub.state.problems)
        assert "Tell your user" in (await agent.ok("compute_target", op="ask", reason="Two."))["note"]
        await configure("notify_command", ["true"])
    await agent.ok("compute_target", op="ask", reason="Three.")
    await eventually(lambda: "notify" not in hub.state.problems)
