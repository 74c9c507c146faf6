"""Checks that a pod's NetworkPolicy holds, since a cluster may accept one and enforce nothing."""

from __future__ import annotations

from jumpseat.errors import JumpseatError
from jumpseat.targets.kubernetes.manifests import CONTAINER
from jumpseat.targets.kubernetes.namespace import Namespace
from jumpseat.targets.kubernetes.objects import Listing, Pod, Policy
from jumpseat.targets.kubernetes.sessions import Container
from jumpseat.text import one_line

TAKES_HOLD_SECONDS = 10.0  # that a cluster gets to apply a new policy
_OPEN_NETWORK = "With --network host it has the cluster's network, and nothing is promised."
_PORT = 8117
# The second pod's program. It ends by itself, in case nothing comes to delete it.
WITNESS = f"""
import os, signal, socket
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
both = socket.has_dualstack_ipv6()
family = socket.AF_INET6 if both else socket.AF_INET
door = socket.create_server(("", {_PORT}), family=family, dualstack_ipv6=both)
door.settimeout(900)
while True:
    door.accept()[0].close()
"""
# Tries until it gets the wanted answer twice in a row, so that one lost packet proves nothing.
_PROBE = f"""
import socket, sys, time
wanted, seconds, *hosts = sys.argv[1:]
def is_open(host):
    try:
        socket.create_connection((host, {_PORT}), 0.75).close()
    except OSError:
        return False
    return True
def holds():
    return all(is_open(host) == (wanted == "open") for host in hosts)
deadline = time.monotonic() + float(seconds)
while not (holds() and holds()):
    if time.monotonic() > deadline:
        sys.exit(print("no"))
    time.sleep(0.1)
print("yes")
"""


async def check_no_way_out(namespace: Namespace, labels: dict[str, str]) -> None:
    """Policies add up, so any other that lets this pod out undoes Jumpseat's."""
    listing = await namespace.get(Listing[Policy], "networkpolicies")
    for policy in listing.items if listing else ():
        rules = policy.spec
        if "Egress" in rules.policy_types and rules.egress and rules.pod_selector.selects(labels):
            name = one_line(policy.metadata.name)
            message = f"The NetworkPolicy {name} in {namespace.place} would let the pod reach the network."
            hint = f"Have it leave out pods with the label jumpseat.owner. {_OPEN_NETWORK}"
            raise JumpseatError("unsupported", message, hint=hint)


async def check_enforced(sandbox: Container, witness: Pod) -> None:
    """The witness must answer at its addresses to itself, and not to the sandbox."""
    hosts, seconds = [address.ip for address in witness.status.addresses], str(TAKES_HOLD_SECONDS)
    itself = Container(sandbox.namespace, witness.metadata.name, CONTAINER)
    if "yes" not in await itself.answer(_PROBE, "open", seconds, *hosts):
        message = "The network could not be checked: Jumpseat's second pod does not answer even itself."
        raise JumpseatError("target_unavailable", message, hint=_OPEN_NETWORK)
    if "yes" not in await sandbox.answer(_PROBE, "shut", seconds, *hosts):
        message = (
            f"The cluster of {sandbox.namespace.place.context} does not enforce NetworkPolicy: under one "
            "that forbids all traffic, the pod still reached a second pod. --network none and proxy need it."
        )
        raise JumpseatError("unsupported", message, hint=_OPEN_NETWORK)
