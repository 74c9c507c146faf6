"""Keys of any layout, and fingers, as the desktop's page receives them."""

import pytest

from support.own_browser import ALT, CTRL, META

pytestmark = pytest.mark.asyncio(loop_scope="module")

CHORDS = "seen.filter(e => e.held && e.key?.length == 1).map(e => e.held + '+' + e.key)"
STAGE = "document.getElementById('stage')"


async def test_keys_arrive_wherever_on_the_page_the_person_clicked_last(desk, drive):
    tab = await drive()
    for letter, where in zip("abcd", ("actual", (20, 700), "state", "actual"), strict=True):
        await tab.click(where)
        await tab.type(f"{letter} ")
    await tab.click("hand-back")
    await tab.type("a note")
    await tab.click("keep")
    await tab.type("e")
    await desk.expect("field.value", "a b c d e")


async def test_shortcuts_follow_a_latin_layouts_letters_and_any_others_places(desk, drive):
    tab = await drive()
    await tab.type("привет")
    await tab.key("ф", "KeyA", CTRL)  # Russian
    await desk.expect("[field.value, field.selectionStart, field.selectionEnd]", ["привет", 0, 6])
    await tab.key("ι", "KeyI", CTRL)  # Greek
    await tab.key("a", "KeyQ", CTRL)  # French
    await tab.key("й", "KeyQ", ALT)
    await tab.key("@", "KeyQ", CTRL | ALT)  # German, on Windows
    await tab.ask("Input.imeSetComposition", text="ce", selectionStart=2, selectionEnd=2)
    await tab.ask("Input.insertText", text="测")
    await desk.expect("field.value", "@测")
    assert await desk.evaluate(CHORDS) == ["ctrl+a", "ctrl+i", "ctrl+a", "alt+q", "shift+@"]


async def test_a_german_macs_option_key_types_and_moves_by_words(desk, drive):
    tab = await drive(platform="MacIntel")
    await tab.type("a b")
    for key, code in (("@", "KeyL"), ("[", "Digit5"), ("€", "KeyE")):
        await tab.key(key, code, ALT, text=key)
    await tab.key("ArrowLeft", "ArrowLeft", META)
    await tab.key("ArrowRight", "ArrowRight", ALT)
    await tab.type("!")
    await desk.expect("field.value", "a! b@[€")
    assert await desk.evaluate("seen.filter(e => e.held?.includes('alt'))") == []


async def test_fingers_pinch_and_pan_without_touching_the_desktop(desk, drive):
    tab = await drive(phone=True)
    assert await tab.evaluate("document.documentElement.scrollWidth") == 390
    assert (await tab.box("screen"))["width"] == 390
    x, y = await tab.place_of(400, 300)
    await tab.touch(*([(x - spread, y), (x + spread, y)] for spread in (30, 60, 120)))
    assert (await tab.box("screen"))["width"] == pytest.approx(4 * 390, abs=2)
    assert await tab.place_of(400, 300) == pytest.approx((x, y), abs=3)
    await tab.touch(*([(150 - by, 400 - by), (250 - by, 400 - by)] for by in (0, 40, 80)))
    assert await tab.place_of(400, 300) == pytest.approx((x - 80, y - 80), abs=5)

    await tab.touch([await tab.place_of(500, 400)])
    await desk.expect_events("mousedown", "e.at", [[500, 400]])

    await desk.hub.takeovers.hand_back(desk.computer)
    await tab.says("Watching")
    before = await tab.evaluate(f"{STAGE}.scrollLeft")
    await tab.touch([(100, 400)], [(150, 400)], [(200, 400)])
    assert await tab.evaluate(f"{STAGE}.scrollLeft") == pytest.approx(before - 100, abs=3)
    await tab.touch(*([(195 - spread, 400), (195 + spread, 400)] for spread in (150, 80, 20)))
    assert (await tab.box("screen"))["width"] == 390


async def test_a_finger_scrolls_and_after_a_long_press_drags_or_right_clicks(desk, drive):
    tab = await drive(phone=True)

    async def path(*points):
        return [[await tab.place_of(*point)] for point in points]

    await tab.touch(*await path((600, 550), (600, 450), (600, 300)))
    await desk.expect_events("wheel", "e.delta", [[0, 1]] * 2)
    await desk.expect("scrollY > 0", True)
    await tab.touch(*await path((500, 400), (600, 450), (700, 500)), rest=1)
    await tab.touch(*await path((600, 300)), rest=1)
    await desk.expect_events("mousedown", "[e.button, e.at]", [[0, [500, 400]], [2, [600, 300]]])
    await desk.expect_events("mouseup", "e.at", [[700, 500], [600, 300]])
    assert await desk.evaluate("seen.some(e => e.type == 'mousemove' && e.buttons == 1)")


async def test_a_phone_types_and_pastes_also_where_its_clipboard_cannot_be_read(desk, drive):
    tab = await drive(phone=True)
    assert await tab.evaluate("document.activeElement.inputMode") == "none"
    await tab.tap("keyboard")
    await tab.expect("document.activeElement.inputMode", "text")
    await tab.ask("Input.insertText", text="hix")
    await tab.key("Unidentified", "", commands=["deleteBackward"])
    await tab.ask("Input.insertText", text="\ta\n")  # as from the keyboard's own clipboard
    await tab.set_clipboard("b\n")
    await tab.allow_reading_clipboard()
    await tab.tap("paste")
    await desk.expect("field.value", "hi\ta\nb\n")

    await tab.allow_reading_clipboard(False)
    await tab.tap("paste")
    await tab.says("Paste into this box")
    await tab.ctrl("v")
    await desk.expect("field.value", "hi\ta\nb\nb\n")
