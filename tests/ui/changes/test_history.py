"""Which change wrote a line."""

from hypothesis import given
from hypothesis import strategies as st

from jumpseat.changes.report import report
from jumpseat.journal.files.store import Version
from jumpseat.ui.changes.history import Change, writers

steps = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), st.integers(0, 3)), max_size=4)


@given(st.lists(steps, max_size=6))
def test_each_line_is_traced_to_the_change_that_wrote_it(rounds):
    lines, changes = [f"old {number}" for number in range(30)], []
    for call, edits in enumerate(rounds):
        before = Version("file", 0, "".join(f"{line}\n" for line in lines))
        for edit, (at, removed, added) in enumerate(edits):
            lines[at : at + removed] = [f"{call} {edit} {number}" for number in range(added)]
        after = Version("file", 0, "".join(f"{line}\n" for line in lines))
        changes += [Change(str(call), file) for file in report({"/f": (before, after)}, str.encode).files]
    found = [change.event if change else "old" for change in writers(lines, changes)]
    assert found == [line.split()[0] for line in lines]
