"""Where settings, state, sockets and recordings live."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from jumpseat.errors import JumpseatError

# A socket's address holds 104 bytes on macOS and 108 on Linux; the longest socket name takes 13.
_LONGEST_SOCKET_FOLDER = 88


class Paths(NamedTuple):
    """The folders of one Jumpseat installation."""

    config: Path
    state: Path
    recordings: Path

    @classmethod
    def find(cls, home: str | os.PathLike[str] | None = None) -> Paths:
        """The folders under `home` or `JUMPSEAT_HOME`, else the platform's usual ones."""
        if chosen := home or os.environ.get("JUMPSEAT_HOME"):
            root = Path(chosen).expanduser().absolute()
            return cls(root, root / "state", root / "sessions")
        import platformdirs

        return cls(
            platformdirs.user_config_path("jumpseat"),
            platformdirs.user_state_path("jumpseat"),
            platformdirs.user_data_path("jumpseat") / "sessions",
        )

    @property
    def settings(self) -> Path:
        return self.config / "config.toml"

    @property
    def sockets(self) -> Path:
        """Beside the state, unless that path is too long for a socket's address.

        It never depends on `XDG_RUNTIME_DIR` or `TMPDIR`: MCP clients start servers without them, and must
        find the same daemon as the person does.
        """
        folder = self.state / "run"
        if len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER:
            return folder
        import hashlib

        digest = hashlib.sha256(os.fsencode(self.state.resolve())).hexdigest()[:16]
        return Path("/tmp") / f"jumpseat-{os.getuid()}-{digest}"

    @property
    def control_socket(self) -> Path:
        """The person's endpoint."""
        return self.sockets / "control.sock"

    @property
    def agent_socket(self) -> Path:
        """The endpoint behind `jumpseat mcp`."""
        return self.sockets / "agent.sock"

    @property
    def daemon_lock(self) -> Path:
        """The running daemon holds it, and writes its pid there."""
        return self.sockets / "daemon.lock"

    @property
    def daemon_log(self) -> Path:
        return self.state / "daemon.log"

    @property
    def file_store(self) -> Path:
        """The tracked files of all computers and sessions."""
        return self.state / "files.sqlite"

    @property
    def work(self) -> Path:
        """What the next daemon needs in order to take up running work."""
        return self.state / "work"

    @property
    def ledger(self) -> Path:
        """It is there while a daemon runs, and after one has left work to the next."""
        return self.work / "ledger.jsonl"

    def computer(self, name: str) -> Path:
        """The folder for what one computer keeps, such as a sandbox's home."""
        return self.state / "computers" / name


def private_folder(path: Path) -> Path:
    """Makes `path` a folder that only this user can enter, and returns it."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = path.stat()
        if found.st_uid != os.getuid() or path.lstat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        if stat.S_IMODE(found.st_mode) & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise unwritable(path, error) from error
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` only once it is whole. Raises OSError."""
    import tempfile

    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".jumpseat-")
    try:
        with open(descriptor, "wb") as file:
            yield file
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


def write_private(path: Path, data: bytes) -> None:
    """Replaces the file at `path` in one step, readable by this user alone."""
    try:
        real = path.resolve()
        real.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(real) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> JumpseatError:
    """The error for one of Jumpseat's own files that cannot be written."""
    return JumpseatError(
        "permission_denied",
        f"Cannot write to {path}: {error.strerror or error}.",
        hint="Make it writable, or set JUMPSEAT_HOME to a folder that is.",
    )
