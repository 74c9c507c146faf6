"""Reads and writes large JSON values in small steps.

A codec holds the interpreter's lock for the whole of a call, so a thread alone would not free the event loop.
"""

from __future__ import annotations

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

STEP = 2 * 1024 * 1024  # about how many bytes one call of a codec gets
SURROGATES = re.compile("[\ud800-\udfff]")
_ITEM_WEIGHT = 32  # A list's item takes a codec as long as this many characters.
Encode = Callable[[Any], bytes]


def is_large(value: object) -> bool:
    """Whether it takes more than one step. This is quick at any size."""
    return _weight(value) > STEP


def compact(value: object) -> bytes:
    """JSON in one step. Half of a surrogate pair, which UTF-8 cannot hold, is escaped."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def pieces(value: Any, encode: Encode = compact) -> Iterator[bytes]:
    """Its JSON, a step at a time. Run it in a thread."""
    if not is_large(value):
        yield encode(value)
    elif isinstance(value, str):
        yield b'"'
        yield from (encode(part)[1:-1] for part in slices(value))
        yield b'"'
    elif isinstance(value, dict):
        yield b"{"
        yield from _members(value.items(), dict, encode)
        yield b"}"
    else:
        yield b"["
        yield from _members(value, list, encode)
        yield b"]"


def slices(text: str) -> Iterator[str]:
    return (text[start : start + STEP] for start in range(0, len(text), STEP))


def shown(text: str) -> str:
    """`text` as it can be sent: each byte that was not valid in its encoding is U+FFFD."""
    return text if text.isascii() else "".join(SURROGATES.sub("\ufffd", piece) for piece in slices(text))


def parse(data: bytes | bytearray) -> Any:
    """JSON in one step. Raises ValueError or RecursionError."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # This one takes lone surrogates, so that a call itself can say what is wrong.
        return json.loads(data.decode(errors="surrogateescape"))


def parse_in_steps(data: bytes | bytearray) -> Any:
    """As `parse`. Run it in a thread.

    No JSON parser stops half-way, so a child process parses. Its pickle is read a frame at a time.
    """
    argv = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                child.stdin.write(data)
            return pickle.load(child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise ValueError("It cannot be read as JSON.") from None


def _weight(value: object) -> int:
    """About how many bytes it is worth. Counting stops once that is more than a step."""
    total, pending = 0, [value]
    while pending and total <= STEP:
        value = pending.pop()
        if isinstance(value, str):
            total += len(value)
        elif isinstance(value, dict | list | tuple):
            total += len(value) * _ITEM_WEIGHT
            if total <= STEP:
                pending += value
                if isinstance(value, dict):
                    pending += value.values()
    return total


def _members(members: Any, kind: type, encode: Encode) -> Iterator[bytes]:
    """What stands between the brackets of a large list or object."""
    for number, (batch, weight) in enumerate(_batches(members)):
        if number:
            yield b","
        if weight <= STEP:
            yield encode(kind(batch))[1:-1]
        elif kind is list:
            yield from pieces(batch[0], encode)
        else:
            [(key, value)] = batch
            yield from pieces(key, encode)
            yield b":"
            yield from pieces(value, encode)


def _batches(members: Any) -> Iterator[tuple[list[Any], int]]:
    """Members in groups of at most a step, each with its weight. One that is heavier comes alone."""
    batch: list[Any] = []
    total = 0
    for member in members:
        weight = _weight(member) + _ITEM_WEIGHT
        if batch and total + weight > STEP:
            yield batch, total
            batch, total = [], 0
        batch.append(member)
        total += weight
    yield batch, total


if __name__ == "__main__":
    _pickler = pickle.Pickler(sys.stdout.buffer)
    _pickler.fast = True  # JSON has no cycles, and the reader need keep no table of all that it has read.
    _pickler.dump(parse(sys.stdin.buffer.read()))
