"""What a guest looks up on its computer: the user's shells, and the way to a port or socket."""

from __future__ import annotations

import os
import pwd
import socket
from typing import Any, Union

CONNECT_SECONDS = 10
Address = Union[int, str, list[Any]]  # a port, a path, or a host and its port


def shells(env: dict[str, str]) -> tuple[str, str]:
    """The interactive one, and the one for commands."""
    folders = [*os.get_exec_path(env), "/bin"]
    bash = _first_program([os.path.join(folder, "bash") for folder in folders if folder.startswith("/")])
    return _first_program([env.get("SHELL") or _login_shell()]) or bash or "/bin/sh", bash or "/bin/sh"


def _login_shell() -> str:
    try:
        shell = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return ""
    # An engine that invents the user gives it /bin/sh, whatever else the image has.
    return "" if shell.endswith(("/sh", "/nologin", "/false")) else shell


def _first_program(paths: list[str]) -> str | None:
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def connect(address: Address) -> socket.socket:
    if isinstance(address, list):
        return socket.create_connection((address[0], address[1]), CONNECT_SECONDS)
    if isinstance(address, str):
        return _dial(socket.AF_UNIX, address)
    try:
        return _dial(socket.AF_INET, ("127.0.0.1", address))
    except ConnectionRefusedError as refused:
        # Servers that bind "localhost" often get only ::1.
        try:
            return _dial(socket.AF_INET6, ("::1", address))
        except OSError:
            raise refused from None


def _dial(family: int, address: str | tuple[str, int]) -> socket.socket:
    connection = socket.socket(family)
    try:
        connection.settimeout(CONNECT_SECONDS)
        connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection
