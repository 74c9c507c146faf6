"""The parts of Kubernetes' objects that Jumpseat reads."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")


class Part(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Metadata(Part, frozen=True):
    name: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    deletion_timestamp: str | None = None


class Object(Part, frozen=True):
    metadata: Metadata = Metadata()


class Listing(msgspec.Struct, Generic[T]):
    items: list[T] = []


class Reason(Part, frozen=True):
    reason: str = ""
    message: str = ""


class Condition(Reason, frozen=True):
    type: str = ""
    status: str = ""


class Ending(Reason, frozen=True):
    exit_code: int = 0


class ContainerState(Part, frozen=True):
    waiting: Reason | None = None
    running: Part | None = None
    terminated: Ending | None = None


class ContainerStatus(Part, frozen=True):
    name: str
    image: str = ""
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()


class Address(Part, frozen=True):
    ip: str


class PodStatus(Reason, frozen=True):
    phase: str = "Pending"
    conditions: tuple[Condition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    addresses: tuple[Address, ...] = msgspec.field(default=(), name="podIPs")


class Container(Part, frozen=True):
    name: str


class PodContents(Part, frozen=True):
    containers: tuple[Container, ...] = ()


class Pod(Object, frozen=True):
    spec: PodContents = PodContents()
    status: PodStatus = PodStatus()

    def container(self, name: str) -> ContainerStatus:
        return next(
            (each for each in self.status.container_statuses if each.name == name), ContainerStatus(name)
        )

    def condition(self, type: str) -> Condition:
        return next((each for each in self.status.conditions if each.type == type), Condition())


class Event(Reason, frozen=True):
    type: str = "Normal"
    last_timestamp: str | None = None


class Requirement(Part, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: dict[str, str]) -> bool:
        is_met = self.key in labels if "Exist" in self.operator else labels.get(self.key) in self.values
        return is_met != ("Not" in self.operator)


class Selector(Part, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def selects(self, labels: dict[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.holds(labels) for requirement in self.match_expressions
        )


class PolicyContents(Part, frozen=True):
    pod_selector: Selector = Selector()
    policy_types: tuple[str, ...] = ()
    egress: tuple[Any, ...] = ()


class Policy(Object, frozen=True):
    spec: PolicyContents = PolicyContents()
