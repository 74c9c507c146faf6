"""Names what an action lands on: for the log, for whoever approves it, and to see that it is the same."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from msgspec.structs import replace

from jumpseat.desktop.devices import Point
from jumpseat.desktop.display import Display
from jumpseat.desktop.page import aiming
from jumpseat.desktop.page.controls import Control, control_at, quoted
from jumpseat.desktop.page.refs import Referent
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mark

QUICK_SECONDS = 0.5  # that input waits for a name, unless a person has approved it for one control
SURE_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class Landing:
    """All of it is as good as empty where there is no page."""

    control: Control | None = None
    point: Point | None = None
    referent: Referent | None = None
    url: str = ""  # only when it is looked at closely

    def marked(self, mark: Mark | None) -> Mark | None:
        """With the control's box. A call that named a control had no point until now."""
        if mark is None and self.referent is not None and self.point is not None:
            mark = Mark(action="click", points=(self.point,))
        is_named = (
            self.control is not None and self.control.name and mark is not None and len(mark.points) == 1
        )
        return replace(mark, box=self.control.box) if mark and self.control and is_named else mark

    def is_like(self, other: Landing) -> bool:
        """The control may have moved: a ref is followed, and a point finds what is there now."""
        ours, theirs = (each.control and replace(each.control, box=None) for each in (self, other))
        return (self.url, ours) == (other.url, theirs)


async def landing_at(display: Display | None, where: Referent | Point | None, *, closely: bool) -> Landing:
    """`where` is what a ref names, a point, or None for what has the focus."""
    if display is None or (tabs := display.browser.tabs) is None:
        return Landing()
    control, point, referent = None, None, None
    if where is not None and not isinstance(where, tuple):
        aim = await aiming.aim_at(display, where, with_around=closely)
        control, point, referent = aim.control, aim.point, where
    elif (tab := tabs.with_dialog) and tab.dialog:
        control, point = await aiming.control_in_dialog(display, tab, tab.dialog, where), where
    else:
        point = where
        with contextlib.suppress(JumpseatError):
            async with tabs.answering(SURE_SECONDS if closely else QUICK_SECONDS):
                if point is None:  # A click just before may still have to move the focus.
                    await display.devices.until_read()
                control = await control_at(tabs, await display.stacking.windows(), point, with_around=closely)
    shown = tabs.with_dialog or tabs.last_shown
    info = (await tabs.describe()).get(shown.id) if closely and shown and control else None
    return Landing(control=control, point=point, referent=referent, url=info.url if info else "")


def clicking(control: Control, how: str, point: str) -> str:
    """`point` stands in for what has no name."""
    what = control.called if control.name else f"{control.role} {point}".removeprefix("text ")
    return " ".join(filter(None, ["click", how, what])) + control.within


def typing(control: Control, text: str) -> str:
    """What goes into a password field is left to the call's arguments."""
    where = control.named or ("the page" if control.role == "text" else control.role)
    return f"type into {where}{control.within}" + ("" if control.is_password else f": {quoted(text)}")


def pressing(control: Control, keys: str) -> str:
    return f"key {keys}" + (f" on {control.called}" if control.role != "text" else "") + control.within


def changed_since(approved: Landing) -> JumpseatError:
    was = (
        f", which was for the {approved.control.called}" if approved.control and approved.control.name else ""
    )
    message = f"The page changed while this call waited for its approval{was}."
    hint = "Nothing was done. Look again, and make the call anew."
    return JumpseatError("stale_frame", message, hint=hint, details={"applied": "no"})


def in_words(landing: Landing) -> list[str]:
    """What a person should know of the page before they approve."""
    if (control := landing.control) is None:
        return []
    facts = {"Dialog": control.dialog, "Around it": control.around, "Page": landing.url[:300]}
    if control.dialog and control.around.startswith(control.dialog.removesuffix("…")):
        facts |= {"Dialog": control.around, "Around it": ""}
    return [f"{label}: {text}" for label, text in facts.items() if text]
