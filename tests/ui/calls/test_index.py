"""The log's index always equals a fresh reading of the log."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Message
from jumpseat.protocol.state import State
from jumpseat.ui.calls.index import LogIndex

FILTERS = {
    "": lambda entry: True,
    "ed": lambda entry: entry.tool == "edit" or entry.outcome == "error",  # as in "failed"
    "edit": lambda entry: entry.tool == "edit",
    "EDIT running": lambda entry: entry.tool == "edit" and entry.outcome == "running",
    "failed": lambda entry: entry.outcome == "error",
    "!edit": lambda entry: entry.tool != "edit",
}
steps = st.one_of(
    st.tuples(st.just("start"), st.sampled_from("ab"), st.sampled_from(["edit", "grep"])),
    st.tuples(st.just("finish"), st.integers(0, 5), st.sampled_from(["ok", "error"])),
    st.tuples(st.just("narrow"), st.sampled_from([None, "a"]), st.sampled_from(list(FILTERS))),
    st.tuples(st.just("say"), st.sampled_from("ab"), st.integers(0, 9)),
    st.tuples(st.just("read"), st.none(), st.none()),
)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("jumpseat.protocol.state.MAX_LOG", 6)
    monkeypatch.setattr("jumpseat.protocol.state.LOG_SLACK", 2)
    monkeypatch.setattr("jumpseat.ui.calls.index.ENTRIES_PER_STEP", 2)


@settings(max_examples=150)
@given(st.lists(steps, min_size=20, max_size=60))
def test_it_follows_additions_changes_trimming_and_filters(steps):
    state, index = State(), LogIndex()
    index.replace(state.log)
    for seq, (step, first, second) in enumerate(steps):
        event = None
        if step == "start":
            event = ev.CallStarted(f"c{seq}", first, second, "", "x", "agent", "", time=seq)
        elif step == "finish" and first < len(state.in_flight):
            event = ev.CallFinished(list(state.in_flight)[first], second, 1, time=seq)
        elif step == "say":
            late = Message("text", "", id=f"m{seq}", actor="x", computer=first, time=seq - second + 0.5)
            event = ev.Said(late, time=seq)
        elif step == "narrow":
            index.narrow(first, second)
        elif step == "read":
            index.step()
        if event:
            index.update(state.log, state.apply(event))
    while not index.complete:
        index.step()
    wanted = [
        e.id for e in state.log.values() if FILTERS[index.text](e) and index.computer in (None, e.computer)
    ]
    assert index.ids == wanted
    assert [index.position(id) for id in wanted] == list(range(len(wanted)))


def test_the_same_log_is_not_read_again():
    state, index = State(), LogIndex()
    state.apply(ev.Bookmarked("here"))
    index.replace(state.log)
    listed = index.ids
    index.replace(state.log)
    assert index.ids is listed
