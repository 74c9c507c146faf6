"""Records made-up sessions through the real journal, on a clock that the test moves."""

import contextlib
import io
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from msgspec.structs import replace

from jumpseat.core.results import json_result
from jumpseat.journal import blobs, reader, recorder, texts
from jumpseat.journal.source import ReplaySource
from jumpseat.journal.writer import Journal
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ComputerInfo, ShellInfo
from jumpseat.terminal.emulator import Emulator

START = 1_750_000_000.0
VERSION_1 = Path(__file__).parents[1] / "journal" / "fixtures" / "version-1"


def version_1(folder):
    """A copy of the stored session, since opening one writes a cache into it."""
    return Path(shutil.copytree(VERSION_1, folder / "20250615-150640-0001"))


def png(colour, size=(64, 40)):
    from PIL import Image

    data = io.BytesIO()
    Image.new("RGB", size, colour).save(data, "PNG")
    return data.getvalue()


class Script:
    """Does what the daemon does: numbers events, and feeds each shell's emulator before its recorder."""

    def __init__(self, journal, problems):
        self.journal, self.folder, self.problems = journal, journal.folder, problems
        self.micros = int(START * 1e6)
        self.emulators, self.recorders, self.shells = {}, {}, {}
        self.seq = self.calls = 0

    @property
    def now(self):
        return self.micros / 1e6

    def wait(self, seconds):
        self.micros += round(seconds * 1e6)

    def event(self, event):
        self.seq += 1
        self.journal.record(replace(event, seq=self.seq, time=self.now))

    def computer(self, name, **fields):
        self.event(
            ev.ComputerChanged(ComputerInfo(name, "sandbox", f"{name}_", "sandbox", "ready", **fields))
        )

    def shell(self, id, computer, cols=40, rows=6, scrollback=200):
        emulator = self.emulators[id] = Emulator(cols, rows, scrollback=scrollback)
        self.recorders[id] = self.journal.shell(
            id, cols, rows, title="bash", scrollback=scrollback, repaint=emulator.repaint
        )
        self.change(id, ShellInfo(id, computer, "bash", "agent", cols, rows))

    def change(self, id, info=None, **fields):
        self.shells[id] = info or replace(self.shells[id], **fields)
        self.event(ev.ShellChanged(self.shells[id]))

    def output(self, id, text):
        self.emulators[id].feed(text)
        self.recorders[id].output(text)

    def resize(self, id, cols, rows):
        self.emulators[id].resize(cols, rows)
        self.recorders[id].resize(cols, rows)
        self.change(id, cols=cols, rows=rows)

    def start(self, computer, tool="compute_exec", summary="", **arguments):
        self.calls += 1
        id = f"c-{self.calls}"
        self.event(
            ev.CallStarted(id, computer, f"{computer}_{tool}", tool, "agent", "agent", summary, arguments)
        )
        return id

    def finish(self, id, outcome="ok", error=None, result=None, **data):
        result = result or json_result(data)
        self.event(ev.CallFinished(id, outcome, 5.0, error, result, exit_code=data.get("exit_code") or None))

    async def frame(self, computer, colour, text=None, **fields):
        blob = await self.journal.put_blob(png(colour))
        if text is not None:
            fields["text"] = await self.journal.put_blob(
                text if isinstance(text, bytes) else texts.encode(text)
            )
        self.event(ev.FrameRecorded(computer, blob, 64, 40, **fields))
        return blob


@contextlib.asynccontextmanager
async def recording(root, cap=256 << 20):
    """A session under `root` that has begun, and is over when the block ends."""
    problems = []
    script = Script(await Journal.open(root, shell_cap=cap, on_problem=problems.append), problems)
    with mock.patch.object(recorder, "clock", SimpleNamespace(now_ns=lambda: script.micros * 1000)):
        script.event(ev.SessionStarted(script.journal.session))
        try:
            yield script
        finally:
            await script.journal.close()


async def pane_after(journal, computer, *calls):
    """The frame that a replay's desktop pane gets at the end of each call."""
    await journal.flush()
    source, frames, shown = await ReplaySource.open(journal.folder), [], []
    source.watch_desktop(computer, frames.append)
    for id in calls:
        source.seek(source.recording.after(id))
        await source.settled()
        shown.append(frames[-1])
    await source.close()
    return shown


def read_events(folder, on_notice=None):
    """Every event of a session, with whole arguments and results."""
    return (blobs.unpack(folder, event) for _, event in reader.scan(folder, on_notice))
