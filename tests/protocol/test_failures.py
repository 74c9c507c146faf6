"""Which statuses are only an answer."""

import pytest

from jumpseat.protocol.failures import is_minor
from jumpseat.protocol.records import LogEntry


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("grep -rn TODO src", 1, True),
        ("cd src && LC_ALL=C /bin/grep 'a && b' x 2>&1", 1, True),
        ("ps aux | grep nginx", 1, True),
        ("make; git diff --quiet", 1, True),
        ("ls⏎[ -e done ]⏎", 1, True),
        ("sleep 100", 130, True),
        ("grep x missing.txt", 2, False),
        ("python3 t.py", 1, False),
        ("make && grep ok log", 1, False),
        ("grep -q x a || python3 t.py", 1, False),
        ("grep -l x * | xargs pytest", 1, False),
        ("grep 'cut short…", 1, False),
        ("grep x; make…", 1, False),
        ("", 1, False),
    ],
)
def test_a_search_that_found_nothing_is_minor(command, status, expected):
    entry = LogEntry("c", 0, "box", "sh-1", "a", "agent", command, "ok", "command", exit_code=status)
    assert is_minor(entry) is expected
