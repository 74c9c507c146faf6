"""Finds the control that a ref or a label names, and a point at which a click reaches it."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from jumpseat.desktop.devices import Point
from jumpseat.desktop.devtools import Shape
from jumpseat.desktop.display import Display
from jumpseat.desktop.page.controls import Control, control_at, quoted
from jumpseat.desktop.page.dialogs import drawn
from jumpseat.desktop.page.document import Document, View
from jumpseat.desktop.page.outline import Listed, Outline, read_outline
from jumpseat.desktop.page.refs import DialogControl, Element, Referent, stale
from jumpseat.desktop.page.tabs import OpenDialog, Tab, Tabs, page_area
from jumpseat.errors import JumpseatError, nearest
from jumpseat.protocol.page import Box

MAX_NAMED = 8  # controls in a refusal
REACH_SECONDS = 2.0  # for a control to come to rest, or from under a cover
_FIELDS = {"textbox", "searchbox", "combobox", "listbox", "checkbox", "radio", "switch", "slider", "file"}
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Aim:
    control: Control
    point: Point | None  # None while no click would reach it, and for what is the browser's own


class _Aimed(Shape, frozen=True):
    control: Control
    point: Point | None


def no_page() -> JumpseatError:
    hint = "Open one with open_url. Other programs can only be seen in a screenshot."
    return JumpseatError("unsupported", "No page is open on this desktop.", hint=hint)


def tabs_of(display: Display) -> Tabs:
    if (tabs := display.browser.tabs) is None:
        raise no_page()
    return tabs


async def outline_of(display: Display) -> Outline:
    return await read_outline(tabs_of(display), await display.stacking.windows(), display.browser.refs)


async def labelled(display: Display, label: str, *, is_field: bool) -> Referent:
    """The one control of that name or, if there is none, the one that has it in its name."""
    outline, wanted = await outline_of(display), " ".join(label.casefold().split())
    controls = [each for each in outline.controls if each.role in _FIELDS or not is_field]
    fitting = [each for each in controls if wanted in (each.name.casefold(), each.shown.casefold())]
    fitting = fitting or [each for each in controls if wanted in f"{each.name}\n{each.shown}".casefold()]
    if len(fitting) == 1:
        return display.browser.refs.get(fitting[0].ref)
    if fitting:
        raise _ambiguous(label, fitting, outline)
    names = [each.name for each in controls[:2000] if each.name]
    near = await asyncio.to_thread(nearest, label, names)
    guess = f"Did you mean {quoted(near)}? " if near else ""
    where = "in the open dialog" if tabs_of(display).with_dialog else "on this page"
    message = f"No {'field' if is_field else 'control'} {where} has the label {quoted(label)}."
    raise JumpseatError("invalid_argument", message, hint=f"{guess}Action read shows them all.")


def _ambiguous(label: str, fitting: list[Listed], outline: Outline) -> JumpseatError:
    def in_its_line(ref: str) -> str:
        line = next((line for line in outline.lines if f"[{ref}]" in line), "")
        at = line.find(f"[{ref}]")
        return line[max(at - 100, 0) : at + 80]

    lines = dict.fromkeys(in_its_line(each.ref) for each in fitting[:MAX_NAMED])
    more = "\n…" if len(fitting) > MAX_NAMED else ""
    message = (
        f"{quoted(label)} fits {len(fitting)} controls, so nothing was done:\n" + "\n".join(lines) + more
    )
    refs = [each.ref for each in fitting[:MAX_NAMED]]
    return JumpseatError("invalid_argument", message, hint="Give a ref.", details={"refs": refs})


async def aim_at(display: Display, referent: Referent, *, with_around: bool = False) -> Aim:
    """As things stand. It changes nothing."""
    tabs = tabs_of(display)
    if isinstance(referent, Tab):
        if (info := (await tabs.describe()).get(referent.id)) is None:
            raise stale("That tab has closed.")
        return Aim(control=Control(role="tab", name=info.title[:120], identity=referent.id), point=None)
    if isinstance(referent, DialogControl):
        if referent.tab.dialog is not referent.dialog or referent.tab.id not in tabs.all:
            raise stale("That dialog has closed.")
        if referent.name == "Answer":
            field = replace(_in(referent.dialog), role="textbox", name=referent.name, fills="line")
            return Aim(control=field, point=None)
        box = (await _buttons(display, referent.tab, referent.dialog)).get(referent.name)
        button = replace(_in(referent.dialog), role="button", name=referent.name, box=box)
        return Aim(control=button, point=box and _middle(box))
    async with tabs.answering():
        view = await view_of(display, referent.document)
        aimed = await use(referent, _Aimed, "aim", view or _NOWHERE, with_around)
    return Aim(control=aimed.control, point=aimed.point)


async def control_in_dialog(display: Display, tab: Tab, dialog: OpenDialog, point: Point | None) -> Control:
    for name, box in (await _buttons(display, tab, dialog)).items() if point else ():
        if point and 0 <= point[0] - box[0] < box[2] and 0 <= point[1] - box[1] < box[3]:
            return replace(_in(dialog), role="button", name=name, box=box)
    return _in(dialog)


def _in(dialog: OpenDialog) -> Control:
    said = dialog.shown.message or "Leave this page?"
    return Control(role="text", identity=str(dialog.number), dialog=said)


async def _buttons(display: Display, tab: Tab, dialog: OpenDialog) -> dict[str, Box]:
    area = page_area(tab, await display.stacking.windows())
    seen, _ = await drawn(dialog, area, display.screen)
    return {name: box for name, box in (("Cancel", seen.cancel), ("OK", seen.ok)) if box}


def _middle(box: Box) -> Point:
    return box[0] + box[2] // 2, box[1] + box[3] // 2


async def reach(display: Display, element: Element) -> tuple[Control, Point]:
    """Brings an element into view, and waits until a click would land on it and on nothing else."""
    tabs, loop = tabs_of(display), asyncio.get_running_loop()
    deadline, is_scrolled = loop.time() + REACH_SECONDS, False
    while True:
        aim = await aim_at(display, element)
        async with tabs.answering():
            windows = await display.stacking.windows()
            there = await control_at(tabs, windows, aim.point or _middle(aim.control.box or _NOWHERE.clip))
            if aim.point and there and there.identity == aim.control.identity:
                await element.document.run(type(None), "nextFrame")
                if await aim_at(display, element) == aim:
                    return aim.control, aim.point
            elif not is_scrolled:
                await tabs.devtools.ask(dict, "Page.bringToFront", element.tab.session)
                await use(element, bool, "scrollTo")
                is_scrolled = True
            await element.tab.top.run(type(None), "nextFrame")
        if loop.time() > deadline:
            raise _out_of_reach(aim, there)


async def use(element: Element, shape: type[T], action: str, *given: Any) -> T:
    """Calls one of the actions in aim.js."""
    answer: T | None = None
    with contextlib.suppress(JumpseatError):  # Its frame or its tab has gone.
        answer = await element.document.run(shape | None, "useRef", element.key, action, *given)
    if answer is None:
        raise stale("That control has gone from the page, or has changed, since it was read.")
    return answer


async def view_of(display: Display, document: Document) -> View | None:
    """None while it does not show."""
    view: View | None = None
    with contextlib.suppress(JumpseatError):
        if document.parent is None:
            view = await document.run(View | None, "viewOfTab", await display.stacking.windows())
        elif outer := await view_of(display, document.parent):
            view = await document.parent.run(View | None, "viewOfFrameWith", document.frame, outer)
    return view


_NOWHERE = View(x=0, y=0, scale=1, clip=(0, 0, 0, 0), covers=())


def _out_of_reach(aim: Aim, there: Control | None) -> JumpseatError:
    if there is None:
        why = "is hidden, or under another window"
    elif there.identity == aim.control.identity:
        why = "keeps moving"
    else:
        why = f"is under {there.called if there.name else 'something else'}{there.within}"
    hint = "Nothing was done. Read the page, or take a screenshot."
    message = f"The {aim.control.called} {why}."
    return JumpseatError("invalid_argument", message, hint=hint, details={"applied": "no"})
