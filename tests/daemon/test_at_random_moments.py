"""A numbered stream of lines, while the daemon is killed or the link is cut again and again."""

import asyncio
import os
import random
import re
import time

import pytest

from jumpseat.protocol import requests as rq
from support.restarts import KINDS, with_box
from support.sshd import cut
from support.waiting import eventually, until

# A daemon takes a second to start, so the suite kills each kind's only a few times.
KILLS = int(os.environ.get("JUMPSEAT_FUZZ_ROUNDS", 5))
CUTS = 100
# It prints until the file `enough` is there, or as many lines as it is told. Colours and wide letters are cut
# anywhere, and the first row stays.
STREAM = r"""
import os, sys, time
os.write(1, b"\x1b[1mheading\x1b[0m\n\x1b[2;40r\x1b[2H" if sys.argv[1] == "fixed" else b"")
number, last = 0, int(sys.argv[2]) if sys.argv[2:] else None
while number != last and (last or not os.path.exists("enough")):
    number += 1
    line = f"\x1b[3{number % 7 + 1}mline {number} 東京\x1b[0m\n".encode()
    os.write(1, line[: number % 23])
    if not last and number % 10 == 0:
        time.sleep(0.005)
    os.write(1, line[number % 23 :])
print("all", number, "printed", flush=True)
if sys.argv[1] != "once":
    input()
"""
MODES = ("plain", "fixed")


def numbers(text):
    return [int(number) for number in re.findall(r"line (\d+) 東京", text)]


def assert_unbroken(text):
    count = int(re.search(r"all (\d+) printed", text)[1])
    found = numbers(text)
    assert next((pair for pair in enumerate(found, 1) if pair[0] != pair[1]), None) is None
    assert len(found) == count and "\ufffd" not in text and "Jumpseat" not in text
    return count


@pytest.mark.timeout(120 + 10 * KILLS)
@pytest.mark.parametrize("kind", KINDS)
def test_kills_lose_nothing_and_double_nothing(cli, request, kind):
    mortal, chance = with_box(cli, request, kind), random.Random(kind)
    mortal.call("compute_write_file", path="stream.py", content=STREAM)

    def start(arguments):
        return mortal.call("compute_shell", op="open", command=f"python3 stream.py {arguments}", wait_ms=0)[
            "session_id"
        ]

    def whole(shell):
        until(lambda: "printed" in mortal.screen(shell), lambda: mortal.screen(shell))
        return mortal.request(rq.GetLines(shell=shell, start=0, count=1)), mortal.screen(shell)

    def last_rows(shell):
        whole(shell)
        oldest = mortal.request(rq.GetLines(shell=shell, start=0, count=1)).start
        pages = (rq.GetLines(shell=shell, start=oldest + at, count=500) for at in range(0, 10_500, 500))
        return [row for page in pages for row in mortal.request(page).rows]

    shells = [start(mode) for mode in MODES]
    for _ in range(KILLS):
        cli.connect().close()
        time.sleep(chance.random() ** 2 * 0.4)  # the moment, which may be in the midst of taking up
        mortal.kill()
    mortal.sh("touch enough")
    for mode, shell in zip(MODES, shells, strict=True):
        rows = last_rows(shell)
        count = assert_unbroken(mortal.recorded(shell))
        assert rows == last_rows(start(f"{mode} {count}"))
    assert "Traceback" not in cli.paths.daemon_log.read_text()


async def test_cuts_lose_nothing_and_double_nothing_either_way(hub, agent, sshd, ssh_spec, configure):
    chance, box = random.Random(21), await hub.computers.add(ssh_spec)
    await configure("default_computer", "box")
    (sshd.home / "stream.py").write_text(STREAM)

    async def start(command):
        opened = await agent.ok("compute_shell", op="open", command=command, wait_ms=0)
        return hub.shells.get(agent.actor, opened["session_id"])

    shell, typed = await start("python3 stream.py plain"), await start("cat > typed")
    command = asyncio.create_task(
        agent.ok("compute_exec", command="python3 stream.py once | tee out", wait_seconds=600)
    )
    writes = []
    for number in range(CUTS):
        await box.reach()
        typed.type(b"%d\r" % number)
        append = agent.ok("compute_exec", command=f"echo {number} >> ran", wait_seconds=600)
        writes.append(asyncio.create_task(append))
        await asyncio.sleep(chance.random() ** 2 * 0.05)
        await cut(hub, sshd)
    await asyncio.gather(*writes)
    await agent.ok("compute_exec", command="touch enough")

    result = await command
    assert result["left_out"] + len(result["stdout"].encode()) > (sshd.home / "out").stat().st_size
    assert result["stdout"].endswith((sshd.home / "out").read_text()[-2000:])
    await eventually(lambda: "printed" in "".join(shell.emulator.text()))
    count = assert_unbroken(shell.transcript.slice(0, shell.transcript.end))
    unbroken = await start(f"python3 stream.py plain {count}")
    await eventually(lambda: unbroken.emulator.screen() == shell.emulator.screen())
    await eventually(lambda: (sshd.home / "typed").read_text().split() == list(map(str, range(CUTS))))
    assert sorted(map(int, (sshd.home / "ran").read_text().split())) == list(range(CUTS))
