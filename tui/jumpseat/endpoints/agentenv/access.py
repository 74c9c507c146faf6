"""Which tools a framework has disabled for which roles. These rules only ever take tools away."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from jumpseat.errors import JumpseatError

EVERY = "*"
MAX_ROLES = 1000
MAX_RULES = 1000  # of one role
Rules = dict[str, dict[str, bool]]  # whether a tool is disabled, by role and then by served name


def is_disabled(rules: Rules, role: str, name: str, spellings: Iterable[str] = ()) -> bool:
    """A role's own rules go before those for every role, and a named tool before every tool.

    A tool that no rule names is also disabled when another spelling of it is.
    """
    for table in (rules.get(role, {}), rules.get(EVERY, {})):
        if name in table:
            return table[name]
        if any(table.get(other) for other in spellings):
            return True
        if EVERY in table:
            return table[EVERY]
    return False


def changed(rules: Rules, role: str, names: Sequence[str], disabled: bool) -> Rules:
    """The newest change wins: one for every role or every tool replaces what it covers."""
    tables = {each: dict(table) for each, table in rules.items()}
    tables.setdefault(role, {})
    for table in tables.values() if role == EVERY else [tables[role]]:
        for name in names:
            if name == EVERY:
                table.clear()
            table[name] = disabled
    if len(tables) > MAX_ROLES or max(map(len, tables.values())) > MAX_RULES:
        raise JumpseatError(
            "limit_exceeded", f"A driver keeps {MAX_RULES} rules for each of {MAX_ROLES} roles."
        )
    return {EVERY: tables[EVERY]} if role == EVERY and EVERY in names else tables
