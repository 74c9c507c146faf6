"""Clicks and fills a control with the input that a person would give."""

from __future__ import annotations

import asyncio
import contextlib
import posixpath

from jumpseat.desktop.devices import Button, Point
from jumpseat.desktop.devtools import Shape
from jumpseat.desktop.display import Display
from jumpseat.desktop.page.aiming import Aim, reach, tabs_of, use, view_of
from jumpseat.desktop.page.controls import Control, quoted
from jumpseat.desktop.page.refs import DialogControl, Element, Referent
from jumpseat.desktop.page.tabs import Tab
from jumpseat.errors import JumpseatError, unknown
from jumpseat.targets.base import Target

MAX_KEYS = 200  # Longer text is inserted at once, as an input method does it.
RESPONSE_SECONDS = 2.0  # for a field to take the focus, or a list to open
_ON, _OFF = ("true", "yes", "on", "checked", "1"), ("false", "no", "off", "unchecked", "0", "")


class _Option(Shape, frozen=True):
    labels: list[str]  # of those that can be chosen
    position: int
    label: str
    point: Point | None


async def click(display: Display, referent: Referent, button: Button = "left", count: int = 1) -> Aim | None:
    """Returns where it landed, unless that was on something of the browser's own."""
    devtools = tabs_of(display).devtools
    if isinstance(referent, Tab):
        await devtools.ask(dict, "Page.bringToFront", referent.session)
    elif isinstance(referent, DialogControl):
        if referent.name != "Answer":
            answer = {"accept": referent.name == "OK", "promptText": referent.dialog.answer}
            await devtools.ask(dict, "Page.handleJavaScriptDialog", referent.tab.session, **answer)
    else:
        control, point = await reach(display, referent)
        _check_works(control)
        await display.devices.click(point, button, count)
        return Aim(control=control, point=point)
    return None


async def fill(
    display: Display, target: Target, referent: Referent, control: Control, text: str
) -> Aim | None:
    if control.fills is None or isinstance(referent, Tab):
        raise _refusal(f"The {control.called} is not a field.", "Click it instead.")
    if isinstance(referent, DialogControl):
        referent.dialog.answer = text
        return None
    _check_works(control)
    if control.is_read_only:
        raise _refusal(f"The {control.called} is read-only.", "Click it, and see what the page offers.")
    match control.fills:
        case "file":
            await referent.document.give_files(referent.key, await _files(target, text))
        case "whole":
            if not await use(referent, bool, "setWhole", text):
                hint = "Write a date as 2030-12-31, a time as 23:59, and a colour as #00ff00."
                raise _refusal(f"The {control.called} does not take {quoted(text)}.", hint)
        case "choice":
            if text.casefold() not in _ON + _OFF:
                raise _refusal(f"The {control.called} is either on or off.", 'Give "true" or "false".')
            if control.is_checked != (text.casefold() in _ON):
                return await click(display, referent)
        case "list" | "options":
            return await _choose(display, referent, control, text)
        case _:
            return await _write(display, referent, control, text)
    return None


async def _write(display: Display, field: Element, control: Control, text: str) -> Aim | None:
    if control.fills == "line" and "\n" in text:
        hint = "Leave the line end out. To send the form, use action key with Enter."
        raise _refusal(f"The {control.called} holds one line.", hint)
    aim = await click(display, field)
    await _until(display, field, "hasFocus", f"The {control.called} did not take the focus")
    await display.devices.chord(["Control", "a"])
    if not text:
        await display.devices.chord(["Backspace"])
    elif len(text) <= MAX_KEYS and text.isprintable():
        await display.devices.type(text)
    else:  # As keys, a tab would leave the field, and a line end might send it.
        await display.devices.catch_up()
        await tabs_of(display).devtools.ask(dict, "Input.insertText", field.tab.session, text=text)
    return aim


async def _choose(display: Display, field: Element, control: Control, text: str) -> Aim | None:
    option = await use(field, _Option, "option", None, text)
    if option.position < 0:
        raise unknown("option", text, option.labels, otherwise="This list has none that can be chosen.")
    if control.fills == "options":
        await reach(display, field)
        option = await use(field, _Option, "option", await view_of(display, field.document), text)
        if option.point is None:
            raise _refusal(f"The option {quoted(option.label)} is covered.", "Take a screenshot.")
        await display.devices.click(option.point, "left")
        return Aim(control=control, point=option.point)
    aim = await click(display, field)
    await _until(display, field, "isOpen", f"The {control.called} did not open")
    # In the open list these only move a highlight, so the page sees one change.
    await display.devices.chord(["Home"])
    await display.devices.chord(["ArrowDown"], repeat=option.position)
    await display.devices.chord(["Enter"])
    return aim


async def _until(display: Display, field: Element, question: str, otherwise: str) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(RESPONSE_SECONDS), tabs_of(display).answering():
            while not await use(field, bool, question):
                await asyncio.sleep(0.005)
            return
    hint = "It was clicked, and nothing was typed. Read the page again."
    raise JumpseatError("timeout", f"{otherwise}.", hint=hint, retryable=False)


async def _files(target: Target, text: str) -> list[str]:
    """One path, since that is what an approval rule can judge."""
    if not text.startswith(("/", "~/")):
        raise _refusal("A file field takes a path on this computer.", "Give one that starts with / or ~/.")
    path = await target.realpath(text)
    if await target.stamp(path) is None or (await target.stat(path)).kind != "file":
        raise _refusal(
            f"There is no file {text:.300}.", f"List {posixpath.dirname(path):.300} to see what there is."
        )
    return [path]


def _check_works(control: Control) -> None:
    if control.is_disabled:
        raise _refusal(f"The {control.called} is disabled.", "Read the page to see what it lacks.")


def _refusal(message: str, hint: str) -> JumpseatError:
    return JumpseatError("invalid_argument", message, hint=hint, details={"applied": "no"})
