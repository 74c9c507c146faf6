"""`compute_computer`: the whole desktop in one tool, by its page's text or its screenshots' pixels."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.results import Answer, Cuttable, image_result, json_result
from jumpseat.core.tool import tool
from jumpseat.desktop.navigation import check_url
from jumpseat.desktop.page import aiming, working
from jumpseat.desktop.page.refs import Element
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Mark, ToolResult
from jumpseat.tools.desktop import base, keyboard, page, pointer
from jumpseat.tools.desktop.answers import look_after
from jumpseat.tools.desktop.compute_params import ComputerParams

ViewLink = Callable[[Computer], Awaitable[tuple[str, int]]]  # gives a URL, and the seconds that it has left


@tool("compute_computer", ComputerParams, needs="desktop", scope="both")
async def compute_computer(call: Call, params: ComputerParams, view_link: ViewLink) -> Json | Answer:
    """Use a computer's browser and desktop. Prefer read (the page as text, with refs) to screenshot; then
    click or fill by ref or label, and wait for a text. fill takes text, a list's option, true or false, or a
    file's path. Results list effects: navigations, dialogs, tabs, downloads, errors. x and y are pixels of
    the screenshot. Programs started in its shells appear here too. vnc_url gives a person a link to watch."""
    match params.action:
        case "screenshot":
            frame, image = await base.look(call)
            return _pictured(call, frame.size, image)
        case "read":
            read = await page.read(call, params.query, params.offset)
            effects = page.effects(call)
            if not params.screenshot:
                return Cuttable(lambda most: read.cut(most) | effects, read.most)
            result = read.cut(read.most) | effects
        case "vnc_url":
            await call.computer.part(Desktop).start()
            url, seconds = await view_link(call.computer)
            result = {"url": url, "expires_in_seconds": seconds}
        case _:
            result = {"success": True, "action": params.action, **await _act(call, params)}
            result |= page.effects(call, without="navigation" if params.action == "open_url" else "")
    return await _with_screenshot(call, result) if params.screenshot else result


async def _act(call: Call, params: ComputerParams) -> Json:
    if params.action == "wait":
        return await page.wait_for(call, params.text or "")
    if params.action == "open_url":
        return await _open(call, check_url(params.url or ""))
    if params.ref or params.named:
        return await _work_control(call, params)
    if params.action == "type":
        if doubt := await keyboard.type_text(call, params, params.text or ""):
            return {"note": doubt}
    elif params.works() == "keys":
        await keyboard.press_chord(call, params, params.chord())
    else:
        await _point(call, params)
    if display := call.computer.part(Desktop).with_browser:
        await page.settle(display)
    return {}


async def _point(call: Call, params: ComputerParams) -> None:
    mark = params.mark(call)
    points = mark.points if mark else ()
    async with base.acting(call, params) as devices:
        if params.action == "click":
            await devices.click(points[0], params.button, params.count)
        elif params.action == "drag":
            await devices.drag(points, params.button, pointer.DRAG_MS / 1000)
        else:
            await devices.scroll(points[0] if points else None, params.direction or "down", params.amount)


async def _work_control(call: Call, params: ComputerParams) -> Json:
    page.display_of(call)  # It is refused before a desktop is started for it.
    async with base.landing(call, params) as (_, landing):
        display = page.display_of(call)
        referent, control, text = landing.referent, landing.control, params.text or ""
        if referent is None or control is None:
            raise aiming.no_page()
        if params.action == "click":
            aim = await working.click(display, referent, params.button, params.count)
        else:
            aim = await working.fill(display, await call.target(), referent, control, text)
        if aim is not None and aim.point is not None:  # The page may have been scrolled to it.
            mark = Mark(action="click", points=(aim.point,), box=aim.control.box)
            call.mark = call.computer.part(Desktop).mark = mark
    await page.settle(display)
    is_shown = control.fills in ("line", "lines", "list") and not control.is_password
    if params.action == "fill" and is_shown and isinstance(referent, Element):
        with contextlib.suppress(JumpseatError):  # The page may have moved on.
            async with aiming.tabs_of(display).answering():
                value = await aiming.use(referent, str, "value")
            if value.split() != text.split() and len(text) < 1000:
                return {"value": value, "note": "The field holds this, and not quite what you gave."}
    return {}


async def _open(call: Call, url: str) -> Json:
    desktop = call.computer.part(Desktop)
    page.check_has_browser(call)
    async with desktop.acting(call):
        display, desktop.mark = page.display_of(call), None
        try:
            opened = await display.browser.open(url)
        except JumpseatError:
            page.effects(call)  # The error says it.
            raise
        await display.rest(0.1, at_most=1)
    if opened.status == "download":
        await page.settle(display)
    return {"url": opened.url, "title": opened.title, "status": opened.status}


async def _with_screenshot(call: Call, result: Json) -> Json | ToolResult:
    seen = await look_after(call)
    if isinstance(seen, str):
        return {**result, "screenshot": f"There is none: {seen}."}
    frame, image = seen
    content = [*json_result(result).content, *_pictured(call, frame.size, image).content]
    return replace(json_result(result), content=content)


def _pictured(call: Call, size: tuple[int, int], image: bytes) -> ToolResult:
    return image_result(f"The desktop of {call.computer.name} ({size[0]}x{size[1]})", image, "image/png")
