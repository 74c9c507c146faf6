"""Two sessions side by side: their calls aligned, and below them how the chosen pair differs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import Screen

from jumpseat.diffing import common_ends
from jumpseat.journal.compare import ASPECTS, Comparison, Pair
from jumpseat.journal.compare.forms import Form
from jumpseat.journal.compare.lines import Beside, stretches
from jumpseat.text import one_line
from jumpseat.ui.calls.columns import tool_word
from jumpseat.ui.heading import Heading
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import fit, sign_of
from jumpseat.ui.panel import set_titles
from jumpseat.ui.passage import Passage
from jumpseat.ui.rows import Rows

MAX_LINES = 500  # of one aspect
_MAX_LINE = 2000
_SIDES = ("$error", "$success")


def _halves(left: Content, between: Content, right: Content, width: int) -> Content:
    half = max((width - 3) // 2, 1)
    return Content.assemble(fit(left, half), " ", between, " ", fit(right, half))


class PairList(Rows):
    DEFAULT_CSS = "PairList { height: 2fr; }"

    class Moved(Message):
        pass

    def __init__(self, pairs: list[Pair]) -> None:
        super().__init__(classes="panel")
        self.pairs = pairs

    def row(self, index: int, width: int) -> Content:
        pair = self.pairs[index]
        mark = "≠" if pair.left and pair.right else "<" if pair.left else ">"
        between = Content.styled("│", "$text-muted") if pair.agrees else Content.styled(mark, "bold $warning")
        left, right = (_call(form, is_faint=pair.agrees) for form in (pair.left, pair.right))
        return self.pointer(index) + _halves(left, between, right, width - 1)

    def empty(self) -> Content:
        return Content.styled(" Neither has a call.", "$text-muted")

    def moved(self) -> None:
        self.post_message(self.Moved())


class CompareScreen(Screen[None]):
    """It opens at the first difference."""

    AUTO_FOCUS = "PairList"
    DEFAULT_CSS = """
    CompareScreen #pair { height: 3fr; padding: 0 0 0 1; scrollbar-gutter: stable; }
    CompareScreen #pair Passage { text-wrap: nowrap; }
    """
    BINDINGS = [
        bind("compare.back", "escape", "back", "back", "Return to the sessions.", first=True),
        bind("compare.next", "n", "step(1)", "next difference", "Go to the next difference.", first=True),
        bind("compare.previous", "p", "step(-1)", "previous", "Go to the difference before.", first=True),
        bind("compare.left", "1", "replay(0)", "replay left", "Replay the first at this call.", show=True),
        bind("compare.right", "2", "replay(1)", "right", "Replay the second at this call.", show=True),
    ]

    def __init__(self, comparison: Comparison, titles: tuple[str, str], folders: tuple[Path, Path]) -> None:
        super().__init__()
        self._comparison, self._titles, self._folders = comparison, titles, folders
        self._heading, self._list, self._text = Heading("COMPARE"), PairList(comparison.pairs), Passage()
        self._pane = VerticalScroll(self._text, id="pair", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._list
        yield self._pane
        yield KeyBar()

    def on_mount(self) -> None:
        style = "$warning" if self._comparison.differences else "$success"
        self._heading.say(Content.styled(self._comparison.words, style))
        first, second = (Content.styled(one_line(title, 60), "bold") for title in self._titles)
        set_titles(self._list, Content.assemble(first, "  beside  ", second))
        self._list.set_count(len(self._list.pairs))
        self._list.set_cursor(next((at for at, pair in enumerate(self._list.pairs) if not pair.agrees), 0))

    def on_resize(self) -> None:
        self.on_pair_list_moved()

    @property
    def _pair(self) -> Pair | None:
        return self._list.pairs[self._list.cursor] if self._list.pairs else None

    def on_pair_list_moved(self) -> None:
        if pair := self._pair:
            set_titles(self._pane, Content(one_line(f"{pair.either.tool}: {pair.verdict or 'the same'}")))
            self._text.update(Content("\n").join(_sections(pair, self.size.width - 4)))
            self._pane.scroll_home(animate=False)
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "replay":
            return bool(self._pair and (self._pair.right if parameters[0] else self._pair.left))
        return self.app.screen_stack[0] is not self if action == "back" else True

    def action_back(self) -> None:
        self.dismiss()

    def action_step(self, by: int) -> None:
        pairs, at = self._list.pairs, self._list.cursor
        places = range(at + by, len(pairs) if by > 0 else -1, by)
        if (found := next((place for place in places if not pairs[place].agrees), None)) is None:
            self.notify(f"There is no {'later' if by > 0 else 'earlier'} difference.", timeout=2)
        else:
            self._list.move_to(found)

    def action_replay(self, side: int) -> None:
        from jumpseat.ui.replay.screen import ReplayScreen

        if self._pair and (form := self._pair.right if side else self._pair.left):
            self.app.push_screen(ReplayScreen(self._folders[side], call=form.entry.id))


def _call(form: Form | None, *, is_faint: bool) -> Content:
    if form is None:
        return Content()
    entry = form.entry
    return Content.assemble(
        (f"{form.number:>3} ", "$text-muted"),
        sign_of(entry),
        (f" {tool_word(entry)} ", "$primary"),
        (one_line(entry.summary), "$text-muted" if is_faint else "bold"),
    )


def _sections(pair: Pair, width: int) -> Iterator[Content]:
    for aspect in ASPECTS:
        left, right = pair.texts(aspect)
        is_same = bool(pair.left and pair.right) and aspect not in pair.differs
        if (left or right) and (aspect != "tool" or aspect in pair.differs):
            yield Content.styled(aspect.capitalize(), "bold $text-muted" if is_same else "bold $warning")
            lines = (
                (differs, line)
                for differs, each in stretches(left, left if is_same else right)
                for line in each
            )
            for differs, line in islice(lines, MAX_LINES):
                yield from _wrapped(line, width, differs=differs)
            if more := sum(1 for _ in lines):
                yield Content.styled(f"… {more:,} more lines, which `jumpseat diff --all` prints", "$warning")


def _wrapped(line: Beside, width: int, *, differs: bool) -> Iterator[Content]:
    texts = [one_line((text or "").expandtabs(4), _MAX_LINE) for text in (line.left, line.right)]
    sides = [Content.styled(text, "$text-muted" if line.is_gap else "") for text in texts]
    if differs:
        head, tail = common_ends(*texts)
        sides = [side.stylize(style) for side, style in zip(sides, _SIDES, strict=True)]
        if head or tail:
            sides = [side.stylize("reverse", head, len(side) - tail) for side in sides]
    half = max((width - 3) // 2, 2)
    between = Content.styled("≠", "$warning") if differs else Content.styled("│", "$text-muted")
    for left, right in zip_longest(*(side.fold(half) for side in sides), fillvalue=Content()):
        yield _halves(left, between, right, width)
