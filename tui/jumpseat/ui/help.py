"""What `?` shows: each action of the screen, its keys, and the name that rebinds it."""

from __future__ import annotations

from pathlib import Path

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from jumpseat.text import one_line
from jumpseat.ui.dialogs import Dialog
from jumpseat.ui.keys import Action, bind, keys_of, spell


class Help(Dialog[None]):
    """Actions that do not apply right now are dimmed."""

    AUTO_FOCUS = "VerticalScroll"
    BINDINGS = [bind("help.close", "escape,q,question_mark", "cancel", "close", "Close the help.", show=True)]

    def __init__(self, actions: dict[str, Action], settings_file: Path) -> None:
        super().__init__("Keys", classes="-wide -tall -passing")
        self._settings_file = settings_file
        self._areas: dict[str, list[tuple[Action, bool]]] = {}
        for name, action in actions.items():
            self._areas.setdefault(name.partition(".")[0], []).append((action, action.available))

    def body(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2), expand=True)
        table.add_column(no_wrap=True)
        table.add_column(ratio=1)
        table.add_column(no_wrap=True)
        usable = {area for area, actions in self._areas.items() if any(available for _, available in actions)}
        for area in sorted(self._areas, key=lambda area: area not in usable):
            if table.row_count:
                table.add_row()
            table.add_row(Text(area.replace("_", " ").upper(), "bold blue"))
            for (name, binding, _), available in self._areas[area]:
                keys = Text(" ".join(map(spell, keys_of(self, name))), "bold")
                text = Text(binding.tooltip or binding.description)
                table.add_row(keys, text, Text(name, "dim"), style=None if available else "dim")
        where = one_line(str(self._settings_file))
        ending = f"\nTo change a key: jumpseat config set keys.takeover.take g\nSettings are in {where}"
        with VerticalScroll(classes="page"):
            yield Static(table)
            yield Static(Text(ending))
