"""A host that is reached over ssh."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import Self

from msgspec.structs import replace

from jumpseat.lazy import preload
from jumpseat.providers.base import ComputerSpec, Flag, Surroundings, absolute, invalid
from jumpseat.providers.vnc import VNC, unencrypted
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.ssh.address import Address, Destination


class SshSpec(ComputerSpec, frozen=True, kw_only=True, tag="ssh"):
    ssh: str | None = None  # [USER@]HOST[:PORT]
    ssh_config: str | None = None
    ssh_agent: str | None = None  # the SSH_AUTH_SOCK of whoever added it, tried before the daemon's own

    flags = (
        Flag(
            option="--ssh",
            field="ssh",
            metavar="[USER@]HOST[:PORT]",
            help="A host, or an alias from your ssh config.",
            chooses_kind=True,
        ),
        Flag(
            option="--ssh-config",
            field="ssh_config",
            metavar="FILE",
            help="In place of ~/.ssh/config.",
            parse=absolute,
        ),
        VNC,
    )
    always_has = ("shell", "login")

    @property
    def label(self) -> str:
        return self._with_vnc(f"ssh {self.ssh}")

    @property
    def machine(self) -> str:
        return f"ssh {self.ssh}"

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.ssh.lasting")
        from jumpseat.targets.ssh.lasting import choose_target
        from jumpseat.targets.ssh.login import Route

        destination = Destination(address=self.ssh or "", config_file=self.ssh_config, agent=self.ssh_agent)
        return await choose_target(Route(destination, host, around.environment), self.env, around.lasting)

    def completed(self, given: Collection[str]) -> Self:
        return replace(self, ssh_agent=os.environ.get("SSH_AUTH_SOCK")) if "ssh" in given else self

    def briefing(self, settings: Settings) -> str:
        return (
            "It is a real host, with no isolation: its files and services are real, and may be others' too."
        )

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        return unencrypted(self, "the ssh host")

    def check(self) -> None:
        super().check()
        Address.parse(self.ssh or "")
        if self.ssh_config is not None and not os.path.exists(self.ssh_config):
            message = f"There is no ssh config at {self.ssh_config}."
            raise invalid(message, "Give the path of an existing file.")

    def facts(self) -> dict[str, object]:
        return {"ssh config": self.ssh_config, **super().facts()}
