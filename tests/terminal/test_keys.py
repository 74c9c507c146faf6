import pytest

from jumpseat.protocol.screen import Modes
from jumpseat.terminal.keys import Mouse, encode_focus, encode_key, encode_mouse, encode_paste

APPLICATION = Modes(application_cursor=True, application_keypad=True)


@pytest.mark.parametrize(
    ("key", "normal", "application"),
    [
        (b"\x1b[A", b"\x1b[A", b"\x1bOA"),
        (b"\x1bOD", b"\x1b[D", b"\x1bOD"),
        (b"\x1b[1~", b"\x1b[H", b"\x1bOH"),
        (b"\x1b[8~", b"\x1b[F", b"\x1bOF"),
        (b"\x1b[1;5C", b"\x1b[1;5C", b"\x1b[1;5C"),
        (b"\x1bOu", b"5", b"\x1bOu"),
        (b"\x1bOM", b"\r", b"\x1bOM"),
        (b"\x1bOk", b"+", b"\x1bOk"),
        (b"\x1b[12~", b"\x1bOQ", b"\x1bOQ"),
        (b"\x1bb", b"\x1bb", b"\x1bb"),
        (b"\xff", b"\xff", b"\xff"),
    ],
)
def test_keys_follow_the_programs_modes(key, normal, application):
    assert (encode_key(key, Modes()), encode_key(key, APPLICATION)) == (normal, application)


def test_a_paste_is_bracketed_and_focus_is_reported_only_on_request():
    assert encode_paste(b"a\r", Modes()) == b"a\r"
    assert encode_paste(b"a\r", Modes(bracketed_paste=True)) == b"\x1b[200~a\r\x1b[201~"
    assert encode_focus(True, Modes()) == b""
    assert encode_focus(False, Modes(focus_events=True)) == b"\x1b[O"


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("off", ""),
        ("press", "press"),
        ("click", "press release wheel"),
        ("drag", "press release wheel drag"),
        ("motion", "press release wheel drag hover"),
    ],
)
def test_a_program_gets_the_kinds_of_mouse_report_it_asked_for(mode, wanted):
    kinds = {
        "press": Mouse(0, 1, 1),
        "release": Mouse(0, 1, 1, released=True),
        "wheel": Mouse(64, 1, 1),
        "drag": Mouse(32, 1, 1),
        "hover": Mouse(35, 1, 1),
    }
    assert [kind for kind, mouse in kinds.items() if encode_mouse(mouse, Modes(mouse=mode))] == wanted.split()


@pytest.mark.parametrize(
    ("encoding", "mouse", "report"),
    [
        ("sgr", Mouse(18, 299.5, 4.5, released=True), b"\x1b[<18;300;5m"),
        ("x10", Mouse(2, 0.5, 100.5), b'\x1b[M"!\x85'),
        ("x10", Mouse(18, 0.5, 0.5, released=True), b"\x1b[M3!!"),
        ("x10", Mouse(0, 223.5, 0.5), b""),
        ("utf8", Mouse(0, 223.5, 0.5), b"\x1b[M \xc4\x80!"),
    ],
)
def test_mouse_encodings(encoding, mouse, report):
    assert encode_mouse(mouse, Modes(mouse="click", mouse_encoding=encoding)) == report
