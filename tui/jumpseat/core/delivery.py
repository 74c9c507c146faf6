"""Turns a handler's answer and an agent's notices into one result, all of which its model gets to see."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from jumpseat import bulk
from jumpseat.core.actors import Actor, Notice
from jumpseat.core.call import Call, Ended
from jumpseat.core.clients import UNLIMITED, Client
from jumpseat.core.outputs import PAGE, Capture, Outputs, Weighed
from jumpseat.core.results import Answer, Cuttable, json_result, largest, text_block
from jumpseat.protocol.records import Json, ToolResult

NOTICES = "notices"  # their key in structured content
MAX_PER_RESULT = 16
_MORE = Notice('More notices wait. Any call brings them, such as compute_target {"op": "list"}.')
_SPARE_BYTES = 200  # of each result, for `_MORE` and the key `NOTICES`
_MEDIA = ("image", "audio")


class Delivered(NamedTuple):
    sent: ToolResult
    recorded: ToolResult  # as it was before the client made it necessary to send it as text
    notices: list[Notice]


async def weigh(outputs: Outputs, call: Call, answer: Json | Answer) -> Weighed | None:
    """Does the slow part of delivering a large result ahead of time, in a thread."""
    if not isinstance(answer, ToolResult) or not bulk.is_large([answer.content, answer.structured]):
        return None

    def work() -> Weighed:
        size = sum(map(len, bulk.pieces([answer.content, answer.structured])))
        if not call.actor.client.has_model or not _is_long(answer):
            return Weighed(size=size, text=None)
        text = Capture(outputs)
        for piece in _text_in_pieces(answer):
            text.hold(piece)
        return Weighed(size=size, text=text)

    return await asyncio.to_thread(work)


def answer_size(ended: Ended) -> int:
    return ended.weighed.size if ended.weighed else len(msgspec.json.encode(whole(ended.answer)))


def deliver(outputs: Outputs, call: Call, answer: Answer, weighed: Weighed | None = None) -> Delivered:
    """The result for the actor of `call`, with as many of their notices as fit."""
    actor, client = call.actor, call.actor.client
    is_error = isinstance(answer, ToolResult) and answer.is_error
    limit = (client.error_bytes if is_error else client.result_bytes) - _SPARE_BYTES
    waiting = sum(_cost(notice.text) for notice in actor.due_notices()[:MAX_PER_RESULT])
    room = limit - min(waiting, notice_room(client))

    result = fitted = _cut(answer, lambda tried: _size(tried) <= room, client)
    if client.is_known and _size(result) > limit:
        excerpt, media = _excerpt(outputs, call, result, weighed, lambda tried: len(tried.encode()) <= room)
        fitted = ToolResult([text_block(excerpt), *media], is_error=result.is_error)

    has_room = _has_room(call, fitted)
    if client.has_model and not client.is_known and not has_room:
        # This client may show only the structured content, and may check it. The notices wait.
        return Delivered(sent=fitted, recorded=result, notices=[])
    notices = actor.due_notices()
    has_media = any(map(_is_not_text, fitted.content)) or any(notice.media for notice in notices)
    if client.is_known and (has_media or (notices and not has_room)):
        fitted = _as_text(fitted)

    left = limit - _size(fitted) if notices and client.has_model else UNLIMITED
    taken = _take(actor, left, may_split=left >= notice_room(client))
    shown = [*taken, _MORE] if actor.due_notices() else taken
    return Delivered(
        sent=_with_notices(fitted, shown, in_structured=has_room),
        recorded=_with_notices(result, shown, in_structured=has_room),
        notices=taken,
    )


def late_notice(
    outputs: Outputs, call: Call, heading: str, answer: Answer, weighed: Weighed | None = None
) -> Notice:
    """An answer as a notice, short enough to go whole with another result."""
    client = call.actor.client

    def fits(text: str) -> bool:
        return _cost(f"{heading}: {text}") <= notice_room(client)

    def fits_whole(tried: ToolResult) -> bool:
        return not _is_long(tried) and fits(_text_and_media(tried)[0])

    result = _cut(answer, fits_whole, client)
    if client.has_model and not fits_whole(result):
        text, media = _excerpt(outputs, call, result, weighed, fits)
    else:
        text, media = _text_and_media(result)
    return Notice(f"{heading}: {text}" if text else f"{heading}.", media=media, is_awaited=True)


def notice_room(client: Client) -> int:
    """How much of a result notices may claim."""
    return client.result_bytes * 2 // 3


def whole(answer: Answer) -> ToolResult:
    return json_result(answer.cut(answer.most)) if isinstance(answer, Cuttable) else answer


def _cut(answer: Answer, fits: Callable[[ToolResult], bool], client: Client) -> ToolResult:
    result = whole(answer)
    if not isinstance(answer, Cuttable) or not client.has_model or fits(result):
        return result
    return json_result(answer.cut(largest(answer.most, lambda tried: fits(json_result(answer.cut(tried))))))


def _excerpt(
    outputs: Outputs, call: Call, result: ToolResult, weighed: Weighed | None, fits: Callable[[str], bool]
) -> tuple[str, list[Json]]:
    """The start and end of a result that has no paging of its own, the way to the rest, and its media."""
    computer = call.computer_name
    if weighed is not None and weighed.text is not None:
        capture, media = weighed.text, _media(result)
        outputs.keep_capture(call.id, call.actor, computer, capture)
    else:
        text, media = _text_and_media(result)
        capture = outputs.keep_text(call.id, call.actor, computer, text)
    most = largest(PAGE, lambda tried: fits(capture.excerpt(call.id, "stdout", tried).text))
    return capture.excerpt(call.id, "stdout", most).text, media


def _take(actor: Actor, room: int, *, may_split: bool) -> list[Notice]:
    """Notices in their order. One that could never fit goes in parts."""
    taken: list[Notice] = []
    for notice in actor.due_notices()[:MAX_PER_RESULT]:
        if _cost(notice.text) <= room:
            room -= _cost(notice.text)
            actor.withdraw(notice)
            taken.append(notice)
            continue
        if may_split and not taken:
            taken.append(_take_start(actor, notice, room))
        break
    return taken


def _take_start(actor: Actor, notice: Notice, room: int) -> Notice:
    mark = " [Continued in the next notice.]"
    length = largest(len(notice.text), lambda tried: _cost(notice.text[:tried] + mark) <= room)
    start, notice.text = notice.text[:length], notice.text[length:]
    return Notice(start + mark)


def _has_room(call: Call, result: ToolResult) -> bool:
    """Whether notices can go where a client that prefers structured content looks."""
    return result.structured is None or (NOTICES not in result.structured and call.takes_notices)


def _with_notices(result: ToolResult, notices: list[Notice], *, in_structured: bool) -> ToolResult:
    if not notices:
        return result
    blocks = [block for notice in notices for block in (text_block(notice.text), *notice.media)]
    result = replace(result, content=[*result.content, *blocks])
    if result.structured is None or not in_structured:
        return result
    return replace(result, structured={**result.structured, NOTICES: [notice.text for notice in notices]})


def _as_text(result: ToolResult) -> ToolResult:
    """The same facts with no structured content, which would hide all else from the model."""
    if result.structured is None:
        return result
    is_said = any(_holds(block, result.structured) for block in result.content)
    more = [] if is_said or (result.is_error and result.content) else json_result(result.structured).content
    return replace(result, content=[*result.content, *more], structured=None)


def _holds(block: Json, data: Json) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        return bool(msgspec.json.decode(block.get("text", "")) == data)
    return False


def _text_and_media(result: ToolResult) -> tuple[str, list[Json]]:
    blocks = _as_text(result).content
    return "\n".join(_text(block) for block in blocks if block.get("type") not in _MEDIA), _media(result)


def _text_in_pieces(result: ToolResult) -> Iterator[bytes]:
    """The text of a long result, as `_text_and_media` gives it but for the spaces in JSON."""
    blocks = [block for block in result.content if block.get("type") not in _MEDIA]
    parts: list[Json | str] = [block if _is_not_text(block) else block["text"] for block in blocks]
    if result.structured is not None and not (result.is_error and result.content):
        texts = [part for part in parts if isinstance(part, str)]
        if not any(_spells_out(text, result.structured) for text in texts):
            parts.append(result.structured)
    for number, part in enumerate(parts):
        if number:
            yield b"\n"
        yield from _encoded(part) if isinstance(part, str) else bulk.pieces(part)


def _spells_out(text: str, data: Json) -> bool:
    if not text.startswith("{"):
        return False
    parse = bulk.parse_in_steps if bulk.is_large(text) else bulk.parse
    with contextlib.suppress(ValueError, RecursionError):
        return bool(parse(b"".join(_encoded(text))) == data)
    return False


def _encoded(text: str) -> Iterator[bytes]:
    return (part.encode(errors="replace") for part in bulk.slices(text))


def _media(result: ToolResult) -> list[Json]:
    return [block for block in result.content if block.get("type") in _MEDIA]


def _is_long(result: ToolResult) -> bool:
    """Whether its text is far more than any model's client passes on."""
    return bulk.is_large([result.structured, [b for b in result.content if b.get("type") not in _MEDIA]])


def _is_not_text(block: Json) -> bool:
    return block.get("type") != "text"


def _text(block: Json) -> str:
    return msgspec.json.encode(block).decode() if _is_not_text(block) else str(block["text"])


def _size(result: ToolResult) -> int:
    """Its bytes before a model, in whichever form the client shows it. Pictures are counted apart."""
    if _is_long(result):
        return bulk.STEP  # at least, and no limit is near it
    texts = [_text(block) for block in result.content if block.get("type") not in _MEDIA]
    as_text = sum(len(text.encode()) + 1 for text in texts)
    return max(as_text, len(msgspec.json.encode(result.structured)))


def _cost(text: str) -> int:
    return len(msgspec.json.encode(text)) + 1
