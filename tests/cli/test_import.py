"""`computer import`, on settings files as their programs and people write them."""

import json
import os
import sys

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.providers import client_settings
from support import talkative

SERVER = {"command": sys.executable, "args": [talkative.__file__]}
VS_CODE = """\
// Servers for this workspace
{
  "inputs": [{"id": "api-key", "type": "promptString", "password": true, "description": "The key",},],
  "servers": {
    /* ours */
    "io.example/db": {
      "command": "db", "args": ["${workspaceFolder}/a b.sqlite", "--key=${input:api-key}", "//not-a-comment"],
      "envFile": "${workspaceFolder}/.env", "env": {"PORT": 5432, "WHO": "${env:WHO}"},
    },
    "far": {"type": "sse", "url": "https://far.test/${WHO}/sse", "headers": {"X-Key": "${input:api-key}"}},
  },
}
"""
CODEX = """\
model = "some-model"

[mcp_servers.docs]  # a comment
command = "npx"
args = ["-y", "docs",]
cwd = "/srv"
env_vars = ["WHO", "UNSET_ONE"]
env = { MODE = "fast" }

[mcp_servers.far]
url = "https://far.test/mcp"
bearer_token_env_var = "WHO"
http_headers = { "X-Team" = "blue" }

[mcp_servers.off]
command = "off"
enabled = false

[mcp_servers.seat]
command = "uvx"
args = ["jumpseat", "mcp", "--conversation"]
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "north-mill")

    def read(text, name="settings.json", encoding="utf-8", newline="\n"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text), encoding, newline=newline)
        return {entry.name: entry for entry in client_settings.read(path, lambda *_: "typed-in")}

    return read


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}, {"encoding": "utf-16"}])
def test_vs_codes_and_codexs_files(read, tmp_path, saved):
    (tmp_path / ".env").write_text('# made by hand\nexport NAME="a b"\n')
    found = read(VS_CODE, ".vscode/mcp.json", **saved)
    db, far = found["io-example-db"].spec, found["far"].spec
    assert db.mcp_command == f"""db '{tmp_path}/a b.sqlite' --key="${{INPUT_API_KEY}}" //not-a-comment"""
    assert db.env == {"NAME": "a b", "PORT": "5432", "WHO": "north-mill", "INPUT_API_KEY": "typed-in"}
    assert db.workdir == str(tmp_path)
    assert (far.server.url, far.mcp_headers) == ("https://far.test/north-mill/sse", {"X-Key": "typed-in"})
    assert "north-mill" not in str(far.without_secrets())

    found = read(CODEX, "config.toml", **saved)
    docs = found["docs"].spec
    assert (docs.mcp_command, docs.workdir, docs.env) == (
        "npx -y docs",
        "/srv",
        {"MODE": "fast", "WHO": "north-mill"},
    )
    assert found["far"].spec.mcp_headers == {"X-Team": "blue", "Authorization": "Bearer north-mill"}
    assert [found[name].reason for name in ("off", "seat")] == [
        "it is switched off there",
        "it is Jumpseat itself",
    ]


def test_other_places_and_spellings(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    projects = {str(tmp_path): {"mcpServers": {"own": SERVER}}, "/other": {"mcpServers": {"other": SERVER}}}
    assert list(read({"mcpServers": {"all": SERVER}, "projects": projects})) == ["all", "own"]
    assert list(read({"editor.tabSize": 2, "mcp": {"servers": {"one": SERVER}}})) == ["one"]
    servers = {
        "line": {"command": "npx -y pkg ${PORT:-80}"},
        "unset": {"command": "x", "env": {"A": "${NOT_SET_ANYWHERE}"}},
        "empty": {},
        "by-path": {"command": "/opt/bin/jumpseat", "args": ["mcp"]},
        "near": {"command": "files", "args": ["/src/jumpseat"]},
    }
    found = read({"mcpServers": servers})
    assert found["line"].spec.mcp_command == "npx -y pkg 80"
    assert "NOT_SET_ANYWHERE, which is not set" in found["unset"].reason
    assert "neither a command nor a url" in found["empty"].reason
    assert found["by-path"].spec is None and found["near"].spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {\n"a": ', "line 2"),
        ("", "is empty"),
        ("[]", "names no MCP server"),
        ("[" * 9999, "nested"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, cause):
    with pytest.raises(JumpseatError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "a", "cwd": "~\0"}, "NUL"),
        ({"command": "a", "args": ["${\ud800}"]}, "half of a character"),
        ({"command": "a", "envFile": "\0"}, "is not a file"),
        ({"command": "a", "envFile": "pipe"}, "is not a file"),
        ({"url": "https://far.test", "headers": {"Clé": "a"}}, "not well formed"),
    ],
)
def test_a_bad_server_names_its_cause_and_costs_no_other(read, tmp_path, fields, cause):
    os.mkfifo(tmp_path / "pipe")
    found = read({"mcpServers": {"bad": fields, "good": SERVER}}, ".mcp.json")
    assert cause in found["bad"].reason and found["good"].spec


def test_an_env_files_values_are_not_expanded(read, tmp_path):
    (tmp_path / ".env").write_text("A=x\nB=${A}${A}\n")
    found = read({"mcpServers": {"a": {**SERVER, "envFile": ".env"}}}, ".mcp.json")
    assert found["a"].spec.env == {"A": "x", "B": "${A}${A}"}


def test_it_shows_asks_and_starts_each_with_its_words_as_they_are(cli, tmp_path):
    cli.env["TOKEN"] = "tok 'en $(touch pwned)"
    words = [talkative.__file__, "a b; touch pwned", "${TOKEN}", "$HOME", ""]
    servers = {
        "talk": {"command": sys.executable, "args": words, "env": {"MODE": "quiet-mode"}},
        "broken": {"command": "no-such-program"},
        "jumpseat": {"command": "jumpseat", "args": ["mcp"]},
    }
    (file := tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    refused = cli.run("computer", "import", file, status=1)
    assert "--yes" in refused.stderr and "talk runs" in refused.stdout and "Jumpseat itself" in refused.stdout
    assert "quiet-mode" not in refused.stdout and "tok 'en" not in refused.stdout
    assert [each["name"] for each in cli.json("computer", "list")] == ["sandbox"]

    done = cli.run("computer", "import", file, "--yes", "--json", status=1)
    assert [each["status"] for each in json.loads(done.stdout)] == ["attached", "failed", "skipped"]
    got = json.loads(cli.run("call", "talk_about").stdout)
    assert got["argv"] == ["a b; touch pwned", cli.env["TOKEN"], "$HOME", ""]
    assert (got["cwd"], got["env"]["MODE"]) == (str(tmp_path), "quiet-mode")
    assert not (tmp_path / "pwned").exists()
    assert "there is a computer of that name" in cli.run("computer", "import", file, status=1).stdout
