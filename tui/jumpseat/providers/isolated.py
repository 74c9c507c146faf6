"""What every sandbox has, here or in a cluster: a home, a desktop, a network of its own kind, and limits."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import ClassVar, Literal, Self

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Access, Capability
from jumpseat.providers import briefing
from jumpseat.providers.base import ComputerSpec, DesktopSetup, invalid
from jumpseat.targets.layout import HOME, Layout
from jumpseat.text import one_line

MIN_MEMORY = 32 * 1024 * 1024
MAX_ALLOWED_HOSTS = 1000
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,511}")
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,3})?)(?:([kmgt])i?)?b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def size_in_bytes(text: str) -> int:
    """Of a size such as `2g` or `2Gi`, and 0 for anything else."""
    found = _SIZE.fullmatch(text)
    return int(float(found[1]) * _UNITS[(found[2] or "").lower()]) if found else 0


def from_home(path: str) -> str:
    return posixpath.normpath(HOME + path[1:] if f"{path}/".startswith("~/") else path)


class IsolatedSpec(ComputerSpec, frozen=True, kw_only=True):
    network: Literal["proxy", "none", "host"] = "proxy"
    image: str | None = None
    memory: str | None = None
    cpus: float | None = None
    no_track: bool = False  # its home and writable mounts
    root: bool = False
    allow_hosts: tuple[str, ...] = ()
    other_hosts: Access | None = None

    always_has: ClassVar[tuple[Capability, ...]] = ("shell", "desktop", "home", "isolation")
    live_fields = ("allow_hosts", "other_hosts", *ComputerSpec.live_fields)

    def _labelled(self, what: str, whose_network: str) -> str:
        proxy = {"allow": "", "ask": ", asks for hosts", "deny": ", listed hosts"}[self._others]
        network = {"proxy": proxy, "none": ", no network", "host": f", {whose_network}'s network"}
        return what + " as root" * self.root + network[self.network]

    def _network_briefing(self, whose_network: str) -> str:
        return briefing.network(self.network, self.allow_hosts, self._others, whose_network)

    @property
    def _others(self) -> Access:
        return self.other_hosts or ("deny" if self.allow_hosts else "allow")

    def host_access(self, host: str) -> Access:
        return "allow" if any(fnmatchcase(host, pattern) for pattern in self.allow_hosts) else self._others

    def allowing(self, host: str) -> Self:
        return replace(self, allow_hosts=(*self.allow_hosts, host), other_hosts=self._others)

    @property
    def layout(self) -> Layout:
        return Layout(name=self.name, network=self.network, variables=self.env)

    @property
    def desktop(self) -> DesktopSetup:
        display, port = self.layout.display, self.layout.proxy_port
        return DesktopSetup(display=display, size=self.screen, proxy_port=port, image=self.image)

    def completed(self, given: Collection[str]) -> Self:
        # Rules that are there already do not stand in the way of cutting the network.
        if self.network == "none" and ("allow_hosts" in given or "other_hosts" in given):
            raise self._has_no_proxy()
        return self

    def check(self) -> None:
        super().check()
        if self.network == "host" and (self.allow_hosts or self.other_hosts):
            raise self._has_no_proxy()
        if len(self.allow_hosts) > MAX_ALLOWED_HOSTS:
            raise invalid(f"A sandbox allows at most {MAX_ALLOWED_HOSTS} hosts.", "Use a pattern with *.")
        if self.image is not None:
            self._check_container(self.image)

    def _check_container(self, image: str) -> None:
        if not _IMAGE.fullmatch(image):
            raise invalid(f"'{one_line(image, 80)}' is not an image's name.", "Give one such as python:3.12.")
        if self.memory is not None and size_in_bytes(self.memory) < MIN_MEMORY:
            raise invalid(f"'{one_line(self.memory, 40)}' is not a memory limit of 32m or more.", "Try 2g.")
        if self.cpus is not None and not (math.isfinite(self.cpus) and self.cpus >= 0.01):
            raise invalid(f"{self.cpus} is not a number of CPUs.", "Give 0.01 or more, such as 1.5.")

    def _has_no_proxy(self) -> JumpseatError:
        message = f"--allow-host and --other-hosts govern the proxy, and --network {self.network} has none."
        return invalid(message, "Leave them out or --unset them, or use --network proxy.")

    def facts(self) -> dict[str, object]:
        hosts = f"{', '.join(self.allow_hosts) or 'none listed'}; others: {self._others}"
        return {
            "network": self.network,
            "hosts": hosts * bool(self.allow_hosts or self.other_hosts),
            "screen": "{}x{}".format(*self.screen),
            "image": self.image,
            "memory": self.memory,
            "cpus": self.cpus,
            **super().facts(),
        }
