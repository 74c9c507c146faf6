"""A driver's card: what the computer can do, and where to ask for it."""

from __future__ import annotations

from typing import get_args

import msgspec

from jumpseat.desktop.devices import Button
from jumpseat.desktop.keys import NAMED
from jumpseat.desktop.surface import MAX_TEXT
from jumpseat.endpoints.agentenv import data
from jumpseat.endpoints.agentenv.driver import Driver
from jumpseat.endpoints.agentenv.extensions import KEYBOARD_LIMITS, methods_of
from jumpseat.protocol.records import Json
from jumpseat.tools.desktop import agentenv, keyboard, looking, pointer

CARD_PATH, MCP_PATH, DATA_PATH = "/.well-known/agent-env.json", "/mcp", "/agentenv"
_FILE_TREE = {"part": "file", "format": "file-tree"}


def card(driver: Driver, role: str) -> Json:
    extensions: dict[str, Json] = {}
    if driver.has("computer_screenshot"):
        extensions["computer"] = _features(driver)
        extensions["computer-pointer"] = {"buttons": get_args(Button), "kinds": ["foreground"]}
    if has_data := driver.has("agentenv_add_file"):
        extensions["intake"] = {"add": [{**_FILE_TREE, "load": "additive"}], "get": [_FILE_TREE]}
    for method in methods_of(driver):
        params = extensions.setdefault(method.extension, {"methods": {}, **_limits(driver, method.extension)})
        request = msgspec.json.schema_components([method.shape])[1][method.shape.__name__]
        params["methods"][method.name] = {"method": method.verb, "endpoint": method.path, "request": request}
        params.setdefault("endpoint", method.path)
    fields = ("name", "description", "inputSchema")
    return {
        "name": driver.computer.name,
        "protocolVersion": "1.0",
        "url": DATA_PATH,
        "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"url": MCP_PATH, "transport": "mcp"}],
        "capabilities": {
            "extensions": [
                {"uri": f"urn:agentenv:{name}/v1", "params": params} for name, params in extensions.items()
            ],
            "tools": [{key: tool.get(key) for key in fields} for tool in driver.definitions(role)],
            "operations": data.OPERATIONS if has_data else [],
        },
    }


def _features(driver: Driver) -> Json:
    return {
        "tool_prefix": driver.spec.prefix,
        "buttons": get_args(Button),
        "keys": "all",
        "named_keys": list(NAMED),
        "max_click_count": pointer.MAX_CLICKS,
        "max_text_length": MAX_TEXT,
        "max_wait_ms": looking.MAX_WAIT_MS,
        "max_drag_points": pointer.MAX_PATH,
        "max_duration_ms": pointer.MAX_DRAG_MS,
        "max_key_repeat": keyboard.MAX_REPEAT,
        "max_scroll_amount": pointer.MAX_SCROLL,
        "delivery": "foreground",
        "platform": {"os": "linux", "display": "x11"},
    }


def _limits(driver: Driver, extension: str) -> Json:
    ranges = {name: {"min": 0, "max": most} for name, most in KEYBOARD_LIMITS.items()}
    limits: dict[str, Json] = {
        "computer-display": {"modes": [driver.screen]},
        "computer-spaces": {"spaces": ["frame", "norm"]},
        "computer-keyboard": {**ranges, "layouts": ["us"]},
        "computer-exec": {"max_output_bytes": agentenv.MAX_OUTPUT, "max_timeout_s": agentenv.MAX_SECONDS},
    }
    return limits.get(extension, {})
