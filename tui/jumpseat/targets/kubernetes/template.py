"""Reads a `--pod-template`, and lays it over a pod."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import yaml

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.text import decoded, human_size, one_line

MAX_BYTES = 64 * 1024
# With its aliases spelt out.
MAX_VALUES = 20_000
MAX_TEXT = 1_000_000
_SHAPE = "Write a Pod, or a part of one, as in `spec: {runtimeClassName: gvisor}`."
# What tells the items of a list apart, where that is not "name".
_KEYS = {"volumeMounts": "mountPath"}


def read(path: str) -> Json:
    """Its "metadata" and "spec". This blocks."""

    def fault(what: str, hint: str = _SHAPE) -> JumpseatError:
        return JumpseatError("invalid_argument", f"The pod template {path} {what}.", hint=hint)

    try:
        if not Path(path).is_file():
            raise fault("is not a file", "Give the path of one, or --unset pod-template.")
        if Path(path).stat().st_size > MAX_BYTES:
            raise fault(f"is larger than {human_size(MAX_BYTES)}")
        with open(path, "rb") as file:
            documents = _documents(decoded(file).read())
        if _is_too_large(documents):
            raise fault(f"has more than {MAX_VALUES:,} values, or {human_size(MAX_TEXT)} of text")
        # A date is text to Kubernetes.
        documents = json.loads(
            json.dumps(documents, default=str, allow_nan=False, ensure_ascii=False).encode()
        )
    except OSError as error:
        raise fault(f"cannot be read: {error.strerror}", "Make it readable.") from None
    except UnicodeError:
        raise fault("is not text in UTF-8 or UTF-16", "Save it as UTF-8.") from None
    except RecursionError:
        raise fault("is nested too deeply") from None
    except (LookupError, AttributeError):  # PyYAML's answer to such as `!!bool maybe`
        raise fault("has a value that does not fit its `!!` tag") from None
    except (yaml.YAMLError, ValueError, TypeError, OverflowError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise fault(f"is not YAML: {one_line(cause, 300)}") from None
    if len(documents) != 1 or not isinstance(template := documents[0], dict):
        raise fault("is empty" if not documents else "does not hold one Pod")
    if template.get("kind", "Pod") != "Pod":
        raise fault(f"holds a {one_line(str(template['kind']), 40)}, not a Pod")
    if strange := template.keys() - {"apiVersion", "kind", "metadata", "spec", "status"}:
        raise fault(f"has {one_line(min(strange), 40)} at its top, where only metadata and spec belong")
    parts = {key: template.get(key) or {} for key in ("metadata", "spec")}
    if not all(isinstance(part, dict) for part in parts.values()):
        raise fault("has a metadata or spec that is not a table")
    if not all(isinstance(parts["metadata"].get(key) or {}, dict) for key in ("labels", "annotations")):
        raise fault("has labels or annotations that are not a table", "Write `labels: {team: blue}`.")
    if not _are_named(parts["spec"].get("containers", []), "name"):
        raise fault("has a container without a name", "List them by name. Jumpseat's own is `sandbox`.")
    return parts


def _documents(text: str) -> list[Any]:
    try:
        return [json.loads(text)]  # YAML does not take JSON that is indented with tabs.
    except ValueError:
        return [each for each in yaml.safe_load_all(text) if each is not None]


def _is_too_large(value: object) -> bool:
    unseen, count, size = [value], 0, 0
    while unseen and count <= MAX_VALUES:
        value, count = unseen.pop(), count + 1
        if isinstance(value, dict):
            unseen += value.values()
            size += sum(len(str(key)) for key in value)
        elif isinstance(value, list | tuple):
            unseen += value
        else:
            size += len(str(value))
    return count > MAX_VALUES or size > MAX_TEXT


def laid_over(under: Any, over: Any, key: str = "") -> Any:
    """As `kubectl patch` does it: tables are merged, so are named items of lists, and null takes away."""
    if isinstance(under, dict) and isinstance(over, dict):
        merged = under | {name: laid_over(under.get(name), value, name) for name, value in over.items()}
        return {name: value for name, value in merged.items() if value is not None}
    identity = _KEYS.get(key, "name")
    if _are_named(under, identity) and _are_named(over, identity):
        items = {item[identity]: item for item in under}
        for item in over:
            # A volume has one source, so it is replaced whole.
            items[item[identity]] = item if key == "volumes" else laid_over(items.get(item[identity]), item)
        return list(items.values())
    return over


def _are_named(items: Any, identity: str) -> bool:
    return isinstance(items, list) and all(
        isinstance(item, dict) and isinstance(item.get(identity), str) for item in items
    )
