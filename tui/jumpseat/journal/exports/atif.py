"""Writes a session as a trajectory in ATIF, Harbor's format. What that has no field for goes in `extra`."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec

from jumpseat import paths
from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout
from jumpseat.journal.compare.forms import is_tool_call
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.pictures import image_type
from jumpseat.protocol.blocks import block_text, spells_out, texts_of
from jumpseat.protocol.records import CallDetail, Json, LogEntry, Tokens, ToolResult
from jumpseat.text import counted
from jumpseat.version import VERSION

SCHEMA = "ATIF-v1.8"
_LEFT_OUT = "[A picture was left out of this export.]"


def write_atif(recording: Recording, out: IO[bytes], path: Path | None, notices: list[str]) -> int:
    """Pictures go into a folder beside `path`, and without one are left out. Returns how many there are."""
    images = _Images(recording, path)
    by_run: dict[str, list[LogEntry]] = {"": []}
    for entry in recording.log.values():
        is_runs = entry.kind == "message" and entry.acts_on.kind == "run"
        by_run.setdefault(entry.acts_on.id or "" if is_runs else "", []).append(entry)
    whole, *runs = (_Steps(recording, images).trajectory(entries, run) for run, entries in by_run.items())
    if (used := sum((tokens for _, tokens in recording.tokens), Tokens())) != Tokens():
        totals = {"prompt": used.input, "cached": used.cached, "completion": used.output}
        whole["final_metrics"] = {f"total_{kind}_tokens": count for kind, count in totals.items()}
    line = layout.encode_line(whole | ({"subagent_trajectories": runs} if runs else {}))
    out.write(line if path is None else msgspec.json.format(line, indent=2) + b"\n")
    if images.left_out:
        why = "" if path else ": they go beside a file, and standard output is none"
        notices.append(f"Left out {counted(images.left_out, 'picture')}{why}.")
    elif images.written:
        notices.append(f"Its pictures are in {images.folder}, which belongs beside it.")
    return len(images.written)


class _Images:
    def __init__(self, recording: Recording, path: Path | None) -> None:
        self._recording = recording
        self.folder = path and path.with_name(f"{path.stem}-images")
        self.written: set[str] = set()
        self.left_out = 0

    def part(self, block: Json) -> Json:
        try:
            data = blobs.get(self._recording.folder, blob := str(block.get("blob")))
        except JumpseatError:
            data = b""
        if self.folder is None or (mime := image_type(data)) is None:
            self.left_out += 1
            return {"type": "text", "text": _LEFT_OUT}
        name = f"{blob[:16]}.{mime.removeprefix('image/')}"
        if name not in self.written:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with paths.replacing(self.folder / name) as file:
                file.write(data)
            self.written.add(name)
        return {"type": "image", "source": {"media_type": mime, "path": f"{self.folder.name}/{name}"}}


class _Steps:
    """An agent's step is its reasoning, its words, and then the calls that it made at once."""

    def __init__(self, recording: Recording, images: _Images) -> None:
        self._recording, self._images = recording, images
        self._steps: list[Json] = []
        self._busy_until = 0.0  # when the first of the last step's calls ended

    def trajectory(self, entries: Iterable[LogEntry], run: str) -> Json:
        for entry in entries:
            self._add(entry)
        if not self._steps:
            self._steps.append({"step_id": 1, "source": "system", "message": "No agent did anything."})
        names = (step["extra"]["actor"] for step in self._steps if step["source"] == "agent")
        return {
            "schema_version": SCHEMA,
            "session_id": self._recording.name,
            **({"trajectory_id": run} if run else {}),
            "agent": {"name": next(names, "agent"), "version": "unknown"},
            "steps": self._steps,
            "extra": {"recorded_by": f"jumpseat {VERSION}"},
        }

    def _add(self, entry: LogEntry) -> None:
        if entry.kind == "message":
            self._message(self._recording.call(entry.id))
        elif is_tool_call(entry) and entry.role == "agent":
            self._call(self._recording.call(entry.id))
        elif is_tool_call(entry) or entry.kind in ("takeover", "bookmark"):
            self._begin(entry, "system")["message"] = f"A person: {entry.tool} {entry.summary}"

    def _begin(self, entry: LogEntry, source: str) -> Json:
        moment = datetime.fromtimestamp(entry.time, UTC).isoformat()
        step = {"step_id": len(self._steps) + 1, "timestamp": moment, "source": source, "message": ""}
        self._steps.append(step | ({"extra": {"actor": entry.actor}} if source == "agent" else {}))
        return self._steps[-1]

    def _agents(self, entry: LogEntry, *without: str) -> Json:
        """The last step, if it is this agent's and has none of those fields yet, or else a new one."""
        last = self._steps[-1] if self._steps else {}
        is_open = last.get("extra") == {"actor": entry.actor} and not any(map(last.get, without))
        return last if is_open else self._begin(entry, "agent")

    def _message(self, detail: CallDetail) -> None:
        entry = detail.entry
        text, *answers = [message.text for message in detail.messages] or [entry.summary]
        match entry.message_kind:
            case "prompt":
                self._begin(entry, "user")["message"] = text
            case "thinking":
                self._agents(entry, "reasoning_content", "message", "tool_calls")["reasoning_content"] = text
            case "text":
                self._agents(entry, "message", "tool_calls")["message"] = text
            case "tool_use":
                self._use(entry, {"input": text}, {"content": "\n".join(answers)}, {})
            case _:
                self._begin(entry, "system")["message"] = text

    def _call(self, detail: CallDetail) -> None:
        result = detail.result or ToolResult()
        parts = [
            self._images.part(block)
            if block.get("type") == "image"
            else {"type": "text", "text": block_text(block)}
            for block in result.content
        ]
        is_text = all(part["type"] == "text" for part in parts)
        is_said = any(spells_out(text, result.structured) for text in texts_of(result)[:1])
        more = {
            "structured": None if is_said else result.structured,
            "changes": sets.files_in(self._recording.folder, detail.changes),
            "server_output": detail.lines,
        }
        content = "\n".join(part["text"] for part in parts) if is_text else parts
        self._use(detail.entry, detail.arguments, {"content": content}, more)

    def _use(self, entry: LogEntry, arguments: Json, answer: Json, more: Json) -> None:
        is_parallel = entry.time < self._busy_until
        step = self._agents(entry) if is_parallel else self._agents(entry, "tool_calls")
        ended = entry.time + (entry.duration_ms or 0) / 1000
        self._busy_until = min(self._busy_until, ended) if "tool_calls" in step else ended
        asked = {key: getattr(entry, key) for key in ("computer", "own_name", "summary", "why")}
        ending = {key: getattr(entry, key) for key in ("outcome", "duration_ms", "exit_code", "error")}
        call = {"tool_call_id": entry.id, "function_name": entry.tool, "arguments": arguments}
        step.setdefault("tool_calls", []).append(call | _extra(asked))
        results = step.setdefault("observation", {"results": []})["results"]
        results.append({"source_call_id": entry.id, **answer, **_extra(ending | more)})


def _extra(fields: Json) -> Json:
    return {"extra": {"jumpseat": {key: value for key, value in fields.items() if value}}}
