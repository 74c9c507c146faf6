"""Give AI agents computers; watch, take over and replay from your terminal.

The names in `__all__` are the whole public Python surface. Every module inside the package is private.
"""

from __future__ import annotations

# `typing` is not imported, since every command pays for what this module imports.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from jumpseat.errors import JumpseatError
    from jumpseat.library.client import Client, connect
    from jumpseat.library.recording import Recording, open_recording
    from jumpseat.library.values import Call, Image, Result, Tool

__all__ = [
    "Call",
    "Client",
    "Image",
    "JumpseatError",
    "Recording",
    "Result",
    "Tool",
    "connect",
    "open_recording",
]

_HOMES = {
    "Call": "library.values",
    "Client": "library.client",
    "Image": "library.values",
    "JumpseatError": "errors",
    "Recording": "library.recording",
    "Result": "library.values",
    "Tool": "library.values",
    "connect": "library.client",
    "open_recording": "library.recording",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'jumpseat' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"jumpseat.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
