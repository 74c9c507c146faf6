"""Reads the MCP servers that a settings file of Claude, Cursor, VS Code or Codex names."""

from __future__ import annotations

import io
import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import json5
from dotenv import dotenv_values
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.prefix import prefix_for
from jumpseat.protocol.records import Json
from jumpseat.providers.base import absolute, invalid
from jumpseat.providers.flags import make_spec
from jumpseat.providers.mcp import McpSpec
from jumpseat.settings_file import read_text
from jumpseat.text import decoded, human_size, one_line

MAX_BYTES = 64 << 20  # `~/.claude.json` also holds every project's history.
MAX_LENIENT_BYTES = 512 << 10  # of a file with comments, whose reader is slow
_KINDS = 'It can be JSON with "mcpServers" or "servers", or TOML with [mcp_servers.NAME].'
_VARIABLE = re.compile(r"\$\{([^{}]+)\}")
_TOML = re.compile(r"\s*(?:#|\[\[?\s*[\w\"']|[\w.\"'-]+\s*=)")
_OWN_FOLDERS = (".vscode", ".cursor", ".codex", ".claude")
Ask = Callable[[str, bool], str | None]  # takes a description and whether it is secret


class Entry(NamedTuple):
    """A server as it would be attached, or else why it is not."""

    name: str
    spec: McpSpec | None = None
    reason: str = ""
    is_fault: bool = False


def read(path: Path, ask: Ask) -> list[Entry]:
    """`ask` gives the values that VS Code would ask for."""
    settings = _load(path)
    folder = path.absolute().parent
    is_personal = folder == Path.home() / folder.name
    if folder.name in _OWN_FOLDERS and not is_personal:
        workspace = folder.parent
    else:
        workspace = folder if path.name == ".mcp.json" else Path.cwd()
    nested = _table(settings.get("mcp"))
    inputs = settings.get("inputs") or nested.get("inputs")
    values = _Values(workspace, inputs if isinstance(inputs, list) else [], ask)
    if not (servers := dict(_servers(settings, nested))):
        raise invalid(f"{path} names no MCP server.", _KINDS)
    return [_entry(name, fields, values) for name, fields in servers.items()]


def _load(path: Path) -> Json:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise invalid(f"{path} is larger than {human_size(MAX_BYTES)}.", _KINDS)
        with path.open("rb") as file:
            text = decoded(file).read(MAX_BYTES)
        if not text.strip():
            raise invalid(f"{path} is empty.", _KINDS)
        if path.suffix == ".toml" or _TOML.match(text):
            return tomllib.loads(text)
        try:
            return _table(json.loads(text))
        except ValueError:
            if size > MAX_LENIENT_BYTES:
                raise
        return _table(json5.loads(text))
    except UnicodeDecodeError:
        raise invalid(f"{path} is not text in UTF-8 or UTF-16.", "Save it as UTF-8.") from None
    except RecursionError:
        raise invalid(f"{path} is nested too deeply.", _KINDS) from None
    except ValueError as error:
        cause = one_line(str(error).replace("<string>:", "line "))
        raise invalid(f"{path} cannot be read: {cause}.", _KINDS) from None


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _servers(settings: Json, nested: Json) -> Iterator[tuple[str, Any]]:
    """A later one takes the place of an earlier one, as this folder's own does in Claude Code."""
    project = _table(_table(settings.get("projects")).get(os.getcwd()))
    keys = ("mcpServers", "servers", "mcp.servers", "mcp_servers")
    for table in (*map(settings.get, keys), nested.get("servers"), project.get("mcpServers")):
        yield from _table(table).items()


def _entry(given: str, fields: object, values: _Values) -> Entry:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", given).strip("_-")[:40] or "server"
    if not isinstance(fields, dict):
        return Entry(name, reason="it is not a table of settings", is_fault=True)
    if fields.get("disabled") is True or fields.get("enabled") is False:
        return Entry(name, reason="it is switched off there")
    try:
        if _is_jumpseat(given, fields):
            return Entry(name, reason="it is Jumpseat itself")
        spec = _spec(name, fields, values)
        spec.check()
    except JumpseatError as error:
        return Entry(name, reason=str(error).rstrip("."), is_fault=True)
    except ValueError:  # as from a path or a variable's name
        return Entry(name, reason="it holds a NUL, or half of a character", is_fault=True)
    return Entry(name, spec)


def _is_jumpseat(name: str, fields: Json) -> bool:
    words = " ".join([str(fields.get("command") or ""), *_words(fields)]).split()
    names = [os.path.basename(word.strip("'\"")).partition("@")[0] for word in words]
    return name.casefold() == "jumpseat" or (
        "jumpseat" in names and "mcp" in names[names.index("jumpseat") :]
    )


def _words(fields: Json) -> list[str]:
    if not isinstance(words := fields.get("args") or [], list):
        raise invalid("Its args are not a list.", 'Write them as ["one", "two"].')
    return list(map(_text, words))


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _spec(name: str, fields: Json, values: _Values) -> McpSpec:
    """A value that goes into the command or the URL stays a variable there, so that it is never shown."""
    env = values.of_file(fields["envFile"]) if fields.get("envFile") else {}
    env |= {
        key: values.filled(_text(item)) for key, item in _table(fields.get("env")).items() if item is not None
    }
    passed = fields.get("env_vars")
    env |= {
        key: os.environ[key]
        for key in map(str, passed if isinstance(passed, list) else ())
        if key in os.environ
    }
    flags: Json = {"prefix": prefix_for(name)}
    if isinstance(url := fields.get("url") or fields.get("serverUrl") or fields.get("httpUrl"), str):
        flags["mcp"] = values.spelt(url, env, str, "${{{}}}")
        flags["header"] = [f"{key}: {value}" for key, value in _headers(fields, values).items()]
    elif isinstance(command := fields.get("command"), str) and command.strip():
        words = [os.path.expanduser(command.strip()), *_words(fields)]
        if len(words) == 1 and not os.path.exists(words[0]):  # Cursor takes a whole command line here.
            words = _split(words[0])
        flags["mcp_command"] = " ".join(values.spelt(word, env, shlex.quote, '"${{{}}}"') for word in words)
    else:
        raise invalid("It has neither a command nor a url.", "Give it one.")
    spec = make_spec(name, **flags, env=[f"{key}={value}" for key, value in env.items()])
    assert isinstance(spec, McpSpec)
    folder = absolute(
        os.path.join(values.workspace, os.path.expanduser(values.filled(_text(fields.get("cwd") or ""))))
    )
    return replace(spec, workdir=folder) if spec.mcp_command else spec


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise invalid("Its command has a quote that is not closed.", "Put its words into args.") from None


def _headers(fields: Json, values: _Values) -> dict[str, str]:
    given = _table(fields.get("headers")) | _table(fields.get("http_headers"))
    headers = {key: values.filled(_text(value)) for key, value in given.items()}
    named = _table(fields.get("env_http_headers"))
    headers |= {key: os.environ[str(name)] for key, name in named.items() if str(name) in os.environ}
    if token := fields.get("bearer_token_env_var"):
        headers["Authorization"] = "Bearer " + values.filled(f"${{{token}}}")
    return headers


class _Values:
    """What each `${…}` stands for."""

    def __init__(self, workspace: Path, inputs: list[Any], ask: Ask) -> None:
        self.workspace, self._ask = workspace, ask
        self._inputs = {str(each.get("id")): each for each in inputs if isinstance(each, dict)}
        self._answers: dict[str, str | None] = {}
        self._places = {
            "workspaceFolder": str(workspace),
            "workspaceRoot": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": "/",
            "/": "/",
        }

    def filled(self, text: str) -> str:
        return _VARIABLE.sub(lambda found: self._lookup(found[1])[1], text)

    def spelt(self, text: str, env: dict[str, str], quote: Callable[[str], str], reference: str) -> str:
        """With a `reference` in place of each variable, whose value is added to `env`."""
        parts, plain = [], ""
        for number, piece in enumerate(_VARIABLE.split(text)):
            name, value = self._lookup(piece) if number % 2 else ("", piece)
            while env.get(name, value) != value:  # The server's own variable of that name differs.
                name += "_"
            if name:
                env[name] = value
                parts += [quote(plain)] * bool(plain) + [reference.format(name)]
            plain = "" if name else plain + value
        return "".join(parts) + (quote(plain) if plain or not parts else "")

    def of_file(self, given: object) -> dict[str, str]:
        path = self.workspace / os.path.expanduser(self.filled(_text(given)))
        if not os.path.isfile(path):
            raise invalid(f"Its envFile, {path}, is not a file.", "Correct it, and import again.")
        # Values that each name the one before twice would fill the memory.
        found = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
        return {key: value for key, value in found.items() if value is not None}

    def _lookup(self, inner: str) -> tuple[str, str]:
        """The name of a variable to keep it under, unless it is only a place, and its value."""
        if inner in self._places:
            return "", self._places[inner]
        if inner.startswith("input:"):
            name = re.sub(r"\W", "_", inner, flags=re.ASCII).upper()
            return name, self._input(inner.removeprefix("input:"))
        name, has_default, default = inner.removeprefix("env:").partition(":-")
        if has_default and not os.environ.get(name):
            return "", default
        if name not in os.environ:
            raise invalid(f"It needs {one_line(name, 60)}, which is not set.", "Export it, and import again.")
        return "" if name in ("HOME", "PWD", "USER") else name, os.environ[name]

    def _input(self, id: str) -> str:
        about = self._inputs.get(id, {})
        if id not in self._answers:
            self._answers[id] = self._ask(str(about.get("description") or id), about.get("password") is True)
        if (answer := self._answers[id] or about.get("default")) is None:
            raise invalid(f"It needs the input {one_line(id, 60)}.", "Import in a terminal, and give it.")
        return str(answer)
