"""Reads a desktop that has no browser of Jumpseat's, by recognising the words in its picture."""

from __future__ import annotations

import asyncio

from jumpseat.core.call import Call
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.recognition import reading, tesseract
from jumpseat.targets import packages

NOTE = "Recognised from the picture, so perhaps wrongly. Each line starts with the x and y to click."


class Reader:
    """A second reading costs only what has changed."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._last: reading.Reading | None = None

    async def lines(self) -> list[str]:
        if (program := tesseract.find()) is None:
            hint = f"Take a screenshot instead. For the person: {packages.advice('tesseract')}"
            raise JumpseatError("unsupported", "Reading this desktop needs tesseract.", hint=hint)
        shot = await (await self._call.computer.part(Desktop).start()).screen.capture()
        picture = await asyncio.to_thread(lambda: shot.image().convert("L"))
        async with tesseract.turn():
            self._last = await reading.read(program, picture, self._last)
        scale = self._call.actor.client.screenshot_size(shot.size)[0] / shot.size[0]
        lines = []
        for words in self._last.words:
            left, top, width, height = words.box
            lines.append(f"({(left + width / 2) * scale:.0f}, {(top + height / 2) * scale:.0f}) {words.text}")
        return lines
