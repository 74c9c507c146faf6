"""What `chars` means to real programs: Enter, tabs and control keys."""

import asyncio
import shlex

import pytest

from jumpseat.shells import keyboard
from support.parts import need
from support.shells import open_shell, run, screen, write
from support.waiting import PATIENCE, eventually

MAKEFILE = "all:\n\techo built\n\t\ta\tb\t\n"
HEREDOC = f"cat > made <<'EOF'\n{MAKEFILE}EOF\n"
DONE = "echo DONE-$((6*7))\n"
SHELLS = {
    "bash": "bash --norc",
    "zsh": "zsh -f",
    "bash without bracketed paste": "TERM=dumb bash --norc",
    "dash": "dash",
}
# It prints the bytes that it reads before a full stop.
READER = """
import os, sys
os.system("stty -echo " + sys.argv[1])
print("READY", flush=True)
got = b""
while b"." not in got:
    got += os.read(0, 99)
print("GOT", got.split(b".")[0].hex(), "END")
"""


@pytest.fixture
def patient(monkeypatch):
    """However slowly a program starts on a busy machine, input waits for it."""
    for name in ("ANSWER_SECONDS", "TAB_SECONDS", "MAX_SECONDS"):
        monkeypatch.setattr(keyboard, name, PATIENCE)
    monkeypatch.setattr("jumpseat.tools.shell._WRITE_SECONDS", PATIENCE)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(keyboard, "TAB_SECONDS", 0.2)


async def start(agent, command, wait_for, **options):
    options = {"workdir": "~", "wait_for": wait_for, "wait_ms": 60_000, "format": "text", **options}
    result = await agent.ok("compute_shell", op="open", command=command, **options)
    assert result["matched"], result
    return result["session_id"]


async def start_shell(agent, name="bash"):
    need(name.split()[0])
    return await start(agent, SHELLS[name], "[$#%] $")


async def send(agent, id, chars, **options):
    return await agent.ok("compute_shell", op="write", session_id=id, chars=chars, wait_ms=0, **options)


async def content(agent, name="made"):
    return (await agent.ok("compute_exec", command=f"cat ~/{name}"))["stdout"]


async def test_nano_saves_two_lines(box, agent):
    id = await start(agent, f"{need('nano')} made", "Exit")
    for chars in ("one\n", "two", "\x0f"):
        await send(agent, id, chars)
    await write(agent, id, "\n", "Wrote")
    assert await content(agent) == "one\ntwo\n"


async def test_nano_takes_input_that_comes_before_it_has_started(box, agent, patient):
    await start(agent, f"{need('nano')} made", "Wrote", chars="# \none\r\n\ttwo\x0f\n")
    assert await content(agent) == "# \none\n\ttwo\n"


async def test_nano_takes_input_in_the_write_that_starts_it(box, agent, patient):
    id = await start_shell(agent)
    await write(agent, id, f"{need('nano')} made\none\ntwo\x0f\n", "Wrote")
    assert await content(agent) == "one\ntwo\n"


async def test_vim_takes_tabs_as_keys(box, agent):
    id = await start(agent, f"{need('vim')} -u NONE -N made", "made")
    await write(agent, id, f"i{MAKEFILE}end\x1b:wri\t made\n", "written")
    assert await content(agent) == f"{MAKEFILE}end\n"


@pytest.mark.parametrize(
    ("mode", "exact", "got"),
    [
        ("raw", False, b"a\rb\tc\rd\r"),
        ("cbreak", False, b"a\nb\tc\nd\n"),
        ("icanon", False, b"a\nb\tc\nd\n"),
        ("raw", True, b"a\nb\tc\r\nd\r"),
    ],
)
async def test_a_program_with_no_line_editor_gets_what_a_keyboard_sends(box, agent, hasty, mode, exact, got):
    id = await start(agent, shlex.join(["python3", "-c", READER, mode]), "READY")
    result = await write(agent, id, "a\nb\tc\r\nd\r.\n", "END", **({"exact": True} if exact else {}))
    assert f"GOT {got.hex()} END" in result["output"]


@pytest.mark.parametrize("name", SHELLS)
async def test_a_heredoc_keeps_its_tabs_among_other_commands(box, agent, patient, name):
    id = await start_shell(agent, name)
    result = await write(agent, id, f"echo 1 > more\n{HEREDOC}echo '2\t3' >> more\n{DONE}", "DONE-42")
    assert (await content(agent), await content(agent, "more")) == (MAKEFILE, "1\n2\t3\n")
    assert "note" not in result


@pytest.mark.parametrize("name", ["bash", "zsh"])
async def test_a_long_heredoc_arrives_whole(local, agent, patient, name):
    id = await start_shell(agent, name)
    text = "".join(f"\tline\t{number}\n" for number in range(1000))
    await write(agent, id, f"cat > made <<EOF\n{text}EOF\n{DONE}", "DONE-42")
    assert await content(agent) == text


@pytest.mark.parametrize("name", ["bash", "zsh"])
async def test_a_tab_that_ends_the_input_completes(box, agent, name):
    id = await start_shell(agent, name)
    await run(agent, id, "echo inside > unusual")
    await send(agent, id, "cat unu")
    await write(agent, id, "\t", "sual")
    await write(agent, id, "\n", "^inside$")
    await write(agent, id, "cat unu\t", "sual")
    await write(agent, id, "\x15cat unu\t\n", "^inside$")


async def test_a_heredoc_waits_for_the_first_prompt(box, agent, patient):
    await start(agent, "echo hello; sleep 0.5; exec bash --norc", "DONE-42", chars=HEREDOC + DONE)
    assert await content(agent) == MAKEFILE


@pytest.mark.parametrize("name", ["bash", "zsh"])
async def test_a_heredoc_waits_for_an_earlier_command(box, agent, patient, name):
    id = await start_shell(agent, name)
    await send(agent, id, "sleep 0.5\n")
    await write(agent, id, f"{HEREDOC}sleep 0.5\n{HEREDOC.replace('made', 'more')}{DONE}", "DONE-42")
    assert (await content(agent), await content(agent, "more")) == (MAKEFILE, MAKEFILE)


@pytest.mark.parametrize("name", ["bash", "zsh"])
async def test_commands_get_the_lines_after_them(box, agent, hasty, name):
    id = await start_shell(agent, name)
    for chars in ("read x\n", "quick\n"):
        await send(agent, id, chars)
    await write(agent, id, 'echo "<$x>"\n', "<quick>")
    await write(agent, id, "python3 -q\nprint(6 * 7)\nexit()\n", r"^42$[\s\S]*[$#%] $")
    await write(agent, id, f"cat > more\n{MAKEFILE}\x04{HEREDOC}{DONE}", "DONE-42")
    assert (await content(agent), await content(agent, "more")) == (MAKEFILE, MAKEFILE)


@pytest.mark.parametrize("enter", ["\n", "\r"])
async def test_a_command_reads_the_line_that_is_typed_ahead_for_it(box, agent, patient, enter):
    await write(agent, await start_shell(agent), f'read x; echo "<$x>"{enter}plain\n', "<plain>")


async def test_a_large_write_with_tabs_reaches_a_running_command_unchanged(local, agent, hasty):
    id = await start_shell(agent)
    text = "a\tb << 2\n" * 50 + "some\tvalues\n" * 20_000
    await write(agent, id, f"stty -echo; cat > made; echo SAVED$((1+1))\n{text}\x04", "SAVED2")
    assert await (await local.target()).read("~/made", 0, len(text) + 1) == text.encode()


async def test_pythons_repl_keeps_tabs_and_still_completes(box, agent, patient):
    id = await start(agent, "python3 -q", ">>> ")
    await write(agent, id, "def f():\n\treturn 'pri\tb'\n\nprint(repr(f()))\n", r"^'pri\\tb'$")
    await write(agent, id, "pri\t", r"nt\(")


async def test_an_interrupt_acts_before_the_heredoc_behind_it(box, agent, patient):
    id = await start_shell(agent)
    await write(agent, id, "sh -c 'echo SLEEP$((1+1)); exec sleep 700'\n", "SLEEP2")
    await write(agent, id, f"\x03{HEREDOC}{DONE}", "DONE-42")
    assert await content(agent) == MAKEFILE


async def test_an_interrupt_passes_a_write_that_waits_for_a_prompt(hub, local, agent, patient):
    id = await start_shell(agent)
    await write(agent, id, "sh -c 'echo SLEEP$((1+1)); exec sleep 700'\n", "SLEEP2")
    held = asyncio.create_task(write(agent, id, f"# ahead\n{HEREDOC}{DONE}", "DONE-42"))
    await eventually(lambda: "# ahead" in screen(hub, id))
    await send(agent, id, "\x03")
    await held
    assert await content(agent) == MAKEFILE


async def test_a_heredoc_that_finds_no_prompt_is_sent_with_a_note(local, agent, monkeypatch):
    monkeypatch.setattr(keyboard, "MAX_SECONDS", 0.3)
    id = await start(agent, "echo READY; cat > made; echo SAVED", "READY")
    assert "No prompt" in (await write(agent, id, f"{HEREDOC}\x04", "SAVED"))["note"]
    assert await content(agent) == HEREDOC


async def test_tabs_that_the_agent_has_quoted_or_pasted_are_left_alone(local, agent):
    id = await open_shell(agent, workdir="~")
    await write(agent, id, f"echo 'a\x16\tb\x1b[200~\tc\nd\x1b[201~' > made\n{DONE}", "DONE-42")
    assert await content(agent) == "a\tb\tc\nd\n"


async def test_a_shell_inside_tmux_gets_its_lines_and_tabs(local, agent, patient, tmp_path):
    tmux = f"{need('tmux')} -S {tmp_path}/s -f /dev/null new 'bash --norc' \\; set destroy-unattached on"
    id = await start(agent, tmux, r"bash-\S+[$#]")
    await write(agent, id, f'{HEREDOC}read x; echo "<$x>"\nplain\n', "<plain>")
    assert await content(agent) == MAKEFILE
