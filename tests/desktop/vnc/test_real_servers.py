"""TigerVNC and x11vnc, judged by what a program on their desktop receives."""

import asyncio
import json

import psutil
import pytest
from PIL import Image, ImageChops, ImageGrab

from jumpseat.desktop import copying
from jumpseat.desktop.part import Desktop
from jumpseat.desktop.vnc import devices
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Chord, Insert, PointerButton, Text
from jumpseat.providers.editing import edited
from jumpseat.providers.flags import make_spec
from support.desktop import decode, picture_of
from support.own_browser import own_browser
from support.parts import need
from support.recordings import read_events
from support.seated import seated
from support.sshd import cut
from support.vnc import FIELD, GREEN, RED, Vnc, free_port
from support.waiting import PATIENCE, eventually

BOTH = pytest.mark.parametrize("vnc", ["tiger", "x11vnc"], indirect=True)
MANY = "".join(map(chr, range(0x4E00, 0x4E00 + 124)))


@pytest.fixture
def vnc(request, tmp_path):
    with Vnc(getattr(request, "param", "tiger"), tmp_path / "vnc") as server:
        yield server


@pytest.fixture
async def box(hub, vnc, agent, monkeypatch):
    monkeypatch.setattr(devices, "FETCH_SECONDS", PATIENCE)
    monkeypatch.setattr(devices, "PASTING_SECONDS", 0.5)
    computer = await hub.computers.add(make_spec("box", vnc=vnc.address, prefix=""))
    await shows(agent, GREEN)
    return computer


async def shows(agent, colour):
    async def does():
        result = await agent.call("computer_screenshot")
        return not result.is_error and picture_of(result).getpixel((5, 5)) == colour

    await eventually(does)


@BOTH
async def test_a_screenshot_is_the_screen_to_the_pixel(box, vnc, agent, tmp_path):
    noise = Image.merge("RGB", [Image.effect_noise((300, 150), 80) for _ in range(3)])
    noise.paste(noise.crop((0, 0, 150, 150)).quantize(40).convert("RGB"), (0, 0))
    noise.save(tmp_path / "noise.png")
    showing = (
        "import sys, tkinter as tk; root = tk.Tk(); root.overrideredirect(True); root.geometry('+3+401');"
        "image = tk.PhotoImage(file=sys.argv[1]); tk.Label(image=image).pack();"
        "root.after(500, root.geometry, '+450+377'); root.mainloop()"
    )
    vnc.run("/usr/bin/python3", "-c", showing, tmp_path / "noise.png")

    async def is_exact():
        real = await asyncio.to_thread(ImageGrab.grab, xdisplay=vnc.environment["DISPLAY"])
        seen = picture_of(await agent.call("computer_screenshot"))
        return real.getpixel((700, 450)) != GREEN and ImageChops.difference(real, seen).getbbox() is None

    await eventually(is_exact)


@BOTH
async def test_the_pointer_and_keys_arrive(box, vnc, agent):
    await agent.ok("computer_click", x=700, y=500, button="right", modifiers=["Shift"])
    await vnc.sees("down up", [["down", 3, 700, 500, 1], ["up", 3, 700, 500]])
    await agent.ok("computer_drag", path=[[650, 200], [710, 420]], duration_ms=50)
    await vnc.sees("down up", [["down", 1, 650, 200, 0], ["up", 1, 710, 420]])
    await agent.ok("compute_computer", action="scroll", x=660, y=210, direction="down", amount=2)
    await vnc.sees("down", [["down", 5, 660, 210, 0]] * 2)
    assert (await agent.ok("computer_pointer_position"))["screen"] == {"x": 660, "y": 210}
    assert "no forward button" in (await agent.error("computer_click", x=1, y=1, button="forward"))["message"]

    await agent.ok("compute_computer", action="click", x=FIELD[0], y=FIELD[1])
    text = "".join(map(chr, range(32, 127))) + "\n\tTwo" * 20
    assert (await agent.ok("computer_type", text=text))["summary"] == f"Typed {len(text)} characters"
    await vnc.holds(text)
    assert "have arrived" in (await agent.ok("compute_computer", action="type", text=" Ñ"))["note"]
    await vnc.holds(text + " Ñ")
    await agent.ok("computer_key", keys=["Control", "Shift", "j"])
    await vnc.sees("key", [["key", "J", 5]])
    await agent.ok("computer_keyboard_down", keys=["Control"])
    await box_taken(agent.hub, box)
    await vnc.sees("key keyup", [["key", "Control_L", 0], ["keyup", "Control_L"]])


async def box_taken(hub, box, **how):
    hub.takeovers.take(box, **how)
    await box.part(Desktop).settle()


async def test_text_that_the_keys_cannot_give_is_pasted_or_refused(box, vnc, agent, monkeypatch):
    text = f"a {MANY}\nпривет 😀 b\tend"
    await agent.ok("computer_click", x=FIELD[0], y=FIELD[1])
    assert (await agent.ok("computer_type", text=text))["summary"] == f"Typed {len(text)} characters"
    await vnc.holds(text)
    await agent.ok("computer_key", keys=["F5"])  # The focus leaves the field.
    await vnc.sees("keyup", [["keyup", "F5"]])
    monkeypatch.setattr(devices, "FETCH_SECONDS", 0.2)
    assert "Only the first 2 characters" in (await agent.error("computer_type", text="ab世界"))["message"]


async def test_it_is_read_by_its_recognised_words_and_has_no_browser_or_shell(hub, box, agent):
    need("tesseract")
    assert (await agent.ok("compute_computer", action="read", query="total"))["text"].endswith(
        "nvoice total due"
    )
    waiting = asyncio.create_task(agent.ok("compute_computer", action="wait", text="payment received"))
    await agent.ok("computer_key", keys=["F2"])
    x, y = json.loads((await waiting)["text"].partition(")")[0].replace("(", "[") + "]")
    assert abs(x - 300) < 10 and abs(y - 300) < 10
    for arguments in ({"action": "open_url", "url": "http://a.test"}, {"action": "click", "label": "Pay"}):
        assert "no browser of its own" in (await agent.error("compute_computer", **arguments))["message"]
    assert "only a VNC desktop" in (await agent.error("compute_exec", command="true"))["message"]
    async with seated(hub.paths, computer="box", size=(160, 50)) as seat:
        await seat.see("Payment received")


@BOTH
async def test_a_private_takeover_is_driven_and_leaves_no_picture_or_clipboard(hub, box, vnc, agent, live):
    await live.request(rq.Take("box", private=True))
    assert (await agent.error("computer_screenshot"))["code"] == "input_busy"
    click = [PointerButton(*FIELD, down=down) for down in (True, False)]
    for action in (*click, Text("Secret "), Insert("pasted"), Chord(("F2",))):
        await live.request(rq.DesktopInput("box", action))
    await vnc.holds("Secret pasted")
    desktop = box.part(Desktop)

    async def person_sees_red():
        return decode((await desktop.picture()).image).getpixel((5, 5)) == RED

    async def copies():
        return await copying.copy(desktop, None) == "Secret pasted"

    await eventually(person_sees_red)
    await live.request(rq.DesktopInput("box", Chord(("F6",))))
    if vnc.kind == "tiger":  # x11vnc sends no clipboard in its first 15 seconds.
        await eventually(copies)
    await live.request(rq.DesktopInput("box", Chord(("F3",))))
    await eventually(lambda: is_not(person_sees_red))
    await live.request(rq.Release("box"))
    await agent.ok("computer_key", keys=["F4"])
    await vnc.sees("clipboard", [["clipboard", "" if vnc.kind == "tiger" else " "]])
    await shows(agent, GREEN)

    await hub.computers.stop(box)
    await live.request(rq.FlushJournal())
    [session] = hub.paths.recordings.glob("*/")
    frames = [event for event in read_events(session) if type(event).__name__ == "FrameRecorded"]
    pictures = [file for file in session.rglob("*") if file.is_file() and file.read_bytes()[1:4] == b"PNG"]
    assert any(frame.after for frame in frames) and any(frame.seen_by for frame in frames)
    assert {decode(file.read_bytes()).getpixel((5, 5)) for file in pictures} <= {GREEN, (0, 0, 0)}


async def is_not(condition):
    return not await condition()


async def test_the_browsers_page_shows_it_and_drives_it(hub, box, vnc):
    url, _ = await hub.viewer.link(box, for_person=True)
    async with own_browser() as browser, browser.tab(url) as tab:
        await tab.middle_of("screen")
        await tab.click("take")
        await tab.says("You have")
        await tab.click("screen")
        [(_, button, x, y, _)] = await eventually(lambda: vnc.seen("down"))
    assert button == 1 and abs(x - 400) < 3 and abs(y - 300) < 3


async def test_the_dialog_adds_one_and_its_password_is_typed_unseen(hub, tmp_path):
    with Vnc("tiger", tmp_path / "vnc", password="sesame") as vnc:
        async with seated(hub.paths, size=(80, 24)) as seat:
            await seat.press("A")
            await seat.click("○ vnc")
            await seat.see("HOST:PORT")
            await seat.press("tab", *vnc.address, "enter")
            await seat.see("Password of the VNC server")
            await seat.press(*"sesame")
            assert "sesame" not in seat.text()
            await seat.press("enter")
            await seat.see("Invoice total due")


async def test_it_follows_a_resize(box, vnc, agent):
    frame = (await agent.ok("computer_screenshot"))["frame_id"]
    assert vnc.run(need("xrandr"), "-s", "1024x768").wait() == 0
    await eventually(lambda: box.part(Desktop).size == (1024, 768))
    stale = await agent.error("computer_click", x=5, y=5, frame_id=frame)
    assert stale["code"] == "stale_frame" and "is now 1024x768" in stale["notices"][0]
    await agent.ok("compute_computer", action="click", x=1000, y=700)
    await vnc.sees("up", [["up", 1, 1000, 700]])
    assert picture_of(await agent.call("computer_screenshot")).size == (1024, 768)


@pytest.mark.parametrize("kind", ["tiger", "x11vnc"])
async def test_a_password_is_asked_for_until_right_and_once_through_a_drop(hub, agent, live, kind, tmp_path):
    async def answer(text):
        (id,) = await eventually(lambda: list(hub.state.questions))
        question = hub.state.questions[id]
        await live.request(rq.Answer(id, text))
        await eventually(lambda: id not in hub.state.questions)
        return question

    with Vnc(kind, tmp_path / "vnc", password="sesame42") as vnc:
        adding = asyncio.create_task(hub.computers.add(make_spec("box", vnc=vnc.address, prefix="")))
        assert (await answer("guess")).kind == "secret"
        assert (await answer("sesame42")).text.startswith("That password was refused.")
        box = await adding
        await shows(agent, GREEN)
        vnc.stop()
        await eventually(lambda: "keeps trying" in (box.info.cause or ""))
        assert "Connection refused" in (await agent.error("computer_screenshot"))["message"]
        await asyncio.to_thread(vnc.start)
        await eventually(lambda: box.info.desktop == "live" and box.info.cause is None)
        await agent.ok("computer_key", keys=["F2"])
        await shows(agent, RED)
        await live.request(rq.FlushJournal())
        await hub.computers.stop(box)
    assert not [
        file for file in hub.paths.state.rglob("*") if file.is_file() and b"sesame42" in file.read_bytes()
    ]


async def test_what_cannot_be_signed_in_to_is_named_and_not_kept(hub, tmp_path, sshd):
    async def refusal(address):
        with pytest.raises(JumpseatError) as raised:
            await hub.computers.add(make_spec("box", vnc=address))
        return str(raised.value)

    with Vnc("tiger", tmp_path, "-SecurityTypes", "TLSVnc,Plain") as vnc:
        assert "lacks: VeNCrypt" in await refusal(vnc.address)
    with Vnc("tiger", tmp_path, password="sesame42") as vnc:
        assert "needs an answer from a person" in await refusal(vnc.address)
    assert "is not a VNC server" in await refusal(f"127.0.0.1:{sshd.port}")
    assert "Connection refused" in await refusal(f"localhost:{free_port()}")
    assert "box" not in hub.state.computers


@pytest.mark.parametrize("spec", ["local", "ssh", "posix"], indirect=True)
async def test_another_computer_gains_and_loses_it_and_it_goes_through_that_one(
    hub, agent, spec, vnc, request
):
    box = await hub.computers.add(edited(spec, {"prefix": ""}))
    assert "has no desktop" in (await agent.error("computer_screenshot"))["message"]
    await hub.computers.edit(box, edited(box.spec, {"vnc": f"localhost:{vnc.port}"}))
    await shows(agent, GREEN)
    assert vnc.port not in [each.raddr and each.raddr.port for each in psutil.Process().net_connections()]
    if spec.kind == "ssh":
        await cut(hub, request.getfixturevalue("sshd"))
        await shows(agent, GREEN)
    await agent.ok("computer_key", keys=["F2"])
    await shows(agent, RED)

    vnc.stop()
    await hub.computers.restart(box)
    assert (await agent.ok("compute_exec", command="echo works"))["stdout"] == "works\n"
    await hub.computers.edit(box, edited(box.spec, {}, ["vnc"]))
    assert box.info.desktop == "none" and "desktop" not in box.info.capabilities
