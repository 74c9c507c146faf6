"""`jumpseat mcp --conversation`, with the test writing the transcript, so that it decides what comes when."""

import asyncio
import json
import os
import zipfile
from datetime import UTC, datetime

import pytest

from jumpseat import clock
from jumpseat.journal import exports
from jumpseat.journal.find import Finder
from jumpseat.journal.recording import Recording
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Tokens
from jumpseat.transcripts import following
from support.mcp import STATELESS, AsyncMcp, Mcp
from support.seated import seated
from support.shells import stored_bytes
from support.waiting import eventually, until


class Transcript:
    def __init__(self, path):
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, kind, content, at=None, **message):
        when = datetime.fromtimestamp(at or clock.now(), UTC).isoformat()
        line = {"type": kind, "timestamp": when, "message": {"content": content, **message}}
        with self.path.open("a") as file:
            print(json.dumps(line), file=file)

    def prompt(self, text, at=None):
        self.add("user", text, at)

    def say(self, text, at=None, **message):
        self.add("assistant", [{"type": "text", "text": text}], at, **message)

    def use(self, id, tool="mcp__js__compute_exec", **given):
        self.add("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}])

    def result(self, id, text, is_error=False):
        self.add("user", [{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}])


@pytest.fixture
def transcript(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    return Transcript(tmp_path / "claude/projects/shop/one.jsonl")


@pytest.fixture
async def claude(hub, local, transcript):
    async with AsyncMcp(hub.paths.config, "--conversation", "--name", "claude", name="claude-code") as client:
        yield client


async def call(client, id, command="true"):
    meta = {"claudecode/toolUseId": id}
    return await client.request("tools/call", _meta=meta, name="compute_exec", arguments={"command": command})


async def log_until(source, last):
    """The summaries of the log, once it has `last`."""

    def summaries():
        return [entry.summary for entry in source.state.log.values()]

    await eventually(lambda: last in summaries(), summaries)
    return summaries()


def entry(source, summary):
    return next(each for each in source.state.log.values() if each.summary == summary)


async def exported(hub, tmp_path, **options):
    await hub.bus.journal.flush()
    with (tmp_path / "out.zip").open("wb") as file:
        await asyncio.to_thread(exports.export, hub.bus.journal.folder, file, exports.Options(**options))
    with zipfile.ZipFile(tmp_path / "out.zip") as zipped:
        return "".join(zipped.read(name).decode() for name in zipped.namelist())


async def test_words_that_come_late_still_go_before_their_call(hub, live, claude, transcript):
    async with seated(hub.paths) as seat:
        before = clock.now()
        await call(claude, "toolu_1", "echo one")
        await seat.see("echo one")
        transcript.prompt("Count.", before)
        transcript.say("Easy. [b]One[/b] comes first.\x1b[2J", before)
        transcript.use("toolu_1")
        reason = "Easy. [b]One[/b] comes first.␛[2J"
        await eventually(lambda: entry(live, "echo one").why == reason)
        screen = await seat.see(f"claude   “{reason}”", "Count.")
        assert screen.rindex("Count.") < screen.rindex(reason) < screen.rindex("echo one")

    await hub.bus.journal.flush()
    recording = Recording(hub.bus.journal.folder)
    assert [each.summary for each in recording.log.values()] == ["Count.", reason, "echo one"]
    assert list(recording.log.values()) == list(live.state.log.values())
    assert [hit.entry for hit in Finder(recording, "comes first")] == [entry(live, "echo one").led_by]


async def test_each_call_gets_the_words_before_its_own_line(hub, claude, transcript):
    for number in (1, 2):
        transcript.say(f"Reason {number}.")
        transcript.use(f"toolu_{number}")
    transcript.prompt("Something else.")
    transcript.use("toolu_3")
    transcript.say("The end.")
    await log_until(hub, "The end.")
    for number in (3, 2, 1):
        await call(claude, f"toolu_{number}", f"echo {number}")
    assert [entry(hub, f"echo {number}").why for number in (1, 2, 3)] == ["Reason 1.", "Reason 2.", None]
    assert not [each for each in hub.state.log.values() if each.message_kind == "tool_use"]


async def test_its_own_tools_and_its_tokens_are_shown(hub, live, claude, transcript):
    transcript.prompt("Test it.")
    for output in (5, 5, 9):  # One reply, in three lines.
        transcript.say(f"At {output}.", id="msg_1", usage={"input_tokens": 100, "output_tokens": output})
    transcript.use("toolu_1", "Bash", command="make test")
    await log_until(hub, "make test")
    assert entry(hub, "make test").outcome == "running" and not hub.state.in_flight
    transcript.result("toolu_1", "Exit code 2\nno rule", is_error=True)
    transcript.use("toolu_2", command="rm -rf /srv")
    transcript.result("toolu_2", "The user refused.", is_error=True)
    transcript.use("toolu_3", "Read", file_path="/srv/a")
    await log_until(hub, "/srv/a")
    await claude.close()
    await eventually(lambda: entry(hub, "/srv/a").outcome == "cancelled")

    assert entry(hub, "Test it.").tokens == hub.state.tokens == Tokens(input=100, output=9)
    assert entry(hub, "make test").exit_code == 2 and entry(hub, "rm -rf /srv").error == "The user refused."
    detail = await live.call(entry(hub, "make test").id)
    assert [message.text for message in detail.messages] == ["make test", "no rule"]


@pytest.mark.parametrize("place", ["two.jsonl", "one/subagents/agent-a.jsonl"])
async def test_another_file_counts_only_once_it_has_a_call(hub, claude, transcript, place):
    other, stranger = (Transcript(transcript.path.parent / name) for name in (place, "three.jsonl"))
    stranger.prompt("Another window.")
    stranger.use("toolu_9")
    other.prompt("Last week.", clock.now() - 7 * 86400)
    other.prompt("A while ago.", clock.now() - 3600)
    other.say("Here I go.")
    other.use("toolu_1")
    await call(claude, "toolu_1")
    await eventually(lambda: entry(hub, "true").why == "Here I go.")
    assert sorted(await log_until(hub, "true")) == ["A while ago.", "Here I go.", "true"]


async def test_a_resumed_conversation_and_a_second_relay_repeat_nothing(hub, local, transcript):
    transcript.prompt("Yesterday.", clock.now() - 86400)
    transcript.prompt("Today.")
    for words in ("First.", "Second."):
        async with AsyncMcp(hub.paths.config, "--conversation", name="claude-code", version=STATELESS):
            transcript.say(words)  # The client ends its server at once.
    assert await log_until(hub, "Second.") == ["Today.", "First.", "Second."]


async def test_a_damaged_or_replaced_transcript_costs_only_itself(hub, claude, transcript):
    os.mkfifo(transcript.path)
    assert not (await call(claude, "toolu_1"))["isError"]
    transcript.path.unlink()
    transcript.path.write_bytes(b'\xff\n[1]\n{"type": "user", "message": 3}\n' + b"[" * 100_000 + b"\n")
    transcript.say("x" * 100_000 + " \ud83d")
    transcript.say("After the junk.")
    await log_until(hub, "After the junk.")
    fresh = Transcript(transcript.path.with_name("fresh"))
    fresh.say("In a new file.")
    fresh.path.replace(transcript.path)
    await log_until(hub, "In a new file.")
    assert sum(each.kind == "message" for each in hub.state.log.values()) == 3


def test_a_transcript_that_is_never_found_is_reported(transcript, monkeypatch):
    monkeypatch.setattr(following, "SEARCH_SECONDS", 0)
    follower = following.Follower("codex-mcp-client", since=0)
    assert not list(follower.read()) and not follower.has_lost_track
    follower.note(following.Clue(["call_1"], "../*", time=0))
    assert not list(follower.read()) and follower.has_lost_track


@pytest.mark.parametrize(("flags", "name"), [((), "claude-code"), (("--conversation",), "cursor")])
async def test_nothing_is_read_without_the_flag_or_for_another_client(hub, local, transcript, flags, name):
    transcript.prompt("Not for Jumpseat.")
    async with AsyncMcp(hub.paths.config, *flags, name=name) as client:
        await client.notify(
            "jumpseat/heard", message={"kind": "prompt", "text": "Forged."} if not flags else 3
        )
        await call(client, "toolu_1")
    await eventually(lambda: not hub.state.agents)
    assert await log_until(hub, "true") == ["true"]


def test_the_conversation_goes_on_with_a_new_daemon(cli, transcript):
    with Mcp(cli.paths.config, "--conversation", name="claude-code") as client:
        transcript.prompt("Before.")
        until(cli.log)
        cli.stop()
        client.ok("compute_target", op="list")
        transcript.say("After.")
        until(lambda: "After." in [row["summary"] for row in cli.log()], cli.log)


async def test_what_is_said_in_a_private_takeover_is_never_recorded(hub, live, claude, transcript):
    transcript.use("toolu_0", "Read", file_path="/srv/key")
    await log_until(hub, "/srv/key")
    await live.request(rq.Take("box", private=True))
    transcript.say("It is hunter2.")
    transcript.result("toolu_0", "hunter3")
    transcript.prompt("The password is hunter5.")
    await eventually(lambda: entry(hub, "/srv/key").outcome == "ok")
    meanwhile = clock.now()
    await live.request(rq.Release("box"))
    transcript.say("I will type hunter4.", meanwhile)
    transcript.use("toolu_1")
    await call(claude, "toolu_1")
    transcript.say("Public again.")
    summaries = await log_until(hub, "Public again.")
    assert sum("not recorded while a person has private control" in each for each in summaries) == 1
    await hub.bus.journal.flush()
    assert b"hunter" not in stored_bytes(hub.paths) and "hunter" not in str(hub.state)


async def test_an_export_masks_the_conversation_or_leaves_it_out(hub, claude, transcript, tmp_path):
    secret = "swordfish-" + "0123456789" * 3
    transcript.prompt(f"Use {secret}.")
    transcript.use("toolu_0", "Read", file_path="a")
    transcript.result("toolu_0", "x" * 1980 + secret + "y" * 5000 + secret + "z" * 1980)  # Both are cut.
    transcript.say(f"Signing in with {secret}.")
    transcript.use("toolu_1")
    await call(claude, "toolu_1")
    await claude.ok("compute_exec", command="echo kept", why=f"Checking {secret}")
    await eventually(lambda: entry(hub, "true").why)

    masked = await exported(hub, tmp_path, redact=(secret,))
    assert "swordfish" not in masked and "0123456789z" not in masked and "Signing in with ***" in masked
    without = await exported(hub, tmp_path, conversation=False)
    assert "echo kept" in without and not any(
        word in without for word in ("swordfish", "Signing", "Checking")
    )


async def test_any_client_can_say_why(hub, local, configure):
    async with AsyncMcp(hub.paths.config) as client, seated(hub.paths) as seat:
        tools = await client.tools()
        assert "why" in tools["compute_edit"]["inputSchema"]["properties"]
        assert "why" not in tools["compute_read_file"]["inputSchema"]["properties"]
        await client.ok("compute_exec", command="echo a", why="To\nsee  [red]it")
        await client.ok("toolbox", run="box_compute_exec", arguments={"command": "echo b"}, why="Outside")
        await client.ok("toolbox", run="box_compute_exec", arguments={"command": "echo c", "why": "Inside"})
        assert "why" in (await client.error("compute_exec", command="true", why=["a"]))["message"]
        await seat.see("echo a  “To see [red]it”", "echo b  “Outside”", "echo c  “Inside”")

        await configure("approval.compute_exec", "ask")
        await client.start("compute_exec", command="rm -r cache", why="It is stale")
        await seat.see("and says “It is stale”")
        await seat.press("a")
        await seat.see("agent says “It is stale”")


@pytest.mark.parametrize(
    ("words", "expected"),
    [(["claude"], True), (["codex"], True), (["claude", "--no-conversation"], False), (["cursor"], False)],
)
def test_mcp_config_adds_the_flag_and_says_so(cli, words, expected):
    done = cli.run("mcp-config", *words)
    assert ('"--conversation"' in done.stdout, "records your prompts" in done.stderr) == (expected, expected)
