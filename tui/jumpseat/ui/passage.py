"""Text that is replaced while it is shown, and is always as tall as what it now says."""

from __future__ import annotations

from textual.visual import VisualType
from textual.widgets import Static


class Passage(Static):
    """Textual 8.2 keeps a size that it measured between two updates, if the widget was not idle in between,
    and so cuts the later text off. Use this wherever `update` is called."""

    def update(self, content: VisualType = "", *, layout: bool = True) -> None:
        self._layout_updates += 1
        self._layout_cache.clear()
        self.clear_cached_dimensions()
        super().update(content, layout=layout)
