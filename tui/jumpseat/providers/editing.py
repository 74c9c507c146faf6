"""Changes a definition with the flags of `computer add`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from jumpseat.errors import unknown
from jumpseat.prefix import Prefix
from jumpseat.providers.base import ComputerSpec, Flag, invalid
from jumpseat.providers.flags import OF_EVERY_KIND, parse_fields
from jumpseat.providers.kinds import defaults, read_spec
from jumpseat.providers.vnc import VNC


def flags_of(spec: ComputerSpec) -> list[Flag]:
    """Those that set one of its fields."""
    return [flag for flag in (*spec.flags, *OF_EVERY_KIND) if flag.field]


def items_of(spec: ComputerSpec, flag: Flag) -> dict[str, str]:
    """What a repeating flag has been given, as a person would type it, by the names that `--unset` takes."""
    value = getattr(spec, flag.field or "")
    items = _by_name(flag, value)
    return {
        name: flag.spell((name, item) if isinstance(value, dict) else item) for name, item in items.items()
    }


def edited(spec: ComputerSpec, given: Mapping[str, Any], unset: Sequence[str] = ()) -> ComputerSpec:
    """`given` is as for `make_spec`. Each of `unset` is `FLAG`, or `FLAG=ITEM` for one of its items."""
    new = parse_fields(type(spec), given)
    flags = {flag.option.removeprefix("--"): flag for flag in flags_of(spec)}
    fields = asdict(spec)
    dropped: dict[Flag, set[str]] = {flag: set() for flag in flags.values()}
    for text in unset:
        name, has_item, item = text.removeprefix("--").partition("=")
        if name not in flags:
            raise unknown(f"flag of {spec.name!r}", name, flags)
        flag = flags[name]
        assert flag.field is not None
        if has_item:
            dropped[flag].add(_checked_item(spec, flag, item))
        elif flag.chooses_kind and (flag is not VNC or flag is spec.flags[0]):
            raise invalid(f"{spec.name!r} cannot do without {flag.option}.", "Give it a new value instead.")
        else:
            fields[flag.field] = f"{spec.name}_" if flag.field == "prefix" else defaults()[flag.field]
    for flag in flags.values():
        assert flag.field is not None
        if flag.repeats:
            fields[flag.field] = _merged(flag, fields[flag.field], new.get(flag.field, ()), dropped[flag])
        elif flag.field in new:
            fields[flag.field] = new[flag.field]
    return read_spec({**fields, "kind": spec.kind, "prefix": Prefix(fields["prefix"]).text}).completed(new)


def _checked_item(spec: ComputerSpec, flag: Flag, item: str) -> str:
    if not flag.repeats:
        raise invalid(f"{flag.option} has only one value.", f"Write --unset {flag.option[2:]}")
    if item not in (items := items_of(spec, flag)):
        raise unknown(flag.option, item, items, otherwise=f"{spec.name} has none.")
    return item


def _merged(flag: Flag, old: Any, new: Any, dropped: set[str]) -> object:
    """A new item takes the place of one that it replaces, since the first mount is the working folder."""
    before, given = _by_name(flag, old), _by_name(flag, new)
    fresh = iter([name for name in given if name not in before])
    names = [next(fresh, None) if name in dropped - given.keys() else name for name in before]
    known = before | given
    items = {name: known[name] for name in (*names, *fresh) if name is not None}
    return items if isinstance(old, dict) else tuple(items.values())


def _by_name(flag: Flag, value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {flag.identify(item): item for item in value}
