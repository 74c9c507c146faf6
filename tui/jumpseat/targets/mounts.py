"""Decides which of the host's folders a sandbox may be given."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Mount
from jumpseat.targets import layout

MAX_MOUNTS = 64
COPIES = "copies"  # in the folder of a fork
_MAX_LINKS = 40
_KERNEL = ("/proc", "/sys", "/dev")
_SYSTEM = ("/", "/usr", "/usr/bin", "/usr/lib", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/home", "/tmp")


def own_places(computer_folder: Path | None = None) -> dict[Path, str]:
    """Jumpseat's own files, with what each holds."""
    paths = Paths.find()
    places = {
        paths.sockets: "sockets",
        paths.settings: "settings",
        paths.recordings: "recordings",
        paths.state: "state",
    }
    if computer_folder is not None:
        places[computer_folder.parent] = "state"
    found = {}
    for place, what in places.items():
        # Every step towards it too: a sandbox that could replace a symlink on the way could redirect it.
        for step in (place, *place.parents):
            if step.is_symlink():
                found[step.parent.resolve() / step.name] = what
        found[place.resolve()] = what
    return found


def on_host(path: str, mounts: Sequence[Mount]) -> str | None:
    """Where a sandbox's path is on the host, by the innermost mount that holds it."""
    holding = (mount for mount in mounts if f"{path}/".startswith(f"{mount.guest}/"))
    mount = max(holding, key=lambda mount: len(mount.guest), default=None)
    return None if mount is None else mount.host + path[len(mount.guest) :]


def link_chain(path: Path) -> Iterator[Path]:
    """Each place that a symlink leads through, and last where it ends."""
    for _ in range(_MAX_LINKS):
        if not os.path.islink(path):
            break
        yield (path := Path(os.path.normpath(path.parent / path.readlink())))
    yield Path(os.path.realpath(path))


def is_writable(path: Path, mounts: Sequence[Mount]) -> bool:
    """Whether a sandbox can choose what is at this path of the host's."""
    steps = (path, *link_chain(path))
    return any(step.is_relative_to(m.host) for m in mounts if not m.read_only for step in steps)


def with_trusted_path(environment: Mapping[str, str], mounts: Sequence[Mount]) -> dict[str, str]:
    """The person's PATH may have a project's `.venv`, where a sandbox could plant a `git` or a `bwrap`."""
    folders = (Path(folder) for folder in os.get_exec_path(environment))
    trusted = (str(folder) for folder in folders if folder.is_absolute() and not is_writable(folder, mounts))
    return {**environment, "PATH": os.pathsep.join(trusted)}


def with_copies(mounts: Sequence[Mount], computer_folder: Path) -> tuple[Mount, ...]:
    """The mounts as they are to be made: a fork gets its own copies."""
    copies = computer_folder / COPIES
    return tuple(
        replace(mount, host=str(copies / str(number))) if mount.is_copy else mount
        for number, mount in enumerate(mounts)
    )


def check_mounts(mounts: Sequence[Mount], computer_folder: Path | None = None) -> None:
    """Run when a computer is added and again at each start, since the host's folders can change."""
    if len(mounts) > MAX_MOUNTS:
        raise JumpseatError("limit_exceeded", f"A computer can have at most {MAX_MOUNTS} mounts.")
    places = own_places(computer_folder) if mounts else {}
    for index, mount in enumerate(mounts):
        if not mount.is_copy:
            _check_host(mount.host, places)
        elif os.path.islink(mount.host) or not os.path.exists(mount.host):
            raise _bad(f"The fork's copy at {mount.host} is gone.", "Remove the computer, and fork again.")
        _check_guest(mount.guest)
        if any(other.guest == mount.guest for other in mounts[:index]):
            raise _bad(f"Two mounts go to {mount.guest}.", "Give each its own place, as HOST:GUEST.")
    homes = [Mount(host=str(computer_folder / "home"), guest=layout.HOME)] if computer_folder else []
    for mount in mounts:
        for outer in (*homes, *mounts):
            _check_nested(mount, outer)


def identities(mounts: Sequence[Mount]) -> dict[str, tuple[int, int] | None]:
    """Which folder or file each host path names now. A sandbox keeps the one that it started with."""
    found: dict[str, tuple[int, int] | None] = {}
    for mount in mounts:
        try:
            status = os.stat(mount.host)
        except OSError:
            found[mount.host] = None
        else:
            found[mount.host] = status.st_dev, status.st_ino
    return found


def _check_host(host: str, places: dict[Path, str]) -> None:
    if not os.path.isabs(host) or not host.isprintable():
        raise _bad(f"The mount {host!r} is not an absolute path.", "Give the folder's full path.")
    if not (os.path.isdir(host) or os.path.isfile(host)):
        raise _bad(f"The mount {host} is not a folder or a file.", "Make it first, or mount another.")
    real = Path(host).resolve()
    if real != Path(host):
        # A sandbox that can write where the link is could otherwise choose what it gets at its next start.
        raise _bad(f"The mount {host} leads through a symlink.", f"If {real} is what you mean, mount that.")
    if any(real.is_relative_to(folder) for folder in _KERNEL):
        raise _bad(f"The mount {host} belongs to the host's kernel.", "Mount a project's folder.")
    for place, what in places.items():
        if _within(place, real) or _within(real, place):
            raise JumpseatError(
                "permission_denied",
                f"The mount {host} would expose Jumpseat's own {what} ({place}).",
                hint="Mount a narrower folder, or keep JUMPSEAT_HOME elsewhere.",
            )


def _within(inner: Path, outer: Path) -> bool:
    """By identity as well as by name, for bind mounts and for file systems that ignore case."""
    if inner.is_relative_to(outer):
        return True
    if outer.is_symlink() or not os.path.exists(outer):
        return False
    steps = inner.parents if inner.is_symlink() else (inner, *inner.parents)
    return any(os.path.exists(step) and step.samefile(outer) for step in steps)


def _check_guest(guest: str) -> None:
    plain = guest.startswith("/") and not guest.startswith("//") and posixpath.normpath(guest) == guest
    if not plain or not guest.isprintable():
        raise _bad(f"The mount point {guest!r} is not a plain absolute path.", "Use one such as /work.")
    if guest in _SYSTEM or any(PurePosixPath(guest).is_relative_to(folder) for folder in _KERNEL):
        raise _bad(f"A mount at {guest} would hide part of the sandbox's system.", "Use HOST:/work.")


def _check_nested(mount: Mount, outer: Mount) -> None:
    """A launcher makes mount points with the host's rights, so it must not meet a sandbox's symlink."""
    if mount.guest == outer.guest or not PurePosixPath(mount.guest).is_relative_to(outer.guest):
        return
    step = Path(outer.host)
    for part in PurePosixPath(mount.guest).relative_to(outer.guest).parts:
        step /= part
        if os.path.islink(step):
            raise _bad(f"The mount point {mount.guest} leads through a symlink.", f"Remove {step}.")


def _bad(message: str, hint: str) -> JumpseatError:
    return JumpseatError("invalid_argument", message, hint=hint)
