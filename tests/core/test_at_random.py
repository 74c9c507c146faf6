"""A person's acts, fired at random against calls in flight on all three kinds of computer.

The seed fixes what each actor chooses, though not how their steps interleave. For a longer run:
JUMPSEAT_FUZZ_ROUNDS=40 .venv/bin/pytest tests/core/test_at_random.py
"""

import asyncio
import contextlib
import itertools
import logging
import os
import random
import re
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

import jumpseat
from jumpseat import settings_file
from jumpseat.client.live import LiveSource
from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Mount
from jumpseat.providers.ssh import SshSpec
from jumpseat.settings import Rule
from support.fixtures import Agent
from support.shells import stored_bytes
from support.waiting import eventually

ROUNDS = int(os.environ.get("JUMPSEAT_FUZZ_ROUNDS", 1))
LIVES = 3  # of the daemon in a round
ACTS = 14  # of the person in a life
LARGEST = 300_000  # bytes of a write
NAMES = ("near", "far", "boxed")
SECRET = re.compile(rb"PRIVATE-\d+")


class Story:
    """One round: what is known across the daemon's lives."""

    def __init__(self, seed, folder, link):
        self.seed, self.folder, self.link = seed, folder, link
        self.numbers = itertools.count(1)
        self.heard = []  # every result that an agent got
        self.must_exist, self.must_not_exist = set(), set()
        self.done = Counter()

    def files(self, name):
        """What writes and edits have left there, without a write's own temporary file."""
        return {path.name: path.read_bytes() for path in (self.folder / name).glob("file-*")}


class Worker:
    """An agent that keeps calling on one computer."""

    def __init__(self, story, hub, name, dice):
        self.story, self.hub, self.name, self.dice = story, hub, name, dice
        self.agent, self.shell = Agent(hub, f"on-{name}"), None
        self.operations, self.notices = [], []

    async def work(self):
        acts = [self.write, self.write, self.edit, self.command, self.type, self.look, self.give_up]
        while self.hub.paths.control_socket.exists():  # No agent can call once the sockets have closed.
            await self.dice.choice(acts)()
            await asyncio.sleep(self.dice.random() * 0.03)

    async def call(self, tool, **arguments):
        result = await self.agent.call(f"{self.name}_{tool}", **arguments)
        self.story.heard.append(result)
        said = result.structured or {}
        self.notices += said.get("notices", [])
        if said.get("status") == "running":
            self.operations.append(said["operation_id"])
        return said | {"failed": result.is_error}

    def new_path(self, kind):
        return self.story.folder / self.name / f"{kind}-{next(self.story.numbers)}"

    async def changing(self, path, tool, /, **arguments):
        """A call that would make `path`, and whose answer must be true."""
        said = await self.call(tool, **arguments)
        if said.get("code") in ("permission_denied", "input_busy") and "part done" not in said["message"]:
            self.story.must_not_exist.add(path)
        elif not said["failed"] and ("bytes" in said or said.get("success")):
            self.story.must_exist.add(path)

    async def write(self):
        path = self.new_path("file")
        content = "one\n" + "x\n" * self.dice.choice([0, 0, 50_000])
        await self.changing(path, "compute_write_file", path=str(path), content=content)

    async def edit(self):
        if made := sorted(path for path in self.story.must_exist if path.match(f"{self.name}/file-*")):
            path = str(self.dice.choice(made))
            await self.call("compute_edit", path=path, old_string="one\n", new_string="two\none\n")

    async def command(self):
        path, wait = self.new_path("touched"), self.dice.choice([0, 30])
        await self.changing(path, "compute_exec", command=f"sleep 0.02; touch {path}", wait_seconds=wait)

    async def give_up(self):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.dice.random() * 0.01):
                await self.call("compute_write_file", path=str(self.new_path("file")), content="x" * LARGEST)

    async def type(self):
        if self.shell is None:
            self.shell = (await self.call("compute_shell", op="open", wait_ms=0)).get("session_id")
            return
        keys = self.dice.choice(["echo public\n", "\x1b[A\x1b[A\x15", "\x0c", "history\n"])
        said = await self.call("compute_shell", op="write", session_id=self.shell, chars=keys, wait_ms=20)
        if said.get("code") == "invalid_argument":
            self.shell = None

    async def look(self):
        if self.shell is not None:
            format = self.dice.choice(["raw", "screen"])
            await self.call("compute_shell", op="peek", session_id=self.shell, format=format)


class Person:
    def __init__(self, story, hub, live, dice):
        self.story, self.hub, self.live, self.dice = story, hub, live, dice
        self.latecomer = Agent(hub, "latecomer")

    async def act(self):
        acts = [self.take_over, self.take_over, self.go_private, self.go_private, self.pause, self.reset]
        await asyncio.sleep(self.dice.random() * 0.15)
        act = self.dice.choice(acts)
        await act(self.dice.choice(NAMES))
        self.story.done[act.__name__] += 1

    async def decide(self):
        while True:
            await self.hub.bus.until(lambda: self.hub.state.approvals)
            id = self.dice.choice(list(self.hub.state.approvals))
            with contextlib.suppress(JumpseatError):  # Its actor gave up.
                await self.live.request(rq.Decide(id, approve=self.dice.random() < 0.7))
            await asyncio.sleep(self.dice.random() * 0.02)

    async def across_a_stall(self, *requests):
        """Makes the requests while the link to the ssh computer holds traffic back for a moment."""
        self.story.link.stall(*self.dice.choice([["up"], ["down"], ["up", "down"]]))
        await asyncio.sleep(self.dice.random() * 0.05)
        asyncio.get_running_loop().call_later(self.dice.random() * 0.1, self.story.link.resume)
        for request in requests:
            await self.live.request(request)

    async def outlast_changes(self, name):
        """An agent's new write is refused, and any that was on its way lands before one that starts now."""
        path = str(self.story.folder / name / "last")
        refusal = await self.latecomer.error(f"{name}_compute_write_file", path=path, content="")
        assert refusal["code"] == "input_busy"
        await (await self.hub.computers.get(name).target()).write(path, b"x" * LARGEST)

    async def nothing_changes(self, *names):
        before = [self.story.files(name) for name in names]
        await asyncio.gather(*map(self.outlast_changes, names))
        assert [self.story.files(name) for name in names] == before, "A change landed during a takeover."

    async def take_over(self, name):
        await self.across_a_stall(rq.Take(name))
        await self.nothing_changes(name)
        await self.live.request(rq.Release(name))

    async def pause(self, name):
        await self.across_a_stall(rq.Take(name), rq.PauseAll(True), rq.Release(name))
        await self.nothing_changes(*NAMES)
        await self.live.request(rq.PauseAll(False))

    async def go_private(self, name):
        await self.across_a_stall(rq.Take(name, private=True))
        await self.nothing_changes(name)
        for shell in [shell for shell in self.hub.shells.of(self.hub.computers.get(name)) if shell.is_alive]:
            secret, printed = f"PRIVATE-{next(self.story.numbers)}", self.story.folder / name / "printed"
            printed.unlink(missing_ok=True)
            noise = self.dice.choice(["true", "seq 20000"])
            line = f"\x15{noise}; echo {secret}; touch {printed}\r" + self.dice.choice(["", f"half {secret}"])
            await self.live.request(rq.ShellInput(shell.info.id, line.encode()))
            await eventually(printed.exists, lambda shell=shell: "\n".join(shell.emulator.text()))
            self.story.done["secret"] += 1
        await self.across_a_stall(rq.Release(name))

    async def reset(self, name):
        await self.live.request(rq.ChangeComputer(name, "reset"))


async def one_life(story, paths, specs, life):
    def dice(actor):
        return random.Random(f"{story.seed} {life} {actor}")

    async with serving(paths) as hub:
        for spec in specs if life == 0 else ():
            await hub.computers.add(spec)
        live = LiveSource(paths)
        await live.open()
        workers = [Worker(story, hub, name, dice(f"{name} {n}")) for name in NAMES for n in range(2)]
        busy = [asyncio.create_task(worker.work()) for worker in workers]
        deciding = asyncio.create_task(Person(story, hub, live, dice("judge")).decide())
        try:
            person = Person(story, hub, live, dice("person"))
            for _ in range(ACTS):
                await person.act()
                assert len(msgspec.json.encode(await live.request(rq.GetState()))) < 1_000_000
            assert not any(task.done() for task in (*busy, deciding)), [*busy, deciding]
            if life == LIVES - 1:
                await each_late_result_came_once(hub, workers, busy)
        except BaseException:
            for task in busy:
                task.cancel()
            raise
        finally:
            deciding.cancel()
            story.link.resume()
            await live.close()
        session = hub.state.session
    # The daemon stopped under calls in flight.
    for task in busy:
        task.cancel()
    await asyncio.wait(busy)
    return session


async def each_late_result_came_once(hub, workers, busy):
    for task in busy:
        task.cancel()
    await asyncio.wait(busy)
    await eventually(lambda: not hub.pipeline._asked, lambda: hub.state.in_flight)
    for worker in workers:
        while more := await worker.agent.notices():
            worker.notices += more
        finished = re.findall(r"Operation (\S+) \(\w+\) has finished", "\n".join(worker.notices))
        assert sorted(finished) == sorted(worker.operations)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_the_promises_hold(seed, paths, local_spec, sandbox_spec, sshd, link, tmp_path, caplog):
    story = Story(seed, tmp_path, link)
    for name in NAMES:
        (tmp_path / name).mkdir()
    config = sshd.client_config(sshd.folder, Port=link.port)
    (sshd.folder / "known_hosts").write_text(f"[127.0.0.1]:{link.port} {sshd.host_key}\n")
    mount = Mount(str(tmp_path / "boxed"), str(tmp_path / "boxed"))
    specs = [
        replace(local_spec, name="near", prefix="near_"),
        SshSpec(name="far", prefix="far_", ssh="box", ssh_config=str(config)),
        replace(sandbox_spec, name="boxed", prefix="boxed_", network="none", mounts=(mount,)),
    ]
    settings_file.set_value(paths, "approval_wait_seconds", 0.01)
    settings_file.add_rule(paths, Rule("ask", "compute_write_file", path="*[05]"))

    sessions = [await one_life(story, paths, specs, life) for life in range(LIVES)]

    assert story.done["secret"] and story.must_exist and story.must_not_exist, story.done
    assert not SECRET.findall(msgspec.json.encode(story.heard) + stored_bytes(paths))
    assert [path for path in story.must_exist if not path.exists()] == []
    assert [path for path in story.must_not_exist if path.exists()] == []
    for session in sessions:
        with jumpseat.open_recording(paths.recordings / session) as recording:
            outcomes = Counter(call.outcome for call in recording.calls() if not call.ending)
        assert outcomes["ok"] and outcomes.keys() <= {"ok", "error", "refused", "cancelled"}
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
