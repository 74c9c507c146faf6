"""Tries themes on the screen behind it, and stores the one that is chosen."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.content import Content

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.text import one_line
from jumpseat.ui import themes
from jumpseat.ui.app import jumpseat
from jumpseat.ui.dialogs import Dialog
from jumpseat.ui.keys import bind
from jumpseat.ui.rows import Rows


class _Names(Rows):
    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.names = names

    def on_mount(self) -> None:
        self.styles.height = len(self.names)
        self.set_count(len(self.names))
        if self.app.theme in self.names:
            self.cursor = self.names.index(self.app.theme)

    def row(self, index: int, width: int) -> Content:
        return Content(f"{'▸' if index == self.cursor else ' '}{one_line(self.names[index])}")

    def moved(self) -> None:
        app = jumpseat(self)
        try:
            app.wear(themes.load_theme(app.paths, self.names[self.cursor]))
        except JumpseatError as error:
            app.complain(error)

    def chosen(self) -> None:
        self.app.call_later(jumpseat(self).run_named, "theme.keep")


class ThemePicker(Dialog[None]):
    AUTO_FOCUS = "Rows"
    BINDINGS = [bind("theme.keep", "enter", "keep", "keep", "Use this theme from now on.", first=True)]

    def __init__(self) -> None:
        super().__init__("Theme", classes="-passing")
        self._before = themes.Skin(self.app.current_theme, self.app.ansi_theme)

    def body(self) -> ComposeResult:
        yield _Names(list(themes.theme_files(jumpseat(self).paths)))

    def action_keep(self) -> None:
        self.answer(None)
        settings_file.set_value(jumpseat(self).paths, "theme", self.app.theme)

    def action_cancel(self) -> None:
        jumpseat(self).wear(self._before)
        self.answer(None)
