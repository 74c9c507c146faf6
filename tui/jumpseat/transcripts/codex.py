"""The lines of Codex's transcripts, which it calls rollouts."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from jumpseat.protocol.records import FileChange, Json, Tokens
from jumpseat.transcripts import items
from jumpseat.transcripts.items import Fault, Item, Prompt, Result, Script, Use, Words

MAX_OPEN = 256  # calls that have no result yet
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,3})$", re.M)
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.*)$", re.M)
# The client writes these in the person's name.
_NOT_TYPED = re.compile(r"\s*(?:</?[a-z_]+[ >]|# AGENTS\.md instructions)")


def is_line(value: object) -> bool:
    match value:
        case {"type": "session_meta" | "response_item" | "event_msg", "payload": dict()}:
            return True
    return False


class CodexReader:
    """A call is a `response_item`, and so is what the model read of it.

    An `item_completed` in between says more, and is all that there is of a call that a script made.
    """

    name = "codex"

    def __init__(self) -> None:
        self._open: dict[str, Use | Script] = {}
        self._total: object = None
        self._is_subagent = False

    def read(self, line: Json) -> Iterator[Item]:
        match line:
            case {"type": "session_meta", "payload": {"source": {"subagent": _}}}:
                self._is_subagent = True
            case {"type": "response_item", "payload": dict(payload)}:
                yield from self._response(payload)
            case {"payload": {"type": "item_completed", "item": {"id": str(id)} as item}}:
                yield from self._completed(id, item)
            case {"payload": {"type": "token_count", "info": {"last_token_usage": dict(usage)} as info}}:
                if info.get("total_token_usage") != self._total:  # It is repeated when only limits change.
                    self._total = info.get("total_token_usage")
                    yield tokens_in(usage)
            case {"type": "event_msg", "payload": {"type": "error", "message": str(text)}} | {
                "payload": {"type": "task_complete", "error": {"message": str(text)}}
            }:
                yield Fault(text)

    def _response(self, payload: Json) -> Iterator[Item]:
        match payload:
            case {"type": "message", "role": "user", "content": list(blocks)} if not self._is_subagent:
                yield Prompt(items.text_of(_typed(payload, blocks)))
            case {"type": "message", "role": "assistant", "content": content}:
                yield Words(items.text_of(content))
            case {"type": "reasoning", "summary": summary}:
                yield Words(items.text_of(summary), is_thought=True)
            case {"type": "custom_tool_call", "call_id": str(id), "name": "exec"}:
                yield self._begin(id, Script(str(payload.get("id") or id)))
            case {"type": "function_call" | "custom_tool_call", "call_id": str(id), "name": str(name)}:
                yield self._begin(id, _use(id, name, payload))
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(id)}:
                yield from self._output(id, items.text_of(payload.get("output")))

    def _begin(self, id: str, call: Use | Script) -> Item:
        self._open[id] = call
        if len(self._open) > MAX_OPEN:
            del self._open[next(iter(self._open))]
        return call

    def _output(self, id: str, text: str) -> Iterator[Item]:
        head, has_head, output = text.partition("\nOutput:\n")
        if "Process running with session ID" in head:
            return
        call = self._open.pop(id, None)
        if isinstance(call, Script) and text.startswith("Script failed"):
            yield Fault(f"A script failed: {text.rpartition('Script error:')[2].strip()}")
        elif isinstance(call, Use):
            ending = _EXIT.search(head) if has_head else None
            # Whatever reached a shell or a file has a head. Without one, the text says why it did not.
            is_refused = not has_head and (call.command is not None or call.tool == "apply_patch")
            status = int(ending[1]) if ending else None
            yield Result(id=id, text=output if has_head else text, is_error=is_refused, exit_code=status)

    def _completed(self, id: str, item: Json) -> Iterator[Item]:
        has_failed = item.get("status") in ("failed", "declined")
        match item:
            case {"type": "CommandExecution", "command": words}:
                command, status = _command(words), items.status_of(item.get("exit_code"))
                use = Use(id=id, tool="exec_command", arguments={"cmd": command}, command=command)
                text = items.text_of(item.get("aggregated_output"))
                result = Result(id=id, text=text, is_error=has_failed and not status, exit_code=status)
            case {"type": "FileChange", "changes": dict(changes)}:
                use = Use(id=id, tool="apply_patch", arguments={"file_path": ", ".join(changes)})
                text = items.text_of(item.get("stderr") or item.get("stdout"))
                edits = () if has_failed else tuple(_edits(changes))
                result = Result(id=id, text=text, is_error=has_failed, edits=edits)
            case {"type": "McpToolCall", "server": str(server), "tool": str(tool)}:
                use = Use(id=id, tool=f"mcp__{server}__{tool}", arguments=arguments_in(item.get("arguments")))
                result = Result(id=id, text=answer_in(item), is_error=has_failed)
            case _:
                return
        if self._open.pop(id, None) is None:
            yield use
        yield result


def tokens_in(usage: Json) -> Tokens:
    keys = ("input_tokens", "cached_input_tokens", "output_tokens")
    return Tokens(*(items.count_in(usage, key) for key in keys))


def _typed(message: Json, blocks: list[Any]) -> list[Any]:
    match message:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": list(kinds)}}:
            return [
                block for block, kind in zip(blocks, kinds, strict=False) if str(kind).startswith("user.")
            ]
    return [block for block in blocks if not _NOT_TYPED.match(items.text_of([block]))]


def _use(id: str, name: str, call: Json) -> Use:
    arguments = arguments_in(call.get("arguments", call.get("input")))
    if str(server := call.get("namespace")).startswith("mcp__"):
        return Use(id=id, tool=f"{str(server).removesuffix('__')}__{name}", arguments=arguments)
    if name == "apply_patch":
        paths = _PATCHED.findall(items.text_of(arguments.get("input")))
        return Use(id=id, tool=name, arguments={"file_path": ", ".join(paths), **arguments})
    words = arguments.get("cmd", arguments.get("command"))
    is_command = name in ("exec_command", "shell", "shell_command") and words is not None
    return Use(id=id, tool=name, arguments=arguments, command=_command(words) if is_command else None)


def arguments_in(given: Any) -> Json:
    """They are an object, JSON in a string, or free text."""
    if not isinstance(given, str):
        return given if isinstance(given, dict) else {}
    try:
        parsed = json.loads(given)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": given}


def _command(words: Any) -> str:
    match words:
        case [_, "-c" | "-lc", str(command)]:
            return command
    return shlex.join(map(str, words)) if isinstance(words, list) else str(words)


def answer_in(call: Json) -> str:
    match call:
        case {"error": {"message": content}} | {"result": {"content": content}}:
            return items.text_of(content)
    return ""


def _edits(changes: Json) -> Iterator[FileChange]:
    for path, change in changes.items():
        match change:
            case {"type": "add" | "delete" as kind, "content": str(content)}:
                yield items.whole_file(path, content, is_new=kind == "add")
            case {"unified_diff": str(diff)}:
                yield items.edit(path, diff.removesuffix("\n").split("\n"))
