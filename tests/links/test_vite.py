"""A Vite dev server in a sandbox, previewed in a real Chromium."""

import asyncio
import contextlib
import os
import signal

from jumpseat.protocol.records import Mount
from jumpseat.providers.sandbox import SandboxSpec
from support.parts import need, peer
from support.targets import read_until

FILES = {
    "index.html": '<h1 id="h"></h1><script type="module" src="/src/main.js"></script>',
    "src/style.css": "h1 { color: rgb(1, 2, 3) }",
    "src/word.js": "export default 'before'",
    "src/main.js": """import './style.css'; import word from './word.js'
const first = word
import.meta.hot.accept('./word.js', now => console.log(`swapped ${first} for ${now.default}`))
const ready = () => console.log(`shows ${word} in ${getComputedStyle(h).color} at ${location.pathname}`)
import.meta.hot.on('pong', ready)
import.meta.hot.send('ping')""",
    "vite.config.mjs": """export default {plugins: [{name: 'pong',
configureServer(server) { server.ws.on('ping', (_, client) => client.send('pong')) }}]}""",
}


@contextlib.asynccontextmanager
async def chromium(url, profile):
    """Yields its log, which has the page's console. It resolves no name, so it reaches only the link."""
    flags = "--headless --no-sandbox --disable-gpu --enable-logging=stderr --no-proxy-server --no-first-run"
    process = await asyncio.create_subprocess_exec(
        need("chromium"),
        *flags.split(),
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={profile}",
        url,
        env={"HOME": str(profile), "PATH": os.environ["PATH"]},
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        yield process.stderr
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def test_absolute_paths_load_and_an_edit_is_swapped_in_over_the_websocket(hub, agent, tmp_path):
    need("bwrap")
    modules = peer("node/node_modules/.bin/vite").parents[1].resolve()
    mounts = (Mount(str(modules), "/peers/node_modules", read_only=True),)
    box = await hub.computers.add(SandboxSpec(name="box", prefix="box_", mounts=mounts, network="none"))
    for name, text in FILES.items():
        await (await box.target()).write(f"~/app/{name}", text.encode())
    server = {"command": "/peers/node_modules/.bin/vite --port 5173", "workdir": "~/app"}
    started = await agent.ok("box_compute_shell", op="open", **server, wait_for="ready in", wait_ms=120_000)
    assert started["matched"], started
    url = (await agent.ok("box_compute_preview", port=5173, path="/some/route"))["url"]
    async with chromium(url, tmp_path) as log, asyncio.timeout(150):
        await read_until(log, b"shows before in rgb(1, 2, 3) at /some/route")
        await agent.ok("box_compute_edit", path="~/app/src/word.js", old_string="before", new_string="after")
        await read_until(log, b"swapped before for after")
