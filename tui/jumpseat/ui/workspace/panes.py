"""The workspace's panes and their arrangement: zoom, the wall, details, and borders that move."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget

from jumpseat.protocol.source import Controls, Source
from jumpseat.ui.calls.panel import CallsPanel
from jumpseat.ui.keys import bind, is_displayed
from jumpseat.ui.workspace.banner import Banner
from jumpseat.ui.workspace.computers import ComputerList
from jumpseat.ui.workspace.layout import Border, Layout, Plan, Reading, Section
from jumpseat.ui.workspace.roster import Roster
from jumpseat.ui.workspace.selection import Selection, Tab
from jumpseat.ui.workspace.tabs import TabView

if TYPE_CHECKING:
    from jumpseat.ui.calls.details import CallDetails
    from jumpseat.ui.desktop.pane import DesktopPane
    from jumpseat.ui.workspace.wall import Wall


class Panes(Widget):
    """`Workspace` adds what they show."""

    BINDINGS = [
        bind("view.back", "escape", "back", "back", "Leave the details, filter, zoom or wall.", show=True),
        bind("view.wall", "w", "wall", "wall", "Show every computer at once, or one again."),
        bind("view.zoom", "z", "zoom", "zoom", "Fill the screen with this pane, or undo that."),
        bind("view.next_pane", "tab", "app.focus_next", "next pane", "Move to the next pane."),
        bind("view.previous_pane", "shift+tab", "app.focus_previous", "previous pane", "Move back a pane."),
        bind("view.border_up", "ctrl+up", "nudge(0, -1)", "taller log", "Move the log's border up."),
        bind("view.border_down", "ctrl+down", "nudge(0, 1)", "shorter log", "Move the log's border down."),
        bind("view.border_left", "ctrl+left", "nudge(-1, 0)", "border left", "Move this pane's border left."),
        bind(
            "view.border_right", "ctrl+right", "nudge(1, 0)", "border right", "Move this pane's border right."
        ),
    ]

    def __init__(self, source: Source, controls: Controls | None) -> None:
        super().__init__()
        self.source, self.controls = source, controls
        self.selection = Selection()
        self.sizes = Layout()
        self.banner = Banner(source, controls)
        self.roster = Roster()
        self.computers = ComputerList(source)
        self.tab_view = TabView(source, controls)
        self.log_panel = CallsPanel(source, live=controls is not None)
        self.details: CallDetails | None = None
        self.wall: Wall | None = None
        self._upper = Horizontal(self.computers, self.tab_view, id="upper")
        self._lower = Horizontal(self.log_panel, id="lower")
        self._applied: tuple[Plan, bool] | None = None
        self._dragged: Border | None = None
        self._read: set[Tab] = set()  # the desktops that were last drawn as text

    def compose(self) -> ComposeResult:
        yield self.banner
        yield self.roster
        yield self._upper
        yield self._lower

    def redraw(self) -> None:
        raise NotImplementedError

    def on_desktop_pane_text_switched(self, message: DesktopPane.TextSwitched) -> None:
        tab = Tab("desktop", message.computer)
        self._read = self._read | {tab} if message.draws_text else self._read - {tab}
        self.redraw()

    def _reading(self) -> Reading | None:
        if self.selection.tab not in self._read:
            return None
        others = (
            info for name, info in self.source.state.computers.items() if name != self.selection.computer
        )
        return Reading(
            in_list=self.focused_section == "computers",
            others_run=any(info.status != "stopped" for info in others),
        )

    def lay_out(self) -> Plan:
        details = self.details is not None
        on_desktop = self.selection.tab is not None and self.selection.tab.kind == "desktop"
        width = self.computers.natural_width
        plan = self.sizes.plan(self.app.size, width, details, self._reading(), on_desktop=on_desktop)
        if (plan, self.wall is None) != self._applied:
            self._applied = (plan, self.wall is None)
            sections = frozenset() if self.wall else plan.sections
            for section, widget in self._sections().items():
                widget.display = section in sections
            self._upper.display = bool(sections & {"computers", "tabs"})
            self._lower.display = bool(sections & {"calls", "details"})
            self._lower.styles.height = plan.calls_height if self._upper.display else "1fr"
            self.computers.styles.width = plan.computers_width if self.tab_view.display else "1fr"
            self.tab_view.side.styles.width = f"{plan.desktop_percent}%"
            self.refresh_bindings()
        return plan

    def _sections(self) -> dict[Section, Widget]:
        sections: dict[Section, Widget] = {
            "computers": self.computers,
            "tabs": self.tab_view,
            "calls": self.log_panel,
        }
        return sections | {"details": self.details} if self.details else sections

    @property
    def focused_section(self) -> Section | None:
        within = self.screen.focused.ancestors_with_self if self.screen.focused else []
        return next((section for section, widget in self._sections().items() if widget in within), None)

    def keep_focus(self) -> None:
        """Hiding the focused pane leaves none with the focus, and then no key of the workspace works."""
        if self.screen.focused is None and self.app.app_focus:
            tabs = self.tab_view.main.pane, self.tab_view.side.pane
            panes = (self.wall, self.details, self.log_panel.calls, *tabs, self.computers)
            shown = filter(is_displayed, filter(None, panes))
            self.screen.set_focus(next(shown, None), scroll_visible=False)

    def focus_tab(self) -> None:
        self.screen.set_focus(self.tab_view.panel_of(self.selection.tab).pane, scroll_visible=False)

    def reveal_tab(self) -> None:
        """Takes away whatever hides the selected computer."""
        self._close_wall()
        if "tabs" not in self.sizes.plan(self.app.size, 0, self.details is not None).sections:
            self.sizes.zoomed = None
            self._close_details()

    async def open_details(self) -> None:
        if self.details is None:
            from jumpseat.ui.calls.details import CallDetails

            self.details = CallDetails(self.source, self.controls)
            self.sizes.zoomed = None
            self._close_wall()
            await self._lower.mount(self.details)
        self.redraw()
        self.screen.set_focus(self.details)

    def _close_details(self) -> None:
        details, self.details = self.details, None
        if details is not None:
            self.lay_out()
            self.screen.set_focus(self.log_panel.calls)
            self.log_panel.calls.details_closed()
            details.display = False
            details.remove()

    def _close_wall(self) -> None:
        wall, self.wall = self.wall, None
        if wall is not None:
            self.lay_out()
            shown = [section for section in self._sections().values() if section.display]
            self.screen.set_focus(self.log_panel.calls if self.log_panel.display else shown[0])
            wall.display = False
            wall.remove()

    async def action_wall(self) -> None:
        if self.wall is None:
            from jumpseat.ui.workspace.wall import Wall

            self.sizes.zoomed = None
            self._close_details()
            wall = Wall(self.source, self.selection)
            await self.mount(wall)
            self.wall = wall
            self.screen.set_focus(wall)
        else:
            self._close_wall()
        self.redraw()

    def action_zoom(self) -> None:
        on_tab = self.focused_section == "tabs"
        # The list of computers is for choosing one, so zoom from it shows the one that is chosen.
        section = "tabs" if self.focused_section in ("computers", None) else self.focused_section
        self.sizes.zoomed = None if self.sizes.zoomed else section
        self.redraw()
        if on_tab or self.sizes.zoomed == "tabs":
            self.focus_tab()

    def on_roster_left(self) -> None:
        self.screen.set_focus(self.wall or (self.computers if self.computers.display else None))
        self.redraw()
        self.refresh_bindings()

    def action_back(self) -> None:
        if self.roster.is_filtering and self.focused_section in ("computers", None):
            self.roster.clear()
        elif self.wall:
            self._close_wall()
        elif self.sizes.zoomed and not (self.sizes.zoomed == "calls" and self.log_panel.filtering):
            self.action_zoom()
        elif self.details:
            self._close_details()
        elif self.log_panel.filtering:
            self.log_panel.clear_filter()
        else:
            self.roster.clear()
        self.redraw()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            is_filtering = self.log_panel.filtering or self.roster.is_filtering
            return bool(self.wall or self.sizes.zoomed or self.details or is_filtering)
        return self.wall is None if action in ("zoom", "nudge") else True

    def action_nudge(self, across: int, down: int) -> None:
        if down:
            self._put("calls", 0, self._lower.region.y + 2 * down)
        elif self.focused_section == "tabs" and self.tab_view.side_by_side:
            self._put("desktop", self.tab_view.side.region.x + 4 * across, 0)
        elif self.computers.display:
            self._put("computers", self.computers.region.right - 1 + 2 * across, 0)

    def _put(self, border: Border, x: int, y: int) -> None:
        size, tab_view = self.app.size, self.tab_view.region
        shares = {
            "calls": (self._lower.region.bottom - y) / max(1, size.height),
            "desktop": (tab_view.right - x) / max(1, tab_view.width),
            "computers": (x + 1) / max(1, size.width),
        }
        self.sizes.move(border, shares[border], size, self.details is not None)
        self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x, y = event.screen_x, event.screen_y
        if event.style.meta.keys() & {"run", "tab"} or not (self._upper.display and self._lower.display):
            return
        if y - self._lower.region.y in (-1, 0):
            self._dragged = "calls"
        elif self._upper.region.contains(x, y):
            if self.computers.display and x - self.computers.region.right in (-1, 0):
                self._dragged = "computers"
            elif self.tab_view.side_by_side and x - self.tab_view.side.region.x in (-1, 0):
                self._dragged = "desktop"
        if self._dragged:
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged:
            self._put(self._dragged, event.screen_x, event.screen_y)

    def on_mouse_up(self) -> None:
        if self._dragged:
            self._dragged = None
            self.release_mouse()
