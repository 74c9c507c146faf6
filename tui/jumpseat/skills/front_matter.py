"""Reads the name and description in a skill's front matter, which is YAML or nearly so."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

import yaml

from jumpseat.errors import JumpseatError
from jumpseat.text import printable

MAX_CHARACTERS = 64 * 1024
MAX_DEPTH = 20
MAX_ALIASES = 32
_STANDARD_TAG = "tag:yaml.org,2002:"
_BLOCK_HEADER = re.compile(r"\A\s*[>|][+\d-]*[ \t]*\n")


class Fields(NamedTuple):
    """Each is one line, and empty if it is not given."""

    name: str
    description: str


class _Composer(yaml.SafeLoader):
    """Only ever makes nodes, so no object is built, no alias is expanded, and `name: 1.10` stays text."""

    _depth = _aliases = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        self._aliases += self.check_event(yaml.AliasEvent)
        if self._depth > MAX_DEPTH:
            raise _too_much(f"is nested more than {MAX_DEPTH} deep")
        if self._aliases > MAX_ALIASES:
            raise _too_much(f"has more than {MAX_ALIASES} aliases")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _too_much(what: str) -> JumpseatError:
    hint = "It needs only a name and a description; move the rest below it."
    return JumpseatError("limit_exceeded", f"The front matter {what}.", hint=hint)


@functools.lru_cache(maxsize=1024)  # Every skill is read again at each look.
def read_fields(head: str) -> Fields:
    if len(head) > MAX_CHARACTERS:
        raise _too_much(f"has more than {MAX_CHARACTERS} characters")
    texts = _texts(head)
    name, description = (
        _as_line(texts[key] if key in texts else _alone(head, key)) for key in Fields._fields
    )
    return Fields(name=name, description=description)


def _texts(source: str) -> dict[str, str]:
    """The top-level values that YAML reads as text. There are none if it is not YAML."""
    try:
        root = yaml.compose(source, _Composer)
    except (yaml.YAMLError, ValueError, OverflowError):  # The last two are for an escape past U+10FFFF.
        return {}
    return {
        key.value: "" if value.tag == f"{_STANDARD_TAG}null" else value.value
        for key, value in (root.value if isinstance(root, yaml.MappingNode) else ())
        if _is_text(key) and _is_text(value)
    }


def _is_text(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.tag.startswith(_STANDARD_TAG)


def _alone(head: str, key: str) -> str:
    """One entry, whatever is wrong with the others. Where YAML gives no text, it is taken as written."""
    entry = re.search(rf"""^(["']?){key}\1[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)""", head, re.MULTILINE)
    if entry is None:
        return ""
    if (text := _texts(entry[0]).get(key)) is not None:
        return text
    written = _BLOCK_HEADER.sub("", entry[2]).strip()
    is_quoted = len(written) > 1 and written[0] == written[-1] and written[0] in "\"'"
    return written[1:-1] if is_quoted else written


def _as_line(text: str) -> str:
    # JSON writes an emoji as two escapes, which YAML leaves as two halves.
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return printable(" ".join(whole.split()))
