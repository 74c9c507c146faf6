"""A guest in a pod, reached by an exec stream that may be cut, and a pod that Jumpseat only attaches to."""

from __future__ import annotations

import asyncio
import secrets
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from jumpseat.errors import JumpseatError, unknown
from jumpseat.targets import waiting
from jumpseat.targets.base import Host, Lasting
from jumpseat.targets.guest import wire
from jumpseat.targets.guest_target import World
from jumpseat.targets.kubernetes import status
from jumpseat.targets.kubernetes.kubectl import locate
from jumpseat.targets.kubernetes.namespace import Namespace
from jumpseat.targets.kubernetes.objects import Pod
from jumpseat.targets.kubernetes.place import Note, Wanted, read_note, write_note
from jumpseat.targets.kubernetes.sessions import Container, Session
from jumpseat.targets.remote_target import RemoteTarget
from jumpseat.targets.shipping import guest_program
from jumpseat.targets.tether import NoGuest

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


class _Outbox:
    """Writes to a session for a caller that cannot wait."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unsent = bytearray()
        self._has_unsent = asyncio.Event()
        self._writing = asyncio.create_task(self._write())

    def send(self, data: bytes) -> None:
        self._unsent += data
        self._has_unsent.set()

    async def close(self) -> None:
        self._writing.cancel()
        await self._session.close()

    async def _write(self) -> None:
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            data, self._unsent = self._unsent, bytearray()
            await self._session.write(bytes(data))


class PodTarget(RemoteTarget):
    def __init__(self, wanted: Wanted, folder: Path, host: Host, lasting: Lasting) -> None:
        super().__init__(host, lasting)
        self._wanted_place, self._folder, self._sockets = wanted, folder, lasting.sockets
        self._why_broken = "The stream to its pod was cut."
        self._container: Container | None = None
        self._namespace: Namespace | None = None
        self._address = lasting.earlier.address if lasting.earlier else ""  # of the guest's socket
        self._first_job: str | None = None  # for the first session, in place of "find"

    @abstractmethod
    async def _find_container(self) -> Container:
        """Of a guest that an earlier daemon started."""

    async def _placed(self) -> tuple[Note, Namespace]:
        """The computer's note, with the place that it is to have now, which is not yet written."""
        earlier = await asyncio.to_thread(read_note, self._folder)
        place = await locate(self._wanted_place, earlier.place if earlier else None)
        self._namespace = Namespace(place, self._wanted_place.environment, self._sockets)
        note = Note(place=place, owner=earlier.owner if earlier else secrets.token_hex(12))
        return note, self._namespace

    async def _greet(self, job: str, world: World) -> None:
        self._first_job = job
        try:
            await self._tie().link()
            await self._describe(world)
        except NoGuest as none:
            why = none.args[0] if none.args else "ended as soon as it started."
            raise JumpseatError("target_unavailable", f"{self.noun} {why}") from None
        if self._namespace is not None and not self._namespace.passes_websockets:
            self._host.warn(
                "The cluster refuses a WebSocket, so this pod costs a kubectl process here. "
                "The right to `get` pods/exec usually mends that."
            )

    def _of_the_home(self) -> str:
        """What to add to the news that the pod has ended."""
        return ""

    async def _dial(self, protocol: asyncio.Protocol) -> object:
        container = self._container = self._container or await self._find_container()
        job, self._first_job = self._first_job or "find", None
        pod = await container.namespace.get(Pod, "pods", container.pod)
        if (ended := status.ending(pod, container.name)) or pod is None:
            raise NoGuest(f"{ended}{self._of_the_home()}")
        program = await asyncio.to_thread(guest_program, "remote")
        session = await container.run_program(program, self._address, job)
        try:
            async with container.answering():
                if (said := await session.read(1)) == wire.NO_GUEST:
                    raise NoGuest(
                        status.last_ending(pod, container.name) or "no longer has Jumpseat's helper."
                    )
                if said != wire.GUEST_FOUND:
                    raise await container.failure(session)
        except BaseException:
            await session.close()
            raise
        outbox = _Outbox(session)
        self._carry(protocol, session, outbox.send, outbox.close)
        return None

    async def _tell_guest_to_end(self) -> bool:
        has_had_a_guest = self._tether or self.foothold
        return not has_had_a_guest or await super()._tell_guest_to_end()

    async def _disconnect(self) -> None:
        await self._close_sessions()
        if self._namespace is not None:
            await self._namespace.close()


class AttachedPodTarget(PodTarget):
    def __init__(
        self,
        pod: str,
        variables: Mapping[str, str],
        wanted: Wanted,
        folder: Path,
        host: Host,
        lasting: Lasting,
    ) -> None:
        super().__init__(wanted, folder, host, lasting)
        self._pod, _, self._container_name = pod.partition("/")
        self._variables = variables
        self._address = self._address or f"@jumpseat-{waiting.new_name()}"
        self.noun = f"The pod {self._pod}"

    async def _start_guest(self) -> None:
        try:
            self._container = await self._find_container()
            await self._greet("start", World(env=self._variables, inherit=True))
            self._serve(self._address, 0, None)
        except BaseException as error:
            await self.close()
            if isinstance(error, NoGuest):
                message = f"There is no pod {self._pod} in {self._namespace and self._namespace.place}."
                hint = "`kubectl get pods` lists them. --namespace and --context look elsewhere."
                raise JumpseatError("target_unavailable", message, hint=hint, retryable=False) from None
            raise

    async def _find_container(self) -> Container:
        await self._disconnect()
        note, namespace = await self._placed()
        if (pod := await namespace.get(Pod, "pods", self._pod)) is None:
            raise NoGuest("was deleted.")
        await asyncio.to_thread(write_note, self._folder, note)
        names = [container.name for container in pod.spec.containers]
        name = self._container_name or pod.metadata.annotations.get(_DEFAULT_CONTAINER) or names[0]
        if name not in names:
            raise unknown(f"container of {self._pod}", name, names)
        if pod.status.phase == "Pending":
            await status.until_running(
                namespace, self._pod, name, status.UNSCHEDULABLE_SECONDS, self._host.progress
            )
        return Container(namespace, self._pod, name)

    async def _end_guest(self, at_once: bool) -> None:
        self.is_out_of_reach = not await self._tell_guest_to_end()
        await self._disconnect()
