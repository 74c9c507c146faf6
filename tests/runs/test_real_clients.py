"""The real Claude Code and Codex as MCP clients, set up from `mcp-config`, with no network but loopback."""

import base64
import io
import json
import os
import re
import subprocess
import sys

import pytest
from PIL import Image

from support import model
from support.parts import need, peer

SCRIPT = [
    {"call": "compute_shell", "with": {"op": "open", "command": "echo $((6 * 7))th", "wait_for": "th"}},
    {"call": "compute_computer", "with": {"action": "screenshot"}},
    {
        "call": "toolbox",
        "with": {"run": "sandbox_computer_exec", "arguments": {"command": "echo $((9 * 9))st"}},
    },
    {"say": "All done."},
]


def claude(config, home):
    (home / "mcp.json").write_text(config)
    words = [
        "--mcp-config",
        "mcp.json",
        "--allowedTools",
        "mcp__jumpseat",
        "--permission-mode",
        "dontAsk",
        "-p",
    ]
    # It sends a server's schemas to the model only once the model asks for them.
    query = "select:" + ",".join(f"mcp__jumpseat__{step['call']}" for step in SCRIPT[:3])
    return words, model.CLAUDE_ENV, [{"call": "ToolSearch", "with": {"query": query}}]


def codex(config, home):
    # The person's consent, as `--allowedTools` gives it above: `codex exec` has no one to ask.
    table = "[mcp_servers.jumpseat]\n"
    config = config.replace(table, f'{table}default_tools_approval_mode = "approve"\n')
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f"{model.CODEX_CONFIG}\n{config}")
    return ["exec", "--skip-git-repo-check", "-"], model.CODEX_ENV, []


@pytest.mark.parametrize("client", [claude, codex], ids=lambda client: client.__name__)
def test_it_uses_a_shell_sees_a_screenshot_and_runs_a_tool_from_the_toolbox(client, daemon, tmp_path):
    need("Xvfb")
    home = tmp_path / "home"
    home.mkdir()
    words, env, first = client(daemon.run("mcp-config", client.__name__).stdout, home)
    (tmp_path / "script.json").write_text(json.dumps(first + SCRIPT))
    offline = [need("bwrap"), "--unshare-net", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"]
    program = peer(f"node/node_modules/.bin/{client.__name__}")
    done = subprocess.run(
        [*offline, "--proc", "/proc", sys.executable, "-P", model.__file__, tmp_path, program, *words],
        env={**env, "HOME": str(home), "PATH": f"{os.path.dirname(need('node'))}:/usr/bin:/bin"},
        cwd=home,
        input="Go.",
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == "All done.", done

    last = model.requests(tmp_path)[-1]
    history = json.dumps(last.get("messages") or last["input"])
    assert "42th" in history and "81st" in history, done
    image = re.search(r'"(?:data": "|image_url": "data:image/\w+;base64,)([\w+/=]+)"', history)
    assert Image.open(io.BytesIO(base64.b64decode(image[1]))).size == (1280, 800)
    calls = [(entry["tool"], entry["outcome"]) for entry in daemon.log() if entry["role"] == "agent"]
    assert calls == [(tool, "ok") for tool in ("compute_shell", "compute_computer", "sandbox_computer_exec")]
