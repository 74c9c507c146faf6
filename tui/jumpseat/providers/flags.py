"""Turns the flags of `computer add` into a definition."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from jumpseat.prefix import MAX_LENGTH, Prefix, prefix_for
from jumpseat.providers.base import ComputerSpec, Flag, check_name, check_variable, invalid
from jumpseat.providers.kinds import KINDS, defaults, read_spec


def _screen(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,5})[x×X](\d{1,5})", text.strip())):
        raise invalid(f"{text!r} is not a screen size.", "Write WIDTHxHEIGHT, as in 1280x800.")
    return int(found[1]), int(found[2])


def _variables(given: Sequence[str]) -> dict[str, str]:
    variables = {}
    for text in given:
        name, has_value, value = text.partition("=")
        check_variable(name)
        if not has_value and name not in os.environ:
            raise invalid(f"{name:.40} is not set here.", "Export it first, or write --env NAME=VALUE.")
        variables[name] = value if has_value else os.environ[name]
        if re.search("[\0\ud800-\udfff]", variables[name]):
            raise invalid(f"The value of {name:.40} is not UTF-8 text.", "Mount a file that holds it.")
    return variables


OF_EVERY_KIND = (
    Flag(option="--prefix", field="prefix", help="What its tools' names start with.  [default: NAME_]"),
    Flag(
        option="--tools",
        field="tools",
        type=("standard", "driver", "both"),
        help="Built-in, forwarded or both.",
    ),
    Flag(option="--driver", field="driver", metavar="CMD", help="An MCP server to run inside the sandbox."),
    Flag(
        option="--screen",
        field="screen",
        metavar="WxH",
        help="The desktop's size.  [default: 1280x800]",
        parse=_screen,
        spell=lambda size: "{}x{}".format(*size),
    ),
    Flag(option="--space", field="space", type=("frame", "norm"), help="The desktop's default coordinates."),
    Flag(
        option="--track", field="track", metavar="PATH", help="A folder whose changes to show.", repeats=True
    ),
    Flag(
        option="--env",
        field="env",
        metavar="NAME[=VALUE]",
        help="A variable for its programs. With no value, your own.",
        repeats=True,
        parse=_variables,
        spell="=".join,
    ),
)
_OF_SOME_KINDS = dict.fromkeys(flag for kind in KINDS for flag in kind.flags)
CHOOSING = [flag for flag in _OF_SOME_KINDS if flag.chooses_kind]
FLAGS = [*CHOOSING, *OF_EVERY_KIND, *(flag for flag in _OF_SOME_KINDS if not flag.chooses_kind)]
ONE_KIND = (
    "Give exactly one of --local, --sandbox, --ssh, --pod, --vnc, --mcp and --mcp-command. "
    "--kubernetes goes with --sandbox, and --vnc also with --local, --ssh or --pod."
)


def _choosing(kind: type[ComputerSpec]) -> set[Flag]:
    return {flag for flag in kind.flags if flag.chooses_kind}


def chosen_kind(given: Mapping[str, Any]) -> type[ComputerSpec] | None:
    """The plainest one that has all the choosing flags that are given."""
    wanted = {flag for flag in CHOOSING if given.get(flag.key)}
    fitting = [kind for kind in KINDS if wanted and wanted <= _choosing(kind)]
    return min(fitting, key=lambda kind: len(_choosing(kind)), default=None)


def make_spec(name: str, **given: Any) -> ComputerSpec:
    """`given` holds values by `Flag.key`, as a person typed them."""
    check_name(name)
    if (kind := chosen_kind(given)) is None:
        raise invalid("A computer has one kind.", ONE_KIND)
    fields = parse_fields(kind, given)
    if "prefix" not in fields and len(name) >= MAX_LENGTH:
        message = f"{name!r} is too long to make a prefix of: the limit is {MAX_LENGTH} characters."
        raise invalid(message, f"Add --prefix {prefix_for(name)}")
    blank = kind(name=name, prefix=Prefix(str(fields.get("prefix", f"{name}_"))).text)
    return read_spec({**fields, **blank.as_json()}).completed(fields)


def parse_fields(kind: type[ComputerSpec], given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that the given flags set."""
    fields = {}
    for flag in FLAGS:
        value = given.get(flag.key)
        is_given = (
            bool(value) if flag.repeats or flag.chooses_kind or not flag.takes_value else value is not None
        )
        if is_given and flag.chooses_kind and flag not in kind.flags:
            message = f"{flag.option} would make it another kind of computer."
            raise invalid(message, "Add a new computer instead.")
        if flag.field is not None and is_given:
            fields[flag.field] = flag.parse(value)
            is_foreign = flag not in (*kind.flags, *OF_EVERY_KIND) and not flag.is_ignored_elsewhere
            if is_foreign and fields[flag.field] != defaults()[flag.field]:
                raise invalid(_why_foreign(flag, kind), "Leave it out, or change the kind of computer.")
    return fields


def _why_foreign(flag: Flag, kind: type[ComputerSpec]) -> str:
    needed = next(other.flags[0] for other in KINDS if flag in other.flags)
    if needed in kind.flags:
        return f"{flag.option} does not go with {kind.flags[0].option}."
    return f"{flag.option} goes only with {needed.option}."
