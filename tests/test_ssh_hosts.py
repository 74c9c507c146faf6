"""Aliases from ssh config."""

import os

from jumpseat.ssh_hosts import known_aliases


def test_aliases_come_in_order_through_includes_and_without_patterns(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert known_aliases() == []
    folder = tmp_path / ".ssh/conf.d"
    folder.mkdir(parents=True)
    (folder.parent / "config").write_bytes(
        b"Host one two # three\r\n  HostName no\nInclude conf.d/* ~/missing\n"
        b'host=last *.corp !not "one"\nHost "torn\nHost \x1b[2J \xff\n# Host hidden\n'
    )
    (folder / "a").write_text("Host included\nInclude config\n")
    os.mkfifo(folder / "b")
    assert known_aliases() == ["one", "two", "included", "last"]
