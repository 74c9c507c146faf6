"""The extension methods that an AgentEnv framework calls over plain HTTP."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from jumpseat.endpoints.agentenv import access
from jumpseat.endpoints.agentenv.driver import Driver
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

MAX_REMEMBERED_RUNS = 64
KEYBOARD_LIMITS = {"tap_hold_ms": 1000, "type_delay_ms": 1000, "max_hold_ms": 600_000}
_Name = Annotated[str, Meta(min_length=1, max_length=200)]
_Count = Annotated[int, Meta(ge=0)]
_runs: WeakKeyDictionary[Driver, dict[str, asyncio.Task[Json]]] = WeakKeyDictionary()


class Nothing(Struct):
    pass


class Mode(Struct):
    width: int
    height: int
    scale: float | None = None


class Spaces(Struct):
    default_space: Literal["frame", "norm"]
    default_norm_scale: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None


class Keyboard(Struct):
    tap_hold_ms: _Count | None = None
    type_delay_ms: _Count | None = None
    max_hold_ms: _Count | None = None
    layout: str | None = None


class Run(Struct, omit_defaults=True):
    argv: list[str]
    request_id: _Name
    cwd: str | None = None
    env: dict[str, str] | None = None
    timeout_s: float | None = None


class Access(Struct):
    role: _Name
    tools: Annotated[list[_Name], Meta(max_length=access.MAX_RULES)] | Literal["*"]


@dataclass(frozen=True)
class Method:
    extension: str
    name: str
    shape: type[Struct]
    handler: Callable[[Driver, Any], Awaitable[Json]]
    needs: str | None  # a built-in tool, without which the computer does not have it

    @property
    def verb(self) -> str:
        return "GET" if self.shape is Nothing else "POST"

    @property
    def path(self) -> str:
        return (
            f"/tools/{self.name}" if self.shape is Access else f"/agentenv/ext/{self.extension}/{self.name}"
        )


async def _ready(driver: Driver, _: Nothing) -> Json:
    name, ok, detail = "computer", True, driver.computer.info.label
    try:
        await driver.computer.ready()
        if driver.has("computer_pointer_position"):
            name, detail = "display", "{}x{}".format(*driver.screen)
            await driver.call("computer_pointer_position", {})
    except JumpseatError as error:
        ok, detail = False, str(error)
    return {"ready": ok, "checks": [{"name": name, "ok": ok, "detail": detail}]}


async def _display(driver: Driver, _: Nothing) -> Json:
    width, height = driver.screen
    return {"width": width, "height": height, "scale": 1.0, "modes": [[width, height]]}


async def _set_display(driver: Driver, wanted: Mode) -> Json:
    if (wanted.width, wanted.height) != driver.screen or wanted.scale not in (None, 1):
        message = "This computer's only mode is {}x{}, at scale 1.".format(*driver.screen)
        raise JumpseatError("invalid_argument", message, hint="A person picks another with --screen.")
    return await _display(driver, Nothing())


async def _spaces(driver: Driver, _: Nothing) -> Json:
    return {"default_space": driver.spec.space, "default_norm_scale": driver.spec.norm_scale}


async def _set_spaces(driver: Driver, wanted: Spaces) -> Json:
    await driver.change(
        space=wanted.default_space, norm_scale=wanted.default_norm_scale or driver.spec.norm_scale
    )
    return await _spaces(driver, Nothing())


async def _keyboard(driver: Driver, _: Nothing) -> Json:
    return {**asdict(driver.setup.pace), "layout": "us"}


async def _set_keyboard(driver: Driver, wanted: Keyboard) -> Json:
    if wanted.layout not in (None, "us"):
        raise JumpseatError("unsupported", "The only layout is us.", hint="Any character can be typed in it.")
    given = {name: value for name in KEYBOARD_LIMITS if (value := getattr(wanted, name)) is not None}
    for name, value in given.items():
        if value > KEYBOARD_LIMITS[name]:
            raise JumpseatError("invalid_argument", f"{name} is at most {KEYBOARD_LIMITS[name]}.")
    await driver.change(pace=replace(driver.setup.pace, **given))
    return await _keyboard(driver, Nothing())


async def _run(driver: Driver, request: Run) -> Json:
    """A repeated id joins or repeats the first answer. A refusal is not kept, so it can be tried again."""
    runs, arguments = _runs.setdefault(driver, {}), msgspec.to_builtins(request)
    id = arguments.pop("request_id")
    earlier = runs.get(id)
    if earlier is None or (earlier.done() and _never_ran(earlier)):
        runs[id] = driver.computer.spawn(driver.call("agentenv_exec", arguments))
        for old in [key for key, task in runs.items() if task.done()][:-MAX_REMEMBERED_RUNS]:
            del runs[old]
    return await asyncio.shield(runs[id])


def _never_ran(task: asyncio.Task[Json]) -> bool:
    error = None if task.cancelled() else task.exception()
    return isinstance(error, JumpseatError) and error.code in (
        "input_busy",
        "permission_denied",
        "invalid_argument",
    )


def _access(disabled: bool) -> Callable[[Driver, Access], Awaitable[Json]]:
    async def handler(driver: Driver, request: Access) -> Json:
        names = [access.EVERY] if isinstance(request.tools, str) else request.tools
        await driver.change(rules=access.changed(driver.setup.rules, request.role, names, disabled))
        table = sorted(driver.setup.rules[request.role].items())
        return {
            "role": request.role,
            "disabled": [name for name, is_off in table if is_off],
            "allowed": [name for name, is_off in table if not is_off],
        }

    return handler


METHODS = (
    Method("computer-ready", "status", Nothing, _ready, None),
    Method("computer-display", "get", Nothing, _display, "computer_screenshot"),
    Method("computer-display", "set", Mode, _set_display, "computer_screenshot"),
    Method("computer-spaces", "get", Nothing, _spaces, "computer_click"),
    Method("computer-spaces", "set", Spaces, _set_spaces, "computer_click"),
    Method("computer-keyboard", "get", Nothing, _keyboard, "computer_keyboard_down"),
    Method("computer-keyboard", "set", Keyboard, _set_keyboard, "computer_keyboard_down"),
    Method("computer-exec", "run", Run, _run, "agentenv_exec"),
    Method("disable-tool", "disable", Access, _access(True), None),
    Method("enable-tool", "enable", Access, _access(False), None),
)


def methods_of(driver: Driver) -> list[Method]:
    return [method for method in METHODS if method.needs is None or driver.has(method.needs)]
