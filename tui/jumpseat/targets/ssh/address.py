"""Reads `[USER@]HOST[:PORT]`."""

from __future__ import annotations

import re
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.text import one_line

# Narrow on purpose: ssh config puts the host and user into ProxyCommand and `Match exec` unquoted.
_ADDRESS = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@+-]{0,127})@)?"
    r"(?:(?:(?P<name>\w[\w.+-]{0,252})|\[(?P<v6>[0-9A-Fa-f:.]{2,45}(?:%\w{1,16})?)\])(?::(?P<port>[0-9]{1,5}))?"
    r"|(?P<bare_v6>[0-9A-Fa-f]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]{0,40}))",
    re.ASCII,
)


class Destination(NamedTuple):
    """A host as a person gave it."""

    address: str
    config_file: str | None
    agent: str | None  # a socket, which is tried before the daemon's own


class Address(NamedTuple):
    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> Address:
        found = _ADDRESS.fullmatch(text)
        if found is None or not 0 < int(found["port"] or 22) < 65536:
            raise JumpseatError(
                "invalid_argument",
                f"'{one_line(text, 80)}' is not an ssh address.",
                hint="Give [USER@]HOST[:PORT], where HOST may be an alias from your ssh config.",
            )
        port = int(found["port"]) if found["port"] else None
        return cls(found["name"] or found["v6"] or found["bare_v6"], found["user"], port)
