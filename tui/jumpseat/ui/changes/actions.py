"""The actions on changed files, which the live screen and a replay share."""

from __future__ import annotations

from textual.screen import Screen

from jumpseat.protocol.records import LogEntry
from jumpseat.ui.changes.rewinder import Rewinder
from jumpseat.ui.workspace.view import Workspace


class ScreenWithChanges(Screen[None]):
    """A subclass lists `CHANGE_BINDINGS` among its own, where they belong in its key bar."""

    workspace: Workspace

    @property
    def rewinder(self) -> Rewinder:
        raise NotImplementedError

    def has_changes(self) -> bool:
        raise NotImplementedError

    def chosen_moment(self) -> float:
        raise NotImplementedError

    def chosen_call(self) -> LogEntry | None:
        raise NotImplementedError

    async def go_to_call(self, id: str) -> None:
        self.workspace.show(call=id)
        await self.workspace.open_details()

    def possible_with_changes(self) -> dict[str, bool]:
        return {"changes": self.has_changes(), **self.rewinder.possible(self.chosen_call())}

    def action_changes(self, text: str = "") -> None:
        """`text` is one to search for."""
        from jumpseat.ui.changes.screen import ChangesScreen

        async def closed(call: str | None) -> None:
            if call is not None:
                await self.go_to_call(call)

        workspace, call = self.workspace, self.chosen_call()
        screen = ChangesScreen(
            workspace.source,
            self.rewinder,
            workspace.computer,
            self.chosen_moment(),
            call.id if call else None,
        )
        screen.search_for(text)
        self.app.push_screen(screen, closed)

    def action_undo(self) -> None:
        self.run_worker(self.rewinder.undo(self.chosen_call()))

    def action_restore(self) -> None:
        self.run_worker(self.rewinder.restore(self.chosen_call()))

    def action_fork(self) -> None:
        self.run_worker(self.rewinder.fork(self.chosen_call()))
