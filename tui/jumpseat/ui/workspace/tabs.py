"""The selected computer: its shells and runs as tabs, and its desktop as one more or beside them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Controls, Source
from jumpseat.protocol.state import State
from jumpseat.protocol.whereabouts import has_picture
from jumpseat.text import counted, one_line
from jumpseat.ui.panel import Panel, set_titles
from jumpseat.ui.workspace.computers import computer_title
from jumpseat.ui.workspace.hints import nothing_to_show
from jumpseat.ui.workspace.layout import Plan
from jumpseat.ui.workspace.selection import Tab, newest_tab, tabs_of


def show_tab(
    panel: Panel, source: Source, tab: Tab, controls: Controls | None, compact: bool = False
) -> None:
    """Puts a tab's pane in a panel. The panes are imported here because the first picture needs none."""
    if tab.kind == "shell":
        from jumpseat.ui.terminal.pane import TerminalPane

        # A shell's id can come back after the daemon restarts.
        panel.hold((source.state.session, tab), lambda: TerminalPane(source, tab.id, compact=compact))
    elif tab.kind == "desktop":
        from jumpseat.ui.desktop.pane import DesktopPane

        panel.hold(tab, lambda: DesktopPane(source, tab.id, compact=compact, controls=controls))
    else:
        from jumpseat.ui.workspace.run import RunPane

        pane = panel.hold(tab, RunPane)
        assert isinstance(pane, RunPane)
        pane.can_focus = not compact
        pane.sync(source.state.run_messages.get(tab.id, ()))


def tab_label(state: State, tab: Tab, *, with_title: bool = True) -> str:
    if tab.kind in ("desktop", "call"):
        return tab.kind
    if tab.kind == "run":
        run = state.runs[tab.id]
        return one_line(f"{run.id} {run.harness * with_title}".strip(), 28) + " ●" * (run.status == "running")
    shell = state.shells[tab.id]
    label = one_line(f"{shell.id} {shell.title * with_title}".strip(), 24)
    if shell.needs_input:
        return f"{label} !"
    return label if shell.status == "alive" else f"{label} ✗"


def tab_strip(state: State, tabs: list[Tab], current: Tab | None, width: int, chosen: bool = True) -> Content:
    """The desktop, and as many tabs around the current one as fit. Each has its `tab` in its style's meta."""

    def drawn(tab: Tab, text: str) -> Content:
        style = "$text-muted" if tab != current else "bold reverse" if chosen else "bold"
        return leading_to(tab, Content.styled(f" {text} ", style))

    def leading_to(tab: Tab, text: Content) -> Content:
        return text.stylize(Style.from_meta({"tab": tuple(tab)}))

    def length(labels: list[Content]) -> int:
        return sum(label.cell_length + 1 for label in labels)

    desktop = [drawn(tab, tab.kind) for tab in tabs if tab.kind == "desktop"]
    tabs, width = [tab for tab in tabs if tab.kind != "desktop"], width - length(desktop)
    labels = [drawn(tab, tab_label(state, tab)) for tab in tabs]
    if length(labels) > width:
        labels = [drawn(tab, tab_label(state, tab, with_title=tab == current)) for tab in tabs]
    at = tabs.index(current) if current in tabs else len(tabs) - 1
    start, end = 0, len(tabs)
    while end - start > 1 and length(labels[start:end]) + 4 * ((start > 0) + (end < len(tabs))) > width:
        if at - start > end - 1 - at:
            start += 1
        else:
            end -= 1
    before = [leading_to(tabs[start - 1], Content(f"‹{start}"))] if start else []
    after = [leading_to(tabs[end], Content(f"{len(tabs) - end}›"))] if end < len(tabs) else []
    shown = labels[start:end]
    if len(shown) == 1:
        shown = [shown[0].truncate(max(width - length(before + after) - 1, 8), ellipsis=True)]
    return Content.styled("│", "$text-muted").join([*before, *shown, *after, *desktop])


class TabView(Widget):
    def __init__(self, source: Source, controls: Controls | None) -> None:
        super().__init__()
        self.source, self.controls = source, controls
        self.main, self.side = Panel(id="main"), Panel(id="side")
        self.side.display = False
        self.main_tab: Tab | None = None
        self._call: LogEntry | None = None

    def compose(self) -> ComposeResult:
        yield self.main
        yield self.side

    @property
    def side_by_side(self) -> bool:
        return self.main.display and self.side.display

    def panel_of(self, tab: Tab | None) -> Panel:
        return self.side if tab and tab.kind == "desktop" and self.side.pane else self.main

    def sync(
        self,
        computer: str | None,
        tab: Tab | None,
        call: Callable[[], LogEntry | None],
        *,
        plan: Plan,
        width: int,
    ) -> None:
        """In a split, a desktop that is in use gets a panel of its own, unless there is nothing else."""
        state = self.source.state
        info = state.computers.get(computer or "")
        tabs = tabs_of(state, computer)
        selected = tab
        has_others = any(tab.kind in ("shell", "run") for tab in tabs)
        in_use = info is not None and has_picture(state, info.name)
        self.side.display = split = plan.split and has_others and in_use
        alone = split and plan.desktop_alone
        name = computer_title(info).stylize_before("bold") if info else Content()

        def title(current: Tab | None) -> Content:
            strip = tab_strip(state, tabs, current, width - name.cell_length - 8, chosen=current == selected)
            return Content(" ").join(filter(None, [name, strip]))

        if split:
            desktop = tabs[-1]
            show_tab(self.side, self.source, desktop, self.controls)
            strip = title(desktop) if alone else tab_strip(state, [desktop], tab, width)
            set_titles(self.side, strip, self._facts(desktop))
            tabs.pop()
            if tab == desktop:
                tab = next(
                    each for each in (self.main_tab, newest_tab(state, computer), tabs[-1]) if each in tabs
                )
            width = self.main.outer_size.width or width // 2
        else:
            self.side.clear()
        if alone and self.main.has_focus_within:
            self.screen.set_focus(self.side.pane, scroll_visible=False)
        self.main.display = not alone
        self.main_tab = tab
        self._call = call() if tab and tab.kind == "call" else None
        if self._call is not None:
            from jumpseat.ui.calls.details import CallDetails

            make = partial(CallDetails, self.source, self.controls, bordered=False)
            pane = self.main.hold(CallDetails, make)
            assert isinstance(pane, CallDetails)
            pane.show(self._call.id)
        elif tab is None or tab.kind == "call":
            self.main.say(nothing_to_show(self, state, info, self.controls is not None))
        else:
            show_tab(self.main, self.source, tab, self.controls)
        set_titles(self.main, title(tab), self._facts(tab))

    def _facts(self, tab: Tab | None) -> Content | None:
        state = self.source.state
        if tab is None:
            return None
        if tab.kind == "call":
            return Content(one_line(self._call.tool)) if self._call else None
        if tab.kind == "desktop":
            frame = state.frames.get(tab.id)
            return Content(f"{frame.width}×{frame.height}") if frame else None
        if tab.kind == "run":
            run = state.runs[tab.id]
            return Content(one_line(f"{run.status} · {counted(run.turns, 'turn')} · started by {run.actor}"))
        shell = state.shells[tab.id]
        if shell.status == "lost":
            return Content.styled("lost with its connection", "$error")
        if shell.status == "closed":
            ending = "" if shell.exit_code is None else f" with status {shell.exit_code}"
            return Content.styled(f"ended{ending}", "$error" if shell.exit_code else "$text-muted")
        return Content(f"{one_line(shell.actor, 24)} · {shell.cols}×{shell.rows}")
