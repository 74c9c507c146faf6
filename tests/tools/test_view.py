"""Images from files: `compute_view` for the agent, `computer_attach_file` for the person."""

import base64
import hashlib
import io
import random

import pytest
from PIL import ExifTags, Image

from jumpseat.core.clients import OTHER


def picture(format, size=(40, 30), mode="RGB"):
    data = io.BytesIO()
    Image.new(mode, size).save(data, format)
    return data.getvalue()


async def test_the_type_comes_from_the_bytes(agent, box):
    for format in ("png", "jpeg", "gif", "webp"):
        data = picture(format)
        await (await box.target()).write("d/shot.txt", data)
        result = await agent.call("compute_view", path="d/shot.txt")
        assert result.content == [
            {"type": "text", "text": f"shot.txt (image/{format}, {len(data)} bytes)"},
            {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": f"image/{format}"},
        ]
        assert result.structured is None


async def test_what_a_model_could_not_take_is_refused(agent, local):
    for data, code, words in [
        (b"<svg/>", "invalid_argument", "not a PNG"),
        (picture("png", (500, 500))[:200], "invalid_argument", "damaged"),
        (picture("png", (8001, 1)), "limit_exceeded", "8001x1 pixels"),
        (picture("png", (7000, 7000), "1"), "limit_exceeded", "7000x7000 pixels"),
        (picture("png") + bytes(5 * 1024 * 1024), "limit_exceeded", "5 MiB"),
    ]:
        await (await local.target()).write("a.png", data)
        error = await agent.error("compute_view", path="a.png")
        assert (error["code"], words in error["message"]) == (code, True), error


async def test_an_attachment_is_kept_for_the_person(hub, agent, box, live):
    data = picture("png") + bytes(6 * 1024 * 1024)
    await (await box.target()).write("a.bin", data)
    result = await agent.ok("box_computer_attach_file", path="a.bin", filename="chart.png")
    assert result == {
        "success": True,
        "media_id": result["media_id"],
        "content_type": "image/png",
        "filename": "chart.png",
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
    }
    detail = await live.call(next(reversed(hub.state.log)))
    assert await live.blob(detail.pictures["attachment"]) == data


def noise(format, size):
    data = io.BytesIO()
    Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3)).save(data, format)
    return data.getvalue()


def turned_photo():
    data, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (4000, 3000)).save(data, "JPEG", exif=exif)
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "size", "words"),
    [
        (lambda: picture("png", (1280, 5200)), (492, 2000), "scaled from 1280x5200 to 492x2000"),
        (lambda: picture("gif", (2400, 10), "P"), (2000, 8), "scaled from 2400x10 to 2000x8"),
        (lambda: noise("png", (1200, 1200)), (1200, 1200), "sent as JPEG"),
        (lambda: noise("jpeg", (2001, 2001)), (2000, 2000), "sent as JPEG"),
        (turned_photo, (1500, 2000), "scaled from 3000x4000"),
    ],
    ids=["tall", "palette", "heavy", "largest", "turned"],
)
async def test_a_model_gets_a_picture_that_its_api_takes_and_a_script_the_bytes(
    agent, local, make, size, words
):
    await (await local.target()).write("picture", data := make())
    _, exact = (await agent.call("compute_view", path="picture")).content
    assert base64.b64decode(exact["data"]) == data
    agent.actor.client = OTHER
    caption, block = (await agent.call("compute_view", path="picture")).content
    sent = Image.open(io.BytesIO(base64.b64decode(block["data"])))
    assert (sent.size, sent.get_format_mimetype()) == (size, block["mimeType"])
    assert len(block["data"]) <= 5 * 1024 * 1024 and words in caption["text"]
