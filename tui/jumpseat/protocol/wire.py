"""The control socket's messages: one JSON object a line, after a handshake that carries a version."""

from __future__ import annotations

import functools
import json
import re
from typing import Any, TypeVar, get_args

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Record
from jumpseat.protocol.requests import Request
from jumpseat.version import VERSION

PROTOCOL = 1
MAX_LINE = 64 * 1024 * 1024
# Streams with fixed numbers. A client numbers its own from 1.
EVENTS = 0
STATE = -1
R = TypeVar("R")
_NULL = msgspec.Raw(b"null")


class Welcome(Record, frozen=True):
    """The daemon's first line. Its shape never changes, so that any client can stop any daemon."""

    protocol: int
    version: str
    pid: int
    client: int


class Ask(Record, frozen=True):
    """A request. Without an id it gets no answer."""

    method: str
    params: msgspec.Raw
    id: int | None = None


class Message(Record, frozen=True):
    """The answer to request `id`, or a push on `stream`."""

    id: int | None = None
    stream: int | None = None
    data: msgspec.Raw = _NULL
    error: Json | None = None


def encode(value: object) -> bytes:
    """JSON, with a question mark for each lone surrogate: file names and arguments can hold them."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        plain = msgspec.to_builtins(value)
        return json.dumps(plain, ensure_ascii=False).encode(errors="replace")


def ask_line(request: Request[Any], id: int | None) -> bytes:
    try:
        params = msgspec.json.encode(request)
    except UnicodeEncodeError:
        # A question mark in its place would name another file, or be a wildcard in a command.
        hint = "In a command, write such a byte as $'\\xe9'."
        raise JumpseatError("invalid_argument", "An argument is not valid UTF-8.", hint=hint) from None
    line = encode(Ask(method=type(request).__name__, params=msgspec.Raw(params), id=id)) + b"\n"
    if len(line) > MAX_LINE:
        raise JumpseatError("limit_exceeded", "The request is larger than 64 MiB.", hint="Send less at once.")
    return line


def message_line(data: object, *, id: int | None = None, stream: int | None = None) -> bytes:
    return encode(Message(id=id, stream=stream, data=msgspec.Raw(encode(data)))) + b"\n"


@functools.cache
def decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def answer(request: Request[R], message: Message) -> R:
    """A message as the type that `request` is answered with. Raises the error that it carries."""
    if message.error is not None:
        raise JumpseatError.from_dict(message.error)
    (shape,) = get_args(type(request).__orig_bases__[0])  # type: ignore[attr-defined]
    result: R = decoder(shape).decode(message.data)
    return result


def read_welcome(line: bytes) -> Welcome:
    if not line:
        raise cut_off()
    welcome: Welcome = decoder(Welcome).decode(line)
    return welcome


def check_version(welcome: Welcome) -> None:
    if welcome.protocol != PROTOCOL:
        raise mismatch(
            f"speaks protocol {welcome.protocol}, and this client speaks {PROTOCOL}", welcome.version
        )


def age_of(version: str) -> int:
    """1 if that release is older than this one, and -1 if it is newer."""
    theirs, ours = ([int(part) for part in re.findall(r"\d+", each)[:3]] for each in (version, VERSION))
    return (theirs < ours) - (theirs > ours)


def mismatch(what: str, version: str) -> JumpseatError:
    return JumpseatError(
        "unsupported",
        f"The running daemon (Jumpseat {version}) {what}.",
        hint="Start this program again."
        if age_of(version) < 0
        else "Run `jumpseat daemon restart`, and try again.",
    )


def cut_off() -> JumpseatError:
    return JumpseatError(
        "target_unavailable",
        "The daemon stopped before it answered, so the outcome is unknown.",
        hint="Look at `jumpseat log` before you try again.",
        retryable=False,
    )


def outdated(welcome: Welcome) -> str | None:
    """What to tell a person who has upgraded Jumpseat, and not yet its daemon."""
    if age_of(welcome.version) <= 0:
        return None
    return f"The daemon is still Jumpseat {welcome.version}. Run `jumpseat daemon restart` to have {VERSION}."
