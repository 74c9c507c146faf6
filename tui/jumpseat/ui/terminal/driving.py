"""What the two panes share: watching only while they can be seen, and taking a person's raw input."""

from __future__ import annotations

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widget import Widget

from jumpseat.errors import JumpseatError
from jumpseat.protocol.source import Cancel, Controls
from jumpseat.terminal.keys import Mouse
from jumpseat.ui.keys import is_displayed, keys_of
from jumpseat.ui.terminal import host
from jumpseat.ui.terminal.router import router
from jumpseat.ui.terminal.tokens import Key, Paste, Token

HAND_BACK = "ctrl+right_square_bracket"


class HandBack(Message):
    """The person pressed the hand-back key. The pane has already stopped driving."""


@dataclass
class ClickedOutside(Message):
    """The person clicked this cell of the screen, outside the pane that they drive."""

    x: int
    y: int


class LivePane(Widget):
    """A pane that follows a `Source` while it is on screen, and that a person can drive."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "LivePane { width: 1fr; height: 1fr; }"
    key_mode = ""

    def __init__(self, *, compact: bool) -> None:
        super().__init__()
        self.compact = compact
        self.can_focus = not compact
        self._driven: Controls | None = None
        self._hand_back = [HAND_BACK]
        self._shown = False
        self._watches: list[Cancel] = []
        self._buttons: dict[int, Mouse] = {}  # those that went down inside, with their latest report

    def start_watching(self) -> list[Cancel]:
        raise NotImplementedError

    def show_problem(self, error: JumpseatError) -> None:
        """Says why there is nothing to watch."""
        raise NotImplementedError

    def driven_by(self, token: Token) -> None:
        """Acts on input. A mouse report counts cells from the pane's content, and a drag may leave it."""
        raise NotImplementedError

    def flush_input(self) -> None:
        pass

    def drive_changed(self) -> None:
        pass

    @property
    def driving(self) -> bool:
        return self._driven is not None

    def drive(self, controls: Controls) -> None:
        """From now on all input but the hand-back key goes to what this pane shows."""
        route = router(self.app)
        if route.sink is not None and route.sink is not self:
            route.sink.stop_driving()
        self._driven = controls
        self._hand_back = keys_of(self, "takeover.hand_back") or [HAND_BACK]
        route.capture(self)
        host.write(self.app, self.key_mode)
        self.drive_changed()

    def stop_driving(self) -> None:
        if self._driven is None:
            return
        for mouse in list(self._buttons.values()):
            self.driven_by(Mouse(code=mouse.button, x=mouse.x, y=mouse.y, released=True))
        self._buttons.clear()
        self.flush_input()
        self._driven = router(self.app).sink = None
        host.write(self.app, host.PLAIN_KEYS)
        self.drive_changed()

    def take_input(self, token: Token) -> None:
        if isinstance(token, Key) and any(name in self._hand_back for name in host.key_names(token.data)):
            self.stop_driving()
            self._tell(HandBack())
        elif isinstance(token, Mouse):
            self._take_mouse(token)
        else:
            self.driven_by(token)

    def _take_mouse(self, mouse: Mouse) -> None:
        region = self.content_region
        inside = mouse.x >= 0 and mouse.y >= 0 and region.contains(int(mouse.x), int(mouse.y))
        local = mouse._replace(x=mouse.x - region.x, y=mouse.y - region.y)
        if not mouse.wheel and mouse.button in self._buttons:
            self._buttons[mouse.button] = local
            if mouse.released:
                del self._buttons[mouse.button]
            self.driven_by(local)
        elif inside and not mouse.released:
            if mouse.pressed:
                self._buttons[mouse.button] = local
            self.driven_by(local)
        elif mouse.pressed:
            self._tell(ClickedOutside(int(mouse.x), int(mouse.y)))

    def _tell(self, message: Message) -> None:
        self.post_message(message.set_sender(self))
        router(self.app).settle(self)

    def on_key(self, event: events.Key) -> None:
        """Input that Textual had parsed before the drive began, or that it got without a terminal."""
        if self.driving:
            event.stop()
            event.prevent_default()
            if data := host.key_bytes(event):
                self.take_input(Key(data))
                self.flush_input()

    def on_paste(self, event: events.Paste) -> None:
        if self.driving:
            event.stop()
            self.take_input(Paste(event.text.encode()))
            self.flush_input()

    def on_mount(self) -> None:
        self.app.screen_change_signal.subscribe(self, lambda _: self._check_watching())
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._notice_layout())
        self.call_after_refresh(self._notice_layout)

    def _notice_layout(self) -> None:
        """Textual sends no Show or Resize to a new widget if any size was asked for before its layout."""
        if not self._shown and self.is_attached and is_displayed(self) and self.size.area:
            for each in self.walk_children(Widget, with_self=True):
                each.post_message(events.Resize(each.outer_size, each.virtual_size, each.container_size))
            self.post_message(events.Show())

    def set_shown(self, shown: bool) -> None:
        """Shows or hides it, and watches accordingly without waiting for the next layout."""
        self.display = self._shown = shown
        self._check_watching()

    def on_show(self) -> None:
        self._shown = True
        self._check_watching()

    def on_hide(self) -> None:
        self._shown = False
        self._check_watching()

    def on_unmount(self) -> None:
        self._shown = False
        self._check_watching()
        self.stop_driving()

    def _in_sight(self) -> bool:
        """It shows around a dialog, but not through any other screen."""
        stack = self.app.screen_stack
        return self.screen in stack and all(above.is_modal for above in stack[stack.index(self.screen) + 1 :])

    def _check_watching(self) -> None:
        wanted = self._shown and self.is_attached and self._in_sight()
        if wanted and not self._watches:
            try:
                self._watches = self.start_watching()
            except JumpseatError as error:
                self.show_problem(error)
        while self._watches and not wanted:
            cancel = self._watches.pop(0)
            cancel()
