"""The command that lets a person who came in over ssh reach a link on this machine's loopback."""

from __future__ import annotations

import contextlib
import getpass
import ipaddress
import os
import shlex
import subprocess
from urllib.parse import urlsplit


def command_for(link: str) -> str | None:
    """None if the person is at this machine, or the link needs no tunnel. It may wait for tmux."""
    with contextlib.suppress(ValueError, KeyError, OSError):
        _, _, server, ssh_port = _ssh_connection().split()
        url = urlsplit(link)
        if url.port and (host := _loopback(url.hostname or "")):
            # ssh's own end listens on 127.0.0.1 and ::1 unless it is given another address.
            near = "" if host in ("127.0.0.1", "[::1]") else f"{host}:"
            port = [] if ssh_port == "22" else ["-p", ssh_port]
            forward = f"{near}{url.port}:{host}:{url.port}"
            return shlex.join(["ssh", "-N", "-L", forward, *port, f"{getpass.getuser()}@{server}"])
    return None


def _loopback(name: str) -> str | None:
    if name.rpartition(".")[2] == "localhost":
        return "127.0.0.1"
    address = ipaddress.ip_address(name)
    if not address.is_loopback:
        return None
    return f"[{address}]" if address.version == 6 else str(address)


def _ssh_connection() -> str:
    """A program in tmux has the variables of whoever made its pane, and tmux those of who attached last."""
    if "TMUX" in os.environ:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            command = ["tmux", "show-environment", "SSH_CONNECTION"]
            said = subprocess.run(command, capture_output=True, text=True, timeout=2, check=True).stdout
            return said.partition("=")[2]
    return os.environ.get("SSH_CONNECTION", "")
