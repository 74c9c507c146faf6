"""Imports a trajectory in ATIF, Harbor's format: its words as messages, and its tools' uses as calls."""

from __future__ import annotations

import contextlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.journal.builder import Builder
from jumpseat.journal.imports.values import JsonValues, modified, refusal, sentence, time_in
from jumpseat.pictures import MAX_SCREEN_PIXELS, image_type, open_image
from jumpseat.protocol import events as ev
from jumpseat.protocol.blocks import gist_of_error, texts_of
from jumpseat.protocol.entries import in_brief
from jumpseat.protocol.records import (
    ComputerInfo,
    FileChange,
    Json,
    Message,
    MessageKind,
    Outcome,
    ServerLine,
    Tokens,
    ToolResult,
)
from jumpseat.text import one_line

MAX_PICTURE_BYTES = 32 << 20
_STEP_SECONDS = 1  # between steps that have no time
_Content = str | list[Json] | None


class _Own(msgspec.Struct):
    """What Jumpseat's own export puts into `extra`."""

    computer: str | None = None
    own_name: str = ""
    summary: str | None = None
    why: str | None = None
    outcome: Outcome | None = None
    duration_ms: float = 0
    exit_code: int | None = None
    error: str | None = None
    structured: Json | None = None
    changes: tuple[FileChange, ...] = ()
    server_output: tuple[ServerLine, ...] = ()


class _Extra(msgspec.Struct):
    jumpseat: Any = None
    is_error: Any = False
    actor: Any = None


class _Call(msgspec.Struct):
    function_name: str
    tool_call_id: str | int = ""
    arguments: Any = None
    extra: _Extra | None = None


class _Result(msgspec.Struct):
    source_call_id: str | int | None = None
    content: _Content = None
    extra: _Extra | None = None


class _Observation(msgspec.Struct):
    results: list[_Result] = []


class _Metrics(msgspec.Struct):
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None


class _Step(msgspec.Struct):
    source: str
    timestamp: Any = None
    message: _Content = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None
    observation: _Observation | None = None
    metrics: _Metrics | None = None
    extra: _Extra | None = None


def is_trajectory(value: object) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF-")


def convert(document: Json, source: JsonValues, builder: Builder, path: Path) -> None:
    if not re.match(r"ATIF-v1(\.|$)", version := document["schema_version"]):
        raise refusal(f"it is {one_line(version, 40)}, and this Jumpseat reads ATIF-v1", "Upgrade Jumpseat.")
    steps = []
    for number, step in enumerate(given if isinstance(given := document.get("steps"), list) else (), 1):
        try:
            steps.append(msgspec.convert(step, _Step))
        except (ValueError, RecursionError) as error:
            source.note(f"Step {number} is skipped: {one_line(str(error))}.")
    if not steps:
        raise refusal(
            "it is an ATIF trajectory with no step that can be read", " ".join(source.notices) or None
        )
    if document.get("subagent_trajectories"):
        source.note("Its subagents' trajectories are skipped.")
    importer = _Importer(document, steps, source, builder, path)
    for step in steps:
        importer.add(step)
    importer.end(document.get("final_metrics"))


class _Importer:
    """Unless Jumpseat wrote it, all calls are on one computer of the agent's name."""

    def __init__(
        self, document: Json, steps: list[_Step], source: JsonValues, builder: Builder, path: Path
    ) -> None:
        self._source, self._builder, self._folder = source, builder, path.resolve().parent
        agent = document.get("agent")
        self._agent = one_line(str(agent.get("name") or "agent") if isinstance(agent, dict) else "agent", 40)
        self._computers: dict[str, ComputerInfo] = {}
        self._time = next(filter(None, (time_in(step.timestamp) for step in steps)), modified(path))
        self._count = 0
        self._prompt = ""
        self._has_tokens = False
        self._emit(ev.SessionStarted(one_line(str(document.get("session_id") or path.name))))

    def add(self, step: _Step) -> None:
        self._time = max(self._time, time_in(step.timestamp) or self._time + _STEP_SECONDS)
        actor = one_line(str((step.extra and step.extra.actor) or self._agent), 40)
        words = _text(step.message)
        results = step.observation.results if step.observation else []
        if step.source == "user":
            self._prompt = self._say("prompt", words, "person") or self._prompt
        elif step.source == "agent":
            thought = self._say("thinking", step.reasoning_content or "", actor)
            said = self._say("text", words, actor)
            reason = (said or thought, in_brief(words or step.reasoning_content or ""))
            results = self._calls(step.tool_calls or [], results, actor, reason)
        elif words:
            self._emit(ev.Noticed(in_brief(words)))
        for result in results:  # of no call
            self._say("text", _text(result.content), "environment")
        if metrics := step.metrics:
            self._used(metrics.prompt_tokens, metrics.cached_tokens, metrics.completion_tokens)

    def end(self, totals: object) -> None:
        if isinstance(totals, dict) and not self._has_tokens:
            self._prompt = ""
            self._used(*(totals.get(f"total_{kind}_tokens") for kind in ("prompt", "cached", "completion")))

    def _emit(self, event: ev.AnyEvent) -> None:
        self._builder.event(event, self._time)

    def _used(self, *counts: object) -> None:
        if any(known := [count if isinstance(count, int) and 0 < count < 1 << 53 else 0 for count in counts]):
            self._has_tokens = True
            self._emit(ev.TokensUsed(self._prompt, Tokens(*known)))

    def _say(self, kind: MessageKind, text: str, actor: str) -> str:
        if not text.strip():
            return ""
        self._count += 1
        self._emit(ev.Said(Message(kind, text, id=f"m-{self._count}", actor=actor)))
        return f"m-{self._count}"

    def _calls(
        self, calls: list[_Call], results: list[_Result], actor: str, reason: tuple[str, str]
    ) -> list[_Result]:
        """Returns the results that belong to none of them. One that names no call is the last call's."""
        begun, started = self._time, [self._start(call, actor, reason) for call in calls]
        owners: dict[str | int | None, str] = {None: started[-1].id} if started else {}
        for call, event in zip(calls, started, strict=True):
            owners.setdefault(call.tool_call_id, event.id)
        by_owner = defaultdict[str | None, list[_Result]](list)
        for result in results:
            by_owner[owners.get(result.source_call_id)].append(result)
        for event in started:
            self._finish(event, by_owner[event.id], begun)
        return by_owner[None]

    def _start(self, call: _Call, actor: str, reason: tuple[str, str]) -> ev.CallStarted:
        own = self._own(call.extra)
        arguments = call.arguments if isinstance(call.arguments, dict) else {"arguments": call.arguments}
        computer, tool = one_line(own.computer or self._agent, 40), one_line(call.function_name, 128)
        if computer not in self._computers:
            prefix = tool.removesuffix(own.own_name) if own.own_name else ""
            self._define(
                ComputerInfo(name=computer, kind="mcp", prefix=prefix, label="trajectory", status="ready")
            )
        self._count += 1
        started = ev.CallStarted(
            id=f"c-{self._count}",
            computer=computer,
            tool=tool,
            own_name=one_line(own.own_name, 128) or tool,
            actor=actor,
            role="agent",
            summary=one_line(own.summary) if own.summary else sentence(arguments),
            arguments=arguments,
            why=own.why and in_brief(own.why),
        )
        self._emit(started)
        if reason[0]:
            self._emit(ev.CallExplained(started.id, computer, why=reason[1], led_by=reason[0]))
        return started

    def _finish(self, call: ev.CallStarted, results: list[_Result], begun: float) -> None:
        extra = (results[0].extra if results else None) or _Extra()
        own, computer = self._own(extra), call.computer or ""
        outcome = own.outcome or ("error" if extra.is_error is True else "ok")
        took = min(own.duration_ms, 1e10) if own.duration_ms > 0 else 0  # which NaN is not
        self._time = max(self._time, begun + took / 1000)
        blocks = [self._block(part, computer) for result in results for part in _parts(result.content)]
        result = ToolResult(blocks, own.structured, is_error=outcome != "ok")
        first = next(iter(texts_of(result)), "")
        if own.structured is None and first.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                found, end = json.JSONDecoder(parse_constant=lambda _: None).raw_decode(first)
                rest = [{"type": "text", "text": first[end:].strip()}] * bool(first[end:].strip())
                if len(blocks) == 1:  # Notices follow it.
                    result = replace(
                        result, content=[{"type": "text", "text": first[:end]}, *rest], structured=found
                    )
        if own.server_output:
            self._emit(ev.ServerSpoke(computer, own.server_output, (call.id,)))
        if own.changes:
            self._builder.changes(call.id, computer, own.changes, self._time)
        if outcome not in ("running", "held"):
            error = gist_of_error(own.error or first or "The call failed.") if result.is_error else None
            self._emit(ev.CallFinished(call.id, outcome, took, error, result, exit_code=own.exit_code))

    def _own(self, extra: _Extra | None) -> _Own:
        try:
            return msgspec.convert((extra and extra.jumpseat) or {}, _Own, strict=False)
        except (ValueError, RecursionError) as error:
            self._source.note(f"A call's extra.jumpseat is skipped: {one_line(str(error))}.")
            return _Own()

    def _define(self, info: ComputerInfo) -> None:
        if self._computers.get(info.name) != info:
            self._computers[info.name] = info
            self._emit(ev.ComputerChanged(info))

    def _block(self, part: Json, computer: str) -> Json:
        path = _path_in(part) if part.get("type") == "image" else None
        picture = self._picture(path, computer) if path else None
        return picture or {"type": "text", "text": _text([part])}

    def _picture(self, given: str, computer: str) -> Json | None:
        """Only from the trajectory's own folder: it may be anyone's, and must not take in other files."""
        try:
            path = (self._folder / given).resolve()
            if (
                not path.is_relative_to(self._folder)
                or not path.is_file()
                or path.stat().st_size > MAX_PICTURE_BYTES
            ):
                raise ValueError
            image = open_image(data := path.read_bytes(), MAX_SCREEN_PIXELS)
        except (OSError, ValueError, RuntimeError, JumpseatError):
            self._source.note(
                f"{one_line(given, 100)} is not a picture in the trajectory's folder, and is skipped."
            )
            return None
        blob = blobs.put(self._builder.folder, data)
        self._define(replace(self._computers[computer], desktop="images"))
        self._emit(ev.FrameRecorded(computer, blob, image.width, image.height))
        return {"type": "image", "mimeType": image_type(data), "blob": blob}


def _parts(content: _Content) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else content or []


def _path_in(part: Json) -> str | None:
    return str(source.get("path")) if isinstance(source := part.get("source"), dict) else None


def _text(content: _Content) -> str:
    """A picture or a sound is only named."""
    texts = (
        f"[{part.get('type')} {path}]" if (path := _path_in(part)) else str(part.get("text") or "")
        for part in _parts(content)
    )
    return "\n".join(filter(None, texts))
