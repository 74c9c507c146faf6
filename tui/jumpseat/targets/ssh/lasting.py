"""An ssh host with Python, on which a guest runs and outlives each connection."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping

import asyncssh

from jumpseat.errors import JumpseatError
from jumpseat.targets import waiting
from jumpseat.targets.base import Lasting, Spawn, Target, gone
from jumpseat.targets.guest import wire
from jumpseat.targets.guest_target import World
from jumpseat.targets.remote_target import RemoteTarget
from jumpseat.targets.running import Tail
from jumpseat.targets.shipping import guest_program, python_command
from jumpseat.targets.ssh import launch
from jumpseat.targets.ssh.login import Route
from jumpseat.targets.ssh.process import SshProcess
from jumpseat.targets.ssh.target import LOGIN_SCRIPT_SECONDS, SshTarget
from jumpseat.targets.tether import NoGuest
from jumpseat.text import one_line


class _NoPython(Exception):
    """Its argument says why the guest's program did not run."""


async def choose_target(route: Route, variables: Mapping[str, str], lasting: Lasting | None) -> Target:
    """Its kind depends on the host, so this logs in, unless there is an earlier guest to go on with."""
    if lasting is not None and lasting.earlier is not None:
        return LastingSshTarget(route, variables, lasting, lasting.earlier.address, None)
    try:
        connection, name = await route.open(), waiting.new_name()
        if lasting is None:
            return SshTarget(route, connection, variables)
        try:
            session = await _open_session(connection, name, "start")
        except (_NoPython, NoGuest) as why:
            target = SshTarget(route, connection, variables)
            target.caveat = f"Jumpseat's helper cannot run there ({str(why) or 'it ended'}). {target.caveat}"
            return target
        return LastingSshTarget(route, variables, lasting, name, session)
    except BaseException:
        await route.close()
        raise


async def _open_session(connection: asyncssh.SSHClientConnection, name: str, job: str) -> SshProcess:
    """One whose stdin and stdout lead to the guest."""

    async def no_keeper(command: str) -> str:
        raise gone()

    token, spawn = os.urandom(8).hex(), Spawn([*python_command("python3"), name, job])
    session = SshProcess(token, False, no_keeper)
    program = await asyncio.to_thread(guest_program, "remote")
    try:
        async with asyncio.timeout(LOGIN_SCRIPT_SECONDS):
            await session.open(connection, launch.FROM_STDIN, None)
            await session.write(launch.as_line(launch.script(spawn, "/", token, None)))
            await session.started("/", "python3")
            await session.write(program)
            said = await session.stdout.read(1) + await session.stdout.read(1)
            if said[1:] == wire.GUEST_FOUND:
                return session
            why = (await Tail(1024).follow(session.stderr)).strip().rpartition("\n")[2]
    except FileNotFoundError:
        said, why = b"", "it has no python3"
    except (OSError, asyncssh.Error) as error:
        said, why = b"", str(error)
    if connection.is_closed():
        raise gone()
    raise NoGuest() if said[1:] == wire.NO_GUEST else _NoPython(one_line(why, 200) or "no answer")


class LastingSshTarget(RemoteTarget):
    noun = "Jumpseat's helper on the host"

    def __init__(
        self,
        route: Route,
        variables: Mapping[str, str],
        lasting: Lasting,
        name: str,
        first: SshProcess | None,
    ) -> None:
        super().__init__(route.host, lasting)
        self._variables, self._name = variables, name
        self._first = (route, first) if first else None
        self._next_route = route.again()

    async def _start_guest(self) -> None:
        try:
            await self._tie().link()
            await self._describe(World(env=self._variables, inherit=True))
            self._serve(self._name, 0, None)
        except BaseException:
            await self.close()
            raise

    async def _dial(self, protocol: asyncio.Protocol) -> object:
        (route, session), self._first = self._first or await self._find_guest(), None
        self._next_route = route.again()
        self._why_broken = f"{route.destination.address} stopped answering."
        route.lost = lambda cause: setattr(self, "_why_broken", cause)

        async def close() -> None:
            route.lost = lambda cause: None
            await route.close()

        self._carry(protocol, session.stdout, session.send, close)
        return None

    async def _find_guest(self) -> tuple[Route, SshProcess]:
        route = self._next_route.again()
        try:
            return route, await _open_session(await route.open(), self._name, "find")
        except BaseException as error:
            await route.close()
            if isinstance(error, _NoPython):
                raise JumpseatError(
                    "target_unavailable", f"{self.noun} cannot be reached: {error}."
                ) from None
            raise

    async def _end_guest(self, at_once: bool) -> None:
        self.is_out_of_reach = not await self._tell_guest_to_end()
        await asyncio.gather(self._close_sessions(), self._next_route.close())
