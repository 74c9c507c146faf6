"""VNC servers that speak older versions, other encodings, or nonsense."""

import asyncio
import os
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.desktop.vnc import screen
from jumpseat.desktop.vnc.display import VncDisplay
from jumpseat.desktop.vnc.signing_in import sign_in
from jumpseat.desktop.vnc.wire import Wire
from jumpseat.errors import JumpseatError
from jumpseat.providers.flags import make_spec
from jumpseat.targets.inbox import Inbox

RAW, COPY, ZLIB, TIGHT, NEW_SIZE, CURSOR = 0, 1, 6, 7, -223, -239
BLUE = b"\xff\0\0\0"


class Script(Inbox):
    """A stream on which a server says what it is given."""

    def __init__(self, said, *, ends=True):
        super().__init__()
        self.heard = b""
        self.feed(said)
        if ends:
            self.end()

    async def write(self, data):
        self.heard += data

    close = Inbox.end


def greeting(width=4, height=2, name=b"desk"):
    return struct.pack(">HH16xI", width, height, len(name)) + name


def update(*rectangles):
    return struct.pack(">BxH", 0, len(rectangles)) + b"".join(rectangles)


def rectangle(encoding, data=b"", place=(0, 0, 4, 2)):
    return struct.pack(">4Hi", *place, encoding) + data


def deflated(data):
    packer = zlib.compressobj()
    packed = packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
    return struct.pack(">I", len(packed)) + packed


async def failure_of(said, **options):
    display = VncDisplay(Wire(Script(said, **options)), set())
    try:
        await display.open(lambda: None)
        await display.ended.wait()
        raise display.screen.failure
    except JumpseatError as error:
        return error.message
    finally:
        await display.close()


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        (b"RFB 003.003\n\0\0\0\1", b"RFB 003.003\n"),
        (b"RFB 003.007\n\2\x10\1", b"RFB 003.007\n\1"),
        (b"RFB 003.889\n\2\x1e\1\0\0\0\0", b"RFB 003.008\n\1"),
    ],
)
async def test_each_version_signs_in(said, answer):
    stream = Script(said)
    await sign_in(Wire(stream), None)
    await asyncio.sleep(0)
    assert stream.heard == answer and not len(stream)


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (b"RFB 003.889\n\2\x1e\x21", "lacks: an Apple account."),
        (b"RFB 005.000\n\2\x0d\xf0", "RSA-AES (RealVNC), type 240"),
        (b"RFB 003.008\n\0\0\0\0\x0fToo many\x1b[2J\n..", "refuses the connection: Too many"),
        (b"RFB 003.008\n\0\xff\xff\xff\xff" + b"x" * 5000, "refuses the connection: xxx"),
        (b"HTTP/1.1 400 Bad", "not a VNC server"),
    ],
)
async def test_a_refusal_is_named_in_plain_text(said, words):
    with pytest.raises(JumpseatError) as raised:
        await sign_in(Wire(Script(said)), "x")
    assert words in str(raised.value) and str(raised.value).isprintable() and len(str(raised.value)) < 400


async def test_raw_zlib_and_copied_pixels_are_drawn_and_a_latin_1_clipboard_is_read():
    red_then_blue = rectangle(RAW, b"\0\0\xff\0" * 2 + BLUE * 2, (0, 0, 4, 1))
    green = rectangle(ZLIB, deflated(b"\0\xff\0\0" * 4), (0, 1, 4, 1))
    copied = rectangle(COPY, struct.pack(">HH", 0, 0), (3, 1, 1, 1))
    stream = Script(
        greeting() + b"\2\3\0\0\0\0\0\0\4caf\xe9" + update(red_then_blue, green, copied), ends=False
    )
    display = VncDisplay(Wire(stream), set())
    await display.open(lambda: None)
    pixels = (await display.screen.freeze()).image().tobytes()
    assert await display.clipboard.copied() == "café"
    await display.close()
    assert pixels.hex() == "ff0000" * 2 + "0000ff" * 2 + "00ff00" * 3 + "ff0000"


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (greeting(65535, 65535), "the limit is 8192"),
        (greeting(0, 0), "has a screen of 0x0"),
        (struct.pack(">HH16xI", 4, 2, 2**32 - 1), "name that is too long"),
        (greeting() + update(rectangle(NEW_SIZE, place=(0, 0, 8000, 8000))), "40 million"),
        (greeting() + update(rectangle(RAW, place=(3, 0, 2, 1))), "outside its screen"),
        (greeting() + update(rectangle(COPY, b"\xff\xff\0\0")), "outside its screen"),
        (greeting() + update(rectangle(ZLIB, b"\xff" * 4)), "more data than"),
        (greeting() + update(rectangle(ZLIB, deflated(bytes(500_000)))), "cannot be unpacked"),
        (greeting() + update(rectangle(TIGHT, b"\x90")), "JPEG"),
        (greeting() + update(rectangle(16)), "encoding 16"),
        (greeting() + update(rectangle(CURSOR, place=(0, 0, 9000, 9000))), "outside its screen"),
        (
            greeting(1024, 1024) + update(*[rectangle(TIGHT, b"\x80abc", (0, 0, 1024, 1024))] * 99),
            "over and over",
        ),
        (greeting() + b"\x63", "type 99"),
        (greeting() + b"\3\0\0\0\x7f\xff\xff\xff" + bytes(3_000_000), "closed the connection"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_nonsense_ends_the_connection_with_its_cause(said, words):
    assert words in await failure_of(said)


async def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(screen, "SILENCE_SECONDS", 0.05)
    assert "stopped answering" in await failure_of(greeting(), ends=False)
    assert "stopped answering" in await failure_of(b"", ends=False)


_places = st.tuples(*[st.integers(0, 5)] * 4)
_data = st.binary(max_size=40) | st.binary(max_size=60).map(deflated)
_rectangles = st.builds(rectangle, st.sampled_from(screen.ENCODINGS), _data, _places)
_cut_texts = st.builds(
    lambda action, data: struct.pack(">B3xiI", 3, -4 - len(data), 1 << action | 1) + data,
    st.integers(23, 29),
    st.binary(max_size=9) | st.binary(max_size=9).map(zlib.compress),
)
_messages = (
    st.lists(_rectangles, max_size=4).map(lambda each: update(*each)) | _cut_texts | st.binary(max_size=9)
)


@settings(max_examples=int(os.environ.get("JUMPSEAT_FUZZ_EXAMPLES", 200)))
@given(st.lists(_messages, max_size=5))
def test_any_messages_end_in_a_named_fault(messages):
    said = greeting(8, 8) + update(rectangle(RAW, BLUE * 64, (0, 0, 8, 8))) + b"".join(messages)
    assert asyncio.run(failure_of(said)).startswith("The VNC server ")


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ({"vnc": "vm.test:5900"}, "this machine"),
        ({"vnc": "[2001:db8::1]:5900", "local": True}, "this machine"),
        ({"vnc": "10.0.0.7::5901", "ssh": "jump"}, "the ssh host"),
        ({"vnc": "127.0.0.2:5900"}, None),
        ({"vnc": "[::1]:5900", "pod": "a"}, None),
        ({"vnc": "localhost:5900", "ssh": "vm"}, None),
    ],
)
def test_beyond_loopback_it_warns_that_it_is_not_encrypted(flags, start):
    warnings = make_spec("box", **flags).warnings({})
    assert [f"VNC from {start} to" in each and "not encrypted" in each for each in warnings] == [True] * bool(
        start
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"vnc": "vm:1"}, "Give the port 5901"),
        ({"vnc": "vm"}, "Write HOST:PORT"),
        ({"vnc": "vnc://vm:5900"}, "Write HOST:PORT"),
        ({"vnc": "vm:99999"}, "Write HOST:PORT"),
        ({"vnc": "a..b:5900"}, "Write HOST:PORT"),
        ({"vnc": "vm:5900", "sandbox": True}, "one kind"),
        ({"vnc": "vm:5900", "track": ["/a"]}, "no files to track"),
        ({"vnc": "vm:5900", "driver": "x"}, "no --driver"),
    ],
)
def test_a_bad_definition_is_refused(flags, words):
    with pytest.raises(JumpseatError, match=words):
        make_spec("box", **flags).check()
