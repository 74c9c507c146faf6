"""A computer served as an AgentEnv driver, over real HTTP."""

import asyncio
import base64
import json

import httpx
import pytest

from jumpseat.daemon.wiring import serving
from jumpseat.protocol import requests as rq
from support.desktop import Desk
from support.parts import peer
from support.waiting import eventually

RUN = "/agentenv/ext/computer-exec/run"


class Framework:
    def __init__(self, url):
        self.url = url

    async def request(self, method, path, **options):
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as client:
            return await client.request(method, self.url + path, **options)

    async def post(self, path, **body):
        return (await self.request("POST", path, json=body)).json()

    async def card(self, role="default"):
        response = await self.request("GET", "/.well-known/agent-env.json", headers={"AgentEnv-Role": role})
        return response.json()["capabilities"]

    async def tools(self, role="default"):
        return {tool["name"]: tool for tool in (await self.card(role))["tools"]}

    async def call(self, name, role="default", **arguments):
        headers = {"AgentEnv-Role": role, "Accept": "application/json, text/event-stream"}

        async def rpc(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return await self.request("POST", "/mcp", json=message, headers=headers)

        client = {"name": "model", "version": "1"}
        opened = await rpc("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        await self.request(
            "POST", "/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=headers
        )
        answer = (await rpc("tools/call", name=name, arguments=arguments)).text
        await self.request("DELETE", "/mcp", headers=headers)
        return json.loads(answer[answer.index("{") :])["result"]["structuredContent"]

    async def add(self, path, data):
        file = {"bytes": base64.b64encode(data).decode()}
        part = {"kind": "file", "file": file, "metadata": {"urn:agentenv:data-objects/v1": {"path": path}}}
        return await self.post("/agentenv", id=1, method="data/add", params={"parts": [part]})


@pytest.fixture
async def desk(hub):
    return await Desk.add(hub, prefix="box_", screen=(400, 300))


@pytest.fixture
async def framework(desk, live):
    return Framework(await live.request(rq.DriverUrl("box")))


async def test_agentenvs_own_probe_passes_in_full(hub, live, tmp_path):
    await Desk.add(hub)
    url, report = await live.request(rq.DriverUrl("box")), tmp_path / "report.json"
    probe = await asyncio.create_subprocess_exec(
        *(peer("agentenv/bin/python"), "-m", "agentenv_protocol.computer.conformance", url),
        *("--level", "full", "--json", report),
        # It would load every certificate for each of its requests.
        env={"HOME": str(tmp_path), "SSL_CERT_DIR": str(tmp_path)},
    )
    status = await probe.wait()
    checks = json.loads(report.read_text())["checks"]
    assert [check for check in checks if check["status"] in ("failed", "unverified")] == []
    assert sum(check["status"] == "passed" for check in checks) >= 47 and status == 0
    logged = {(entry.tool, entry.role) for entry in hub.state.log.values()}
    assert {("computer_click", "agent"), ("agentenv_exec", "agent"), ("agentenv_add_file", "agent")} <= logged


async def test_only_the_secret_url_from_no_foreign_page_is_served(framework):
    assert (await framework.request("GET", "/")).json()["name"] == "box"
    for url in (framework.url[:-1], framework.url.rpartition("/")[0]):
        assert (await Framework(url).request("GET", "/.well-known/agent-env.json")).status_code == 404
    assert (await framework.request("GET", "/", headers={"Origin": "http://page.test"})).status_code == 403
    assert (await framework.request("GET", "/", headers={"Host": "page.test"})).status_code == 421


async def test_role_rules_narrow_the_persons_and_never_widen_them(framework, configure):
    await configure("approval.compute_exec", "deny")
    await framework.post("/tools/enable", role="*", tools="*")
    await framework.post("/tools/enable", role="default", tools=["box_compute_exec"])
    assert not {"box_compute_exec", "box_computer_exec"} & set(await framework.tools())
    assert (await framework.call("box_compute_exec", command="true"))["code"] == "permission_denied"
    assert (await framework.post(RUN, argv=["true"], request_id="1"))["error"]["code"] == "permission_denied"

    await framework.post("/tools/disable", role="blind", tools=["box_computer_screenshot"])
    assert "box_computer_screenshot" in await framework.tools()
    assert "box_computer_screenshot" not in await framework.tools("blind")
    for name in ("box_compute_computer", "compute_computer"):
        refused = await framework.call(name, "blind", action="screenshot")
        assert refused["applied"] == "no"
    refused = await framework.call("box_computer_wait", "blind", ms=0, screenshot=True)
    assert refused.get("code") == "permission_denied"
    refused = await framework.call("toolbox", "blind", run="box_computer_screenshot", arguments={})
    assert refused["code"] == "permission_denied"


async def test_no_other_computer_and_no_unlisted_tool_is_reachable(framework, hub):
    for name, arguments in (
        ("sandbox_compute_exec", {"command": "true"}),
        ("compute_exec", {"command": "true", "target": "sandbox"}),
        ("toolbox", {"run": "sandbox_compute_exec", "arguments": {"command": "true"}}),
        ("box_agentenv_exec", {"argv": ["true"]}),
    ):
        assert (await framework.call(name, **arguments))["code"] == "invalid_argument"
    assert hub.computers.get("sandbox").info.status == "stopped"


async def test_exec_waits_for_approval_and_is_refused_during_a_takeover(framework, desk, live, configure):
    desk.hub.takeovers.take(desk.computer)
    assert (await framework.post(RUN, argv=["echo", "hi"], request_id="1"))["error"]["code"] == "input_busy"
    await desk.hub.takeovers.hand_back(desk.computer)
    await configure("approval.compute_exec", "ask")
    await configure("approval_wait_seconds", 0)
    running = asyncio.create_task(framework.post(RUN, argv=["echo", "hi"], request_id="1"))
    [held] = await eventually(lambda: desk.hub.state.approvals)
    await live.request(rq.Decide(held, approve=True))
    assert (await running)["stdout"] == "hi\n"


async def test_rules_on_a_command_see_its_variables_too(framework, configure):
    await configure("approval.compute_exec", "ask")
    rules = [{"command": "echo *", "access": "allow"}, {"command": "rm *", "access": "deny"}]
    await configure("approval_rules", rules)
    assert (await framework.post(RUN, argv=["echo", "hi"], request_id="1"))["stdout"] == "hi\n"
    refused = await framework.post(RUN, argv=["rm", "x"], env={"A": "b c"}, request_id="2")
    assert refused["error"]["code"] == "permission_denied"
    await configure("approval_rules", [rules[0], {"command": "PATH=*", "access": "deny"}])
    refused = await framework.post(RUN, argv=["echo", "hi"], env={"PATH": "/bin"}, request_id="3")
    assert refused.get("error", {}).get("code") == "permission_denied"


async def test_the_default_space_holds_for_this_url_only(framework, desk):
    await framework.post("/agentenv/ext/computer-spaces/set", default_space="norm", default_norm_scale=100)
    assert "0 to 100" in (await framework.tools())["box_computer_click"]["description"]
    frame = await framework.call("box_computer_screenshot")
    await framework.call("box_computer_pointer_move", x=50, y=10, frame_id=frame["frame_id"])
    assert (await desk.agent.ok("box_computer_pointer_position"))["screen"] == {"x": 200, "y": 30}
    assert desk.computer.spec.space == "frame"


async def test_files_stay_in_the_home_and_come_back_as_they_are_now(framework, desk):
    for path in ("../x", "/etc/x", "a//b"):
        assert "relative to the home" in (await framework.add(path, b"x"))["error"]["message"]
    await framework.add("data/a.bin", b"\0\xff")
    await desk.sh("printf more >>data/a.bin")
    [part] = (await framework.post("/agentenv", id=1, method="data/get"))["result"]["parts"]
    assert base64.b64decode(part["file"]["bytes"]) == b"\0\xffmore"
    assert (await framework.request("POST", RUN, content=b"[" * 100_000)).status_code == 400


async def test_a_computer_without_a_desktop_declares_none(local, live):
    card = await Framework(await live.request(rq.DriverUrl("box"))).card()
    uris = [extension["uri"] for extension in card["extensions"]]
    assert "urn:agentenv:computer-exec/v1" in uris and "urn:agentenv:computer/v1" not in uris


async def test_a_url_and_its_rules_outlive_the_daemon_but_not_the_computer(paths):
    async with serving(paths) as hub:
        desk = await Desk.add(hub)
        framework = Framework(await hub.drivers.url(desk.computer))
        await framework.post("/tools/disable", role="*", tools=["computer_type"])
    async with serving(paths) as hub:

        async def is_back():
            try:
                return await framework.tools()
            except httpx.ConnectError:
                return None

        assert "computer_type" not in await eventually(is_back)
        await hub.computers.remove(hub.computers.get("box"))
        await Desk.add(hub)
        assert (await framework.request("GET", "/")).status_code == 404


async def test_the_first_stored_format_is_read(hub, desk):
    stored = {
        "version": 1,
        "drivers": {"box": {"secret": "kept", "rules": {"*": {"box_computer_key": True}}}},
    }
    (hub.paths.state / "drivers.json").write_text(json.dumps(stored))
    url = await hub.drivers.url(desk.computer)
    assert url.endswith("/kept") and "box_computer_key" not in await Framework(url).tools()
