"""The client that started the relay: the limits that its person has set, and how to wake it."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
from typing import Any

from jumpseat.client.launch import CLAUDE_INBOX, CLAUDE_INBOX_TOKEN
from jumpseat.protocol.relay import WAKE_TEXT
from jumpseat.text import printable

_WAKE_SECONDS = 30


def limits() -> dict[str, float]:
    """Claude Code's own settings, which it passes on to its servers."""
    given = {"timeout_ms": "MCP_TOOL_TIMEOUT", "tokens": "MAX_MCP_OUTPUT_TOKENS"}
    values = {name: os.environ.get(variable, "") for name, variable in given.items()}
    return {name: int(value[:12]) for name, value in values.items() if value.isdecimal() and int(value[:12])}


class Parent:
    def __init__(self) -> None:
        self._thread: str | None = None  # of the Codex conversation that called last

    def note_call(self, params: dict[str, Any]) -> None:
        match params.get("_meta"):
            case {"x-codex-turn-metadata": {"turn_trigger": "exec"}}:
                # `codex exec` ends with its turn, and a message would wait there for whoever resumes it.
                self._thread = None
            case {"threadId": str(thread)}:
                self._thread = thread

    def wake(self) -> None:
        threading.Thread(target=self._wake, daemon=True).start()

    def _wake(self) -> None:
        import subprocess

        try:
            if self._thread is not None:
                command = ["codex", "queue", f"--thread={self._thread}", f"--message={WAKE_TEXT}"]
                subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_WAKE_SECONDS, check=True
                )
            elif CLAUDE_INBOX in os.environ:
                _write_to_claude(os.environ[CLAUDE_INBOX], os.environ.get(CLAUDE_INBOX_TOKEN, ""))
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            print(printable(f"jumpseat: The agent could not be woken: {error}"), file=sys.stderr)


def _write_to_claude(address: str, token: str) -> None:
    messages = [
        {"type": "auth", "token": token},
        {"type": "user", "message": {"role": "user", "content": WAKE_TEXT}},
    ]
    with socket.socket(socket.AF_UNIX) as inbox:
        inbox.settimeout(_WAKE_SECONDS)
        inbox.connect(address)
        inbox.sendall("".join(f"{json.dumps(message)}\n" for message in messages).encode())
