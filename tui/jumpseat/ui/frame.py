"""A bordered box whose one pane can be exchanged, and a pane that only says what to do next."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from textual.content import Content
from textual.widget import AwaitMount, Widget


def entitle(widget: Widget, title: Content, subtitle: Content | None = None) -> None:
    """Sets a border's words if they changed, since setting them repaints all that is inside."""
    if widget.border_title != title.markup:
        widget.border_title = title
    if (widget.border_subtitle or "") != (subtitle.markup if subtitle else ""):
        widget.border_subtitle = subtitle or None


class Frame(Widget):
    DEFAULT_CLASSES = "frame"

    pane: Widget | None = None
    mounting: AwaitMount | None = None
    _key: Hashable = None

    def hold(self, key: Hashable, make: Callable[[], Widget]) -> Widget:
        """Shows the pane that `key` stands for, which is made unless it is there already."""
        if self.pane is None or key != self._key:
            old, self.pane, self._key = self.pane, make(), key
            self.mounting = self.mount(self.pane)
            if old is not None:
                if old.has_focus_within or self.screen.focused is old:
                    self.screen.set_focus(self.pane, scroll_visible=False)
                old.display = False
                old.remove()
        return self.pane

    def say(self, text: Content) -> None:
        hint = self.hold(Hint, Hint)
        assert isinstance(hint, Hint)
        hint.say(text)

    def clear(self) -> None:
        """Drops the pane, so that a hidden frame costs nothing."""
        if self.pane is not None:
            self.pane.remove()
            self.pane = self._key = None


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
