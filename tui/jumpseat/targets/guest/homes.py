"""Writes a pod's home to stdout as a tar file, or fills it from stdin. It is sent apart from the guest."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
import sys
import tarfile
import time

_FAREWELL_SECONDS = 0.5


def main() -> None:
    job, home = sys.argv[1:]
    os.chdir(home)
    if job == "pack":
        _end_all_others()
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
            _pack(archive)
    else:
        with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
            archive.extraction_filter = lambda member, _: member  # It is this sandbox's own, links and all.
            archive.extractall(numeric_owner=True)


def _end_all_others() -> None:
    """All in the container but its first process, so that no file changes meanwhile."""
    deadline = time.monotonic() + _FAREWELL_SECONDS
    with contextlib.suppress(ProcessLookupError):
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGCONT):
            os.kill(-1, number)
        while time.monotonic() < deadline:
            time.sleep(0.01)
            os.kill(-1, 0)
        os.kill(-1, signal.SIGKILL)


def _pack(archive: tarfile.TarFile) -> None:
    device, paths = os.stat(".").st_dev, os.listdir()
    while paths:
        path = paths.pop()
        member = archive.gettarinfo(path)
        if member is None or os.lstat(path).st_dev != device:
            continue  # a socket, or what a template has mounted there
        if (member.isreg() or member.isdir()) and not os.access(path, os.R_OK | os.X_OK * member.isdir()):
            os.chmod(path, member.mode | stat.S_IRUSR | stat.S_IXUSR)
        if member.isreg():
            with open(path, "rb") as file:
                archive.addfile(member, file)
        else:
            archive.addfile(member)
        if member.isdir():
            paths += [os.path.join(path, name) for name in os.listdir(path)]
