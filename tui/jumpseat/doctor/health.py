"""The doctor's checks of the daemon and of what it needs in order to start."""

from __future__ import annotations

from jumpseat.client.connection import Connection
from jumpseat.core.computers_file import DefinitionsFile
from jumpseat.doctor.check import Check
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.requests import GetStatus


def daemon(paths: Paths) -> Check:
    try:
        if (connection := Connection.existing(paths, quick=True)) is None:
            return Check("daemon", "ok", "not running; any command starts it")
        with connection:
            return Check("daemon", "ok", f"answers, as pid {connection.request(GetStatus()).pid}")
    except JumpseatError as error:
        return Check("daemon", "failed", error.message, error.hint)


def definitions(paths: Paths) -> Check:
    file = DefinitionsFile(paths)
    if fault := file.fault():
        return Check("computers", "failed", fault.message, fault.hint)
    return Check("computers", "ok", str(file.path) if file.path.exists() else "none added yet")
