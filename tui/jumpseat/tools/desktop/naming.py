"""Names what an action lands on: for the log, for whoever approves it, and to see that it is the same."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from msgspec.structs import replace

from jumpseat.desktop.display import Display
from jumpseat.desktop.page import aiming
from jumpseat.desktop.page.controls import Control, Point, control_at
from jumpseat.desktop.page.dialogs import control_in_dialog
from jumpseat.desktop.page.refs import Referent
from jumpseat.errors import JumpseatError

QUICK_SECONDS = 0.05  # that input waits for a name, unless a person has approved it for one control
SURE_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class Landing:
    """All of it is as good as empty where there is no page."""

    control: Control | None = None
    point: Point | None = None
    url: str = ""  # only when it is looked at closely

    def is_like(self, other: Landing) -> bool:
        """The control may have moved: a ref is followed, and a point finds what is there now."""
        ours, theirs = (each.control and replace(each.control, box=None) for each in (self, other))
        return (self.url, ours) == (other.url, theirs)


async def landing_at(display: Display | None, where: Referent | Point | None, *, closely: bool) -> Landing:
    """`where` is what a ref names, a point, or None for what has the focus."""
    if display is None or (tabs := display.browser.tabs) is None:
        return Landing()
    control, point = None, None
    if where is not None and not isinstance(where, tuple):
        aim = await aiming.aim_at(display, where, with_around=closely)
        control, point = aim.control, aim.point
    elif (tab := tabs.with_dialog) and tab.dialog:
        control, point = control_in_dialog(tab.dialog, await display.stacking.windows(), where), where
    else:
        point = where
        with contextlib.suppress(JumpseatError):
            async with tabs.answering(SURE_SECONDS if closely else QUICK_SECONDS):
                control = await control_at(tabs, await display.stacking.windows(), point, with_around=closely)
    shown = tabs.with_dialog or tabs.last_shown
    info = (await tabs.describe()).get(shown.id) if closely and shown and control else None
    return Landing(control=control, point=point, url=info.url if info else "")


def check_same(approved: Landing, now: Landing) -> None:
    if not approved.is_like(now):
        was = approved.control.called if approved.control else "what was there"
        message = (
            f"The page changed while this call waited for approval, so it is no longer sure to reach {was}."
        )
        hint = "Nothing was done. Look again, and make the call anew."
        raise JumpseatError("stale_frame", message, hint=hint, details={"applied": "no"})


def in_words(landing: Landing) -> list[str]:
    """What a person should know of the page before they approve."""
    if (control := landing.control) is None:
        return []
    facts = {"Dialog": control.dialog, "Around it": control.around, "Page": landing.url[:300]}
    if control.dialog and control.around.startswith(control.dialog.removesuffix("…")):
        facts |= {"Dialog": control.around, "Around it": ""}
    return [f"{label}: {text}" for label, text in facts.items() if text]
