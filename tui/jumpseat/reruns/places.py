"""Where each computer's calls are made again, and what real things they can reach there."""

from __future__ import annotations

import glob
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from jumpseat.changes.forks import Origin
from jumpseat.changes.moments import FoundCall, step_before
from jumpseat.changes.scope import is_within
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal.files.store import FileStore, Step
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import ComputerInfo, LogEntry, Mount
from jumpseat.providers.base import ComputerSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.reruns.script import Script
from jumpseat.targets.layout import HOME
from jumpseat.text import one_line


@dataclass(frozen=True, kw_only=True)
class Place:
    old: str
    spec: ComputerSpec
    origin: Origin | None = None  # of a fresh sandbox's files
    hosts: Sequence[str] = ()  # that it reached when it was recorded

    @property
    def words(self) -> str:
        if self.origin is None:
            return f"{self.old}: on {self.spec.name} ({self.spec.label})"
        if self.origin.step is not None:
            return f"{self.old}: in a fresh sandbox, with the files that it began with"
        files = "its files as they are now" if self.origin.spec else "no files"
        return f"{self.old}: in a fresh sandbox, with {files}, since those that it began with are not stored"

    @property
    def touches(self) -> Iterator[str]:
        spec, name = self.spec, self.spec.name if self.origin is None else self.old
        if not isinstance(spec, SandboxSpec):
            what = "the attached server" if spec.server else f"all of a real computer ({spec.label})"
            yield f"{name}: {what}"
            return
        for mount in spec.shared_folders:
            yield f"{name}: the folder {mount.host}{', read-only' * mount.read_only}"
        if spec.network == "host":
            yield f"{name}: any host, over this machine's network"
        elif spec.network == "proxy" and self.origin is None:
            yield f"{name}: any host that its proxy allows"
        elif spec.network == "proxy" and self.hosts:
            yield f"{name}: the host{'s' * (len(self.hosts) > 1)} {', '.join(self.hosts)}"


@dataclass(frozen=True, kw_only=True)
class Planner:
    """Its methods block."""

    recording: Recording
    script: Script
    computers: Mapping[str, Computer]
    store: FileStore

    def places(self, given: Mapping[str, str]) -> list[Place]:
        infos = [self._info(name) for name in self.script.computers]
        specs = [computer.spec for computer in self.computers.values()]
        mapped = {
            _named(infos, old, "computer in the recording"): _named(specs, new, "computer")
            for old, new in given.items()
        }
        found: list[Place] = []
        for info in infos:
            if info.name in mapped or info.kind != "sandbox":
                found.append(Place(old=info.name, spec=self._existing(mapped.get(info.name, info.name))))
            else:
                found.append(self._fresh(info, [*specs, *(place.spec for place in found)]))
        return found

    def _info(self, name: str) -> ComputerInfo:
        return self.recording.infos.get(name) or ComputerInfo(name, "", "", "")

    def _existing(self, name: str) -> ComputerSpec:
        if name not in self.computers:
            message = f"The recording used {one_line(name, 80)!r}, which is no sandbox, and is not here."
            hint = f"Add it, or give another with --map {one_line(name, 80)}=NAME."
            raise JumpseatError("invalid_argument", message, hint=hint)
        return self.computers[name].spec

    def _fresh(self, info: ComputerInfo, others: Sequence[ComputerSpec]) -> Place:
        original = self.computers.get(info.name)
        known = original.spec if original and isinstance(original.spec, SandboxSpec) else None
        step = self._first_step(self.script.computers[info.name])
        like = _as_then(known or _guessed(info), step)
        hosts = tuple(self.script.hosts.get(info.name, ()))
        name, prefix = _free_name(like.name, others)
        spec = replace(like.with_own_files(name), prefix=prefix, hostname=like.hostname or like.name)
        if spec.network == "proxy":  # so that it reaches nothing that was not listed
            spec = replace(spec, allow_hosts=tuple(map(glob.escape, hosts)), other_hosts="deny")
        origin = Origin(name=info.name, spec=known, step=step)
        return Place(old=info.name, spec=spec, origin=origin, hosts=hosts)

    def _first_step(self, call: LogEntry) -> Step | None:
        steps = self.store.steps(call.computer or "") if self.store.database.path.exists() else []
        try:
            return step_before(FoundCall(call, self.recording.name, False), call.computer or "", steps)
        except JumpseatError:
            return None


def _named(among: Sequence[ComputerInfo | ComputerSpec], word: str, what: str) -> str:
    found = [each.name for each in among if each.name == word] or [
        each.name for each in among if each.prefix == word
    ]
    if not found:
        raise unknown(what, word, [each.name for each in among])
    return found[0]


def _guessed(info: ComputerInfo) -> SandboxSpec:
    """One that is gone, from its label. It never gets the host's network."""
    image = re.match(r"container ([^\s,]+)", info.label)
    return SandboxSpec(
        name=re.sub(r"[^A-Za-z0-9_-]", "-", info.name).lstrip("_-")[:40] or "sandbox",
        prefix=info.prefix,
        image=image[1] if image else None,
        root=bool(image) and " as root" in info.label,
        network="none" if "no network" in info.label else "proxy",
    )


def _as_then(spec: SandboxSpec, step: Step | None) -> SandboxSpec:
    """With a mount for each folder that was tracked then, and that it no longer has."""
    mounts = list(spec.mounts)
    for root, real in sorted(step.roots.items() if step else ()):
        if not any(is_within(root, guest) for guest in (HOME, *(mount.guest for mount in mounts))):
            mounts.append(Mount(host=real, guest=root))
    return replace(spec, mounts=tuple(mounts))


def _free_name(old: str, others: Sequence[ComputerSpec]) -> tuple[str, str]:
    """A name and a prefix."""
    taken = {word.casefold() for spec in others for word in (spec.name, spec.prefix)}
    start = re.sub(r"-rerun\d*$", "", old)[:30]
    names = (f"{start}-rerun{number if number > 1 else ''}" for number in itertools.count(1))
    prefixes = (f"rerun{number}_" for number in itertools.count(1))
    name, prefix = (
        next(word for word in words if word.casefold() not in taken) for words in (names, prefixes)
    )
    return name, prefix
