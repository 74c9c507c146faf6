"""Tries themes on the screen behind it, and stores the one that is chosen."""

from __future__ import annotations

from collections.abc import Callable

from textual.app import ComposeResult
from textual.content import Content

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.text import one_line
from jumpseat.ui import themes
from jumpseat.ui.dialogs import Dialog
from jumpseat.ui.keys import bind
from jumpseat.ui.rows import Rows


class _Names(Rows):
    DOUBLE_CLICK = "keep"

    def __init__(self, names: list[str], preview: Callable[[str], None]) -> None:
        super().__init__()
        self.names, self._preview = names, preview

    def on_mount(self) -> None:
        self.styles.height = len(self.names)
        self.set_count(len(self.names))
        if self.app.theme in self.names:
            self.cursor = self.names.index(self.app.theme)

    def row(self, index: int, width: int) -> Content:
        return Content(f"{'▸' if index == self.cursor else ' '}{one_line(self.names[index])}")

    def moved(self) -> None:
        self._preview(self.names[self.cursor])


class ThemePicker(Dialog[None]):
    AUTO_FOCUS = "Rows"
    BINDINGS = [bind("theme.keep", "enter", "keep", "keep", "Use this theme from now on.", first=True)]

    def __init__(self, paths: Paths, show_error: Callable[[JumpseatError], None]) -> None:
        super().__init__("Theme", classes="-passing")
        self._paths, self._show_error = paths, show_error
        self._before = themes.LoadedTheme(interface=self.app.current_theme, terminal=self.app.ansi_theme)

    def body(self) -> ComposeResult:
        yield _Names(list(themes.theme_files(self._paths)), self._preview)

    def _preview(self, name: str) -> None:
        try:
            themes.apply(self.app, themes.load_theme(self._paths, name))
        except JumpseatError as error:
            self._show_error(error)

    def action_keep(self) -> None:
        self.answer(None)
        settings_file.set_value(self._paths, "theme", self.app.theme)

    def action_cancel(self) -> None:
        themes.apply(self.app, self._before)
        self.answer(None)
