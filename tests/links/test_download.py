"""Download links, and what every link has in common."""

import random
from urllib.parse import urlsplit

from support.sshd import free_port
from support.targets import sh
from support.waiting import eventually


async def link(agent, computer, name="f", **more):
    await (await computer.target()).write(name, name.encode())
    return (await agent.ok("compute_download", path=name, **more))["url"]


async def test_a_download_is_the_file_as_it_was(agent, box, browser):
    data, name = random.Random(1).randbytes(2_500_000), 'a "é" #?%41.html'
    target = await box.target()
    await target.write(name, data)
    result = await agent.ok("compute_download", path=f"~/{name}")
    assert (result["filename"], result["expires_in_seconds"]) == (name, 3600)
    await target.write(name, b"later")
    await box.stop()
    response = await browser.get(result["url"])
    assert response.content == data
    assert response.headers["content-disposition"].startswith("attachment;")
    assert response.headers["content-type"] == "application/octet-stream"
    assert (await browser.get(result["url"], headers={"range": "bytes=5-9"})).content == data[5:10]


async def test_an_altered_link_is_refused_and_one_opens_nothing_else(agent, local, browser):
    url, other = await link(agent, local), await link(agent, local, "other")
    start = url.index("/_jumpseat/") + 1
    altered = [url[:at] + ("1" if url[at] == "0" else "0") + url[at + 1 :] for at in range(start, len(url))]
    base, _, token, _ = url.rsplit("/", 3)
    elsewhere = [
        f"{url[:-1]}other",
        f"{url}/../other",
        f"{base}/?jumpseat_link={token}",
        f"{base}/mcp",
        f"{base}/",
    ]
    for each in (*altered, *elsewhere, f"{base}/_jumpseat/é-1-2/f"):
        assert (await browser.get(each)).status_code == 403, each
    assert (await browser.get(other)).text == "other"
    assert (await browser.get(url, headers={"host": "elsewhere.invalid"})).status_code == 421


async def test_an_expired_link_is_refused_and_its_copy_is_gone(hub, agent, local, browser):
    url = await link(agent, local, expires_in_seconds=1)
    await eventually(lambda: not list((hub.paths.state / "downloads").iterdir()))
    response = await browser.get(url)
    assert (response.status_code, "expired" in response.text) == (410, True)


async def test_nothing_is_served_during_a_private_takeover(hub, agent, local, browser):
    url = await link(agent, local)
    hub.takeovers.take(local, private=True)
    assert (await browser.get(url)).status_code == 423
    await hub.takeovers.hand_back(local)
    assert (await browser.get(url)).text == "f"


async def test_the_limits_are_stated(agent, local):
    await sh(await local.target(), "truncate -s 104857601 big")
    assert "100 MiB" in (await agent.error("compute_download", path="big"))["message"]
    assert "86400" in (await agent.error("compute_download", path="big", expires_in_seconds=86401))["message"]


async def test_settings_give_the_address_and_the_public_url(agent, local, browser, configure):
    port = free_port()
    await configure("links", {"port": port, "public_url": "https://links.invalid/"})
    url = await link(agent, local)
    assert url.startswith("https://links.invalid/_jumpseat/")
    tunnelled = await browser.get(
        f"http://127.0.0.1:{port}{urlsplit(url).path}", headers={"host": "links.invalid"}
    )
    assert tunnelled.text == "f"
    await configure("links.public_url", "links.invalid/path")
    assert "links.public_url" in (await agent.error("compute_download", path="f"))["message"]
