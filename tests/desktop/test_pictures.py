"""Shots, their encoding, and points in frames."""

import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.core.actors import Actor
from jumpseat.desktop import frames
from jumpseat.desktop.shot import BAND_ROWS, Band, Shot
from jumpseat.errors import JumpseatError
from support.desktop import decode


def shot_of(width, height, fill):
    rows = [min(BAND_ROWS, height - top) for top in range(0, height, BAND_ROWS)]
    return Shot((width, height), [Band(width, fill(width * count * 4)) for count in rows])


@pytest.mark.parametrize("size", [(1, 1), (200, 32), (333, 201), (1280, 70)])
def test_a_png_joined_from_bands_holds_the_exact_pixels(size):
    shot = shot_of(*size, random.Random(1).randbytes)
    assert decode(shot.png()).tobytes() == shot.image().tobytes()


def test_the_joined_data_has_a_valid_checksum():
    png = shot_of(333, 201, random.Random(2).randbytes).png()
    assert len(zlib.decompress(png[png.index(b"IDAT") + 4 : -16])) == (333 * 3 + 1) * 201


def test_viewers_get_a_jpeg_only_of_photographs():
    assert shot_of(400, 300, bytes).compact().startswith(b"\x89PNG")
    assert shot_of(400, 300, random.Random(3).randbytes).compact().startswith(b"\xff\xd8")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.integers(16, 1400), st.floats(0, 1000), st.floats(0, 1000), st.integers(0, 998), st.integers(0, 998)
)
def test_a_point_of_any_crop_of_any_scale_is_inside_what_the_frame_shows(max_width, x, y, left, top):
    store, actor = frames.AgentFrames(), Actor("agent")
    whole = store.add(actor, Shot((1280, 800), []), max_width)
    crop = store.crop(actor, whole, whole.region([left, top, 1000, 1000], 1000), max_width)
    across, down = crop.to_screen(x, y, 1000)
    assert abs(across - 1.28 * (left + (1000 - left) * x / 1000)) <= 2 and across < 1280
    assert abs(down - 0.8 * (top + (1000 - top) * y / 1000)) <= 2 and down < 800
    pixel = crop.from_screen(across, down)
    assert crop.from_screen(*crop.to_screen(*pixel, None)) == pytest.approx(pixel, abs=1)


def test_old_frames_go_but_a_quiet_actors_latest_stays():
    store, busy, quiet = frames.AgentFrames(), Actor("busy"), Actor("quiet")
    kept = store.add(quiet, Shot((1280, 800), []))
    taken = [store.add(busy, Shot((1280, 800), [])) for _ in range(frames.MAX_FRAMES + 1)]
    assert store.crop(quiet, store.get(quiet, None), (0, 0, 9, 9)).parent == kept.id
    with pytest.raises(JumpseatError, match="no frame"):
        store.get(busy, taken[0].id)
    with pytest.raises(JumpseatError, match="too old to crop"):
        store.crop(busy, store.get(busy, taken[100].id), (0, 0, 9, 9))
