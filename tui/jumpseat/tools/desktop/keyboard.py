"""The desktop tools that work the keyboard."""

from __future__ import annotations

import asyncio
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from pydantic import AfterValidator, Field

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.desktop import keys
from jumpseat.desktop.page.controls import Control
from jumpseat.desktop.part import Desktop, Pace
from jumpseat.desktop.surface import MAX_TEXT
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import ToolResult
from jumpseat.tools.desktop import naming
from jumpseat.tools.desktop.answers import acted
from jumpseat.tools.desktop.base import Acting, DesktopParams, Keys, acting, desktop_tool

MAX_REPEAT = 1000
PACES: WeakKeyDictionary[Actor, Pace] = WeakKeyDictionary()  # of the actors whose endpoint sets one


def _pace(call: Call) -> Pace:
    return PACES.get(call.actor) or Pace()


def _typable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    keys.check_text(text)
    return text


Typable = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_typable)]


async def type_text(call: Call, params: DesktopParams, text: str) -> str | None:
    """It may return a doubt about what has arrived."""
    async with acting(call, params) as devices:
        return await devices.type(text, _pace(call).type_delay_ms / 1000)


async def press_chord(call: Call, params: DesktopParams, names: list[str], repeat: int = 1) -> None:
    async with acting(call, params) as devices:
        await devices.chord(names, repeat, _pace(call).tap_hold_ms / 1000)


class TypeParams(Acting):
    text: Typable = Field(min_length=1, description=r"Any Unicode. \n is Enter and \t is Tab")

    def summary(self) -> str:
        return f'"{self.text[:200]}"'

    def whole_summary(self) -> str:
        return f'"{self.text}"'

    def works(self) -> Literal["keys"]:
        return "keys"

    def in_words(self, control: Control) -> str:
        return naming.typing(control, self.text)


@desktop_tool("computer_type", TypeParams)
async def type(call: Call, params: TypeParams) -> ToolResult:
    """Type text, key by key, into what has the focus. For shortcuts use computer_key."""
    doubt = await type_text(call, params, params.text)
    return await acted(call, params, f"Typed {len(params.text)} characters" + f" ({doubt})" * bool(doubt))


class KeyParams(Acting):
    keys: Keys = Field(min_length=1, description='One chord of W3C names: ["Control", "l"], ["Enter"]')
    repeat: int = Field(1, ge=1, le=MAX_REPEAT)

    def summary(self) -> str:
        return "+".join(self.keys) + (f" ×{self.repeat}" if self.repeat > 1 else "")

    def works(self) -> Literal["keys"]:
        return "keys"

    def in_words(self, control: Control) -> str:
        return naming.pressing(control, self.summary())


@desktop_tool("computer_key", KeyParams)
async def key(call: Call, params: KeyParams) -> ToolResult:
    """Press keys together, and let go of them."""
    await press_chord(call, params, params.keys, params.repeat)
    return await acted(call, params, f"Pressed {params.summary()}")


class DownParams(Acting):
    keys: Keys = Field(min_length=1, description="W3C names")
    hold_ms: int | None = Field(None, ge=0, description="Let go after this long")

    def summary(self) -> str:
        return "+".join(self.keys) + (f" for {self.hold_ms} ms" if self.hold_ms is not None else "")

    def operations(self) -> tuple[str, ...]:
        return (*super().operations(), "computer_key")

    def works(self) -> Literal["keys"]:
        return "keys"


@desktop_tool("computer_keyboard_down", DownParams)
async def keyboard_down(call: Call, params: DownParams) -> ToolResult:
    """Keep keys down for hold_ms, or until computer_keyboard_up. Forgotten keys come up by themselves."""
    desktop = call.computer.part(Desktop)
    if (params.hold_ms or 0) > _pace(call).max_hold_ms:
        message = f"hold_ms is at most {_pace(call).max_hold_ms}."
        raise JumpseatError("invalid_argument", message, details={"applied": "no"})
    async with acting(call, params) as devices:
        if params.hold_ms is None:
            await devices.press(params.keys)
            held = [*desktop.held_by(call.actor), *params.keys]
            desktop.set_held(call.actor, held, _pace(call).max_hold_ms / 1000)
        else:
            async with devices.holding(params.keys):
                await asyncio.sleep(params.hold_ms / 1000)
        await devices.locate()
    return await acted(call, params, f"Held {params.summary()}")


class UpParams(Acting):
    keys: Keys | None = Field(None, description="Default all that you hold")

    def summary(self) -> str:
        return "+".join(self.keys or ["all"])


@desktop_tool("computer_keyboard_up", UpParams)
async def keyboard_up(call: Call, params: UpParams) -> ToolResult:
    """Let go of keys that computer_keyboard_down holds."""
    desktop = call.computer.part(Desktop)
    names = params.keys or desktop.held_by(call.actor)[::-1]
    if not names:
        raise JumpseatError("invalid_argument", "You hold no key down.", details={"applied": "no"})
    async with acting(call, params) as devices:
        devices.release(names)
        held = [name for name in desktop.held_by(call.actor) if name not in names]
        desktop.set_held(call.actor, held, _pace(call).max_hold_ms / 1000)
        await devices.locate()
    return await acted(call, params, f"Released {'+'.join(names)}")


TOOLS = (type, key, keyboard_down, keyboard_up)
