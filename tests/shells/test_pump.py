"""The pump hands over all output, in turns that leave the event loop room for other work."""

import asyncio

from jumpseat.shells import pump
from jumpseat.targets.inbox import Inbox
from jumpseat.terminal.emulator import Emulator


async def pumped(data, show, *, others_are_waiting=False):
    async def drained():
        pass

    inbox = Inbox()
    inbox.feed(data)
    inbox.end()
    await pump.pump(inbox, show, drained, lambda: others_are_waiting)


async def test_characters_survive_the_edges_of_batches_and_bad_bytes_are_replaced():
    shown = []

    def show(text):
        shown.append(text[:5000])
        return len(shown[-1])

    await pumped("字".encode() * 100_000 + b"\xff\xe5\xad", show)
    assert "".join(shown) == "字" * 100_000 + "\ufffd\ufffd"


async def test_other_tasks_run_in_the_middle_of_a_costly_batch(monkeypatch):
    monkeypatch.setattr(pump, "TURN_SECONDS", 0)
    emulator, answers, seen_midway = Emulator(80, 24), [], set()

    def show(text):
        taken, answer = pump.feed_for_a_turn(emulator, text)
        answers.append(answer)
        return taken

    task = asyncio.create_task(pumped(b"x\x1b[2J\x1b[H\x1b[5n" * 2000, show, others_are_waiting=True))
    while not task.done():
        seen_midway.add(emulator.top)
        await asyncio.sleep(0)
    assert len(seen_midway) > 5
    assert "".join(answers) == "\x1b[0n" * 2000
