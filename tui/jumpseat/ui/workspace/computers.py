"""The list of computers, each with its prefix, what it needs and what it uses."""

from __future__ import annotations

from dataclasses import dataclass

from textual.content import Content
from textual.geometry import clamp
from textual.message import Message

from jumpseat.protocol.records import ComputerInfo, Usage
from jumpseat.protocol.source import Source
from jumpseat.protocol.state import BUSY_PERCENT
from jumpseat.text import one_line
from jumpseat.ui.marks import in_a_word, justify, signed
from jumpseat.ui.panel import set_titles
from jumpseat.ui.rows import Rows

_FIGURES_WIDTH = len(" mem  cpu proc")  # which is more than any condition takes
_USUAL_TITLE = len("sandbox")  # so that nothing jumps when the first computer comes
_MAX_WIDTH_FOR_A_LABEL = 25
# In a narrower terminal, a row has one word for a condition, and only the selected computer has figures.
_ROOMY_FROM_COLUMNS = 100
_NARROW_WIDTHS = (16, 22)
_NARROW_WORD = len("working")


@dataclass
class ComputerPicked(Message):
    name: str
    opened: bool = False


def _odd_prefix(info: ComputerInfo) -> str:
    return "" if info.prefix == f"{info.name}_" else f" {one_line(info.prefix, 20) or '(no prefix)'}"


def computer_title(info: ComputerInfo) -> Content:
    """A computer's name, and its prefix unless that is the usual one."""
    return Content.assemble(one_line(info.name, 40), (_odd_prefix(info), "$text-muted"))


def _memory(usage: Usage) -> str:
    megabytes = usage.memory_bytes / 1e6
    return f"{megabytes:.0f}M" if megabytes < 999 else f"{megabytes / 1000:.{int(megabytes < 9950)}f}G"


def _usage_line(name: str, usage: Usage, width: int) -> Content:
    figures = Content(f"{_memory(usage):>4} {usage.cpu_percent:3}% {usage.processes:4}")
    line = justify(Content(f" {one_line(name, 40)}"), figures, width)
    return line.stylize("$warning" if usage.cpu_percent >= BUSY_PERCENT else "$text-muted")


class ComputerList(Rows):
    DEFAULT_CLASSES = "panel"

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self._names: list[str] = []
        self._lines: list[tuple[ComputerInfo, str]] = []  # each with its condition
        self._usage: dict[str, Usage] = {}
        self._widths = (_USUAL_TITLE, 0)  # of the longest title and label

    @property
    def natural_width(self) -> int:
        title, label = self._widths
        if self.app.size.width < _ROOMY_FROM_COLUMNS:
            return clamp(title + _NARROW_WORD + 4 + self.scrollbar_size_vertical, *_NARROW_WIDTHS)
        rows = title + _FIGURES_WIDTH + 4 + self.scrollbar_size_vertical
        return max(rows, min(label + 6, _MAX_WIDTH_FOR_A_LABEL))

    @property
    def _is_narrow(self) -> bool:
        """Moving its border brings back all that it leaves out."""
        return self.app.size.width < _ROOMY_FROM_COLUMNS and self.outer_size.width <= _NARROW_WIDTHS[1]

    def sync(self, shown: dict[str, str], selected: str | None) -> None:
        """`shown` has each computer's condition."""
        state = self.source.state
        lines = [(state.computers[name], condition) for name, condition in shown.items()]
        if (lines, state.usage) != (self._lines, self._usage):
            self._names, self._lines, self._usage = list(shown), lines, dict(state.usage)
            infos = state.computers.values()
            title = max((len(info.name) + len(_odd_prefix(info)) for info in infos), default=_USUAL_TITLE)
            self._widths = (title, max((len(info.label) for info in infos), default=0))
            self.set_count(len(lines))
        if selected in shown and self._names[self.cursor] != selected:
            self.set_cursor(self._names.index(selected))
        set_titles(self, Content.styled("Computers", "bold"), Content(self._about(selected or "")))

    def _about(self, name: str) -> str:
        if (info := self.source.state.computers.get(name)) is None:
            return ""
        if not self._is_narrow:
            return one_line(info.label)
        usage = self._usage.get(name)
        return f"{_memory(usage)} {usage.cpu_percent}%" if usage else one_line(info.kind)

    def row(self, index: int, width: int) -> Content:
        info, condition = self._lines[index]
        if self._is_narrow:
            return justify(self.pointer(index) + one_line(info.name, 40), in_a_word(condition), width)
        return justify(self.pointer(index) + computer_title(info), signed(condition), width)

    def footer(self, width: int) -> list[Content]:
        """What the computers use. With little room, the selected one comes first and then the busiest."""
        room = 0 if self._is_narrow else max(self.size.height - self.count - 1, 0)
        measured = [name for name in self._names if name in self._usage] if room else []
        first = sorted(
            measured, key=lambda name: (name != self._names[self.cursor], -self._usage[name].cpu_percent)
        )
        lines = [_usage_line(name, self._usage[name], width) for name in measured if name in first[:room]]
        return (
            [justify(Content(), Content.styled("  mem  cpu proc", "$text-muted"), width), *lines]
            if lines
            else []
        )

    def moved(self) -> None:
        self.post_message(ComputerPicked(self._names[self.cursor]))
