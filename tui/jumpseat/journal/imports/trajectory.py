"""Imports an AgentEnv gateway's trajectory: its calls, and their screenshots as a desktop."""

from __future__ import annotations

import base64
import contextlib
import json
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.journal.builder import Builder
from jumpseat.journal.imports.values import JsonValues, modified, sentence, time_in
from jumpseat.pictures import MAX_SCREEN_PIXELS, open_image
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ComputerInfo, Json, Mark, ToolResult
from jumpseat.text import one_line

COMPUTER = "agentenv"
_ENVELOPE = ("event_type", "event_id", "timestamp_utc")
_POINTING = ("click", "drag", "scroll", "move")


class _Call(NamedTuple):
    id: str
    time: float
    mark: Mark | None
    before: str | None


def is_event(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("event_type"), str)


def convert(values: Iterable[Any], source: JsonValues, builder: Builder, path: Path) -> None:
    importer = _Importer(source, builder, path)
    for value in values:
        try:
            if is_event(value):
                importer.add(value)
            else:
                source.skip("is not a trajectory event")
        except (RecursionError, OverflowError):
            source.skip("is nested too deeply or holds an absurd number")


class _Importer:
    def __init__(self, source: JsonValues, builder: Builder, path: Path) -> None:
        self._source, self._builder, self._path = source, builder, path
        self._computer = ComputerInfo(
            name=COMPUTER, kind="mcp", prefix="", label="AgentEnv trajectory", status="ready"
        )
        self._time = 0.0
        self._count = 0
        self._open: dict[str, _Call] = {}
        self._frame: ev.FrameRecorded | None = None

    def add(self, event: Json) -> None:
        time = time_in(event.get("timestamp_utc"))
        if time is None:
            line = self._source.line
            self._source.note(f"Line {line} has no ISO 8601 time, so it is given the one before.")
        if not self._time:
            self._time = time or modified(self._path)
            self._emit(ev.SessionStarted(self._path.name))
            self._emit(ev.ComputerChanged(self._computer))
        self._time = max(self._time, time or 0)
        match event["event_type"]:
            case "tool_call":
                self._start(event)
            case "tool_call_result" | "tool_call_failed":
                self._finish(event)
            case other:
                rest = {key: value for key, value in event.items() if key not in _ENVELOPE}
                self._emit(ev.Noticed(one_line(f"{other} {sentence(rest)}"), computer=COMPUTER))

    def _emit(self, event: ev.AnyEvent) -> None:
        self._builder.event(event, self._time)

    def _start(self, event: Json) -> None:
        call = event.get("tool_call")
        if not isinstance(call, dict) or not isinstance(tool := call.get("function_name"), str):
            self._source.skip("is a call with no `function_name`")
            return
        arguments = call.get("arguments") or {}
        if isinstance(arguments, str):
            with contextlib.suppress(ValueError):
                arguments = json.loads(arguments)
        if not isinstance(arguments, dict):
            arguments = {"arguments": arguments}
        self._count += 1
        id, tool = f"c-{self._count}", one_line(tool)
        actor = one_line(str(event.get("role") or "agent"), 40)
        started = ev.CallStarted(
            id=id,
            computer=COMPUTER,
            tool=tool,
            own_name=tool,
            actor=actor,
            role="agent",
            summary=sentence(arguments),
            arguments=arguments,
        )
        self._emit(started)
        mark = self._mark(tool, arguments)
        before = self._frame.blob if self._frame else None
        self._open[str(event.get("event_id"))] = _Call(id=id, time=self._time, mark=mark, before=before)
        if mark and self._frame:
            self._emit(replace(self._frame, mark=mark))

    def _finish(self, event: Json) -> None:
        call = self._open.pop(str(event.get("tool_call_event_id")), None)
        if call is None:
            self._source.skip("is the result of no call")
            return
        result = _result(event)
        pictures = {"before": call.before} if call.mark and call.before else {}
        for block in result.content:
            if block.get("type") == "image" and (frame := self._picture(block)):
                if self._frame is None:
                    self._emit(ev.ComputerChanged(replace(self._computer, desktop="images")))
                self._frame, pictures["after"] = frame, frame.blob
                self._emit(replace(frame, mark=call.mark))
        finished = ev.CallFinished(
            id=call.id,
            outcome="error" if result.is_error else "ok",
            duration_ms=round((self._time - call.time) * 1000, 3),
            error=_error(result) if result.is_error else None,
            result=result,
            pictures=pictures,
            mark=call.mark,
            exit_code=None if result.is_error else _exit_code(result),
        )
        self._emit(finished)

    def _picture(self, block: Json) -> ev.FrameRecorded | None:
        try:
            data = base64.b64decode(str(block.get("data")).rpartition(",")[2])
            with warnings.catch_warnings(action="ignore"):
                width, height = open_image(data, MAX_SCREEN_PIXELS).size
        except (ValueError, JumpseatError):
            self._source.note(f"The picture on line {self._source.line} is damaged or too large to show.")
            return None
        blob = blobs.put(self._builder.folder, data)
        return ev.FrameRecorded(computer=COMPUTER, blob=blob, width=width, height=height)

    def _mark(self, tool: str, arguments: Json) -> Mark | None:
        """Where an action lands on the latest screenshot."""
        action = next((word for word in _POINTING if word in tool), None)
        if action is None or self._frame is None:
            return None
        try:
            across = down = 1.0
            if arguments.get("space") == "norm":
                scale = arguments.get("norm_scale") or 1000
                across, down = self._frame.width / scale, self._frame.height / scale
            path = arguments.get("path") or [(arguments["x"], arguments["y"])]
            points = tuple((round(x * across), round(y * down)) for x, y in path[:200])
        except (KeyError, TypeError, ValueError):
            return None
        return Mark(action, points) if all(abs(x) + abs(y) < 1 << 20 for x, y in points) else None


def _result(event: Json) -> ToolResult:
    if event["event_type"] == "tool_call_failed":
        return ToolResult([_text(event.get("error") or "The call failed.")], is_error=True)
    found = event.get("tool_call_result")
    if isinstance(found, list):
        found = {"content": found}
    if not isinstance(found, dict) or not isinstance(found.get("content"), list):
        return ToolResult([_text(found)])
    blocks = [
        block if isinstance(block, dict) and "type" in block else _text(block) for block in found["content"]
    ]
    structured = found.get("structuredContent")
    return ToolResult(
        content=[{key: value for key, value in block.items() if value is not None} for block in blocks],
        structured=structured if isinstance(structured, dict) else None,
        is_error=bool(found.get("isError")),
    )


def _error(result: ToolResult) -> str:
    texts = (block.get("text") for block in result.content)
    return one_line(next((text for text in texts if text and isinstance(text, str)), "The call failed."), 500)


def _exit_code(result: ToolResult) -> int | None:
    status = (result.structured or {}).get("exit_code")
    return status if type(status) is int and 0 < abs(status) < 1 << 32 else None


def _text(value: object) -> Json:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"type": "text", "text": text}
