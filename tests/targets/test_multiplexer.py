"""A guest that sends nonsense, or too much, loses its own computer and nothing else."""

import asyncio
import contextlib
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.errors import JumpseatError
from jumpseat.targets import hosted, multiplexer
from jumpseat.targets.base import Exit, Spawn
from jumpseat.targets.guest import wire
from jumpseat.targets.guest_process import OUTPUT_WINDOW
from support.targets import Person, finish, sh, started

EXAMPLES = int(os.environ.get("JUMPSEAT_FUZZ_EXAMPLES", 200))
# Behaves until its second request, and then writes what its argument evaluates to, again and again.
BAD_GUEST = """
import json, os, sys
from jumpseat.targets.guest.wire import *
parser, facts = Parser(2**32), dict.fromkeys(("home", "workdir", "shell", "command_shell", "python"), "/")
for kind, n, payload in (one for data in iter(lambda: os.read(0, 65536), b"") for one in parser.feed(data)):
    if b"hello" in payload:
        os.write(1, packet(REPLY, n, json.dumps(facts).encode()))
    elif b"spawn" in payload:
        os.write(1, packet(REPLY, n, b"null"))
        process = n
    else:
        while True:
            sys.stdout.buffer.write(eval(sys.argv[1]))
            sys.stdout.flush()
"""


class BadTarget(hosted.HostedTarget):
    noun = "The sandbox"

    def __init__(self, host, *argv):
        super().__init__(host)
        self.argv = argv

    async def _prepare(self):
        return hosted.Launch(argv=self.argv, env={})

    def without_guest(self, ended):
        """In place of `start`. The test then speaks for the guest, through what this returns."""
        self._multiplexer = multiplexer.Multiplexer(ended)
        self._multiplexer.connection_made(Wire())
        return self._multiplexer


@pytest.mark.parametrize(
    ("nonsense", "fault"),
    [
        ("b'Segmentation fault'", "not a packet"),
        ("HEADER.pack(DATA, process, 2**31)", "a packet of 2147483648 bytes"),
        ("packet(DATA, process, bytes(65536))", "more data than it was asked for"),
        ("packet(DATA, 999, b'x')", "not asked for"),
        ("packet(CREDIT, process, COUNT.pack(1))", "a receipt"),
        ("packet(BROKEN, process)", "twice"),
        ("packet(FAILED, n, b'[' * 50000)", "wrong shape"),
    ],
)
async def test_a_bad_guest_is_ended_and_its_neighbour_goes_on(
    local_spec, tmp_path, launchers, nonsense, fault
):
    person = Person()
    target = BadTarget(person, sys.executable, "-c", BAD_GUEST, nonsense)
    async with started(local_spec, tmp_path) as neighbour:
        await target.start()
        process = await target.spawn(Spawn(["sh"], pty=(80, 24)))
        with pytest.raises(JumpseatError, match="outcome is unknown"):
            await target.stat("/")
        ran = await finish(process)
        assert ran.exit == Exit() and len(ran.out) <= OUTPUT_WINDOW
        await target.close()
        assert len(person.losses) == 1 and fault in person.losses[0]
        assert launchers[-1].returncode is not None
        assert (await sh(neighbour, "echo fine")).out == b"fine\n"


async def test_a_launchers_last_words_are_shown_as_text():
    target = BadTarget(Person(), "sh", "-c", r"seq 9999 >&2; printf '\033[2Jno \377room' >&2")
    with pytest.raises(JumpseatError) as caught:
        await target.start()
    assert caught.value.message == "The sandbox could not start: 9999 ␛[2Jno \ufffdroom."


packets = st.tuples(st.integers(wire.REQUEST, wire.RESIZE), st.integers(0, 2**64 - 1), st.binary(max_size=40))


@settings(max_examples=EXAMPLES)
@given(st.lists(packets, max_size=8), st.integers(1, 60))
def test_packets_come_out_as_they_went_in_however_they_are_cut(sent, step):
    data, parser = b"".join(wire.packet(*each) for each in sent), wire.Parser(40)
    assert [got for at in range(0, len(data), step) for got in parser.feed(data[at : at + step])] == sent


class Wire(asyncio.Transport):
    def write(self, data):
        pass

    def is_closing(self):
        return False

    def abort(self):
        pass


payloads = st.one_of(
    st.binary(max_size=4),
    st.sampled_from([b"", b"null", b"[33188, 5, 1.5]", b"[1, 1, NaN]", b"[-1, 1e999, 0]", b"9" * 5000]),
    st.sampled_from([b'["\\ud800"]', b'"\\udce9"', b"\xff\xfe[", b"\0\0\0\1", bytes(200_000)]),
    st.sampled_from(["ENOENT", "errorcode", "\\ud800"]).map(
        lambda name: f'{{"errno": "{name}", "text": "\\u001b[2J\\ud800", "path": null}}'.encode()
    ),
)
# Mostly packets that could be right, so that runs get past the first check.
plausible = st.builds(wire.packet, st.integers(wire.REPLY, wire.BROKEN), st.integers(1, 9), payloads)
steps = st.one_of(plausible, plausible, plausible, st.integers(0, 5), st.binary(max_size=20))


@settings(max_examples=EXAMPLES)
@given(st.booleans(), st.lists(steps, max_size=12))
def test_whatever_a_guest_sends_every_call_ends_in_one_of_the_contracts_ways(spawn_works, script):
    async def use(target):
        process = await target.spawn(Spawn(["sh"]))
        with contextlib.closing(process):
            await process.write(b"input")
            ran = await finish(process)
            assert max(len(ran.out), len(ran.err)) <= 12 * 200_000

    async def run():
        target = BadTarget(Person())
        ended = []
        guest = target.without_guest(ended.append)
        calls = [
            use(target),
            target.stat("a"),
            target.listdir("b"),
            target.read("c", 0, 9),
            target.realpath("d"),
        ]
        tasks = [asyncio.create_task(call) for call in calls]
        for step in [wire.packet(wire.REPLY, 1)] * spawn_works + script:
            await asyncio.sleep(0)
            if isinstance(step, int):
                tasks[step % len(tasks)].cancel()
            else:
                guest.data_received(step)
        guest.connection_lost(None)
        assert len(ended) == 1
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, OSError):
                assert outcome.errno > 0 and "\x1b" not in outcome.strerror
            elif isinstance(outcome, BaseException):
                assert isinstance(outcome, JumpseatError | asyncio.CancelledError), repr(outcome)

    asyncio.run(run())
