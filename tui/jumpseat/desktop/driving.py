"""Carries out a person's input on a display."""

from __future__ import annotations

from jumpseat.desktop.base import AnyDisplay
from jumpseat.protocol.desktop import AnyInput, Chord, Insert, PointerButton, PointerMove, Text, Wheel


async def perform(display: AnyDisplay, action: AnyInput) -> str | None:
    """It may return a doubt about what has arrived."""
    devices, (width, height) = display.devices, display.size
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
            return await devices.type(text)
        case Insert(text) if text:
            await display.insert(text)
    return None
