"""Previews of a server in a sandbox."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from jumpseat.targets.base import Spawn
from support import site
from support.sshd import free_port
from support.targets import read_until


@pytest.fixture
async def sandbox(hub, sandbox_spec, configure):
    await configure("default_computer", "box")
    return await hub.computers.add(sandbox_spec)


@pytest.fixture
async def preview(agent, sandbox):
    target = await sandbox.target()
    await target.write("server.py", Path(site.__file__).read_bytes())
    port = int(await read_until((await target.spawn(Spawn(["python3", "server.py"]))).stdout, b"\n"))

    async def preview(**more):
        return httpx.URL((await agent.ok("compute_preview", **{"port": port, **more}))["url"])

    preview.port = port
    return preview


async def test_the_server_sees_local_requests_and_no_secret(preview, browser):
    url = await preview(path="a b/%2F?x=1")
    assert (await browser.get(url.join("/src/main.js"))).status_code == 403
    assert (await browser.get(url)).json()["path"] == "/a%20b/%2F?x=1"
    browser.cookies.set("other_local_program", "secret")
    assert (await browser.get(url.join("/away"))).headers["location"] == "/there?a=1"
    own = {"origin": f"http://127.0.0.1:{url.port}", "referer": str(url)}
    seen = (await browser.post(url.join("/src/main.js"), content=bytes(3_000_000), headers=own)).json()
    local = f"localhost:{preview.port}"
    assert (seen["path"], seen["size"]) == ("/src/main.js", 3_000_000)
    assert [seen["headers"][name] for name in ("host", "origin", "cookie")] == [
        local,
        f"http://{local}",
        "own=1",
    ]
    assert "jumpseat" not in str(seen)


async def test_one_preview_opens_no_other(preview, browser):
    one, other = await preview(), await preview()
    assert one.port != other.port
    assert (await browser.get(one.copy_with(port=other.port))).status_code == 403
    assert (await browser.get(one)).status_code == 200
    assert (await browser.get(other.join("/x"))).status_code == 403
    assert (await browser.get(other)).status_code == 200
    for headers in (
        {"sec-fetch-site": "same-site"},
        {"origin": f"http://127.0.0.1:{one.port}"},
        {"service-worker": "script"},
    ):
        assert (await browser.get(other.join("/x"), headers=headers)).status_code == 403
    clicked = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert (await browser.get(other.join("/x"), headers=clicked)).status_code == 200
    assert (await browser.get(f"{one}0")).status_code == 403


async def test_a_stream_flows_until_a_private_takeover_and_a_stop_ends_the_link(
    hub, sandbox, preview, browser, caplog
):
    url = await preview(path="/stream")
    async with browser.stream("GET", url) as response:
        lines = response.aiter_lines()
        assert await anext(lines) == "first"
        await (await sandbox.target()).write("go", b"")
        assert await anext(lines) == "second"
        hub.takeovers.take(sandbox, private=True)
        with pytest.raises(httpx.TransportError):
            await anext(lines)
    assert (await browser.get(url)).status_code == 423
    await hub.takeovers.hand_back(sandbox)
    assert (await browser.get(url.join("/x"))).status_code == 200
    await sandbox.stop()
    assert (await browser.get(url)).status_code == 410
    assert not list(hub.paths.sockets.glob("p*.sock"))
    assert not [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


async def test_a_port_with_no_server_is_explained(agent, sandbox, browser):
    result = await agent.ok("compute_preview", port=9999)
    assert "Nothing listens" in result["note"]
    response = await browser.get(result["url"])
    assert (response.status_code, "port 9999" in response.text) == (502, True)


async def test_a_wildcard_gives_each_link_a_host_of_its_own(preview, browser, configure):
    port = free_port()
    await configure("links", {"port": port, "public_url": "http://*.links.invalid"})
    one, other = await preview(), await preview()
    tunnelled = one.copy_with(host="127.0.0.1", port=port)
    assert (await browser.get(tunnelled, headers={"host": one.host})).status_code == 200
    assert (await browser.get(tunnelled, headers={"host": other.host})).status_code == 403


@pytest.mark.parametrize("spec", ["local", "ssh"], indirect=True)
async def test_only_a_sandbox_has_previews(agent, box):
    assert (await agent.error("compute_preview", port=8000))["code"] == "unsupported"


def test_making_a_proxy_imports_nothing_on_the_event_loop():
    script = """
import sys, types
from jumpseat.links.preview import Proxy
before = set(sys.modules)
Proxy(types.SimpleNamespace(path="unused"), 1)
print(sorted(set(sys.modules) - before))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
