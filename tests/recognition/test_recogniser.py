"""Which words a frame is given, and when tesseract runs."""

import asyncio
import io
import os

import psutil
import pytest
from msgspec.structs import replace
from PIL import Image

from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.page import Page, ScreenText
from jumpseat.recognition import lines, pixels
from jumpseat.recognition import recogniser as module
from jumpseat.recognition import tesseract as program
from jumpseat.recognition.recogniser import Recogniser
from support.lettering import SIZE, Tesseract, lettered, recognised
from support.waiting import eventually

LINES = ["Invoice 204 is overdue", "Total 9338 pounds", "Contact the supplier"]


@pytest.fixture
def tesseract(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SETTLE_SECONDS", 0.01)
    return Tesseract(tmp_path, monkeypatch)


@pytest.fixture
async def recogniser(tesseract):
    recogniser = Recogniser(lambda: None)
    yield recogniser
    await recogniser.close()


async def read(recogniser, frame):
    recogniser.follow(frame)
    await recogniser.caught_up()
    return await recogniser.with_words(frame)


def blackened(pen, _):
    pen.rectangle((0, 200, 400, 250), "black")


async def test_lines_are_read_in_place_and_so_is_a_light_label_on_a_dark_button(recogniser):
    def button(pen, font):
        pen.rectangle((20, 90, 170, 130), "#0055bb")
        pen.text((50, 101), "Delete forever", "white", font)

    frame = await read(recogniser, lettered(LINES[0], paint=button))
    assert recognised(frame) == [LINES[0], "Delete forever"]
    assert frame.text.recognised[1].box == pytest.approx((51, 104, 100, 11), abs=3)


async def test_changed_words_go_at_once_and_the_others_stay(recogniser):
    await read(recogniser, lettered(*LINES))
    changed = lettered(LINES[0], "Total 9388 pounds", LINES[2])
    assert recognised(await recogniser.with_words(changed)) == [LINES[0], LINES[2]]
    assert recognised(await read(recogniser, changed)) == [LINES[0], "Total 9388 pounds", LINES[2]]
    assert (await recogniser.with_words(lettered())).text is None


@pytest.mark.parametrize("box", [(70, 18, 70, 38), (200, 18, 207, 38)], ids=["caret", "block"])
async def test_a_blinking_cursor_takes_no_words_away_and_starts_no_reading(recogniser, tesseract, box):
    off, on = lettered(LINES[0]), lettered(LINES[0], paint=lambda pen, _: pen.rectangle(box, "black"))
    await read(recogniser, off)
    for frame in (on, off, on):
        assert recognised(await recogniser.with_words(frame)) == [LINES[0]]
        assert recognised(await read(recogniser, frame)) == [LINES[0]]
    assert len(tesseract.runs) == 1


async def test_of_a_page_only_what_covers_it_is_read(recogniser, tesseract):
    page = Page(area=(0, 0, *SIZE), url="about:blank", title="")
    frame = replace(lettered(*LINES), text=ScreenText(page=page))
    assert (await read(recogniser, frame), tesseract.runs) == (frame, [])
    page = replace(page, covered=((-50, 80, 9000, 60),))
    frame = await read(recogniser, replace(frame, text=ScreenText(page=page)))
    assert (recognised(frame), frame.text.page) == ([LINES[1]], page)


async def test_an_outdated_reading_is_ended_and_desktops_take_turns_at_low_priority(recogniser, tesseract):
    tesseract.stalled.touch()
    recogniser.follow(lettered(LINES[0]))
    [first] = await eventually(lambda: tesseract.runs)
    await eventually(lambda: psutil.Process(first).nice() > os.nice(0))
    assert psutil.Process(first).environ()["OMP_THREAD_LIMIT"] == "1"

    other = Recogniser(lambda: None)
    others = asyncio.ensure_future(read(other, lettered(LINES[2])))
    newer = asyncio.ensure_future(read(recogniser, lettered(LINES[1], paint=blackened)))
    await eventually(lambda: not psutil.pid_exists(first) and len(tesseract.runs) == 2)
    tesseract.stalled.unlink()
    assert (recognised(await newer), recognised(await others)) == ([LINES[1]], [LINES[2]])


async def test_a_reading_that_takes_too_long_is_ended_and_not_tried_again(recogniser, tesseract, monkeypatch):
    monkeypatch.setattr(program, "TIMEOUT_SECONDS", 1)
    tesseract.stalled.touch()
    for _ in range(2):
        assert (await read(recogniser, lettered(*LINES))).text is None
    assert [psutil.pid_exists(pid) for pid in tesseract.runs] == [False]


async def test_blank_damaged_and_huge_pictures_never_reach_tesseract(recogniser, tesseract):
    huge = io.BytesIO()
    Image.new("1", (6000, 6000)).save(huge, "PNG")
    for image in (lettered().image, b"/etc/hostname\n", lettered(*LINES).image[:900], huge.getvalue()):
        assert (await read(recogniser, Frame(*SIZE, image))).text is None
    assert tesseract.runs == []


async def test_without_tesseract_a_frame_stays_as_it_is(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    frame = lettered(*LINES)
    assert await read(Recogniser(lambda: None), frame) is frame


def test_a_row_of_the_table_with_an_absurd_number_costs_only_itself():
    rows = (f"5\t1\t1\t1\t1\t1\t{left}\t0\t30\t12\t90\tTotal" for left in ("9" * 400, "7"))
    found = lines.stretches("\n".join(rows), pixels.Prepared(b"", 0, 0, 1.0))
    assert [words.box for words in found] == [(7, 0, 30, 12)]


async def test_a_reading_that_is_cancelled_again_while_it_ends_leaves_nothing_open(tesseract, monkeypatch):
    loop, transports = asyncio.get_running_loop(), []
    start = loop.subprocess_exec

    async def noting(*arguments, **options):
        transport, protocol = await start(*arguments, **options)
        transports.append(transport)
        return transport, protocol

    monkeypatch.setattr(loop, "subprocess_exec", noting)
    tesseract.stalled.touch()
    reading = asyncio.create_task(program.run(program.find(), b""))
    await eventually(lambda: transports)
    while reading.cancel():
        await asyncio.sleep(0)
    assert transports[0].is_closing()
    await eventually(lambda: transports[0].get_returncode() is not None)
