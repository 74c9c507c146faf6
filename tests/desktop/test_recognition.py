"""The words of a program that is no browser, as viewers get them and as they are recorded."""

import pytest

from jumpseat.journal import texts
from jumpseat.journal.find import Finder
from jumpseat.journal.recording import Recording
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord
from support.desktop import Desk, decode
from support.lettering import Tesseract, recognised
from support.waiting import eventually

SIGN = """
import tkinter
root = tkinter.Tk()
root.attributes("-fullscreen", True)
label = tkinter.Label(root, text="Welcome aboard", font=("DejaVu Sans", -16), background="white")
label.pack(fill="both", expand=True)
for key, text in {"a": "Payment received", "b": "Secret passphrase"}.items():
    root.bind(key, lambda _, text=text: label.configure(text=text))
root.bind("<FocusIn>", lambda _: open("ready", "w").close())
root.after(100, root.focus_force)
root.mainloop()
"""


@pytest.fixture
def tesseract(tmp_path, monkeypatch):
    return Tesseract(tmp_path, monkeypatch)


@pytest.fixture
async def desk(hub, tesseract):
    desk = await Desk.add(hub, screen=(400, 300))
    await desk.desktop.start()
    await desk.sh(f"cd; python3 {await desk.write('sign.py', SIGN)} >/dev/null 2>&1 &")
    await eventually(lambda: desk.sh("ls ~/ready"))
    await desk.shows((255, 255, 255))
    return desk


async def text_after(desk, live, label, tool, **arguments):
    await desk.agent.call(tool, **arguments)
    id = list(desk.hub.state.log)[-1]

    async def blob():
        return (await live.call(id)).texts.get(label)

    return [words.text for words in texts.decode(await live.blob(await eventually(blob))).recognised]


async def test_with_no_one_watching_only_the_pictures_of_calls_are_read(desk, live, tesseract):
    await eventually(lambda: desk.hub.state.frames)
    assert tesseract.runs == []
    assert await text_after(desk, live, "picture", "computer_screenshot") == ["Welcome aboard"]
    assert await text_after(desk, live, "after", "computer_key", keys=["a"]) == ["Payment received"]
    assert await text_after(desk, live, "before", "computer_key", keys=["c"]) == ["Payment received"]
    assert len(tesseract.runs) == 2
    await desk.hub.bus.journal.flush()
    assert [hit.computer for hit in Finder(Recording(desk.hub.bus.journal.folder), "payment")] == ["box"]


async def test_what_is_read_in_private_is_shown_to_the_person_and_never_stored(desk, live):
    frames = []
    live.watch_desktop("box", frames.append)

    def shows(text):
        return eventually(lambda: frames and recognised(frames[-1]) == [text])

    await shows("Welcome aboard")
    await live.request(rq.Take("box", private=True))
    await live.request(rq.DesktopInput("box", Chord(("b",))))
    await shows("Secret passphrase")
    await live.request(rq.DesktopInput("box", Chord(("a",))))
    await shows("Payment received")
    await live.request(rq.Release("box"))
    assert await text_after(desk, live, "after", "computer_key", keys=["c"]) == ["Payment received"]
    stored = [path.read_bytes() for path in desk.hub.bus.journal.folder.rglob("*") if path.is_file()]
    assert not [data for data in stored if b"passphrase" in data]
    pictures = {(decode(frame.image).tobytes(), *recognised(frame)) for frame in frames if frame.text}
    assert len(pictures) == len({picture for picture, _ in pictures})
