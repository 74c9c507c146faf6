"""A sandbox made of the host's own programs, in namespaces that bubblewrap sets up."""

from __future__ import annotations

import functools
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.targets import etc, host_system, layout, packages, toolchains, user_namespaces
from jumpseat.targets.base import Host, Lasting
from jumpseat.targets.hosted import HostedTarget, Launch, to_the_end
from jumpseat.targets.mounts import check_mounts, own_places
from jumpseat.targets.shipping import guest_program, python_command

UID = 1000  # Not root, under which Chromium refuses to use its own sandbox.
OTHERWISE = (
    "Or use a container (`jumpseat image build`, or `jumpseat computer add NAME --sandbox --image IMAGE`), "
    "or this machine with no isolation (`jumpseat computer add NAME --local`)."
)
_NO_NAMESPACES = re.compile("namespace|uid map|not permitted|RTM_NEWADDR|mount proc", re.IGNORECASE)
_IN_MEMORY = ("/dev/shm", "/run", "/tmp", "/var/tmp")


class CannotRun(JumpseatError):
    """No sandbox of this kind can run on this machine, however it is defined."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__("target_unavailable", message, hint=hint, retryable=False)


class BubblewrapTarget(HostedTarget):
    noun = "The sandbox"

    def __init__(
        self,
        inside: layout.Layout,
        folder: Path,
        host: Host,
        environment: Mapping[str, str] = os.environ,
        lasting: Lasting | None = None,
    ) -> None:
        super().__init__(host, lasting)
        self._inside, self._folder = inside, folder
        self._environment = environment  # the person's, which says where things are; nothing inside sees it

    async def _prepare(self) -> Launch:
        return await to_the_end(self._plan)

    def _outliving(self, launch: Launch, listener: int) -> Launch:
        """It dies with its parent, so that it can be forced to. A shell stands in for the daemon as that."""
        return replace(launch, argv=["/bin/sh", "-c", '"$@"; exit', "sh", *launch.argv, str(listener)])

    def _plan(self) -> Launch:
        inside, bwrap = self._inside, find(self._environment)
        check_mounts(inside.mounts, self._folder)
        home = layout.make_home(self._folder)
        python, python_mount = _python()
        loan = toolchains.find(self._environment, inside.mounts) if inside.toolchains else toolchains.Loan()
        shared = [*filter(_is_folder, host_system.PROGRAMS), *host_system.settings(), *python_mount]
        covered = _to_cover(shared, self._folder)
        covered_folders = [*filter(os.path.isdir, covered)]

        argv = [bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        argv += ["--unshare-cgroup-try", "--uid", str(UID), "--gid", str(UID), "--hostname", inside.hostname]
        # As pid 1 the guest cannot be killed from inside, not even by `kill -9 -1`.
        argv += ["--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        argv += ["--proc", "/proc", "--dev", "/dev"]
        cap = ["--size", str(inside.memory_folder_mb * 1_000_000)] if caps_memory_folders(bwrap) else []
        for folder in _IN_MEMORY:
            argv += [*cap, "--tmpfs", folder]
        argv += ["--dir", "/tmp/.X11-unix", *(_proc_covers() if os.getuid() == 0 else [])]
        own_etc = self._write_etc(shared, loan)
        argv += ["--bind", str(own_etc), "/etc"]
        if inside.network == "host":
            argv += ["--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
        else:
            argv += ["--unshare-net"]
        for link in filter(os.path.islink, host_system.PROGRAMS):
            argv += ["--symlink", os.readlink(link), link]
        for path in shared:
            argv += ["--ro-bind", path, path]
        for place in covered:
            argv += ["--tmpfs", place] if place in covered_folders else ["--ro-bind", os.devnull, place]
        argv += [*_lending(loan, own_etc), "--bind", str(home), layout.HOME]
        for mount in sorted(inside.mounts, key=lambda mount: mount.guest):
            argv += ["--ro-bind" if mount.read_only else "--bind", mount.host, mount.guest]
        # Each had to be writable for the mount points in it.
        sealed = {"/", "/dev", "/etc", *covered_folders} - {layout.HOME, *(m.guest for m in inside.mounts)}
        for folder in sorted(sealed):
            argv += ["--remount-ro", folder]
        argv += ["--chdir", "/", *python_command(python)]

        path = os.pathsep.join([f"{layout.HOME}/.local/bin", *loan.search_path])
        own = {**loan.variables, "PATH": path, "USER": layout.USER, "LOGNAME": layout.USER}
        return Launch(
            argv=argv,
            env=own | inside.environment(),
            launcher_env={},
            program=guest_program(),
            workdir=inside.workdir(),
            proxy_port=inside.proxy_port,
        )

    def _write_etc(self, shared: Sequence[str], loan: toolchains.Loan) -> Path:
        files = dict(etc.package_defaults(shared))
        files |= etc.accounts(UID, UID, "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh")
        files |= etc.machine(self._inside.hostname)
        files["gitconfig"] = etc.git_author(self._inside, self._environment)
        files |= {f"jumpseat/{number}": content for number, content in enumerate(loan.stand_ins.values())}
        return etc.write(self._folder, files)

    def _failure(self, message: str, said: str) -> JumpseatError:
        if _NO_NAMESPACES.search(said):
            return CannotRun(message, f"{user_namespaces.advice()} {OTHERWISE}")
        hint = f"`jumpseat doctor` checks what a sandbox needs. {OTHERWISE}"
        return JumpseatError("target_unavailable", message, hint=hint)


def find(environment: Mapping[str, str]) -> str:
    if sys.platform != "linux":
        raise CannotRun("A sandbox without an image needs Linux.", OTHERWISE.replace("Or use", "Use"))
    if (bwrap := shutil.which("bwrap", path=environment.get("PATH"))) is None:
        raise CannotRun("A sandbox needs bubblewrap.", f"{packages.advice('bubblewrap')} {OTHERWISE}")
    return bwrap


@functools.cache
def caps_memory_folders(bwrap: str) -> bool:
    """It can from version 0.7 on. This blocks."""
    return (
        b"--size" in subprocess.run([bwrap, "--help"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    )


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _python() -> tuple[str, list[str]]:
    """The guest's interpreter, and the installation to mount for it if it is not the system's."""
    if python := host_system.python():
        return python, []
    own, prefix = os.path.realpath(sys.executable), os.path.realpath(sys.base_prefix)
    home = Path.home().resolve()
    if not Path(own).is_relative_to(prefix) or (home / ".local").is_relative_to(prefix):
        raise CannotRun("A sandbox needs the system's python3.", f"{packages.advice('python')} {OTHERWISE}")
    return own, [prefix]


def _proc_covers() -> list[str]:
    """The kernel's settings heed the owner's uid alone, so root's sandbox could change the host's."""
    argv = ["--ro-bind", "/proc/sys", "/proc/sys"]
    for folder in ("acpi", "asound", "driver", "dynamic_debug", "fs", "scsi", "tty"):
        if os.path.isdir(f"/proc/{folder}"):
            argv += ["--tmpfs", f"/proc/{folder}", "--remount-ro", f"/proc/{folder}"]
    for entry in os.scandir("/proc"):
        if entry.is_file(follow_symlinks=False):
            mode = entry.stat().st_mode
            if mode & stat.S_IWUSR or not mode & stat.S_IROTH or entry.name == "keys":
                argv += ["--ro-bind", os.devnull, entry.path]
    return argv


def _to_cover(shared: Sequence[str], folder: Path) -> list[str]:
    """A home under /usr, say. Nothing can move it out from under its cover, since /usr is read-only."""
    covered: list[str] = []
    for place in sorted({Path.home().resolve(), *own_places(folder)}):
        is_exposed = any(place.is_relative_to(path) and place != Path(path) for path in shared)
        is_covered = any(place.is_relative_to(other) for other in covered)
        if is_exposed and not is_covered and place.exists() and not place.is_symlink():
            covered.append(str(place))
    return covered


def _lending(loan: toolchains.Loan, own_etc: Path) -> list[str]:
    argv = []
    for path in loan.paths:
        argv += ["--ro-bind", str(path), str(path)]
    for link, real in loan.links.items():
        argv += ["--symlink", str(real), str(link)]
    for number, file in enumerate(loan.stand_ins):
        argv += ["--ro-bind", f"{own_etc}/jumpseat/{number}", str(file)]
    return argv
