"""The kinds of computer that there are."""

from __future__ import annotations

from typing import get_args

import msgspec

from jumpseat.protocol.records import Json
from jumpseat.providers.base import ComputerSpec, invalid
from jumpseat.providers.kubernetes import KubernetesSpec, PodSpec
from jumpseat.providers.local import LocalSpec
from jumpseat.providers.mcp import McpSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.providers.ssh import SshSpec
from jumpseat.providers.vnc import VncSpec

# A new kind is added here.
AnySpec = LocalSpec | SandboxSpec | SshSpec | McpSpec | KubernetesSpec | PodSpec | VncSpec
KINDS: tuple[type[ComputerSpec], ...] = get_args(AnySpec)


def read_spec(fields: Json) -> ComputerSpec:
    try:
        spec: ComputerSpec = msgspec.convert(fields, AnySpec)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}.", "See `jumpseat computer add -h`.") from None
    return spec


def defaults() -> Json:
    """The fields of every kind, each with its default."""
    blanks = [kind(name="", prefix="") for kind in KINDS]
    return {name: value for blank in blanks for name, value in msgspec.structs.asdict(blank).items()}
