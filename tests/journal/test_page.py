"""A session as an HTML page, read in Chromium."""

import json

import pytest
from msgspec.structs import replace

from jumpseat.journal import blobs, exports
from jumpseat.journal.files import sets
from jumpseat.protocol import events as ev
from jumpseat.protocol.page import ScreenText, Words
from jumpseat.protocol.records import (
    ChangeSet,
    FileChange,
    Mark,
    Message,
    ServerLine,
    Subject,
    Takeover,
    Tally,
    ToolResult,
)
from support.own_browser import own_browser
from support.recordings import recording, version_1

HOSTILE = '</script><img src="https://evil.test/x" onerror="window.hacked=1"><!--<script>\u202e'
SECRET = "tok-5ecret-9"
CHOSEN = "document.querySelector('.row[aria-selected=true] .summary').textContent"
RED, BLUE = [255, 0, 0], [0, 0, 255]
COLOUR = """(async () => {
    const image = new Image();
    image.src = document.querySelector('.desktop image').getAttribute('href');
    await image.decode();
    const pen = new OffscreenCanvas(1, 1).getContext('2d');
    pen.drawImage(image, 0, 0);
    return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
})()"""


def text_of(id):
    return f"document.getElementById('{id}').innerText"


def page_of(folder, **options):
    with (path := folder.parent / "page.html").open("wb") as file:
        exports.export(folder, file, exports.Options("html", **options))
    return path


def start_on(script, kind, id, summary, **arguments):
    script.calls += 1
    tool = "compute_shell" if kind == "shell" else "compute_computer"
    call = ev.CallStarted(
        f"c-{script.calls}", "dev", f"dev_{tool}", tool, "agent", "agent", summary, arguments
    )
    script.event(replace(call, acts_on=Subject(kind, id)))
    script.wait(1)
    return call.id


@pytest.fixture
async def session(tmp_path):
    async with recording(tmp_path) as script:
        script.computer("dev", desktop="live")
        script.event(ev.Said(Message("prompt", f"Pay the invoice. {HOSTILE}", id="m-1", actor="person")))
        script.shell("sh-1", "dev", cols=100)
        script.output("sh-1", "$ ")
        typing = start_on(script, "shell", "sh-1", "make")
        script.output("sh-1", f"make\r\n\x1b[31monly on the screen\x1b[0m {SECRET[:4]}")
        script.output("sh-1", f"{SECRET[4:]}\r\n{HOSTILE}")
        script.finish(typing, output="")

        editing = script.start("dev", "compute_edit", "edit prices", path=HOSTILE)
        change = FileChange(
            "/p/prices.py", "modified", 1, 1, f"@@ -1 +1 @@\n-old price\n+new price {SECRET}\n"
        )
        blob = blobs.put(script.folder, sets.encode(ChangeSet((change,))))
        script.event(ev.FilesChanged("dev", "call", (editing,), blob))
        script.event(ev.CallTallied(editing, "dev", Tally(1, 1, 1)))
        script.finish(editing)

        clicking = start_on(script, "desktop", None, "click Pay")
        await script.frame("dev", "red", before=(clicking,))
        script.event(ev.CallFinished(clicking, "ok", 5, mark=Mark("click", ((10, 20),))))
        await script.frame(
            "dev", "blue", ScreenText((Words((0, 0, 9, 9), f"Receipt {SECRET}"),)), after=(clicking,)
        )

        script.wait(600)
        failing = script.start("dev", "pay", "pay now", token=SECRET)
        script.event(
            ev.ServerSpoke("dev", (ServerLine("stderr", f"card declined for {SECRET}"),), (failing,))
        )
        script.finish(
            failing,
            "error",
            "Something went wrong",
            ToolResult([{"type": "text", "text": HOSTILE}], is_error=True),
        )

        script.event(ev.TakeoverChanged(Takeover("dev", script.now, private=True)))
        script.wait(1)
        script.event(ev.TakeoverEnded("dev", "handed back"))
        script.wait(1)
        script.event(ev.Bookmarked("done"))
    return script.folder


@pytest.fixture
async def browser():
    async with own_browser() as browser:
        yield browser


async def test_it_shows_each_call_with_its_screens_and_loads_nothing(session, browser):
    async with browser.tab("about:blank") as tab:
        await tab.ask("Network.enable")
        await tab.ask("Page.navigate", url=(url := page_of(session).as_uri()))
        await tab.says("4 calls", "1 failed", "stderr: card declined")
        await tab.expect(CHOSEN, lambda text: text.startswith("pay now"))

        await tab.type("k")
        await tab.expect(COLOUR, BLUE)
        await tab.type("x")
        await tab.expect(COLOUR, RED)
        assert await tab.evaluate("document.querySelector('circle.aim').getAttribute('cy')") == "20"
        await tab.type("xk")
        await tab.expect("document.querySelector('#details .added')?.textContent", f"+new price {SECRET}\n")
        await tab.type("k")
        await tab.expect(text_of("screen"), lambda text: "only on the screen" in text and "</script>" in text)
        await tab.type("x")
        await tab.expect(text_of("screen"), lambda text: text.strip() == "$")
        await tab.type("xk")
        await tab.expect(text_of("details"), lambda text: "Pay the invoice. </script><img" in text)
        await tab.type("ej")
        await tab.expect(text_of("screen"), "Not recorded: private takeover.")

        assert await tab.evaluate("[window.hacked ?? 0, document.images.length]") == [0, 0]
        assert "\u202e" not in await tab.evaluate("document.body.innerText")
        asked = {each["request"]["url"].partition(":")[0] for each in tab.heard("Network.requestWillBeSent")}
        assert asked <= {"file", "data"}
        await tab.ask("Page.navigate", url=f"{url}#c-2")
        await tab.expect(CHOSEN, "edit prices")


async def test_its_search_finds_marks_and_counts_in_calls_diffs_and_screens(session, browser):
    async with browser.tab(page_of(session).as_uri()) as tab:
        await tab.says("4 calls")
        await tab.type(f"/{SECRET}")
        await tab.expect(text_of("count"), "4 of 4")
        marks = "[...document.querySelectorAll('{} mark')].map((mark) => mark.textContent)"
        for number, chosen, place in (
            (1, "make", ".terminal"),
            (2, "edit prices", "#details"),
            (3, "click Pay", "#screen"),
        ):
            await tab.key("Enter", "Enter")
            await tab.expect(text_of("count"), f"{number} of 4")
            await tab.expect(CHOSEN, chosen)
            await tab.expect(marks.format(place), [SECRET])
        await tab.type("(")
        await tab.expect(text_of("count"), "0 hits")


async def test_it_fits_a_phone_and_follows_taps(session, browser):
    async with browser.tab(page_of(session).as_uri(), phone=True) as tab:
        await tab.says("4 calls")
        await tab.evaluate(
            "[...document.querySelectorAll('.row')].find((row) => row.innerText.includes('make')).id = 'it'"
        )
        await tab.tap("it")
        await tab.expect(text_of("screen"), lambda text: "only on the screen" in text)
        widths = "[innerWidth, document.documentElement.scrollWidth, details.offsetWidth]"
        assert await tab.evaluate(widths) == [390] * 3


async def test_what_is_redacted_or_left_out_is_nowhere_in_the_file(session):
    assert page_of(session).read_text().count(SECRET) >= 5
    text = page_of(session, redact=(SECRET,)).read_text()
    assert "5ecret" not in text and "card declined for ****" in text and "data:image/png" in text
    text = page_of(session, pictures=False, diffs=False, conversation=False).read_text()
    assert (
        not any(gone in text for gone in ("data:image", "new price", "Pay the invoice"))
        and "prices.py" in text
    )


async def test_of_many_calls_only_those_in_view_are_drawn(tmp_path, browser):
    async with recording(tmp_path) as script:
        script.computer("dev")
        for number in range(1000):
            script.finish(script.start("dev", summary=f"echo {number}"), stdout=f"said {number}")
    async with browser.tab(page_of(script.folder).as_uri()) as tab:
        await tab.says("1,000 calls")
        await tab.type("Gk")
        await tab.says("said 999")
        assert await tab.evaluate("document.querySelectorAll('.row').length") < 60


async def test_a_released_recording_and_a_bare_asciicast_open(cli, tmp_path, browser):
    (cast := tmp_path / "a.cast").write_text(
        json.dumps({"version": 2, "width": 20, "height": 3}) + '\n[1, "o", "東京 ok"]\n'
    )
    for source, said in ((version_1(tmp_path), "calls"), (cast, "東京 ok")):
        cli.run("export", source, "-o", page := tmp_path / "out.html")
        async with browser.tab(page.as_uri()) as tab:
            await tab.says(said)
            await tab.type("gjjjjjjjjjG")
            await tab.says("The recording ends.")
