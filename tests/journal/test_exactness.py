"""A replay shows the screens that were shown live, however a moment is reached."""

import asyncio
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.journal import index, indexer, player
from jumpseat.journal.source import ReplaySource
from jumpseat.protocol import requests as rq
from support.recordings import START, recording
from support.waiting import eventually

SEQUENCES = "[31;1m [0m [48;2;1;2;3m [2J [3J [K [H [3;5H [2L [?1049h [?1049l [2;4r [r 7 8 M (0lqk [?25l ["
PIECES = [
    *("text ", "a line that is long enough to wrap around\r\n", "\r\n", "\r", "\b", "\t"),
    *("漢字", "e\u0301", "🙂", "\x1b]2;title\x07", "\x1b", "3", "2m"),
    *("\x1b" + sequence for sequence in SEQUENCES.split()),
    "".join(f"{number}\r\n" for number in range(150)),
]
SHELLS = ("sh-1", "sh-2")
shells = st.sampled_from(SHELLS)
outputs = st.tuples(
    st.just("output"), shells, st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
)
actions = st.one_of(
    outputs,
    outputs.map(tuple),
    st.tuples(st.just("resize"), shells, st.integers(2, 50), st.integers(1, 12)),
    st.tuples(st.just("wait"), st.sampled_from([0.001, 0.1, 3.0])),
    st.just(("call",)),
)


class Pane:
    """Puts a screen together from updates, as the interface does."""

    def __init__(self, source, shell):
        self.rows, self.last = {}, None
        source.watch_shell(shell, self.update)

    def update(self, update):
        self.rows, self.last = self.rows | update.changed, update

    def picture(self):
        last = self.last
        rows = [self.rows[y] for y in range(last.rows)]
        return last.cols, rows, last.cursor, last.cursor_visible, last.modes, last.title


def picture(emulator):
    return (
        emulator.cols,
        emulator.screen(),
        emulator.cursor,
        emulator.cursor_visible,
        emulator.modes,
        emulator.title,
    )


async def record(root, steps):
    """The session's folder, and what was live at each time and at each call's two ends."""
    at_time, at_call, running = [], [], None
    async with recording(root) as script:

        def live():
            return [(picture(e), e.lines(e.oldest, 1000).rows) for e in script.emulators.values()]

        for shell in SHELLS:
            script.shell(shell, "box")
        for name, *arguments in [*steps, ("wait", 1)]:
            if name == "wait":
                at_time += [(script.now, live()), (script.now + arguments[0] / 2, live())]
            if name != "call":
                getattr(script, name)(*arguments)
            elif running is None:
                running = script.start("box")
                at_call.append(("before", running, live()))
            else:
                script.finish(running)
                at_call.append(("after", running, live()))
                running = None
        script.computer("last")
    return script.folder, at_time, at_call


async def check(steps, order, root):
    folder, at_time, at_call = await record(root, steps)
    source = await ReplaySource.open(folder)
    panes = [Pane(source, shell) for shell in SHELLS]

    async def shows(expected):
        await source.settled()
        assert [pane.picture() for pane in panes] == [screen for screen, _ in expected]
        for shell, (_, lines) in zip(SHELLS, expected, strict=True):
            assert (await source.lines(shell, 0, 100_000)).rows == lines

    moments = [(source.recording.at(time), live) for time, live in at_time]
    moments += [(getattr(source.recording, side)(id), live) for side, id, live in at_call]
    for indexed in (False, True):
        if indexed:
            await source.start_indexing()
        source.seek(source.recording.at(START))
        for time, live in at_time:
            source.advance(time)
            await shows(live)
        order.shuffle(moments)
        for moment, live in moments:
            source.seek(moment)
            await shows(live)
    await source.close()


@settings(max_examples=25)
@given(
    st.lists(actions, min_size=8, max_size=30), st.randoms(use_true_random=True), st.sampled_from([0, 1e9])
)
def test_playing_and_seeking_show_what_was_live(steps, order, scrollback_spacing):
    with (
        tempfile.TemporaryDirectory() as root,
        mock.patch.multiple(indexer, SCREEN_SPACING=0, SCROLLBACK_SPACING=scrollback_spacing),
        mock.patch.object(player, "JOINED_CHARACTERS", 100),
    ):
        asyncio.run(check(steps, order, Path(root)))


async def test_a_real_shell_replays_as_it_was_through_a_takeover_and_a_private_one(hub, local, agent, live):
    opened = await agent.ok("compute_shell", op="open", command="bash --norc", wait_for=r"[$#] $")
    shell = opened["session_id"]
    watched, seen = Pane(live, shell), {}

    async def run(command, number):
        # The prompt says "done", since bash prints nothing after it, not even a change of mode.
        ending, chars = f"done-{number}", f"{command}; PS1=done-$(({number}))\n"
        await agent.ok("compute_shell", op="write", session_id=shell, chars=chars, wait_for=ending)
        await eventually(lambda: watched.last and ending in "".join(row.text for row in watched.picture()[1]))
        id = next(entry.id for entry in reversed(hub.state.log.values()) if entry.kind == "call")
        await agent.ok("compute_shell", op="read", session_id=shell, wait_ms=0)
        seen[id] = watched.picture()

    await run(r"seq 500; printf '\033[35m'", 1)
    await live.request(rq.Take("box"))
    await live.request(rq.ResizeShell(shell, 50, 10))
    await live.request(rq.Release("box"))
    await run("echo resized", 2)
    await live.request(rq.Take("box", private=True))
    await live.request(rq.ShellInput(shell, b"printf %s hunter$((1+1))\n"))
    await eventually(lambda: "hunter2" in "".join(row.text for row in watched.picture()[1]))
    await live.request(rq.Release("box"))
    await run("echo public", 3)
    await hub.bus.journal.flush()

    source = await ReplaySource.open(hub.bus.journal.folder)
    pane = Pane(source, shell)
    for id, expected in reversed(seen.items()):
        source.seek(source.recording.after(id))
        await source.settled()
        assert pane.picture() == expected
    private = next(hold for hold in source.recording.holds if hold.private)
    assert source.recording.gap_at((private.start + private.end) / 2, "box", shell) == "private takeover"
    assert not [
        path
        for path in hub.bus.journal.folder.rglob("*")
        if path.is_file() and b"hunter" in path.read_bytes()
    ]
    await source.close()


async def test_a_large_session_is_indexed_by_another_process_and_only_once(tmp_path):
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        for number in range(300):
            script.wait(1)
            script.output("sh-1", f"\x1b[H\x1b[31m{number}\x1b[K" * 60)
    assert sum(path.stat().st_size for path in script.folder.rglob("*.cast")) > index.IN_THREAD_BYTES
    source = await ReplaySource.open(script.folder)
    progress = []
    source.on_transport(lambda: progress.append(source.index.progress))
    await source.start_indexing()
    assert (progress[0], progress[-1], source.recording.notices) == (0, None, [])
    assert source.recording.end == script.now
    await source.close()

    again = await ReplaySource.open(script.folder)
    assert again.index.progress is None
    reach = again.recording.reach("sh-1", again.recording.since_start(250))
    assert indexer.keyframes_of(again.index.cache, "sh-1", again.recording.casts("sh-1")).latest(
        reach, whole=False
    )
    assert again.index.player("sh-1", whole=False).go(reach).text()[0] == "249"


async def test_an_index_is_not_trusted_once_it_or_the_recording_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "SCREEN_SPACING", 0)
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        script.output("sh-1", "first")

    async def last_screen():
        source = await ReplaySource.open(script.folder)
        pane = Pane(source, "sh-1")
        await source.start_indexing()
        source.seek(source.recording.since_start(None))
        await source.settled()
        await source.close()
        return pane.rows[0].text

    assert await last_screen() == "first"
    (cast,), (keyframes,) = script.folder.rglob("*.cast"), script.folder.rglob("*.keyframes")
    cast.write_bytes(cast.read_bytes().replace(b"first", b"other"))
    assert await last_screen() == "other"
    keyframes.write_bytes(keyframes.read_bytes()[:-20] + bytes(20))
    assert await last_screen() == "other"


async def test_playing_skips_idle_time_and_stops_at_the_end(tmp_path):
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        script.wait(86400)
        script.output("sh-1", "a day later")
        script.wait(86400)
        script.start("box")
    source = await ReplaySource.open(script.folder)
    pane, shown = Pane(source, "sh-1"), []
    source.on_transport(lambda: shown.append((source.now(), pane.last and pane.rows[0].text)))
    await source.start_indexing()
    source.speed = 4
    source.play()
    await eventually(lambda: not source.playing)
    assert source.now() == script.now
    assert any(text == "a day later" and now < START + 86410 for now, text in shown)
    await source.close()
