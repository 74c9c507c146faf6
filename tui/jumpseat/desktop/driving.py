"""Carries out a person's input on an X display."""

from __future__ import annotations

from jumpseat.desktop.display import Display
from jumpseat.protocol.desktop import AnyInput, Chord, PointerButton, PointerMove, Text, Wheel


async def perform(display: Display, action: AnyInput) -> None:
    devices, (width, height) = display.devices, display.x.size
    if isinstance(action, PointerMove | PointerButton | Wheel):
        devices.move((min(max(action.x, 0), width - 1), min(max(action.y, 0), height - 1)))
    match action:
        case PointerMove():
            await devices.locate()
        case PointerButton(down=True):
            await devices.press(action.modifiers)
            await devices.set_button(None, action.button, True)
        case PointerButton():
            await devices.set_button(None, action.button, False)
            devices.release_keys()
        case Wheel():
            async with devices.holding(action.modifiers):
                await devices.scroll(None, action.direction)
        case Chord(keys):
            await devices.chord(keys)
        case Text(text) if text:
            await devices.type(text)
