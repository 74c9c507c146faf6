"""The text that a viewer gets with a frame is what a person would see in its picture, and nothing else."""

import asyncio

import pytest

from jumpseat.protocol.desktop import Chord, PointerButton, Text
from support.browsing import OTHER_SITE, SITE, middle
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
REPORTS_CLICKS = "<script>onclick = e => document.title = e.composedPath()[0].textContent</script>"
HIDDEN = """
<p style="display:none">secret-display</p><p style="visibility:hidden">secret-visibility</p>
<p style="opacity:0"><b>secret-opacity</b></p><p style="color:white">secret-white</p>
<p style="color:transparent">secret-transparent</p><p style="font-size:0">secret-size</p>
<p style="position:absolute;left:-9999px">secret-away</p>
<p style="position:absolute;width:1px;height:1px;overflow:hidden">secret-squeezed</p>
<p style="clip-path:inset(100%)">secret-path</p><details><summary>Folded</summary>secret-folded</details>
<div style="height:20px;overflow:hidden;line-height:20px">First line<br>secret-clipped</div>
<div style="position:relative">secret-covered
  <div style="position:absolute;inset:0;background:#ddd">A cover</div></div>
<div style="position:relative">secret-under-a-tip
  <div style="position:absolute;inset:0;background:#ddd;pointer-events:none">A tip</div></div>
<div style="position:relative">Through glass
  <div style="position:absolute;inset:0;background:#0002"></div></div>
<p style="position:relative;font-family:monospace">Left secret-half
  <span style="position:absolute;left:4.5ch;width:20ch;background:#eee">on top</span></p>
<select><option>Chosen<option>secret-option</select><textarea hidden>secret-area</textarea>
<p style="margin-top:2000px">secret-below
"""


async def test_hidden_and_covered_text_is_left_out(web):
    await web.show(HIDDEN)
    words = await web.words("Folded", "First line", "A cover", "A tip", "Through glass", "Left", "Chosen")
    assert not [text for text in words if "secret" in text]


async def test_fields_show_their_values_and_never_a_password(web):
    await web.show("""<title>Sign in</title><label>Email <input value=ada@shop.test autofocus></label>
        <input type=password id=word value=hunter2><input autocomplete=current-password value=hunter33>
        <span style="-webkit-text-security:disc">hunter444</span><input placeholder=Search>
        <input type=checkbox checked><input type=submit value=Go><textarea>one\ntwo</textarea>""")
    words = await web.words("ada@shop.test", "•" * 7, "•" * 8, "•" * 9, "[x]", "one", "two")
    assert [words[text].role for text in ("ada@shop.test", "Search", "Go")] == ["field", "hint", "button"]
    page = (await web.seen(lambda text: text.page.focus)).page
    assert (page.title, page.focus, page.focus_name) == (
        "Sign in",
        words["ada@shop.test"].box,
        'textbox "Email"',
    )

    await web.desk.evaluate("(word.type = 'text', document.body.append('Revealed'))")
    assert "hunter" not in str(await web.words("Revealed")) + await web.read()


async def test_a_click_on_a_word_hits_it_in_frames_and_shadow_roots_scrolled_and_zoomed(web):
    inner = """<p style="margin:30px">{}</p>
        <script>onclick = e => top.postMessage(e.target.textContent, "*")</script>"""
    near, far = await web.put(inner.format("Same site")), await web.put(inner.format("Other site"))
    await web.show(f"""<div style="height:300px">Top</div>{REPORTS_CLICKS}
        <script>onmessage = e => document.title = e.data</script>
        <iframe src={near} style="border:9px solid;padding:7px"></iframe>
        <iframe src={OTHER_SITE}{far}></iframe>
        <x-open><b>Slotted</b></x-open><x-closed></x-closed>
        <p>日本語のテキスト<div style="height:900px"></div>
        <script>for (const mode of ["open", "closed"])
        customElements.define("x-" + mode, class extends HTMLElement {{
          connectedCallback() {{ this.attachShadow({{mode}}).innerHTML =
            `<p><i onclick="document.title = this.textContent; event.stopPropagation()">In ${{mode}}</i>
            <slot>` }}
        }})</script>""")
    wanted = ("Same site", "Other site", "In open", "In closed", "Slotted", "日本語のテキスト")
    plain = await web.words(*wanted, "Top")
    await web.do("hotkey", keys=["Control", "="])
    try:
        await web.desk.expect("devicePixelRatio > 1", True)
        await web.desk.evaluate("scrollTo(0, 250)")
        await web.seen(lambda text: {each.text for each in text.words} == {*wanted})
        words = await web.words(*wanted)
        assert words["Slotted"].box[2] > plain["Slotted"].box[2]
        for text in wanted:
            await web.do("click", **middle(words[text]))
            await web.desk.expect("document.title", text)
    finally:
        await web.do("hotkey", keys=["Control", "0"])


async def test_wrapped_text_comes_line_by_line_and_only_as_far_as_it_is_in_view(web):
    lines = "\n".join(f"line {number}" for number in range(5000))
    await web.show(f"<pre id=all>{lines}</pre><script>scrollTo(0, all.offsetHeight / 2)</script>")
    words = await web.words("line 2510")
    numbers = [int(text.split()[1]) for text in words]
    assert numbers == list(range(numbers[0], numbers[-1] + 1)) and 30 < len(numbers) < 70

    await web.show(f"<p style='width:7em'>{'漢字仮名交じり' * 3}")
    assert [each.text for each in (await web.seen(lambda text: "漢" in str(text.words))).words] == [
        "漢字仮名交じり"
    ] * 3


async def test_a_dialog_and_the_tabs_are_named_and_the_page_stays_readable_around_it(web):
    await web.desk.open(SITE)
    await web.do("click", label="Invoice 204")
    await web.words("9338.35")
    clicking = asyncio.create_task(web.do("click", label="Mark as paid"))
    first = (await web.seen(lambda text: text.page.dialog)).page.dialog
    assert first.ok and first.cancel  # or its buttons would move under the person's pointer
    await clicking
    text = await web.seen(lambda text: text.page.dialog and "9338.35" in [each.text for each in text.words])
    assert (text.page.dialog.message, text.page.dialog.origin) == (
        "Pay 9338.35? This cannot be undone",
        "127.0.0.1:8000",
    )
    assert (text.page.tabs, text.page.tab, text.page.url) == (
        ("Invoices", "Invoice 204"),
        1,
        f"{SITE}/invoice/204",
    )


async def test_what_another_window_covers_is_left_out(web):
    await web.show("<p style='margin:60px 0 0 60px'>Under</p><p style='margin:300px'>Beside")
    await web.words("Under", "Beside")
    window = "import tkinter; root = tkinter.Tk(); root.geometry('300x200+20+100'); root.mainloop()"
    await web.desk.sh(f'python3 -c "{window}" >/dev/null 2>&1 & echo $! >window')
    try:
        text = await web.seen(lambda text: text.page.covered)
        assert [each.text for each in text.words] == ["Beside"]
    finally:
        await web.desk.sh("kill $(cat window)")
    await web.words("Under")


async def test_what_was_read_in_private_is_in_no_frame_after_it(web):
    await web.show("<input autofocus onkeydown=\"if (event.key == 'Enter') value = ''\">")
    desktop, computer = web.desk.desktop, web.desk.computer
    web.hub.takeovers.take(computer, private=True)
    field = middle((await web.words(""))[""])
    for action in (PointerButton(**field, down=True), PointerButton(**field, down=False), Text("473829")):
        desktop.give(action)
    await web.words("473829")
    desktop.give(Chord(("Enter",)))
    await web.hub.takeovers.hand_back(computer)
    assert "473829" not in str((await desktop.picture()).text)


async def test_a_page_cannot_break_or_fool_the_reading(web):
    await web.show("""<p>Honest</p><p id=odd></p><script>
        Range.prototype.getClientRects = Element.prototype.getBoundingClientRect = () => { throw 1 };
        JSON.stringify = () => '"forged"';
        odd.textContent = "half \\ud83d a letter";
        console.log("x".repeat(20e6)); document.title = "\\udc00";
        </script>""")
    await web.words("Honest", "half \ufffd a letter")
    await eventually(lambda: web.desk.desktop.display.browser.tabs)
