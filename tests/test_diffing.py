"""Comparing and merging texts."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from jumpseat import diffing
from support.parts import need

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d\r\n", "e"]), max_size=12).map("".join)


def diff(before, after):
    lines = diffing.lines_of(before)
    return "".join(diffing.hunks(lines, diffing.edits(lines, diffing.lines_of(after))))


def numbered(count, **changed):
    return "".join(changed.get(f"n{number}", f"line {number}\n") for number in range(count))


@given(texts, texts)
def test_the_edits_turn_one_text_into_the_other(before, after):
    lines = diffing.lines_of(before)
    for start, end, new in reversed(list(diffing.edits(lines, diffing.lines_of(after)))):
        lines[start:end] = new
    assert "".join(lines) == after


def test_edits_far_apart_in_a_long_file_stay_small_and_patch_takes_them(tmp_path):
    before, after = numbered(20_000), numbered(20_000, n3="x\n", n9000="", n19999="line 19999\nend")
    patch = diff(before, after)
    assert [line for line in patch.split("\n") if line[:1] in ("+", "-")] == [
        "-line 3",
        "+x",
        "-line 9000",
        "+end",
    ]
    (tmp_path / "f").write_text(before)
    subprocess.run(
        [need("git"), "apply"], input=f"--- a/f\n+++ b/f\n{patch}".encode(), cwd=tmp_path, check=True
    )
    assert (tmp_path / "f").read_text() == after


@given(texts, texts)
def test_a_merge_with_one_side_unchanged_or_both_alike_is_the_other_side(base, other):
    assert diffing.merge(base, base, other) == diffing.merge(base, other, base) == other
    assert diffing.merge(base, other, other) == other


def test_edits_of_different_lines_merge_and_those_of_the_same_line_do_not():
    base = numbered(4)
    assert diffing.merge(base, numbered(4, n1="x\n"), numbered(4, n2="")) == "line 0\nx\nline 3\n"
    assert diffing.merge(base, numbered(4, n1="x\n"), numbered(4, n1="y\n")) is None
    assert diffing.merge(base, base + "x\n", base + "y\n") is None
    assert diffing.merge(base, numbered(4, n1="line 1\nx\n"), numbered(4, n1="", n2="")) is None
    assert diffing.merge(base, base + "more\n", base.removesuffix("\n")) is None
