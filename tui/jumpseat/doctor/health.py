"""The doctor's checks of the daemon and of what it needs in order to start."""

from __future__ import annotations

from jumpseat.client.connection import Connection
from jumpseat.core import footholds
from jumpseat.core.computers_file import DefinitionsFile
from jumpseat.doctor.check import Check
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol import wire
from jumpseat.protocol.requests import GetStatus


def daemon(paths: Paths) -> Check:
    try:
        if (connection := Connection.existing(paths, quick=True)) is None:
            if waiting := "; ".join(map(str, footholds.work(paths))):
                fix = "Any command takes it up, and `jumpseat daemon stop` ends it."
                return Check("daemon", "missing", f"not running, and work waits for it: {waiting}", fix)
            return Check("daemon", "ok", "not running; any command starts it")
        with connection:
            status = connection.request(GetStatus())
        notes = [f"{name} waits: {cause}" for name, cause in status.waiting.items()]
        advice = wire.outdated(connection.welcome)
        detail = "; ".join([f"answers, as pid {status.pid}", *notes])
        return Check("daemon", "missing" if notes or advice else "ok", detail, advice)
    except JumpseatError as error:
        return Check("daemon", "failed", error.message, error.hint)


def definitions(paths: Paths) -> Check:
    file = DefinitionsFile(paths)
    if fault := file.fault():
        return Check("computers", "failed", fault.message, fault.hint)
    return Check("computers", "ok", str(file.path) if file.path.exists() else "none added yet")
