"""Viewers get what changed since they last looked."""

from jumpseat.terminal.viewer import Viewer
from support.screens import fed


def changed(viewer):
    return {y: row.text for y, row in viewer.update().changed.items()}


def test_each_viewer_gets_the_rows_that_changed_for_it():
    emulator = fed("one\r\n", rows=3)
    eager, late = Viewer(emulator), Viewer(emulator)
    assert changed(eager) == changed(late) == {0: "one", 1: "", 2: ""}
    emulator.feed("two\r\n")
    assert changed(eager) == {1: "two"}
    emulator.feed("three")
    assert changed(eager) == {2: "three"}
    assert changed(late) == {1: "two", 2: "three"}
    assert eager.update() is None


def test_a_change_outside_the_rows_is_an_update_and_a_redraw_of_the_same_is_none():
    viewer = Viewer(fed("same"))
    viewer.update()
    for text in ("\x1b[3;3H", "\x1b[?25l", "\x1b[?2004h", "\x1b]0;title\x07"):
        viewer.emulator.feed(text)
        assert changed(viewer) == {}
    viewer.emulator.feed("\x1b7\x1b[Hsame\x1b8")
    assert viewer.update() is None


def test_a_resize_sends_every_row_and_another_emulator_sends_what_differs():
    viewer = Viewer(fed("a\r\nb"))
    viewer.update()
    viewer.emulator.resize(10, 2)
    assert changed(viewer) == {0: "a", 1: "b"}
    viewer.emulator = fed("a\r\nc", 10, 2)
    assert changed(viewer) == {1: "c"}
