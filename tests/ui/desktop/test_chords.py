import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.protocol.desktop import Chord, Text
from jumpseat.ui.desktop.chords import read_key

CHORDS = {
    b"\r": "Enter",
    b"\t": "Tab",
    b"\x1b": "Escape",
    b"\x7f": "Backspace",
    b"\x08": "Backspace",
    b"\x0c": "Control l",
    b"\x1bd": "Alt d",
    b"\x1bD": "Alt Shift d",
    b"\x1b\x14": "Control Alt t",
    b"\x1b[Z": "Shift Tab",
    b"\x1bOA": "ArrowUp",
    b"\x1b[1;6D": "Control Shift ArrowLeft",
    b"\x1b[3~": "Delete",
    b"\x1b[4~": "End",
    b"\x1bOQ": "F2",
    b"\x1b[15;5~": "Control F5",
    b"\x1b[24~": "F12",
    b"\x1b[116;6u": "Control Shift t",
    b"\x1b[97;133u": "Control a",
    b"\x1b[1092::97;5u": "Control a",
    b"\x1b[1092;5u": "Control a",
    b"\x1b[1077:1045:116;6u": "Control Shift t",
    b"\x1b[27;5;1084~": "Control v",
    b"\x1b[97::113;5u": "Control a",
    b"\x1b[27u": "Escape",
    b"\x1b[57414u": "Enter",
    b"\x1b[27;5;9~": "Control Tab",
}


@pytest.mark.parametrize("key", CHORDS)
def test_a_key_is_read_as_its_chord(key):
    assert read_key(key) == Chord(tuple(CHORDS[key].split()))


@pytest.mark.parametrize("text", ["a", "A", " ", "É", "测"])
def test_a_character_is_text(text):
    assert read_key(text.encode()) == Text(text)


@pytest.mark.parametrize("key", [b"\xff", b"\x1b[99~", b"\x1b[57441u", b"\x1b[99999999u", b"\x1b[55296u"])
def test_a_key_without_a_name_is_left_out(key):
    assert read_key(key) is None


@given(st.from_regex(rb"\x1b[\[O][0-9;:]{0,12}[A-Z~u]|\x1b?[\x00-\xff]", fullmatch=True))
def test_whatever_is_read_can_be_sent(key):
    action = read_key(key)
    assert action is None or all(name.encode() for name in getattr(action, "keys", None) or [action.text])
