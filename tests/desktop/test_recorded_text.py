"""A real page's text and faults in the recording."""

import io
import zipfile

from jumpseat.journal import texts
from jumpseat.journal.exports import Options, export
from jumpseat.journal.find import Finder
from jumpseat.journal.recording import Recording
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Text
from support.desktop import Desk
from support.recordings import pane_after
from support.waiting import eventually

PAGE = """<!doctype html><title>Invoices</title><body style="font:14px sans-serif">
<p>Account <b>GB29</b>NWBK<i>6016</i>
<p><button onclick="said.innerHTML = 'Settled <b>in full</b>'; console.error('No ledger for GB29NWBK6016')"
>Mark as paid</button> <input autofocus> <p id=said>"""


def said(text):
    return " ".join(words.text.strip() for words in text.words) if text else ""


async def test_replay_has_the_pages_text_and_errors_and_nothing_private(hub, live):
    desk, frames = await Desk.add(hub, screen=(800, 500)), []
    live.watch_desktop("box", frames.append)
    await desk.show(PAGE)
    await eventually(lambda: frames and "Mark as paid" in said(frames[-1].text))

    await live.request(rq.Take("box", private=True))
    await live.request(rq.DesktopInput("box", Text("hunter2")))
    await eventually(lambda: "hunter2" in said(frames[-1].text))
    await desk.evaluate("document.activeElement.value = ''")
    await eventually(lambda: "hunter2" not in said(frames[-1].text))
    await live.request(rq.Release("box"))

    [(left, top, _, _)] = [words.box for words in frames[-1].text.words if "Mark as paid" in words.text]
    await desk.agent.ok("compute_computer", action="click", x=left + 5, y=top + 5)
    id = list(hub.state.log)[-1]

    async def whole():
        detail = await live.call(id)
        return detail.effects and "after" in detail.texts and detail

    detail = await eventually(whole)
    assert [effect.text for effect in detail.effects] == ["No ledger for GB29NWBK6016"]
    [replayed] = await pane_after(hub.bus.journal, "box", id)
    assert replayed.text == texts.decode(await live.blob(detail.texts["after"]))
    assert (replayed.text.page.title, "Mark as paid" in said(replayed.text)) == ("Invoices", True)

    folder = hub.bus.journal.folder

    async def found(words):
        await hub.bus.journal.flush()
        return [hit for hit in Finder(Recording(folder), words) if hit.frame]

    assert len(await eventually(lambda: found("settled in full"))) == 1
    assert await found("GB29NWBK6016") and not await found("hunter2")

    out = io.BytesIO()
    export(folder, out, Options(redact=("GB29NWBK6016",)))
    with zipfile.ZipFile(out) as zipped:
        files = b"".join(map(zipped.read, zipped.namelist()))
    assert b"Mark as paid" in files and b"NWBK" not in files and b"hunter2" not in files
