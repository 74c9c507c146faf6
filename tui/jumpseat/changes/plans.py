"""Works out what an undo or a restore has to do. It touches no file."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from jumpseat import diffing
from jumpseat.changes.report import Load, above, as_text
from jumpseat.changes.scope import is_left_out_by_rule, why_left_out
from jumpseat.changes.tracker import wire
from jumpseat.journal.files.store import Put, Sides, Tree, Version, hash_of

_PLAIN_FOLDER = Version("folder", 0o755, "")
# What has taken a tracked file's place may be overwritten, by force. A folder that is left out never is.
_MAY_BE_OVERWRITTEN = (wire.LARGE, wire.UNREADABLE, wire.SPECIAL)
IN_GIT = "Jumpseat never writes in .git; `git reflog` may help"


@dataclass
class Draft:
    """The tree as it would be by force. Without `conflicts`, no force is needed."""

    now: Tree
    roots: Collection[str]
    load: Load
    wanted: dict[str, Version | None] = field(default_factory=dict)  # where that differs from `now`
    merged: dict[str, bytes] = field(default_factory=dict)  # new contents, by hash
    merges: set[str] = field(default_factory=set)
    conflicts: dict[str, str] = field(default_factory=dict)  # why, by path
    stays: dict[str, str] = field(default_factory=dict)

    def restore(self, then: Tree, paths: Iterable[str]) -> None:
        """Puts `paths` back as they were in `then`."""
        for path in paths:
            before = then.get(path)
            if before != self.now.get(path) and self._can_put(path, before, then):
                self._want(path, before)

    def undo(self, changed: Mapping[str, Sides]) -> None:
        """Takes back one step. Of several, the latest goes first."""
        hidden = {
            path: side for path, sides in changed.items() for side in sides if _is(side, "left_out") and side
        }
        for path, (before, after) in changed.items():
            present = self._present(path)
            if present == before and before != after:
                continue
            if self._can_put(path, before, hidden):
                self._want(path, before if present == after else self._combined(path, before, after, present))

    def puts(self) -> list[Put]:
        """In an order that works: what goes, from the inside out, then what comes, from the outside in."""
        self._provide_folders()
        self._keep_folders_in_use()
        puts = [Put(path, self.now.get(path), version) for path, version in sorted(self.wanted.items())]
        return [put for put in reversed(puts) if put.wanted is None] + [put for put in puts if put.wanted]

    def _present(self, path: str) -> Version | None:
        return self.wanted.get(path, self.now.get(path))

    def _want(self, path: str, version: Version | None) -> None:
        if version == self.now.get(path):
            self.wanted.pop(path, None)
        else:
            self.wanted[path] = version

    def _can_put(self, path: str, before: Version | None, then: Mapping[str, Version]) -> bool:
        """Otherwise it notes why the path stays, if anyone would wonder."""
        present = self._present(path)
        if self._is_git(path, before):
            self.stays[path.partition("/.git/")[0].removesuffix("/.git") + "/.git"] = IN_GIT
            return False
        for folder in self._above(path):
            if _is(then.get(folder), "left_out"):
                return False
            if (holder := self.now.get(folder)) and holder.kind == "left_out":
                self.stays[folder] = f"not tracked: {why_left_out(holder)}"
                return False
        if before is not None and before.kind == "left_out":
            if not is_left_out_by_rule(present):
                self.stays[path] = f"was not tracked: {why_left_out(before)}"
            return False
        if present is not None and present.kind == "left_out":
            if before is None and is_left_out_by_rule(present):
                return False
            if before is None or before.kind == "folder" or present.content not in _MAY_BE_OVERWRITTEN:
                self.stays[path] = f"not tracked: {why_left_out(present)}"
                return False
            self.conflicts[path] = (
                f"it is not tracked now ({why_left_out(present)}), and would be lost for good"
            )
        return True

    def _combined(
        self, path: str, before: Version | None, after: Version | None, present: Version | None
    ) -> Version | None:
        """What becomes of a path that has changed again since."""
        if _is(present, "folder") and (_is(before, "folder") or (before is None and _is(after, "folder"))):
            return before and present  # It stays in any case while something is in it.
        if present is None and _is(before, "folder") and _is(after, "folder"):
            return None
        if before and after and present and before.kind == after.kind == present.kind == "file":
            if merged := self._merge(before, after, present):
                self.merges.add(path)
                return merged
            self.conflicts[path] = "a later change cannot be merged with the undo"
        else:
            what = "deleted" if present is None else "made again" if after is None else "changed"
            self.conflicts.setdefault(path, f"it has been {what} since")
        return before

    def _merge(self, before: Version, after: Version, present: Version) -> Version | None:
        if len({before.mode, after.mode, present.mode}) == 3:
            return None
        mode = before.mode if present.mode == after.mode else present.mode
        if len({before.content, after.content, present.content}) < 3:
            return Version(
                "file", mode, before.content if present.content == after.content else present.content
            )
        base, ours, theirs = (as_text(self._bytes(version)) for version in (after, present, before))
        if (
            base is None
            or ours is None
            or theirs is None
            or (text := diffing.merge(base, ours, theirs)) is None
        ):
            return None
        data = text.encode(errors="surrogateescape")
        self.merged[hash := hash_of(data)] = data
        return Version("file", mode, hash)

    def _bytes(self, version: Version) -> bytes:
        return self.merged[version.content] if version.content in self.merged else self.load(version.content)

    def _above(self, path: str) -> Iterator[str]:
        """The folders that hold it, as far as its root."""
        while path and path not in self.roots:
            path = path.rpartition("/")[0]
            yield path

    def _provide_folders(self) -> None:
        for path in [path for path, version in self.wanted.items() if version is not None]:
            for folder in self._above(path):
                if _is(present := self._present(folder), "folder"):
                    break
                if present is not None:
                    self.conflicts[folder] = "it is no longer a folder"
                self._want(folder, self.now[folder] if _is(self.now.get(folder), "folder") else _PLAIN_FOLDER)

    def _keep_folders_in_use(self) -> None:
        """A folder goes only with all that is in it. Where a file has to take its place, that takes force."""
        going = {path for path in self.wanted if _is(self.now.get(path), "folder")}
        going -= {path for path in going if _is(self.wanted[path], "folder")}
        staying = (
            [path for path in self.now if self._present(path) and not going.isdisjoint(above(path))]
            if going
            else []
        )
        for path in sorted(staying, key=self._may_go):
            holders = going.intersection(above(path))
            if self._may_go(path) and (replaced := [folder for folder in holders if self.wanted[folder]]):
                self.conflicts[replaced[0]] = "it is a folder that has had files put in it since"
                self.wanted[path] = None
                continue
            for folder in holders:
                del self.wanted[folder]
                self.stays[folder] = "the folder is not empty"
            going -= holders

    def _may_go(self, path: str) -> bool:
        return not (_is(self.now[path], "left_out") or self._is_git(path) or path in self.roots)

    def _is_git(self, path: str, *others: Version | None) -> bool:
        """A file named `.git` only points to a repository, and is like any other."""
        is_folder = any(_is(version, "folder") for version in (self.now.get(path), *others))
        return "/.git/" in path or (path.endswith("/.git") and is_folder)


def _is(version: Version | None, kind: str) -> bool:
    return version is not None and version.kind == kind
