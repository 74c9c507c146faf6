"""Carries MCP between an agent's pipes and the daemon, and outlives a daemon. It imports little."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import signal
import socket
import sys
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from jumpseat.client import parent
from jumpseat.client.conversation import CLIENTS, Conversation, client_in
from jumpseat.client.launch import Reviver, dial, try_dial
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.relay import MAX_MESSAGE_BYTES, VERSION, WAKE, error_line, message_line
from jumpseat.text import printable

LINGER_SECONDS = 10  # for answers that are still due when the agent closes its input
_LAST_WORDS_SECONDS = 5
_RETRY_SECONDS = 1
_PIECE = 256 * 1024
_ID_BYTES = 200
_REPLAY_ID = "jumpseat-relay"
_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603
_UNKNOWN = JumpseatError(
    "target_unavailable",
    "Jumpseat's daemon stopped during this call, so its outcome is unknown. It was not run again.",
    hint='Do not repeat it yet: a command may still be running. Call compute_target {"op": "list"}, and '
    "read its notices.",
    retryable=False,
)


class _Request(NamedTuple):
    method: str
    line: bytes


def working_folder() -> str | None:
    """The folder that a workspace file is looked for in, unless it is gone or its name is not text."""
    try:
        return os.getcwd().encode().decode()
    except (OSError, UnicodeError):
        return None


class Relay:
    """No call is sent twice. A new daemon is given only the handshake and the open subscriptions."""

    def __init__(self, paths: Paths, scope: Mapping[str, object], *, conversation: bool = False) -> None:
        self._paths, self._scope, self._records_conversation = paths, scope, conversation
        self._conversation: Conversation | None = None
        self._has_answered = False  # this daemon, which then knows whose conversation it is
        self._daemon: socket.socket | None = None
        self._pending: dict[str | int, _Request] = {}
        self._handshake: dict[str, Any] | None = None
        self._from_agent, self._from_daemon, self._unsent = bytearray(), bytearray(), bytearray()
        self._from_conversation = bytearray()
        self._is_skipping = False
        self._parent = parent.Parent()
        self._reviver = Reviver(paths)

    def run(self) -> None:
        """Returns when the agent is gone."""
        self._greet(dial(self._paths, self._paths.agent_socket), resumed=False)
        if self._records_conversation:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                while self._step(read_agent=True):
                    pass
                self._linger()
        finally:
            with contextlib.suppress(OSError):
                self._pass_last_words()

    def _step(self, *, read_agent: bool) -> bool:
        daemon = [self._daemon.fileno()] if self._daemon else []
        agent = [0] if read_agent else []
        talk = [self._conversation.pipe] if self._conversation and self._has_answered else []
        wait = None if daemon and read_agent else _RETRY_SECONDS
        sources, sinks = (daemon, daemon) if self._unsent else (daemon + agent + talk, [])
        readable, writable, _ = select.select(sources, sinks, [], wait)
        # The daemon goes first, so that a call is never given to one that is known to be dead.
        if daemon and daemon[0] in readable:
            self._receive()
        elif writable:
            self._flush()
        elif 0 in readable:
            return self._read_agent()
        elif readable:
            self._read_conversation()
        elif not daemon:
            # A person who stopped the daemon does not want it back until there is work for it.
            with contextlib.suppress(JumpseatError):
                self._resume(start=self._reviver.is_due())
        return True

    def _linger(self) -> None:
        deadline = time.monotonic() + LINGER_SECONDS
        reader_gone = select.poll()
        reader_gone.register(1, 0)
        while self._daemon and self._is_waiting() and time.monotonic() < deadline and not reader_gone.poll(0):
            self._step(read_agent=False)

    def _pass_last_words(self) -> None:
        """A client writes its last reply just before it ends its servers, by a signal or by their input."""
        if self._conversation is None:
            return
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        self._conversation.finish()
        deadline = time.monotonic() + _LAST_WORDS_SECONDS
        while self._has_answered and (self._conversation or self._unsent) and time.monotonic() < deadline:
            self._step(read_agent=False)

    def _read_conversation(self) -> None:
        assert self._conversation is not None
        piece = os.read(self._conversation.pipe, _PIECE)
        self._unsent += b"".join(line + b"\n" for line in _whole_lines(self._from_conversation, piece))
        if not piece:
            self._conversation, self._records_conversation = None, False

    def _is_waiting(self) -> bool:
        return any(request.method != "subscriptions/listen" for request in self._pending.values())

    def _read_agent(self) -> bool:
        piece = os.read(0, _PIECE)
        for line in _whole_lines(self._from_agent, piece or b"\n"):
            if self._is_skipping or len(line) > MAX_MESSAGE_BYTES:
                self._is_skipping = False
                _refuse_long(line)
            elif line.strip():
                self._forward(line + b"\n")
        if len(self._from_agent) > MAX_MESSAGE_BYTES:
            self._is_skipping = True
            del self._from_agent[_ID_BYTES:-_ID_BYTES]
        return bool(piece)

    def _forward(self, line: bytes) -> None:
        message = _parse(line)
        id, method, params = message.get("id"), message.get("method"), message.get("params")
        about = params.get("requestId") if isinstance(params, dict) else None
        if method == "notifications/cancelled" and isinstance(about, str | int):
            self._pending.pop(about, None)
        if self._records_conversation and not self._conversation and (name := client_in(params)) in CLIENTS:
            self._conversation = Conversation(str(name))
        if method == "tools/call" and isinstance(params, dict):
            self._parent.note_call(params)
            if self._conversation:
                self._conversation.note_call(params.get("_meta"))
        if isinstance(id, str | int) and isinstance(method, str):
            if self._daemon is None and method == "ping":
                return _write(message_line({"id": id, "result": {}}))
            try:
                if self._daemon is None:
                    self._resume(start=True)
            except JumpseatError as error:
                return _fail(id, _Request(method, line), error)
            self._pending[id] = _Request(method, line)
        if self._daemon is not None:
            self._unsent += line
            self._flush()
        return None

    def _flush(self) -> None:
        assert self._daemon is not None
        try:
            del self._unsent[: self._daemon.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            # Answers may still wait to be read, and the end of those settles the rest.
            self._unsent.clear()

    def _receive(self) -> None:
        assert self._daemon is not None
        try:
            piece = self._daemon.recv(_PIECE)
        except BlockingIOError:
            return
        except OSError:
            piece = b""
        if not piece:
            self._lose()
        for line in _whole_lines(self._from_daemon, piece):
            message = _parse(line)
            id = None if "method" in message else message.get("id")
            self._has_answered |= "result" in message
            if line == WAKE:
                self._parent.wake()
            elif id != _REPLAY_ID:
                _write(line + b"\n")
            request = self._pending.pop(id, None) if isinstance(id, str | int) else None
            if request and request.method == "initialize" and "result" in message:
                self._handshake = _parse(request.line)

    def _lose(self) -> None:
        assert self._daemon is not None
        self._daemon.close()
        self._daemon, self._has_answered = None, False
        self._from_daemon.clear()
        self._unsent.clear()
        for id, request in list(self._pending.items()):
            if request.method != "subscriptions/listen":
                del self._pending[id]
                _fail(id, request, _UNKNOWN if request.method == "tools/call" else _stopped())

    def _resume(self, *, start: bool) -> None:
        address = self._paths.agent_socket
        if (daemon := dial(self._paths, address) if start else try_dial(address)) is None:
            return
        self._greet(daemon, resumed=True)
        if self._handshake is not None:
            self._unsent += message_line({**self._handshake, "id": _REPLAY_ID})
            self._unsent += message_line({"method": "notifications/initialized"})
        self._unsent += b"".join(request.line for request in self._pending.values())

    def _greet(self, daemon: socket.socket, *, resumed: bool) -> None:
        hello = {
            "version": VERSION,
            "scope": self._scope,
            "resumed": resumed,
            "wakes": True,
            "pid": os.getpid(),
            "conversation": self._records_conversation,
            **parent.limits(),
        }
        answer: dict[str, Any] = {}
        with contextlib.suppress(OSError), daemon.makefile("rb") as lines:
            daemon.sendall(json.dumps(hello).encode() + b"\n")
            answer = _parse(lines.readline())
        if not answer or "error" in answer:
            daemon.close()
            raise JumpseatError.from_dict(answer["error"]) if answer else _stopped()
        if warning := answer.get("warning"):
            print(printable(f"jumpseat: {warning}"), file=sys.stderr)
        daemon.setblocking(False)
        self._daemon = daemon


def _stopped() -> JumpseatError:
    return JumpseatError(
        "target_unavailable", "Jumpseat's daemon stopped before it answered.", hint="Try again."
    )


def _whole_lines(buffer: bytearray, piece: bytes) -> list[bytes]:
    """Adds `piece` to `buffer`, and takes out the lines that it completes."""
    *lines, rest = piece.split(b"\n")
    if lines:
        lines[0] = bytes(buffer) + lines[0]
        buffer.clear()
    buffer += rest
    return lines


def _refuse_long(line: bytes) -> None:
    # Clients write the id first or last.
    first = re.match(rb'\s*\{[^{]*?"id"\s*:\s*(\d{1,18}|"[\w-]*")', line[:_ID_BYTES])
    found = first or re.search(rb'"id"\s*:\s*(\d{1,18}|"[\w-]*")[^{}]*\}\s*$', line[-_ID_BYTES:])
    id = _parse(b'{"id":%s}' % found[1]).get("id") if found else None
    _write(error_line(id, _INVALID_REQUEST, "A message is larger than 16 MiB. Send less in one call."))


def _fail(id: str | int, request: _Request, error: JumpseatError) -> None:
    if request.method != "tools/call":
        return _write(error_line(id, _INTERNAL_ERROR, str(error)))
    content = [{"type": "text", "text": f"{error.code}: {error}"}]
    result = {"content": content, "structuredContent": error.as_dict(), "isError": True}
    modern = {"resultType": "complete"} if b"modelcontextprotocol/protocolVersion" in request.line else {}
    return _write(message_line({"id": id, "result": {**result, **modern}}))


def _parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _write(data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(1, rest) :]
        except BlockingIOError:
            select.select([], [1], [])
