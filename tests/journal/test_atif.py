"""Sessions as ATIF trajectories, checked by that format's validator, and trajectories as sessions."""

import json

import atif
import pytest

import jumpseat
from jumpseat.core.results import image_result
from jumpseat.journal import imports
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Message, RunInfo, Tokens
from support.recordings import png, recording, version_1


@pytest.fixture
async def session(tmp_path):
    async with recording(tmp_path) as script:

        def say(kind, text, **more):
            script.wait(1)
            script.event(ev.Said(Message(kind, text, **{"id": text, "actor": "agent", **more})))

        script.computer("dev")
        say("prompt", "Fix it, with key-12345.", actor="person")
        say("thinking", "First look.")
        say("text", "I will look.")
        both = [script.start("dev", summary=command, command=command) for command in ("ls", "pwd")]
        script.wait(1)
        for id in both:
            script.finish(id, stdout="out\n", exit_code=0)
        script.finish(
            script.start("dev", "compute_view"), result=image_result("A picture", png("red"), "image/png")
        )
        script.wait(1)
        script.event(ev.CallStarted("h-1", "dev", "network", "", "proxy", "agent", "example.test:443"))
        script.finish(
            script.start("dev", summary="nope", command="nope"), "refused", "permission_denied: No."
        )
        script.event(ev.RunChanged(RunInfo("run-1", "dev", "codex", "agent")))
        say("text", "A subagent speaks.", run="run-1", actor="codex")
        say("text", "Done.")
        script.event(ev.TokensUsed("", Tokens(100, 40, 7)))
    return script.folder


def exported(cli, source, path, *flags):
    cli.run("export", source, "--format", "atif", "-o", path, *flags)
    return atif.Trajectory.model_validate_json(path.read_text())


def test_an_export_is_valid_and_has_each_turn_as_a_step(cli, session, tmp_path):
    found = exported(cli, session, tmp_path / "run.json", "--redact", "key-12345")
    shape = [
        (step.source, step.message, [call.function_name for call in step.tool_calls or ()])
        for step in found.steps
    ]
    assert shape == [
        ("user", "Fix it, with *********.", []),
        ("agent", "I will look.", ["dev_compute_exec"] * 2),
        ("agent", "", ["dev_compute_view"]),
        ("agent", "", ["dev_compute_exec"]),
        ("agent", "Done.", []),
    ]
    assert (found.schema_version, found.steps[1].reasoning_content) == ("ATIF-v1.8", "First look.")
    assert json.loads(found.steps[1].observation.results[1].content)["stdout"] == "out\n"
    assert (tmp_path / found.steps[2].observation.results[0].content[1].source.path).read_bytes() == png(
        "red"
    )
    assert found.subagent_trajectories[0].steps[0].message == "A subagent speaks."
    assert (found.final_metrics.total_prompt_tokens, found.final_metrics.total_cached_tokens) == (100, 40)
    piped = cli.run("export", session, "--format", "atif", "-o", "-")
    assert atif.Trajectory.model_validate_json(piped.stdout) and "Left out 1 picture" in piped.stderr


def test_a_released_recording_and_an_empty_one_are_valid(cli, tmp_path):
    assert any(step.tool_calls for step in exported(cli, version_1(tmp_path), tmp_path / "old.json").steps)
    cli.run("sessions", "new")
    assert len(exported(cli, "latest", tmp_path / "empty.json").steps) == 1


def test_an_export_comes_back_with_its_calls_words_and_pictures(cli, session, tmp_path):
    exported(cli, session, path := tmp_path / "run.json")
    with jumpseat.open_recording(path) as back:
        calls = list(back.calls())
    assert [(call.tool, call.outcome) for call in calls][-2:] == [
        ("dev_compute_view", "ok"),
        ("dev_compute_exec", "refused"),
    ]
    assert (calls[0].why, calls[0].result.data["stdout"]) == ("I will look.", "out\n")
    assert calls[2].result.images[0].data == png("red")
    assert cli.run("diff", session, path).stdout == "No difference in 4 calls.\n"


def foreign(*steps, **more):
    numbered = [{"step_id": number, "message": "", **step} for number, step in enumerate(steps, 1)]
    return {
        "schema_version": "ATIF-v1.6",
        "agent": {"name": "terminus", "version": "2"},
        "steps": numbered,
        **more,
    }


def test_another_programs_trajectory_opens_and_reads_no_picture_outside_its_folder(tmp_path):
    (folder := tmp_path / "trial").mkdir()
    (tmp_path / "private.png").write_bytes(png("blue"))
    (folder / "link.png").symlink_to(tmp_path / "private.png")
    pictures = [
        {"type": "image", "source": {"media_type": "image/png", "path": path}}
        for path in ("../private.png", "link.png")
    ]
    acting = {
        "source": "agent",
        "message": [{"type": "text", "text": "Listing."}],
        "tool_calls": [
            {"tool_call_id": "a", "function_name": "bash_command", "arguments": {"keystrokes": "ls\n"}}
        ],
        "observation": {"results": [{"content": [{"type": "text", "text": "a.txt"}, *pictures]}]},
        "metrics": {"prompt_tokens": 5, "completion_tokens": 2},
    }
    document = foreign({"source": "user", "message": "Look."}, acting)
    atif.Trajectory.model_validate(document)
    document["steps"].append({"source": 5})
    (path := folder / "trajectory.json").write_text(json.dumps(document, indent=2), "utf-8-sig")
    with imports.opened(path) as opened:
        read = Recording(opened.folder)
        prompt, words, call = read.log.values()
        assert (prompt.summary, prompt.tokens, call.why, call.led_by) == (
            "Look.",
            Tokens(5, 0, 2),
            "Listing.",
            words.id,
        )
        assert [block["type"] for block in read.call(call.id).result.content] == ["text"] * 3
        assert [notice[:14] for notice in opened.notices] == [
            "Step 3 is skip",
            "../private.png",
            "link.png is no",
        ]


def test_a_spoilt_extra_costs_no_call_and_the_order_of_keys_is_no_difference(cli, tmp_path):
    for name, extra, options in [("a", {}, {"x": 1, "y": 2}), ("b", {"why": 5}, {"y": 2, "x": 1})]:
        call = {"function_name": "set", "arguments": {"options": options}, "extra": {"jumpseat": extra}}
        step = {"source": "agent", "message": "", "tool_calls": [call]}
        (tmp_path / f"{name}.json").write_text(json.dumps(foreign(step)))
    assert "extra.jumpseat is skipped" in cli.run("sessions", "import", tmp_path / "b.json").stderr
    cli.run("diff", tmp_path / "a.json", tmp_path / "b.json", status=0)


def test_half_a_character_and_a_duration_that_is_no_number_cost_nothing(tmp_path):
    own = {"duration_ms": "nan", "changes": [{"path": "/a\ud800", "change": "added"}]}
    observation = {"results": [{"content": "Done.", "extra": {"jumpseat": own}}]}
    step = {"source": "agent", "tool_calls": [{"function_name": "write"}], "observation": observation}
    (path := tmp_path / "trajectory.json").write_text(json.dumps(foreign(step)))
    with imports.opened(path) as opened:
        read = Recording(opened.folder)
        (call,) = read.log.values()
        assert (call.outcome, call.duration_ms, call.changed.files, read.notices) == ("ok", 0, 1, [])


@pytest.mark.parametrize(
    ("document", "cause"),
    [(foreign(), "no step that can be read"), (foreign(schema_version="ATIF-v2.0"), "reads ATIF-v1")],
)
def test_one_that_cannot_be_read_says_why(cli, tmp_path, document, cause):
    (path := tmp_path / "trajectory.json").write_text(json.dumps(document))
    assert cause in cli.run("sessions", "import", path, status=1).stderr
