"""The pictures that the page shows, each once."""

from __future__ import annotations

import base64
from collections.abc import Iterator

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.journal.recording import Recording
from jumpseat.pictures import image_type
from jumpseat.text import counted, human_size

MAX_BYTES = 200_000_000  # of all together


class Pictures:
    def __init__(self, recording: Recording, notices: list[str]) -> None:
        self._recording, self._notices = recording, notices
        self._numbers: dict[str, int] = {}

    def number(self, blob: str) -> int:
        return self._numbers.setdefault(blob, len(self._numbers))

    def addresses(self) -> Iterator[tuple[int, str]]:
        """Their own bytes say what they are, so none can be an SVG with a script."""
        room, unreadable, crowded = MAX_BYTES, 0, 0
        for blob, number in self._numbers.items():
            try:
                data = blobs.get(self._recording.folder, blob)
            except JumpseatError:
                data = b""
            if (mime := image_type(data)) is None:
                unreadable += 1
            elif (room := room - len(data)) < 0:
                crowded += 1
            else:
                yield number, f"data:{mime};base64,{base64.b64encode(data).decode()}"
        if unreadable:
            self._notices.append(f"Left out {counted(unreadable, 'picture')} that cannot be read.")
        if crowded:
            limit = f"A page holds {human_size(MAX_BYTES)} of them; --from and --to pick a part."
            self._notices.append(f"Left out the last {counted(crowded, 'picture')}. {limit}")
