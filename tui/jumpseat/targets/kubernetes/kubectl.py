"""The person's kubectl: asking it where a computer is to be, and sharing one `kubectl proxy`."""

from __future__ import annotations

import asyncio
import contextlib
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

import httpx

from jumpseat.errors import JumpseatError
from jumpseat.targets.kubernetes.place import Place, Wanted
from jumpseat.targets.running import Tail, output_of
from jumpseat.text import one_line

KUBECTL_SECONDS = 30.0
_PATHS = "/v1/namespaces/[^/]+/(pods|events|persistentvolumeclaims|networkpolicies)"
# It holds the person's credentials, so it goes when the daemon's end of its stdin does, however that ends.
_TIED = 'exec 3<&0 </dev/null; (read _ <&3; rm -f "$0"; kill 0) >/dev/null 2>&1 & exec "$@" 3<&-'


def with_kubeconfig(environment: Mapping[str, str], kubeconfig: str | None) -> dict[str, str]:
    return {**environment, "KUBECONFIG": kubeconfig} if kubeconfig else dict(environment)


async def locate(wanted: Wanted, earlier: Place | None) -> Place:
    """What the definition leaves open stays as it was, whichever context has become the current one."""
    kubectl = shutil.which("kubectl", path=wanted.environment.get("PATH")) or (earlier and earlier.kubectl)
    if not kubectl:
        hint = "Install it, or put it on the PATH, and check that `kubectl get pods` works."
        raise JumpseatError("target_unavailable", "A pod needs kubectl.", hint=hint, retryable=False)
    kubeconfig = wanted.kubeconfig or (
        earlier.kubeconfig if earlier else wanted.environment.get("KUBECONFIG")
    )
    if earlier is not None and wanted.context in (None, earlier.context):
        return Place(kubectl, kubeconfig, earlier.context, wanted.namespace or earlier.namespace)
    asking = [kubectl, "config", "view", "--minify", *[f"--context={wanted.context}"] * bool(wanted.context)]
    asking += ["--output", r'jsonpath={.current-context}{"\n"}{.contexts[0].context.namespace}']
    try:
        said = await output_of(asking, with_kubeconfig(wanted.environment, kubeconfig), KUBECTL_SECONDS)
    except JumpseatError as error:
        hint = "`kubectl config get-contexts` lists the contexts, and --context picks one."
        raise JumpseatError("invalid_argument", f"No cluster is chosen. {error.message}", hint=hint) from None
    context, _, namespace = said.partition("\n")
    return Place(kubectl, kubeconfig, context, wanted.namespace or namespace.strip() or "default")


class Gateway:
    """A `kubectl proxy` at a private socket. It runs for as long as anything holds it."""

    _shared: dict[object, Gateway] = {}

    def __init__(self, key: object, place: Place, environment: Mapping[str, str], sockets: Path) -> None:
        self._key, self._holders = key, 0
        self.socket = str(sockets / f"k{secrets.token_hex(6)}")
        transport = httpx.AsyncHTTPTransport(
            uds=self.socket, verify=False, limits=httpx.Limits(max_connections=None)
        )
        self.http = httpx.AsyncClient(
            transport=transport, base_url="http://localhost", timeout=KUBECTL_SECONDS
        )
        self._said = Tail(2048)
        self._up, self._unwanted = asyncio.Event(), asyncio.Event()
        self._running = asyncio.create_task(self._run(place, with_kubeconfig(environment, place.kubeconfig)))

    @classmethod
    def held(cls, place: Place, environment: Mapping[str, str], sockets: Path) -> Gateway:
        """`release` must follow."""
        key = (sockets, place.kubectl, place.kubeconfig, place.context)
        if key not in cls._shared:
            cls._shared[key] = cls(key, place, environment, sockets)
        return cls._shared[key].hold()

    def hold(self) -> Gateway:
        self._holders += 1
        return self

    async def release(self) -> None:
        self._holders -= 1
        if not self._holders:
            self.withdraw()
            self._unwanted.set()
            await asyncio.wait([self._running])

    def withdraw(self) -> None:
        """Its streams go on, and the next request gets a new one, which reads the kubeconfig again."""
        if not self.is_withdrawn:
            del self._shared[self._key]

    @property
    def is_withdrawn(self) -> bool:
        return self._shared.get(self._key) is not self

    @property
    def last_words(self) -> str:
        """Those of kubectl, or of the program that it gets credentials from. Its log lines are left out."""
        lines = [line for line in self._said.text.splitlines() if line.strip() and "] " not in line[:60]]
        return one_line(" ".join(lines[-2:]), 400).rstrip(".")

    async def ready(self) -> None:
        await self._up.wait()
        if self._running.done():
            message = f"kubectl could not start its proxy: {self.last_words or 'it ended without a word'}."
            raise JumpseatError("target_unavailable", message, hint="Check that `kubectl get pods` works.")

    async def _run(self, place: Place, environment: Mapping[str, str]) -> None:
        proxy = [place.kubectl, f"--context={place.context}", "proxy", f"--unix-socket={self.socket}"]
        proxy += ["--append-server-path", f"--accept-paths={_PATHS}", "--reject-paths=^$"]
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(self._up.set)
            stack.push_async_callback(self.http.aclose)
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _TIED, self.socket, *proxy),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
            stack.push_async_callback(self._end, process)
            assert process.stdout is not None and process.stderr is not None
            listening = asyncio.create_task(self._said.follow(process.stderr))
            unwanted = asyncio.create_task(self._unwanted.wait())
            stack.callback(unwanted.cancel)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(KUBECTL_SECONDS):
                    if not await process.stdout.readline():
                        await listening
                        return
                self._up.set()
                await asyncio.wait([listening, unwanted], return_when=asyncio.FIRST_COMPLETED)

    async def _end(self, process: asyncio.subprocess.Process) -> None:
        self.withdraw()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.unlink(self.socket)
        await process.wait()
