"""Reads and edits TOML settings, and explains what is wrong with them."""

from __future__ import annotations

import fcntl
import io
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from jumpseat.errors import JumpseatError, nearest
from jumpseat.paths import Paths, private_folder, write_private
from jumpseat.settings import VERSION, Rule, Settings
from jumpseat.text import decoded
from jumpseat.toml_advice import advice

MAX_BYTES = 1024 * 1024
T = TypeVar("T")


def load(paths: Paths) -> Settings:
    """The user's settings, or the defaults when there is no file."""
    return _settings(read_text(paths.settings), paths.settings)


def read_toml(path: Path, shape: type[T]) -> T:
    """Any TOML file as the record `shape`. A missing file counts as empty."""
    record: T = _check(_parse(read_text(path), path), shape, path)
    return record


def read_table(path: Path, key: str, shape: type[T]) -> tuple[T, list[str]]:
    """One table of a TOML file, checked as settings are, and the names of the file's other keys."""
    data = _parse(read_text(path), path)
    table: T = _check(data.pop(key, {}), shape, path, key)
    return table, list(data)


def read_text(path: Path) -> str:
    """A small text file. A missing one counts as empty."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(MAX_BYTES + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise _mistake(path, f"cannot be read: {error.strerror}.", "Check its permissions.") from error
    if len(data) > MAX_BYTES:
        raise _mistake(path, "is larger than 1 MiB.", "Check that it is the right file.")
    try:
        return decoded(io.BytesIO(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _mistake(path, f"line {line} is not UTF-8.", "Save the file as UTF-8.") from error


def get_value(paths: Paths, key: str | None = None) -> Any:
    """The value in force for a dotted key, or all of them. None for one that is not set."""
    value = msgspec.to_builtins(load(paths))
    for part in _locate(key)[0] if key else ():
        value = value.get(part) if value else None
    return value


def set_value(paths: Paths, key: str, value: Any) -> None:
    """Stores one value and keeps the file's comments. Text is read as the type that the key takes."""
    parts, kind = _locate(key)
    if isinstance(value, str) and not _takes_text(kind):
        try:
            value = tomllib.loads(f"value = {value}")["value"]
        except (ValueError, RecursionError):
            if get_origin(_bare(kind)) is tuple:
                value = [item.strip() for item in value.split(",") if item.strip()]

    def change(document: Any) -> None:
        table, name = _holder(document, parts)
        table[name] = value

    _edit(paths, change)


def unset_value(paths: Paths, key: str) -> None:
    """Removes one value, so that its default holds. It also removes a misspelt key."""

    def change(document: Any) -> None:
        for table, name in _stored(document, key):
            del table[name]
            return
        _locate(key)

    _edit(paths, change)


def add_rule(paths: Paths, rule: Rule, *, last: bool = False) -> None:
    """Puts an approval rule before all others, or after them."""
    fields = {key: value for key, value in msgspec.structs.asdict(rule).items() if value is not None}

    def change(document: Any) -> None:
        if document.get("approval_rules"):
            document["approval_rules"].insert(len(document["approval_rules"]) if last else 0, fields)
        else:
            document.pop("approval_rules", None)
            document["approval_rules"] = [fields]

    _edit(paths, change)


def _edit(paths: Paths, change: Callable[[Any], None]) -> None:
    import tomlkit

    with open(private_folder(paths.state) / "settings.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        text = read_text(paths.settings)
        _parse(text, paths.settings)
        document = tomlkit.parse(text)
        document.setdefault("version", VERSION)
        change(document)
        text = tomlkit.dumps(document)
        try:
            data = text.encode()
        except UnicodeEncodeError:
            raise _mistake(paths.settings, "holds only UTF-8, which that is not.", "Type it again.") from None
        _settings(text, paths.settings)
        write_private(paths.settings, data)


def _stored(table: Any, key: str) -> list[tuple[Any, str]]:
    """Where a dotted key is in a document. Its dots may be quoted in the file, or make tables."""
    found = [(table, key)] if key in table else []
    for name, inner in table.items():
        if isinstance(inner, dict) and key.startswith(f"{name}."):
            found += _stored(inner, key[len(name) + 1 :])
    return found


def _holder(document: Any, parts: list[str]) -> tuple[Any, str]:
    for place in _stored(document, ".".join(parts)):
        return place
    for part in parts[:-1]:
        if not isinstance(document.get(part), dict):
            document[part] = {}
        document = document[part]
    return document, parts[-1]


def _settings(text: str, path: Path) -> Settings:
    data = _parse(text, path)
    version = data.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        problem = f"is in settings format {version}, and this Jumpseat reads up to {VERSION}."
        raise _mistake(path, problem, "Upgrade Jumpseat.")
    settings: Settings = _check(data, Settings, path)
    return settings


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise _mistake(path, f"is not valid TOML: {error}.", advice(text, str(error))) from None
    except RecursionError:
        raise _mistake(path, "is nested too deeply.", "Check that it is the right file.") from None


def _check(data: Any, kind: Any, path: Path, key: str = "") -> Any:
    """Converts one level at a time, so that a mistake is reported with its whole key."""
    bare, dot = _bare(kind), f"{key}." if key else ""
    if isinstance(data, dict) and (fields := _fields(bare)):
        for name in data.keys() - fields.keys():
            guess = nearest(name, fields)
            raise _mistake(path, f"has an unknown key {dot + name!r}.", f"Did you mean '{dot}{guess}'?")
        data = {name: _check(value, fields[name], path, dot + name) for name, value in data.items()}
    elif isinstance(data, dict) and get_origin(bare) is dict:
        inner = get_args(bare)[1]
        data = data if _fields(inner) else _flatten(data)
        data = {name: _check(value, inner, path, dot + name) for name, value in data.items()}
    elif isinstance(data, list) and get_origin(bare) is tuple and get_args(bare)[-1] is Ellipsis:
        data = [_check(item, get_args(bare)[0], path, f"{key}[{n}]") for n, item in enumerate(data, 1)]
    elif isinstance(data, str) and get_origin(bare) is Literal and data.strip().lower() in get_args(bare):
        data = data.strip().lower()
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        if get_origin(bare) is Literal:
            choices = [str(choice) for choice in get_args(bare)]
            hint = f"Did you mean {nearest(str(data), choices)!r}? It takes {', '.join(choices)}."
            raise _mistake(path, f"{key} cannot be {data!r:.80}.", hint) from None
        reason = str(error).replace("`", "").replace(" | null", "")
        raise _mistake(path, f"{key or 'is incomplete'}: {reason}.", "Correct that value.") from None


def _flatten(table: dict[str, Any]) -> dict[str, Any]:
    """`shell.search = "x"` is a nested table to TOML, and one name to a person."""
    flat, pending = {}, list(reversed(table.items()))
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name}.{inner}", item) for inner, item in reversed(value.items())]
        else:
            flat[name] = value
    return flat


def _locate(key: str) -> tuple[list[str], Any]:
    """A dotted key's path through the tables, and the type of its value."""
    parts: list[str] = []
    kind: Any = Settings
    rest = key
    while rest or not parts:
        name, _, after = rest.partition(".")
        if fields := _fields(_bare(kind)):
            if name not in fields:
                guess = ".".join(filter(None, [*parts, nearest(name, fields), after]))
                raise JumpseatError(
                    "invalid_argument", f"There is no setting {key!r}.", hint=f"Did you mean {guess!r}?"
                )
            kind = fields[name]
        elif get_origin(kind) is dict:
            kind = get_args(kind)[1]
            if not _fields(kind):
                name, after = rest, ""
        else:
            hint = f"Did you mean {'.'.join(parts)!r}?"
            raise JumpseatError("invalid_argument", f"There is no setting {key!r}.", hint=hint)
        parts.append(name)
        rest = after
    return parts, kind


def _fields(kind: Any) -> dict[str, Any]:
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    return {}


def _bare(kind: Any) -> Any:
    """A type without its constraints and its `| None`."""
    while hasattr(kind, "__metadata__") or type(None) in get_args(kind):
        kind = get_args(kind)[0]
    return kind


def _takes_text(kind: Any) -> bool:
    return _bare(kind) is str or get_origin(_bare(kind)) is Literal


def _mistake(path: Path, problem: str, hint: str) -> JumpseatError:
    return JumpseatError("invalid_argument", f"{path}: {problem}", hint=hint)
