"""Files as people have them give the same session as clean ones, and hostile ones are refused."""

import base64
import gzip
import io
import json
import re
import struct
import subprocess
import sys
import zipfile

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, dump, imports
from jumpseat.journal.imports import archive
from jumpseat.journal.recording import Recording
from support.parts import outside, peer
from support.recordings import VERSION_1, png


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


CASTS = {
    "v1": json.dumps(
        {"version": 1, "width": 20, "height": 3, "stdout": [[0.5, "één "], [0.5, "two"]]}, indent=2
    ),
    "v2": lines(
        {"version": 2, "width": 20, "height": 3, "env": {"SHELL": None}}, [0.5, "o", "één "], [1, "o", "two"]
    ),
    "v3": lines({"version": 3, "term": {"cols": 20, "rows": 3}}, [0.5, "o", "één "], [0.5, "o", "two"]),
}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return data.getvalue()


FORMS = {
    "clean": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "one line": lambda text: text.replace("\n", "").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped({"a/rec.cast": text, "__MACOSX/a/._rec.cast": "x"}),
}


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "no-extension").write_bytes(data.encode() if isinstance(data, str) else data)
        notices = imports.convert(tmp_path / "no-extension", tmp_path / "session")
        return Recording(tmp_path / "session"), notices

    return load


def first_line(recording, at=None):
    return dump.screens(recording, at)[0].lines[0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("version", CASTS)
def test_each_version_in_each_form_plays_its_second_event_at_one_second(load, version, form):
    recording, notices = load(FORMS[form](CASTS[version]))
    assert [first_line(recording, at) for at in (0.49, 0.5, 0.99, 1)] == ["", "één", "één", "één two"]
    assert notices == []


def test_unknown_codes_and_comments_keep_time_and_input_is_left_out(load):
    events = [
        [1, "i", "hunter2"],
        [1, "z", {"new": 1}],
        [1, "m", "here"],
        [1, "r", "30x4"],
        [1, "o", "!"],
        [0, "x", "3"],
    ]
    recording, notices = load(CASTS["v3"] + "# a comment\n" + lines(*events))
    assert (first_line(recording, 5.9), first_line(recording, 6), notices) == ("één two", "één two!", [])
    assert [(entry.summary, entry.time - recording.start) for entry in recording.log.values()] == [
        ("here", 4)
    ]
    assert (recording.shells["sh-1"].cols, recording.shells["sh-1"].exit_code) == (30, 3)
    assert not any(b"hunter2" in path.read_bytes() for path in recording.folder.rglob("*.*"))


@pytest.mark.parametrize(
    "data",
    [
        CASTS["v2"] + '[2, "o", "thr',
        (CASTS["v2"] + '[2, "o", "é').encode()[:-1],
        (CASTS["v2"] + '[2, "o", "é').encode("utf-16")[:-1],
        gzip.compress(CASTS["v2"].encode())[:-6],
    ],
    ids=lambda data: f"{len(data)} bytes",
)
def test_what_comes_before_a_torn_end_plays_with_a_notice(load, data):
    recording, notices = load(data)
    assert first_line(recording) == "één two" and len(notices) == 1


HEADER = {"version": 2, "width": 20, "height": 3}
REFUSED = {
    "it is empty": "",
    "holds no JSON": "Some notes.",
    "not text in UTF-8 or UTF-16": b"\x89PNG\r\n\x1a\n\0\0",
    "save it as UTF-8": CASTS["v2"].encode("cp1252"),
    "not a recording": '{"name": "package"}',
    "no header line": lines([0, "o", "x"]),
    "version 4 of its format": lines({**HEADER, "version": 4}),
    "gives no size": lines({"version": 3}),
    "the limit is 2000x1000": lines({**HEADER, "width": 10**9}),
    "line 2 resizes": lines(HEADER, [0, "r", "99999x99999"]),
    "over 10 years": lines(HEADER, [1e300, "o", "x"]),
    "line 4 starts a second recording": CASTS["v2"] * 2,
    "broken or cut short at line": CASTS["v1"][:-20],
    "too deep": "[" * 100_000,
    "lines in a row": gzip.compress(CASTS["v2"].encode() + b"\n" * 10_000_000, 1),
    "zstd": b"\x28\xb5\x2f\xfd....",
    "only one file of a session": '{"format": "jumpseat-session", "version": 1}',
    "version 2 of the jumpseat-session": zipped(
        {"events.jsonl": '{"format":"jumpseat-session","version":2}'}
    ),
    "version 3 of the jumpseat-session": zipped(
        {"events.jsonl": '\ufeff{"format":"jumpseat-session","version":3}'}
    ),
    "no events.jsonl": zipped({"a": "", "b": ""}),
    "damaged or incomplete archive": zipped({"a": "x" * 99})[:-9],
    "other than deflate": zipped({"a": "x"}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(load, cause):
    with pytest.raises(JumpseatError, match=re.escape(cause)):
        load(REFUSED[cause])


def test_a_zip_writes_nothing_but_a_sessions_own_files(load, tmp_path):
    link = zipfile.ZipInfo("s/shells/sh-9/000000000000.cast")
    link.external_attr = 0o120777 << 16
    strays = [
        "s/../../a",
        f"{tmp_path}/b",
        "s/shells/../000000000000.cast",
        "s\\..\\..\\c",
        "s/blobs/../../d",
    ]
    files = {
        "s/events.jsonl": (VERSION_1 / "events.jsonl").read_bytes(),
        link: "/etc/passwd",
        "s/cache/x": "",
    }
    _, notices = load(zipped(files | dict.fromkeys(strays, "x")))
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if not path.is_dir()}
    assert written == {"no-extension", "session/events.jsonl", "session/shells/sh-9/000000000000.cast"}
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    assert len(notices) == len(strays)


def test_a_zip_that_claims_an_absurd_size_is_refused_before_anything_is_written(load, tmp_path):
    data = bytearray(zipped({"events.jsonl": "x"}))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 3 * archive.PLAUSIBLE_SIZE)
    with pytest.raises(JumpseatError, match=r"unpack to 3\.2 GB"):
        load(bytes(data))
    assert not (tmp_path / "session").exists()


def trajectory(picture):
    def event(number, kind, **fields):
        return {
            "event_type": kind,
            "event_id": f"e{number}",
            "timestamp_utc": f"2026-01-02T03:04:0{number}+00:00",
            **fields,
        }

    def call(number, name, **arguments):
        return event(
            number, "tool_call", tool_call={"function_name": name, "arguments": arguments}, role="solver"
        )

    image = {
        "type": "image",
        "data": base64.b64encode(picture).decode(),
        "mimeType": "image/png",
        "meta": None,
    }
    failure = {
        "content": [{"type": "text", "text": "stale_frame: é"}],
        "structuredContent": None,
        "isError": True,
    }
    return [
        call(0, "computer_screenshot"),
        event(1, "tool_call_result", tool_call_event_id="e0", tool_call_result={"content": [image]}),
        call(2, "computer_click", x=500, y=250, space="norm"),
        call(3, "search", query="q"),
        event(4, "tool_call_failed", tool_call_event_id="e3", error="ConnectError: down"),
        event(5, "tool_call_result", tool_call_event_id="e2", tool_call_result=failure),
        event(6, "http_request", method="POST"),
        call(7, "computer_wait"),
    ]


@pytest.mark.parametrize("form", [*FORMS, "array"])
def test_a_trajectory_brings_its_calls_and_screenshots(load, form):
    events = trajectory(png("red"))
    recording, notices = load(
        json.dumps(events, indent=1) if form == "array" else FORMS[form](lines(*events))
    )
    calls = [entry for entry in recording.log.values() if entry.kind == "call"]
    assert [(call.tool, call.actor, call.outcome, call.duration_ms) for call in calls] == [
        ("computer_screenshot", "solver", "ok", 1000),
        ("computer_click", "solver", "error", 3000),
        ("search", "solver", "error", 1000),
        ("computer_wait", "solver", "interrupted", 0),
    ]
    assert (calls[1].error, calls[2].error, notices) == ("stale_frame: é", "ConnectError: down", [])
    frame = recording.state_at(recording.after(calls[1].id)).frames["agentenv"]
    assert (blobs.get(recording.folder, frame.blob), frame.mark.points) == (png("red"), ((32, 10),))


def test_a_failure_that_says_nothing_is_still_a_failure(load):
    recording, _ = load(lines(*trajectory(png("red"))).replace("stale_frame: é", ""))
    assert recording.log["c-2"].outcome == "error"


def test_a_screenshot_of_absurd_dimensions_is_not_shown(load):
    recording, notices = load(lines(*trajectory(b"GIF89a" + struct.pack("<HH", 65535, 65535) + bytes(30))))
    assert not recording.desktops and "too large" in notices[0]


def test_a_file_that_asciinema_records_plays(load, tmp_path):
    command = [peer("asciinema/bin/asciinema"), "rec", "-q", "-c", "echo made-by-$((1+1))", tmp_path / "real"]
    env = {"HOME": str(tmp_path), "LC_ALL": "C.UTF-8", "PATH": "/usr/bin:/bin"}
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    assert first_line(load((tmp_path / "real").read_bytes())[0]) == "made-by-2"


def test_a_public_recording_plays(load):
    recording, notices = load(outside("casts/mitmproxy_replay_requests.cast").read_bytes())
    assert "[tutorial@mitmproxy] $ curl --proxy" in "".join(dump.screens(recording, 30)[0].lines)
    assert notices == []
