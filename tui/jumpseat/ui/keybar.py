"""The footer: the keys that work here, as many as fit."""

from __future__ import annotations

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from jumpseat.ui.keys import FIRST, keys_of, shortcut

_GAP = 2


class KeyBar(Widget):
    """One line that always ends with the help key. With `wrap` it is a dialog's buttons instead."""

    ALLOW_SELECT = False

    def __init__(self, *, wrap: bool = False) -> None:
        super().__init__(classes="-wrap" if wrap else None)
        self._wrap = wrap
        self.only: tuple[str, ...] | None = None  # set while all other keys go to a computer
        self._shortcuts: dict[str, Content] = {}

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._collect)
        self._collect()

    def _collect(self, _: object = None) -> None:
        shown: dict[str, Binding] = {
            active.binding.id: active.binding
            for active in self.screen.active_bindings.values()
            if active.binding.id and active.binding.show and keys_of(self, active.binding.id)
        }
        if self.only is not None:
            shown = {name: binding for name, binding in shown.items() if name in self.only}
        if self._wrap:
            shown = {name: binding for name, binding in shown.items() if not name.startswith("app.")}
        ordered = sorted(shown, key=lambda name: (shown[name].group is not FIRST, name == "app.help"))
        shortcuts = {name: shortcut(self, name, shown[name].description) for name in ordered}
        if list(shortcuts.items()) != list(self._shortcuts.items()):
            self._shortcuts = shortcuts
            self.refresh(layout=self._wrap)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(Content(" " * _GAP).join(line) for line in self._lines(self.size.width))

    def _lines(self, width: int) -> list[list[Content]]:
        shortcuts = dict(self._shortcuts)
        last = [shortcuts.pop("app.help")] if "app.help" in shortcuts else []
        room = width - sum(item.cell_length + _GAP for item in last)
        lines: list[list[Content]] = [[]]
        used = 0
        for item in shortcuts.values():
            if used + item.cell_length > room:
                if not self._wrap:
                    continue
                lines.append([])
                used = 0
            lines[-1].append(item)
            used += item.cell_length + _GAP
        lines[-1] += last
        return lines
