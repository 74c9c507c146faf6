"""A session can be removed while something else is reading it. Each test forces one order of events."""

import os

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.journal import indexer, layout, player, reader, sessions
from jumpseat.journal.recording import Recording
from support.recordings import version_1


@pytest.fixture
def old(tmp_path):
    return version_1(tmp_path / "sessions")


def test_a_listing_neither_shows_nor_brings_back_a_session_that_goes_while_it_is_read(old, monkeypatch):
    scan = reader.scan

    def scan_then_remove(*arguments, **options):
        yield from scan(*arguments, **options)
        sessions.remove(old)

    monkeypatch.setattr(reader, "scan", scan_then_remove)
    assert sessions.list_sessions(old.parent) == []
    assert not old.exists()


def test_an_index_does_not_bring_back_a_session_that_goes_while_it_is_built(old, monkeypatch):
    recording = Recording(old)
    headers = {shell: recording.casts(shell)[0].header for shell in recording.shells}

    def play_then_remove(steps):
        yield from player.joined(steps)
        sessions.remove(old)

    monkeypatch.setattr(indexer, "joined", play_then_remove)
    indexer.run(indexer.Job(str(old), str(indexer.cache_folder(old)), headers), lambda progress: None)
    assert not old.exists()


def test_a_cache_that_is_written_at_the_last_moment_does_not_stop_a_removal(old, monkeypatch):
    rmdir, late = os.rmdir, [old / layout.CACHE]

    def write_then_rmdir(path, **options):
        if os.fspath(path) == str(old) and late:
            late.pop().mkdir()
        rmdir(path, **options)

    monkeypatch.setattr(os, "rmdir", write_then_rmdir)
    sessions.remove(old)
    assert not late and not old.exists()


def test_a_bookmark_in_a_removed_session_is_refused(old):
    recording = Recording(old)
    sessions.remove(old)
    with pytest.raises(JumpseatError, match="has been removed"):
        recording.add_bookmark(recording.start, "late", None)
    assert not old.exists()
