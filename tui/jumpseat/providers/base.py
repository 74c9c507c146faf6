"""What a kind of computer provides: its definition, its capabilities, its target and its storage."""

from __future__ import annotations

import asyncio
import ipaddress
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from jumpseat import erasing
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Access, Capability, Json, Mount, Record
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Lasting, Target

HIDDEN = "(hidden)"
MAX_TRACKED = 64
MAX_ENV_BYTES = 64 * 1024
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_HOST_AND_PORT = re.compile(
    r"(?:\[([0-9A-Fa-f:.]{2,45})\]|((?:[\w-]{1,63}\.){0,9}[\w-]{1,63}\.?))::?([0-9]{1,5})", re.ASCII
)
_SCREEN_SIDE = range(200, 4097)


@dataclass(frozen=True, kw_only=True)
class Flag:
    """A flag of `computer add`. Without a `field`, or with the `type` bool, it takes no value."""

    option: str
    help: str
    field: str | None = None
    metavar: str | None = None
    type: type | tuple[str, ...] = str  # or the words to choose from
    repeats: bool = False
    parse: Callable[[Any], object] = lambda given: given
    spell: Callable[[Any], str] = str  # the reverse, for one item if it repeats
    identify: Callable[[Any], str] = str  # an item, which another of that name replaces in an edit
    chooses_kind: bool = False
    is_ignored_elsewhere: bool = False  # With another kind it is otherwise refused.

    @property
    def takes_value(self) -> bool:
        return self.field is not None and self.type is not bool

    @property
    def key(self) -> str:
        return self.option.removeprefix("--").replace("-", "_")


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What the daemon has for one computer."""

    folder: Path  # for what it keeps
    settings: Settings
    environment: Mapping[str, str]
    is_removed: bool = False
    lasting: Lasting | None = None


@dataclass(frozen=True, kw_only=True)
class Server:
    """An MCP server whose tools a computer serves: at a URL, or started by a command."""

    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    command: str = ""
    workdir: str | None = None


@dataclass(frozen=True, kw_only=True)
class DesktopSetup:
    """How an X server and a browser are to run on a computer."""

    display: str
    size: tuple[int, int]
    proxy_port: int | None
    image: str | None  # where its programs come from, unless they are the host's


class VncAddress(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> VncAddress:
        if not (found := _HOST_AND_PORT.fullmatch(text)) or int(found[3]) > 65535:
            raise invalid(f"{text!r:.80} is not a VNC address.", "Write HOST:PORT, as in localhost:5901.")
        host, port = found[1] or found[2], int(found[3])
        if port < 100:
            raise invalid(f"{text} names a display, not a port.", f"Give the port {5900 + port}.")
        return cls(host, port)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"


@dataclass(frozen=True, kw_only=True)
class Tracked:
    """The folders in which a computer's files are tracked."""

    roots: dict[str, str]  # where each really is, by the path that the computer shows
    machine: str = ""  # that holds them. On any but the daemon's, its target resolves and reads them.
    covered: tuple[str, ...] = ()  # places within them that show something else
    own: tuple[str, ...] = ()  # real folders that no other computer shares

    @property
    def is_on_host(self) -> bool:
        return not self.machine


class ComputerSpec(Record, frozen=True, kw_only=True, tag_field="kind"):
    """A computer's definition, which outlives resets and restarts. Each kind subclasses it, with a `tag`.

    Fields are stored in `computers.json`: give a new one a default, and never rename one.
    """

    name: str
    prefix: str
    tools: Literal["standard", "driver", "both"] = "both"
    driver: str | None = None
    screen: tuple[int, int] = (1280, 800)
    space: Literal["frame", "norm"] = "frame"
    norm_scale: int = 1000
    track: tuple[str, ...] = ()
    env: dict[str, str] = {}
    vnc: str | None = None  # HOST:PORT, for a kind that has the flag

    flags: ClassVar[tuple[Flag, ...]]  # The first is the one that it cannot do without.
    always_has: ClassVar[tuple[Capability, ...]]
    # What Jumpseat keeps in the computer's folder, and so may delete.
    kept: ClassVar[tuple[str, ...]] = ("forwarded.json", "oauth.sqlite3*", ".jumpseat-*")
    kept_at_reset: ClassVar[tuple[str, ...]] = ()  # These go only with the computer.
    secret_fields: ClassVar[tuple[str, ...]] = ("env",)  # tables whose values are never shown
    live_fields: ClassVar[tuple[str, ...]] = ("prefix", "tools", "space")  # which change without a restart

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        return (*self.always_has, "desktop") if self.vnc else self.always_has

    @property
    def label(self) -> str:
        """A few words on what the computer is. They are recorded, so they hold no secret."""
        raise NotImplementedError

    def _with_vnc(self, label: str) -> str:
        return f"{label}, vnc {self.vnc}" if self.vnc else label

    @property
    def machine(self) -> str:
        """Equal for computers on which a path names the same file. Empty for the daemon's host."""
        return f"{self.kind} {self.name}"

    @property
    def shared_folders(self) -> tuple[Mount, ...]:
        return ()

    @property
    def reach(self) -> tuple[str, tuple[str, ...]]:
        """The machine, and the folders on it, in which it can write and other computers may too."""
        return self.machine, ("/",)

    def tracked(self, folder: Path) -> Tracked | None:
        """`folder` is the computer's own."""
        return (
            Tracked(roots={path: path for path in self.track}, machine=self.machine) if self.track else None
        )

    def forked(
        self, name: str, folder: Path, new_folder: Path
    ) -> tuple[ComputerSpec, list[tuple[str, Path]]]:
        """The definition of a fork, and where each real folder is to be copied to for it."""
        raise JumpseatError(
            "unsupported", f"Only a sandbox can be forked, and {self.name!r} is {self.label}."
        )

    @property
    def server(self) -> Server | None:
        return Server(command=self.driver) if self.driver else None

    @property
    def desktop(self) -> DesktopSetup:
        """Only with the capability "desktop", and no `vnc`."""
        raise NotImplementedError

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        """A target that is not started yet. Only with the capability "shell".

        Import it here, through `preload`: commands load this module, and must not wait for more.
        """
        raise NotImplementedError

    async def stand_in(self, failure: JumpseatError, around: Surroundings) -> ComputerSpec | None:
        """What a new computer becomes where one of this definition has failed to start."""
        return None

    def completed(self, given: Collection[str]) -> Self:
        """With what comes from where the person stands, such as their folder, for the fields just `given`."""
        return self

    def host_access(self, host: str) -> Access:
        """Only with a proxy."""
        return "allow"

    def allowing(self, host: str) -> Self:
        return self

    def briefing(self, settings: Settings) -> str:
        """What an agent has there, what it cannot do, and which files are the person's."""
        return ""

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        """What will not work there, each with the flag that mends it. This blocks."""
        return []

    def check(self) -> None:
        """Refuses a definition that could not work, before anything starts."""
        check_name(self.name)
        if any(side not in _SCREEN_SIDE for side in self.screen):
            hint = f"Keep each side from {_SCREEN_SIDE[0]} to {_SCREEN_SIDE[-1]} pixels, as in 1280x800."
            raise invalid("A screen cannot be {}x{}.".format(*self.screen), hint)
        if self.vnc is not None:
            VncAddress.parse(self.vnc)
        if self.track and "shell" not in self.capabilities:
            raise invalid(f"{self.name!r} has no files to track: it is {self.label}.", "Leave out --track.")
        if len(self.track) > MAX_TRACKED:
            raise invalid(f"A computer takes --track at most {MAX_TRACKED} times.", "Track a folder above.")
        for path in self.track:
            if not path.strip("/") or not path.isprintable():
                raise invalid(f"{path!r:.200} cannot be tracked.", "Give a project's folder.")
        for name in self.env:
            check_variable(name)
        if len(msgspec.json.encode(self.env)) > MAX_ENV_BYTES:
            raise invalid(f"A computer's --env values hold at most {MAX_ENV_BYTES:,} bytes.", "Mount a file.")

    def check_follows(self, old: Self) -> None:
        """Refuses an edit that would lose something."""

    def needs_restart_after(self, old: Self) -> bool:
        return replace(old, **{name: getattr(self, name) for name in self.live_fields}) != self

    def facts(self) -> dict[str, object]:
        """For `computer describe`, which leaves out those that are empty."""
        env = ", ".join(f"{name}={HIDDEN}" for name in self.env)
        return {"driver": self.driver, "track": ", ".join(self.track), "env": env}

    def as_json(self) -> Json:
        return dict(msgspec.to_builtins(self))

    def secrets(self) -> dict[str, str]:
        return {key: value for name in self.secret_fields for key, value in getattr(self, name).items()}

    def without_secrets(self) -> Self:
        return replace(
            self, **{name: dict.fromkeys(getattr(self, name), HIDDEN) for name in self.secret_fields}
        )

    def with_secrets_of(self, old: Self) -> Self:
        """The reverse of `without_secrets`."""
        tables = {}
        for name in self.secret_fields:
            table, known = getattr(self, name), getattr(old, name)
            tables[name] = table | {key: known[key] for key in known if table.get(key) == HIDDEN}
        return replace(self, **tables)

    async def erase(self, around: Surroundings) -> None:
        """Deletes what a stopped computer has kept. Shared folders are not touched.

        Nor is anything else in its folder, such as a person's backup or the home of an earlier sandbox.
        """
        if await asyncio.to_thread(around.folder.is_symlink):
            message = f"{around.folder} is a symlink, so nothing was deleted."
            hint = "Delete what it leads to if you mean to, remove the link, and try again."
            raise JumpseatError("permission_denied", message, hint=hint)
        try:
            going = (*self.kept, *self.kept_at_reset) if around.is_removed else self.kept
            await asyncio.to_thread(erasing.delete_own, around.folder, going)
        except OSError as error:
            message = f"Cannot delete the files of {self.name}: {error.strerror}."
            hint = f"Remove {around.folder} by hand."
            raise JumpseatError("permission_denied", message, hint=hint) from error

    @classmethod
    async def sweep(cls, paths: Paths, settings: Settings, spared: Collection[str]) -> None:
        """Removes what a crash left running, if that does not end by itself. `spared` names computers."""

    @classmethod
    async def sweep_far_away(cls, paths: Paths, spared: Collection[str]) -> None:
        """As `sweep`, but no start waits for it, so it must keep clear of any that comes meanwhile."""


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        hint = "Use up to 40 letters, digits, '_' and '-', and start with a letter or digit."
        raise invalid(f"{name!r:.80} cannot be a computer's name.", hint)


def check_variable(name: str) -> None:
    if not _VARIABLE.fullmatch(name):
        # The word is not quoted, since it may be a secret that lacks its name.
        raise invalid("A variable's name has only letters, digits and '_'.", "Write --env NAME=VALUE.")


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def invalid(message: str, hint: str) -> JumpseatError:
    return JumpseatError("invalid_argument", message, hint=hint)
