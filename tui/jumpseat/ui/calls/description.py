"""Describes what a call did in the form that a person wants: a command's output, a diff, a file, a link."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from textual.content import Content

from jumpseat.protocol.blocks import is_plain_text, spells_out, texts_of
from jumpseat.protocol.endings import ending_words
from jumpseat.protocol.entries import WORDS
from jumpseat.protocol.failures import went_wrong
from jumpseat.protocol.records import UNFINISHED, CallDetail, ChangeSet, Json, Mark, PageEffect
from jumpseat.text import human_count, human_duration, one_line, printable, without_colours
from jumpseat.ui.calls.server_lines import server_lines
from jumpseat.ui.changes import diffs
from jumpseat.ui.highlight import MAX_SHOWN_CHARACTERS, as_json, code, numbered
from jumpseat.ui.marks import clock, sign_of
from jumpseat.ui.messages import claim, message_text

MAX_PICTURES = 4
MAX_LIVE_LINES = 400
MAX_EFFECTS = 20  # of each section
_EFFECTS = {
    "Console errors": ("console_error",),
    "Failed requests": ("failed_request",),
    "In the browser": ("navigation", "dialog", "tab", "download"),
}
# What explains a failure comes first, and what the head has already summed up comes last.
_FAILURES_ORDER = {"Command": -4, "Error": -3, "From the server": -2, "Errors": -1, "Arguments": 1}


class CallPicture(NamedTuple):
    label: str
    blob: str
    mark: Mark | None
    text: str | None = None  # a blob


class Description(NamedTuple):
    """`head` goes above the pictures and `body` below. `text` is what a person would copy."""

    head: Content
    body: Content = Content()
    pictures: tuple[CallPicture, ...] = ()
    link: str | None = None
    text: str = ""
    leads_with_cause: bool = False  # of a failure, so its start matters more than its end


def describe(detail: CallDetail, changes: Sequence[ChangeSet] = ()) -> Description:
    if detail.entry.kind == "message":
        return _describe_message(detail)
    result = _fields(detail)
    if detail.effects:
        result = {key: value for key, value in result.items() if key != "effects"} or result
    url = result.get("url")
    link = url if isinstance(url, str) and re.fullmatch(r"https?://[!-~]+", url) else None
    sections = [(title, body) for title, body in _sections(detail, result) if body]
    has_own_diff = "diff" in result and sum(len(found.files) for found in changes) == 1
    if not has_own_diff and (shown := diffs.diffs(changes)):
        sections.append(("Diffs", shown))
    if detail.lines:
        sections.append(("From the server", server_lines(detail.lines)))
    if has_failed := went_wrong(detail.entry):
        sections.sort(key=lambda section: _FAILURES_ORDER.get(section[0], 0))
    body = Content("\n\n").join(titled(*section) for section in sections)
    # Above the pictures, which fill a small pane.
    head = Content("\n\n").join([_head(detail), *_changed(detail, changes), *_effects(detail.effects)])
    return Description(
        head=head,
        body=body,
        pictures=_pictures(detail),
        link=link,
        text=link or _text(detail, result),
        leads_with_cause=has_failed and bool(detail.entry.error or result.get("stderr")),
    )


def _describe_message(detail: CallDetail) -> Description:
    entry = detail.entry
    verb = (
        "used its own tool" if entry.message_kind == "tool_use" else WORDS.get(entry.message_kind, "reported")
    )
    facts = f" at {clock(entry.time)}."
    if used := entry.tokens:
        facts += f" Tokens for it: {used.words}, {human_count(used.cached)} from the cache."
    if entry.role == "agent":
        facts += " Jumpseat has only its word for this."
    head = Content.assemble((f"{one_line(entry.actor, 40)} {verb}", "bold"), (facts, "$text-muted"))
    parts = [message_text(message, in_full=True) for message in detail.messages]
    body = Content("\n").join(parts or [Content(one_line(entry.summary, 500))])
    return Description(head=head, body=body, text=printable("\n".join(m.text for m in detail.messages)))


def describe_as_json(detail: CallDetail, changes: Sequence[ChangeSet] = ()) -> Description:
    whole = {"arguments": detail.arguments, "result": msgspec.to_builtins(detail.result)}
    if detail.effects:
        whole["effects"] = msgspec.to_builtins(detail.effects)
    if detail.lines:
        whole["server_output"] = msgspec.to_builtins(detail.lines)
    if detail.messages:
        whole = {"messages": msgspec.to_builtins(detail.messages)}
    if changes:
        whole["changes"] = msgspec.to_builtins([file for found in changes for file in found.files])
    text = printable(json.dumps(whole, indent=2, ensure_ascii=False))
    return Description(head=_head(detail), body=as_json(whole), text=text)


def _text(detail: CallDetail, result: Json) -> str:
    """Printable, since a clipboard is pasted into terminals."""
    fields = (_string(result, key) for key in ("diff", "content", "stdout", "output"))
    return printable(next(filter(None, [*fields, detail.output, *_texts(detail)]), ""))


def _is_command(detail: CallDetail) -> bool:
    entry = detail.entry
    is_in_shell = entry.acts_on.kind == "shell" and entry.own_name != "compute_shell"  # or in a transcript
    is_exec = entry.own_name in ("compute_exec", "computer_exec")
    return (is_in_shell or is_exec) and "command" in detail.arguments


def _head(detail: CallDetail) -> Content:
    entry, status = detail.entry, _fields(detail).get("exit_code")
    sign, style = sign_of(entry)
    facts = [f"by {entry.actor}", f"on {entry.computer}" if entry.computer else "", f"at {clock(entry.time)}"]
    if entry.duration_ms is not None:
        facts.insert(0, f"in {human_duration(entry.duration_ms / 1000)}")
    return Content.assemble(
        (f"{sign} {ending_words(entry) or entry.outcome} ", f"bold {style}"),
        (one_line(" ".join(filter(None, facts))), "$text-muted"),
        (one_line(f"  exit status {status}"), "$error") if status and not entry.exit_code else "",
        Content("\n") + claim(entry) if entry.why else "",
        # A command is shown whole below.
        "\n" + one_line(entry.summary, 2000) if entry.summary and not _is_command(detail) else "",
        ("\n" + printable(entry.error[:4000]), "$error")
        if entry.error and not _is_long_error(detail)
        else "",
    )


def _is_long_error(detail: CallDetail) -> bool:
    """The log has it on one line, so it is shown below as it came."""
    texts = _texts(detail)
    return bool(detail.entry.error and texts) and "\n" in texts[0].strip()


def titled(title: str, body: Content) -> Content:
    return Content.assemble((title, "bold $text-muted"), "\n", body)


def _changed(detail: CallDetail, changes: Sequence[ChangeSet]) -> Iterator[Content]:
    if listed := diffs.listing(changes):
        entry = detail.entry
        is_shared = entry.changed is not None and entry.changed.is_shared
        title = f"Changed by {entry.id}" + ", or by what ran at the same time" * is_shared
        yield titled(one_line(title), listed)


def _effects(effects: Sequence[PageEffect]) -> Iterator[Content]:
    for title, kinds in _EFFECTS.items():
        counts = Counter(effect for effect in effects if effect.kind in kinds)
        lines = [_effect(effect, count) for effect, count in islice(counts.items(), MAX_EFFECTS)]
        if len(counts) > len(lines):
            lines.append(Content.styled(f"… {len(counts) - len(lines):,} more", "$warning"))
        if lines:
            yield titled(title, Content("\n").join(lines))


def _effect(effect: PageEffect, count: int) -> Content:
    is_fault = effect.kind in ("console_error", "failed_request")
    return Content.assemble(
        ("✗ ", "$error") if is_fault else (f"{effect.kind}  ", "$primary"),
        one_line(effect.text, 500),
        (f"  {one_line(effect.detail)}" if effect.detail else "", "$text-muted"),
        (f"  {count} times" if count > 1 else "", "$warning"),
    )


def _pictures(detail: CallDetail) -> tuple[CallPicture, ...]:
    labels = sorted(detail.pictures, key=lambda label: label != "before")
    marked = "before" if "before" in labels else "after"
    found = []
    for label in labels:
        mark = detail.mark if label == marked else None
        found.append(
            CallPicture(label=label, blob=detail.pictures[label], mark=mark, text=detail.texts.get(label))
        )
    if "after" not in labels and detail.result:
        images = (block.get("blob") for block in detail.result.content if block.get("type") == "image")
        for blob in images:
            if isinstance(blob, str) and blob not in detail.pictures.values():
                found.append(CallPicture(label="picture", blob=blob, mark=None))
    return tuple(found[:MAX_PICTURES])


def _texts(detail: CallDetail) -> list[str]:
    return texts_of(detail.result) if detail.result else []


def _fields(detail: CallDetail) -> Json:
    if detail.result is None or detail.result.is_error:
        return {}
    return detail.result.structured or {}


def _string(table: Json, key: str) -> str:
    value = table.get(key)
    return value if isinstance(value, str) else ""


def _output(text: str) -> Content:
    return code(without_colours(text))


def _sections(detail: CallDetail, result: Json) -> Iterator[tuple[str, Content]]:
    arguments = {
        key: value for key, value in detail.arguments.items() if key != "why" or not detail.entry.why
    }
    tool = detail.entry.own_name.partition("_")[2] if detail.entry.own_name.startswith("comput") else ""
    path = _string(arguments, "path")
    described = bool(result)
    if _is_command(detail):
        yield "Command", code(_string(arguments, "command"), "bash")
    elif tool == "edit" and not result:
        yield "Looked for", code(_string(arguments, "old_string"), path=path)
        yield "To replace with", code(_string(arguments, "new_string"), path=path)
    elif tool == "write_file":
        yield one_line(path), numbered(code(_string(arguments, "content"), path=path), 1)
    elif arguments and not (result and tool in ("edit", "read_file")) and not detail.pictures:
        yield "Arguments", _listing(arguments)

    if detail.entry.outcome in UNFINISHED:
        tail = detail.output[-MAX_SHOWN_CHARACTERS:].split("\n")[-MAX_LIVE_LINES:]
        yield "Output so far", _output("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in tail))
    elif detail.entry.kind == "command":
        yield "Output", _output(detail.output)
    elif (tool == "exec" or _is_command(detail)) and "stdout" in result:
        cause = "" if result.get("cause", "ok") == "ok" else f" ({result['cause']})"
        exit_code = result.get("exit_code")
        status = one_line(f"{'unknown' if exit_code is None else exit_code}{cause}")
        is_good = exit_code == 0 and not detail.entry.ending
        yield "Output", _output(_string(result, "stdout"))
        yield "Errors", _output(_string(result, "stderr"))
        yield "Exit status", Content.styled(status, "$success" if is_good else "$error")
    elif tool == "edit" and "diff" in result:
        yield one_line(f"Diff ({result.get('strategy')} match)"), code(_string(result, "diff"), "diff")
    elif tool == "read_file" and "content" in result:
        first = result.get("start_line")
        text = code(_string(result, "content"), path=path)
        yield one_line(path), numbered(text, first if isinstance(first, int) else 1)
    elif tool in ("shell", "grep", "run_status") and "output" in result:
        yield "Result", _listing({key: value for key, value in result.items() if key != "output"})
        yield "Output", _output(_string(result, "output"))
    elif result:
        yield "Result", _listing(result)
    else:
        described = False
    yield from _rest(detail, described)


def _rest(detail: CallDetail, described: bool) -> Iterator[tuple[str, Content]]:
    """The text blocks that no section has shown: a forwarded tool's answer, and notices."""
    texts = _texts(detail)
    if detail.result and detail.result.is_error:
        if _is_long_error(detail):
            yield "Error", code(texts[0]).stylize("$error")
        elif texts and texts[0] != detail.entry.error:
            yield "The agent read", code(texts[0])
    elif texts and not described:
        yield "Result", code(texts[0])
    elif (
        texts and not detail.entry.own_name.startswith("comput") and not spells_out(texts[0], _fields(detail))
    ):
        yield "As text", code(texts[0])
    yield "Sent with it", code("\n".join(texts[1:]))


def _listing(table: Json) -> Content:
    """An object's fields, one a line, without JSON's punctuation."""
    shown = list(table.items())[:100]
    width = min(24, max((len(key) for key, _ in shown), default=0))
    lines = [Content.assemble((f"{one_line(key, 64):<{width}}  ", "$primary"), _value(v)) for key, v in shown]
    if len(table) > len(shown):
        lines.append(Content.styled(f"… {len(table) - len(shown):,} more fields", "$warning"))
    return Content("\n").join(lines)


def _value(value: Any) -> Content:
    if is_plain_text(value):
        return Content("\n") + code(value) if "\n" in value.rstrip("\n") else Content(one_line(value, 4000))
    short = json.dumps(value, ensure_ascii=False, default=repr)
    return code(short, "json") if len(short) <= 60 else as_json(value)
