"""A sandbox made of the host's own programs, in namespaces that bubblewrap sets up."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
import sys
from collections.abc import Mapping
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private
from jumpseat.targets import layout, packages
from jumpseat.targets.base import Host
from jumpseat.targets.hosted import HostedTarget, Launch, guest_program, to_the_end
from jumpseat.targets.mounts import check_mounts, own_places
from jumpseat.targets.shipping import python_command

UID = 1000  # Not root, under which Chromium refuses to use its own sandbox.
OTHERWISE = (
    "Or use a container (`jumpseat computer add NAME --sandbox --image IMAGE`), "
    "or this machine with no isolation (`jumpseat computer add NAME --local`)."
)
SYSTEM_PYTHONS = ("/usr/bin/python3", "/usr/local/bin/python3")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# Named one by one: /etc holds secrets, and a sandbox started by root can read whatever root owns.
_SHARED = """
    /etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates
    /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/crypto-policies
    /var/lib/ca-certificates /etc/fonts /var/cache/fontconfig /etc/X11 /etc/xdg/openbox /etc/gtk-3.0
    /etc/chromium /etc/chromium.d /opt/google/chrome /etc/localtime /etc/timezone /etc/os-release
    /etc/debian_version /etc/mime.types /etc/magic /etc/protocols /etc/services /etc/shells /etc/terminfo
    /etc/inputrc /etc/bash.bashrc /etc/bashrc /etc/bash_completion /etc/vim /etc/vimrc /etc/nanorc
    /etc/manpath.config /etc/groff /etc/perl /etc/python3* /etc/java* /etc/ImageMagick-* /etc/locale.alias
    /sys/devices/system/cpu
"""


class BubblewrapTarget(HostedTarget):
    noun = "The sandbox"

    def __init__(
        self, inside: layout.Layout, folder: Path, host: Host, environment: Mapping[str, str] = os.environ
    ) -> None:
        super().__init__(host)
        self._inside, self._folder = inside, folder
        self._search_path = environment.get("PATH")  # where bubblewrap is; nothing inside sees it

    async def _prepare(self) -> Launch:
        return await to_the_end(self._plan)

    def _plan(self) -> Launch:
        inside = self._inside
        if sys.platform != "linux":
            raise _unavailable("A sandbox without an image needs Linux.", OTHERWISE.replace("Or use", "Use"))
        bwrap = shutil.which("bwrap", path=self._search_path)
        if bwrap is None:
            raise _unavailable("A sandbox needs bubblewrap.", f"{packages.advice('bubblewrap')} {OTHERWISE}")
        check_mounts(inside.mounts, self._folder)
        home = layout.make_home(self._folder)
        hostname = inside.hostname
        python, python_mount = _python()
        argv = [bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        argv += ["--unshare-cgroup-try", "--uid", str(UID), "--gid", str(UID), "--hostname", hostname]
        # As pid 1 the guest cannot be killed from inside, not even by `kill -9 -1`.
        argv += ["--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        if inside.network == "host":
            argv += ["--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
        else:
            argv += ["--unshare-net"]
        argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm", "--tmpfs", "/run"]
        argv += ["--tmpfs", "/tmp", "--dir", "/tmp/.X11-unix", "--tmpfs", "/var/tmp"]
        argv += _proc_covers() if os.getuid() == 0 else []
        argv += _system_mounts(python_mount, self._folder)
        for name, text in _etc(hostname).items():
            file = self._folder / "etc" / name
            if not file.is_file() or file.read_text() != text:
                write_private(file, text.encode())
            argv += ["--ro-bind", str(file), f"/etc/{name}"]
        argv += ["--bind", str(home), layout.HOME]
        for mount in sorted(inside.mounts, key=lambda mount: mount.guest):
            argv += ["--ro-bind" if mount.read_only else "--bind", mount.host, mount.guest]
        argv += ["--remount-ro", "/", "--chdir", "/", *python_command(python)]
        path = f"{layout.HOME}/.local/bin:{SYSTEM_PATH}"
        env = {**inside.environment(), "PATH": path, "USER": layout.USER, "LOGNAME": layout.USER}
        return Launch(
            argv=argv,
            env=env,
            launcher_env={},
            program=guest_program(),
            workdir=inside.workdir(),
            proxy_port=inside.proxy_port,
        )

    def _advice(self, said: str) -> str:
        if re.search("namespace|uid map|not permitted|RTM_NEWADDR|mount proc", said, re.IGNORECASE):
            return f"{namespace_advice()} {OTHERWISE}"
        return f"`jumpseat doctor` checks what a sandbox needs. {OTHERWISE}"


def namespace_advice() -> str:
    """Why this system may refuse user namespaces, and what allows them."""
    for name, refusing, allowing in (
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "15000"),
    ):
        file = Path("/proc/sys", *name.split("."))
        if os.access(file, os.R_OK) and file.read_text().strip() == refusing:
            return f"This system restricts user namespaces; `sudo sysctl {name}={allowing}` allows them."
    return "This system does not allow the namespaces that a sandbox needs, as is usual inside a container."


def system_python() -> str | None:
    for python in SYSTEM_PYTHONS:
        real = os.path.realpath(python)
        version = re.search(r"python3\.(\d+)$", real)
        if is_shared(real) and os.access(real, os.X_OK) and not (version and int(version[1]) < 9):
            return real
    return None


def is_shared(program: str) -> bool:
    """Whether a sandbox can run this program of the host's. It cannot run a snap behind a wrapper."""
    real = Path(program).resolve()
    if not any(real.is_relative_to(folder) for folder in (*PROGRAMS, *_SHARED.split())):
        return False
    try:
        with real.open("rb") as file:
            start = file.read(8192)
    except OSError:
        return False
    return real.name != "snap" and not (start.startswith(b"#!") and b"/snap/bin/" in start)


def _python() -> tuple[str, str | None]:
    """The guest's interpreter, and the installation to mount for it if it is not the system's."""
    if python := system_python():
        return python, None
    own, prefix = os.path.realpath(sys.executable), os.path.realpath(sys.base_prefix)
    home = Path.home().resolve()
    if not Path(own).is_relative_to(prefix) or (home / ".local").is_relative_to(prefix):
        hint = f"{packages.advice('python')} {OTHERWISE}"
        raise _unavailable("A sandbox needs the system's python3.", hint)
    return own, prefix


def _proc_covers() -> list[str]:
    """The kernel's settings heed the owner's uid alone, so root's sandbox could change the host's."""
    argv = ["--ro-bind", "/proc/sys", "/proc/sys"]
    for folder in ("acpi", "asound", "driver", "dynamic_debug", "fs", "scsi", "tty"):
        if os.path.isdir(f"/proc/{folder}"):
            argv += ["--tmpfs", f"/proc/{folder}"]
    for entry in os.scandir("/proc"):
        if entry.is_file(follow_symlinks=False):
            mode = entry.stat().st_mode
            if mode & stat.S_IWUSR or not mode & stat.S_IROTH or entry.name == "keys":
                argv += ["--ro-bind", os.devnull, entry.path]
    return argv


def _system_mounts(python_mount: str | None, folder: Path) -> list[str]:
    argv: list[str] = []
    shared = [path for pattern in _SHARED.split() for path in glob.glob(pattern) if os.path.exists(path)]
    if python_mount:
        shared.append(python_mount)
    for path in PROGRAMS:
        if os.path.islink(path):
            argv += ["--symlink", os.readlink(path), path]
        elif os.path.isdir(path):
            shared.insert(0, path)
    for path in shared:
        argv += ["--ro-bind", path, path]
    # A home under /usr, say, is covered up. Nothing can move it out from under the cover: it is read-only.
    covered: list[Path] = []
    for place in sorted({Path.home().resolve(), *own_places(folder)}):
        exposed = any(place.is_relative_to(path) and place != Path(path) for path in shared)
        if exposed and place.exists() and not place.is_symlink():
            if not any(place.is_relative_to(other) for other in covered):
                argv += ["--tmpfs", str(place)] if place.is_dir() else ["--ro-bind", os.devnull, str(place)]
            covered.append(place)
    return argv


def _etc(hostname: str) -> dict[str, str]:
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    user = layout.USER
    return {
        "passwd": f"{user}:x:{UID}:{UID}::{layout.HOME}:{shell}\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{user}:x:{UID}:\nnogroup:x:65534:\n",
        "hostname": f"{hostname}\n",
        "hosts": f"127.0.0.1 localhost {hostname}\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "machine-id": hostname.encode().hex().ljust(32, "1")[:32] + "\n",
        "profile": '[ -n "$BASH" ] && [ -n "$PS1" ] && [ -r /etc/bash.bashrc ] && . /etc/bash.bashrc\n:\n',
    }


def _unavailable(message: str, hint: str) -> JumpseatError:
    return JumpseatError("target_unavailable", message, hint=hint, retryable=False)
