"""The top line: the recording, who is connected, and how much waits for the person."""

from __future__ import annotations

from textual.content import Content
from textual.widget import Widget

from jumpseat.client.live import SILENT
from jumpseat.protocol.source import Source
from jumpseat.protocol.state import URGENT
from jumpseat.text import counted, one_line
from jumpseat.ui.keys import shortcut
from jumpseat.ui.marks import clock, justify


class TopBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self._sides = (self._left(), Content())

    def sync(self, following: bool) -> None:
        sides = (self._left(), self._right(following))
        if sides != self._sides:
            self._sides = sides
            self.refresh()

    def _left(self) -> Content:
        state = self.source.state
        name = Content.styled(" jumpseat  ", "bold $primary")
        if SILENT in state.problems:
            return Content.assemble(name, ("○ the daemon does not answer", "$error"))
        if not state.session or "daemon" in state.problems:
            return Content.assemble(name, ("○ connecting", "$text-muted"))
        agents = ", ".join(dict.fromkeys(state.agents))
        if len(agents) > 30 or len(set(state.agents)) < len(state.agents):
            agents = counted(len(state.agents), "agent")
        recording = [("● ", "$error"), (f"recording since {clock(state.started)[:5]}", "$text-muted")]
        if "journal" in state.problems:
            recording = [("○ not recording", "$error")]
        return Content.assemble(name, *recording, "  ", one_line(agents) or ("no agent", "$text-muted"))

    def _right(self, following: bool) -> Content:
        state, now = self.source.state, self.source.now()
        driven = {name for name, takeover in state.takeovers.items() if takeover.driver is not None}
        others = sum(
            word in URGENT[1:] for word in state.attentions(state.computers.keys() - driven, now).values()
        )
        calls = len(state.approvals)
        if calls and others:
            text = f"{calls + others} things wait for you"
        elif calls:
            text = f"{counted(calls, 'call')} {'waits' if calls == 1 else 'wait'} for you"
        elif others:
            text = f"{counted(others, 'computer')} {'needs' if others == 1 else 'need'} you"
        elif paused := sum(each.paused or each.then_paused for each in state.takeovers.values()):
            return shortcut(self, "takeover.pause_all", f"resumes {paused} paused ")
        elif len(state.computers) > 1:
            follow = shortcut(self, "view.follow", "following " if following else "not following ")
            return follow.stylize_before("$text-muted")
        else:
            return Content()
        return Content.assemble((f"{text}  ", "bold $warning"), shortcut(self, "attention.next", "next "))

    def render(self) -> Content:
        return justify(*self._sides, self.size.width)
