"""Has the real Claude Code and Codex fix a test with their own tools, for the transcripts that they leave.

    PYTHONPATH=tests .venv/bin/python -m support.transcripts FOLDER

That writes the transcripts which `tests/transcripts/fixtures` keeps. Their makers' own texts are taken out.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support import model
from support.parts import need, peer

PROMPT = "Make t.py pass."
REASON = "First I will see how it fails."
FIXTURES = Path(__file__).parents[1] / "transcripts/fixtures"
PROJECT, _HOME = "/mnt/project", "/mnt/home"
_PATCH = "*** Begin Patch\n*** Update File: t.py\n@@\n-assert 1 + 1 == 3\n+assert 1 + 1 == 2\n"
_PATCH += "*** Add File: notes.txt\n+fixed\n*** End Patch"
_OPENING = {"think": "A test is failing.", "say": f"Let me look.\n\n{REASON}"}
_CODEX = ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", PROMPT]


def _script(code):
    return {"call": "exec", "with": f"text(await tools.{code})"}


# By name: the command, Codex's model, and the model's replies. Codex's own models call tools from scripts.
JOBS = {
    "claude": (
        ["claude", "-p", PROMPT, "--permission-mode", "bypassPermissions"],
        "",
        [
            {**_OPENING, "call": "Bash", "with": {"command": "python3 t.py"}},
            {"call": "Read", "with": {"file_path": f"{PROJECT}/t.py"}},
            {
                "say": "The sum is wrong.",
                "call": "Edit",
                "with": {"file_path": f"{PROJECT}/t.py", "old_string": "3", "new_string": "2"},
            },
            {"call": "Write", "with": {"file_path": f"{PROJECT}/notes.txt", "content": "fixed\n"}},
            {"call": "Bash", "with": {"command": "python3 t.py && echo passed-$((6*7))"}},
            {"say": "It passes now."},
        ],
    ),
    "codex": (
        _CODEX,
        "gpt-5.5",
        [
            {**_OPENING, "call": "exec_command", "with": {"cmd": "python3 t.py"}},
            {"say": "The sum is wrong.", "call": "apply_patch", "with": _PATCH},
            {"call": "exec_command", "with": {"cmd": "python3 t.py && echo passed-$((6*7))"}},
            {"say": "It passes now."},
        ],
    ),
    "codex-scripts": (
        _CODEX,
        model.SCRIPTING_MODEL,
        [
            {**_OPENING, **_script('exec_command({cmd: "python3 t.py"})')},
            {"say": "The sum is wrong.", **_script(f"apply_patch({json.dumps(_PATCH)})")},
            _script('exec_command({cmd: "python3 t.py && echo passed-$((6*7))"})'),
            {"say": "It passes now."},
        ],
    ),
}


def make(name, folder):
    """Returns the transcript's path. The client has an empty home, a made-up key and only loopback."""
    words, codex_model, script = JOBS[name]
    for part in ("project", "home/.codex"):
        (folder / part).mkdir(parents=True)
    (folder / "project/t.py").write_text("assert 1 + 1 == 3\n")
    (folder / "script.json").write_text(json.dumps(script))
    (folder / "home/.codex/config.toml").write_text(model.codex_config(codex_model))
    path = f"{peer('node/node_modules/.bin')}:{os.path.dirname(need('node'))}:/usr/bin:/bin"
    env = {**model.CLAUDE_ENV, **model.CODEX_ENV, "HOME": _HOME, "PATH": path, "IS_SANDBOX": "1"}
    offline = [need("bwrap"), "--unshare-net", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"]
    offline += ["--proc", "/proc", "--bind", folder, "/mnt", "--chdir", PROJECT]
    command = [*offline, sys.executable, "-P", model.__file__, "/mnt", *words]
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    home = folder / "home"
    (transcript,) = [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/*/*/*/*.jsonl")]
    return transcript


def _without_makers_texts(line):
    payload = line.get("payload", {})
    is_talk = line.get("type") in ("user", "assistant", "event_msg", "response_item", "token_usage_record")
    if is_talk and payload.get("role") != "developer":
        return line
    if line.get("type") == "session_meta":
        return {**line, "payload": {key: payload[key] for key in ("id", "cwd", "cli_version", "source")}}
    kept = {key: value for key, value in line.items() if key in ("type", "timestamp", "sessionId")}
    return kept | ({"payload": {"type": payload.get("type"), "role": payload.get("role")}} if payload else {})


if __name__ == "__main__":
    for name in JOBS:
        with tempfile.TemporaryDirectory() as temporary:
            lines = map(json.loads, make(name, Path(temporary)).read_text().splitlines())
            text = "".join(json.dumps(_without_makers_texts(line)) + "\n" for line in lines)
        Path(sys.argv[1], f"{name}.jsonl").write_text(text)
