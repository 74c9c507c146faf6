"""Searching a whole session."""

from jumpseat.journal import find
from jumpseat.journal.recording import Recording
from support.recordings import START, recording, version_1


def hits(folder, text):
    found = find.Finder(Recording(folder), text)
    return [
        (hit.entry or hit.shell, round(hit.time - START, 2), hit.before + hit.match + hit.after)
        for hit in found
    ]


def test_summaries_arguments_results_and_output_are_searched_but_not_the_names_of_fields(tmp_path):
    folder = version_1(tmp_path)
    assert hits(folder, "error: no rule") == [
        ("c-2", 2.01, "error: no rule for 目标"),
        ("sh-1", 2.51, "error: no rule for 目标"),
    ]
    assert [hit[0] for hit in hits(folder, "a line of notes")] == ["c-7"]
    assert [hit[0] for hit in hits(folder, "no such FILE")] == []
    assert [hit[0] for hit in hits(folder, "no such file")] == ["c-3"]
    assert hits(folder, "session_id") == []


async def test_text_typed_a_key_at_a_time_is_one_hit_at_its_last_key(tmp_path):
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        for piece in [*"git pusj", "\b \b", "\x1b[", "1mh", *" -f\r\n"]:
            script.wait(1)
            script.output("sh-1", piece)
    assert hits(script.folder, "git push") == [("sh-1", 11, "git push")]


async def test_a_redrawn_line_is_one_hit_and_a_flood_of_hits_is_cut_off(tmp_path):
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        for number in range(find.MAX_HITS + 10):
            script.wait(0.1)
            script.output("sh-1", f"\x1b[Hload average\x1b[2Htick {number}\r\n")
    assert len(hits(script.folder, "load")) == 1
    finder = find.Finder(Recording(script.folder), "tick")
    assert (len(list(finder)), finder.truncated) == (find.MAX_HITS, True)
