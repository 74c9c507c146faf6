"""Sends each piece of a person's input, in order, either to Textual or to the pane that they drive."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from textual.app import App
from textual.message_pump import MessagePump

from jumpseat.terminal.keys import Mouse
from jumpseat.text import human_size
from jumpseat.ui.terminal.tokens import MAX_PASTE_BYTES, Key, Paste, Token

MAX_WAITING_TOKENS = 200_000
HOLD_SECONDS = 15.0  # keys held for a takeover that never starts are dropped after this
SETTLE_SECONDS = 1.0  # the longest that one key's action keeps the next key waiting


class Sink(Protocol):
    key_mode: str  # the sequence that sets how the terminal encodes keys for it

    def take_input(self, token: Token) -> None: ...

    def flush_input(self) -> None:
        """Nothing more is waiting."""

    def stop_driving(self) -> None: ...


class Router:
    """Textual gets one key at a time, each once the last has had its effect.

    Any key may start a takeover, and what is typed behind it must then reach the pane, not run as commands.
    """

    def __init__(self, app: App[Any]) -> None:
        self.sink: Sink | None = None
        self.to_textual: Callable[[Token], None] | None = None
        self.on_input: Callable[[], None] = lambda: None
        self._app = app
        self._waiting: deque[Token] = deque()
        self._hold: asyncio.TimerHandle | None = None
        self._held_on: object = None
        self._settling: asyncio.Task[None] | None = None

    @property
    def key_mode(self) -> str:
        return self.sink.key_mode if self.sink else ""

    def route(self, tokens: Iterable[Token]) -> None:
        self.on_input()
        if self._hold is not None and self._app.screen.is_modal and self._app.screen is not self._held_on:
            self.drop()  # the takeover waits for an answer, such as whether to trust a host key
        for token in tokens:
            if isinstance(token, Paste) and token.data is None:
                limit = human_size(MAX_PASTE_BYTES)
                self._app.notify(f"Nothing was pasted: a paste may hold {limit} at most.", severity="error")
            elif len(self._waiting) < MAX_WAITING_TOKENS:
                self._waiting.append(token)
        self._drain()

    def hold(self) -> None:
        """Keeps what is typed from now on for the next pane that is driven."""
        if self._hold is None and self.sink is None:
            self._held_on = self._app.screen
            self._hold = asyncio.get_running_loop().call_later(HOLD_SECONDS, self.drop)

    def drop(self) -> None:
        """Ends `hold` without a pane. The keys are dropped, since they were not meant as commands."""
        if self._hold is not None:
            self._waiting.clear()
            self._end_hold()

    def capture(self, sink: Sink) -> None:
        self.sink = sink
        self._end_hold()
        asyncio.get_running_loop().call_soon(self._drain)

    def settle(self, start: MessagePump | None = None) -> None:
        """Keeps further input waiting until the message just posted has bubbled from `start` to the app."""
        if self._settling is None:
            self._settling = asyncio.create_task(self._settle(start))

    def _end_hold(self) -> None:
        if self._hold is not None:
            self._hold.cancel()
            self._hold = None

    def _drain(self) -> None:
        while self._waiting and self._hold is None and self._settling is None:
            token = self._waiting.popleft()
            if self.sink is not None:
                self.sink.take_input(token)
            elif self.to_textual is not None:
                self.to_textual(token)
                if isinstance(token, Key) or (isinstance(token, Mouse) and token.released):
                    self.settle()
        if self.sink is not None:
            self.sink.flush_input()

    async def _settle(self, start: MessagePump | None) -> None:
        app = self._app
        try:
            async with asyncio.timeout(SETTLE_SECONDS):
                await _caught_up(app)
                node = start
                if node is None and app.screen_stack:
                    node = app.focused or app.screen
                while node is not None:
                    await _caught_up(node)
                    node = getattr(node, "parent", None)
                await _caught_up(app)  # an action moves the focus through the app's queue
        except TimeoutError:
            pass
        finally:
            self._settling = None
        self._drain()


async def _caught_up(node: MessagePump) -> None:
    done = asyncio.Event()
    if not node.call_later(done.set):
        return
    # A node that is being removed, such as a dialog that this key closed, never gets to the call.
    while node.is_running and not done.is_set():
        try:
            async with asyncio.timeout(0.02):
                await done.wait()
        except TimeoutError:
            continue


def router(app: App[Any]) -> Router:
    """The app's one router."""
    found: Router | None = getattr(app, "input_router", None)
    if found is None:
        found = app.input_router = Router(app)  # type: ignore[attr-defined]
    return found
