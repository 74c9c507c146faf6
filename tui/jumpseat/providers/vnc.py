"""A desktop that a VNC server shows: a computer by itself, or the screen of another kind."""

from __future__ import annotations

from collections.abc import Mapping

from jumpseat.providers.base import ComputerSpec, Flag, VncAddress, invalid
from jumpseat.settings import Settings

VNC_BRIEFING = (
    "Its desktop is a real one, seen over VNC: read gives the words recognised in its picture, and there is "
    "no open_url, fill, ref or label."
)
VNC = Flag(
    option="--vnc",
    field="vnc",
    metavar="HOST:PORT",
    help="A VNC desktop: alone, or as --ssh, --local or --pod sees it.",
    chooses_kind=True,
)


def unencrypted(spec: ComputerSpec, start: str) -> list[str]:
    """The warning, if VNC crosses a network from `start`."""
    if spec.vnc is None or VncAddress.parse(spec.vnc).is_loopback:
        return []
    return [
        f"VNC from {start} to {spec.vnc} is not encrypted: anyone on that network can see the screen and "
        "all that is typed. With --ssh to that machine and --vnc localhost:PORT, it goes through ssh."
    ]


class VncSpec(ComputerSpec, frozen=True, kw_only=True, tag="vnc"):
    flags = (VNC,)
    always_has = ()

    @property
    def label(self) -> str:
        return f"vnc {self.vnc}"

    def briefing(self, settings: Settings) -> str:
        return "It has no shell or files."

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        return unencrypted(self, "this machine")

    def check(self) -> None:
        super().check()
        VncAddress.parse(self.vnc or "")
        if self.driver or self.env:
            message = (
                "Nothing runs on a computer that is only a VNC desktop, so it takes no --driver or --env."
            )
            raise invalid(message, "Leave them out, or add --ssh, --local or --pod.")
