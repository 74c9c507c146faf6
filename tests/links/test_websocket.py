"""WebSockets through a preview."""

import contextlib

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed, InvalidStatus

from jumpseat.providers.sandbox import SandboxSpec
from support.parts import need


async def echo(connection):
    with contextlib.suppress(ConnectionClosed):
        while (message := await connection.recv()) != "bye":
            await connection.send(message)
        await connection.close(4001, "as asked")


async def test_messages_protocols_and_closes_pass_until_the_link_ends(hub, agent):
    need("bwrap")
    # On the host's network, the test's own server is on the sandbox's loopback.
    box = await hub.computers.add(SandboxSpec(name="box", prefix="box_", network="host"))
    async with serve(echo, "127.0.0.1", 0, subprotocols=["b"], max_size=None) as server:
        port = server.sockets[0].getsockname()[1]
        url = (await agent.ok("box_compute_preview", port=port))["url"].replace("http", "ws", 1)
        options = {"subprotocols": ["a", "b"], "proxy": None, "max_size": None}
        async with connect(url, **options) as socket:
            assert socket.subprotocol == "b"
            for message in ("é", "", bytes(3_000_000)):
                await socket.send(message)
                assert await socket.recv() == message
            await socket.send("bye")
            await socket.wait_closed()
            assert (socket.close_code, socket.close_reason) == (4001, "as asked")
        with pytest.raises(InvalidStatus):
            await connect(url.partition("?")[0], **options)
        async with connect(url, **options) as socket:
            await box.stop()
            with pytest.raises(ConnectionClosed):
                await socket.recv()
