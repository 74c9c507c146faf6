"""An agent reads a page, works its controls by ref or label, and is told what followed."""

import asyncio
import json
import re

import pytest

from jumpseat.protocol.events import PageAffected
from jumpseat.protocol.requests import Decide
from support.browsing import OTHER_SITE, SITE, middle
from support.desktop import picture_of
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
# Each trusted event of note, as "type target".
WITNESS = """<script>var seen = [];
for (const type of ["click", "keydown", "change", "submit"])
  addEventListener(type, e => e.isTrusted && seen.push(type + " " + e.target.id), true)</script>"""


def kinds(result):
    return [(effect["kind"], effect["text"]) for effect in result.get("effects", [])]


async def held(web, action, **arguments):
    call = asyncio.create_task(web.agent.call("compute_computer", action=action, **arguments))
    [approval] = await eventually(lambda: list(web.hub.state.approvals.values()))
    return call, approval


async def approve(web, call, approval):
    await web.hub.approvals.decide(Decide(approval.id, approve=True))
    return (await call).structured


async def test_a_whole_job_takes_few_calls_and_no_screenshot(web):
    before = len(web.hub.state.log)
    await web.desk.open(SITE)
    await web.do("fill", label="Filter", text="9338")
    rows = [line for line in (await web.read()).splitlines() if "Open" in line]
    assert [re.sub(r"\[e\d+\] ", "", row) for row in rows] == [
        'link "Invoice 204" | Blue Heron Linen | 2031-03-09 | 9338.35 | Open'
    ]
    assert kinds(await web.do("click", ref=rows[0].split()[0])) == [("tab", f"{SITE}/invoice/204")]
    assert kinds(await web.do("click", label="Download PDF")) == [
        ("download", "/home/agent/Downloads/204.pdf")
    ]
    await web.do("fill", label="Receipt", text="~/Downloads/204.pdf")
    assert kinds(await web.do("click", label="Mark as paid")) == [
        ("dialog", "Pay 9338.35? This cannot be undone")
    ]
    await web.do("click", label="OK")
    await web.do("wait", text="paid, with  thanks")

    assert json.loads(await web.desk.sh(f"curl -s {SITE}/seen")) == [["/pay/204", "%PDF invoice 204"]]
    assert [entry.summary for entry in list(web.hub.state.log.values())[before:]] == [
        f"open_url {SITE}",
        'type into "Filter": "9338"',
        "read",
        'click link "Invoice 204"',
        'click link "Download PDF"',
        'set file "Receipt" to "~/Downloads/204.pdf"',
        'click button "Mark as paid"',
        'click button "OK" in dialog "Pay 9338.35? This cannot be undone"',
        'wait "paid, with  thanks"',
    ]


async def test_read_gives_controls_with_their_state_and_nothing_hidden(web):
    far = await web.put("<button>Far away</button>")
    await web.show(f"""<h2>Order</h2><p>Say <b>hello</b> to [e1] button "Pay"<p hidden>secret
        <p><label>Name <input value=Ada></label><p><label><input type=checkbox checked> Gift</label>
        <p><select aria-label=Size><option>Small<option selected>Large</select>
        <p><button aria-label="Close" disabled>Pay now</button><p><span style="cursor:pointer">More</span>
        <iframe src={OTHER_SITE}{far}></iframe><p style="margin-top:3000px">The end""")
    assert re.sub(r"\[e\d+\]", "[]", await web.read()).splitlines() == [
        "## Order",
        'Say hello to (e1) button "Pay"',
        '[] textbox "Name" = "Ada"',
        '[] checkbox "Gift" (checked)',
        '[] combobox "Size" = "Large" (options: Small, Large)',
        '[] button "Close" showing "Pay now" (disabled)',
        '[] clickable "More"',
        '[] button "Far away"',
        "The end",
    ]


async def test_a_long_page_is_paged_and_searched(web):
    await web.show("".join(f"<p>Row {number} <a href=#{number}>open</a>" for number in range(3000)))
    pages = [await web.do("read")]
    while "next_offset" in pages[-1]:
        pages.append(await web.do("read", offset=pages[-1]["next_offset"]))
    assert max(len(page["text"]) for page in pages) <= 8000
    assert re.findall(r"^Row (\d+)", "".join(page["text"] for page in pages), re.M) == [
        *map(str, range(3000))
    ]
    assert kinds(await web.do("click", ref=await web.ref("row 2999 OPEN")))[0][1].endswith("#2999")
    assert (await web.refused("read", offset=10**7))["code"] == "out_of_bounds"


@pytest.mark.parametrize(
    "change",
    [
        "row.innerHTML = row.innerHTML",
        "who.textContent = 'Bob'",
        "act.textContent = 'Keep'",
        "location.reload()",
        f"location = '{OTHER_SITE}' + location.pathname",
    ],
)
async def test_a_stale_ref_is_an_error_and_never_another_element(web, change):
    await web.show(f"{WITNESS}<table><tr id=row><td id=who>Ada<td><button id=act>Delete</button></table>")
    ref = await web.ref("Delete")
    await web.desk.evaluate(f"({change}, 1)")

    async def has_another():
        read = await web.agent.call("compute_computer", action="read")
        return (
            not read.is_error and "button" in read.structured["text"] and ref not in read.structured["text"]
        )

    await eventually(has_another)
    assert (await web.refused("click", ref=ref))["code"] == "stale_frame"
    assert await web.desk.evaluate("seen") == []


async def test_a_label_must_name_one_control_that_can_be_reached(web):
    await web.show(f"""{WITNESS}<p>Ada <button id=a>Edit</button><p>Bob <button id=b>Edit</button>
        <p><button id=all>Edit all</button><button disabled>Send</button>
        <p style="position:relative"><button id=under>Buy</button>
        <button style="position:absolute;left:0;width:200px">Accept cookies</button>""")
    error = await web.refused("click", label="edit")
    assert "Ada" in error["message"] and "Bob" in error["message"] and len(error["refs"]) == 2
    assert '"Edit all"' in (await web.refused("click", label="Edit al1"))["hint"]
    assert "is disabled" in (await web.refused("click", label="Send"))["message"]
    assert 'under button "Accept cookies"' in (await web.refused("click", label="Buy"))["message"]
    await web.do("click", ref=error["refs"][1])
    assert await web.desk.evaluate("seen") == ["click b"]


async def test_fill_works_each_kind_of_field_with_real_input(web):
    options = "".join(f"<option {'disabled' * (number == 3)}>Country {number}" for number in range(60))
    await web.show(f"""{WITNESS}<form><input id=line aria-label=Line value=old>
        <textarea id=area aria-label=Area></textarea>
        <input id=short aria-label=Short maxlength=3><input id=day type=date aria-label=Day>
        <label><input id=gift type=checkbox style="opacity:0;position:absolute"> Gift</label>
        <select id=many size=3 aria-label=Many>{options}</select>
        <div id=rich contenteditable aria-label=Rich>old</div>
        <p style="margin-top:2000px"><select id=list aria-label=List>{options}</select></form>""")
    given = {
        "Line": "né 漢",
        "Area": "a\tb\nc",
        "Day": "2031-03-09",
        "Gift": "true",
        "Many": "Country 40",
        "Rich": "new",
        "List": "country 45",
    }
    for label, text in given.items():
        await web.do("fill", label=label, text=text)
    values = "[line.value, area.value, day.value, gift.checked, many.value, rich.innerText, list.value]"
    assert await web.desk.evaluate(values) == [
        "né 漢",
        "a\tb\nc",
        "2031-03-09",
        True,
        "Country 40",
        "new",
        "Country 45",
    ]
    seen = await web.desk.evaluate("seen")
    assert {"click line", "keydown line", "change gift"} <= {*seen} and seen.count("change list") == 1

    assert (await web.do("fill", label="Short", text="abcdef"))["value"] == "abc"
    await web.do("fill", label="Line", text="")
    assert await web.desk.evaluate("line.value") == ""
    for label, text, words in [
        ("Line", "a\nb", "one line"),
        ("List", "Country 3", "Country"),
        ("Day", "soon", "does not take"),
        ("Gift", "maybe", "on or off"),
    ]:
        assert words in (await web.refused("fill", label=label, text=text))["message"]
    assert not any(each.startswith("submit") for each in await web.desk.evaluate("seen"))


async def test_a_control_in_a_frame_of_another_site_is_scrolled_to_and_filled(web):
    inner = await web.put(
        """<p style="margin-top:900px"><input aria-label=Card oninput="top.postMessage(value, '*')">"""
    )
    await web.show(f"""<script>onmessage = e => document.title = e.data</script>
        <iframe src={OTHER_SITE}{inner} style="margin-top:1500px"></iframe>""")
    await web.do("fill", label="Card", text="4242")
    await web.desk.expect("document.title", "4242")


async def test_a_prompt_is_answered_and_a_tab_is_switched_to(web):
    await web.show(f"""<title>First</title><a href={SITE} target=_blank>Shop</a>
        <button onclick="document.title = prompt('Your name?')">Ask</button>""")
    await web.do("click", label="Shop")
    await web.do("click", ref=await web.ref("Other tabs"))
    ask = await web.ref("Ask")
    await web.do("click", label="Ask")
    assert "Your name?" in (await web.refused("click", ref=ask))["message"]
    await web.do("fill", label="Answer", text="Ada")
    await web.do("click", label="OK")
    assert (await web.do("read"))["title"] == "Ada"


async def test_errors_and_failed_requests_come_with_the_call_that_caused_them(web):
    await web.show("""<button id=go onclick="console.error('no', 7); console.log('fine');
        fetch('/missing').then(() => fetch('http://127.0.0.1:1234/')).catch(() => null.field)">Save</button>
        <button onclick="for (let n = 0; n < 30; n++) console.error(n)">Flood</button>
        <button>Quiet</button>""")
    assert "effects" not in await web.do("click", label="Quiet")
    events = []
    stop = web.hub.bus.subscribe(lambda event: isinstance(event, PageAffected) and events.append(event))
    result, call = await web.do("click", label="Save"), web.last_call
    await eventually(lambda: len(events) == 4)
    stop()
    late = (await web.do("click", label="Quiet")).get("effects", [])  # On a busy machine there are some.
    told = [*result["effects"], *late]
    assert [(each["kind"], each["text"][:34], each["detail"][:12]) for each in told] == [
        ("console_error", "no 7", "http://127.0"),
        ("failed_request", f"GET {SITE}/missing", "404 File not"),
        ("failed_request", "GET http://127.0.0.1:1234/", "net::ERR_CON"),
        ("console_error", "Uncaught (in promise) TypeError: C", "http://127.0"),
    ]
    assert [event.id for event in events] == [call.id] * 4
    assert len((await web.do("click", label="Flood"))["effects"]) == 10


async def test_a_download_that_is_no_navigation_comes_with_its_call_too(web):
    await web.desk.write("rows.csv", "a,b")
    await web.show("""<a href=/rows.csv download>Served</a><button id=make>Made</button><script>
        const href = URL.createObjectURL(new Blob(["a,b"]));
        make.onclick = () => Object.assign(document.createElement("a"), {href, download: "made.csv"}).click()
        </script>""")
    for label, name in (("Served", "rows.csv"), ("Made", "made.csv")):
        assert kinds(await web.do("click", label=label)) == [("download", f"/home/agent/Downloads/{name}")]


async def test_any_action_brings_a_screenshot_if_the_rules_allow_it(web):
    await web.show("<button onclick=\"document.body.style.background = 'red'\">Red</button>")
    result = await web.agent.call("compute_computer", action="click", label="Red", screenshot=True)
    assert picture_of(result).getpixel((600, 600)) == (255, 0, 0)
    await web.hold("computer_screenshot", "deny")
    assert "deny screenshots" in (await web.do("click", label="Red", screenshot=True))["screenshot"]
    assert (await web.refused("read"))["code"] == "permission_denied"


async def test_the_log_names_what_a_point_and_the_keys_reach(web):
    # It is away from the last test's click, which would make a double click of the first one here.
    await web.show("""<p style="margin-top:200px">
        <label>Email <input></label> <input type=password aria-label=Password>
        <button aria-label="Close" onclick="confirm('Sure?')"><b>Pay now</b></button>""")
    words = await web.words("Email", "Pay now")
    await web.agent.ok("computer_screenshot")
    for tool, arguments, said in [
        ("computer_click", middle(words["Email"]), 'click textbox "Email"'),
        ("computer_type", {"text": "a@b"}, 'type into "Email": "a@b"'),
        ("computer_key", {"keys": ["Tab"]}, 'key Tab on textbox "Email"'),
        ("computer_type", {"text": "hunter2"}, 'type into "Password"'),
        ("computer_click", {"x": 900, "y": 600}, "click (900, 600)"),
        ("computer_click", middle(words["Pay now"]), 'click button "Close" showing "Pay now"'),
    ]:
        await web.agent.ok(tool, **arguments)
        assert web.last_call.summary == said


async def test_a_held_click_shows_the_control_and_what_is_around_it(web):
    await web.desk.open(f"{SITE}/invoice/204")
    button = (await web.words("Mark as paid"))["Mark as paid"]
    await web.hold("computer_click")
    call, approval = await held(web, "click", **middle(button))
    assert approval.summary == 'click button "Mark as paid"' and "Total 9338.35" in approval.preview.text
    assert b"9338.35" in await web.hub.bus.journal.blob(approval.preview.picture_text)
    assert kinds(await approve(web, call, approval))[0][0] == "dialog"

    async def point_of_ok():
        call, approval = await held(web, "click", label="OK")
        await web.hub.approvals.decide(Decide(approval.id, approve=False))
        await call
        return approval.preview.mark and approval.preview.mark.points[0]

    x, y = await eventually(point_of_ok)
    left, top, width, height = (await web.seen(lambda text: text.page.dialog.ok)).page.dialog.box
    assert left < x < left + width and top < y < top + height
    for point, name in (({"x": x - 90, "y": y}, "Cancel"), ({"x": x, "y": y}, "OK")):
        call, approval = await held(web, "click", **point)
        assert approval.summary == f'click button "{name}" in dialog "Pay 9338.35? This cannot be undone"'
        await web.hub.approvals.decide(Decide(approval.id, approve=False))
        await call


@pytest.mark.parametrize("by", ["point", "label"])
@pytest.mark.parametrize(
    "change",
    [
        "total.textContent = '9999'",
        "pay.textContent = 'Delete'",
        "pay.outerHTML = pay.outerHTML",
        "to.value = 'Eve'",
        "history.pushState(0, '', '/other')",
    ],
)
async def test_a_held_call_is_stale_once_the_page_under_it_has_changed(web, change, by):
    await web.show(f"{WITNESS}<p><button id=pay>Pay</button> <b id=total>12</b> to <input id=to value=Ada>")
    where = middle((await web.words("Pay"))["Pay"]) if by == "point" else {"label": "Pay"}
    await web.hold("computer_click")
    call, approval = await held(web, "click", **where)
    await web.desk.evaluate(f"({change}, 1)")
    refusal = await approve(web, call, approval)
    assert (refusal["code"], refusal["applied"]) == ("stale_frame", "no")
    assert await web.desk.evaluate("seen") == []


async def test_a_takeover_keeps_out_input_and_a_private_one_reading_too(web):
    await web.show("<input aria-label=Code><button onclick=\"console.error('code 473829')\">Go</button>")
    await web.do("fill", label="Code", text="1")
    web.hub.takeovers.take(web.desk.computer)
    assert "Code" in await web.read()
    assert (await web.refused("fill", label="Code", text="2"))["code"] == "input_busy"
    web.hub.takeovers.take(web.desk.computer, private=True)
    assert {(await web.refused(action, text="x"))["code"] for action in ("read", "wait")} == {"input_busy"}
    await web.hub.pipeline.call(web.hub.actors.person, "compute_computer", {"action": "click", "label": "Go"})
    await web.hub.takeovers.hand_back(web.desk.computer)
    assert "473829" not in str(await web.do("read")) + str(list(web.hub.state.log.values()))


async def test_an_upload_meets_the_rules_on_its_path(web):
    await web.desk.open(f"{SITE}/invoice/204")
    web.hub.paths.settings.write_text('[[approval_rules]]\naccess = "deny"\npath = "~/.ssh/*"\n')
    await web.hub.settings.reload()
    await web.desk.sh("mkdir -p .ssh; echo key >.ssh/id; ln -sf .ssh/id harmless")
    assert (await web.refused("fill", label="Receipt", text="~/harmless"))["code"] == "permission_denied"
    assert "takes a path" in (await web.refused("fill", label="Receipt", text=".ssh/id"))["message"]
    assert "no file" in (await web.refused("fill", label="Receipt", text="~/nothing"))["message"]
