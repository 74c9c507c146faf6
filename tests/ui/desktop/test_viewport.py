from hypothesis import given
from hypothesis import strategies as st

from jumpseat.ui.desktop.viewport import Viewport

viewports = st.builds(
    lambda picture, cells, cell, steps, across, down: (
        Viewport(picture, cells, cell).zoomed_by(steps).panned(across, down)
    ),
    st.tuples(st.integers(1, 4000), st.integers(1, 4000)),
    st.tuples(st.integers(1, 250), st.integers(1, 70)),
    st.sampled_from([(1, 2), (9, 19), (16, 34)]),
    st.integers(0, 12),
    st.floats(-3, 3),
    st.floats(-3, 3),
)


@given(viewports, st.floats(0, 0.999), st.floats(0, 0.999))
def test_the_point_under_the_mouse_is_drawn_under_the_mouse(viewport, across, down):
    region, (left, top, width, height) = viewport.region, viewport.box
    assert min(left, top, region.x, region.y) >= 0
    assert left + width <= viewport.picture[0] and top + height <= viewport.picture[1]
    assert region.right <= viewport.cells[0] and region.bottom <= viewport.cells[1]
    x, y = viewport.pixel_of(
        viewport.point_at(region.x + across * region.width, region.y + down * region.height)
    )
    assert abs(x / viewport.pixels[0] - across) <= 0.501 / width
    assert abs(y / viewport.pixels[1] - down) <= 0.501 / height


def test_a_fitted_picture_is_whole_centred_and_in_proportion():
    viewport = Viewport((1280, 800), (80, 45), (1, 2))
    assert (viewport.region, viewport.box) == ((0, 10, 80, 25), (0, 0, 1280, 800))


def test_zoom_ends_at_one_pixel_for_each_half_block_and_keeps_the_point_it_is_around():
    viewport = Viewport((1280, 800), (80, 25), (1, 2)).zoomed_by(20, around=(320, 400))
    assert viewport.box[2:] == (80, 50)
    assert viewport.point_at(20, 12.5) == (320, 400)
    assert not viewport.zoomed_by(-20).zoomed
