"""Images from files: `compute_view` for the agent, `computer_attach_file` for the person."""

import base64
import hashlib
import io

from PIL import Image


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
