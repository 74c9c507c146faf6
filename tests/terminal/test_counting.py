"""Counting rows agrees with the width of every character."""

from jumpseat.terminal.cells import EMOJI_STYLE, JOINER, MARK, shape
from jumpseat.terminal.counting import count_rows


def test_each_block_of_unicode_is_counted_at_its_width():
    codes = [*range(0x80, 0xD800, 3), *range(0xE000, 0x20100, 3)]
    text = "".join(map(chr, codes)).replace(JOINER, "").replace(EMOJI_STYLE, "")
    for start in range(0, len(text), 200):
        block = text[start : start + 200]
        cells = shape(block).replace(MARK, "")
        assert count_rows(block + "\r\n", max(len(cells), 2), None) == 1
        assert len(cells) < 3 or count_rows(block + "\r\n", len(cells) - 1, None) == 2
