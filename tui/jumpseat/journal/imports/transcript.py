"""Imports a transcript of Claude Code or Codex: its words as messages, and its tools' uses as calls."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from jumpseat.journal import casts
from jumpseat.journal.builder import Builder
from jumpseat.journal.imports.values import JsonValues, modified, refusal
from jumpseat.protocol import events as ev
from jumpseat.protocol.entries import in_brief
from jumpseat.protocol.records import ComputerInfo, FileChange, Json, ShellInfo, Subject, Tokens, ToolResult
from jumpseat.text import one_line, printable, without_colours, without_middle
from jumpseat.transcripts import claude, codex, items
from jumpseat.transcripts.items import Item, Result, Script, Use
from jumpseat.transcripts.messages import Messages, time_of

SHELL = "sh-1"
MAX_SHOWN = 200_000  # characters of a command's output in the terminal, and of a file's diff
_SIZE = (120, 40)
Reader = claude.ClaudeReader | codex.CodexReader


class _Call(NamedTuple):
    id: str
    time: float
    is_command: bool


def reader_for(first: list[Any]) -> Reader | None:
    if any(map(codex.is_line, first)):
        return codex.CodexReader()
    return claude.ClaudeReader() if any(map(claude.is_line, first)) else None


def convert(reader: Reader, values: Iterable[Any], source: JsonValues, builder: Builder, path: Path) -> None:
    importer = _Importer(reader.name, builder, path)
    for line in values:
        if not isinstance(line, dict):
            source.skip("is not a line of a transcript")
            continue
        try:
            for item in reader.read(line):
                importer.add(item, time_of(line))
        except (RecursionError, OverflowError):
            source.skip("is nested too deeply or holds an absurd number")
    if not importer.time:
        hint = "It may be empty, or from a version of the client that Jumpseat does not know."
        raise refusal("it is a transcript with no prompt, reply or call", hint)
    importer.end()


class _Importer:
    """The client's machine is a computer of the client's name, whose one shell shows all its commands."""

    def __init__(self, name: str, builder: Builder, path: Path) -> None:
        self._name, self._builder, self._path = name, builder, path
        self._messages = Messages(name)
        self._shell: ShellInfo | None = None
        self._open: dict[str, _Call] = {}
        self._count = 0
        self._prompt = ""
        self.time = 0.0

    def add(self, item: Item, time: float | None) -> None:
        if not self.time:
            self.time = time or modified(self._path)
            info = ComputerInfo(
                name=self._name, kind="mcp", prefix=self._name, label="transcript", status="ready"
            )
            self._emit(ev.SessionStarted(self._path.name))
            self._emit(ev.ComputerChanged(info))
        self.time = max(self.time, time or 0)
        if isinstance(item, Tokens):
            self._emit(ev.TokensUsed(id=self._prompt, tokens=item, computer=self._name))
        elif isinstance(item, Use):
            self._start(item)
        elif isinstance(item, Result):
            self._finish(item)
        elif not isinstance(item, Script) and (message := self._messages.of(item, self.time)):
            self._prompt = message.id if message.kind == "prompt" else self._prompt
            self._emit(ev.Said(replace(message, actor=message.actor or self._name, computer=self._name)))

    def end(self) -> None:
        if self._shell is not None:
            self._emit(ev.ShellChanged(replace(self._shell, status="closed")))

    def _emit(self, event: ev.AnyEvent) -> None:
        self._builder.event(event, self.time)

    def _start(self, use: Use) -> None:
        self._count += 1
        call = _Call(id=f"c-{self._count}", time=self.time, is_command=use.command is not None)
        self._open[use.id] = call
        if call.is_command:
            self._open_shell()
        given = {key: value for key, value in use.arguments.items() if not (call.is_command and key == "cmd")}
        own_name = one_line(use.tool.rpartition("__")[2], 128)
        started = ev.CallStarted(
            id=call.id,
            computer=self._name,
            tool=one_line(use.tool.removeprefix("mcp__"), 128),
            own_name=own_name,
            actor=self._name,
            role="agent",
            summary=one_line(use.subject),
            arguments=given | {"command": use.command} if call.is_command else given,
            acts_on=Subject(kind="shell", id=SHELL) if call.is_command else Subject(),
        )
        self._emit(started)
        if reason := self._messages.reason:
            self._emit(ev.CallExplained(call.id, self._name, why=reason.why, led_by=reason.led_by))
        if use.command is not None:
            self._print(f"$ {use.command}", style="1")

    def _finish(self, result: Result) -> None:
        if (call := self._open.pop(result.id, None)) is None:
            return
        structured = _object_in(result.text)
        if call.is_command and not result.is_error:
            structured = {"stdout": result.text, "exit_code": result.exit_code or 0}
        if call.is_command:
            self._print(result.text)
            self._print(f"[exit {result.exit_code}]" if result.exit_code else "", style="31")
        if result.edits:
            self._builder.changes(call.id, self._name, tuple(map(_fitted, result.edits)), self.time)
        status = items.status_of((structured or {}).get("exit_code")) or result.exit_code
        finished = ev.CallFinished(
            id=call.id,
            outcome="error" if result.is_error else "ok",
            duration_ms=round((self.time - call.time) * 1000, 3),
            error=in_brief(result.text or "The call failed.") if result.is_error else None,
            result=ToolResult([{"type": "text", "text": result.text}], structured, result.is_error),
            exit_code=status or None,
        )
        self._emit(finished)

    def _open_shell(self) -> None:
        if self._shell is None:
            self._shell = ShellInfo(SHELL, self._name, "commands", self._name, *_SIZE)
            self._emit(ev.ShellChanged(self._shell))
            own = casts.Own(time=self.time, scrollback=casts.DEFAULT_SCROLLBACK)
            self._builder.begin(SHELL, _SIZE, self._shell.title, own)

    def _print(self, text: str, style: str = "0") -> None:
        if text := printable(without_colours(without_middle(text, MAX_SHOWN))).rstrip("\n"):
            lines = text.replace("\n", "\r\n")
            self._builder.output(SHELL, round(self.time * 1e6), "o", f"\x1b[{style}m{lines}\x1b[0m\r\n")


def _fitted(file: FileChange) -> FileChange:
    diff = file.diff
    if len(diff) > MAX_SHOWN:
        diff, file = diff[: diff.rfind("\n", 0, MAX_SHOWN) + 1], replace(file, note="the diff is cut")
    return replace(file, path=printable(file.path), diff=diff)


def _object_in(text: str) -> Json | None:
    """An MCP tool's structured result, which a client keeps as text."""
    with contextlib.suppress(ValueError, RecursionError):
        if text.startswith("{"):
            found: Json = json.loads(text, parse_constant=lambda _: None)
            return found
    return None
