"""The HTTP proxy that is a sandbox's only way out: public hosts only, each resolved once and logged."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import socket
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.targets.addresses import why_not_public
from jumpseat.targets.base import Host, Stream

MAX_CONNECTIONS = 128  # more wait their turn
MAX_PER_SECOND = 100  # after a burst of MAX_CONNECTIONS
MAX_HEAD_BYTES = 64 * 1024
HEAD_SECONDS = 30.0
CONNECT_SECONDS = 10.0  # for each address
HALF_CLOSED_SECONDS = 60.0
_CHUNK = 128 * 1024

_AUTHORITY = r"(?:\[(?P<v6>[0-9A-Fa-f:.]{2,45})\]|(?P<name>[A-Za-z0-9_.-]{1,253}))(?::(?P<port>[0-9]{1,5}))?"
_TUNNEL = re.compile(rf"CONNECT {_AUTHORITY} HTTP/1\.[01]")
_PLAIN = re.compile(
    rf"(?P<method>[A-Z-]{{1,32}}) (?i:http)://(?P<authority>{_AUTHORITY})"
    r"(?P<path>[/?][^\x00-\x20]*)? (?P<version>HTTP/1\.[01])"
)
_FOR_THE_PROXY = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


class Refused(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = HTTPStatus(status)


class Request(NamedTuple):
    host: str
    port: int
    head: bytes | None  # what the server is sent first; None for a tunnel


def parse(head: bytes) -> Request:
    """Reads a request's head, given without the blank line that ends it."""
    first, *headers = head.decode("latin-1").split("\r\n")
    found = _TUNNEL.fullmatch(first) or _PLAIN.fullmatch(first)
    if found is None:
        raise Refused(400, "this is a proxy: send CONNECT HOST:PORT, or a request for an http:// URL")
    tunnel = found.re is _TUNNEL
    host, port = found["v6"] or found["name"], int(found["port"] or (443 if tunnel else 80))
    if not 0 < port < 65536:
        raise Refused(400, f"{port} is not a port")
    if tunnel:
        return Request(host, port, None)
    path = found["path"] or "/"
    lines = [f"{found['method']} {path if path[0] == '/' else '/' + path} {found['version']}"]
    lines.append(f"Host: {found['authority']}")
    lines += [line for line in headers if _name(line) not in _FOR_THE_PROXY]
    # One request a connection, so that a client cannot send this server a request meant for another.
    lines.append("Connection: upgrade" if "upgrade" in map(_name, headers) else "Connection: close")
    return Request(host, port, "\r\n".join([*lines, "", ""]).encode("latin-1"))


def _name(header: str) -> str:
    return header.partition(":")[0].strip().lower()


def _resolve(host: str, port: int) -> list[str]:
    """The addresses to try. They are all public, and the name is never looked up again."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refused(502, "the name does not resolve") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        if why := why_not_public(address) or _why_own(address):
            raise Refused(403, f"{address} is {why}" if address == host else f"it resolves to {why}")
    return addresses


def _why_own(address: str) -> str | None:
    """A server's own address is public, yet reaches services that its firewall hides from the world."""
    # Connecting a datagram socket sends nothing. It picks a source, which for an own address is itself.
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((address, 9))
        if probe.getsockname()[0] == probe.getpeername()[0]:
            return "an address of the host"
    return None


class Proxy:
    def __init__(self, host: Host) -> None:
        self._host = host
        # Its own threads, so that slow look-ups cannot use up those that the rest of the daemon shares.
        self._resolver = ThreadPoolExecutor(8, "resolver")

    async def serve(self, accept: Callable[[], Awaitable[Stream]]) -> None:
        """Serves the connections that `accept` yields, until it is cancelled or the target is lost."""
        tasks: set[asyncio.Task[None]] = set()
        due = 0.0
        try:
            while True:
                if len(tasks) >= MAX_CONNECTIONS:
                    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                now = time.monotonic()
                due = max(due, now - MAX_CONNECTIONS / MAX_PER_SECOND) + 1 / MAX_PER_SECOND
                await asyncio.sleep(due - now)
                with contextlib.suppress(OSError):
                    task = asyncio.create_task(self._handle(await accept()))
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)
        except JumpseatError:
            pass
        finally:
            self._resolver.shutdown(wait=False, cancel_futures=True)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _handle(self, client: Stream) -> None:
        with contextlib.closing(client), contextlib.suppress(OSError, EOFError):
            try:
                async with asyncio.timeout(HEAD_SECONDS):
                    head, rest = await _read_head(client.read)
                request = parse(head)
                server = await self._dial(request)
            except Refused as refused:
                await client.write(_refusal(refused))
                return
            with server:
                if request.head is None:
                    await client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await _relay(client, server, (request.head or b"") + rest, tunnel=request.head is None)

    async def _dial(self, request: Request) -> socket.socket:
        host, port = request.host, request.port
        try:
            addresses = await asyncio.get_running_loop().run_in_executor(self._resolver, _resolve, host, port)
        except Refused as refused:
            self._host.network(host, port, False, str(refused))
            rule = "; a sandbox reaches public hosts only" if refused.status == 403 else ""
            raise Refused(refused.status, f"{host}:{port}: {refused}{rule}") from None
        why = ""
        for address in addresses[:8]:
            try:
                server = await _connect(address, port)
            except OSError as error:
                why = f"{address}: {os.strerror(error.errno) if error.errno else 'no answer'}"
            else:
                self._host.network(host, port, True, address)
                return server
        self._host.network(host, port, True, why)
        raise Refused(502, f"{host}:{port}: {why}")


async def _connect(address: str, port: int) -> socket.socket:
    server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        server.setblocking(False)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        async with asyncio.timeout(CONNECT_SECONDS):
            await asyncio.get_running_loop().sock_connect(server, (address, port))
    except BaseException:
        server.close()
        raise
    return server


async def _read_head(read: Callable[[int], Awaitable[bytes]], data: bytes = b"") -> tuple[bytes, bytes]:
    """Returns the head of an HTTP message, and what was read beyond it."""
    while b"\r\n\r\n" not in data:
        if len(data) >= MAX_HEAD_BYTES:
            raise Refused(431, f"the head is longer than {MAX_HEAD_BYTES} bytes")
        if not (more := await read(MAX_HEAD_BYTES - len(data))):
            raise EOFError
        data += more
    head, _, rest = data.partition(b"\r\n\r\n")
    return head, rest


def _refusal(refused: Refused) -> bytes:
    body = f"Jumpseat's proxy: {refused}.\n"
    return (
        f"HTTP/1.1 {refused.status.value} {refused.status.phrase}\r\nContent-Type: text/plain\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
    ).encode()


async def _pass_response_head(receive: Callable[[int], Awaitable[bytes]], client: Stream) -> None:
    """Tells the client not to use this connection again, whatever the server says."""
    rest = b""
    while True:
        head, rest = await _read_head(receive, rest)
        first, *headers = head.decode("latin-1").split("\r\n")
        status = first[9:12]
        if not status.startswith("1"):
            headers = [line for line in headers if _name(line) not in _FOR_THE_PROXY] + ["Connection: close"]
        await client.write("\r\n".join([first, *headers, "", ""]).encode("latin-1"))
        if status == "101" or not status.startswith("1"):
            await client.write(rest)
            return


async def _relay(client: Stream, server: socket.socket, first: bytes, tunnel: bool) -> None:
    loop = asyncio.get_running_loop()
    receive = partial(loop.sock_recv, server)
    received = 0

    async def upward() -> None:
        with contextlib.suppress(OSError):
            await loop.sock_sendall(server, first)
            while data := await client.read(_CHUNK):
                await loop.sock_sendall(server, data)
                await asyncio.sleep(0)
            server.shutdown(socket.SHUT_WR)

    async def downward() -> None:
        nonlocal received
        with contextlib.suppress(OSError, EOFError, Refused):
            if not tunnel:
                await _pass_response_head(receive, client)
            while data := await receive(_CHUNK):
                received += len(data)
                await client.write(data)

    up, down = asyncio.create_task(upward()), asyncio.create_task(downward())
    try:
        await asyncio.wait([up, down], return_when=asyncio.FIRST_COMPLETED)
        # A client that has finished sending may be waiting for the answer, or may be gone.
        before = -1
        while not down.done() and received > before:
            before = received
            await asyncio.wait([down], timeout=HALF_CLOSED_SECONDS)
    finally:
        up.cancel()
        down.cancel()
        await asyncio.wait([up, down])
