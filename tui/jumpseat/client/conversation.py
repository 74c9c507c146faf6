"""Passes the client's conversation to the relay from a thread, so that no call ever waits for it."""

from __future__ import annotations

import os
import queue
import threading
import time
from typing import Any

from jumpseat.protocol.relay import HEARD, ids_of_call, message_line

CLIENTS = ("claude-code", "codex-mcp-client")
_POLL_SECONDS = 0.1
_HEAD_START_SECONDS = 30  # A client may take its first prompt before it starts its servers.
_MAX_CALLS = 1000


class Conversation:
    """`pipe` gives whole lines for the daemon, and ends after `finish`. While it is full the thread waits."""

    def __init__(self, client: str) -> None:
        self.pipe, self._sink = os.pipe()
        self._calls: queue.Queue[tuple[dict[str, Any], float]] = queue.Queue(_MAX_CALLS)
        self._is_over = threading.Event()
        since = time.time() - _HEAD_START_SECONDS
        threading.Thread(target=self._follow, args=(client, since), daemon=True).start()

    def note_call(self, meta: object) -> None:
        if isinstance(meta, dict) and ids_of_call(meta) and not self._calls.full():
            self._calls.put((meta, time.time()))

    def finish(self) -> None:
        self._is_over.set()

    def _follow(self, client: str, since: float) -> None:
        import msgspec

        from jumpseat.transcripts.following import Clue, Follower

        follower, is_last, has_warned = Follower(client, since), False, False
        with open(self._sink, "wb") as sink:
            while not is_last:
                is_last = self._is_over.wait(_POLL_SECONDS)
                while not self._calls.empty():
                    meta, at = self._calls.get()
                    thread = meta.get("threadId")
                    follower.note(Clue(ids_of_call(meta), thread if isinstance(thread, str) else None, at))
                told = [msgspec.to_builtins(heard) for heard in follower.read(is_last=is_last)]
                if follower.has_lost_track and not has_warned:
                    has_warned = True
                    told.append({"searched": os.fspath(follower.folder)})
                sink.writelines(message_line({"method": HEARD, "params": each}) for each in told)
                sink.flush()


def client_in(params: object) -> str | None:
    """The name that a request gives: in the handshake or, where there is none, in every request."""
    match params:
        case {"clientInfo": {"name": str(name)}} | {
            "_meta": {"io.modelcontextprotocol/clientInfo": {"name": str(name)}}
        }:
            return name
    return None
