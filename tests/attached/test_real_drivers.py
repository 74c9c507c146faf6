"""cua-driver and Playwright's server, each in a sandbox with no network."""

import json
import os

from msgspec.structs import replace

from jumpseat.protocol.records import Mount
from jumpseat.providers.mcp import McpSpec
from support import upstream
from support.mcp import AsyncMcp
from support.parts import need, peer

QUIET = "DO_NOT_TRACK=1 CUA_DRIVER_RS_TELEMETRY_ENABLED=false CUA_DRIVER_RS_UPDATE_CHECK=false"
# Reads the list with no part of Jumpseat's forwarding in between.
SOURCE = """(echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
"capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
echo '{"jsonrpc":"2.0","id":2,"method":"tools/list"}'
until grep -qs inputSchema ~/out; do sleep 0.05; done) | %s > ~/out"""
# Model-labelled: a query, the computer that it is limited to, and a tool that must be among the first three.
QUERIES = [
    ("take a screenshot of the web page", None, "web_browser_take_screenshot"),
    ("go to a url", "web", "web_browser_navigate"),
    ("fill in a form", None, "web_browser_fill_form"),
    ("upload a file", "web", "web_browser_file_upload"),
    ("choose an option in a dropdown", None, "web_browser_select_option"),
    ("console errors", None, "web_browser_console_messages"),
    ("run javascript on the page", "web", "web_browser_evaluate"),
    ("accept an alert", "web", "web_browser_handle_dialog"),
    ("see network requests", None, "web_browser_network_requests"),
    ("start an application", None, "a_launch_app"),
    ("list open windows", None, "a_list_windows"),
    ("double click", None, "a_double_click"),
    ("keyboard shortcut", "a", "a_hotkey"),
    ("screen resolution", None, "a_get_screen_size"),
    ("where is the mouse", "a", "a_get_cursor_position"),
    ("screenshot of the whole desktop", "a", "a_get_desktop_state"),
    ("type_text", "b", "b_type_text"),
]


async def test_two_cua_drivers_and_playwright_on_one_daemon(hub, agent, home, sandbox_spec):
    [binary] = peer("cua").glob("lib/*/site-packages/cua_driver/bin")
    command = f"env {QUIET} /cua/cua-driver mcp --direct --no-overlay"
    sandbox = replace(sandbox_spec, network="none", tools="driver")
    cua = replace(sandbox, driver=command, mounts=(Mount(str(binary), "/cua", True),))
    async with AsyncMcp(home) as client:
        alone = await client.request("tools/list")

    a = await hub.computers.add(replace(cua, name="a", prefix="a_", tools="both"))
    await hub.computers.add(replace(cua, name="b", prefix="b_"))
    await agent.ok("a_compute_exec", command=SOURCE % command, wait_seconds=120)
    source = json.loads((await (await a.target()).read("~/out", 0, 1 << 22)).splitlines()[1])["result"][
        "tools"
    ]
    assert len(source) == 66
    await hub.computers.redefine(a, replace(a.spec, tools="driver"))
    for reset in (False, True):
        if reset:
            await hub.computers.reset(a)
        async with AsyncMcp(home, "--prefixed", "--computer", "a", "--computer", "b") as client:
            tools = await client.tools()
            assert len(tools) == 2 * 66 + 2
            for prefix in ("a_", "b_"):
                for declared in source:
                    served = tools[prefix + declared["name"]]
                    for key in ("description", "inputSchema", "outputSchema", "annotations"):
                        assert served.get(key) == declared.get(key)
            assert (await client.ok("a_get_screen_size"))["width"] == 1280

    node = os.path.realpath(need("node"))
    mounts = [Mount(str(peer("node")), "/peers", True), Mount(os.path.dirname(node), "/node", True)]
    driver = "/node/node /peers/node_modules/.bin/playwright-mcp"
    web = await hub.computers.add(
        replace(sandbox, name="web", prefix="web_", driver=driver, mounts=tuple(mounts))
    )
    assert "Playwright" in hub.catalog.toolset(web).forwarded.server
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=upstream.COMMAND))
    for number in range(5):
        await hub.computers.add(replace(sandbox_spec, name=f"s{number}", prefix=f"s{number}_"))
    assert len(list(hub.computers)) == 10
    async with AsyncMcp(home) as client:
        assert await client.request("tools/list") == alone

    missed = {}
    for query, server, wanted in QUERIES:
        matches = (await agent.ok("toolbox", search=query, server=server, limit=3))["matches"]
        if wanted not in (names := [match["name"] for match in matches]):
            missed[query] = names
    assert not missed
