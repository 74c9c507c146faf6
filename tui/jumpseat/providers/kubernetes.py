"""Computers in a Kubernetes cluster: a sandbox that is a pod, and a pod that exists already."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.paths import Paths
from jumpseat.providers import briefing
from jumpseat.providers.base import ComputerSpec, Flag, Surroundings, Tracked, absolute, invalid
from jumpseat.providers.isolated import IsolatedSpec, from_home, size_in_bytes
from jumpseat.providers.sandbox_flags import OF_EVERY_SANDBOX, SANDBOX
from jumpseat.providers.vnc import VNC, unencrypted
from jumpseat.settings import Kubernetes, Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.kubernetes.place import FILE, SAVED_HOME, Wanted
from jumpseat.targets.layout import HOME
from jumpseat.text import one_line

MIN_STORAGE = 1024 * 1024
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_POD = re.compile(rf"[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?(?:/{_LABEL})?")
_WHERE = (
    Flag(option="--context", field="context", metavar="NAME", help="In place of kubectl's current context."),
    Flag(option="--namespace", field="namespace", metavar="NAME", help="In place of the context's own."),
)


def _own_kubeconfig() -> str | None:
    """A later daemon may start without the person's variables, and in another folder."""
    files = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
    return os.pathsep.join(map(absolute, files)) or None


def _check_where(context: str | None, namespace: str | None) -> None:
    if context is not None and not (context and context.isprintable()):
        raise invalid(
            f"{context!r:.80} is not a context's name.", "`kubectl config get-contexts` lists them."
        )
    if namespace is not None and not re.fullmatch(_LABEL, namespace):
        raise invalid(f"{namespace!r:.80} is not a namespace's name.", "Use a-z, 0-9 and '-'.")


class KubernetesSpec(IsolatedSpec, frozen=True, kw_only=True, tag="kubernetes"):
    context: str | None = None
    namespace: str | None = None
    kubeconfig: str | None = None
    storage: str | None = None
    pod_template: str | None = None
    is_an_agents: bool = False  # An agent opened it, so it counts towards `kubernetes.agent_pods`.

    flags = (
        Flag(option="--kubernetes", help="With --sandbox --image: run it as a pod.", chooses_kind=True),
        SANDBOX,
        *OF_EVERY_SANDBOX,
        *_WHERE,
        Flag(
            option="--storage", field="storage", metavar="SIZE", help="A volume for a pod's home, as in 5g."
        ),
        Flag(
            option="--pod-template",
            field="pod_template",
            metavar="FILE",
            help="A Pod's YAML, with anything else that the pod should have.",
            parse=absolute,
        ),
    )
    kept = (SAVED_HOME, *ComputerSpec.kept)  # `belongings.erase` deletes the record of the pod.

    @classmethod
    def for_an_agent(cls, name: str, given: Kubernetes) -> Self:
        return cls(
            name=name,
            prefix="",
            is_an_agents=True,
            image=given.image,
            context=given.context,
            namespace=given.namespace,
            network=given.network,
            memory=given.memory,
            cpus=given.cpus,
            storage=given.storage,
            pod_template=given.pod_template and os.path.expanduser(given.pod_template),
        )

    @property
    def label(self) -> str:
        return self._labelled(f"pod of {self.image}", "cluster")

    def briefing(self, settings: Settings) -> str:
        if self.root:
            programs = f"You are root: the package manager works, but only {HOME} outlasts a restart."
        else:
            programs = briefing.programs(has_image=True, is_root=False, has_toolchains=False)
        return f"{briefing.files(())} {programs} {self._network_briefing('cluster')}"

    def tracked(self, folder: Path) -> Tracked | None:
        roots = dict.fromkeys((*[HOME] * (not self.no_track), *self.track))
        return Tracked(roots={path: path for path in roots}, machine=self.machine) if roots else None

    def forked(
        self, name: str, folder: Path, new_folder: Path
    ) -> tuple[ComputerSpec, list[tuple[str, Path]]]:
        message = f"{self.name!r} is a pod, and only a sandbox on this machine can be forked."
        raise JumpseatError("unsupported", message)

    def completed(self, given: Collection[str]) -> Self:
        is_placed = "context" in given or self.kubeconfig is None
        return replace(
            super().completed(given),
            track=tuple(dict.fromkeys(map(from_home, self.track))),
            kubeconfig=_own_kubeconfig() if is_placed else self.kubeconfig,
        )

    def check(self) -> None:
        super().check()
        _check_where(self.context, self.namespace)
        if self.image is None:
            message = "A pod needs an image that the cluster can pull, with Python 3.9 or later."
            raise invalid(message, "Add --image, as in --image python:3.12.")
        if self.storage is not None and size_in_bytes(self.storage) < MIN_STORAGE:
            raise invalid(f"'{one_line(self.storage, 40)}' is not a volume's size.", "Try 5g.")
        for path in self.track:
            if not f"{path}/".startswith(f"{HOME}/"):
                raise invalid(
                    f"{path} cannot be tracked: a pod keeps only its home.", f"Give a path in {HOME}."
                )

    def check_follows(self, old: Self) -> None:
        if old.storage is None:
            return
        before = (size_in_bytes(old.storage), old.context, old.namespace)
        if (size_in_bytes(self.storage or ""), self.context, self.namespace) != before:
            message = (
                f"The home of {self.name!r} is a volume, so its storage, context and namespace must stay."
            )
            raise invalid(message, "Grow the claim with kubectl, or add a new computer.")

    def facts(self) -> dict[str, object]:
        own = {"context": self.context, "namespace": self.namespace, "storage": self.storage}
        return {**own, "template": self.pod_template, **super().facts()}

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.kubernetes.sandbox")
        from jumpseat.targets.kubernetes.manifests import PodOptions
        from jumpseat.targets.kubernetes.sandbox import SandboxPodTarget

        assert around.lasting is not None and self.image is not None
        options = PodOptions(
            image=self.image,
            memory=size_in_bytes(self.memory or ""),
            cpus=self.cpus,
            storage=size_in_bytes(self.storage or ""),
            as_root=self.root,
            template=self.pod_template,
        )
        wanted = Wanted(self.context, self.namespace, self.kubeconfig, around.environment)
        return SandboxPodTarget(
            self.layout, options, wanted, around.folder, host, around.settings, around.lasting
        )

    async def erase(self, around: Surroundings) -> None:
        await preload("jumpseat.targets.kubernetes.belongings")
        from jumpseat.targets.kubernetes import belongings

        assert around.lasting is not None
        await belongings.erase(around.folder, around.environment, around.lasting.sockets, around.is_removed)
        await super().erase(around)

    @classmethod
    async def sweep_far_away(cls, paths: Paths, spared: Collection[str]) -> None:
        files = await asyncio.to_thread(list, paths.computer("any").parent.glob(f"*/{FILE}"))
        if left := [file.parent for file in files if file.parent.name not in spared]:
            await preload("jumpseat.targets.kubernetes.belongings")
            from jumpseat.targets.kubernetes import belongings

            await belongings.sweep(left, paths.sockets)


class PodSpec(ComputerSpec, frozen=True, kw_only=True, tag="pod"):
    pod: str | None = None  # NAME[/CONTAINER]
    context: str | None = None
    namespace: str | None = None
    kubeconfig: str | None = None

    flags = (
        Flag(
            option="--pod",
            field="pod",
            metavar="NAME[/CONTAINER]",
            help="A Kubernetes pod that exists, and is never deleted.",
            chooses_kind=True,
        ),
        *_WHERE,
        VNC,
    )
    always_has = ("shell",)
    kept_at_reset = (FILE,)

    @property
    def label(self) -> str:
        return self._with_vnc(f"pod {self.pod}")

    @property
    def machine(self) -> str:
        return f"pod {self.context or ''} {self.namespace or ''} {self.pod}"

    def briefing(self, settings: Settings) -> str:
        return "It is a real pod, with no isolation: its files and services are real, and may be others' too."

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        return unencrypted(self, "the pod")

    def completed(self, given: Collection[str]) -> Self:
        is_placed = "context" in given or self.kubeconfig is None
        return replace(self, kubeconfig=_own_kubeconfig()) if is_placed else self

    def check(self) -> None:
        super().check()
        _check_where(self.context, self.namespace)
        if not _POD.fullmatch(self.pod or ""):
            hint = "Write NAME or NAME/CONTAINER. `kubectl get pods` lists them."
            raise invalid(f"{self.pod!r:.80} is not a pod's name.", hint)

    def facts(self) -> dict[str, object]:
        return {"context": self.context, "namespace": self.namespace, **super().facts()}

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.kubernetes.target")
        from jumpseat.targets.kubernetes.target import AttachedPodTarget

        assert around.lasting is not None
        wanted = Wanted(self.context, self.namespace, self.kubeconfig, around.environment)
        return AttachedPodTarget(self.pod or "", self.env, wanted, around.folder, host, around.lasting)
