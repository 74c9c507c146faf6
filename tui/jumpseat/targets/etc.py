"""The files that Jumpseat makes for a sandbox's /etc: accounts, programs' defaults and git's author."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jumpseat import erasing
from jumpseat.paths import private_folder, unwritable
from jumpseat.targets import layout

FOLDER = "etc"  # in the computer's own
# A mount or volume may belong to another user than the sandbox's, and git would refuse it.
GIT_TRUSTS_ALL = b"[safe]\n\tdirectory = *\n"
_PACKAGES = Path("/var/lib/dpkg/status")
_SHIPPED = re.compile(rb"\n /etc/(\S+) ([0-9a-f]{32})(?=\n)")
# Hundreds of files that only the host's services read.
_OF_SERVICES = re.compile(
    r"(apparmor\.d|apt|brltty|cron\.\w+|dpkg|init\.d|logrotate\.d|pam\.d|sane\.d|systemd)/"
)
_MAX_DEFAULT_BYTES = 1024 * 1024
_GIT_SECONDS = 5


def write(computer_folder: Path, files: Mapping[str, bytes]) -> Path:
    """Makes the folder anew, with `files` by their paths in it."""
    try:
        erasing.delete_own(computer_folder, [FOLDER])
        folder = private_folder(computer_folder) / FOLDER
        for made in {(folder / name).parent for name in files}:
            made.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise unwritable(computer_folder, error) from error
    return folder


def accounts(uid: int, gid: int, shell: str) -> dict[str, bytes]:
    user = layout.USER
    passwd = f"{user}:x:{uid}:{gid}::{layout.HOME}:{shell}\nnobody:x:65534:65534::/:/bin/false\n"
    return {"passwd": passwd.encode(), "group": f"{user}:x:{gid}:\nnogroup:x:65534:\n".encode()}


def machine(hostname: str) -> dict[str, bytes]:
    texts = {
        "hostname": f"{hostname}\n",
        "hosts": f"127.0.0.1 localhost {hostname}\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "machine-id": hostname.encode().hex().ljust(32, "1")[:32] + "\n",
        "profile": '[ -n "$BASH" ] && [ -n "$PS1" ] && [ -r /etc/bash.bashrc ] && . /etc/bash.bashrc\n:\n',
    }
    return {name: text.encode() for name, text in texts.items()}


def package_defaults(mounted: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """The files in the host's /etc that are as their packages shipped them, and so hold no one's secret."""
    if not _PACKAGES.exists():
        return
    elsewhere = tuple(f"{path}/" for path in mounted)
    for shipped, digest in _SHIPPED.findall(_PACKAGES.read_bytes()):
        name = os.fsdecode(shipped)
        if _OF_SERVICES.match(name) or f"/etc/{name}/".startswith(elsewhere):
            continue
        with contextlib.suppress(OSError), open(f"/etc/{name}", "rb") as file:
            content = file.read(_MAX_DEFAULT_BYTES)
            if hashlib.md5(content, usedforsecurity=False).hexdigest() == digest.decode():
                yield name, content


def git_including(file: str) -> bytes:
    return f"[include]\n\tpath = {file}\n".encode()


def git_author(inside: layout.Layout, environment: Mapping[str, str]) -> bytes:
    """A git config with only the person's name and address, as they hold in the first mounted folder."""
    project = inside.project()
    asking = ["git", "config", "--null", "--show-scope", "--get-regexp", r"^user\.(name|email)$"]
    try:
        words = subprocess.run(
            asking,
            cwd=project.host if project else "/",
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        ).stdout.split(b"\0")
    except (OSError, subprocess.TimeoutExpired):
        return b""
    config = b"[user]\n"
    for scope, entry in zip(words[::2], words[1::2], strict=False):
        key, _, value = entry.partition(b"\n")
        if scope in (b"system", b"global"):  # The project's own config is in the sandbox already.
            quoted = value.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b" ")
            config += b'\t%s = "%s"\n' % (key.removeprefix(b"user."), quoted)
    return config
