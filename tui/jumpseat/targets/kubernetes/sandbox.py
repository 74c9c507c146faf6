"""A sandbox in a pod that Jumpseat makes when the computer starts, and deletes when it stops."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import secrets
from pathlib import Path

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.settings import Settings
from jumpseat.targets import etc
from jumpseat.targets.base import Host, Lasting
from jumpseat.targets.guest_target import World
from jumpseat.targets.kubernetes import belongings, homes, isolation, manifests, status, template
from jumpseat.targets.kubernetes.belongings import Belongings
from jumpseat.targets.kubernetes.manifests import CONFIG_FOLDER, CONTAINER, Manifests, PodOptions
from jumpseat.targets.kubernetes.namespace import Namespace
from jumpseat.targets.kubernetes.objects import Object, Pod
from jumpseat.targets.kubernetes.place import SAVED_HOME, Wanted, read_note
from jumpseat.targets.kubernetes.sessions import Container
from jumpseat.targets.kubernetes.target import PodTarget
from jumpseat.targets.layout import HOME, USER, Layout
from jumpseat.targets.tether import NoGuest

_GIT_CONFIG = f"{CONFIG_FOLDER}/gitconfig"


class SandboxPodTarget(PodTarget):
    noun = "Its pod"

    def __init__(
        self,
        inside: Layout,
        options: PodOptions,
        wanted: Wanted,
        folder: Path,
        host: Host,
        settings: Settings,
        lasting: Lasting,
    ) -> None:
        super().__init__(wanted, folder, host, lasting)
        self._inside = dataclasses.replace(inside, memory_folder_mb=settings.memory_folder_mb)
        self._options, self._start_seconds = options, settings.kubernetes.start_seconds
        self._lock, self._has_lock = belongings.lock_of(folder), False
        self._own: Belongings | None = None
        self._has_unused_claim = False

    async def _start_guest(self) -> None:
        try:
            path = self._options.template
            given = await asyncio.to_thread(template.read, path) if path else {}
            own = await self._prepare()
            name = manifests.new_name(self._inside.name, secrets.token_hex(3))
            wanted = Manifests(
                name=name, owner=own.note.owner, inside=self._inside, options=self._options, template=given
            )
            self._address = manifests.socket_name(name)
            self._container = await self._make_pod(own, wanted)
            await self._move_in(own, self._container)
            self._serve(self._address, 0, self._inside.proxy_port)
        except BaseException:
            await self.close()
            raise

    async def _hold_folder(self) -> None:
        self._has_lock = self._has_lock or await self._lock.acquire()

    async def _prepare(self) -> Belongings:
        """Removes any earlier pod, from the place that it was made in."""
        await self._hold_folder()
        note, namespace = await self._placed()
        async with belongings.noted(self._folder, namespace.environment, self._sockets) as left:
            if left is not None:
                if left.note.pod is not None:
                    self._host.progress(f"Removing its earlier pod, {left.note.pod}.")
                await left.save_home()
                await left.remove_pod()
                note = replace(note, claim=left.note.claim)
        self._own = Belongings(self._folder, note, namespace)
        return self._own

    async def _make_pod(self, own: Belongings, wanted: Manifests) -> Container:
        namespace, name, is_cut_off = own.namespace, wanted.name, self._inside.network != "host"
        self._host.progress(f"Making the pod {name} in {namespace.place}.")
        claim = (own.note.claim or f"{name}-home") if self._options.storage else None
        pod = wanted.pod(claim)
        # These ask before anything is noted, so that a refusal leaves nothing to clear up.
        await namespace.get(Object, "pods", name)
        if is_cut_off:
            await isolation.check_no_way_out(namespace, pod["metadata"]["labels"])
        lacks_claim = claim and not await namespace.get(Object, "persistentvolumeclaims", claim)
        if lacks_claim and own.note.claim:
            self._host.warn(f"The volume claim {claim} is gone, so the home starts empty.")
        await own.noting(pod=name, has_policy=is_cut_off, claim=claim or own.note.claim)
        if claim and lacks_claim:
            self._has_unused_claim = True
            await namespace.create("persistentvolumeclaims", wanted.claim(claim))
        if is_cut_off:
            await namespace.create("networkpolicies", wanted.policy())
        await namespace.create("pods", pod)
        if is_cut_off:
            await namespace.create("pods", wanted.witness(pod, isolation.WITNESS))
        await self._running(namespace, name)
        container = Container(namespace, name, CONTAINER)
        if is_cut_off:
            self._host.progress("Checking that it cannot reach a second pod.")
            await isolation.check_enforced(
                container, await self._running(namespace, manifests.witness_name(name))
            )
            await own.delete("pods", manifests.witness_name(name))
        return container

    async def _running(self, namespace: Namespace, name: str) -> Pod:
        return await status.until_running(
            namespace, name, CONTAINER, self._start_seconds, self._host.progress
        )

    async def _move_in(self, own: Belongings, container: Container) -> None:
        saved, inside = self._folder / SAVED_HOME, self._inside
        if await asyncio.to_thread(saved.exists):
            self._host.progress("Putting its home back.")
            await homes.restore(container, self._folder)
        # The image may have no account of that number, and programs then look at these.
        user = dict.fromkeys(("USER", "LOGNAME"), "root" if self._options.as_root else USER)
        env = {**user, "GIT_CONFIG_SYSTEM": _GIT_CONFIG, **inside.environment()}
        await self._greet("wake", World(env=env, inherit=True, workdir=HOME, proxy_port=inside.proxy_port))
        author = await asyncio.to_thread(etc.git_author, inside, dict(self._wanted_place.environment))
        with contextlib.suppress(OSError):
            await self.write(_GIT_CONFIG, etc.git_including("/etc/gitconfig") + etc.GIT_TRUSTS_ALL + author)
        self._has_unused_claim = False
        if self._options.storage:
            await asyncio.to_thread(saved.unlink, missing_ok=True)
        else:
            await own.noting(holds_home=True)

    async def _find_container(self) -> Container:
        await self._hold_folder()
        note = await asyncio.to_thread(read_note, self._folder)
        if note is None or note.pod is None or manifests.socket_name(note.pod) != self._address:
            raise NoGuest("was deleted.")
        self._namespace = Namespace(note.place, self._wanted_place.environment, self._sockets)
        self._own = Belongings(self._folder, note, self._namespace)
        return Container(self._namespace, note.pod, CONTAINER)

    def _of_the_home(self) -> str:
        if self._options.storage:
            return " Its home is kept."
        return " It had no --storage, so its home goes back to how it was at its last stop."

    async def _end_guest(self, at_once: bool) -> None:
        try:
            if self._own is None and self.foothold is not None:
                with contextlib.suppress(NoGuest):
                    self._container = await self._find_container()
            if self._own is not None:
                await self._take_away(self._own)
        except JumpseatError as error:
            self._host.warn(f"Its pod is left, and is removed at the next start. {error}")
        finally:
            await self._disconnect()
            if self._has_lock:
                self._lock.release()

    async def _take_away(self, own: Belongings) -> None:
        if not self.is_to_be_erased:
            await own.save_home()
        await self._tell_guest_to_end()  # The pod then goes at once.
        await own.remove_pod()
        if self._has_unused_claim:
            await own.remove_claim()
