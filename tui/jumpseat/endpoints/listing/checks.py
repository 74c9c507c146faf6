"""Finds what would trouble a client or a model in the tools that an agent is sent."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, Literal

import jsonschema

from jumpseat.attached.declared import ForwardedTool
from jumpseat.endpoints.listing.entries import Entry
from jumpseat.prefix import MAX_SERVED_NAME, Prefix
from jumpseat.protocol.inspect import Check, Finding, Guess
from jumpseat.protocol.records import Json

MAX_GUESSES = 5
_REFUSED = re.compile(r"[^A-Za-z0-9_-]")
_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_schema_faults: dict[str, str | None] = {}


def check(entries: list[Entry], server: str, built_in: Collection[str]) -> list[Finding]:
    """Errors first. This takes a while, and touches nothing that changes, so it may run in a thread."""
    served = [entry for entry in entries if entry.access != "deny"]
    names = {entry.name for entry in served}
    findings = list(_collisions(entries))
    for entry in served:
        findings += [*_name(entry, server), *_mentions(entry, names, built_in), *_schemas(entry)]
    return sorted(findings, key=lambda finding: finding.severity)


def _finding(entry: Entry, check: Check, severity: Literal["error", "warning"], message: str) -> Finding:
    computer = entry.toolset.name if entry.toolset else None
    return Finding(check=check, severity=severity, message=message, tool=entry.name, computer=computer)


def _collisions(entries: list[Entry]) -> Iterator[Finding]:
    first: dict[str, Entry] = {}
    for entry in entries:
        other = first.setdefault(_REFUSED.sub("_", entry.name), entry)
        if other is not entry:
            owner = other.toolset.name if other.toolset else "Jumpseat itself"
            how = (
                "is also served by"
                if other.name == entry.name
                else f"becomes, in a client, the same as {other.name} of"
            )
            yield _finding(entry, "collision", "error", f"{entry.name} {how} {owner}. Change a prefix.")


def _name(entry: Entry, server: str) -> Iterator[Finding]:
    """Only a listed name reaches a model's API: one in the toolbox is an argument."""
    name, full = entry.name, f"mcp__{server}__{entry.name}"
    is_listed = entry.placement == "direct"
    when = "" if is_listed else " if it is listed"
    if len(full) > MAX_SERVED_NAME:
        limit = f"model APIs take {MAX_SERVED_NAME}{when}"
        message = f"{full} has {len(full)} characters, and {limit}. Shorten the prefix."
        too_long = is_listed or len(name) > MAX_SERVED_NAME
        yield _finding(entry, "length", "error" if too_long else "warning", message)
    if refused := sorted(set(_REFUSED.findall(name))):
        message = f"{name} holds {''.join(refused)!r}, which model APIs refuse{when}."
        yield _finding(entry, "characters", "error" if is_listed else "warning", message)
    prefix = entry.toolset.prefix.text if entry.toolset else ""
    if prefix and entry.tool.name.startswith(prefix):
        message = f"{name} starts with {prefix} twice. Pick another prefix, or none."
        yield _finding(entry, "doubled", "warning", message)


def _mentions(entry: Entry, served: set[str], built_in: Collection[str]) -> Iterator[Finding]:
    prefix = entry.toolset.prefix if entry.toolset else Prefix("")
    text = str(entry.definition.get("description") or "")
    known = {*built_in, *map(prefix.serve, built_in)}
    for word in dict.fromkeys(text[start:end] for start, end in Prefix.mentions(text, known)):
        # A forwarded description has its names without the prefix, and the instructions say so.
        spellings = (word, prefix.serve(word)) if entry.tool.forwarded else (word,)
        if "_" in word and not any(_is_served(spelling, served) for spelling in spellings):
            message = f"The description of {entry.name} names {word}, which is not served."
            yield _finding(entry, "mention", "warning", message)


def _is_served(name: str, served: set[str]) -> bool:
    """A name that ends in `*` stands for a family."""
    return name in served or (name.endswith("*") and any(each.startswith(name[:-1]) for each in served))


def _schemas(entry: Entry) -> Iterator[Finding]:
    if isinstance(entry.tool, ForwardedTool) and entry.tool.fault:
        message = f"{entry.name} stays in the toolbox, because {entry.tool.fault}."
        yield _finding(entry, "schema", "error", message)
        return
    for key in ("inputSchema", "outputSchema"):
        if (schema := entry.definition.get(key)) and (fault := _schema_fault(schema)):
            yield _finding(entry, "schema", "error", f"The {key} of {entry.name} is invalid: {fault}.")
    for parameter in entry.tool.properties:
        if not _PARAMETER.fullmatch(parameter):
            message = f"{entry.name} has a parameter {parameter!r:.80}, whose name model APIs refuse."
            yield _finding(entry, "characters", "warning", message)


def _schema_fault(schema: Json) -> str | None:
    """Checking takes milliseconds a schema, and many computers have the same ones."""
    if len(_schema_faults) > 4096:
        _schema_faults.clear()
    if (key := repr(schema)) not in _schema_faults:
        fault = None
        try:
            validator: Any = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
            # Patterns are JavaScript's, which Python's check of that format would wrongly refuse.
            validator.check_schema(schema, format_checker=None)
        except jsonschema.SchemaError as error:
            fault = f"at {error.json_path}, {error.message:.200}"
        except (RecursionError, TypeError, AttributeError):
            fault = "it cannot be read as JSON Schema"
        _schema_faults[key] = fault
    return _schema_faults.get(key)


def guess(entries: list[Entry], name: str, arguments: Json) -> list[Guess]:
    """A slip in the prefix is likelier than one in the tool's own name; then the arguments decide."""
    asked = re.sub(r"^mcp__.+?__", "", name[:256])
    close = get_close_matches(
        asked.casefold(), {e.name.casefold() for e in entries} | {e.tool.name.casefold() for e in entries}, 8
    )
    ranked = []
    for entry in entries:
        own, prefix = entry.tool.name, entry.toolset.prefix.text if entry.toolset else ""
        if asked == entry.name:
            rank, reason = 0, "it is served now" if asked == name else "the client's own prefix was sent too"
        elif prefix and asked == prefix + entry.name:
            rank, reason = 0, f"the prefix {prefix} is doubled"
        elif asked == own:
            rank, reason = 1, f"the prefix {prefix} is missing"
        elif asked.endswith(own):
            given = asked.removesuffix(own)
            rank = 1 if prefix and get_close_matches(given, [prefix]) else 2
            reason = f"its prefix is {prefix}, not {given}" if prefix else f"it has no prefix {given}"
        elif near := [close.index(n) for n in (entry.name.casefold(), own.casefold()) if n in close]:
            rank, reason = 3 + min(near), "its name is spelt much the same"
        else:
            continue
        takes = {*entry.tool.properties, "target"}
        strangers = len(arguments.keys() - takes) if "properties" in entry.tool.schema else 0
        denied = "; a rule denies it" if entry.access == "deny" else ""
        ranked.append(((min(rank, 3), strangers, rank), Guess(entry.name, reason + denied)))
    return [found for _, found in sorted(ranked, key=lambda item: item[0])[:MAX_GUESSES]]
