"""Decides whether a tool is listed directly or waits in the toolbox."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from jumpseat import settings_file
from jumpseat.attached.declared import ForwardedTool
from jumpseat.core.catalog import Served
from jumpseat.core.policy import fixed_length
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.records import Placement
from jumpseat.settings import Settings
from jumpseat.text import one_line

WORKSPACE_FILE = ".jumpseat.toml"
TOOLBOX = "toolbox"


@dataclass(frozen=True)
class Workspace:
    """A project's own file. It may come from anyone, so nothing but placement is taken from it."""

    placement: Mapping[str, Placement] = field(default_factory=dict)
    warning: str | None = None


def read_workspace(folder: str | None) -> Workspace:
    """The nearest workspace file, from `folder` upwards. This blocks."""
    for parent in (Path(folder), *Path(folder).parents) if folder else ():
        path = parent / WORKSPACE_FILE
        try:
            if path.is_file():
                return _parse(path)
        except OSError:
            break
    return Workspace()


def _parse(path: Path) -> Workspace:
    table, others = settings_file.read_table(path, "tool_placement", dict[str, Placement])
    ignored = one_line(", ".join(key for key in others if key != "version"))
    return Workspace(table, f"{path} can set only tool_placement. Ignored: {ignored}." if ignored else None)


class Placements:
    """The flag goes before the workspace, and that before the settings. In each, the most exact key wins."""

    def __init__(self, settings: Settings, workspace: Workspace, scope: Scope) -> None:
        self._prefixed = scope.prefixed
        layers = {"flag": scope.placement, "workspace": workspace.placement}
        layers["settings"] = settings.tool_placement
        self._layers = [(source, table) for source, table in layers.items() if table]

    def of(self, served: Served, unprefixed: bool) -> tuple[Placement, str]:
        """Where a served name goes, and what says so. `unprefixed` is whether a computer has no prefix."""
        name, toolset, tool = served
        if toolset is None and name == TOOLBOX:
            return "direct", "default"
        if isinstance(tool, ForwardedTool) and tool.fault:
            return "toolbox", "an invalid definition"
        # By its own name, `compute_exec = "direct"` would also list every computer's copy of it.
        is_copy = tool.scope == "both" and not self._prefixed
        for source, table in self._layers:
            matches = [
                (key == name, key == tool.name, fixed_length(key), order, key)
                for order, key in enumerate(table)
                if fnmatchcase(name, key) or (not is_copy and fnmatchcase(tool.name, key))
            ]
            if matches:
                key = max(matches)[-1]
                return table[key], f"{source}: {key}"
        if toolset is not None:
            direct = self._prefixed
        elif tool.scope == "both":
            direct = not self._prefixed or unprefixed
        else:
            direct = name.startswith("compute_")
        return "direct" if direct else "toolbox", "default"
