"""compute_shell, on every kind of target where the target matters."""

import asyncio
import re

import pytest

from jumpseat.protocol import requests as rq
from jumpseat.shells import transcript, waiting
from support.fixtures import Agent
from support.shells import open_shell, run, stored_bytes, write
from support.waiting import PATIENCE, eventually


async def test_directory_variables_jobs_and_interrupts_work_across_calls(box, agent):
    id = await open_shell(agent)
    await run(agent, id, "mkdir deep; cd deep; KEPT=forty; { sleep 600 & }")
    output = await run(agent, id, 'echo "${PWD##*/}/$KEPT-two"; jobs')
    assert "deep/forty-two" in output
    assert re.search(r"Running\s+sleep 600", output)

    await write(agent, id, "sh -c 'echo SLEEP$((1+1)); exec sleep 700'\n", "SLEEP2")
    await agent.ok("box_compute_shell", op="write", session_id=id, chars="\x03", wait_for=r"\^C[\s\S]*[$#] $")
    assert "status=130" in await run(agent, id, "echo status=$?")


async def test_a_repl_keeps_its_state_and_reports_its_exit(box, agent):
    opened = await agent.ok("compute_shell", op="open", command="python3 -q", wait_for=">>> ", wait_ms=60_000)
    id = opened["session_id"]
    await write(agent, id, "x = 6\n", "6\n>>> ")
    assert "42" in (await write(agent, id, "x * 7\n", r"^42$"))["output"]
    last = await agent.ok("compute_shell", op="write", session_id=id, chars="exit(3)\n", wait_for="never")
    assert (last["status"], last["exit_code"], last["matched"]) == ("closed", 3, False)
    refusal = await agent.error("compute_shell", op="write", session_id=id, chars="x")
    assert "ended with status 3" in refusal["message"]


async def test_queries_are_answered_with_no_viewer_and_bad_bytes_harm_nothing(box, agent):
    id = await open_shell(agent)
    output = await run(agent, id, r"printf '\377\376x\033[6n'; read -rsd R x; echo o''k")
    assert "\ufffd\ufffdx" in output
    assert "ok\n" in output


async def test_a_password_prompt_shows_as_needing_input(hub, box, agent):
    id = await open_shell(agent)
    await write(agent, id, "read -sp Pass''word: x\n", "Password:")
    await eventually(lambda: hub.state.shells[id].needs_input == "password")
    assert hub.state.attention("box", 0) == "needs input"
    await run(agent, id, "\ntrue")
    await eventually(lambda: hub.state.shells[id].needs_input is None)


async def test_the_three_formats_and_the_raw_recording(hub, local, agent):
    command = r"printf '10%%\r100%%\n\033[31mred\033[0m\n\033[5;3Hfar'"
    id = (await agent.ok("compute_shell", op="open", command=command, wait_for="never"))["session_id"]

    async def peek(**options):
        return (await agent.ok("compute_shell", op="peek", session_id=id, **options))["output"]

    assert await peek() == "10%\r100%\r\n\x1b[31mred\x1b[0m\r\n\x1b[5;3Hfar"
    assert (await peek(format="text")).startswith("100%\nred\n")
    assert await peek(format="screen") == "100%\nred\n\n\n  far"
    assert rb"10%\r100%" in b"".join(path.read_bytes() for path in hub.bus.journal.folder.rglob("*.cast"))


async def test_output_is_read_once_by_each_agent_and_peek_consumes_nothing(hub, local, agent):
    id = (await agent.ok("compute_shell", op="open", command="echo once", wait_for="never"))["session_id"]
    other = Agent(hub, "other")
    assert (await agent.ok("compute_shell", op="read", session_id=id))["output"] == ""
    assert (await other.ok("compute_shell", op="peek", session_id=id))["output"] == "once\r\n"
    assert (await other.ok("compute_shell", op="read", session_id=id))["output"] == "once\r\n"
    assert (await other.ok("compute_shell", op="read", session_id=id))["output"] == ""


async def test_a_write_does_not_match_output_from_before_it(hub, local, agent):
    id = (await agent.ok("compute_shell", op="open", command="read; echo old; cat", wait_ms=0))["session_id"]
    await write(Agent(hub, "other"), id, "\n", "old\n")
    result = await agent.ok("compute_shell", op="write", session_id=id, chars="x", wait_for="old", wait_ms=50)
    assert result["matched"] is False
    assert "old" in result["output"]


async def test_long_output_keeps_head_and_tail_and_pages_whole(local, agent):
    result = await agent.ok("compute_shell", op="open", command="seq 60000", wait_for="no", wait_ms=60_000)
    head, note, tail = re.split(r"\n(\[\d+ characters left out.*\])\n", result["output"])
    assert head.startswith("1\r\n2\r\n")
    assert tail.endswith("60000\r\n")
    offset, rest = int(re.search(r"offset (\d+)", note)[1]), ""
    while offset is not None:
        page = await agent.ok("compute_shell", op="peek", session_id=result["session_id"], offset=offset)
        offset, rest = page.get("next_offset"), rest + page["output"]
    assert head + rest == "".join(f"{n}\r\n" for n in range(1, 60001))
    assert len(rest) - len(tail) == result["left_out"]


async def test_a_flood_past_the_transcript_still_gives_its_start_and_a_match_in_its_middle(local, agent):
    id = await open_shell(agent)
    await write(agent, id, "seq 300000; echo MID''DLE; seq 300000\n", "^MIDDLE$")
    output = await run(agent, id, "echo FIRST; seq 500000")
    assert "no longer kept" in output
    assert "\n500000\n" in output
    assert "END-1" in (await agent.ok("compute_shell", op="peek", session_id=id))["output"][:500]


async def test_a_flood_waits_for_a_search_that_is_slower_than_it(hub, local, agent, monkeypatch):
    id = await open_shell(agent)
    shell, loop = hub.shells.get(agent.actor, id), asyncio.get_running_loop()

    class SlowPattern:
        """Never quick enough for the event loop, and in a thread it searches only once output pauses."""

        def __init__(self, pattern):
            self.pattern = re.compile(pattern, re.MULTILINE)

        def search(self, text, *, timeout, concurrent=False):
            if not concurrent:
                raise TimeoutError
            asyncio.run_coroutine_threadsafe(waiting.until_quiet(shell, 0, 0, PATIENCE), loop).result()
            return self.pattern.search(text)

    monkeypatch.setattr(waiting, "compile_pattern", SlowPattern)
    await write(agent, id, "seq 20000; echo MID''DLE; seq 500000; echo EN''D\n", "^MIDDLE$")
    await eventually(lambda: "END" in shell.emulator.text())
    assert shell.transcript.end > 1.5 * transcript.KEPT


async def test_list_and_kill(local, agent):
    id = (await agent.ok("compute_shell", op="open", command="cat", cols=50, rows=7, wait_ms=0))["session_id"]
    (listed,) = (await agent.ok("compute_shell", op="list"))["sessions"]
    assert (listed["session_id"], listed["status"], listed["cols"], listed["rows"]) == (id, "alive", 50, 7)
    assert (await agent.ok("compute_shell", op="kill", session_id=id))["status"] == "closed"


async def test_a_costly_pattern_is_refused_while_other_calls_go_on(local, agent):
    command = "printf %0400d 0 | tr 0 a; echo '!'; cat"
    costly = asyncio.create_task(
        agent.error("compute_shell", op="open", command=command, wait_for=r"^(a|aa|a?)+\1{2}b$|(a|aa)+$")
    )
    answered = 0
    while not costly.done():
        await agent.ok("compute_target")
        answered += 1
    assert costly.result()["code"] == "limit_exceeded"
    assert answered > 20


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"op": "wirte"}, "Did you mean 'write'?"),
        ({"op": "open", "comand": "x"}, "Did you mean 'command'?"),
        ({"op": "list", "targt": "x"}, "Did you mean 'target'?"),
        ({"op": "list", "target": "bx"}, "Did you mean 'box'?"),
        ({"op": "read"}, "needs a session_id"),
        ({"op": "read", "session_id": "sh-9"}, "no shell named 'sh-9'"),
        ({"op": "open", "wait_for": "("}, "not a regex"),
        ({"op": "open", "wait_for": "((a{999}){999}){999}"}, "too large"),
        ({"op": "open", "cols": 10**9}, "1000 columns"),
        ({"op": "open", "workdir": "/no/such"}, "/no/such"),
        ({"op": "open", "command": "a\0b"}, "NUL"),
    ],
)
async def test_bad_input_is_explained_and_opens_nothing(hub, local, agent, arguments, words):
    result = await agent.call("compute_shell", **arguments)
    assert result.is_error
    assert words in result.content[0]["text"]
    assert not hub.state.shells


async def test_what_a_person_types_unechoed_is_in_no_result_and_no_file(hub, local, agent, live):
    id = await open_shell(agent)
    await write(agent, id, "read -sp Pass''word: x; echo got ${#x}\n", "Password:")
    await live.request(rq.Take("box"))
    await live.request(rq.ShellInput(id, b"hunter2\r"))
    await live.request(rq.Release("box"))
    result = await agent.ok("compute_shell", op="read", session_id=id, wait_for="got 7", wait_ms=60_000)
    assert result["matched"]
    assert "hunter2" not in result["output"]
    assert b"got 7" in stored_bytes(hub.paths)
    assert b"hunter2" not in stored_bytes(hub.paths)


async def test_a_shell_ends_though_a_background_job_keeps_its_terminal(box, agent):
    command = "trap '' HUP; sleep 20 & exit 3"
    ended = await agent.ok("compute_shell", op="open", command=command, wait_for="never", wait_ms=10_000)
    assert (ended["status"], ended.get("exit_code")) == ("closed", 3)


async def test_a_lost_shell_is_read_without_starting_its_computer(hub, local, agent):
    id = await open_shell(agent)
    await run(agent, id, "echo last-$((1+1))")
    await local.stop()
    assert "last-2" in (await agent.ok("compute_shell", op="peek", session_id=id))["output"]
    assert local.info.status == "stopped"


@pytest.mark.parametrize("pattern", ["(" * 15 + "a" + ")+" * 15, "(" + "(a|b)" * 20 + "){999}", "a{99999}"])
async def test_a_pattern_that_is_costly_to_compile_is_refused(local, agent, pattern):
    refusal = await agent.error("compute_shell", op="open", wait_for=pattern, wait_ms=0)
    assert refusal["code"] == "limit_exceeded"


async def test_counted_repeats_in_a_row_are_not_too_large(local, agent):
    pattern = r"^\d{8}-\d{4}-\d{4}-\d{4}-\d{12} (\d+\.){3}\d+ \w{7}$"
    command = "echo 12345678-1234-1234-1234-123456789012 1.2.3.4 started"
    assert (await agent.ok("compute_shell", op="open", command=command, wait_for=pattern))["matched"]
