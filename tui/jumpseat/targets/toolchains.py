"""Finds the programs that pyenv, rustup, nvm and the like have installed, for a sandbox to borrow."""

from __future__ import annotations

import contextlib
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jumpseat.protocol.records import Mount
from jumpseat.targets import host_system, layout
from jumpseat.targets.mounts import is_writable, own_places


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """Each text is a list of paths or patterns, with spaces between. `DATA` is the person's data folder."""

    variable: str  # that names its folder
    usual: str  # where that is otherwise
    lent: str  # within the folder. Its credentials, caches and settings are not named here.
    programs: str = ""  # the folders that belong on PATH
    installs: str = ""  # the folders in which `_CREDENTIALS` may lie
    hooks: str = ""  # that would write to the folder, and so fail an install into the home. Each is blank.
    keeps_own_folder: bool = False  # The variable is not passed on, since the tool must write there.


def _like_rbenv(name: str) -> Toolchain:
    return Toolchain(
        variable=f"{name.upper()}_ROOT",
        usual=f"~/.{name}",
        lent=f"bin libexec completions plugins {name}.d shims version versions",
        programs="shims bin",
        installs="plugins/* versions/* versions/*/envs/*",
        hooks=f"{name}.d/exec/*-rehash.bash",
    )


_TOOLCHAINS = (
    *map(_like_rbenv, ("pyenv", "rbenv", "nodenv", "goenv")),
    Toolchain(variable="UV_PYTHON_INSTALL_DIR", usual="DATA/uv/python", lent=".", installs="*"),
    Toolchain(variable="UV_TOOL_DIR", usual="DATA/uv/tools", lent=".", installs="*", keeps_own_folder=True),
    Toolchain(
        variable="PIPX_HOME",
        usual="~/.local/pipx DATA/pipx",
        lent="venvs shared",
        installs="venvs/*",
        keeps_own_folder=True,
    ),
    Toolchain(
        variable="NVM_DIR",
        usual="~/.nvm ~/.config/nvm",
        lent="versions alias nvm.sh nvm-exec",
        installs="versions/*/*",
    ),
    Toolchain(
        variable="FNM_DIR",
        usual="DATA/fnm ~/.fnm",
        lent="fnm node-versions aliases",
        programs="aliases/default/bin",
        installs="node-versions/*/installation",
    ),
    Toolchain(
        variable="VOLTA_HOME",
        usual="~/.volta",
        lent="bin tools layout.v*",
        programs="bin",
        installs="tools/image/*/*",
    ),
    Toolchain(
        variable="BUN_INSTALL",
        usual="~/.bun",
        lent="bin install/global/node_modules",
        programs="bin",
        keeps_own_folder=True,
    ),
    Toolchain(variable="DENO_INSTALL", usual="~/.deno", lent="bin", programs="bin", keeps_own_folder=True),
    Toolchain(variable="RUSTUP_HOME", usual="~/.rustup", lent="toolchains settings.toml update-hashes"),
    Toolchain(variable="CARGO_HOME", usual="~/.cargo", lent="bin", programs="bin", keeps_own_folder=True),
    Toolchain(variable="GOPATH", usual="~/go", lent="bin", programs="bin", keeps_own_folder=True),
    Toolchain(
        variable="SDKMAN_DIR",
        usual="~/.sdkman",
        lent="candidates",
        programs="candidates/*/current/bin",
        installs="candidates/*/*",
    ),
    Toolchain(
        variable="MISE_DATA_DIR",
        usual="DATA/mise",
        lent="installs plugins shims",
        programs="shims",
        installs="plugins/* installs/*/*",
    ),
    Toolchain(
        variable="ASDF_DATA_DIR",
        usual="~/.asdf",
        lent="bin lib installs plugins shims",
        programs="shims bin",
        installs="plugins/* installs/*/*",
    ),
)
# Within an installed version: what may name a private registry, with its password. Each gets a blank one.
_CREDENTIALS = {
    "pip.conf": b"",
    "pipx_metadata.json": b"",
    "uv-receipt.toml": b"",
    "etc/npmrc": b"",
    "etc/gemrc": b"",
    "conf/settings.xml": b"<settings/>\n",
    ".git/config": b"",
}
# Of ~/.local/bin only these and the links into a toolchain are lent: a person's own script may hold a key.
_MANAGERS = ("uv", "uvx", "mise", "asdf", "fnm")
_CHOICES = ("PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION", "RUSTUP_TOOLCHAIN")
_RUNTIMES = ("JAVA_HOME", "GOROOT")
# The variables that say where toolchains are.
LOCATING = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", *_RUNTIMES, *(each.variable for each in _TOOLCHAINS))


@dataclass(kw_only=True)
class Loan:
    """What a sandbox is lent, all read-only and at the host's own paths."""

    paths: list[Path] = field(default_factory=list)  # with no symlink in them
    links: dict[Path, Path] = field(default_factory=dict)
    stand_ins: dict[Path, bytes] = field(default_factory=dict)  # files, with what they are to hold there
    variables: dict[str, str] = field(default_factory=dict)
    search_path: list[str] = field(default_factory=host_system.search_path)

    def holds(self, path: str | Path) -> bool:
        return any(Path(path).is_relative_to(lent) for lent in (*self.paths, *self.links))


def find(environment: Mapping[str, str], mounts: Sequence[Mount]) -> Loan:
    """`environment` is the person's. This blocks."""
    return _Search(environment, mounts).loan()


class _Search:
    def __init__(self, environment: Mapping[str, str], mounts: Sequence[Mount]) -> None:
        self._environment = environment
        self._home = Path(environment.get("HOME") or Path.home())
        self._mounts = [*mounts, Mount(host=layout.HOME, guest=layout.HOME)]
        self._private = [self._home.resolve(), *own_places()]
        self._loan = Loan()
        self._programs: list[Path] = []  # folders

    def loan(self) -> Loan:
        loan, environment = self._loan, self._environment
        for toolchain in _TOOLCHAINS:
            if folder := next(filter(os.path.isdir, self._folders(toolchain)), None):
                self._lend_toolchain(toolchain, folder)
        self._lend_commands(self._home / ".local/bin")
        self._lend_versions()
        loan.variables |= {name: environment[name] for name in _CHOICES if name in environment}
        for name in _RUNTIMES:
            if runtime := self._as_seen(environment.get(name, "")):
                loan.variables[name] = runtime
        # The person's own order decides between a toolchain's program and the system's.
        searched = filter(None, map(self._as_seen, os.get_exec_path(environment)))
        loan.search_path = list(dict.fromkeys([*searched, *loan.search_path, *map(str, self._programs)]))
        return loan

    def _folders(self, toolchain: Toolchain) -> Iterator[Path]:
        if os.path.isabs(named := self._environment.get(toolchain.variable, "")):
            yield Path(named)
        data = self._environment.get("XDG_DATA_HOME") or self._home / ".local/share"
        for usual in toolchain.usual.split():
            start, _, rest = usual.partition("/")
            yield Path(data if start == "DATA" else self._home, rest)

    def _lend_toolchain(self, toolchain: Toolchain, folder: Path) -> None:
        if not toolchain.keeps_own_folder:
            self._loan.variables[toolchain.variable] = str(folder)
        self._programs += _matching(folder, toolchain.programs)
        real = folder.resolve()
        if self._is_out_of_bounds(folder):
            return
        if real != folder:
            self._link(folder, real)
        for part in _matching(real, toolchain.lent):
            self._lend(part)
        for install in _matching(real, toolchain.installs):
            for name, blank in _CREDENTIALS.items():
                self._hide(install / name, blank)
        for hook in _matching(real, toolchain.hooks):
            self._hide(hook, b"")

    def _hide(self, file: Path, blank: bytes) -> None:
        if os.path.isfile(file) and self._loan.holds(real := file.resolve()):
            self._loan.stand_ins[real] = blank

    def _lend_commands(self, folder: Path) -> None:
        if self._is_out_of_bounds(folder):
            return
        for command in _matching(folder, "*"):
            if command.name in _MANAGERS or (command.is_symlink() and self._loan.holds(command.resolve())):
                self._lend(command)
                self._programs.append(folder)

    def _lend_versions(self) -> None:
        """The person's default versions, which asdf and mise look for in every folder above their own."""
        versions = b""
        config = Path(self._environment.get("XDG_CONFIG_HOME") or self._home / ".config", "mise/config.toml")
        with (
            contextlib.suppress(OSError, ValueError, AttributeError, RecursionError),
            config.open("rb") as file,
        ):
            for tool, version in tomllib.load(file).get("tools", {}).items():
                if isinstance(version, str):  # A table may hold a token.
                    versions += f"{tool} {version}\n".encode()
        with contextlib.suppress(OSError):
            versions += (self._home / ".tool-versions").read_bytes()
        if versions:
            self._loan.stand_ins[Path("/.tool-versions")] = versions

    def _lend(self, path: Path) -> None:
        if self._is_out_of_bounds(path):
            return
        if (real := path.resolve()) != path:
            self._link(path, real)
        if not (self._loan.holds(real) or host_system.is_shared(real)):
            self._loan.paths.append(real)

    def _link(self, path: Path, real: Path) -> None:
        if not (self._loan.holds(path) or host_system.is_shared(path)):
            self._loan.links[path] = real

    def _is_out_of_bounds(self, path: Path) -> bool:
        """Where the sandbox can write, it could plant a link to whatever it wants at its next start."""
        real = os.path.realpath(path)
        return is_writable(path, self._mounts) or any(place.is_relative_to(real) for place in self._private)

    def _as_seen(self, folder: str) -> str | None:
        """How the sandbox reaches a folder of the host's, if it does."""
        for path in (folder, os.path.realpath(folder)) if os.path.isabs(folder) else ():
            if Path(path) in self._programs or self._loan.holds(path) or host_system.is_shared(path):
                return path
        return None


def _matching(folder: Path, patterns: str) -> list[Path]:
    found = ([folder] if pattern == "." else sorted(folder.glob(pattern)) for pattern in patterns.split())
    return [path for paths in found for path in paths if os.path.exists(path)]
