"""Ordinary pages in a real Chromium, read and worked from tmux's own screen."""

import re
from collections import Counter

from rich.cells import cell_len

from support import ordinary_pages as pages
from support.desktop import Desk
from support.fixtures import JUMPSEAT
from support.tmux import Tmux
from support.waiting import eventually

# The page's own account of what is in view, so that the measure does not rest on what Jumpseat captured.
IN_VIEW = r"""(() => {
  const seen = [...document.querySelectorAll("input[size]")].map(field => field.value);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; node = walker.nextNode(); )
    for (const word of node.data.matchAll(/[!-~]+|\S/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const box = range.getBoundingClientRect();
      if (box.width && box.top >= 0 && box.bottom <= innerHeight) seen.push(word[0]);
    }
  return seen.join(" ");
})()"""


def words(text):
    return Counter(re.findall(r"[A-Za-z0-9]+|[\u3041-\ud7a3]", text))


def page_rows(tmux):
    """Between the address and the toolbar."""
    return tmux.screen().partition("page.html")[2].partition("browser  picture")[0]


async def see(tmux, *texts):
    await eventually(lambda: all(text in tmux.screen() for text in texts), tmux.screen)


async def place(tmux, text):
    """The column and row, from 1, where `text` begins."""

    def found():
        lines = enumerate(tmux.screen().split("\n"), 1)
        return next(((cell_len(line.partition(text)[0]) + 1, y) for y, line in lines if text in line), None)

    return await eventually(found, tmux.screen)


async def click(tmux, text):
    x, y = await place(tmux, text)
    tmux.type(f"\x1b[<0;{x + 1};{y}M\x1b[<0;{x + 1};{y}m")


async def take_over(tmux):
    """A small terminal then gives the pane the whole screen."""
    await see(tmux, "browser  picture")
    tmux.type("t")

    def page_reaches_the_foot():
        return re.search(r"48;(2;2\d\d;|5;2(31|55)m)", tmux.screen(colour=True).split("\n")[20])

    await eventually(page_reaches_the_foot, tmux.screen)


async def test_at_200_by_50_nearly_every_word_in_view_can_be_read(hub):
    desk = await Desk.add(hub)
    await desk.agent.ok("compute_shell", op="open")
    await desk.show(pages.sign_in())
    ordinary = pages.form(), pages.table(), pages.manual(), pages.manual(side_bar=False), pages.chinese()
    with Tmux([JUMPSEAT, "watch", "box"], cols=200, rows=50) as tmux:
        await see(tmux, "Your account")
        for html in ordinary:
            await desk.show(html)
            wanted = words(await desk.evaluate(IN_VIEW))

            def share(wanted=wanted):
                return (wanted & words(page_rows(tmux))).total() / wanted.total()

            await eventually(lambda: share() >= 0.95, lambda: f"{share():.0%} of\n{tmux.screen()}")

        await desk.show(pages.table())
        await see(tmux, "open0", "open25")
        rows = [line for line in page_rows(tmux).split("\n") if "INV-" in line]
        assert all(f"INV-{2000 + n}" in row and f"open{n} " in row for n, row in enumerate(rows)), rows
        assert len({(row.index("2026-04"), row.rindex("."), row.index("open")) for row in rows}) == 1


async def test_a_person_signs_in_at_80_by_24_with_no_browser(hub):
    desk = await Desk.add(hub)
    await desk.show(pages.sign_in())
    with Tmux([JUMPSEAT, "watch", "box"], cols=80, rows=24) as tmux:
        await take_over(tmux)
        await see(tmux, "[Continue]")
        await click(tmux, "you@example.test")
        tmux.type("ana@mill.test")
        await see(tmux, "ana@mill.test", 'textbox "Email"')
        x, y = await place(tmux, "Password")
        tmux.type(f"\x1b[<0;{x + 5};{y + 1}M\x1b[<0;{x + 5};{y + 1}mhunter2")
        await see(tmux, "•••••••")
        assert "hunter2" not in tmux.screen()
        await click(tmux, "[ ] Remember")
        await see(tmux, "[x] Remember")
        await click(tmux, "Continue")
        await see(tmux, "Welcome back")
    assert await desk.evaluate("got") == {"email": "ana@mill.test", "password": "hunter2", "stay": "on"}


async def test_a_person_answers_dialogs_types_an_address_and_reaches_a_tables_far_corner(hub):
    desk = await Desk.add(hub)
    table = await desk.write("table.html", pages.table())
    await desk.show(pages.form())
    with Tmux([JUMPSEAT, "watch", "box"], cols=80, rows=24) as tmux:
        await take_over(tmux)
        for button, paid in (("[ Cancel ]", False), ("[ OK ]", True)):
            await click(tmux, "Mark as paid")
            await see(tmux, "Pay 9338.35? This cannot be undone")
            await click(tmux, button)
            await eventually(lambda: "Pay 9338.35" not in tmux.screen(), tmux.screen)
            await desk.expect("window.paid", paid)

        await click(tmux, "file://")
        await desk.expect("document.hasFocus()", False)  # Chromium offers ctrl+l to the page first
        tmux.type(table)
        await see(tmux, f"{table[-20:]}▏")
        tmux.type("\r")
        await see(tmux, "INV-2000")
        tmux.type("\x1b[<65;40;12M" * 3 + "\x1b[<67;40;12M" * 40)
        await click(tmux, "open19")
        await desk.expect("location.hash", "#19")
