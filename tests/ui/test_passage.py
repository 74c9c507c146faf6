from textual.app import App

from jumpseat.ui.passage import Passage
from support.waiting import eventually


async def test_text_that_grows_twice_around_a_layout_is_shown_whole():
    passage = Passage()
    async with App().run_test() as pilot:
        screen = pilot.app.screen
        await screen.mount(passage)
        await pilot.pause()
        passage.update("one")
        screen._clear_arrangement_cache()
        screen._refresh_layout()
        passage.update("one\ntwo\nthree")
        await eventually(lambda: passage.size.height == 3, lambda: str(passage.size))
