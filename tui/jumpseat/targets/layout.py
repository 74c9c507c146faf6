"""What a sandbox looks like from inside, whichever launcher makes it."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from jumpseat.paths import private_folder
from jumpseat.protocol.records import ComputerSpec

USER = "agent"
HOME = f"/home/{USER}"
PROXY_PORT = 3128


def hostname(spec: ComputerSpec) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "-", spec.name)[:63]


def proxy_port(spec: ComputerSpec) -> int | None:
    return PROXY_PORT if spec.network == "proxy" else None


def workdir(spec: ComputerSpec) -> str:
    return next((mount.guest for mount in spec.mounts if os.path.isdir(mount.host)), HOME)


def environment(spec: ComputerSpec) -> dict[str, str]:
    # X clients try an abstract socket first, and on the host's network :0 would be the person's own screen.
    display = ":7300" if spec.network == "host" else ":0"
    env = {"HOME": HOME, "LANG": "C.UTF-8", "DISPLAY": display}
    if port := proxy_port(spec):
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}")
        for name, value in {**proxies, "no_proxy": "localhost,127.0.0.1,::1"}.items():
            env[name] = env[name.upper()] = value
        env["NODE_USE_ENV_PROXY"] = "1"
    return env


def make_home(folder: Path) -> Path:
    """The host's folder that holds the sandbox's home."""
    return private_folder(private_folder(folder) / "home")


def delete_tree(folder: Path) -> None:
    """Deletes what a sandbox wrote, however deep or locked, without following a symlink.

    Subfolders are hoisted to the top instead of being walked, so depth costs neither stack nor descriptors.
    """
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    try:
        top = os.open(folder, flags)
    except FileNotFoundError:
        return
    try:
        waiting = _hoist(top, top)
        while waiting:
            name = waiting.pop()
            inner = os.open(name, flags, dir_fd=top)
            try:
                waiting += _hoist(inner, top)
            finally:
                os.close(inner)
            os.rmdir(name, dir_fd=top)
    finally:
        os.close(top)
    folder.rmdir()


def _hoist(source: int, top: int) -> list[str]:
    """Deletes a folder's files, moves its subfolders into `top`, and returns their new names."""
    moved = []
    for name in os.listdir(source):
        found = os.lstat(name, dir_fd=source)
        if not stat.S_ISDIR(found.st_mode):
            os.unlink(name, dir_fd=source)
            continue
        if found.st_mode & 0o700 != 0o700:
            os.chmod(name, 0o700, dir_fd=source)
        moved.append(os.urandom(8).hex())
        os.rename(name, moved[-1], src_dir_fd=source, dst_dir_fd=top)
    return moved
