"""The application around any screen: themes, keys, the palette and help."""

from __future__ import annotations

import asyncio
import gc
import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.worker import WorkerFailed

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.text import printable
from jumpseat.ui import themes
from jumpseat.ui.base_app import BaseApp
from jumpseat.ui.hits import marks_on
from jumpseat.ui.keys import actions_on, bind, read_keymap, run_named
from jumpseat.ui.terminal.host import HostDriver

if TYPE_CHECKING:
    from textual.actions import ActionParseResult

MAX_TOAST_CHARACTERS = 600
MAX_TOASTS = 4
_AGAIN = "again"  # a result, after which the program starts anew
_PACKAGE, _LOADED = Path(__file__).parents[1], time.time()


class JumpseatApp(BaseApp, inherit_bindings=False):
    """Its result names what to run next, such as "demo", or is None."""

    TITLE = "jumpseat"
    CSS_PATH = "app.tcss"
    # Textual's own palette lists other things, and takes its key before any screen can.
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        bind("app.help", "question_mark,f1", "help", "help", "Explain the keys of this screen.", show=True),
        bind("app.palette", "ctrl+p", "palette", "palette", "Find any action by name, and run it."),
        bind("app.theme", "ctrl+t", "pick_theme", "theme", "Try the themes, and keep one."),
        bind("app.quit", "q", "quit", "quit", "Leave. Computers, shells and agents go on.", show=True),
    ]

    def __init__(self, factory: Callable[[], Screen[Any]], paths: Paths) -> None:
        # Without colour, only the terminal's own background is sure to go with its text.
        plain = bool(os.environ.get("NO_COLOR"))
        super().__init__(driver_class=HostDriver, ansi_color=True if plain else None)
        self.paths = paths
        self._factory = factory
        self._mistakes: list[JumpseatError] = []
        self.animation_level = "none"
        try:
            self.settings = settings_file.load(paths)
        except JumpseatError as mistake:
            self._mistakes.append(mistake)
        try:
            name = "terminal" if plain else self.settings.theme
            themes.apply(self, themes.load_theme(paths, name))
        except JumpseatError as mistake:
            self._mistakes.append(mistake)
            themes.apply(self, themes.shipped_theme("terminal" if plain else themes.DEFAULT))

    def get_default_screen(self) -> Screen[Any]:
        return self._factory()

    def get_line_filters(self) -> Sequence[LineFilter]:
        marks = marks_on(self.screen_stack[-1]) if self.screen_stack else None
        return [marks, *super().get_line_filters()] if marks else super().get_line_filters()

    def on_load(self) -> None:
        """From Python 3.12 on, Textual starts tasks eagerly, so one could end before it had been stored."""
        asyncio.get_running_loop().set_task_factory(None)

    def on_ready(self) -> None:
        """Runs after the first picture, since checking the names of actions may import every screen."""
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        self.rebound, mistakes = read_keymap(self.settings.keys)
        if self.rebound:
            self.set_keymap(self.rebound)
            self.screen.refresh(layout=True)
        for mistake in mistakes:
            self.notify(f"{self.paths.settings}, under [keys]: {mistake}", severity="error", timeout=30)
        for mistake in self._mistakes:
            self.notify(str(mistake), severity="error", timeout=30)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """A toast. Its text often comes from an agent, so it is never markup."""
        for old in list(self._notifications)[: 1 - MAX_TOASTS]:
            self._unnotify(old, refresh=False)
        if len(message) > MAX_TOAST_CHARACTERS:
            message = message[: MAX_TOAST_CHARACTERS - 1] + "…"
        super().notify(
            printable(message), title=printable(title), severity=severity, timeout=timeout, markup=False
        )

    def show_error(self, error: JumpseatError) -> None:
        self.notify(str(error), severity="error", timeout=10)

    async def run_action(
        self,
        action: str | ActionParseResult,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except JumpseatError as error:
            self.show_error(error)
            return True

    def _handle_exception(self, error: Exception) -> None:
        """Textual has no public hook for a failed worker, and would end the application."""
        if isinstance(error, WorkerFailed) and isinstance(error.error, JumpseatError):
            self.show_error(error.error)
        elif _was_replaced():
            self.exit(_AGAIN)
        else:
            super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual's own report lists every local variable, and one may be a password."""
        report = printable("".join(traceback.format_exception(self._exception)))
        self.panic(Text(f"{report}\nThe interface failed. The computers and their shells go on."))

    async def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("run"):
            await run_named(self, name)

    def action_help(self) -> None:
        from jumpseat.ui.help import Help

        if not isinstance(self.screen, Help):
            self.push_screen(Help(actions_on(self.screen), self.paths.settings))

    def action_palette(self) -> None:
        from jumpseat.ui.palette import Palette

        async def chosen(name: str | None) -> None:
            if name:
                self.call_later(run_named, self, name)

        self.push_screen(Palette(actions_on(self.screen)), chosen)

    def action_pick_theme(self) -> None:
        from jumpseat.ui.theme_picker import ThemePicker

        if self.no_color:
            self.notify("NO_COLOR is set, so there are no colours to choose.")
        else:
            self.push_screen(ThemePicker(self.paths, self.show_error))


def _was_replaced() -> bool:
    """After an upgrade, a module that is loaded late may not fit those that were loaded before."""
    try:
        return max(file.stat().st_ctime for file in _PACKAGE.rglob("*.py")) > _LOADED
    except (OSError, ValueError):
        return True


def run_screen(factory: Callable[[], Screen[Any]], paths: Paths) -> str | None:
    """Runs a screen until the person quits, and returns what it asked to have run next."""
    if not (os.isatty(0) and os.isatty(2)):
        hint = "Run it in one, or use `jumpseat log --follow` or `jumpseat replay --dump`."
        raise JumpseatError("unsupported", "The interface needs a terminal.", hint=hint)
    # Textual would believe these rather than the terminal, and they do not follow a resize.
    for name in ("COLUMNS", "LINES"):
        os.environ.pop(name, None)
    app = JumpseatApp(factory, paths)
    result = app.run()
    if result == _AGAIN:
        try:
            os.execv(sys.executable, sys.orig_argv)
        except OSError:
            raise SystemExit(
                "Jumpseat was replaced while it ran. Start it again: its computers go on."
            ) from None
    if app.return_code:
        raise SystemExit(app.return_code)
    return result


def run_live(paths: Paths, computer: str | None = None) -> str | None:
    """Shows the daemon, which it starts if need be, beginning with `computer`."""
    from jumpseat.client.live import LiveSource
    from jumpseat.ui.live.screen import LiveScreen

    return run_screen(lambda: LiveScreen(LiveSource(paths), computer), paths)
