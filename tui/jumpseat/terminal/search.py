"""Finds text in rows, also where it runs across a wrap."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate

from jumpseat.protocol.screen import Hit, Row
from jumpseat.terminal.line import thaw
from jumpseat.terminal.reflow import logical_lines
from jumpseat.text import search_pattern


def search(rows: Iterable[Row], first: int, text: str, limit: int) -> list[Hit]:
    """The last `limit` places of `text` in rows numbered from `first`. A capital makes case matter."""
    if not text or limit <= 0:
        return []
    pattern = search_pattern(text)
    found: deque[tuple[int, list[Row], str]] = deque(maxlen=limit)
    for group in logical_lines(rows):
        joined = "".join([span.text for row in group for span in row.spans])
        if pattern.search(joined):
            found.append((first, group, joined))
        first += len(group)
    hits: list[Hit] = []
    while found and len(hits) < limit:
        line, group, joined = found.pop()
        matches = deque(pattern.finditer(joined), maxlen=limit - len(hits))
        hits += _locate(reversed(matches), group, line)
    return hits[::-1]


def _locate(matches: Iterable[re.Match[str]], group: list[Row], first: int) -> Iterator[Hit]:
    lines = [thaw(row).cells for row in group]
    row_starts = list(accumulate(map(len, lines), initial=0))
    # Where each cell's text starts. The right half of a wide one has none, and bisecting passes over it.
    offsets = list(accumulate((len(cell) for cells in lines for cell in cells), initial=0))
    for match in matches:
        start = bisect_right(offsets, match.start()) - 1
        last = bisect_right(offsets, match.end() - 1)
        end = bisect_right(offsets, offsets[last]) - 1
        row = bisect_right(row_starts, start) - 1
        yield Hit(line=first + row, column=start - row_starts[row], cells=end - start)
