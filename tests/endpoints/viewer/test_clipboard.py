"""Text between the person's clipboard and the desktop."""

import pytest

from jumpseat.protocol.desktop import Insert
from support.own_browser import CTRL, META, SHIFT
from support.parts import need
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")

CODE = "def f():\n\treturn 1\n"
PRESSED = "seen.filter(e => e.type == 'submit' || ['Tab', 'Enter'].includes(e.key))"
# The browser moves the focus to its address bar only once the page has declined the key.
SLOW_AT_CTRL_L = "e => { for (const end = Date.now() + 300; e.code == 'KeyL' && Date.now() < end;); }"


async def test_a_paste_is_inserted_at_once_and_presses_neither_tab_nor_enter(desk, drive):
    tab = await drive()
    await tab.type("replaced")
    await tab.ctrl("a")
    await tab.set_clipboard(CODE)
    await tab.ctrl("v")
    await tab.set_clipboard(long := "😀é" * 10_000)
    await tab.key("м", "KeyV", CTRL)
    await tab.type("!")
    await desk.expect("field.value", f"{CODE}{long}!")
    await desk.expect("seen.filter(e => e.how == 'insertFromPaste').length", 2)

    await desk.evaluate("secret.focus()")
    await tab.set_clipboard("hunter2\n")
    await tab.ctrl("v", SHIFT)
    await desk.expect(f"[secret.value, other.value, {PRESSED}]", ["hunter2", "kept", []])

    await tab.set_clipboard("x" * 20_001)
    await tab.ctrl("v")
    await tab.says("Nothing was pasted", "20,000 characters")


async def test_keys_do_not_overtake_a_paste_into_the_address_bar(desk, drive):
    tab = await drive()
    await tab.set_clipboard(await desk.evaluate("location.href") + "#pasted\n")
    await desk.evaluate(f"addEventListener('keydown', {SLOW_AT_CTRL_L})")
    await tab.ctrl("l")
    await tab.ctrl("v")
    await tab.type("typed")
    await tab.key("Enter", "Enter")
    await desk.expect("location.hash", "#pastedtyped")


@pytest.mark.parametrize("private", [False, True])
async def test_a_paste_just_before_hand_back_arrives_and_is_not_left_for_agents(desk, private):
    desk.hub.takeovers.take(desk.computer, private=private)
    desk.desktop.give(Insert(secret := "hunter2 " * 100))
    await desk.hub.takeovers.hand_back(desk.computer)
    await desk.agent.ok("computer_key", keys=["Control", "v"])
    await desk.agent.ok("computer_type", text="!")
    await desk.expect("field.value", f"{secret}!")
    primary = "import tkinter; print(tkinter.Tk().selection_get())"
    assert "selection doesn't exist" in await desk.sh(f"python3 -c '{primary}' 2>&1")


async def test_copy_and_cut_reach_the_persons_clipboard(desk, drive):
    tab = await drive()
    await desk.evaluate("field.value = 'первый\\n\\t<b>😀'")
    await tab.ctrl("a")
    await tab.ctrl("c")
    await tab.says("Copied 12 characters.")
    assert await tab.clipboard() == "первый\n\t<b>😀"

    await desk.evaluate("field.value = 'cut'")
    for letter in "axvv":
        await tab.ctrl(letter)
    await desk.expect("field.value", "cutcut")
    assert await tab.clipboard() == "cut"

    await desk.evaluate(
        "field.value = 'x\\n'.repeat(1000) + 'y'.repeat(200_000), field.style.whiteSpace = 'pre'"
    )
    await tab.ctrl("a")
    await tab.ctrl("c")
    await tab.says("At most 200 kB")
    assert await tab.clipboard() == "cut"


async def test_what_a_remote_page_copies_by_itself_stays_off_the_persons_clipboard(desk, drive):
    tab = await drive()
    await tab.set_clipboard("mine")
    plant = "navigator.clipboard.writeText('planted').then(() => seen.push({type: 'planted'}))"
    await desk.evaluate(f"addEventListener('click', () => {plant}, {{once: true}})")
    await tab.click(await tab.place_of(600, 500))
    await desk.expect_events("planted", "1", [1])
    await tab.ctrl("c")
    await tab.says("Nothing was copied")
    assert await tab.clipboard() == "mine"
    await tab.click("copy")
    await tab.says("Copied 7 characters.")
    assert await tab.clipboard() == "planted"


async def test_a_mac_copies_and_pastes_with_its_command_key(desk, drive):
    tab = await drive(platform="MacIntel")
    await tab.set_clipboard("mac")
    await tab.key("v", "KeyV", META, commands=["paste"])
    await tab.type("!")
    await tab.key("a", "KeyA", META)
    await tab.key("c", "KeyC", META)
    await tab.says("Copied")
    assert await tab.clipboard() == "mac!"


async def test_copy_works_at_an_address_that_the_browser_does_not_trust(desk, visit, browser):
    trusted = await visit()
    url = (await trusted.evaluate("location.href")).replace("127.0.0.1", "plain.test")
    desk.hub.links._shared.hosts.add("plain.test")
    await desk.evaluate("field.value = 'plain'")
    async with browser.tab(url) as tab:
        await tab.click("take")
        await tab.says("You have control")
        assert await tab.evaluate("isSecureContext") is False
        await tab.ctrl("a")
        await tab.ctrl("c")
        await tab.says("Copied")
    assert await trusted.clipboard() == "plain"


async def test_xterm_takes_a_paste_in_order_and_its_selection_can_be_copied(desk, drive):
    need("xterm")
    script = "stty -echo; echo selected; touch ready; head -n 3 >pasted"
    await desk.sh(f"cd; xterm -fullscreen -e sh -c '{script}' >/dev/null 2>&1 &")
    await eventually(lambda: desk.sh("ls ~/ready"))
    await desk.shows((255, 255, 255), at=(700, 500))
    tab = await drive()
    await tab.click(await tab.place_of(20, 8), count=2)
    await tab.ctrl("c", SHIFT)
    await tab.says("Copied")
    assert await tab.clipboard() == "selected"

    await tab.set_clipboard(CODE)
    await tab.ctrl("v")
    await tab.type("a")
    await tab.key("Enter", "Enter")
    assert await eventually(lambda: desk.sh("cat ~/pasted")) == f"{CODE}a\n"
    await desk.expect("document.hasFocus()", True)
