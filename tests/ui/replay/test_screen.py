"""The replay screen and the list of sessions, driven in a real terminal."""

import re
import resource

import pytest

from jumpseat.journal import sessions
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.page import ScreenText, Words
from jumpseat.ui.replay.screen import FIRST_EVENTS, ReplayScreen
from jumpseat.ui.replay.sessions import SessionsScreen
from support.fixtures import JUMPSEAT
from support.mcp import Mcp
from support.recordings import START, recording, version_1
from support.seated import seated
from support.tmux import Tmux
from support.waiting import PATIENCE, eventually, slow_once, until


@pytest.fixture
def old(paths):
    return version_1(paths.recordings)


def click(tmux, mark, lane, past=0):
    """Clicks the first `mark` in a lane of the timeline, or a little past it."""
    y, line = next(
        (y, line) for y, line in enumerate(tmux.screen().split("\n")) if re.match(f".{lane} +[·▁-▇┃]", line)
    )
    where = f"0;{line.index(mark) + 1 + past};{y + 1}"
    tmux.type(f"\x1b[<{where}M\x1b[<{where}m")


async def test_the_first_error_is_found_first_even_if_it_is_the_first_call(paths):
    async with recording(paths.recordings) as script:
        script.computer("box")
        for cause, note in [("timeout", "It was killed after 1 s."), ("disconnected", "It was lost.")]:
            script.wait(1)
            script.finish(script.start("box"), cause=cause, note=note, exit_code=None, stdout="", stderr="")
    with Tmux([JUMPSEAT, "replay", "latest"], cols=110, rows=32) as tmux:
        tmux.see("2 calls · 2 errors")
        for reason in ("It was killed after 1 s.", "It was lost."):
            tmux.press("e")
            tmux.see(f"after box exec {reason}")


async def test_finding_words_turns_to_the_desktop_as_they_appeared(paths):
    async with recording(paths.recordings) as script:
        script.computer("desk", desktop="live")
        script.computer("box")
        script.shell("sh-1", "box")
        script.finish(script.start("box"))
        for word in ("Welcome", "Overdue", "Overdue", "Goodbye"):
            script.wait(10)
            await script.frame("desk", "white", ScreenText((Words((0, 0, 60, 10), word),)))
    async with seated(paths, screen=lambda: ReplayScreen(script.folder)) as seat:
        await seat.see("1 call")
        await seat.press("f")
        await seat.type("overdue")
        await seat.see("1 hit", "desk desktop")
        await seat.press("enter")
        await eventually(lambda: seat.main.source.now() == START + 20)
        assert seat.workspace.selection.tab == ("desktop", "desk")


def test_a_person_finds_what_went_wrong(old, paths):
    with Tmux([JUMPSEAT, "replay", "latest"], cols=110, rows=32) as tmux:
        tmux.see("8 calls · 2 errors · 1 failed command")
        tmux.press("e")
        tmux.see("exit 1: cat: Makefile: No such file")
        tmux.press("e")
        tmux.see("after desk click (900, 10) is off the screen")
        tmux.press("e")
        tmux.see("The recording ends")
        tmux.press("Home", ".", ".")
        tmux.see("after build shell sh-1 write")
        tmux.see("│error: no rule for 目标")
        tmux.press("x")
        tmux.see("before build shell")
        tmux.gone("│error: no rule")
        tmux.press("x", "m", "m")
        tmux.see("NOT RECORDED: private takeover")
        tmux.press("f")
        tmux.see("Find in this session")
        tmux.type("line 391\r")
        tmux.see("line 391: 1 of 1")
        tmux.see("│line 391")
        click(tmux, "✗", "desk")
        tmux.see("after desk click (900, 10) is off the screen")
        click(tmux, "▶", "build", past=3)
        tmux.see("A PERSON HAS CONTROL of build")
        tmux.see("20×5")
        tmux.press("b")
        tmux.see("Bookmark this moment")
        tmux.type("[b]see\r")
        tmux.see("[b]see")
        until(lambda: len(Recording(old).bookmarks()) == 2)
        tmux.gone("Bookmark this moment")
        tmux.press("+", "+", "+", "+", "Space")
        assert "16×" in tmux.see("■ end")
        tmux.see("0:26.6 / 0:26.6")
    assert not paths.control_socket.exists()


async def test_a_long_session_shows_its_start_at_once_and_every_error_on_a_small_screen(paths):
    async with recording(paths.recordings) as script:
        for number in range(9):
            script.computer(f"pc{number}")
            script.finish(script.start(f"pc{number}"))
        script.computer("unused")
        for _ in range(FIRST_EVENTS):
            script.wait(0.1)
            script.finish(script.start("pc0"))
        script.wait(8 * 3600)
        script.finish(script.start("pc8", summary="\x1b]2;title\x07[red]x"), "error", "timeout: [b]late")
        script.wait(10)
        script.event(ev.Noticed("over"))
    with Tmux([JUMPSEAT, "replay", "latest"], cols=80, rows=24) as tmux:
        tmux.see("REPLAY")
        tmux.press("e")
        tmux.see("after pc8 exec [b]late")
        tmux.press("Home", "Right")
        tmux.see("≈")
        until(lambda: re.search(r"\n \+7 .*✗", tmux.screen()), tmux.screen)
        assert tmux.value("pane_title") != "title"


def test_the_list_opens_and_removes_sessions(old):
    (old / "events.jsonl").write_bytes((old / "events.jsonl").read_bytes()[:-9])
    with Tmux([JUMPSEAT, "replay"], cols=80, rows=24) as tmux:
        assert re.search(r"Jun 2025 .* 26\.6 s +build, desk, spare +7 +1 +\d+\.\d kB", tmux.see("Jun 2025"))
        tmux.press("Enter")
        tmux.see("! 1 notice")
        tmux.press("!")
        tmux.see("Damaged or missing")
        tmux.press("Escape")
        tmux.gone("Damaged or missing")
        tmux.press("Escape")
        tmux.see("SESSIONS")
        tmux.press("C-d")
        tmux.see("Delete it?")
        assert old.exists()
        tmux.press("y")
        tmux.see("Nothing is recorded yet")
    assert not old.exists()


async def test_a_slow_listing_does_not_put_a_removed_session_back(old, paths, monkeypatch):
    list_sessions, listed, go_on = slow_once(sessions.list_sessions)

    def remove_once_listed(folder, remove=sessions.remove):
        listed.wait(PATIENCE)
        remove(folder)

    async with seated(paths, screen=lambda: SessionsScreen(paths)) as seat:
        await seat.see("Jun 2025")
        monkeypatch.setattr(sessions, "list_sessions", list_sessions)
        monkeypatch.setattr(sessions, "remove", remove_once_listed)
        await seat.press("ctrl+d")
        await seat.see("Delete it?")
        await seat.press("y")  # closing the dialog reads the list again, beside the removal
        await seat.see("Nothing is recorded yet")
        go_on.set()
        await eventually(lambda: not seat.app.workers)
        await seat.main.wait_for_refresh()
        assert "Nothing is recorded yet" in seat.text()


def test_one_key_rewinds_the_live_session_and_one_returns(daemon):
    daemon.run("computer", "add", "box", "--local")
    with daemon.connect() as person, Tmux([JUMPSEAT, "watch", "box"], env=daemon.env) as tmux:
        opening = {"op": "open", "command": "bash --norc", "wait_for": "[$#] $"}
        shell = person.request(rq.CallTool("box_compute_shell", opening)).structured["session_id"]

        def say(word):
            chars = f"printf '\\033[H\\033[2J%s\\n' {word}-$((1+1))\n"
            arguments = {"op": "write", "session_id": shell, "chars": chars, "wait_for": f"{word}-2"}
            person.request(rq.CallTool("box_compute_shell", arguments))

        say("earlier")
        say("later")
        tmux.see("later-2")
        tmux.press("r")
        tmux.see("REWIND")
        tmux.see("later-2")
        tmux.press(",", ",")
        tmux.see("earlier-2")
        say("meanwhile")
        tmux.press("r")
        assert "REWIND" not in tmux.see("meanwhile-2")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
def test_while_the_journal_cannot_be_written_calls_are_refused_and_the_tui_says_why(daemon, tmp_path):
    daemon.run("computer", "add", "box", "--local")
    pid, unlimited = daemon.json("daemon", "status")["pid"], resource.getrlimit(resource.RLIMIT_FSIZE)
    touch = {"command": f"touch {tmp_path}/ran"}
    with Mcp(daemon.paths.config) as agent, Tmux([JUMPSEAT], env=daemon.env) as tmux:
        tmux.see("recording since")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
        assert "journal cannot be written" in agent.error("compute_exec", target="box", **touch)["message"]
        tmux.see("The journal cannot be written: File too large")
        assert not (tmp_path / "ran").exists()
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
        tmux.see("recording since")
        agent.ok("compute_exec", target="box", **touch)
    assert [entry["outcome"] for entry in daemon.log() if entry["kind"] == "call"] == ["refused", "ok"]
