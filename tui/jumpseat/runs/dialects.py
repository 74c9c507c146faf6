"""Reads the JSON lines that Claude Code and Codex print while they take a turn."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jumpseat.protocol.records import Json
from jumpseat.transcripts import codex, items
from jumpseat.transcripts.claude import ClaudeReader
from jumpseat.transcripts.items import Fault, Item, Prompt, Result, Use, Words

_SESSION = re.compile(r"\w[\w.-]{0,127}")


class Verdict(NamedTuple):
    """`session` names the conversation, `answer` is the turn's final word, and `failure` why it has none."""

    kind: Literal["session", "answer", "failure", "denied"]
    text: str


class Dialect:
    def __init__(self, name: str) -> None:
        self._name, self._claude = name, ClaudeReader()

    def read(self, line: str) -> list[Item | Verdict]:
        """A line that is not of the dialect's making is plain text, and an unknown event is nothing."""
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            return [Words(line)] if line.strip() else []
        return list(self._of_claude(event) if self._name == "claude" else _of_codex(event))

    def _of_claude(self, event: Json) -> Iterator[Item | Verdict]:
        match event:
            case {"type": "result", "permission_denials": list(denials)}:
                for denial in denials:
                    match denial:
                        case {"tool_name": str(name), "tool_input": dict(arguments)}:
                            yield Verdict("denied", f"{name}: {Use('', name, arguments).subject}")
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(id)} if _SESSION.fullmatch(id):
                yield Verdict("session", id)
            case {"type": "system", "subtype": "api_retry"}:
                yield Fault(f"The model's API failed ({event.get('error')}); trying again.")
            case {"type": "assistant", "error": str()}:
                pass  # The result repeats it.
            case {"type": "result", "is_error": True}:
                why = event.get("result") or event.get("errors") or event.get("subtype")
                yield Verdict("failure", str(why))
            case {"type": "result", "result": str(text)}:
                yield Verdict("answer", text)
            case _:
                yield from (item for item in self._claude.read(event) if not isinstance(item, Prompt))


def _of_codex(event: Json) -> Iterator[Item | Verdict]:
    match event:
        case {"type": "thread.started", "thread_id": str(id)} if _SESSION.fullmatch(id):
            yield Verdict("session", id)
        case {"type": "item.started", "item": {"id": str(id)} as item}:
            yield from _codex_started(id, item)
        case {"type": "item.completed", "item": {"id": str(id)} as item}:
            yield from _codex_completed(id, item)
        case {"type": "turn.completed", "usage": dict(usage)}:
            yield codex.tokens_in(usage)
        case {"type": "turn.failed", "error": {"message": str(text)}}:
            yield Verdict("failure", text)
        case {"type": "error", "message": str(text)}:
            yield Fault(text)


def _codex_started(id: str, item: Json) -> Iterator[Use]:
    match item:
        case {"type": "command_execution", "command": str(command)}:
            yield Use(id=id, tool="shell", arguments={}, command=command)
        case {"type": "mcp_tool_call", "tool": str(name)}:
            yield Use(id=id, tool=name, arguments=codex.arguments_in(item.get("arguments")))


def _codex_completed(id: str, item: Json) -> Iterator[Item | Verdict]:
    has_failed = item.get("status") == "failed"
    match item:
        case {"type": "agent_message", "text": str(text)}:
            yield from (Words(text), Verdict("answer", text))
        case {"type": "reasoning", "text": str(text)}:
            yield Words(text, is_thought=True)
        case {"type": "command_execution", "aggregated_output": str(text)}:
            yield Result(id=id, text=text, exit_code=items.status_of(item.get("exit_code")))
        case {"type": "mcp_tool_call"}:
            yield Result(id=id, text=codex.answer_in(item), is_error=has_failed)
        case {"type": "error", "message": str(text)}:
            yield Fault(text)
        case {"type": "file_change", "changes": list(changes)}:
            done = (f"{each.get('kind')} {each.get('path')}" for each in changes if isinstance(each, dict))
            yield Use(id=id, tool="patch", arguments={"description": ", ".join(done)})
            yield Result(id=id, text="", is_error=has_failed)
        case {"type": "web_search", "query": str(query)}:
            yield from (Use(id=id, tool="web search", arguments={"query": query}), Result(id=id, text=""))
