"""The HTTP proxy that is a sandbox's only way out: public hosts only, each resolved once and logged."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import os
import re
import socket
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote_from_bytes

import h11

from jumpseat.errors import JumpseatError
from jumpseat.targets.addresses import why_not_public
from jumpseat.targets.base import Gate, Stream

MAX_CONNECTIONS = 128  # more wait their turn
MAX_PER_SECOND = 100  # after a burst of MAX_CONNECTIONS
MAX_HEAD_BYTES = 64 * 1024
HEAD_SECONDS = 30.0
CONNECT_SECONDS = 10.0  # for each address
HALF_CLOSED_SECONDS = 60.0
_CHUNK = 128 * 1024
_NOT_LISTED = "it is not among the hosts that the person allows"

_AUTHORITY = r"(?:\[(?P<v6>[0-9A-Fa-f:.]{2,45})\]|(?P<name>[A-Za-z0-9_.-]{1,253}))(?::(?P<port>[0-9]{1,5}))?"
_TUNNEL = re.compile(_AUTHORITY)
_URL = re.compile(rf"(?i:http)://(?P<authority>{_AUTHORITY})(?:(?:/|(?=\?))(?P<path>.*))?")
_METHOD = re.compile(rb"[A-Z-]{1,32}")
_FOR_THE_PROXY = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")

Read = Callable[[int], Awaitable[bytes]]
Headers = list[tuple[bytes, bytes]]


class Refused(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = HTTPStatus(status)


class Request(NamedTuple):
    host: str
    port: int
    forwarded: h11.Request | None  # what the server is asked; None for a tunnel
    rest: bytes  # what came after the head


async def read_request(read: Read) -> Request:
    """Only heads are parsed. A body passes as it is, since a connection carries one request."""
    parser = h11.Connection(h11.SERVER, max_incomplete_event_size=MAX_HEAD_BYTES)
    asked = await _read_head(parser, _with_first_line_mended(read))
    assert isinstance(asked, h11.Request)
    is_tunnel = asked.method == b"CONNECT"
    found = (_TUNNEL if is_tunnel else _URL).fullmatch(asked.target.decode())
    if not found or not _METHOD.fullmatch(asked.method) or asked.http_version not in (b"1.0", b"1.1"):
        raise Refused(400, "this is a proxy: send CONNECT HOST:PORT, or a request for an http:// URL")
    port = int(found["port"] or (443 if is_tunnel else 80))
    if not 0 < port < 65536:
        raise Refused(400, f"{port} is not a port")
    return Request(
        host=found["v6"] or found["name"],
        port=port,
        forwarded=None if is_tunnel else _forwarded(asked, found["authority"], found["path"] or ""),
        rest=parser.trailing_data[0],
    )


def _with_first_line_mended(read: Read) -> Read:
    """Mends what clients send and h11 refuses: curl's raw letters in a URL, and a CONNECT with no Host."""
    line_end = b""

    async def mended(size: int) -> bytes:
        nonlocal line_end
        data = await read(size)
        if line_end:
            return data
        line, line_end, rest = data.partition(b"\n")
        line = re.sub(rb"^(CONNECT \S+) HTTP/1.1", rb"\1 HTTP/1.0", line)
        return quote_from_bytes(line, safe=bytes(range(128))).encode() + line_end + rest

    return mended


def _forwarded(asked: h11.Request, authority: str, path: str) -> h11.Request:
    # One request a connection, so that a client cannot send this server a request meant for another.
    then = b"upgrade" if b"upgrade" in dict(asked.headers) else b"close"
    headers = [(b"Host", authority.encode()), *_passed_on(asked), (b"Connection", then)]
    return h11.Request(
        method=asked.method, target=f"/{path}", headers=headers, http_version=asked.http_version
    )


def _passed_on(head: h11.Request | h11.Response) -> Headers:
    return [(name, value) for name, value in head.headers.raw_items() if name.lower() not in _FOR_THE_PROXY]


def _encode_head(first_line: bytes, headers: Headers) -> bytes:
    """h11 writes only HTTP/1.1, and would have a server send chunks to a client that cannot read them."""
    return b"\r\n".join([first_line, *map(b": ".join, headers), b"", b""])


async def _read_head(parser: h11.Connection, read: Read) -> h11.Event:
    try:
        while (head := parser.next_event()) is h11.NEED_DATA:
            room = MAX_HEAD_BYTES - len(parser.trailing_data[0])
            if room <= 0:
                raise Refused(431, f"the head is longer than {MAX_HEAD_BYTES} bytes")
            if not (data := await read(room)):
                raise EOFError
            parser.receive_data(data)
    except h11.RemoteProtocolError as error:
        raise Refused(error.error_status_hint, f"it is not valid HTTP ({error!s:.200})") from None
    assert isinstance(head, h11.Event)
    return head


def _resolve(host: str, port: int) -> list[str]:
    """The addresses to try. They are all public, and the name is never looked up again."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refused(502, "the name does not resolve") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        if why := why_not_public(address) or _why_own(address):
            fact = f"{address} is {why}" if address == host else f"it resolves to {why}"
            raise Refused(403, f"{fact}; a sandbox reaches public hosts only")
    return addresses


def _needs_no_look_up(host: str) -> bool:
    try:
        return host == "localhost" or bool(ipaddress.ip_address(host))
    except ValueError:
        return False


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
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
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
                    request = await read_request(client.read)
                request, addresses = await self._admit(request, client)
                server = await self._dial(request, addresses)
            except Refused as refused:
                await client.write(_refusal(refused))
                return
            with server:
                if request.forwarded is None:
                    await client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await _relay(client, server, request)

    async def _admit(self, request: Request, client: Stream) -> tuple[Request, list[str]]:
        """The request, with all that its client has sent by now, and the addresses that it may go to."""
        host, port = request.host, request.port
        access = self._gate.access(host)
        try:
            # A look-up would carry the name, and whatever is written in it, to that domain's server.
            if access == "deny" and not _needs_no_look_up(host):
                raise Refused(403, _NOT_LISTED)
            addresses = await asyncio.get_running_loop().run_in_executor(self._resolver, _resolve, host, port)
            if access == "deny":
                raise Refused(403, _NOT_LISTED)
            if access == "ask":
                request = await self._wait_for_person(request, client)
        except Refused as refused:
            self._gate.refused(host, port, str(refused), by_rule=refused.status == 403)
            raise Refused(refused.status, f"{host}:{port}: {refused}") from None
        return request, addresses

    async def _wait_for_person(self, request: Request, client: Stream) -> Request:
        """It goes on reading, to notice a client that gives up."""
        sent = bytearray(request.rest)

        async def until_it_leaves() -> None:
            with contextlib.suppress(OSError):
                while data := await client.read(MAX_HEAD_BYTES):
                    sent.extend(data)
                    if len(sent) >= MAX_HEAD_BYTES:
                        await asyncio.Future()

        deciding = asyncio.create_task(self._gate.approval(request.host, request.port))
        leaving = asyncio.create_task(until_it_leaves())
        try:
            await asyncio.wait([deciding, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            deciding.cancel()
            leaving.cancel()
            await asyncio.wait([deciding, leaving])
        if deciding.cancelled():
            raise Refused(504, "the program gave up before a person decided")
        if why := deciding.result():
            raise Refused(403, why)
        return request._replace(rest=bytes(sent))

    async def _dial(self, request: Request, addresses: list[str]) -> socket.socket:
        host, port, why = request.host, request.port, ""
        for address in addresses[:8]:
            try:
                server = await _connect(address, port)
            except OSError as error:
                why = f"{address}: {os.strerror(error.errno) if error.errno else 'no answer'}"
            else:
                self._gate.passed(host, port, address)
                return server
        self._gate.passed(host, port, why)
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


def _refusal(refused: Refused) -> bytes:
    body = f"Jumpseat's proxy: {str(refused).rstrip('.')}.\n".encode()
    return (
        f"HTTP/1.1 {refused.status.value} {refused.status.phrase}\r\n"
        "Content-Type: text/plain; charset=utf-8\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    ).encode() + body


async def _pass_response_head(asked: h11.Request, receive: Read, client: Stream) -> None:
    """Tells the client not to use this connection again, whatever the server says."""
    parser = h11.Connection(h11.CLIENT, max_incomplete_event_size=MAX_HEAD_BYTES)
    # Which answers are valid depends on the request.
    parser.send(h11.Request(method=asked.method, target=asked.target, headers=asked.headers))
    while parser.their_state is h11.SEND_RESPONSE:
        head = await _read_head(parser, receive)
        assert isinstance(head, h11.Response | h11.InformationalResponse)
        headers = head.headers.raw_items()
        if isinstance(head, h11.Response):
            headers = [*_passed_on(head), (b"Connection", b"close")]
        status_line = b"HTTP/%s %d %s" % (head.http_version, head.status_code, head.reason)
        await client.write(_encode_head(status_line, headers))
    await client.write(parser.trailing_data[0])


async def _relay(client: Stream, server: socket.socket, request: Request) -> None:
    loop = asyncio.get_running_loop()
    receive = partial(loop.sock_recv, server)
    received = 0
    first = request.rest
    if asked := request.forwarded:
        request_line = b"%s %s HTTP/%s" % (asked.method, asked.target, asked.http_version)
        first = _encode_head(request_line, asked.headers.raw_items()) + first

    async def upward() -> None:
        with contextlib.suppress(OSError):
            await loop.sock_sendall(server, first)
            while data := await client.read(_CHUNK):
                await loop.sock_sendall(server, data)
                await asyncio.sleep(0)
            server.shutdown(socket.SHUT_WR)

    async def downward() -> None:
        nonlocal received
        with contextlib.suppress(OSError, EOFError):
            try:
                if asked:
                    await _pass_response_head(asked, receive, client)
            except Refused as refused:
                await client.write(_refusal(Refused(502, f"the server's answer: {refused}")))
                return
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
