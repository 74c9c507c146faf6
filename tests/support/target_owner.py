"""A process that owns one target, as the daemon does, so that it can be another user, isolated or killed.

Each line on its stdin is a shell command in JSON. Each is answered by a line with the command's result.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec

from jumpseat.providers.kinds import AnySpec
from jumpseat.settings import Settings


class Owner:
    """`prefix` is a command that runs the process, and `uid` the user that it becomes."""

    def __init__(self, spec, folder, settings=None, uid=None, prefix=(), env=None):
        plan = msgspec.json.encode([spec, str(folder), settings or Settings(), uid])
        env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), **(env or {})}
        command = [*prefix, sys.executable, "-m", __name__, plan]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)

    def run(self, command):
        """The command's output and errors. `status` and the proxy's `requests` are left on this object."""
        self.process.stdin.write(json.dumps(command).encode() + b"\n")
        self.process.stdin.flush()
        text, self.status, self.requests = json.loads(self.process.stdout.readline())
        return text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()


async def main():
    import concurrent.futures.thread
    import hashlib

    from jumpseat.targets import bubblewrap, container, proxy, shipping
    from support.targets import Person, sh, started

    shape = tuple[AnySpec, str, Settings, int | None]
    spec, folder, settings, uid = msgspec.json.decode(sys.argv[1], type=shape)
    if uid is not None:
        # Loaded first, since that user may not be able to read this Python or this project.
        _ = concurrent.futures.thread, hashlib, bubblewrap, container, proxy, shipping.guest_program()
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    person = Person()
    async with started(spec, Path(folder), person, settings) as target:
        while line := await asyncio.to_thread(sys.stdin.readline):
            person.requests.clear()
            ran = await sh(target, json.loads(line))
            text = (ran.out + ran.err).decode(errors="replace")
            print(json.dumps([text, ran.exit.status, person.requests]), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
