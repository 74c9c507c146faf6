"""The dialogs that show what an undo will do, and what tracking leaves out."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from jumpseat.protocol.changes import ONLY_FILES, LeftOut, Plan
from jumpseat.text import counted, one_line
from jumpseat.ui.dialogs import Dialog, paragraph
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import end_of, justify
from jumpseat.ui.rows import Rows

MAX_LINES = 300
_ACTIONS = {"bring back": "$success", "revert": "$warning", "merge": "$primary", "delete": "$error"}


class PlanDialog(Dialog[bool]):
    """Answers True, or None. Where something stands in the way, only the key for force agrees."""

    AUTO_FOCUS = ".paragraph"
    BINDINGS = [
        bind("dialog.yes", "y", "agree(False)", "yes", "Go ahead.", first=True),
        bind("changes.force", "F", "agree(True)", "force", "Go ahead, whatever is lost by it.", first=True),
        bind("dialog.no", "n", "cancel", "no", "Do not go ahead.", first=True),
    ]

    def __init__(self, plan: Plan) -> None:
        is_dangerous = plan.obstacles or any(line.loses for line in plan.lines)
        super().__init__(
            plan.title[0].upper() + plan.title[1:], classes="-wide" + " -danger" * bool(is_dangerous)
        )
        self.plan = plan

    def body(self) -> ComposeResult:
        plan = self.plan
        yield Static(Content.styled(one_line(plan.summary, 150), "$text-muted"), classes="head")
        lines = [Content.styled(one_line(text, 500), "bold $error") for text in plan.obstacles]
        lines += [Content()] * bool(lines)
        for line in plan.lines[:MAX_LINES]:
            action = f"{line.action:<11}", _ACTIONS.get(line.action, "$text-muted")
            note = (
                one_line(f"  {line.note}" * bool(line.note)),
                "bold $error" if line.loses else "$text-muted",
            )
            lines.append(Content.assemble(action, one_line(line.path, 500), note))
        if more := plan.more + max(0, len(plan.lines) - MAX_LINES):
            lines.append(Content.styled(f"… {more:,} more", "$text-muted"))
        listed = paragraph(Content("\n").join(lines))
        listed.can_focus = True
        yield listed
        if not plan.files:
            yield Static(Content.styled("\nThere is no file to put back.", "bold"))
            return
        files = f"{counted(plan.files, 'file')} on {one_line(plan.computer)}"
        question = f"It takes force to change {files}." if plan.obstacles else f"Change {files}?"
        yield Static(Content.assemble((f"\n{ONLY_FILES}\n", "$text-muted"), (question, "bold")))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "agree" or (self.plan.files > 0 and parameters[0] == bool(self.plan.obstacles))

    def action_agree(self, is_forced: bool) -> None:
        self.answer(True)


class _LeftOutRows(Rows):
    DOUBLE_CLICK = "track"

    def __init__(self, found: list[LeftOut]) -> None:
        super().__init__(classes="page")
        self.found = found

    def on_mount(self) -> None:
        self.set_count(len(self.found))

    def empty(self) -> Content:
        return Content.styled("Nothing is left out.", "$text-muted")

    def row(self, index: int, width: int) -> Content:
        path, reason = one_line(self.found[index].path, 4096), one_line(self.found[index].reason, width // 2)
        room = max(width - len(reason) - 3, 8)
        path = end_of(path, room)
        return justify(self.pointer(index) + path, Content.styled(f"{reason} ", "$text-muted"), width)


class LeftOutDialog(Dialog[str]):
    """Answers with a path to track."""

    BINDINGS = [bind("changes.track", "t", "track", "track it", "Track this from now on.", first=True)]

    def __init__(self, computer: str, found: list[LeftOut]) -> None:
        super().__init__(f"Not tracked on {computer}", classes="-wide -tall")
        self._rows = _LeftOutRows(found)

    def body(self) -> ComposeResult:
        yield self._rows

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "track" or bool(self._rows.found)

    def action_track(self) -> None:
        self.answer(self._rows.found[self._rows.cursor].path)
