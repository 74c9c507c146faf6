"""Finds what in a mounted project points outside the sandbox, and names the flag that mends each."""

from __future__ import annotations

import contextlib
import itertools
import os
import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jumpseat.protocol.records import Mount
from jumpseat.targets import host_system, toolchains
from jumpseat.targets.mounts import link_chain, on_host
from jumpseat.text import one_line

MAX_DEPTH = 3  # of folders below a mount
MAX_FOLDERS = 2000  # in one mount
MAX_WARNINGS = 10
_MAX_ENTRIES = 1000  # in one folder
_NOT_ENTERED = (".git", "node_modules")


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    name: str
    mounts: Sequence[Mount]
    has_image: bool
    has_toolchains: bool
    environment: Mapping[str, str]

    def warnings(self) -> list[str]:
        """One for each flag that is lacking. This blocks."""
        faults: dict[str, str] = {}
        for mount in self.mounts:
            for folder in itertools.islice(_folders(Path(mount.host)), MAX_FOLDERS):
                inside = posixpath.normpath(f"{mount.guest}/{folder.relative_to(mount.host)}")
                with contextlib.suppress(OSError, ValueError, RuntimeError):
                    for fault, flag in (*self._of_venv(folder, inside, mount), *self._of_git(folder, inside)):
                        faults.setdefault(flag, fault)
        warnings = (f"{fault} {self._remedy(flag)}" for flag, fault in faults.items())
        return [one_line(warning, 2000) for warning in itertools.islice(warnings, MAX_WARNINGS)]

    def _remedy(self, flag: str) -> str:
        if not flag:
            return "An agent must make one of its own in the sandbox's home."
        return f"To mend that: jumpseat computer edit {self.name} {flag}"

    @cached_property
    def _loan(self) -> toolchains.Loan:
        return toolchains.find(self.environment, self.mounts)

    def _has(self, path: str) -> bool:
        """Whether the sandbox has this path of the host's, in the same place."""
        is_lent = self.has_toolchains and self._loan.holds(path)
        return is_lent or host_system.is_shared(path) or on_host(path, self.mounts) == path

    def _of_venv(self, folder: Path, inside: str, mount: Mount) -> Iterator[tuple[str, str]]:
        if not _is_venv(folder) or not (python := folder / "bin/python").exists():
            return
        if self.has_image:
            yield f"{folder} was made for a Python of the host's, which a container does not have.", ""
            return
        outside = (link for link in link_chain(python) if not link.is_relative_to(mount.host))
        for link in (link for link in outside if not self._has(str(link))):
            fault = f"{folder} cannot run in the sandbox: its Python is {link}."
            if self._loan.holds(link):
                yield fault, "--toolchains"
            elif any((installation := link.parent.parent).glob("lib*/python3*/os.py")):
                yield fault, f"--mount {shlex.quote(f'{installation}:ro')}"
            break
        if inside != str(folder) and not self._has(str(folder)):
            fault = f"The programs in {folder} name that path, and the sandbox has it at {inside}."
            moved = ["--unset", f"mount={mount.guest}", "--mount", mount.host + ":ro" * mount.read_only]
            yield fault, shlex.join(moved)

    def _of_git(self, folder: Path, inside: str) -> Iterator[tuple[str, str]]:
        if not (named := _first_line(folder / ".git")).startswith("gitdir: "):
            return
        named = named.removeprefix("gitdir: ")
        common = _first_line(folder / named / "commondir")  # which only a linked worktree has
        repository = (folder / named / common).resolve()
        wanted = posixpath.normpath(posixpath.join(inside, named, common))
        # An agent may have written the file, so it must not get any other folder suggested.
        if (repository / "objects").is_dir() and on_host(wanted, self.mounts) != str(repository):
            kind = "a linked worktree" if common else "a submodule"
            mount = str(repository) if wanted == str(repository) else f"{repository}:{wanted}"
            yield (
                f"git will not work in {folder}: it is {kind} of {repository}.",
                f"--mount {shlex.quote(mount)}",
            )


def _folders(top: Path) -> Iterator[Path]:
    """The shallow ones come first."""
    level = [top]
    for _ in range(MAX_DEPTH):
        yield from level
        level = list(itertools.islice(itertools.chain.from_iterable(map(_inner, level)), MAX_FOLDERS))
    yield from level


def _inner(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        if not _is_venv(folder):
            inner = (e for e in itertools.islice(entries, _MAX_ENTRIES) if e.is_dir(follow_symlinks=False))
            return sorted(Path(entry) for entry in inner if entry.name not in _NOT_ENTERED)
    return []


def _is_venv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file()


def _first_line(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open("rb") as opened:
        return os.fsdecode(opened.readline(4096).strip())
