"""Short ways for a test's agent to work in a shell."""

import itertools

_marks = itertools.count(1000)


async def open_shell(agent, **options):
    """The id of a new shell that is ready for a command."""
    id = (await agent.ok("compute_shell", op="open", wait_ms=0, **options))["session_id"]
    await run(agent, id, "true")
    return id


async def write(agent, id, chars, wait_for, **options):
    """The result of a write whose pattern must match."""
    options = {"format": "text", "wait_ms": 60_000, **options}
    result = await agent.ok(
        "compute_shell", op="write", session_id=id, chars=chars, wait_for=wait_for, **options
    )
    assert result["matched"], result
    return result


async def run(agent, id, command, **options):
    """A command's output with its echo, once the next prompt shows: keys that come sooner are typed ahead."""
    mark = next(_marks)
    result = await write(agent, id, f"{command}; echo END-$(({mark}))\n", rf"END-{mark}\n\s*\S", **options)
    return result["output"]


def screen(hub, id):
    """What a person sees in a shell."""
    return "\n".join(hub.shells.get(hub.actors.person, id).emulator.text())


def stored_bytes(paths):
    """Everything in the recordings and in the daemon's own files."""
    files = [*paths.recordings.rglob("*"), *paths.state.glob("*")]
    return b"".join(file.read_bytes() for file in files if file.is_file())
