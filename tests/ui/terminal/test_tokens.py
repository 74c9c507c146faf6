import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.terminal.keys import Mouse
from jumpseat.ui.terminal.tokens import MAX_PASTE_BYTES, Focus, Key, Paste, Reply, Splitter

KEYS = [b"a", b"\x03", "é".encode(), "😀".encode(), b"\x1bb", b"\x1b\r", b"\x1b\x7f", "\x1bé".encode()]
KEYS += [b"\x1b[A", b"\x1b[1;5C", b"\x1bOP", b"\x1b[24~", b"\x1b[97;6u", b"\xff"]
REPLIES = [b"\x1b[?62;4c", b"\x1b[?2026;2$y", b"\x1b[48;24;80;480;800t", b"\x1b_Gi=31;OK\x1b\\"]
PIECES = [
    *((key, Key(key)) for key in KEYS),
    *((reply, Reply(reply)) for reply in REPLIES),
    (b"\x1b[<0;3;4M", Mouse(0, 2, 3)),
    (b"\x1b[<2;-5;400m", Mouse(2, -6, 399, released=True)),
    (b"\x1b[M#!\xff", Mouse(0, 0, 222, released=True)),
    (b"\x1b[I", Focus(True)),
    (b"\x1b[200~a\x1d\x1b[201\x1b[A\x1b[201~", Paste(b"a\x1d\x1b[201\x1b[A")),
]


def split(data, size):
    splitter = Splitter()
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    return [token for piece in pieces for token in splitter.feed(piece)] + splitter.flush()


@given(st.lists(st.sampled_from(PIECES)), st.integers(1, 40))
def test_tokens_do_not_depend_on_how_reads_cut_them(pieces, size):
    assert split(b"".join(data for data, _ in pieces), size) == [token for _, token in pieces]


@given(st.lists(st.sampled_from(list(b"\x1b\x1b[O1;~_G\xe2\x82\xf0\xff\x00a"))).map(bytes), st.integers(1, 9))
def test_no_byte_of_broken_input_is_lost(data, size):
    assert b"".join(token.data for token in split(data, size) if not isinstance(token, Focus)) == b"".join(
        token.data for token in split(data, 999) if not isinstance(token, Focus)
    )
    assert sum(3 if isinstance(token, Focus) else len(token.data) for token in split(data, size)) == len(data)


@pytest.mark.parametrize("key", [b"\x1b", b"\x1b[", b"\x1bO", b"\x1b_", b"\xc3"])
def test_what_might_go_on_is_a_key_once_nothing_follows(key):
    splitter = Splitter()
    assert (splitter.feed(key), splitter.flush()) == ([], [Key(key)])


def test_a_paste_that_is_too_large_is_dropped_whole_and_keys_go_on():
    def pasted(size):
        return split(b"\x1b[200~" + b"x" * size + b"\x1b[201~q", 65536)

    assert pasted(MAX_PASTE_BYTES) == [Paste(b"x" * MAX_PASTE_BYTES), Key(b"q")]
    assert pasted(MAX_PASTE_BYTES + 1) == [Paste(None), Key(b"q")]


def test_a_sequence_that_never_ends_is_not_kept():
    splitter = Splitter()
    splitter.feed(b"\x1b[" + b"1" * 5000)
    assert splitter.pending == b""
