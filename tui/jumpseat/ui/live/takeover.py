"""Taking a computer over, typing in it, and handing it back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Ask, Takeover
from jumpseat.protocol.source import Controls
from jumpseat.protocol.state import State
from jumpseat.ui.base_app import app_of
from jumpseat.ui.keys import key_label
from jumpseat.ui.terminal.driving import LivePane
from jumpseat.ui.terminal.router import router
from jumpseat.ui.workspace.selection import Tab, tab_of_ask, tabs_of
from jumpseat.ui.workspace.view import Workspace

# In a smaller terminal, the pane that is typed in fills the screen.
ROOMY = (100, 30)


class TakeoverFlow:
    """Where the person's keys go. Its coroutines run as workers, since some wait for a dialog."""

    def __init__(self, workspace: Workspace, controls: Controls) -> None:
        self.workspace, self.controls = workspace, controls
        self._pane: LivePane | None = None
        self._by_takeover = False
        self._zoomed = False
        self._taken_for: dict[str, str] = {}  # by computer: the ask that the hand-back answers
        self._followed = False  # before the takeover, and so again after it

    @property
    def state(self) -> State:
        return self.workspace.source.state

    @property
    def typing(self) -> bool:
        return self.workspace.typing_in is not None

    @property
    def selected(self) -> Takeover | None:
        """The takeover of the selected computer."""
        return self.state.takeovers.get(self.workspace.computer or "")

    def is_own_shell(self, tab: Tab | None) -> bool:
        if tab is None or tab.kind != "shell":
            return False
        return self._typable(tab) and self.state.shells[tab.id].personal

    def may_type_in(self, tab: Tab) -> bool:
        mine = self.selected is not None and self.selected.driver == self.controls.client
        return self.is_own_shell(tab) or (mine and self._typable(tab))

    def _typable(self, tab: Tab | None) -> bool:
        if tab is not None and tab.kind == "shell":
            return tab.id in self.state.shells and self.state.shells[tab.id].status == "alive"
        info = self.state.computers.get(tab.id) if tab and tab.kind == "desktop" else None
        return info is not None and info.desktop in ("live", "off")

    def _is_off(self, tab: Tab) -> bool:
        """A desktop that is off starts when it is typed in, which only choosing its tab asks for."""
        return tab.kind == "desktop" and self.state.computers[tab.id].desktop == "off"

    def _awaited(self, computer: str, ask: Ask | None) -> Tab | None:
        """Where the asker last worked, else the tab in view. A shell at a prompt beats any other shell."""
        tab = tab_of_ask(self.state, ask) or self.workspace.tab
        waiting = [Tab("shell", shell.id) for shell in self.state.shells_of(computer) if shell.needs_input]
        in_use = tab is not None and tab.kind == "desktop" and not self._is_off(tab)
        if not waiting or tab in waiting or (in_use and ask):
            return tab
        return waiting[0]

    async def take(self, computer: str, private: bool) -> None:
        """The caller has held the keys back, so that what is typed meanwhile reaches the computer."""
        before = self.state.takeovers.get(computer)
        self._followed = self.workspace.selection.following or (self._followed and before is not None)
        ask = self.workspace.selection.ask(self.state)
        tab = self.workspace.tab if self.workspace.selection.tab_kept else self._awaited(computer, ask)
        # An ask that is still on its way here has not been read, and "" names none.
        ask_id = self._taken_for[computer] = ask.id if ask else ""
        self.workspace.pick(computer)
        private = private or (before is not None and before.private)
        with self._held_keys():
            await self.controls.request(rq.Take(computer=computer, private=private, drive=True, ask=ask_id))
            if not self._typable(tab):
                tabs = reversed(tabs_of(self.state, computer))
                usable = [each for each in tabs if self._typable(each) and not self._is_off(each)]
                tab = min(usable, key=lambda each: each.kind == "desktop", default=None)
            if tab is None and "shell" in self.state.computers[computer].capabilities:
                tab = await self._new_shell(computer)
            if tab is not None:
                await self.type_in(computer, tab)

    async def open_shell(self, computer: str) -> None:
        self.workspace.pick(computer)
        with self._held_keys():
            await self.type_in(computer, await self._new_shell(computer))

    async def resume(self, computer: str, tab: Tab) -> None:
        with self._held_keys():
            await self.type_in(computer, tab)

    @contextmanager
    def _held_keys(self) -> Iterator[None]:
        try:
            yield
        finally:
            if not self.typing:
                router(self.workspace.app).drop()

    async def _new_shell(self, computer: str) -> Tab:
        size = self.workspace.tab_view.main.content_size
        cols, rows = max(size.width, 40), max(size.height, 10)
        shell = await self.controls.request(rq.OpenShell(computer=computer, cols=cols, rows=rows))
        return Tab("shell", shell.id)

    async def type_in(self, computer: str, tab: Tab) -> None:
        workspace = self.workspace
        self.stop_typing()
        workspace.reveal_tab()
        width, height = workspace.app.size
        if (width < ROOMY[0] or height < ROOMY[1]) and not workspace.sizes.zoomed:
            workspace.sizes.zoomed = "tabs"
            self._zoomed = True
        workspace.pick(computer, tab)
        workspace.selection.tab_kept = False  # agents are followed again after the hand-back
        panel = workspace.tab_view.panel_of(tab)
        if panel.mounting is not None:
            await panel.mounting
        if workspace.tab != tab or not isinstance(panel.pane, LivePane) or not workspace.screen.is_active:
            return self.stop_typing()
        workspace.focus_tab()
        workspace.typing_in = tab
        self._pane = panel.pane
        self._by_takeover = False
        workspace.app.clear_notifications()
        workspace.redraw()
        panel.pane.drive(self.controls)
        return None

    def stop_typing(self) -> None:
        pane, self._pane = self._pane, None
        self.workspace.typing_in = None
        if pane is not None:
            pane.stop_driving()
        if self._zoomed:
            self.workspace.sizes.zoomed = None
            self._zoomed = False
        self.workspace.redraw()

    def check(self) -> None:
        """Stops typing once the keys can no longer go where the person thinks they do."""
        tab, takeover = self.workspace.typing_in, self.selected
        if tab is None or self._pane is None:
            return
        self._by_takeover |= takeover is not None and takeover.driver == self.controls.client
        if "daemon" in self.state.problems:
            self._interrupt("The connection to the daemon was lost.")
        elif self._by_takeover and takeover is None:
            self._interrupt("The takeover was ended from somewhere else.")
        elif self._by_takeover and takeover and takeover.driver != self.controls.client:
            self._interrupt("Another window took control.")
        elif not self._typable(tab):
            shell = self.state.shells.get(tab.id) if tab.kind == "shell" else None
            if shell and shell.status == "closed":
                self.stop_typing()
            else:
                self._interrupt(f"The {tab.kind} is gone.")
        elif (computer := self.workspace.computer) and self._has_moved(tab):
            self.stop_typing()
            router(self.workspace.app).hold()
            self.workspace.run_worker(self.resume(computer, tab))

    def _has_moved(self, tab: Tab) -> bool:
        """A resize of the terminal can move the desktop to the other panel."""
        pane = self.workspace.tab_view.panel_of(tab).pane
        return isinstance(pane, LivePane) and pane is not self._pane

    def _interrupt(self, reason: str) -> None:
        """The person may be in the middle of a line, and the rest of it must not run as commands."""
        from jumpseat.ui.dialogs import Alert

        self.stop_typing()
        self.workspace.app.push_screen(Alert("You are no longer typing there", reason))

    async def hand_back(self, *, with_note: bool = False) -> None:
        from jumpseat.ui.live.hand_back import HandBackChoice, HandBackDialog, PrivateHandBackDialog

        app = app_of(self.workspace)
        takeover, tab = self.selected, self.workspace.typing_in
        self.stop_typing()
        if takeover is None or (tab and takeover.driver != self.controls.client):
            return  # it was the person's own shell, and no takeover of theirs
        choice: HandBackChoice | None = HandBackChoice()
        if takeover.private or with_note or app.settings.ask_for_note:
            ask = self.state.asks.get(self._taken_for.get(takeover.computer, ""))
            dialog = PrivateHandBackDialog if takeover.private else HandBackDialog
            choice = await app.push_screen_wait(dialog(self.state.computers[takeover.computer], ask))
        if choice is None:
            if tab is not None and self._typable(tab):
                await self.type_in(takeover.computer, tab)
            return
        release = rq.Release(computer=takeover.computer, note=choice.note, keep_screen=choice.keep_screen)
        await self.controls.request(release)
        self.workspace.selection.following |= self._followed
        self._followed = False
        if self.workspace.log_panel.display:  # so that the keys are those of the first screen again
            self.workspace.screen.set_focus(self.workspace.log_panel.calls)
        self._taken_for.pop(takeover.computer, None)
        key = key_label(app, "takeover.note")
        more = "" if choice.note else f" {key} leaves the agent a note."
        if self.state.asks_of(takeover.computer):
            more = f" An ask is still open, and {key} replies to it."
        app.notify(f"Handed back {takeover.computer}.{more}", timeout=4)

    async def note(self, computer: str) -> None:
        from jumpseat.ui.dialogs import Prompt

        if self.selected is not None:
            return await self.hand_back(with_note=True)
        ask = self.workspace.selection.ask(self.state)
        text = "Agents at work there read it with their next result."
        if ask:
            text = f"{ask.actor} asks: {ask.reason}"
        note = await self.workspace.app.push_screen_wait(Prompt(f"A note for the agent on {computer}", text))
        if note is not None and ask:
            await self.controls.request(
                rq.AnswerHelp(computer=computer, note=note.strip() or None, ask=ask.id)
            )
        elif note and note.strip():
            await self.controls.request(rq.LeaveNote(computer, note.strip()))
        return None
