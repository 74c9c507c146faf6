"""A call as it is compared: its tool, arguments, result and files as text, without ids, times or prefixes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal.compare import ids
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.protocol.blocks import as_lines, spells_out, texts_of
from jumpseat.protocol.records import CallDetail, Json, LogEntry, ToolResult
from jumpseat.terminal.plain import plain_text
from jumpseat.text import one_line, without_middle

MAX_TEXT = 100_000  # characters that are kept of each text. The rest is compared by its hash.
_UNENDED = ("running", "held", "cancelled", "interrupted")
# They quote files, in which a time is content.
_QUOTING = ("compute_read_file", "compute_write_file", "compute_edit", "compute_grep", "compute_view")
_ABOUT_THE_SETUP = ("compute_target", "toolbox")  # What they list depends on what else is there.
_SET_ASIDE = re.compile(r"notices|effects|others_since_frame|opened_by|pid")
_TIME_KEY = re.compile(
    r"(?:^|_)(?:duration|elapsed|took|time|timestamp)(?:_[mn]?s|_seconds|Ms)?$|_at$|[a-z]At$"
)
_TIME = re.compile(
    r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z| ?[-+]\d\d:?\d\d)?"
    r"|\b(?:[A-Z][a-z]{2},? )?(?:[A-Z][a-z]{2} +\d\d?|\d\d? [A-Z][a-z]{2} \d{4}) \d\d:\d\d(?::\d\d)?"
    r"|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?"
    r"|\b(?:\d+m)?\d+\.\d+ ?(?:[mµn]?s|secs?|seconds)\b|\b\d+ ?ms\b"
)
_FRAME = re.compile(r"\b(Frame|frame|took|of) f\d+\b")
_SHELL = re.compile(r"\bsh-\d+\b")


class Form(NamedTuple):
    number: int  # among its session's calls, from 1
    entry: LogEntry
    tool: str
    arguments: str
    result: str
    changes: tuple[str, ...]  # one for each file
    effects: tuple[str, ...]
    is_tracked: bool
    # For a call that takes a shell's unread output. `status` is its result without that.
    shell: str = ""
    output: str = ""
    exit_code: int | None = None
    status: str = ""

    @property
    def files(self) -> str:
        return "\n".join(self.changes)

    def with_effects(self) -> Form:
        return self._replace(result="\n".join([self.result, *self.effects]))


def is_tool_call(entry: LogEntry) -> bool:
    """A held host is logged as a call too."""
    return entry.kind == "call" and (entry.actor, entry.tool) != ("proxy", "network")


class Renaming:
    """Gives the second session's computers the first's names and prefixes. It is applied to both."""

    def __init__(self, left: Recording, right: Recording, computers: Mapping[str, str]) -> None:
        self.computers = computers
        self._words = {new: old for new, old in computers.items() if new != old}
        self._prefixes = {}
        for name, info in right.infos.items():
            old = left.infos.get(computers.get(name, name))
            if old is not None and info.prefix and old.prefix != info.prefix:
                self._prefixes[info.prefix] = old.prefix
        choices = [rf"{re.escape(prefix)}(?=\w|\*)" for prefix in self._prefixes]
        choices += [rf"{re.escape(name)}(?![\w-])" for name in self._words]
        self._pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(choices)})") if choices else None

    def __call__(self, text: str) -> str:
        if self._pattern is None:
            return text
        return self._pattern.sub(
            lambda found: self._prefixes.get(found[0], self._words.get(found[0], "")), text
        )


class Forms:
    """Makes one session's, in order, since an id is known from the result that gave it out."""

    def __init__(self, recording: Recording, renaming: Renaming, ignore: Sequence[str]) -> None:
        self._recording, self._renamed = recording, renaming
        self._ignored = patterns(ignore)
        self._ids: dict[str, str] = {}
        self._shells: dict[str, str] = {}
        calls = [id for id, entry in recording.log.items() if is_tool_call(entry)]
        self._numbers = {id: number for number, id in enumerate(calls, 1)}
        tags = {re.escape(id[:3]) for id in calls if re.fullmatch(r"[a-z]{3}-\d+", id)}
        self._call = re.compile(rf"\b(?:{'|'.join(tags) or '(?!)'})-\d+\b")

    def of(self, entries: Iterable[LogEntry]) -> list[Form]:
        return [self._form(self._recording.call(entry.id)) for entry in entries]

    def from_outside(self) -> set[str]:
        """The changes that were found between calls."""
        return set(self._changes(event.blob for event in self._recording.changes if not event.calls))

    def _form(self, detail: CallDetail) -> Form:
        entry = detail.entry
        is_built_in = entry.own_name.startswith(("compute", "agentenv_"))
        # A bare tool's `target` says what a prefix would, and a reason is only for the person.
        unsaid = {"why"} if entry.why or is_built_in else set()
        unsaid |= {"target"} if is_built_in and entry.computer and entry.tool == entry.own_name else set()
        given = {k: v for k, v in detail.arguments.items() if k not in unsaid and v is not None}
        arguments = self._plain(as_lines(ids.replaced(given, self._ids), sort_keys=True))
        if detail.result is not None:
            self._learn(detail.result, str(detail.arguments))
        info = self._recording.infos.get(entry.computer or "")
        where = f" on {self._renamed.computers.get(entry.computer, entry.computer)}" if entry.computer else ""
        form = Form(
            number=self._numbers[entry.id],
            entry=entry,
            tool=(entry.own_name or self._renamed(entry.tool)) + where,
            arguments=arguments,
            result=self._result(entry, detail.result),
            changes=self._changes(detail.changes),
            effects=self._effects(detail),
            is_tracked=bool(detail.changes or (info and info.tracking)),
        )
        return self._with_shell(form, detail)

    def _effects(self, detail: CallDetail) -> tuple[str, ...]:
        """A browser that has just started may not report where `open_url` went, which its result says too."""
        is_opening = detail.arguments.get("action") == "open_url"
        effects = [each for each in detail.effects if not (is_opening and each.kind == "navigation")]
        return tuple(self._plain(_without_chance(f"{each.kind}: {each.text}")) for each in effects)

    def _with_shell(self, form: Form, detail: CallDetail) -> Form:
        entry, fields = detail.entry, (detail.result and detail.result.structured) or {}
        is_unread = detail.arguments.get("op") != "peek" and detail.arguments.get("format") != "screen"
        if entry.own_name != "compute_shell" or not isinstance(fields.get("output"), str) or not is_unread:
            return form
        rest = {key: value for key, value in fields.items() if key not in ("output", "command_exit_code")}
        return form._replace(
            shell=self._plain(str(fields.get("session_id"))),
            output=self._plain(_without_chance(plain_text(fields["output"])), may_cut=False),
            exit_code=fields.get("command_exit_code"),
            status=self._result(entry, ToolResult(structured=rest)),
        )

    def _learn(self, result: ToolResult, arguments: str) -> None:
        for place, id in ids.given_out(result).items():
            is_control = not place.startswith("/") and "#" not in place
            if id not in self._ids and not _SHELL.fullmatch(id) and (is_control or id not in arguments):
                self._ids[id] = f"<{place}>" if is_control else "<id>"

    def _result(self, entry: LogEntry, result: ToolResult | None) -> str:
        if entry.outcome in _UNENDED:
            return "(it did not end by itself)"
        if entry.outcome == "ok" and (
            entry.acts_on.kind == "operation" or entry.own_name in _ABOUT_THE_SETUP
        ):
            return "ok"  # An operation's own call has its result.
        if result is None:
            return self._plain(f"{entry.outcome} {entry.error or ''}")
        data, texts = ids.data_of(result), texts_of(result)
        if isinstance(notices := (result.structured or {}).get("notices"), list):
            texts = [text for text in texts if text not in notices]
        if data is not None and (entry.own_name.startswith("comput") or entry.outcome == "refused"):
            texts = []
        elif entry.own_name.startswith("comput"):
            texts = texts[:1]  # The others are notices.
        elif texts and ((result.structured is None and data is not None) or spells_out(texts[0], data)):
            del texts[0]
        is_quoting = entry.own_name in _QUOTING
        kept = _without_times(ids.replaced(data, self._ids), entry)
        fields = [] if kept is None else [as_lines(kept, sort_keys=True)]
        pictures = ["[a picture]" for block in result.content if block.get("type") == "image"]
        text = "\n".join([*[entry.outcome] * (entry.outcome != "ok"), *fields, *texts, *pictures])
        text = _FRAME.sub(r"\1 <id>", ids.REF.sub(r"[<id>]\2", text))
        return self._plain(text if is_quoting else _without_chance(text))

    def _changes(self, blobs: Iterable[str]) -> tuple[str, ...]:
        texts = (
            f"{f.change} {f.path} {f.note}".rstrip() + f"\n{f.diff}".rstrip("\n")
            for f in sets.files_in(self._recording.folder, blobs)
            if not f.is_in_git
        )
        return tuple(sorted(map(self._plain, texts)))

    def _plain(self, text: str, *, may_cut: bool = True) -> str:
        text = _SHELL.sub(self._shell, self._call.sub("<id>", ids.LINK.sub("<link>", self._renamed(text))))
        for pattern in self._ignored:
            text = pattern.sub("<ignored>", text)
        if len(text) <= MAX_TEXT or not may_cut:
            return text
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
        return f"{without_middle(text, MAX_TEXT)}\n[the whole has the hash {digest}]"

    def _shell(self, found: re.Match[str]) -> str:
        if found[0] not in self._recording.shells:
            return found[0]
        return self._shells.setdefault(found[0], f"<shell {len(self._shells) + 1}>")


def patterns(texts: Sequence[str]) -> list[re.Pattern[str]]:
    compiled = []
    for text in texts:
        try:
            compiled.append(re.compile(text, re.MULTILINE))
        except (re.error, ValueError, OverflowError, RecursionError) as error:
            message = f"{one_line(text, 80)!r} is not a regular expression: {getattr(error, 'msg', error)}."
            hint = "Put \\ before a special character."
            raise JumpseatError("invalid_argument", message, hint=hint) from None
    return compiled


def _without_chance(text: str) -> str:
    return _TIME.sub("<time>", ids.PORT.sub("<id>", ids.UUID.sub("<id>", ids.LINK.sub("<link>", text))))


def _without_times(data: Any, entry: LogEntry, depth: int = 0) -> Any:
    if isinstance(data, list) and depth < 32:
        return [_without_times(item, entry, depth + 1) for item in data]
    if not isinstance(data, dict) or depth >= 32:
        return data
    kept: Json = {}
    for key, value in data.items():
        if key == "output" and entry.own_name == "compute_shell" and isinstance(value, str):
            kept[key] = plain_text(value)
        elif not _SET_ASIDE.fullmatch(key) and not _TIME_KEY.search(key):
            kept[key] = _without_times(value, entry, depth + 1)
    return kept
