"""Mangled sessions and imports open, or are refused with a reason. JUMPSEAT_FUZZ sets how many are tried."""

import contextlib
import gzip
import io
import json
import os
import random
import re
import shutil

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.journal import dump, imports, overview, sessions
from jumpseat.journal.compare import compare, ids
from jumpseat.journal.exports import Options, export, redact
from jumpseat.journal.find import Finder
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import ToolResult
from support.recordings import recording, version_1

ROUNDS = int(os.environ.get("JUMPSEAT_FUZZ", "40"))
VALUES = [
    *rb'0 -1 1e308 1e999 -1e308 NaN 0.5 true null [] {} "" "\ud800" "\u0000" "../x" "c-1" "sh-2"'.split(),
    *b'"e-9" "0x0" "r" "m" "x" {"$blob":1} [{"type":"$structured"}] "9999-12-31T23:59" 253401999999'.split(),
    *(b"9" * digits for digits in (30, 5000)),
    *(b"[" * depth + b"]" * depth for depth in (400, 3000)),
]
_VALUE = re.compile(rb'(?<=[:,\[]) ?(?:"(?:[^"\\\n]|\\.)*"(?!:)|-?[0-9.]+|\{[^{}\n]*\}|\[[^\[\]\n]*\])')
RESULT = {
    "content": [{"type": "image", "data": "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}],
    "isError": False,
}
SAMPLES = [
    [{"version": 1, "width": 9, "height": 3, "stdout": [[0.5, "a"], [1, "\x1b[2Jb"]]}],
    [
        {"version": 2, "width": 9, "height": 3, "timestamp": 1e9},
        [1, "o", "a"],
        [2, "r", "5x2"],
        [3, "m", "b"],
    ],
    [
        {"version": 3, "term": {"cols": 9, "rows": 3}, "title": "t"},
        [1, "o", "a"],
        [1, "r", "5x2"],
        [1, "x", "0"],
    ],
    [
        {
            "event_type": "tool_call",
            "event_id": "1",
            "timestamp_utc": "2026-01-01T00:00:00Z",
            "tool_call": call,
        }
        if call
        else {"event_type": "tool_call_result", "tool_call_event_id": "1", "tool_call_result": RESULT}
        for call in 2
        * [{"function_name": "click", "arguments": {"x": 1, "y": 2, "space": "norm", "norm_scale": 9}}, None]
    ],
]


def mangled(data, chance):
    for _ in range(chance.randint(1, 4)):
        at, how = chance.randrange(len(data) + 1), chance.randrange(8)
        lines = data.splitlines(keepends=True) or [b""]
        if how == 0:
            data = data[:at] + chance.randbytes(chance.randint(1, 4)) + data[at + chance.randint(0, 4) :]
        elif how == 1:
            data = data[:at] + data[at + chance.choice((1, 30, 10**6)) :]
        elif how == 2:
            lines.insert(chance.randrange(len(lines)), chance.choice(lines))
            data = b"".join(lines)
        elif how == 3:
            del lines[chance.randrange(len(lines))]
            data = b"".join(lines)
        elif values := list(_VALUE.finditer(data)):
            found = chance.choice(values)
            data = data[: found.start()] + chance.choice(VALUES) + data[found.end() :]
    return data


def use(folder, chance):
    """Does all that a person can do with a session."""
    sessions.summarize(folder)
    recording = Recording(folder)
    dump.screens(recording, chance.uniform(0, 30))
    axis = overview.Axis(recording, squeeze=True)
    for lane in overview.lanes(recording):
        lane.cell(axis.time(0), axis.time(axis.place(recording.end)))
    for id in recording.log:
        recording.state_at(chance.choice((recording.before, recording.after))(id))
        recording.call(id)
    list(Finder(recording, "e"))
    format = chance.choices(["zip", "cast", "jsonl", "gif"], [8, 4, 4, 1])[0]
    shell = chance.choice([None, *recording.shells])
    start, hide = chance.choice([None, 2.2, 20]), chance.choice([(), ("make",)])
    with contextlib.suppress(JumpseatError):
        export(folder, io.BytesIO(), Options(format, None, shell, start, None, hide, chance.random() < 0.7))


def survives(attempt):
    opened = 0
    for seed in range(ROUNDS):
        try:
            with contextlib.suppress(JumpseatError):
                attempt(random.Random(seed))
                opened += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert opened > ROUNDS // 8, "so few opened that little was tested"


pytestmark = pytest.mark.timeout(240 + ROUNDS)


def test_a_mangled_session(tmp_path):
    def attempt(chance):
        shutil.rmtree(tmp_path)
        folder = version_1(tmp_path)
        files = [folder / "events.jsonl"] * 12 + [folder / "bookmarks.jsonl", *sorted(folder.rglob("*.cast"))]
        for path in chance.sample(files, 3):
            path.write_bytes(mangled(path.read_bytes(), chance))
        use(folder, chance)

    survives(attempt)


def test_a_mangled_import(tmp_path):
    archive = io.BytesIO()
    export(version_1(tmp_path), archive, Options())
    texts = ["".join(json.dumps(value) + "\n" for value in sample).encode() for sample in SAMPLES]

    def attempt(chance):
        data = mangled(chance.choice(texts), chance)
        if chance.random() < 0.2:
            data = mangled(chance.choice([gzip.compress(data, mtime=0), archive.getvalue()]), chance)
        (tmp_path / "file").write_bytes(data)
        with imports.opened(tmp_path / "file") as opened:
            use(opened.folder, chance)

    survives(attempt)


async def answered(root, structured):
    async with recording(root) as session:
        session.computer("dev")
        result = ToolResult([{"type": "text", "text": "Done."}], structured)
        session.finish(session.start("dev", "forwarded"), result=result)
    return Recording(session.folder)


async def test_a_servers_own_field_named_notices_does_not_stop_a_comparison(tmp_path):
    read = await answered(tmp_path, {"notices": 5})
    assert compare(read, read).words == "No difference in 1 call"


def test_each_of_many_controls_of_one_name_has_a_short_place_of_its_own():
    page = " ".join(f'[e{number}] button "Delete"' for number in range(1, 501))
    found = ids.given_out(ToolResult([{"type": "text", "text": page}]))
    assert (len(found), found['button "Delete"'], found['button "Delete" (500)']) == (500, "e1", "e500")


@pytest.mark.parametrize("pattern", ["a{99999999999}", "(?a)(?u)", pytest.param("(" * 2000, id="deep")])
def test_a_pattern_to_ignore_that_cannot_be_compiled_is_refused(tmp_path, pattern):
    read = Recording(version_1(tmp_path))
    with pytest.raises(JumpseatError, match="is not a regular expression"):
        compare(read, read, [pattern])


async def test_what_is_nested_too_deeply_to_be_redacted_is_left_out(tmp_path):
    read = await answered(tmp_path, {"deep": json.loads("[" * 600 + '"hunter2"' + "]" * 600)})
    export(read.folder, out := io.BytesIO(), Options("jsonl", redact=("hunter2",)))
    assert redact.TOO_DEEP.encode() in out.getvalue() and b"hunter2" not in out.getvalue()
