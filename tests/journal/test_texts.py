"""A desktop's text and a call's effects in a recording: shown, found, exported and masked."""

import io
import json
import re
import zipfile

import msgspec
import pytest

import jumpseat
from jumpseat.journal import find, imports, reader, texts
from jumpseat.journal.exports import Options, export
from jumpseat.journal.recording import Recording
from jumpseat.journal.source import ReplaySource
from jumpseat.protocol import events as ev
from jumpseat.protocol.page import MAX_STRETCH, MAX_WORDS, Dialog, Page, ScreenText, Words
from jumpseat.protocol.records import Approval, PageEffect, Preview
from support.lettering import SIZE, lettered, recognised
from support.parts import need
from support.recordings import START, pane_after, recording
from support.waiting import eventually

SECRET = "sk-live 4242/4242"


def screen(*lines, url="https://shop.test/", title="Shop", **page):
    """Each line is a text, or a list of stretches that touch."""
    words = []
    for row, line in enumerate(lines):
        left = 0
        for text in [line] if isinstance(line, str) else line:
            words.append(Words((left, 20 * row, 8 * len(text), 16), text))
            left += 8 * len(text)
    return ScreenText(words=tuple(words), page=Page((0, 0, 64, 40), url, title, **page))


async def click(script, before, after, *effects):
    id = script.start("desk", "computer_click", "(1, 2)")
    await script.frame("desk", "white", before, before=(id,))
    script.event(ev.CallFinished(id, "ok", 5.0, summary='click button "Pay"'))
    script.wait(1)
    await script.frame("desk", "black", after, after=(id,))
    for effect in effects:
        script.event(ev.PageAffected(id, "desk", (effect,)))
    script.wait(1)
    return id


def hits(folder, text):
    found = find.Finder(Recording(folder), text)
    return [(hit.entry or round(hit.time - START), f"{hit.before}[{hit.match}]{hit.after}") for hit in found]


def exported(folder, **options):
    """The zip's files, the session that it holds, and the report."""
    file = folder.parent / "export.zip"
    with file.open("wb") as out:
        report = export(folder, out, Options(**options))
    imports.convert(file, folder.parent / "copy")
    with zipfile.ZipFile(file) as zipped:
        return b"".join(map(zipped.read, zipped.namelist())), Recording(folder.parent / "copy"), report


def shown(session):
    ids = filter(None, map(texts.id_in, session.events(0, session.stored)))
    return [texts.get(session.folder, id) for id in ids]


async def test_a_call_has_its_pictures_text_its_effects_and_its_last_summary(tmp_path):
    effects = PageEffect("console_error", "total is undefined", "pay.js:3"), PageEffect("tab", "about:blank")
    async with recording(tmp_path) as script:
        id = await click(script, screen("Unpaid"), screen("Paid"), *effects)
        [frame] = await pane_after(script.journal, "desk", id)
        live = await script.journal.call(id)
    detail = Recording(script.folder).call(id)
    assert frame.text == screen("Paid")
    assert live.detail(detail.entry) == detail
    by_label = {label: texts.get(script.folder, blob) for label, blob in detail.texts.items()}
    assert by_label == {"before": screen("Unpaid"), "after": screen("Paid")}
    assert (detail.effects, detail.entry.summary) == (effects, 'click button "Pay"')
    assert hits(script.folder, "pay.js") == [(id, "[pay.js]:3")]

    out = io.BytesIO()
    export(script.folder, out, Options(format="jsonl"))
    line = json.loads(out.getvalue())
    assert (line["summary"], line["effects"][0]["detail"]) == ('click button "Pay"', "pay.js:3")
    with jumpseat.open_recording(script.folder) as opened:
        assert [effect["kind"] for effect in next(opened.calls()).effects] == ["console_error", "tab"]


async def test_a_flood_of_effects_is_cut_off(tmp_path):
    async with recording(tmp_path) as script:
        id = await click(script, None, None, *[PageEffect("console_error", "again")] * 300)
    assert len(Recording(script.folder).call(id).effects) == reader.MAX_EFFECTS


async def test_words_are_found_once_each_time_that_they_appear(tmp_path):
    async with recording(tmp_path) as script:
        for text in [
            screen("Welcome"),
            screen(["Your pay", "ment"], "failed today"),
            None,
            screen("Sorry", "Your payment failed"),
            screen("Welcome"),
            screen("Welcome", dialog=Dialog("alert", "Payment failed!")),
            screen("Welcome", url="https://shop.test/retry", title="Try again"),
            ScreenText(recognised=screen("make: payment failed").words),
        ]:
            await script.frame("desk", "white", text)
            script.wait(1)
    assert hits(script.folder, "payment failed") == [
        (1, "Your [payment failed] today"),
        (5, "[Payment failed]!"),
        (7, "make: [payment failed]"),
    ]
    assert hits(script.folder, "test/retry") == [(6, "https://shop.[test/retry]")]
    assert hits(script.folder, "Try") == [(6, "[Try] again")]
    assert hits(script.folder, "heading") == hits(script.folder, " ") == []


@pytest.mark.parametrize("options", [{}, {"computer": "desk"}, {"start": 0.5, "end": 1.5}], ids=str)
async def test_a_zip_has_the_text_of_its_pictures(tmp_path, options):
    async with recording(tmp_path) as script:
        script.computer("desk")
        await click(script, screen("Unpaid"), screen("Paid"))
    _, copy, report = exported(script.folder, **options)
    assert shown(copy) == [screen("Unpaid"), screen("Paid")]
    assert (report.pictures, report.notices) == (2, [])


@pytest.fixture
async def secretive(tmp_path):
    async with recording(tmp_path) as script:
        whole = screen(
            f"Key: {SECRET}.",
            ["sk", "-l", "ive\xa042", "42/", "42", "42"],
            *("Wraps at sk-live", "another column", "4242/4242 there", "ive 4242/4…"),
            url="https://shop.test/?key=sk-live+4242%2F4242",
            title=SECRET,
            tabs=(SECRET, f"Cut at {SECRET[:-2]}"),
            focus_name=f'textbox "{SECRET}"',
            dialog=Dialog("prompt", f"Is it {SECRET}?"),
        )
        read = ScreenText(recognised=screen("s k-li ve 42 42/42 42").words)
        await click(script, whole, read, PageEffect("failed_request", "/?k=sk-live%204242/4242", SECRET))
        id = script.start("desk", "computer_click")
        blob = await script.journal.put_blob(texts.encode(screen(f"Held {SECRET}")))
        preview = Preview(SECRET, picture=await script.frame("desk", "red"), picture_text=blob)
        script.event(ev.CallHeld(Approval(id, "desk", "click", "agent", SECRET, {}, "ask", 0, preview)))
        script.event(ev.CallFinished(id, "ok", 5.0, summary=f'click "{SECRET[:12]}…"'))
    return script.folder


async def test_redaction_masks_a_desktops_text_however_it_is_split(secretive):
    data, copy, report = exported(secretive, redact=(SECRET,))
    data = re.sub(rb"[0-9a-f]{64}|\d{8}-\d{6}-\w{4}", b"", data)  # ids may hold any digits
    assert [piece for piece in (b"sk-l", b"4242", b'"42', b"42 42") if piece in data] == []
    whole, read, held = shown(copy)
    assert [words.text for words in whole.words if "*" not in words.text] == ["another column"]
    assert [words.box for words in whole.words] == [
        words.box for words in shown(Recording(secretive))[0].words
    ]
    assert (held.words[0].text.rstrip("* "), read.recognised[0].text.strip("* ")) == ("Held", "")
    assert report.notices == []


async def test_text_is_left_out_with_its_pictures(secretive):
    data, copy, _ = exported(secretive, pictures=False)
    assert (shown(copy), b"Held" in data, b"Key:" in data) == ([], False, False)


@pytest.mark.parametrize(
    "data",
    [b'{"words": [[[0, 0, 9, 9], "sk-live', b"[" * 100_000, b'{"page": 3}', b" " * texts.MAX_BYTES + b"{}"],
    ids=["torn", "deep", "mistyped", "huge"],
)
async def test_a_text_that_cannot_be_read_costs_only_itself(tmp_path, data):
    async with recording(tmp_path) as script:
        first = await click(script, None, data)
        second = await click(script, None, screen("Paid"))
        broken, sound = await pane_after(script.journal, "desk", first, second)
    assert (bool(broken.image), broken.text, sound.text) == (True, None, screen("Paid"))
    assert hits(script.folder, "paid") == [(3, "[Paid]")]
    files, copy, report = exported(script.folder, redact=(SECRET,))
    assert (shown(copy), len(report.notices), data in files) == ([screen("Paid")], 1, False)


def test_a_text_is_brought_within_the_limits():
    far = Words((0, 10**15, 5, -5), "far")
    many = (far, Words((0, 0, 5, 5), "x" * 10_000, colour=-1), *[Words((0, 0, 5, 5), "y")] * 9000)
    text = texts.decode(msgspec.json.encode(ScreenText(many, Page(far.box, "", "", tabs=("a",), tab=7))))
    assert (len(text.words[0].text), text.words[0].colour) == (MAX_STRETCH, 0xFFFFFF)
    assert (len(text.words) <= MAX_WORDS, text.page.tab, text.page.area) == (True, 0, (0, 0, 0, 0))
    heavy = ScreenText((Words((0, 0, 5, 5), "\ud800" + "語" * 499),) * MAX_WORDS)
    assert texts.decode(texts.encode(heavy)).words[0].text[1:] == "語" * 499


async def test_replay_recognises_a_picture_that_was_recorded_without_text(tmp_path):
    need("tesseract")
    async with recording(tmp_path) as script:
        for line in ("First picture", "Second screenshot"):
            script.wait(1)
            script.event(ev.FrameRecorded("desk", await script.journal.put_blob(lettered(line).image), *SIZE))
    source, frames = await ReplaySource.open(script.folder), []
    source.seek(source.recording.since_start(1))
    source.watch_desktop("desk", frames.append)
    await eventually(lambda: frames and frames[-1].text)
    source.seek(source.recording.since_start(2))
    await eventually(lambda: len(frames) == 4)
    await source.close()
    assert list(map(recognised, frames)) == [[], ["First picture"], [], ["Second screenshot"]]
