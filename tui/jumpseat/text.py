"""Reads people's text files, and makes untrusted text safe and short enough to show."""

from __future__ import annotations

import io
import json
import re
from typing import IO

# C0 controls become their Unicode pictures. C1 controls, direction overrides and lone surrogates have none.
_BLOCK: dict[int, str] = {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"}
_BLOCK[0x7F] = "␡"
for _codes in (range(0x80, 0xA0), range(0x2028, 0x202F), range(0x2066, 0x206A), range(0xD800, 0xE000)):
    _BLOCK.update(dict.fromkeys(_codes, "\ufffd"))
_LINE = {**_BLOCK, ord("\n"): "⏎", ord("\r"): "⏎", ord("\t"): "⇥"}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def decoded(file: IO[bytes]) -> IO[str]:
    """A seekable file as Unicode text with any line ends. Reading other bytes raises UnicodeDecodeError."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding)


def printable(text: str) -> str:
    """`text` with every control character but newline and tab replaced by a visible one."""
    return text.replace("\r\n", "\n").translate(_BLOCK)


def one_line(text: str, limit: int = 200) -> str:
    """`text` as one printable line of at most `limit` characters."""
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.translate(_LINE)


def without_colours(text: str) -> str:
    """A program's colours are noise. Any other escape sequence stays, to be shown as text."""
    return _COLOURS.sub("", text)


def without_middle(text: str, limit: int) -> str:
    """`text` with at most `limit` of its characters, and a line that says how many are left out."""
    if (extra := len(text) - limit) <= 0:
        return text
    return f"{text[: limit // 2]}…\n[{extra} characters left out]\n…{text[-limit // 2 :]}"


def whole_characters(data: bytes) -> bytes:
    """`data` without a UTF-8 character that was cut short at its end."""
    for back in range(1, min(3, len(data)) + 1):
        byte = data[-back]
        if byte & 0xC0 != 0x80:
            length = 1 + sum(byte >= first for first in (0xC0, 0xE0, 0xF0))
            return data[:-back] if length > back else data
    return data


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def human_count(count: int) -> str:
    """As in `812`, `12.3k` or `1.4M`."""
    if count < 1000:
        return str(count)
    return f"{count / 1e3:.1f}k" if count < 999_950 else f"{count / 1e6:.1f}M"


def human_size(count: float) -> str:
    """A number of bytes, as in `812 B` or `1.4 MB`."""
    if count < 1000:
        return f"{count:.0f} B"
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 1000:
            return f"{count:.1f} {unit}"
    return f"{count / 1000:.1f} TB"


def human_duration(seconds: float) -> str:
    """A length of time, as in `8 ms`, `2.5 s`, `3 min 20 s` or `1 h 5 min`."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s"
    return f"{minutes // 60} h {minutes % 60} min"


def whole_seconds(seconds: float) -> str:
    """As `human_duration`, to the second and at least `1 s`."""
    return human_duration(max(1, round(seconds))).replace(".0", "")


def search_pattern(text: str) -> re.Pattern[str]:
    """For text that a person searches for. Case matters only if it has a capital."""
    return re.compile(re.escape(text), re.IGNORECASE if text == text.lower() else 0)
