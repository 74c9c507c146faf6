"""A project folder that a computer named "box" tracks, and ways to change it and to look at it."""

import os
import stat
from pathlib import Path

import pytest
from msgspec.structs import replace

from jumpseat.changes import part
from jumpseat.journal.files import sets
from jumpseat.protocol import changes as rq
from jumpseat.protocol.records import Mount
from support.fixtures import Agent
from support.waiting import PATIENCE


def snapshot(folder):
    """All that is in a folder, read without any of Jumpseat's code."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = (
                os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            )
            found[str(path.relative_to(folder))] = (stat.filemode(mode), content)
    return found


class Project:
    def __init__(self, hub, live, folder):
        self.hub, self.live, self.folder = hub, live, folder
        self.agent = Agent(hub)

    async def add(self, spec, **fields):
        if spec.kind == "sandbox":
            self.shown = "/project"
            fields = {"network": "none", "mounts": (Mount(str(self.folder), self.shown),), **fields}
        else:
            self.shown = str(self.folder)
            fields = {"track": (self.shown,), **fields}
        self.computer = await self.hub.computers.add(replace(spec, **fields))
        await self.sh("true")
        return self

    def __truediv__(self, name):
        return self.folder / name

    def write(self, **files):
        for name, text in files.items():
            (self / name).write_text(text)

    def snapshot(self):
        return snapshot(self.folder)

    @property
    def last_call(self):
        return next(entry for entry in reversed(self.hub.state.log.values()) if entry.kind == "call")

    async def sh(self, command, *, target=None, may_fail=False):
        """Runs a command there as the agent, and returns the call's id."""
        target = target or self.computer.name
        result = await self.agent.call("compute_exec", target=target, command=f"cd {self.shown} && {command}")
        assert may_fail or (not result.is_error and result.structured["exit_code"] == 0), result.content
        return self.last_call.id

    async def recorded(self):
        """Each change so far, as its event and its file."""
        events = await self.live.changes()
        return [
            (event, file) for event in events for file in sets.decode(await self.live.blob(event.blob)).files
        ]

    async def files(self, call):
        """What a call changed, or with None no call, by the path within the project."""
        recorded = await self.recorded()
        own = [file for event, file in recorded if call in (event.calls or [None])]
        return {file.path.removeprefix(f"{self.shown}/"): file for file in own}

    async def changes(self, call):
        return {path: file.change for path, file in (await self.files(call)).items()}

    async def plan(self, call, *, restore=False):
        return await self.live.request(rq.PlanRewind(self._rewind(call, restore)))

    async def undo(self, call, *, force=False, restore=False):
        plan = await self.plan(call, restore=restore)
        done = await self.live.request(rq.DoRewind(self._rewind(call, restore), plan.token, force))
        assert not done.failed
        return done.call

    async def restore(self, call, **options):
        return await self.undo(call, restore=True, **options)

    def lines(self, plan):
        return {line.path.removeprefix(f"{self.shown}/"): (line.action, line.note) for line in plan.lines}

    def notices(self):
        return [entry.summary for entry in self.hub.state.log.values() if entry.kind == "notice"]

    async def stored(self):
        """All the bytes of the recordings, and of every file in the store."""
        await self.live.changes()
        data = [path.read_bytes() for path in self.hub.paths.recordings.rglob("*") if path.is_file()]
        store = self.hub.changes.store
        with store.database.reading() as db:
            hashes = [hash for (hash,) in db.execute("SELECT hash FROM contents")]
        return b"\n".join([*data, *map(store.content, hashes)])

    def _rewind(self, call, restore):
        return rq.Rewind(call, self.computer.name if restore else None)


@pytest.fixture
async def untracked(hub, live, tmp_path_factory, monkeypatch):
    """A `Project` that no computer has yet. However busy the machine, a result waits for its changes."""
    monkeypatch.setattr(part, "AFTER_SECONDS", PATIENCE)
    return Project(hub, live, tmp_path_factory.mktemp("project").resolve())


@pytest.fixture
async def project(untracked, sandbox_spec):
    """An empty one, mounted in a sandbox."""
    return await untracked.add(sandbox_spec)


@pytest.fixture
async def any_project(untracked, spec):
    """An empty one, on each kind of computer in turn."""
    return await untracked.add(spec)
