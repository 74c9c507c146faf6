"""The interface without a terminal: press keys, and read what it shows."""

from contextlib import asynccontextmanager

from jumpseat.client.live import LiveSource
from jumpseat.ui.app import JumpseatApp
from jumpseat.ui.live.screen import LiveScreen
from support.waiting import eventually


class Seated:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.main = self.app.screen

    @property
    def workspace(self):
        return self.main.workspace

    def text(self):
        """All that is on the screen, toasts aside."""
        self.raise_failure()
        screen = self.app.screen
        strips = screen._compositor.render_strips()
        return "\n".join(strip.text for strip in strips)

    def raise_failure(self):
        if self.app._exception is not None:
            raise self.app._exception

    def toasts(self):
        return "\n".join(toast.message for toast in self.app._notifications)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        await self.press(*("enter" if key == "\n" else key for key in text))

    async def see(self, *texts):
        """Waits until all of `texts` are on the screen, and returns that screen."""

        def seen():
            screen = self.text()
            return all(text in screen for text in texts) and screen

        return await eventually(seen, self.text)

    async def gone(self, text):
        await eventually(lambda: text not in self.text(), self.text)

    async def told(self, text):
        await eventually(lambda: text in self.toasts(), self.toasts)

    async def find(self, text):
        """The cell where `text` begins."""
        lines = (await self.see(text)).split("\n")
        return next((line.index(text), y) for y, line in enumerate(lines) if text in line)

    async def click(self, text, times=1):
        """Where it has come to rest, since a layout may still be due."""
        before, place = None, await self.find(text)
        while place != before:
            await self.pilot.pause()
            before, place = place, await self.find(text)
        await self.pilot.click(offset=place, times=times)

    async def run(self, words):
        """Runs the first action that the palette finds."""
        await self.press("ctrl+p")
        await self.see("Type to find")
        self.app.screen.focused.value = words
        await self.pilot.pause()
        await self.press("enter")

    async def typing(self):
        await eventually(lambda: self.workspace.typing_in, self.text)


@asynccontextmanager
async def seated(paths, source=None, *, size=(120, 36), computer=None, screen=None):
    """On the daemon at `paths`, unless a `source` or a whole `screen` factory is given."""
    app = JumpseatApp(screen or (lambda: LiveScreen(source or LiveSource(paths), computer)), paths)
    async with app.run_test(size=size) as pilot:
        seat = Seated(pilot)
        if screen is None:
            await seat.see("recording")
        yield seat
