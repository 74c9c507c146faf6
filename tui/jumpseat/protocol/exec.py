"""The requests behind `jumpseat exec`, which takes a command's whole output at its own pace."""

from __future__ import annotations

from jumpseat.protocol.records import Json, Record, ToolResult
from jumpseat.protocol.requests import Request


class ExecProgress(Record, frozen=True):
    """Some output or, once there is no more, the call's result."""

    stdout: bytes = b""
    stderr: bytes = b""
    result: ToolResult | None = None


class StartExec(Request[None], frozen=True):
    """Calls `compute_exec` as the person. A client has one such command, which ends when it leaves."""

    arguments: Json


class ReadExec(Request[ExecProgress], frozen=True):
    """Waits for the next progress. Output that is not read holds the command back."""
