"""Transcripts that Jumpseat never saw, as the real clients write them."""

import json
import random

import pytest

from jumpseat import open_recording
from jumpseat.errors import JumpseatError
from jumpseat.journal import imports
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import Tokens
from jumpseat.ui.replay.screen import ReplayScreen
from support import model
from support.seated import seated
from support.transcripts import FIXTURES, JOBS, PROJECT, PROMPT, REASON, make


def opened(path, tmp_path):
    notices = imports.convert(path, tmp_path / "session")
    return Recording(tmp_path / "session"), notices


def stored(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]


def saved(lines, tmp_path):
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return tmp_path / "t.jsonl"


def said(recording):
    return [(e.message_kind, e.summary) for e in recording.log.values() if e.kind == "message"]


@pytest.mark.parametrize("is_fresh", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_it_has_the_words_commands_output_and_edits(name, is_fresh, tmp_path):
    path = make(name, tmp_path / "client") if is_fresh else FIXTURES / f"{name}.jsonl"
    recording, notices = opened(path, tmp_path)
    assert not notices and said(recording) == [
        ("prompt", PROMPT),
        ("thinking", "A test is failing."),
        ("text", f"Let me look. {REASON}"),
        ("text", "The sum is wrong."),
        ("text", "It passes now."),
    ]
    replies = len(JOBS[name][2])
    each = (model.INPUT_TOKENS, model.CACHED_TOKENS, model.OUTPUT_TOKENS)
    assert next(iter(recording.log.values())).tokens == Tokens(*(replies * count for count in each))

    first, *_, last = [entry for entry in recording.log.values() if entry.kind == "call"]
    assert (first.summary, first.exit_code, first.why) == ("python3 t.py", 1, REASON)
    assert recording.call(first.id).result.structured["stdout"].rstrip().endswith("AssertionError")
    assert (last.outcome, last.exit_code) == ("ok", None) and recording.nonzero == {first.id: 1}

    files = {f.path: f for event in recording.changes for f in sets.get(recording.folder, event.blob).files}
    assert files[f"{PROJECT}/t.py"].diff.endswith("-assert 1 + 1 == 3\n+assert 1 + 1 == 2\n")
    assert (files[f"{PROJECT}/notes.txt"].change, files[f"{PROJECT}/notes.txt"].added) == ("added", 1)
    with open_recording(path) as library:
        assert {"$ python3 t.py", "AssertionError", "[exit 1]", "passed-42"} <= {*library.screen()}
        assert next(library.calls()).why == REASON


@pytest.mark.parametrize("name", ["claude", "codex-scripts"])
async def test_a_person_finds_the_failure_and_the_edit(name, paths, tmp_path):
    folder = opened(FIXTURES / f"{name}.jsonl", tmp_path)[0].folder
    async with seated(paths, screen=lambda: ReplayScreen(folder), size=(160, 50)) as seat:
        await seat.see(PROMPT, "1 failed command", "(conversation)")
        await seat.press("e", "enter")
        await seat.see("exit 1: AssertionError", f"says “{REASON}”", "$ python3 t.py")
        await seat.press("escape", "C")
        await seat.see("notes.txt", "t.py")


def test_an_imported_edit_cannot_be_undone_on_a_computer_of_that_name(daemon):
    daemon.run("computer", "add", "claude", "--sandbox", "--network", "none")
    daemon.run("sessions", "import", FIXTURES / "claude.jsonl")
    assert "jumpseat: " in daemon.run("undo", "c-3", "--yes", status=1).stderr


def test_older_codex_has_no_completed_items_and_marks_no_prompt(tmp_path):
    lines = [line for line in stored("codex") if line.get("payload", {}).get("type") != "item_completed"]
    for line in lines:
        line.get("payload", {}).pop("internal_chat_message_metadata_passthrough", None)
    recording, _ = opened(saved(lines, tmp_path), tmp_path)
    assert [text for kind, text in said(recording) if kind == "prompt"] == [PROMPT]
    calls = [entry for entry in recording.log.values() if entry.kind == "call"]
    assert [(call.outcome, call.exit_code) for call in calls] == [("ok", 1), ("ok", None), ("ok", None)]
    assert "+assert 1 + 1 == 2" in recording.call(calls[1].id).arguments["input"]


@pytest.mark.parametrize("spelling", ["1.0", '"1"'])
def test_a_status_that_another_program_has_respelt_still_counts(spelling, tmp_path):
    text = (FIXTURES / "codex.jsonl").read_text().replace('"exit_code": 1', f'"exit_code": {spelling}')
    (tmp_path / "t.jsonl").write_text(text)
    assert spelling in text and opened(tmp_path / "t.jsonl", tmp_path)[0].nonzero == {"c-1": 1}


def test_only_what_a_person_typed_is_a_prompt(tmp_path):
    def user(content, **marks):
        return {"type": "user", "sessionId": "s", "version": "2", "message": {"content": content}, **marks}

    lines = [
        user("A caveat.", isMeta=True),
        user("<command-name>/review</command-name>\n<command-args>the cart</command-args>"),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("A summary of all that.", isCompactSummary=True),
        user("A subagent has ended.", promptSource="system"),
        user([{"type": "text", "text": "<system-reminder>x"}, {"type": "text", "text": "And this?"}]),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also that."}},
    ]
    recording, _ = opened(saved(lines, tmp_path), tmp_path)
    assert [text for _, text in said(recording)] == ["/review the cart", "And this?", "Also that."]


def test_output_stays_text_and_a_torn_end_costs_only_itself(tmp_path):
    text = (FIXTURES / "claude.jsonl").read_text().replace("passed-42", r"\u001b]0;x\u0007\u001b[2J\ud83d")
    (path := tmp_path / "t.jsonl").write_text(text[: text.index("It passes now.")])
    with open_recording(path) as library:
        assert "␛]0;x␇␛[2J\ufffd" in library.screen() and "AssertionError" in library.screen()
        assert "torn" in library.notices[0]


def test_one_with_nothing_in_it_is_refused(tmp_path):
    with pytest.raises(JumpseatError, match="no prompt, reply or call"):
        opened(saved(stored("codex")[:1], tmp_path), tmp_path)


@pytest.mark.parametrize("name", JOBS)
def test_any_value_in_any_place_costs_only_its_line(name, tmp_path):
    chance, odd = (
        random.Random(18),
        [None, -1, 1e300, 2**70, True, "", "\ud800", [], [None, {}], {"type": []}],
    )

    def spoilt(value):
        if chance.random() < 0.06:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: spoilt(inner) for key, inner in value.items()}
        return [spoilt(inner) for inner in value] if isinstance(value, list) else value

    lines = stored(name)
    recording, _ = opened(saved([*lines, *(spoilt(line) for line in lines * 60)], tmp_path), tmp_path)
    assert said(recording)[0] == ("prompt", PROMPT) and not recording.notices
    assert all(recording.call(id).entry.id == id for id in list(recording.log)[:300])
