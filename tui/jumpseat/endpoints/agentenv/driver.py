"""One computer as an AgentEnv driver: what its framework has set, and the calls that it makes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Literal
from weakref import WeakSet

from msgspec.structs import replace

from jumpseat.core import policy
from jumpseat.core.call import Progress
from jumpseat.core.computer import Computer
from jumpseat.core.delivery import whole
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.resolved import Resolved
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Toolset
from jumpseat.desktop.part import Desktop, Pace
from jumpseat.endpoints.agentenv import access, outputs
from jumpseat.endpoints.listing.definitions import definition
from jumpseat.endpoints.mcp.connection import AgentConnection, Begun
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import Json, Record, ToolResult
from jumpseat.providers.base import ComputerSpec
from jumpseat.tools.desktop.base import Acting, DesktopTool, Pointing
from jumpseat.tools.desktop.keyboard import PACES

_WAIT_SECONDS = 3600
_NOTHING_HAPPENED = ("invalid_argument", "out_of_bounds", "stale_frame", "permission_denied", "unsupported")


class Setup(Record, frozen=True):
    """It holds for this URL only: agents on other endpoints never find their coordinates changed."""

    secret: str
    space: Literal["frame", "norm"] | None = None  # None is the computer's
    norm_scale: int | None = None
    pace: Pace = Pace()
    rules: access.Rules = {}
    added: tuple[str, ...] = ()  # the files that data/add wrote


class Driver:
    def __init__(
        self, computer: Computer, setup: Setup, pipeline: Pipeline, save: Callable[[], Awaitable[None]]
    ) -> None:
        self.computer, self.setup, self.pipeline = computer, setup, pipeline
        self.connections: WeakSet[DriverConnection] = WeakSet()
        self._save = save
        self._framework = computer.actors.connect("agentenv", computers=(computer.name,), origin="framework")
        computer.actors.disconnect(self._framework)

    @property
    def spec(self) -> ComputerSpec:
        spec, setup = self.computer.spec, self.setup
        return replace(spec, space=setup.space or spec.space, norm_scale=setup.norm_scale or spec.norm_scale)

    @property
    def screen(self) -> tuple[int, int]:
        desktop = self.computer.find(Desktop)
        return desktop.size if desktop else self.computer.spec.screen

    @property
    def toolset(self) -> Toolset:
        return self.pipeline.catalog.toolset(self.computer)

    def has(self, name: str) -> bool:
        return name in self.toolset.built_in()

    def served(self) -> dict[str, Tool]:
        """By served name. `compute_target` is there to wait for a person, and to call for one."""
        return {**self.toolset.served(), "compute_target": self.pipeline.catalog.bare["compute_target"]}

    def definitions(self, role: str) -> list[Json]:
        return [
            self._definition(name, tool)
            for name, tool in self.served().items()
            if tool.listed
            and not policy.denies(self.computer.settings, self.computer.prefix, tool)
            and not self.disables(role, tool, name)
        ]

    def disables(self, role: str, tool: Tool, name: str, also: tuple[str, ...] = ()) -> bool:
        others = [self.computer.prefix.serve(other) for other in (*tool.spellings, *also)]
        return access.is_disabled(self.setup.rules, role, name, others)

    async def change(self, **changes: object) -> None:
        before, self.setup = self.setup, replace(self.setup, **changes)
        if self.setup != before:
            if changes.keys() & {"space", "norm_scale", "rules"}:
                for connection in list(self.connections):
                    connection.on_list_changed()
            await self._save()

    async def call(self, name: str, arguments: Json) -> Json:
        """A call that an extension makes, as an agent. It waits out a hold for approval."""
        result = await self.pipeline.call(self._framework, self.computer.prefix.serve(name), arguments)
        while not result.is_error and (operation := (result.structured or {}).get("operation_id")):
            result = whole(await self.pipeline.operations.wait(self._framework, operation, _WAIT_SECONDS))
        if result.is_error:
            raise JumpseatError.from_dict(result.structured or {})
        return result.structured or {}

    def _definition(self, name: str, tool: Tool) -> Json:
        listed = definition(name, None if tool.scope == "bare" else self.toolset, tool)
        if isinstance(tool, DesktopTool):
            description = self.toolset.rewrite(tool.describe(self.spec))
            listed |= {"description": description, "outputSchema": outputs.SCHEMAS[tool.output]}
        return listed


class DriverConnection(AgentConnection):
    def __init__(self, driver: Driver, role: str, name: str) -> None:
        computer = driver.computer
        super().__init__(
            driver.pipeline, computer.actors, name, computers=(computer.name,), origin=f"agentenv {role}"
        )
        self._driver, self._role = driver, role
        driver.connections.add(self)

    def tools(self) -> list[Json]:
        return self._driver.definitions(self._role)

    def guard(self, call: Resolved) -> None:
        name, served = call.request.name, self._driver.served()
        if name not in served or not call.tool.listed:
            raise unknown("tool", name, [each for each, tool in served.items() if tool.listed])
        # One tool that does the work of many must not get round a rule on one of them.
        also = call.params.operations() if call.tool.name == "compute_computer" else ()
        if self._driver.disables(self._role, call.tool, name, also):
            message = f"The tool {name} is disabled for the role {self._role!r}."
            raise JumpseatError("permission_denied", message)
        if isinstance(call.params, Acting) and call.params.screenshot:
            screenshot = self._driver.toolset.tools["computer_screenshot"]
            if self._driver.disables(
                self._role, screenshot, self._driver.computer.prefix.serve(screenshot.name)
            ):
                message = f"Screenshots are disabled for the role {self._role!r}."
                raise JumpseatError("permission_denied", message, hint="Leave screenshot out.")

    async def call(
        self, name: str, arguments: Json, progress: Progress | None = None, begun: Begun | None = None
    ) -> ToolResult:
        setup, tool = self._driver.setup, self._driver.served().get(name)
        if tool is not None and issubclass(tool.params, Pointing) and setup.space is not None:
            # Spelt out, so that the log says what the numbers meant.
            defaults = {"space": setup.space, "norm_scale": setup.norm_scale}
            arguments = arguments | {
                key: value for key, value in defaults.items() if arguments.get(key) is None
            }
        PACES[self.actor] = setup.pace
        result = await super().call(name, arguments, progress, begun)
        if result.is_error and result.structured and not (tool and tool.forwarded):
            return replace(result, structured=with_applied(result.structured))
        return result


def with_applied(error: Json) -> Json:
    """AgentEnv's errors also say whether the action may have happened."""
    return {"applied": "no" if error.get("code") in _NOTHING_HAPPENED else "unknown", **error}
