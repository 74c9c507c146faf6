"""What a pod's status says: what its start waits for, why it cannot start, and why it has ended."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable

from jumpseat.errors import JumpseatError
from jumpseat.targets.kubernetes.namespace import Namespace
from jumpseat.targets.kubernetes.objects import ContainerStatus, Event, Listing, Pod, Reason
from jumpseat.text import human_duration, one_line

UNSCHEDULABLE_SECONDS = 60.0  # unless an autoscaler says that a node is coming
NEEDS_PYTHON = "An image needs Python 3.9 or later as `python3`."
_POLL_SECONDS = (0.1, 2.0)  # at first, and at most
_EVENTS_AFTER_SECONDS = 2.0
_NODE_IS_COMING = ("TriggeredScaleUp", "Nominated")
_FAILED_PULLS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_CANNOT_CREATE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


def _words(reason: Reason) -> str:
    return one_line((reason.message or reason.reason).strip(), 500).rstrip(".")


def ending(pod: Pod | None, container: str) -> str | None:
    """The rest of a sentence about the pod, if that container will not run again as it did."""
    if pod is None:
        return "was deleted."
    status, disruption = pod.status, pod.condition("DisruptionTarget")
    if status.reason == "Evicted":
        return f"was evicted: {_words(status)}."
    if disruption.status == "True" and (pod.metadata.deletion_timestamp or status.phase == "Failed"):
        return f"was evicted: {_words(disruption)}."
    if pod.metadata.deletion_timestamp:
        return "was deleted."
    if status.phase == "Failed" and status.reason:
        return f"was ended by its node: {_words(status)}."
    found = pod.container(container)
    if not found.state.running and (words := _container_ending(found)):
        return words
    if status.phase not in ("Failed", "Succeeded"):
        return None
    for each in status.init_container_statuses:
        if each.state.terminated and each.state.terminated.exit_code:
            return f"has failed in its init container {each.name}, which {_container_ending(each)}"
    return "has ended."


def _container_ending(container: ContainerStatus) -> str | None:
    if (ended := container.state.terminated or container.last_state.terminated) is None:
        return None
    if ended.reason == "OOMKilled":
        return "ran out of memory, and was killed. It needs a higher limit, as with --memory."
    return f"ended with status {ended.exit_code}" + (f": {_words(ended)}." if ended.message else ".")


def last_ending(pod: Pod, container: str) -> str | None:
    """Of a container that has been started again."""
    return _container_ending(pod.container(container))


async def until_running(
    namespace: Namespace, name: str, container: str, seconds: float, progress: Callable[[str], None]
) -> Pod:
    """Raises as soon as waiting is of no use."""
    began, pause, is_node_coming = time.monotonic(), _POLL_SECONDS[0], False
    while True:
        pod = await namespace.get(Pod, "pods", name)
        if (ended := ending(pod, container)) or pod is None:
            hint = NEEDS_PYTHON if "python3" in (ended or "") else "`kubectl get events` may say more."
            raise JumpseatError("target_unavailable", f"The pod {name} {ended}", hint=hint)
        if pod.container(container).state.running and pod.status.addresses:
            return pod
        _check_containers(pod)
        waited = time.monotonic() - began
        events = await _events(namespace, pod) if waited > _EVENTS_AFTER_SECONDS else []
        is_node_coming = is_node_coming or any(event.reason in _NODE_IS_COMING for event in events)
        scheduled = pod.condition("PodScheduled")
        if scheduled.reason == "Unschedulable":
            doing = f"No node can take the pod: {_words(scheduled).partition('. preemption:')[0]}."
            hint = "Ask for less --memory or --cpus, or change the --pod-template."
            if "PersistentVolumeClaim" in doing:
                hint = "--storage needs a default StorageClass. `kubectl describe pvc` says more."
            limit = seconds if is_node_coming else min(seconds, UNSCHEDULABLE_SECONDS)
        else:
            doing, limit = _pending(pod, events), seconds
            hint = "`kubectl get events` may say more. The setting kubernetes.start_seconds allows longer."
        if waited > limit:
            message = f"The pod is still pending after {human_duration(limit)}. {doing}"
            raise JumpseatError("target_unavailable", message, hint=hint)
        if waited > _EVENTS_AFTER_SECONDS or scheduled.reason:
            progress(doing)
        await asyncio.sleep(pause)
        pause = min(pause * 1.15, _POLL_SECONDS[1])


def _check_containers(pod: Pod) -> None:
    for each in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        waiting = each.state.waiting or Reason()
        # A node that many pods start on at once puts some of their pulls off.
        if waiting.reason in _FAILED_PULLS and "QPS exceeded" not in waiting.message:
            message = f"The cluster cannot pull {one_line(each.image)}: {_words(waiting)}."
            hint = "Check its name. A private registry needs imagePullSecrets in a --pod-template."
            raise JumpseatError("target_unavailable", message, hint=hint, retryable=False)
        if waiting.reason in _CANNOT_CREATE:
            message = f"The node cannot start the container {each.name}: {_words(waiting)}."
            raise JumpseatError("target_unavailable", message, hint="Check the image and the --pod-template.")


def _pending(pod: Pod, events: list[Event]) -> str:
    if (scheduled := pod.condition("PodScheduled")).status != "True":
        return "It waits for a scheduler" + (f": {_words(scheduled)}." if scheduled.reason else ".")
    # The latest, and of those in one second a warning.
    latest = max(events, key=lambda each: (each.last_timestamp or "", each.type != "Normal"), default=None)
    if latest is None or latest.reason == "Scheduled":
        return "Its node is starting it."
    return f"Its node says: {_words(latest)}."


async def _events(namespace: Namespace, pod: Pod) -> list[Event]:
    with contextlib.suppress(JumpseatError):  # One can do without the right to them.
        its_own = f"involvedObject.uid={pod.metadata.uid}"
        if listing := await namespace.get(Listing[Event], "events", fieldSelector=its_own, limit="100"):
            return listing.items[::-1]
    return []
