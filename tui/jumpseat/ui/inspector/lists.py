"""The inspector's lists: a computer's tools, and a choice among names."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from jumpseat.protocol.inspect import ToolInfo
from jumpseat.text import one_line
from jumpseat.ui.dialogs import Dialog
from jumpseat.ui.inspector.pages import ACCESS_STYLES
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import fit, justify
from jumpseat.ui.rows import Rows

_FACTS_WIDTH = 31


def _columns(width: int, served: Content, own: Content, *facts: Content) -> Content:
    names = max(0, width - _FACTS_WIDTH)
    first = names * 13 // 20
    origin, placement, access, size = facts
    return Content.assemble(
        fit(served, first - 1),
        " ",
        fit(own, names - first - 1),
        " ",
        fit(origin, 10),
        fit(placement, 8),
        fit(access, 6),
        size.pad_left(6 - size.cell_length),
    )


class Titles(Widget):
    DEFAULT_CSS = "Titles { height: 1; text-style: bold; }"

    def render(self) -> Content:
        titles = map(Content, ("SERVED NAME", "OWN NAME", "ORIGIN", "PLACE", "ACCESS", "BYTES"))
        return Content("  ") + _columns(self.size.width - 3, *titles)


class ToolList(Rows):
    DEFAULT_CSS = "ToolList { height: 1fr; }"
    DOUBLE_CLICK = "call"

    class Moved(Message):
        pass

    tools: Sequence[ToolInfo] = ()
    flagged: frozenset[str | None] = frozenset()
    nothing = "Reading…"

    @property
    def current(self) -> ToolInfo | None:
        return self.tools[self.cursor] if self.tools else None

    def show(self, tools: Sequence[ToolInfo], own_name: str | None = None) -> None:
        """Keeps the cursor on the tool of the same own name."""
        own_name = own_name or (self.current.own_name if self.current else None)
        self.tools = tools
        self.set_count(len(tools))
        self.set_cursor(next((n for n, tool in enumerate(tools) if tool.own_name == own_name), self.cursor))

    def row(self, index: int, width: int) -> Content:
        tool = self.tools[index]
        prefix = one_line(tool.name.removesuffix(tool.own_name))
        return Content.assemble(
            self.pointer(index),
            ("!" if tool.name in self.flagged else " ", "bold $error"),
            _columns(
                self.size.width - 3,
                Content.assemble((prefix, "$accent"), one_line(tool.own_name)),
                Content.styled(one_line(tool.own_name), "$text-muted"),
                Content(tool.origin),
                Content.styled(tool.placement, "$primary" if tool.placement == "direct" else "$text-muted"),
                Content.styled(tool.access, ACCESS_STYLES[tool.access]),
                Content(f"{tool.size:,}"),
            ),
        )

    def empty(self) -> Content:
        return Content.styled(f"  {self.nothing}", "$text-muted")

    def moved(self) -> None:
        self.post_message(self.Moved())


class _Choices(Rows):
    DEFAULT_CSS = "_Choices { height: auto; max-height: 50vh; }"
    DOUBLE_CLICK = "accept"

    def __init__(self, choices: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.choices = choices

    def on_mount(self) -> None:
        self.set_count(len(self.choices))

    def row(self, index: int, width: int) -> Content:
        name, about = map(one_line, self.choices[index])
        about = about[: max(0, width - len(name) - 3)]
        return justify(self.pointer(index) + name, Content.styled(about, "$text-muted"), width)


class Choose(Dialog[str]):
    """Answers with one of the names, each of which is shown with a few words about it."""

    AUTO_FOCUS = "_Choices"
    BINDINGS = [bind("dialog.choose", "enter", "accept", "choose", "Choose this one.", first=True)]

    def __init__(self, title: str, choices: Sequence[tuple[str, str]]) -> None:
        super().__init__(title)
        self._list = _Choices(choices)

    def body(self) -> ComposeResult:
        yield self._list

    def action_accept(self) -> None:
        self.answer(self._list.choices[self._list.cursor][0])
