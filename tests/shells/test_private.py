"""What a person does and sees in a shell during a private takeover is not there after hand-back."""

import asyncio

import pytest

from jumpseat.core import takeovers
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from support.parts import need
from support.shells import open_shell, run, screen, stored_bytes, write
from support.targets import ALSO_WITHOUT_PYTHON
from support.waiting import eventually, is_waiting

SHELLS = {
    "bash": ("bash --norc", "HISTFILE=~/history; PROMPT_COMMAND='history -a'"),
    "zsh": ("zsh -f", "HISTFILE=~/history; SAVEHIST=99; setopt inc_append_history; bindkey -e"),
}
PASTE = b"\x1b[200~%s\x1b[201~"


@pytest.fixture(params=SHELLS)
async def shell(request, box, agent):
    """An agent's bash or zsh, which writes each command to its history file at once."""
    need(request.param)
    command, setup = SHELLS[request.param]
    id = await open_shell(agent, command=command)
    await run(agent, id, setup)
    return id


async def public(hub, agent, id):
    """All that an agent or a recording has of a shell, once what was on its way has come."""
    await hub.shells.get(hub.actors.person, id).catch_up()
    peeks = [await agent.ok("compute_shell", op="peek", session_id=id, format=f) for f in ("raw", "screen")]
    return str(peeks) + stored_bytes(hub.paths).decode(errors="replace")


async def enter(hub, live, id, keys, shows):
    await live.request(rq.ShellInput(id, keys))
    await eventually(lambda: shows in screen(hub, id), lambda: screen(hub, id))


async def appears(box, name):
    target = await box.target()

    async def exists():
        return name in await target.listdir("~")

    await eventually(exists)


async def test_a_token_printed_while_the_link_stalls_stays_private(hub, far_box, link, sshd, agent, live):
    id = await open_shell(agent)
    waits = "echo waits-$((1+1)); until [ -e go ]; do sleep 0.02; done"
    await write(agent, id, f"{waits}; echo token-$((6*7)); touch printed; cat\n", "waits-2")
    await live.request(rq.Take("box", private=True))
    link.stall()
    (sshd.home / "go").touch()
    await eventually((sshd.home / "printed").exists)
    handing_back = asyncio.create_task(live.request(rq.Release("box")))
    await eventually(lambda: "up" in link.holding or handing_back.done())
    link.resume()
    await handing_back
    await write(agent, id, "later\n", "later\nlater")
    assert "token-42" not in await public(hub, agent, id)


async def test_a_link_that_stays_stalled_keeps_the_takeover(hub, far_box, link, agent, live, monkeypatch):
    id = await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    link.stall()
    await live.request(rq.ShellInput(id, b"echo token-$((6*7))\r"))
    with monkeypatch.context() as patch, pytest.raises(JumpseatError, match="stays private"):
        patch.setattr(takeovers, "PATIENCE_SECONDS", 0.1)
        await live.request(rq.Release("box"))
    link.resume()
    await live.request(rq.Release("box"))
    await run(agent, id, "history")
    assert "token-" not in await public(hub, agent, id)


@ALSO_WITHOUT_PYTHON
async def test_output_that_is_backed_up_at_hand_back_stays_private(hub, box, agent, live, monkeypatch):
    monkeypatch.setattr("jumpseat.shells.shell.FLOOD_SECONDS", 0)
    id, twin = await open_shell(agent), await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    shell, flowing = hub.shells.get(hub.actors.person, id), asyncio.Event()
    await enter(hub, live, twin, b"echo ready-$((1+1)); cat\r", "ready-2")
    await enter(
        hub, live, id, b"echo ready-$((1+1)); read; seq -f token%g 1500; touch ~/done; cat\r", "ready-2"
    )
    # The pump waits for this after each batch, as it does for a slow disk.
    monkeypatch.setattr(shell.searches, "near", lambda _: flowing.wait())
    await live.request(rq.ShellInput(id, b"\r"))
    await appears(box, "done")
    handing_back = asyncio.create_task(live.request(rq.Release("box")))
    await eventually(lambda: box.control.hold is None or box.control.hold.draining is not None)
    # The twin starts later on the same steps, with no output backed up.
    await hub.shells.get(hub.actors.person, twin).drain()
    assert await is_waiting(live, handing_back)
    flowing.set()
    await handing_back
    await write(agent, id, "later\n", "later\nlater")
    assert "token1" not in await public(hub, agent, id)


@ALSO_WITHOUT_PYTHON
async def test_heavy_output_right_before_hand_back_stays_private(hub, box, agent, live):
    id = await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    heavy = rb"printf '\033[1m\033[Htoken%d' $(seq 60000); touch ~/done; cat"
    await live.request(rq.ShellInput(id, heavy + b"\r"))
    await appears(box, "done")
    await live.request(rq.Release("box"))
    await write(agent, id, "later\n", "later\nlater")
    assert "token" not in await public(hub, agent, id)


@ALSO_WITHOUT_PYTHON
async def test_an_endless_flood_does_not_keep_a_takeover_from_ending(hub, box, agent, live, monkeypatch):
    monkeypatch.setattr("jumpseat.shells.shell.FLOOD_SECONDS", 0.1)
    id = await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, id, b"echo token-$((6*7)); yes\r", "y\ny\n")
    await live.request(rq.Release("box"))
    await agent.ok("compute_shell", op="kill", session_id=id)
    assert "token-42" not in await public(hub, agent, id)


@ALSO_WITHOUT_PYTHON
async def test_output_that_ctrl_s_holds_back_stays_private(hub, box, agent, live):
    id = await open_shell(agent)
    await write(agent, id, "echo ready-$((1+1)); cat\n", "ready-2")
    await live.request(rq.Take("box", private=True))
    await live.request(rq.ShellInput(id, b"\x13token\r"))
    await live.request(rq.Release("box"))
    await write(agent, id, "\x11later\n", "later\nlater")
    assert "token" not in await public(hub, agent, id)


@ALSO_WITHOUT_PYTHON
async def test_a_private_command_and_half_a_line_cannot_be_brought_back(hub, shell, agent, live):
    await run(agent, shell, "echo the-agents-own")
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, b"echo $((6*7)) ran-secret\r", "42 ran-secret")
    await enter(hub, live, shell, b"cut-secret\x15echo word-secret\x17half-secret", "half-secret")
    assert "jumpseat_" not in screen(hub, shell)
    await live.request(rq.Release("box"))

    await run(agent, shell, 'echo "$_ $ZLE_LINE_ABORTED"')
    for keys in ("\x0c", "\x1b[A" * 5, "\x19" + "\x1by" * 12, "\x12-sec", "\x1b." * 5, "\x1f"):
        await agent.ok("compute_shell", op="write", session_id=shell, chars=keys + "\x07", exact=True)
        await write(agent, shell, "\x03", r"[$#%] $")
    await run(agent, shell, "echo afterwards")
    for listing in ("fc -l 1", "cat ~/history"):
        history = await run(agent, shell, listing)
        assert "the-agents-own" in history
        assert "afterwards" in history
    assert "-secret" not in await public(hub, agent, shell)


@pytest.mark.parametrize(
    ("setup", "keys"),
    [
        ("true", b"cat <<END\ropen-secret\r"),
        ("true", b"echo 'open-secret\r"),
        ("true", b"open-secret\x12open"),
        ("true", b"open-secret\x16"),
        ("true", b"open-secret\x01"),
        ("set -o vi", b"open-secret\x1b0"),
        ("set -eu", b"open-secret"),
    ],
    ids=["heredoc", "quote", "search", "ctrl+v", "line start", "vi", "strict"],
)
@pytest.mark.parametrize("spec", ["local"], indirect=True)
async def test_a_line_is_cleared_whatever_state_it_is_left_in(hub, shell, agent, live, setup, keys):
    await run(agent, shell, setup)
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, keys, "open-secret")
    await live.request(rq.Release("box"))
    await run(agent, shell, "echo afterwards")
    assert "afterwards" in await run(agent, shell, "fc -l 1")
    assert "-secret" not in await public(hub, agent, shell)


async def test_a_shell_that_is_started_in_private_forgets_too(hub, box, agent, live):
    id = await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, id, b"PS1=inner$((6*7))'$ ' bash --norc # outer-secret\r", "inner42$")
    await enter(hub, live, id, b"echo $((6*7)) inner-secret\r", "42 inner-secret")
    await live.request(rq.Release("box"))
    await run(agent, id, "history")
    await write(agent, id, "exit\n", r"exit\n(?s:.*)[$#] $")
    await run(agent, id, "echo afterwards")
    assert "afterwards" in await run(agent, id, "history")
    assert "-secret" not in await public(hub, agent, id)


async def test_a_shell_that_ends_in_private_saves_no_private_command(hub, box, shell, agent, live):
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, b"echo $((6*7)) ran-secret\r", "42 ran-secret")
    await live.request(rq.ShellInput(shell, b"exit 3\r"))
    await eventually(lambda: hub.state.shells[shell].status == "closed")
    await live.request(rq.Release("box"))
    ended = await agent.ok("compute_shell", op="read", session_id=shell)
    assert ended["exit_code"] == 3
    assert "withheld" in ended["output"]
    assert b"secret" not in await (await box.target()).read("~/history", 0, 10_000)


async def test_the_person_can_finish_a_line_that_the_agent_began(hub, shell, agent, live):
    await write(agent, shell, "TOKEN=", "TOKEN=")
    await live.request(rq.Take("box", private=True))
    await live.request(rq.ShellInput(shell, b"my-secret\r"))
    await live.request(rq.Release("box"))
    assert "length 9" in await run(agent, shell, "echo length ${#TOKEN}; fc -l 1")
    assert "my-secret" not in await public(hub, agent, shell)


async def test_a_program_in_the_foreground_is_not_typed_into(hub, shell, agent, live):
    await live.request(rq.Take("box", private=True))
    # It looks like a prompt in every way but whose it is.
    program = rb"sh -c 'stty -icanon; printf \\033[?2004h$((6*7))$\\040; cat >~/got; : ran-secret'"
    await enter(hub, live, shell, b"cut-secret\x15" + program + b"\r", "42$")
    await enter(hub, live, shell, b"typed\r", "typed")
    await live.request(rq.Release("box"))
    await write(agent, shell, "\x03", r"[$#%] ")
    await agent.ok("compute_shell", op="write", session_id=shell, chars="\x19\x15", exact=True)
    await run(agent, shell, "echo afterwards")
    assert "got <typed>" in await run(agent, shell, 'echo "got <$(cat ~/got)>"')
    assert "afterwards" in await run(agent, shell, "fc -l 1")
    assert "-secret" not in await public(hub, agent, shell)


async def test_a_kept_screen_is_public_but_the_history_is_not(hub, shell, agent, live):
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, b"echo $((6*7)) ran-secret\r", "42 ran-secret")
    await enter(hub, live, shell, b"half-secret", "half-secret")
    await live.request(rq.Release("box", keep_screen=True))
    shown = (await agent.ok("compute_shell", op="peek", session_id=shell, format="screen"))["output"]
    assert "42 ran-secret" in shown
    assert "half-secret" in shown
    assert "jumpseat_" not in shown
    assert "secret" not in await run(agent, shell, "fc -l 1")


@pytest.mark.parametrize("afterwards", [b"", b"echo $((6*7))\r"])
async def test_a_command_that_fails_in_private_leaves_a_marker_and_its_status(
    hub, shell, agent, live, afterwards
):
    await write(agent, shell, "sh -c 'printf Pass%s word:; read x; echo Den''ied; exit 7'\n", "Password:")
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, b"hunter2\r", "Denied")
    if afterwards:
        # A command that is typed ahead runs before the prompt can be asked for the status.
        await eventually(lambda: not screen(hub, shell).rstrip().endswith("Denied"))
        await enter(hub, live, shell, afterwards, "42")
    await live.request(rq.Release("box"))
    output = (await agent.ok("compute_shell", op="read", session_id=shell, wait_ms=0))["output"]
    assert "withheld" in output
    assert "exit status 7." in output
    assert "was 7" in await run(agent, shell, "echo was $?")
    assert "Denied" not in await public(hub, agent, shell)


async def test_a_shell_that_printed_nothing_gets_no_marker_and_no_input(hub, box, agent, live):
    id = await open_shell(agent)
    await write(agent, id, "echo left-$((1+1))", r"left-\$")
    await hub.shells.get(hub.actors.person, id).catch_up()
    await live.request(rq.Take("box", private=True))
    await live.request(rq.Release("box"))
    assert "withheld" not in (await write(agent, id, "\n", "left-2"))["output"]


@ALSO_WITHOUT_PYTHON
async def test_a_password_right_before_hand_back_arrives_and_half_of_one_does_not(hub, box, agent, live):
    id = await open_shell(agent)
    await write(agent, id, "read -sp Pass''word: x; read -s y; echo got ${#x} ${#y}\n", "Password:")
    await live.request(rq.Take("box", private=True))
    await live.request(rq.ShellInput(id, b"hunter2\rhalf"))
    await live.request(rq.Release("box"))
    await write(agent, id, "\n", "got 7 0")


@ALSO_WITHOUT_PYTHON
async def test_a_long_paste_stops_at_hand_back(hub, box, agent, live):
    id = await open_shell(agent)
    await live.request(rq.Take("box", private=True))
    waits = b"echo ready-$((1+1)); until [ -e ~/go ]; do sleep 0.02; done; cat\r"
    await enter(hub, live, id, waits, "ready-2")
    await enter(hub, live, id, b"pasted-secret\r" * 300_000, "pasted-secret")
    await live.request(rq.Release("box"))
    await (await box.target()).write("~/go", b"")
    await write(agent, id, "later\n", "later\nlater")
    assert "pasted-secret" not in await public(hub, agent, id)


async def test_a_long_paste_at_the_prompt_is_cleared_at_hand_back(hub, shell, agent, live):
    await live.request(rq.Take("box", private=True))
    await enter(hub, live, shell, b"echo ", "echo")
    await live.request(rq.ShellInput(shell, PASTE % (b"pasted-secret\r" * 300_000)))
    await live.request(rq.Release("box"))
    await run(agent, shell, "fc -l 1")
    assert "pasted-secret" not in await public(hub, agent, shell)
