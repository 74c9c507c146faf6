"""Served names, and Jumpseat's own text under a prefix."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.prefix import Prefix

NAMES = ["compute_exec", "computer_exec", "computer_pointer_move"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use compute_exec.", "Use d_compute_exec."),
        ("`computer_*` and computer_pointer_*", "`d_computer_*` and d_computer_pointer_*"),
        ("compute_execute my_compute_exec other_* compute_exec-2", None),
        ("compute_exec/computer_exec", "d_compute_exec/d_computer_exec"),
    ],
)
def test_only_whole_names_and_families_are_rewritten(text, expected):
    assert Prefix("d_").rewrite(text, NAMES) == (expected or text)


@given(
    st.from_regex(r"[A-Za-z0-9_-]{0,16}", fullmatch=True),
    st.lists(st.sampled_from([*NAMES, "computer_*", " ", ".", "-", "x"])).map("".join),
)
def test_nothing_is_rewritten_twice(text, words):
    prefix = Prefix(text)
    once = prefix.rewrite(words, NAMES)
    assert prefix.rewrite(once, NAMES) == once
    assert prefix.own(prefix.serve("compute_exec")) == "compute_exec"
