"""What Jumpseat asks a cluster to make for a sandbox."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.kubernetes.template import laid_over
from jumpseat.targets.layout import HOME, OWNER_LABEL, ROOTS_RIGHTS, Layout
from jumpseat.targets.shipping import SLEEPER, python_command

CONTAINER = "sandbox"
CONFIG_FOLDER = "/etc/jumpseat"
USER_ID = 1000
_ROLE_LABEL = "jumpseat.role"
# What decides where a pod can run, and whether its image can be pulled.
_PLACING = (
    "nodeName nodeSelector affinity tolerations schedulerName priorityClassName runtimeClassName "
    "imagePullSecrets serviceAccountName securityContext"
)


class PodOptions(NamedTuple):
    image: str
    memory: int  # bytes, or 0
    cpus: float | None
    storage: int  # bytes, or 0
    as_root: bool
    template: str | None


def new_name(computer: str, suffix: str) -> str:
    return "-".join(["jumpseat", *re.findall(r"[a-z0-9]+", computer.lower()[:32]), suffix])


def witness_name(pod: str) -> str:
    return f"{pod}-check"


def socket_name(pod: str) -> str:
    return f"@{pod}"


def _quantity(size: int) -> str:
    return f"{-(-size // 2**20)}Mi"


@dataclass(frozen=True, kw_only=True)
class Manifests:
    name: str  # of the pod, and of its policy
    owner: str
    inside: Layout
    options: PodOptions
    template: Json

    def _metadata(self, name: str, role: str) -> Json:
        labels = {
            "app.kubernetes.io/managed-by": "jumpseat",
            "jumpseat.computer": self.inside.name.rstrip("_-"),
            OWNER_LABEL: self.owner,
            _ROLE_LABEL: role,
        }
        return {"name": name, "labels": labels}

    def claim(self, name: str) -> Json:
        wanted = {"requests": {"storage": _quantity(self.options.storage)}}
        spec = {"accessModes": ["ReadWriteOnce"], "resources": wanted}
        return {"metadata": self._metadata(name, "home"), "spec": spec}

    def policy(self) -> Json:
        """It has no rule, so it lets nothing in or out. The proxy runs over the guest's link."""
        its_pod = {"matchLabels": {OWNER_LABEL: self.owner, _ROLE_LABEL: "sandbox"}}
        spec = {"podSelector": its_pod, "policyTypes": ["Ingress", "Egress"]}
        return {"metadata": self._metadata(self.name, "policy"), "spec": spec}

    def pod(self, claim: str | None) -> Json:
        """The template goes over the defaults, and under the flags and what the guest needs."""
        pod = laid_over(self._defaults(claim), self.template)
        for key in ("hostNetwork", "hostPID", "shareProcessNamespace"):
            if pod["spec"].get(key) and (key != "hostNetwork" or self.inside.network != "host"):
                message = f"With {key} in its template, the pod would not be a sandbox."
                raise JumpseatError("invalid_argument", message, hint="Take that out of the --pod-template.")
        options = self.options
        limits = {
            "memory": options.memory and _quantity(options.memory),
            "cpu": options.cpus and f"{round(options.cpus * 1000)}m",
        }
        container = {
            "name": CONTAINER,
            "image": options.image,
            "command": [*python_command("python3", SLEEPER), socket_name(self.name)],
            "args": None,
            "resources": {"limits": {key: limit for key, limit in limits.items() if limit}},
        }
        # A template may be a pod that was exported, with a name and a life of its own.
        metadata = {key: pod["metadata"].get(key) or {} for key in ("labels", "annotations")}
        needed = {"restartPolicy": "Never", "containers": [container]}
        return {
            "metadata": laid_over(metadata, self._metadata(self.name, "sandbox")),
            "spec": laid_over(pod["spec"], needed),
        }

    def _defaults(self, claim: str | None) -> Json:
        user = 0 if self.options.as_root else USER_ID
        memory_folder = {"medium": "Memory", "sizeLimit": f"{self.inside.memory_folder_mb}M"}
        volumes: dict[str, tuple[str, Json]] = {
            "home": (HOME, {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}),
            "shm": ("/dev/shm", {"emptyDir": memory_folder}),  # The usual 64 MB is too little for Chromium.
            "config": (CONFIG_FOLDER, {"emptyDir": {}}),
        }
        container = {
            "name": CONTAINER,
            "securityContext": _confined(ROOTS_RIGHTS if self.options.as_root else ()),
            "volumeMounts": [{"name": name, "mountPath": path} for name, (path, _) in volumes.items()],
        }
        spec = {
            **_PLAIN,
            "hostname": self.inside.hostname.lower().strip("-"),
            "securityContext": {
                "runAsNonRoot": bool(user),
                "runAsUser": user,
                "runAsGroup": user,
                "fsGroup": USER_ID,
                "fsGroupChangePolicy": "OnRootMismatch",  # or each start would make private files shared
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [{"name": name, **source} for name, (_, source) in volumes.items()],
        }
        return {"metadata": {}, "spec": spec}

    def witness(self, pod: Json, script: str) -> Json:
        """A small pod that can run wherever `pod` can, and that its policy does not cover."""
        container = {
            "name": CONTAINER,
            "image": self.options.image,
            "command": python_command("python3", script),
            "securityContext": _confined(()),
            "resources": {"limits": {"memory": "64Mi", "cpu": "250m"}, "requests": {"cpu": "10m"}},
        }
        placing = {key: pod["spec"][key] for key in _PLACING.split() if key in pod["spec"]}
        spec = {**_PLAIN, **placing, "restartPolicy": "Never", "containers": [container]}
        metadata = laid_over(pod["metadata"], self._metadata(witness_name(self.name), "check"))
        return {"metadata": metadata, "spec": spec}


_PLAIN = {
    "automountServiceAccountToken": False,
    "enableServiceLinks": False,
    "terminationGracePeriodSeconds": 1,
}


def _confined(rights: tuple[str, ...]) -> Json:
    return {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"], "add": list(rights)}}
