"""Two sessions compared, by the command and in the TUI; and sessions named and searched."""

import json

import pytest

import jumpseat
from jumpseat.journal import sessions
from jumpseat.journal.compare import compare
from jumpseat.journal.recording import Recording
from jumpseat.protocol.events import PageAffected
from jumpseat.protocol.records import PageEffect, ToolResult
from jumpseat.ui.replay.screen import ReplayScreen
from jumpseat.ui.replay.sessions import SessionsScreen
from support.parts import need
from support.recordings import recording
from support.seated import seated
from support.waiting import eventually


def test_two_runs_of_150_calls_that_differ_in_one_command_show_that_command_first(cli):
    need("bwrap")
    for name, flag in (("passing", "fast"), ("failing", "slow")):
        cli.run("computer", "add", name, "--sandbox", "--network", "none")
        cli.run("sessions", "new")
        with jumpseat.connect(name, prefixed=True) as agent:
            shell = agent.call(f"{name}_compute_shell", op="open", wait_for=r"\$ $").data["session_id"]
            for number in range(2, 151):
                if number % 10 == 0:
                    agent.call(f"{name}_compute_shell", op="write", session_id=shell, chars="date; ls\n")
                    continue
                commands = {77: f"echo mode={flag} > settings", 121: "grep -c fast settings"}
                agent.call(
                    f"{name}_compute_exec", command=commands.get(number, f"echo {number % 3}"), why=name
                )
        cli.run("sessions", "name", "latest", name)
    said = cli.run("diff", "passing", "failing", status=1).stdout
    assert said.startswith("They part at call 77, compute_exec on passing (arguments, files)")
    assert "- command: echo mode=fast > settings\n+ command: echo mode=slow > settings" in said
    assert "- +mode=fast\n+ +mode=slow" in said
    assert "121  passing_compute_exec grep -c fast settings  (result)" in said
    assert said.endswith("2 of 150 calls differ; --all prints each.\n")
    found = json.loads(cli.run("diff", "passing", "failing", "--json", status=1).stdout)
    assert [each["second"]["number"] for each in found["differences"]] == [77, 121]
    cli.run("diff", "passing", "passing")
    assert "Did you mean 'passing'" in cli.run("diff", "pasing", "failing", status=2).stderr
    assert "regular expression" in cli.run("diff", "passing", "failing", "--ignore", "(", status=2).stderr


async def recorded(root, *calls):
    """Each call is a command, or its tool, arguments and structured result."""
    async with recording(root) as session:
        session.computer("dev")
        for call in calls:
            tool, arguments, result = (
                ("compute_exec", {"command": call}, {}) if isinstance(call, str) else call
            )
            id = session.start("dev", tool, arguments.get("command", ""), **arguments)
            session.finish(id, result=ToolResult([], result))
    return session.journal.folder


async def verdicts(root, one, other):
    comparison = compare(Recording(await recorded(root, *one)), Recording(await recorded(root, *other)))
    return [pair.verdict for pair in comparison.pairs]


async def test_a_call_more_or_less_does_not_shift_the_rest(tmp_path):
    assert await verdicts(tmp_path, "abcd", "axbd") == ["", "only in the second", "", "only in the first", ""]


def printed(text, tool="compute_exec"):
    return tool, {}, {"stdout": text}


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        (printed("3 passed in 0.12s"), printed("3 passed in 10.5s"), ""),
        (printed("3 passed in 0.12s"), printed("2 passed in 0.12s"), "result"),
        (printed("2026-01-02T03:04:05Z up"), printed("2027-11-12T13:14:15.5+01:00 up"), ""),
        (printed("Thu Dec 31 23:59:59 UTC"), printed("Fri Jan  1 00:00:00 UTC"), ""),
        (printed("wait 500ms", "compute_read_file"), printed("wait 600ms", "compute_read_file"), "result"),
        ("sleep 0.1s", "sleep 0.2s", "arguments"),
        (("add", {"a": 12}, {}), ("add", {"a": "12"}, {}), "arguments"),
        (("add", {"a": 1, "b": 2}, {"createdAt": 5}), ("add", {"b": 2, "a": 1}, {"createdAt": 6}), ""),
        (("get", {"id": "ann"}, {"id": "ann"}), ("get", {"id": "bob"}, {"id": "bob"}), "arguments, result"),
        (
            printed("a" * 200_000 + "x" + "a" * 200_000),
            printed("a" * 200_000 + "y" + "a" * 200_000),
            "result",
        ),
    ],
    ids=lambda value: repr(value)[:40],
)
async def test_what_is_set_aside_and_what_is_not(tmp_path, one, other, verdict):
    assert await verdicts(tmp_path, [one], [other]) == [verdict]


async def test_it_does_not_matter_which_read_got_a_shells_output(tmp_path):
    def reads(*outputs):
        return [("compute_shell", {"op": "read"}, {"session_id": "s", "output": text}) for text in outputs]

    assert await verdicts(tmp_path, reads("a\r\nb", "c"), reads("a\r\n", "\x1b[1mbc")) == ["", ""]
    assert await verdicts(tmp_path, reads("a", "b"), reads("a", "c")) == ["", "result"]


async def test_sessions_are_named_found_and_spared_by_pruning(cli):
    root = cli.paths.recordings
    first, second = await recorded(root, "make [b]Cheese"), await recorded(root, "make toast")

    def run(*words, **options):
        return cli.run("sessions", *words, **options)

    run("name", first.name, "good run")
    assert sessions.find(root, "good run") == first and "good run" in run().stdout
    assert "make [b]Cheese" in cli.run("log", "--session", "good run").stdout
    for name, cause in (("good run", "has that name"), ("latest", "cannot be"), ("a/b", "cannot be")):
        assert cause in run("name", second.name, name, status=1).stderr
    [found] = cli.json("sessions", "find", "cheese")
    assert (found["id"], found["name"], found["hits"][0]["call"]) == (first.name, "good run", "c-1")
    assert run("find", "make").stdout.count("1 hit") == 2 and first.name in run("find", "good").stdout
    assert "No session" in run("find", "CHEESE").stderr
    run("prune", "--keep-mb", "0", "--yes")
    assert first.exists() and not second.exists()
    run("remove", "good run", "--yes")
    assert not first.exists()


async def test_a_name_of_version_1_is_read(tmp_path):
    folder = await recorded(tmp_path, "ls")
    (folder / "name.json").write_text('{"name":"passing","version":1}\n')
    assert sessions.find(tmp_path, "passing") == folder


async def test_the_tui_names_finds_and_sets_two_side_by_side(paths):
    longer = await recorded(paths.recordings, "ls", "make [b]fast", "pwd", "extra")
    await recorded(paths.recordings, "ls", "make [b]slow", "pwd")
    async with seated(paths, size=(80, 24), screen=lambda: SessionsScreen(paths)) as seat:
        await seat.see("2 sessions")
        await seat.press("n", *"newer", "enter")
        await seat.gone("Name this session")
        await seat.see("newer")
        await seat.press("f", *"extra", "enter")
        await seat.see("1 session,", "1 hit")
        await seat.press("escape")
        await seat.see("2 sessions")
        is_above = sessions.find(paths.recordings, "latest") == longer
        await seat.press(*(("end", "d", "up", "d") if is_above else ("home", "d", "down", "d")))
        screen = await seat.see("COMPARE", "2 of 4 calls differ", "Arguments")
        assert any(
            "command: make [b]slow" in row and "≠ command: make [b]fast" in row for row in screen.split("\n")
        )
        await seat.press("n")
        await seat.see("only in the second")
        await seat.press("2")
        await seat.see("REPLAY", "after dev exec extra")


async def test_a_replays_search_marks_its_hits_and_counts_them(paths):
    long = printed("filler\n" * 200 + "a Needle here")
    folder = await recorded(paths.recordings, "echo needle", "ls", long)

    def marked(seat):
        strips = seat.app.screen._compositor.render_strips()
        return {
            each.text
            for strip in strips
            for each in strip
            if each.style and each.style.underline and each.style.reverse
        }

    async with seated(paths, screen=lambda: ReplayScreen(folder)) as seat:
        await seat.see("echo needle")
        await seat.press("f", *"needle")
        await seat.see("2 hits")
        await seat.press("enter")
        await seat.see("hit 1 of 2")
        await eventually(lambda: marked(seat) == {"needle"})
        await seat.press("n")
        await seat.see("hit 2 of 2", "a Needle here")
        await eventually(lambda: "Needle" in marked(seat))
        await seat.press("f")
        await seat.see("Find in this session")
        await seat.press("escape")
        await seat.gone("hit 2 of 2")
        await eventually(lambda: not marked(seat))


@pytest.mark.parametrize(("action", "differences"), [("open_url", 0), ("click", 1)])
async def test_a_navigation_counts_unless_the_call_asked_for_it(paths, action, differences):
    folders = []
    for effects in ((), (PageEffect("navigation", "file:///till.html"),)):
        async with recording(paths.recordings) as script:
            script.computer("dev")
            id = script.start("dev", "compute_computer", action=action)
            script.finish(id)
            script.event(PageAffected(id=id, computer="dev", effects=effects))
        folders.append(script.folder)
    assert len(compare(*map(Recording, folders)).differences) == differences
