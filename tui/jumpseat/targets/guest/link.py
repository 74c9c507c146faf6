"""A guest's end of a link that may break: it waits at a socket for the same daemon, or for the next.

A caller sends one line of JSON, and gets one. Their keys never change, so that any release can ask after any
guest, or end it:

    {"do": "ask" | "end" | "link", "version": 1, "daemon": ID, "received": N, "resumes": true}
    {"version": 1, "received": N, "seconds_left": S}

After "link" in the guest's own version, packets follow. If the same daemon comes back to a link that resumes,
each side sends again what the other has not received. Any other daemon finds only the kept processes.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import struct
import time
from functools import partial
from typing import Any

from . import wire
from .loop import Loop
from .streams import Receive, Stream

FIRST_CALL_SECONDS = 120
_MAX_GREETING = 4096
_SMALL_CREDIT, _COMPANY_SECONDS = 1024, 0.02
_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


def _may_call(caller: socket.socket) -> bool:
    """For a socket that has no file to keep others out.

    A sandbox's own programs have the guest's user, but only what enters it from outside has no parent there.
    """
    pid, uid, _ = _CREDENTIALS.unpack(
        caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )
    if uid != os.getuid() or os.getpid() != 1:
        return bool(uid == os.getuid())
    with open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[1] == b"0"


class Link:
    """Packets to and from whichever daemon there is. It adds AWAY, BACK and RESET to those that come."""

    def __init__(self, loop: Loop, listener: int, receive: Receive) -> None:
        self._loop, self._receive = loop, receive
        self._listener = socket.socket(fileno=listener)
        self._listener.setblocking(False)
        self._listener.set_inheritable(False)
        self._stream: Stream | None = None
        self._parser = wire.Parser(2**32)
        self._daemon: object = None
        self._counts: wire.Counts | None = None  # only if the link resumes
        self._resets = 0  # that are not answered yet. Until then, packets are meant for an earlier daemon.
        self._silent_beats = 0
        self._unhurried: list[tuple[int, int, bytes]] = []
        self._linger = 0.0  # A daemon sets it once it has noted where this guest is.
        self._deadline: float | None = None
        self.is_over = False
        loop.watch(listener, self._accept, None)
        self._wait(FIRST_CALL_SECONDS)

    @property
    def unsent(self) -> int:
        return len(self._stream.outgoing) if self._stream else 0

    def send(self, kind: int, channel: int, payload: bytes = b"") -> None:
        """Each write costs every hop of a network a turn, so there a mere receipt waits for company."""
        is_small_credit = kind == wire.CREDIT and wire.COUNT.unpack(payload)[0] <= _SMALL_CREDIT
        if self._counts and (kind == wire.CLOSE or is_small_credit):
            if not self._unhurried:
                self._loop.later(_COMPANY_SECONDS, self._send_unhurried)
            self._unhurried.append((kind, channel, payload))
        else:
            self._send_unhurried()
            self._send(kind, channel, payload)

    def _send_unhurried(self) -> None:
        waiting, self._unhurried = self._unhurried, []
        for packet in waiting:
            self._send(*packet)

    def _send(self, kind: int, channel: int, payload: bytes) -> None:
        if self._resets:
            self._resets -= kind == wire.RESET
            return
        header = wire.HEADER.pack(kind, channel, len(payload))
        if self._counts:
            self._counts.sent(header + payload)
        if self._stream:
            self._stream.outgoing += header
            self._stream.outgoing += payload

    def flush(self) -> None:
        if self._stream:
            self._stream.flush()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            caller = self._listener.accept()[0]
            if isinstance(self._listener.getsockname(), bytes) and not _may_call(caller):
                return caller.close()
            with contextlib.suppress(OSError):
                caller.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024 * 1024)
            self._loop.watch(caller.fileno(), partial(self._meet, caller), None)
        return None

    def _meet(self, caller: socket.socket) -> None:
        """A caller may hand over its own stdin and stdout, so that no byte has to pass through it."""
        self._loop.watch(caller.fileno(), None, None)
        data, handed = b"", list[int]()
        with contextlib.suppress(OSError):
            data, handed, _, _ = socket.recv_fds(caller, _MAX_GREETING, 2)
        line, fd = bytearray(), caller.detach()

        def heard(piece: bytes) -> None:
            line.extend(piece)
            if line.endswith(b"\n") or len(line) > _MAX_GREETING:
                try:
                    self._greet(stream, json.loads(line))
                except (ValueError, KeyError, TypeError):
                    stream.close()

        stream = Stream(self._loop, [*handed, fd] if handed else [fd, os.dup(fd)], heard, lambda: None)
        if not handed:
            heard(data)

    def _greet(self, stream: Stream, greeting: dict[str, Any]) -> None:
        is_linking = greeting["do"] == "link" and greeting["version"] == wire.VERSION
        if is_linking:
            self._link(stream, greeting)
        left = None if self._deadline is None else self._deadline - time.monotonic()
        received = self._counts.received if self._counts else 0
        answer = {"version": wire.VERSION, "received": received, "seconds_left": left}
        stream.outgoing[:0] = json.dumps(answer).encode() + b"\n"
        stream.flush()
        if greeting["do"] == "end":
            self.is_over = True  # The stream ends with this process, which tells the caller that all has.
        elif not is_linking:
            stream.close()

    def _link(self, stream: Stream, greeting: dict[str, Any]) -> None:
        if self._stream:
            self._stream.close()
        self._stream, self._parser, self._deadline = stream, wire.Parser(2**32), None
        stream.received, stream.ended = self._feed, self._broke
        if self._counts and greeting["daemon"] == self._daemon:
            stream.outgoing += b"".join(self._counts.after(greeting["received"]))
        else:
            self._reset()
            self._daemon, self._counts = greeting["daemon"], wire.Counts() if greeting["resumes"] else None
        self._receive(wire.BACK, 0, b"")
        if self._counts:
            self._silent_beats = 0
            self._beat(stream, self._counts)

    def _feed(self, data: bytes) -> None:
        self._silent_beats, counts = 0, self._counts
        for kind, channel, payload in self._parser.feed(data):
            if kind == wire.ACK and counts:
                counts.after(channel)
                continue
            if counts and (receipt := counts.got(payload)) and self._stream:
                self._stream.outgoing += receipt
            if kind == wire.LINGER:
                self._linger = float(payload)
            elif kind == wire.END:
                self.is_over = True
            else:
                self._receive(kind, channel, payload)

    def _beat(self, stream: Stream, counts: wire.Counts) -> None:
        """A laptop that sleeps closes nothing, and its programs here must not be held back meanwhile."""
        if stream is not self._stream:
            return
        self._silent_beats += 1
        if self._silent_beats > wire.SILENT_BEATS:
            stream.close()
            self._broke()
        else:
            stream.outgoing += counts.receipt()
            self._loop.later(wire.BEAT_SECONDS, partial(self._beat, stream, counts))

    def _broke(self) -> None:
        self._stream = None
        self._receive(wire.AWAY, 0, b"")
        if not self._counts:
            self._reset()
        self._wait(self._linger)

    def _reset(self) -> None:
        self._resets += 1
        self._receive(wire.RESET, 0, b"")

    def _wait(self, seconds: float) -> None:
        deadline = self._deadline = time.monotonic() + seconds

        def give_up() -> None:
            self.is_over = self.is_over or self._deadline == deadline

        self._loop.later(seconds, give_up)
