"""Claude Code's lines, in its transcripts and in what `claude --print` streams."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from jumpseat.protocol.records import FileChange, Json, Tokens
from jumpseat.transcripts import items
from jumpseat.transcripts.items import Fault, Item, Prompt, Result, Use, Words

_EXIT = re.compile(r"Exit code (\d{1,3})(?:\n|\Z)")
_SLASH_COMMAND = re.compile(r"<command-(name|args)>([^<]*)</command-")
# The client writes these in the person's name.
_NOT_TYPED = ("<system-reminder>", "<task-notification>", "<local-command-", "<bash-", "<ide_")


def is_line(value: object) -> bool:
    match value:
        case {"type": str(), "sessionId": str()} | {"type": "summary", "leafUuid": str()}:
            return True
    return False


class ClaudeReader:
    name = "claude"

    def __init__(self) -> None:
        self._reply: object = None
        self._counted = Tokens()

    def read(self, line: Json) -> Iterator[Item]:
        match line:
            case {"type": "assistant", "isApiErrorMessage": True, "message": {"content": content}}:
                yield Fault(items.text_of(content))
            case {"type": "assistant", "message": {"content": list(blocks)} as reply}:
                yield from _reply(blocks)
                yield from self._usage(reply)
            case {"type": "user", "message": {"content": content}}:
                results = list(_results(content, line.get("toolUseResult")))
                yield from results or (_prompt(content) if _is_persons(line) else ())
            case {"attachment": {"type": "queued_command", "prompt": content} as queued}:
                yield from _prompt(content) if _is_persons(queued) else ()

    def _usage(self, reply: Json) -> Iterator[Tokens]:
        """A reply spans lines, each of which has its usage so far."""
        if not isinstance(usage := reply.get("usage"), dict):
            return
        cached = items.count_in(usage, "cache_read_input_tokens")
        fresh = items.count_in(usage, "input_tokens") + items.count_in(usage, "cache_creation_input_tokens")
        so_far = Tokens(input=fresh + cached, cached=cached, output=items.count_in(usage, "output_tokens"))
        if reply.get("id") != self._reply:
            self._reply, self._counted = reply.get("id"), so_far
            yield so_far
        elif so_far.output > self._counted.output:
            yield Tokens(output=so_far.output - self._counted.output)
            self._counted = so_far


def _reply(blocks: list[Any]) -> Iterator[Item]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                yield Words(text)
            case {"type": "thinking", "thinking": str(text)}:
                yield Words(text, is_thought=True)
            case {"type": "tool_use", "id": str(id), "name": "Bash", "input": {"command": str(command)}}:
                yield Use(id=id, tool="Bash", arguments=block["input"], command=command)
            case {"type": "tool_use", "id": str(id), "name": str(tool), "input": dict(arguments)}:
                yield Use(id=id, tool=tool, arguments=arguments)


def _is_persons(line: Json) -> bool:
    marks = ("isMeta", "isSidechain", "isCompactSummary", "parent_tool_use_id")
    return not any(map(line.get, marks)) and line.get("promptSource") != "system"


def _prompt(content: Any) -> Iterator[Prompt]:
    texts = [items.text_of([block]) for block in content] if isinstance(content, list) else [content]
    text = "\n".join(text for text in texts if isinstance(text, str) and not text.startswith(_NOT_TYPED))
    if text.startswith("<command-"):
        parts = dict(_SLASH_COMMAND.findall(text))
        text = f"{parts.get('name', '')} {parts.get('args', '')}".strip()
    yield Prompt(text)


def _results(content: Any, facts: Any) -> Iterator[Result]:
    for block in content if isinstance(content, list) else ():
        match block:
            case {"type": "tool_result", "tool_use_id": str(id)}:
                text, is_error = items.text_of(block.get("content")), bool(block.get("is_error"))
                if is_error and (ending := _EXIT.match(text)):
                    yield Result(id=id, text=text[ending.end() :], exit_code=int(ending[1]))
                else:
                    yield Result(id=id, text=text, is_error=is_error, edits=tuple(_edits(facts)))


def _edits(facts: Any) -> Iterator[FileChange]:
    match facts:
        case {"type": "create", "filePath": str(path), "content": str(content)}:
            yield items.whole_file(path, content, is_new=True)
        case {"filePath": str(path), "structuredPatch": [_, *_] as hunks}:
            yield items.edit(path, _hunk_lines(hunks))


def _hunk_lines(hunks: Any) -> Iterator[str]:
    for hunk in hunks:
        match hunk:
            case {"oldStart": int(old), "newStart": int(new), "lines": list(lines)}:
                yield f"@@ -{old},{hunk.get('oldLines')} +{new},{hunk.get('newLines')} @@"
                yield from map(str, lines)
