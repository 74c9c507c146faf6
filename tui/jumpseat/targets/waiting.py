"""Asks after the guests that wait at this machine's sockets, or ends them, whatever their version."""

from __future__ import annotations

import contextlib
import secrets
import socket
from collections.abc import Collection
from pathlib import Path

import msgspec

from jumpseat.targets.guest import wire

MAX_ANSWER = 4096
_ASKING_SECONDS = 2
_ENDING_SECONDS = 10


class Answer(msgspec.Struct):
    version: int
    received: int = 0
    seconds_left: float | None = None  # unless it has a daemon


def new_name() -> str:
    """For a guest's socket. It is as long as one may be."""
    return f"g{secrets.token_hex(6)}"


def greeting(do: str, **more: object) -> bytes:
    return msgspec.json.encode({"do": do, "version": wire.VERSION, **more}) + b"\n"


def is_there(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as caller:
        caller.setblocking(False)
        try:
            caller.connect(str(path))
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return True


def ask(path: Path) -> Answer | None:
    """This blocks."""
    with contextlib.suppress(OSError, ValueError), _call(path, "ask", _ASKING_SECONDS) as caller:
        return msgspec.json.decode(caller.recv(MAX_ANSWER), type=Answer)
    return None


def end_all(folder: Path, spared: Collection[str] = ()) -> int:
    """Returns how many there were, once they have ended. This blocks."""
    paths = [path for path in folder.glob("g" + "[0-9a-f]" * 12) if path.name not in spared]
    with contextlib.ExitStack() as stack:
        callers = []
        for path in paths:
            with contextlib.suppress(OSError):
                callers.append(stack.enter_context(_call(path, "end", _ENDING_SECONDS)))
        for caller in callers:
            with contextlib.suppress(OSError):
                caller.recv(MAX_ANSWER, socket.MSG_WAITALL)
                caller.recv(1)
    for path in paths:
        path.unlink(missing_ok=True)
    return len(callers)


def _call(path: Path, do: str, seconds: float) -> socket.socket:
    caller = socket.socket(socket.AF_UNIX)
    try:
        caller.settimeout(seconds)
        caller.connect(str(path))
        caller.sendall(greeting(do))
    except OSError:
        caller.close()
        raise
    return caller
