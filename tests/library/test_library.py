"""The public Python surface."""

import inspect
import re
import subprocess
import sys

import pytest
from PIL import Image

import jumpseat
from support.parts import ROOT


def test_the_public_names_and_signatures_stay():
    assert {name: getattr(jumpseat, name).__name__ for name in jumpseat.__all__}.keys() == {
        *("connect", "Client", "Tool", "Result", "Image"),
        *("open_recording", "Recording", "Call", "JumpseatError"),
    }
    assert list(inspect.signature(jumpseat.connect).parameters) == ["name", "computers", "prefixed", "home"]
    assert list(inspect.signature(jumpseat.open_recording).parameters) == ["session", "home"]


def test_the_manuals_examples_run(sandbox_spec, cli):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    printed = [
        subprocess.check_output([sys.executable, "-c", code], env=cli.env, text=True) for code in examples
    ]
    assert printed[0] == "42\n\n"
    assert printed[1].endswith("compute_exec ok\nready\n")


def test_a_script_is_an_agent_and_its_recording_reads_back(local_spec, cli, tmp_path):
    Image.new("RGB", (4, 4), "red").save(picture := tmp_path / "red.png")
    cli.run("computer", "add", "lap", "--local")
    with pytest.raises(jumpseat.JumpseatError, match="Did you mean 'lap'"):
        jumpseat.connect(computers=["lpa"])
    with jumpseat.connect("grader", computers=["lap"], prefixed=True) as client:
        tools = {tool.name: tool for tool in client.tools()}
        assert "command" in tools["lap_compute_exec"].input_schema["properties"]
        assert client.call("lap_compute_view", path=str(picture)).images[0].data == picture.read_bytes()
        cli.run("take", "lap")
        refused = client.call("lap_compute_exec", command="true")
        assert (refused.is_error, refused.data["code"]) == (True, "input_busy")
        cli.stop()
        with pytest.raises(jumpseat.JumpseatError):
            client.tools()

    cli.run("export", "latest", "-o", tmp_path / "run.zip")
    with jumpseat.open_recording(tmp_path / "run.zip") as recording:
        view, refusal = recording.calls()
    assert (view.actor, view.computer, view.arguments) == ("grader", "lap", {"path": str(picture)})
    assert view.result.images[0].data == picture.read_bytes()
    assert (refusal.outcome, refusal.result.text) == ("refused", refused.text)


def test_a_script_connects_from_a_folder_that_is_gone(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    with jumpseat.connect() as client:
        assert client.call("compute_target", op="list").data["count"] == 1
