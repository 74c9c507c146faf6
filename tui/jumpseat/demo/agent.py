"""The scripted agent: a real MCP client of `jumpseat mcp`, which stops if a step does not work."""

from __future__ import annotations

import asyncio
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from jumpseat import settings_file
from jumpseat.client.connection import Connection
from jumpseat.demo import files
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Json
from jumpseat.protocol.requests import Announce, ReloadSettings
from jumpseat.version import VERSION

_PATIENCE_MS = 60_000
_COLUMNS = 60  # what an 80-column terminal has room for


class Script:
    def __init__(self, client: Client, person: Connection, pause: float, folder: str) -> None:
        self._client, self._person, self._pause, self._folder = client, person, pause, folder
        self._there = {} if folder == "." else {"workdir": folder}

    async def fix_a_bug(self) -> None:
        self._announce("The agent fixes a test on build. Enter shows what a call did.")
        await self._call("compute_target", op="list")
        shell = await self._open("build")
        for name, content in (("prices.py", files.PRICES), ("test_prices.py", files.TEST_PRICES)):
            await self._call("build_compute_write_file", path=f"{self._folder}/{name}", content=content)
        await self._type("build", shell, "python3 test_prices.py\n", "FAIL")
        await self._call("build_compute_grep", pattern="discount", path=self._folder, output_mode="content")
        await self._call(
            "build_compute_edit",
            path=f"{self._folder}/prices.py",
            old_string="subtotal * discount_percent / 100",
            new_string="subtotal * (100 - discount_percent) / 100",
            why="It returns the discount, not the price after it.",
        )
        await self._type("build", shell, "python3 test_prices.py\n", r"(PASS.*\n){3}")
        await self._call("build_compute_exec", command="wc -l *.py", **self._there)
        # A wrong prefix on purpose, so that the log has a failure to look into.
        await asyncio.sleep(self._pause)
        await self._client.call_tool("bild_compute_exec", {"command": "ls"})
        await asyncio.sleep(2 * self._pause)

    async def pay_an_invoice(self, *, is_watched: bool) -> str:
        """Returns the shell that serves the page."""
        self._announce("Next, on desk: it serves an invoice, reads it and pays it.")
        shell = await self._open("desk")
        for name, content in (("index.html", files.PAGE), ("serve.py", files.SERVE)):
            await self._call("desk_compute_write_file", path=f"{self._folder}/{name}", content=content)
        await self._type("desk", shell, "wc -l *\n", "total")
        said = await self._type("desk", shell, "python3 serve.py\n", r"port \d+ ")
        url = f"http://127.0.0.1:{said.rpartition(' port ')[2].split()[0]}/"
        try:
            await self._call("desk_compute_computer", action="open_url", url=url)
        except JumpseatError as error:
            self._announce(f"There is no desktop, so it fetches the page instead. {error.message}")
            fetch = f"import urllib.request as web; print(web.urlopen('{url}').status)"
            await self._call("desk_compute_exec", command=f'python3 -c "{fetch}"')
            return shell
        await self._call("desk_compute_computer", action="read")
        await self._call("desk_compute_computer", action="fill", label="Reference", text="MARCH-204")
        why = "The items add up to the total."
        await self._call("desk_compute_computer", action="click", label="Mark as paid", why=why)
        if await self._confirm(is_watched):
            await self._call("desk_compute_computer", action="wait", text="paid, with thanks")
        return shell

    async def _confirm(self, is_watched: bool) -> bool:
        """The last click is held for the person, if there is one. Returns whether it went through."""
        paths, rule = Paths.find(), "approval.desk_computer_click"
        settings_file.set_value(paths, rule, "ask" if is_watched else "allow")
        self._person.request(ReloadSettings())
        try:
            why = "It is due on 9 March."
            result = await self._call("desk_compute_computer", action="click", label="OK", why=why)
            while operation := result.get("operation_id"):
                result = await self._call("desk_compute_exec", operation_id=operation)
        except JumpseatError as error:
            self._announce(f"The agent leaves the invoice as it is. {error.message}")
            return False
        finally:
            settings_file.set_value(paths, rule, "allow")
            self._person.request(ReloadSettings())
        return True

    async def make_a_mistake(self) -> None:
        why = "These scripts look like leftovers."
        await self._call("build_compute_exec", command="rm *prices.py", why=why, **self._there)
        self._announce("That was a mistake. Press u to undo it.")
        await asyncio.sleep(3 * self._pause)

    async def invite(self, shell: str) -> None:
        await self._call("desk_compute_shell", op="write", session_id=shell, chars="\x03")
        reason = "Your turn: take over, type anything, and hand back with ctrl+]."
        await self._call("compute_target", op="ask", target="desk", reason=reason)
        while (await self._call("compute_target", op="wait", target="desk"))["status"] != "ready":
            pass
        await self._call("desk_compute_shell", op="write", session_id=shell, chars="\x03")
        await self._type("desk", shell, "echo 'Thanks, I will go on.'\n", "^Thanks")
        self._announce("That is the demo. Press r to replay it, i to inspect, q to quit.")

    async def _open(self, computer: str) -> str:
        opened = await self._shell(
            computer, op="open", workdir=self._folder, cols=_COLUMNS, rows=20, wait_for=r"\S"
        )
        return str(opened["session_id"])

    async def _type(self, computer: str, shell: str, chars: str, wait_for: str) -> str:
        said = await self._shell(computer, op="write", session_id=shell, chars=chars, wait_for=wait_for)
        return str(said["output"])

    async def _shell(self, computer: str, **arguments: Any) -> Json:
        result = await self._call(
            f"{computer}_compute_shell", format="text", wait_ms=_PATIENCE_MS, **arguments
        )
        if not result["matched"]:
            raise JumpseatError("timeout", f"The shell never printed {arguments['wait_for']!r}.")
        return result

    async def _call(self, tool: str, **arguments: Any) -> Json:
        """Like any agent should, it waits while a person has control, and then tries again."""
        while True:
            await asyncio.sleep(self._pause)
            result = await self._client.call_tool(tool, arguments)
            data: Json = result.structured_content or {}
            if not result.is_error:
                return data
            if data.get("code") != "input_busy":
                raise JumpseatError.from_dict(data)
            await self._client.call_tool("compute_target", {"op": "wait"})

    def _announce(self, text: str) -> None:
        self._person.request(Announce(text))


async def perform(pause: float, folder: str, invite: bool) -> bool:
    """Whether every step worked. It says in the log what did not."""
    command = ["-m", "jumpseat", "mcp", "--prefixed"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    with Connection.open(Paths.find()) as person:
        async with Client(server, client_info=Implementation(name="demo", version=VERSION)) as client:
            print("connected", flush=True)
            await asyncio.sleep(pause)
            script = Script(client, person, pause, folder)
            try:
                await script.fix_a_bug()
                shell = await script.pay_an_invoice(is_watched=invite)
                await script.make_a_mistake()
                if invite:
                    await script.invite(shell)
            except JumpseatError as error:
                person.request(Announce(f"The demo stopped: {error}"))
                return False
    return True


if __name__ == "__main__":
    sys.exit(not asyncio.run(perform(float(sys.argv[1]), sys.argv[2], sys.argv[3] == "invite")))
