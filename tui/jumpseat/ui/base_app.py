"""What any screen may read from the application, without importing the one that opens screens."""

from __future__ import annotations

from collections.abc import Mapping

from textual.app import App
from textual.message_pump import MessagePump

from jumpseat.paths import Paths
from jumpseat.settings import Settings


class BaseApp(App[str]):
    paths: Paths
    settings = Settings()
    rebound: Mapping[str, str] = {}  # the keys that settings give to actions, by action


def app_of(node: MessagePump) -> BaseApp:
    app = node.app
    assert isinstance(app, BaseApp)
    return app
