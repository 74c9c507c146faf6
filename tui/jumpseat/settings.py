"""The keys of `config.toml`, with their types and defaults."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from jumpseat.protocol.records import Access, Placement

VERSION = 1
Port = Annotated[int, Meta(ge=0, le=65535)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Rule(Table, frozen=True):
    """An approval rule on arguments. `command` and `path` are globs; all that are given must match."""

    access: Access
    tool: str = "*"
    computer: str = "*"
    command: str | None = None
    path: str | None = None


class Http(Table, frozen=True):
    port: Port = 0  # 0 picks a free one once, and keeps it


class Links(Table, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 0
    public_url: str | None = None


class Recording(Table, frozen=True):
    shell_cap_mb: Annotated[int, Meta(ge=1)] = 256
    events_cap_mb: Annotated[int, Meta(ge=1)] = 2048
    keep_days: Annotated[float, Meta(gt=0)] | None = None
    keep_mb: Annotated[int, Meta(ge=1)] | None = None


class Changes(Table, frozen=True):
    leave_out: tuple[str, ...] = ()  # patterns, beside the built-in ones
    keep: tuple[str, ...] = ()  # These win over all of those.
    max_file_mb: Annotated[float, Meta(gt=0, le=100)] = 5
    max_files: Annotated[int, Meta(ge=1, le=2_000_000)] = 200_000  # on one computer
    store_mb: Annotated[int, Meta(ge=1)] = 2000


class Container(Table, frozen=True):
    engine: str | None = None  # podman, else docker
    engine_args: tuple[str, ...] = ()  # before the subcommand
    run_args: tuple[str, ...] = ()


class Kubernetes(Table, frozen=True):
    start_seconds: Annotated[float, Meta(gt=0, le=86400)] = 600
    # Above 0, a sandbox that an agent opens is a pod, defined by the keys that follow.
    agent_pods: Annotated[int, Meta(ge=0)] = 0
    image: str | None = None
    context: str | None = None
    namespace: str | None = None
    network: Literal["proxy", "none", "host"] = "proxy"
    memory: str | None = None
    cpus: float | None = None
    storage: str | None = None
    pod_template: str | None = None


class Harness(Table, frozen=True):
    """A coding agent. In each word, {prompt}, {session} and {model} are filled in."""

    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    resume: tuple[str, ...] = ()
    model_args: tuple[str, ...] = ()
    output: Literal["text", "claude", "codex"] = "text"
    install: str | None = None


class Settings(Table, frozen=True):
    version: int = VERSION
    default_computer: str | None = None
    tool_placement: dict[str, Placement] = {}
    skill_folders: tuple[str, ...] = ()
    skill_catalog_bytes: Annotated[int, Meta(ge=256, le=32 * 1024)] = 8 * 1024
    skill_description_bytes: Annotated[int, Meta(ge=0, le=4096)] = 240
    approval: dict[str, Access] = {}
    approval_rules: tuple[Rule, ...] = ()
    approval_timeout_seconds: Annotated[float, Meta(gt=0, le=86400)] = 600
    approval_wait_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30
    wake_after_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10  # 0 is never
    takeover_grace_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10
    detach_hours: Annotated[float, Meta(ge=0, le=8760)] = 24
    scrollback_lines: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    memory_folder_mb: Annotated[int, Meta(ge=16, le=1_000_000)] = 2000  # each, such as a sandbox's /tmp
    pass_env: dict[str, tuple[str, ...]] = {}  # by computer: variables that its coding-agent runs get
    harness: dict[str, Harness] = {}
    theme: str = "jumpseat"
    keys: dict[str, str] = {}  # by action name
    ask_for_note: bool = False  # at each hand-back
    notify: Literal["bell", "terminal", "off"] = "bell"
    notify_command: tuple[str, ...] = ()
    graphics: Literal["auto", "kitty", "sixel", "blocks"] = "auto"
    http: Http = Http()
    links: Links = Links()
    recording: Recording = Recording()
    changes: Changes = Changes()
    container: Container = Container()
    kubernetes: Kubernetes = Kubernetes()
