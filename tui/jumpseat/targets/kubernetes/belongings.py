"""What Jumpseat has made in a cluster for one sandbox, and how that is taken away with nothing lost."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Mapping
from os import environ
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.targets.hosted import to_the_end
from jumpseat.targets.kubernetes import homes
from jumpseat.targets.kubernetes.manifests import CONTAINER, witness_name
from jumpseat.targets.kubernetes.namespace import Namespace, Resource
from jumpseat.targets.kubernetes.objects import Object, Pod
from jumpseat.targets.kubernetes.place import FILE, Note, read_note, write_note
from jumpseat.targets.kubernetes.sessions import Container
from jumpseat.targets.layout import OWNER_LABEL

GOING_SECONDS = 20.0  # that a deleted pod is waited for
_SWEPT_AT_ONCE = 16

_log = logging.getLogger(__name__)
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


def lock_of(folder: Path) -> asyncio.Lock:
    """A target holds it for all its life, so that no sweep takes its pod."""
    return _locks.setdefault(folder, asyncio.Lock())


class Belongings:
    def __init__(self, folder: Path, note: Note, namespace: Namespace) -> None:
        self.folder, self.note, self.namespace = folder, note, namespace

    async def noting(self, **changes: Any) -> None:
        self.note = replace(self.note, **changes)
        await to_the_end(write_note, self.folder, self.note)

    async def save_home(self) -> None:
        """If only the pod has it, and it still can be read. This ends the pod's programs."""
        if self.note.pod is None or not self.note.holds_home:
            return
        pod = await self.namespace.get(Pod, "pods", self.note.pod)
        if pod and pod.container(CONTAINER).state.running and not pod.metadata.deletion_timestamp:
            await homes.save(Container(self.namespace, self.note.pod, CONTAINER), self.folder)
        await self.noting(holds_home=False)

    async def remove_pod(self) -> None:
        """Its policy stays for as long as it does."""
        if (name := self.note.pod) is None:
            return
        pods = [name, witness_name(name)] if self.note.has_policy else [name]
        for pod in pods:
            await self.delete("pods", pod)
        deadline, pause = time.monotonic() + GOING_SECONDS, 0.1
        while any([await self._own("pods", pod) for pod in pods]):
            if time.monotonic() > deadline:
                message = f"The pod {name} was deleted, but its node has not ended it."
                hint = f"Try again later. If the node is gone: kubectl delete pod --force {name}"
                raise JumpseatError("target_unavailable", message, hint=hint)
            await asyncio.sleep(pause := min(pause * 1.1, 1))
        if self.note.has_policy:
            await self.delete("networkpolicies", name)
        await self.noting(pod=None, has_policy=False, holds_home=False)

    async def remove_claim(self) -> None:
        if self.note.claim is not None:
            await self.delete("persistentvolumeclaims", self.note.claim)
            await self.noting(claim=None)

    async def delete(self, resource: Resource, name: str) -> None:
        if found := await self._own(resource, name):
            await self.namespace.delete(resource, name, found.metadata.uid)

    async def _own(self, resource: Resource, name: str) -> Object | None:
        found = await self.namespace.get(Object, resource, name)
        return found if found and found.metadata.labels.get(OWNER_LABEL) == self.note.owner else None


@contextlib.asynccontextmanager
async def noted(
    folder: Path, environment: Mapping[str, str], sockets: Path
) -> AsyncIterator[Belongings | None]:
    """The caller holds the folder's lock."""
    if (note := await asyncio.to_thread(read_note, folder)) is None:
        yield None
        return
    namespace = Namespace(note.place, environment, sockets)
    try:
        yield Belongings(folder, note, namespace)
    finally:
        await namespace.close()


async def erase(folder: Path, environment: Mapping[str, str], sockets: Path, is_removed: bool) -> None:
    async with lock_of(folder), noted(folder, environment, sockets) as left:
        if left is None:
            return
        try:
            await left.remove_pod()
            await left.remove_claim()
        except JumpseatError as error:
            hint = f"{error.hint or ''} If that cluster is gone for good, delete {folder / FILE} first."
            raise JumpseatError(error.code, error.message, hint=hint.strip()) from None
        if is_removed:
            await asyncio.to_thread((folder / FILE).unlink)


async def sweep(folders: Iterable[Path], sockets: Path) -> None:
    """Removes the pods that a crash left. What cannot be removed now stays noted for the next time."""
    turns = asyncio.Semaphore(_SWEPT_AT_ONCE)

    async def sweep_one(folder: Path) -> None:
        async with turns:
            if (lock := lock_of(folder)).locked():
                return  # A start sees to that itself.
            try:
                async with lock, noted(folder, environ, sockets) as left:
                    if left is not None:
                        await left.save_home()
                        await left.remove_pod()
            except JumpseatError as error:
                _log.warning("The pod of %s could not be removed: %s", folder.name, error)

    await asyncio.gather(*map(sweep_one, folders))
