"""Answers the daemon's requests, one at a time, until its input ends."""

from __future__ import annotations

import gc
import json
import os
import select
import sys
import time
from typing import Any

from . import wire
from .places import Places
from .putting import put
from .reading import Version
from .rules import Rules
from .tree import Limits, TooLarge, Tree
from .watcher import Watcher, open_queue

Head = dict[str, Any]


class Server:
    def __init__(self, setup: Head) -> None:
        self._places = Places(setup["roots"], setup["covered"])
        self._limits = Limits(**setup["limits"])
        self._own_queue = None if "queue" in setup else open_queue()
        watcher = Watcher(setup.get("queue", self._own_queue))
        self._tree = Tree(self._places, Rules(setup["leave_out"], setup["keep"]), watcher, self._limits)

    def answer(self, request: Head, body: bytes) -> bytes:
        if request["op"] == "recall":
            self._tree.recall((path, (kind, mode, content)) for path, kind, mode, content in request["known"])
            return b""
        if request["op"] == "put":
            return wire.encode({"failed": self._put(request["steps"], body)})
        if request["op"] == "look":
            self._tree.look(is_thorough=request["is_thorough"])
        elif request["op"] == "look_at":
            self._tree.look_at(set(request["paths"]))
        return self._next_batch()

    def tell_of_a_stir(self) -> None:
        """A daemon on another machine cannot see the queue, so a line on stderr says that it has filled."""
        if self._own_queue is None or not self._tree.is_watched:
            return
        if sys.stdin not in select.select([sys.stdin, self._own_queue], [], [])[0]:
            os.write(2, b"\n")

    def _next_batch(self) -> bytes:
        found, size = [], 0
        for difference in self._tree.differences():
            found.append(difference)
            size += len(difference.data)
            if size >= wire.BATCH_BYTES or len(found) == wire.BATCH_ENTRIES:
                break
        now, tree = time.time(), self._tree
        entries = [(each.path, each.version, now - each.changed, len(each.data)) for each in found]
        head = {"entries": entries, "left": tree.left, "is_watched": tree.is_watched}
        return wire.encode(head, b"".join(each.data for each in found))

    def _put(self, steps: list[Any], body: bytes) -> dict[str, str]:
        failed, at = {}, 0
        for path, now, wanted, size in steps:
            at += size
            try:
                put(
                    self._places,
                    path,
                    _version(now),
                    _version(wanted),
                    body[at - size : at],
                    self._limits.file_size,
                )
            except OSError as error:
                failed[path] = error.strerror or str(error)
        self._places.close()
        return failed


def _version(fields: list[Any] | None) -> Version | None:
    return None if fields is None else (fields[0], fields[1], fields[2])


def _receive() -> tuple[Head, bytes]:
    def take(count: int) -> bytes:
        if len(data := sys.stdin.buffer.read(count)) < count:
            sys.exit()
        return data

    head, body = map(take, wire.LENGTHS.unpack(take(wire.LENGTHS.size)))
    return json.loads(head), body


def main() -> None:
    gc.set_threshold(100_000)  # Nearly all that it makes lives on, and is not worth searching for garbage.
    server = Server(_receive()[0])
    while True:
        request = _receive()
        try:
            answer = server.answer(*request)
        except TooLarge as error:
            answer = wire.encode({"too_large": str(error)})
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
        if answer:  # The daemon waits for each answer, so no request is in stdin's buffer.
            server.tell_of_a_stir()
