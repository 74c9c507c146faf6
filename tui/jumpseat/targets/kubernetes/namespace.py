"""Requests to one namespace of a cluster, and the cause of each that it refuses."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import httpx
import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.kubernetes.kubectl import KUBECTL_SECONDS, Gateway
from jumpseat.targets.kubernetes.place import Place
from jumpseat.text import one_line

T = TypeVar("T")
Resource = Literal["pods", "events", "persistentvolumeclaims", "networkpolicies"]
RIGHTS = "Ask for the Role in Jumpseat's docs/kubernetes-role.yaml, or pick another --namespace."
_BUSY_ATTEMPTS = 5
_OF_CREDENTIALS = re.compile(r"getting credentials|tls: (expired|bad) certificate|oidc|refresh.token", re.I)


class _Status(msgspec.Struct):
    message: str


class Namespace:
    """`close` must follow its use."""

    def __init__(self, place: Place, environment: Mapping[str, str], sockets: Path) -> None:
        self.place, self.environment, self._sockets = place, environment, sockets
        self.passes_websockets = True  # as far as is known
        self._gateway: Gateway | None = None

    async def gateway(self) -> Gateway:
        earlier = gateway = self._gateway
        if gateway is None or gateway.is_withdrawn:
            gateway = self._gateway = Gateway.held(self.place, self.environment, self._sockets)
            if earlier is not None:
                await earlier.release()
        await gateway.ready()
        return gateway

    async def close(self) -> None:
        gateway, self._gateway = self._gateway, None
        if gateway is not None:
            await gateway.release()

    def path(self, resource: Resource, name: str = "") -> str:
        group = "apis/networking.k8s.io" if resource == "networkpolicies" else "api"
        return f"/{group}/v1/namespaces/{self.place.namespace}/{resource}/{name}".rstrip("/")

    async def get(self, shape: type[T], resource: Resource, name: str = "", **query: str) -> T | None:
        """One object, or with no name the list. None if it is not there."""
        response = await self._request("GET", self.path(resource, name), params=query)
        if response.status_code == httpx.codes.NOT_FOUND:
            return None
        try:
            return await asyncio.to_thread(msgspec.json.decode, response.content, type=shape)
        except ValueError as error:
            message = f"{self.place.context} does not answer as Kubernetes does: {one_line(str(error))}."
            raise JumpseatError("target_unavailable", message, hint="Check `kubectl get pods`.") from None

    async def create(self, resource: Resource, manifest: Json) -> None:
        strictly = {"fieldValidation": "Strict"}  # or a misspelt key in a template would be dropped
        response = await self._request("POST", self.path(resource), json=manifest, params=strictly)
        if response.status_code == httpx.codes.NOT_FOUND:
            hint = "Pick one with --namespace, or make it with `kubectl create namespace`."
            message = f"{self.place.context} has no namespace {self.place.namespace}."
            raise JumpseatError("invalid_argument", message, hint=hint)

    async def delete(self, resource: Resource, name: str, uid: str) -> None:
        """Never another object that has taken its name."""
        await self._request("DELETE", self.path(resource, name), json={"preconditions": {"uid": uid}})

    async def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """It succeeded, or found nothing."""
        has_renewed = False
        for attempt in range(1, _BUSY_ATTEMPTS + 1):
            gateway = (await self.gateway()).hold()
            try:
                response = await gateway.http.request(method, path, **options)
            except httpx.HTTPError as error:
                gateway.withdraw()
                is_late = isinstance(error, httpx.TimeoutException)
                why = f"no answer in {KUBECTL_SECONDS:.0f} s" if is_late else "kubectl's proxy has ended"
                raise self._unreachable(why) from None
            finally:
                await gateway.release()
            if response.is_success or response.status_code == httpx.codes.NOT_FOUND:
                return response
            failure = self._refusal(response, gateway)
            if _lacks_credentials(response):
                gateway.withdraw()  # The person may have signed in again since it started.
                if has_renewed:
                    break
                has_renewed = True
            elif response.status_code == httpx.codes.TOO_MANY_REQUESTS:
                await asyncio.sleep(attempt)
            else:
                break
        raise failure

    def _refusal(self, response: httpx.Response, gateway: Gateway) -> JumpseatError:
        said, is_from_cluster = response.text, False
        with contextlib.suppress(ValueError):
            said, is_from_cluster = msgspec.json.decode(response.content, type=_Status).message, True
        said = one_line(said.strip(), 700).rstrip(".")
        if _lacks_credentials(response):
            why = said if is_from_cluster else gateway.last_words or said
            message = f"The credentials for {self.place.context} have expired, or are not accepted: {why}."
            return JumpseatError("permission_denied", message, hint="Sign in until `kubectl get pods` works.")
        if not is_from_cluster:
            if "certificate" in said:
                gateway.withdraw()  # A cluster that was made anew has another one in the kubeconfig.
            return self._unreachable(said)
        return refusal(said, self.place, is_lasting=response.is_client_error)

    def _unreachable(self, why: str) -> JumpseatError:
        message = f"The cluster of {self.place.context} cannot be reached: {why}."
        return JumpseatError(
            "target_unavailable", message, hint="Check your network, and `kubectl get pods`."
        )


def _lacks_credentials(response: httpx.Response) -> bool:
    is_from_kubectl = response.is_server_error and not response.content.startswith(b"{")
    return response.status_code == httpx.codes.UNAUTHORIZED or bool(
        is_from_kubectl and _OF_CREDENTIALS.search(response.text)
    )


def refusal(said: str, place: Place, *, is_lasting: bool) -> JumpseatError:
    """For the cluster's own words."""
    cause = re.sub(r'^\w+ "[^"]*" is forbidden: ', "", said)
    if re.search(r"(exceeded|failed) quota", said):
        hint = "Remove a computer, give a --memory and --cpus that fit, or ask for a larger quota."
        message = f"A quota in {place} leaves no room: {cause}."
        return JumpseatError("limit_exceeded", message, hint=hint, retryable=False)
    if " cannot " in said and "resource" in said:
        return JumpseatError("permission_denied", f"You lack a right in {place}: {cause}.", hint=RIGHTS)
    if "violates PodSecurity" in said:
        hint = "Leave out --root or that part of the --pod-template, or pick another --namespace."
        return JumpseatError("permission_denied", f"Pod Security in {place} refuses it: {cause}.", hint=hint)
    if is_lasting:
        hint = "Change the flag, or the part of the --pod-template, that it names."
        return JumpseatError("invalid_argument", f"The cluster refuses it: {cause}.", hint=hint)
    return JumpseatError("target_unavailable", f"The cluster failed: {cause}.", hint="Try again.")
