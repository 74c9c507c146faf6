"""Colours code, diffs and JSON in the theme's terminal colours, within bounds."""

from __future__ import annotations

import json

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound
from textual.content import Content, Span

from jumpseat.text import printable

MAX_SHOWN_CHARACTERS = 64_000
MAX_SHOWN_LINES = 2_000
# Lexers are regular expressions, and some take quadratic time on a long line.
MAX_COLOURED_LINE = 1_000

_TOKENS = {
    Token.Comment: "$text-muted",
    Token.Keyword: "ansi_magenta",
    Token.Keyword.Constant: "ansi_yellow",
    Token.Operator.Word: "ansi_magenta",
    Token.Literal.String: "ansi_green",
    Token.Literal.Number: "ansi_yellow",
    Token.Name.Builtin: "ansi_cyan",
    Token.Name.Attribute: "ansi_cyan",
    Token.Name.Variable: "ansi_cyan",
    Token.Name.Decorator: "ansi_cyan",
    Token.Name.Function: "ansi_blue",
    Token.Name.Class: "ansi_blue",
    Token.Name.Tag: "ansi_blue",
    Token.Generic.Heading: "bold",
    Token.Generic.Subheading: "ansi_cyan",
    Token.Generic.Inserted: "$success",
    Token.Generic.Deleted: "$error",
}


def code(text: str, language: str | None = None, path: str | None = None) -> Content:
    """`text` made printable and coloured by `language`, or by the kind of file at `path`."""
    kept = "\n".join(text[:MAX_SHOWN_CHARACTERS].split("\n")[:MAX_SHOWN_LINES])
    shown = printable(kept).expandtabs(4).removesuffix("\n")
    longest = max(map(len, shown.split("\n")))
    lexer = _lexer(language, path) if longest <= MAX_COLOURED_LINE else None
    spans = []
    for start, token, value in lexer.get_tokens_unprocessed(shown + "\n") if lexer else ():
        while token not in _TOKENS and token.parent is not None:
            token = token.parent
        if token in _TOKENS and start < len(shown):
            spans.append(Span(start, min(start + len(value), len(shown)), _TOKENS[token]))
    coloured = Content(shown, spans)
    if left_out := len(text) - len(kept):
        return Content.assemble(coloured, (f"\n… {left_out:,} more characters are not shown", "$warning"))
    return coloured


def as_json(value: object) -> Content:
    return code(json.dumps(value, indent=2, ensure_ascii=False, default=repr), "json")


def printable_json(value: object, indent: int | None = None) -> str:
    """JSON that is safe to show and to paste into a terminal."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return text if printable(text) == text else json.dumps(value, indent=indent)


def numbered(text: Content, first: int) -> Content:
    """`text` with each line's number before it."""
    lines = text.split("\n", allow_blank=True)
    width = len(str(first + len(lines) - 1))
    return Content("\n").join(
        Content.assemble((f"{number:>{width}}  ", "$text-muted"), line)
        for number, line in enumerate(lines, first)
    )


def _lexer(language: str | None, path: str | None) -> Lexer | None:
    try:
        if language:
            return get_lexer_by_name(language)
        return get_lexer_for_filename(path) if path else None
    except ClassNotFound:
        return None
