"""A bordered box whose one pane can be exchanged, and a pane that only says what to do next."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property

from textual.content import Content
from textual.widget import AwaitMount, Widget

from jumpseat.ui.terminal.driving import LivePane


def set_titles(widget: Widget, title: Content, subtitle: Content | None = None) -> None:
    """Sets a border's words if they changed, since setting them repaints all that is inside."""
    if widget.border_title != title.markup:
        widget.border_title = title
    if (widget.border_subtitle or "") != (subtitle.markup if subtitle else ""):
        widget.border_subtitle = subtitle or None


class Panel(Widget):
    """It keeps the last `spare` shells and desktops hidden, since mounting one costs more than a seek."""

    DEFAULT_CLASSES = "panel"

    pane: Widget | None = None
    mounting: AwaitMount | None = None
    spare = 0
    _key: Hashable = None

    @cached_property
    def _hidden(self) -> dict[Hashable, LivePane]:
        return {}

    def hold(self, key: Hashable, make: Callable[[], Widget]) -> Widget:
        """Shows the pane that `key` stands for, which is made unless it is there already."""
        if self.pane is None or key != self._key:
            old = self.pane
            if (kept := self._hidden.pop(key, None)) is not None:
                kept.set_shown(True)
                pane: Widget = kept
            else:
                pane = make()
                self.mounting = self.mount(pane)
            if old is not None and (old.has_focus_within or self.screen.focused is old):
                self.screen.set_focus(pane, scroll_visible=False)
            self.clear()
            self.pane, self._key = pane, key
        return self.pane

    def say(self, text: Content) -> None:
        hint = self.hold(Hint, Hint)
        assert isinstance(hint, Hint)
        hint.say(text)

    def clear(self) -> None:
        """Puts the pane away, so that a hidden panel costs nothing."""
        old, key = self.pane, self._key
        self.pane = self._key = None
        if self.spare and isinstance(old, LivePane):
            old.set_shown(False)
            self._hidden[key] = old
            if len(self._hidden) > self.spare:
                self._hidden.pop(next(iter(self._hidden))).remove()
        elif old is not None:
            old.display = False
            old.remove()


class Hint(Widget, can_focus=True):
    """Words in the middle of an empty pane."""

    _text = Content()

    def say(self, text: Content) -> None:
        if not text.is_same(self._text):
            self._text = text
            self.refresh()

    def render(self) -> Content:
        margin = max(0, self.size.width - max(line.cell_length for line in self._text.split())) // 2
        return Content("\n").join(line.pad_left(margin) for line in self._text.split(allow_blank=True))
