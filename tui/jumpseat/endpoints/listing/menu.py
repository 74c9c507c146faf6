"""Fits the list of what is in the toolbox into a budget of bytes."""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from jumpseat.endpoints.listing.definitions import clip
from jumpseat.protocol.inspect import Menu

_SHORTEST_USEFUL = 12


class Item(NamedTuple):
    section: str
    name: str
    description: str
    is_minor: bool = False  # Its name says enough, so its description is the first to go.


def fit(items: Sequence[Item], budget: int, description_bytes: int) -> Menu:
    """Shortens descriptions alike; only when bare names do not fit are the last entries left out."""
    whole = items

    def bytes_of(count: int, limit: int) -> int:
        return len(_render(items, count, limit).encode())

    count, limit = len(items), description_bytes
    if bytes_of(count, limit) > budget:
        items = [item._replace(description="") if item.is_minor else item for item in items]
        limit = bisect_right(range(limit + 1), budget, key=lambda tried: bytes_of(count, tried)) - 1
    if limit < 0:
        limit = 0
        count = max(bisect_right(range(count), budget, key=lambda tried: bytes_of(tried, 0)) - 1, 0)
    shortened = sum(_said(items[n], limit) != _said(whole[n], description_bytes) for n in range(count))
    return Menu(
        text=_render(items, count, limit), budget=budget, shortened=shortened, left_out=len(items) - count
    )


def is_worth_telling(menu: Menu, setting: int) -> bool:
    """Descriptions that a client's limit has shortened are usual, and no one can do anything about them."""
    return bool(menu.left_out or (menu.shortened and menu.budget == setting))


def why_cut(menu: Menu, setting: int) -> str:
    what = (
        f"{menu.left_out} entries left out" if menu.left_out else f"{menu.shortened} descriptions shortened"
    )
    why = "see skill_catalog_bytes" if menu.budget == setting else "agents' clients pass on no more"
    return f"The toolbox menu was cut to {menu.budget} bytes ({what}): {why}."


def _said(item: Item, limit: int) -> str:
    return clip(item.description, limit) if limit >= _SHORTEST_USEFUL else ""


def _render(items: Sequence[Item], count: int, limit: int) -> str:
    lines = []
    for section, group in itertools.groupby(items[:count], lambda item: item.section):
        lines.append(f"{section}:")
        lines += [": ".join(filter(None, [f"- {item.name}", _said(item, limit)])) for item in group]
    if count < len(items):
        lines.append(f"And {len(items) - count} more, which toolbox search finds.")
    return "\n".join(lines)
