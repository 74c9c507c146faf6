"""Commands that are typed at the prompt of bash or zsh are rows of the log, with their status."""

import asyncio
import itertools
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.journal.exports import Options, export
from jumpseat.protocol import requests as rq
from jumpseat.shells import marks
from jumpseat.shells.pump import pump
from support.parts import need
from support.recordings import read_events
from support.shells import screen, stored_bytes, write
from support.waiting import eventually

PROMPT = r"[$#%] $"


async def at_prompt(agent, command=None):
    opened = await agent.ok("compute_shell", op="open", command=command, wait_for=PROMPT, wait_ms=60_000)
    return opened["session_id"]


@pytest.fixture(params=["bash", "zsh"])
async def shell(request, box, agent):
    need(request.param)
    return await at_prompt(agent, request.param)


def rows(hub):
    return [entry for entry in hub.state.log.values() if entry.kind == "command"]


async def ended(hub, count):
    """The text and status of each command, once that many have ended."""
    await eventually(lambda: sum(row.outcome != "running" for row in rows(hub)) >= count, lambda: rows(hub))
    return [(row.summary, row.exit_code) for row in rows(hub)]


async def enter(agent, id, chars, **options):
    return await agent.ok("compute_shell", op="write", session_id=id, chars=chars, wait_ms=60_000, **options)


async def test_a_write_waits_for_its_command_and_gives_its_status(hub, agent, live, shell):
    result = await enter(agent, shell, "sleep 0.4; echo late; (exit 3)\n")
    assert (result["status"], result["command_exit_code"]) == ("alive", 3) and "exit_code" not in result
    assert "late\r\n" in result["output"] and "133;" not in result["output"]
    assert "command_exit_code" not in await agent.ok("compute_shell", op="read", session_id=shell, wait_ms=0)
    result = await enter(agent, shell, "echo was-$?\n")
    assert "was-3" in result["output"] and result["command_exit_code"] == 0

    failed, worked = rows(hub)
    assert (failed.summary, failed.exit_code, failed.actor) == ("sleep 0.4; echo late; (exit 3)", 3, "agent")
    assert failed.duration_ms > 0 and (worked.exit_code, worked.acts_on.id) == (0, shell)
    assert (await live.call(failed.id)).output == "late"
    assert [entry.exit_code for entry in hub.state.log.values() if entry.kind == "call"][1] == 3


async def test_a_program_that_asks_for_input_is_not_waited_for(hub, agent, shell):
    await write(agent, shell, "python3 -q\n", ">>> ")
    assert "command_exit_code" not in await enter(agent, shell, "6 * 7\n")
    await agent.ok("compute_shell", op="write", session_id=shell, chars="raise SystemExit(4)\n", wait_ms=0)
    assert await ended(hub, 1) == [("python3 -q", 4)]
    assert (await agent.ok("compute_shell", op="read", session_id=shell))["command_exit_code"] == 4

    asked = await enter(agent, shell, "printf 'Name: '; read name\n")
    assert "command_exit_code" not in asked and rows(hub)[-1].outcome == "running"
    await agent.ok("compute_shell", op="kill", session_id=shell)
    assert rows(hub)[-1].outcome == "cancelled" and not hub.state.running


async def test_each_of_several_lines_is_a_row_and_an_empty_one_is_none(hub, agent, shell):
    await enter(agent, shell, "true\n\nfalse\necho 'é;東京' | grep -q x\n")
    assert await ended(hub, 3) == [("true", 0), ("false", 1), ("echo 'é;東京' | grep -q x", 1)]
    await enter(agent, shell, "for n in 1 2\ndo (exit $n)\ndone\n")
    text, status = (await ended(hub, 4))[-1]
    assert text.startswith("for n in 1 2") and text.endswith("done") and status == 2


async def test_each_line_of_a_paste_into_bash_has_its_own_text_and_status(hub, local, agent):
    await enter(agent, await at_prompt(agent), "\x1b[200~echo one\n(exit 2)\necho three\x1b[201~\n")
    assert await ended(hub, 3) == [("echo one", 0), ("(exit 2)", 2), ("echo three", 0)]


async def test_a_write_waits_for_a_command_that_is_slow_to_start(hub, local, agent):
    id = await at_prompt(agent)
    await enter(agent, id, "PS0='$(sleep 0.5)'$PS0; PS1='$(sleep 0.5)$ '\n")
    assert (await enter(agent, id, "(exit 3)\n"))["command_exit_code"] == 3


async def test_the_usual_shell_of_every_kind_is_marked(hub, any_box, agent):
    assert (await enter(agent, await at_prompt(agent), "(exit 3)\n"))["command_exit_code"] == 3


async def test_a_long_command_with_control_characters_is_cut_and_shows_no_mark(hub, agent, live, shell):
    result = await enter(agent, shell, f"\x1b[200~: 'a\tb' \"$HOME\" {'é' * 9000}; false\x1b[201~\n")
    ((_, status),) = await ended(hub, 1)
    text = (await live.call(rows(hub)[0].id)).arguments["command"]
    assert (
        text.startswith(": 'a b' \"$HOME\" éé") and text.endswith("é…") and len(text) <= marks.MAX_COMMAND + 1
    )
    assert status == 1 and "133;" not in result["output"]


async def test_a_bash_inside_has_rows_too_and_exit_ends_all(hub, agent, shell):
    await write(agent, shell, "PS1='inner$ ' bash --norc\n", r"^inner\$ $")
    assert (await enter(agent, shell, "false\n"))["command_exit_code"] == 1
    await enter(agent, shell, "exit 5\n")
    await ended(hub, 3)
    await enter(agent, shell, "exit 6\n")
    assert [status for _, status in await ended(hub, 4)] == [5, 1, 5, 6]


async def test_a_bash_on_another_terminal_prints_no_mark(hub, agent, shell):
    inner = 'python3 -c \'import pty; pty.spawn(["bash", "--norc"])\' | cat -v'
    await write(agent, shell, f"{inner}\n", r"bash-[\d.]+[$#] $")
    output = (await write(agent, shell, "echo inner-$((6*7)); exit\n", "inner-42"))["output"]
    assert "133;" not in output and await ended(hub, 1) == [(inner, 0)]


async def test_a_printed_mark_is_not_believed(hub, agent, shell):
    forged = r"printf '\033]133;C\007\033]133;D;0;jumpseat=00000000;%d\007' $$; false"
    assert (await enter(agent, shell, f"{forged}\n"))["command_exit_code"] == 1
    assert await ended(hub, 1) == [(forged, 1)]


async def test_nothing_of_a_private_takeover_is_a_row(hub, box, agent, live, shell):
    waits = "echo waits-$((1+1)); until [ -e go ]; do sleep 0.02; done; echo token-$((6*7)); (exit 7)"
    await write(agent, shell, f"{waits}\n", "waits-2")
    await live.request(rq.Take("box", private=True))
    await (await box.target()).write("go", b"")
    await eventually(lambda: "token-42" in screen(hub, shell))
    await live.request(rq.ShellInput(shell, b"echo hunter$((1+1))\r"))
    await eventually(lambda: "hunter2" in screen(hub, shell))
    assert [row.outcome for row in rows(hub)] == ["running"]
    await live.request(rq.Release("box"))
    await enter(agent, shell, " echo public\n")
    assert await ended(hub, 2) == [(waits, 7), ("echo public", 0)]
    await hub.bus.journal.flush()
    assert b"hunter" not in stored_bytes(hub.paths) and b"token-42" not in stored_bytes(hub.paths)


@pytest.mark.parametrize(
    "start_up",
    [
        "PROMPT_COMMAND='true'; HISTCONTROL=ignoreboth",
        "PROMPT_COMMAND=(true true); set +o history",
        "set -u; HISTTIMEFORMAT='%F '; HISTIGNORE='*'",
        "set -o vi; PS1='\\n\\w\\n$ '",
    ],
)
async def test_bash_is_marked_whatever_its_start_up_file_sets(hub, local, agent, start_up):
    target = await local.target()
    await target.write(".bashrc", start_up.encode())
    await target.write(".bash_history", b"an older command\n")
    id = await at_prompt(agent)
    for count, line in enumerate((" (exit 2)", "(exit 3)", "(exit 3)", " (exit 4)"), 1):
        await enter(agent, id, f"{line}\n")
        await ended(hub, count)
    assert await ended(hub, 4) == [("(exit 2)", 2), ("(exit 3)", 3), ("(exit 3)", 3), ("(exit 4)", 4)]
    assert sorted(await target.listdir("~")) == [".bash_history", ".bashrc"]


async def test_a_command_that_history_leaves_out_is_marked_as_cut_only_if_it_is(hub, local, agent, live):
    await (await local.target()).write(".bashrc", b"HISTCONTROL=ignorespace")
    id = await at_prompt(agent)
    for count, line in enumerate((f": {'a' * 1200}", " true", f" : {'b' * 1200}"), 1):
        await enter(agent, id, f"{line}\n")
        await ended(hub, count)
    texts = [(await live.call(row.id)).arguments["command"] for row in rows(hub)]
    assert [text[-2:] for text in texts] == ["a…", "ue", "b…"]


async def test_a_bash_that_cannot_be_marked_works_as_ever(hub, local, agent):
    await (await local.target()).write(".bashrc", b"readonly PROMPT_COMMAND=true")
    result = await write(agent, await at_prompt(agent), "echo $((6*7))\n", r"^42\n.*[$#] $")
    assert "readonly" not in result["output"] and "command_exit_code" not in result and not rows(hub)


@pytest.mark.parametrize("folder", ["", "dots/"])
async def test_zsh_reads_the_persons_files_and_leaves_none(
    hub, local_spec, agent, monkeypatch, tmp_path, folder
):
    monkeypatch.setenv("SHELL", need("zsh"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    target = await (await hub.computers.add(local_spec)).target()
    moved = "ZDOTDIR=~/dots" if folder else ""
    await target.write(".zshenv", f"first=6; {moved}".encode())
    await target.write(f"{folder}.zshrc", b"second=7; precmd() { true }; setopt noclobber nounset")
    opened = await agent.ok("box_compute_shell", op="open", wait_for=PROMPT, wait_ms=60_000)
    result = await enter(agent, opened["session_id"], "echo $((first * second))-${ZDOTDIR:+set}; false\n")
    assert f"42-{'set' * bool(folder)}\r" in result["output"] and result["command_exit_code"] == 1
    assert not list(tmp_path.iterdir())


async def test_a_command_goes_on_into_a_new_session(hub, local, agent, live):
    id = await at_prompt(agent)
    await write(agent, id, "echo waits-$((1+1)); read; false\n", "waits-2")
    await live.request(rq.NewSession())
    await enter(agent, id, "\n")
    assert await ended(hub, 1) == [("echo waits-$((1+1)); read; false", 1)]
    await hub.bus.journal.flush()
    kinds = [type(event).__name__ for event in read_events(hub.bus.journal.folder)]
    assert [kind for kind in kinds if "Command" in kind] == ["CommandStarted", "CommandFinished"]


async def test_an_export_masks_commands_and_leaves_out_those_of_other_shells(
    hub, local, agent, live, tmp_path
):
    for number, word in enumerate(("kept", "other"), 1):
        id = (await live.request(rq.OpenShell("box"))).id
        await live.request(rq.ShellInput(id, f"echo {word}-$((6*7)) swordfish\r".encode()))
        await ended(hub, number)
    await hub.bus.journal.flush()
    with (tmp_path / "out.zip").open("wb") as file:
        export(hub.bus.journal.folder, file, Options(shell="sh-1", redact=("swordfish",)))
    with zipfile.ZipFile(tmp_path / "out.zip") as zipped:
        (events,) = [zipped.read(name).decode() for name in zipped.namelist() if "events" in name]
    assert '"kept-42 *********"' in events and "other-" not in events and "swordfish" not in events


@given(st.lists(st.integers(0, 80), max_size=8))
def test_a_mark_is_found_wherever_reads_cut_it(cuts):
    own = marks.Marks()
    data = f"a\x1b[1m\x1b]133;D;7;jumpseat={own.token};12\ab\x1b]0;title\a\x1b".encode()
    edges = sorted({0, len(data), *(min(cut, len(data)) for cut in cuts)})
    pieces, shown = [data[a:b] for a, b in itertools.pairwise(edges)], []

    class Reader:
        async def read(self, _):
            return pieces.pop(0) if pieces else b""

    def show(text):
        mark = own.find(text)
        shown.append(f"{text[: mark.start()]}<{marks.meaning(mark).status}>" if mark else text)
        return mark.end() if mark else len(text)

    asyncio.run(pump(Reader(), show, lambda: asyncio.sleep(0), lambda: False))
    assert "".join(shown) == "a\x1b[1m<7>b\x1b]0;title\a\x1b"
