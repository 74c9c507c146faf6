"""What a sandbox looks like from inside, whichever launcher makes it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jumpseat.paths import private_folder
from jumpseat.protocol.records import Mount
from jumpseat.settings import Settings

USER = "agent"
HOME = f"/home/{USER}"
PROXY_PORT = 3128
OWNER_LABEL = "jumpseat.owner"  # on a container or pod: which computer it is of
# What a package manager needs. Engines and Pod Security's baseline allow these and more.
ROOTS_RIGHTS = tuple(
    "CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETUID SYS_CHROOT".split()  # noqa: SIM905
)


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str
    mounts: tuple[Mount, ...] = ()
    network: Literal["proxy", "none", "host"]
    toolchains: bool = False
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # the person's `--env`
    memory_folder_mb: int = Settings().memory_folder_mb
    known_as: str | None = None  # inside, in place of its name

    @property
    def hostname(self) -> str:
        return re.sub(r"[^A-Za-z0-9-]", "-", self.known_as or self.name)[:63]

    @property
    def proxy_port(self) -> int | None:
        return PROXY_PORT if self.network == "proxy" else None

    @property
    def display(self) -> str:
        """X clients try an abstract socket first, and on the host's network :0 is the person's own screen."""
        return ":7300" if self.network == "host" else ":0"

    def project(self) -> Mount | None:
        """The first mounted folder."""
        return next((mount for mount in self.mounts if os.path.isdir(mount.host)), None)

    def workdir(self) -> str:
        return project.guest if (project := self.project()) else HOME

    def environment(self) -> dict[str, str]:
        env = {"HOME": HOME, "LANG": "C.UTF-8", "DISPLAY": self.display}
        if port := self.proxy_port:
            proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}")
            for name, value in {**proxies, "no_proxy": "localhost,127.0.0.1,::1"}.items():
                env[name] = env[name.upper()] = value
            env["NODE_USE_ENV_PROXY"] = "1"
        return {**env, **self.variables}


def make_home(folder: Path) -> Path:
    """The host's folder that holds the sandbox's home."""
    return private_folder(private_folder(folder) / "home")
