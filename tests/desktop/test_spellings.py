"""Chords and addresses as models write them."""

from jumpseat.desktop.keys import loose_chord
from jumpseat.desktop.navigation import check_url


def test_the_usual_spellings_of_chords_and_addresses():
    assert loose_chord(["Ctrl+Shift+T"]) == ("Control", "Shift", "t")
    assert loose_chord(["ctrl++"]) == ("Control", "+")
    assert loose_chord(["A"]) == ("A",)
    assert check_url("localhost:3000/a") == "http://localhost:3000/a"
    assert check_url("example.test") == "https://example.test"
    assert check_url("/tmp/a.html") == "file:///tmp/a.html"
