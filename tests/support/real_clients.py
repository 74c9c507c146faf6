"""The real Claude Code and Codex, set up from `mcp-config`, with the test as their model.

Each runs in tmux with an empty home, a made-up key and no network but loopback.
"""

import base64
import io
import json
import os
import re
import sys
from typing import NamedTuple

from PIL import Image

from support import model
from support.fixtures import JUMPSEAT
from support.parts import need, peer
from support.tmux import Tmux
from support.waiting import until


class Seen(NamedTuple):
    """A tool's result as the model got it."""

    text: str
    pictures: list

    @property
    def data(self):
        """The JSON object in it, which a client may put a heading in front of."""
        return json.JSONDecoder().raw_decode(self.text[self.text.index("{") :])[0]


class RealClient:
    """`with Codex(daemon, tmp_path) as agent: agent.call("compute_exec", command="true").text`

    With a `project` folder it is started there by `jumpseat launch`, and has no settings for Jumpseat.
    """

    name = ""

    def __init__(self, cli, folder, *flags, interactive=False, timeout=None, project=None, prompt="Go."):
        self._folder, self._home = folder / "model", folder / "client-home"
        self._folder.mkdir()
        self._home.mkdir()
        (self._folder / "requests.jsonl").touch()
        self._steps, self._words = 0, {}
        self._project = project
        config = "" if project else cli.run("mcp-config", self.name, *flags).stdout
        words, env = self._set_up(config, interactive, timeout, prompt)
        program = peer(f"node/node_modules/.bin/{self.name}")
        command = [JUMPSEAT, "launch", self.name, *flags, "--"] if project else [program]
        env = env | ({"JUMPSEAT_HOME": cli.env["JUMPSEAT_HOME"]} if project else {})
        path = f"{program.parent}:{os.path.dirname(need('node'))}:/usr/bin:/bin"
        offline = [need("bwrap"), "--unshare-net", "--unshare-pid", "--die-with-parent"]
        offline += ["--dev-bind", "/", "/", "--proc", "/proc"]
        self.terminal = Tmux(
            [*offline, sys.executable, "-P", model.__file__, self._folder, *command, *words],
            env={**env, "HOME": str(self._home), "PATH": path},
            cwd=project or self._home,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.terminal.__exit__()

    def request(self):
        """Waits for the request that the model has yet to answer."""
        until(lambda: len(model.requests(self._folder)) > self._steps, self.terminal.screen)
        return model.requests(self._folder)[self._steps]

    def history(self):
        """All the text in that request but the tools' definitions."""
        return "\n".join(_strings({**self.request(), "tools": []}))

    def say(self, text):
        """Ends the turn."""
        self._reply({"say": text})

    def explain(self, text):
        """Has the next reply say this before its call."""
        self._words = {"say": text}

    def use(self, tool, given):
        """Calls a tool by the name that the model knows."""
        words, self._words = self._words, {}
        self._reply({**words, "call": tool, "with": given})

    def start(self, tool, /, **arguments):
        self.use(tool, arguments)

    def offered(self):
        return set(model.offered(self.request()))

    def result(self):
        blocks = self._result_in(self.request())
        if isinstance(blocks, str):
            return Seen(blocks, [])
        encoded = re.findall(
            r'"(?:data": "|image_url": "data:image/\w+;base64,)([\w+/=]+)"', json.dumps(blocks)
        )
        pictures = [Image.open(io.BytesIO(base64.b64decode(data))) for data in encoded]
        return Seen("\n".join(block["text"] for block in blocks if "text" in block), pictures)

    def call(self, tool, /, **arguments):
        self.start(tool, **arguments)
        return self.result()

    def _reply(self, step):
        self.request()
        self._steps += 1
        (self._folder / "step").write_text(json.dumps(step))
        (self._folder / "step").rename(self._folder / f"step-{self._steps}.json")


class ClaudeCode(RealClient):
    name = "claude"

    def _set_up(self, config, interactive, timeout, prompt):
        (self._home / "mcp.json").write_text(config)
        consent = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [model.KEY[-20:]]},
            "projects": {str(self._project or self._home): {"hasTrustDialogAccepted": True}},
        }
        (self._home / ".claude.json").write_text(json.dumps(consent))
        self._loaded = set()
        words = [prompt, "--permission-mode", "dontAsk", *([] if interactive else ["-p"])]
        if config:
            words += ["--mcp-config", "mcp.json", "--allowedTools", "mcp__jumpseat"]
        return words, model.CLAUDE_ENV | ({"MCP_TOOL_TIMEOUT": str(timeout * 1000)} if timeout else {})

    def start(self, tool, /, **arguments):
        # It sends a tool's schema to the model only once the model asks for it.
        if tool not in self._loaded and f"mcp__jumpseat__{tool}" not in self.offered():
            self._loaded.add(tool)
            self._reply({"call": "ToolSearch", "with": {"query": f"select:mcp__jumpseat__{tool}"}})
        super().start(f"mcp__jumpseat__{tool}", **arguments)

    def _result_in(self, request):
        blocks = [block for message in request["messages"] for block in message["content"]]
        results = [block for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"]
        assert results[-1]["tool_use_id"] == f"toolu_{self._steps}", self.terminal.screen()
        return results[-1]["content"]


class Codex(RealClient):
    name = "codex"
    model = "scripted"

    def _set_up(self, config, interactive, timeout, prompt):
        # The person's consent, as `--allowedTools` gives it to Claude Code.
        table = "[mcp_servers.jumpseat]\n"
        config = config.replace(table, f'{table}default_tools_approval_mode = "approve"\n')
        config = config.replace("tool_timeout_sec = 600", f"tool_timeout_sec = {timeout or 600}")
        trust = f'[projects."{self._project or self._home}"]\ntrust_level = "trusted"\n'
        (self._home / ".codex").mkdir()
        (self._home / ".codex/config.toml").write_text(f"{model.codex_config(self.model)}\n{trust}\n{config}")
        return [prompt] if interactive else ["exec", "--skip-git-repo-check", prompt], model.CODEX_ENV

    def start(self, tool, /, **arguments):
        super().start(f"__{tool}", **arguments)

    def _result_in(self, request):
        results = [item for item in request["input"] if item.get("type", "").endswith("call_output")]
        assert results[-1]["call_id"] == f"call_{self._steps}", self.terminal.screen()
        return results[-1]["output"]


class ScriptingCodex(Codex):
    model = model.SCRIPTING_MODEL

    def start(self, tool, /, **arguments):
        self.use(
            "exec", f"text((await tools.mcp__jumpseat__{tool}({json.dumps(arguments)})).structuredContent)"
        )


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
