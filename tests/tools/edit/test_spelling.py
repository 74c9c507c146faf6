"""`compute_edit` where the agent cannot, or does not, quote the file's own characters."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.errors import JumpseatError
from jumpseat.tools.edit import edit

PLAIN = str.maketrans("’“”—\xa0", '\'""- ')


def as_read(text, encoding):
    return "".join(
        "\ufffd" if "\udc80" <= c <= "\udcff" else c
        for c in text.encode(encoding).decode(errors="surrogateescape")
    )


def typed(text):
    return text.translate(PLAIN)


async def test_bytes_that_a_read_cannot_show_are_kept(agent, box):
    target = await box.target()
    await target.write("f", "msg = 'Grüße 1'\n".encode("cp1252"))
    line = (await agent.ok("compute_read_file", path="f"))["content"]
    await agent.ok("compute_edit", path="f", old_string=line, new_string=line.replace("1", "2"))
    assert await target.read("f", 0, 99) == "msg = 'Grüße 2'\n".encode("cp1252")


async def test_a_second_encoding_is_not_put_into_a_file(agent, box):
    target, data = await box.target(), "city = 'x'\n# 大阪\n".encode("shift_jis")
    await target.write("f", data)
    error = await agent.error("compute_edit", path="f", old_string="'x'", new_string="'東京'")
    assert "not UTF-8 (see line 2)" in error["message"] and "iconv" in error["hint"]
    assert await target.read("f", 0, 99) == data


async def test_curly_quotes_outlast_an_edit_with_straight_ones(agent, box):
    target, text = await box.target(), "# Status\nIt’s “ready” today.\nThe end\n"
    await target.write("f", text.encode())
    old = typed(text)
    await agent.ok("compute_edit", path="f", old_string=old, new_string=old.replace("today", "now"))
    assert await target.read("f", 0, 99) == text.replace("today", "now").encode()


@pytest.mark.parametrize(
    ("encoding", "file", "old", "new"),
    [
        ("cp1252", "say('Grüße 1')\n", "Grüße 1", "Grüße 2"),
        ("cp1252", "say “ready” now\n", "“ready”", "“done”"),
        ("cp1252", "a = 'Grüße'\r\nb = 'Größe' # c\r\n", "'Grüße'\r\nb = 'Größe'", "'Grüße'\r\nz = 'Größe'"),
        ("cp1252", "a = 'ä'\nb = 'ö'\n", "a = 'ä'\nb = 'ö'\n", "b = 'ö'\na = 'ä'\n"),
        ("cp1252", "a = 'ä'\nb = 'ö'\n", "a = 'ä'\nb = 'ö'\n", "b = 'ö'\n"),
        ("cp1252", "f('é')\n", "f('é')\n", "if x:\n    f('é')\n"),
        ("cp1252", "x = 'café'\n", "café", "cafe"),
        ("shift_jis", "n = 1  # 東京の表示\n", "1  # 東京の表示", "2  # 東京の表示"),
        ("gbk", "print('你好', 1)\n", "print('你好', 1)", "log('你好', 2)"),
    ],
)
def test_an_edit_of_text_as_it_was_read_does_what_was_meant(encoding, file, old, new):
    edited = edit(file.encode(encoding), "f", as_read(old, encoding), as_read(new, encoding))
    assert edited.data == file.replace(old, new).encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "file", "old", "new", "words"),
    [
        ("cp1252", "é = 1\n", "1", "'?'", "letters could be lost"),
        ("cp1252", "é = 1\n", "? = 1", "? = 1\n? = 2", "letters could be lost"),
        ("cp1252", "x 'äöü' y\n", "'???'", "'??'", "letters could be lost"),
        ("cp1252", "f(a='ä', b='ö')\n", "a='?', b='?'", "b='?', a='?'", "letters could be lost"),
        ("cp1252", "['Äa', 'Öb']\n", "['?a', '?b']", "['?b']", "letters could be lost"),
        ("cp1252", "Grüße\nGröße!\n", "Gr??e", "Hi", "look alike"),
        ("cp1252", "x = 'café'\n", "caf?", "café", "two encodings"),
        ("shift_jis", "表 a\\b\n", "\\", "/", "half of a character"),
    ],
)
def test_an_edit_that_could_damage_other_letters_is_refused(encoding, file, old, new, words):
    with pytest.raises(JumpseatError, match=words):
        edit(file.encode(encoding), "f", old.replace("?", "\ufffd"), new.replace("?", "\ufffd"), True)


@pytest.mark.parametrize(
    ("before", "new"),
    [(b"x\n", "東京\ufffd"), (b"\xef\xbb\xbfx \xff\n", "東京"), ("x é ".encode() + b"\xff", "é")],
    ids=["valid", "marked", "has the letter"],
)
def test_utf_8_still_goes_into_a_file_of_utf_8(before, new):
    assert edit(before, "f", "x", new).data == before.replace(b"x", new.encode())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It’s “ready” today.", "It’s “done” today."),
        ("It’s “ready” today.", "It’s “not quite ready” today, isn't it?"),
        ("It’s “ready” today.", "It’s “ready”\ntoday."),
        ("It’s “ready” today.", "It is ready today."),
        ("“a” “b”", "“c” “d”"),
        ("Wait — 10\xa0km", "Run — 12\xa0km"),
        ("It’s one\nplain\nIt’s two", "plain\nIt’s two\nIt’s one"),
    ],
)
def test_only_the_words_that_an_edit_changes_change(before, after):
    before, after = f"start\n{before}\nend", f"start\n{after}\nend"
    assert edit(before.encode(), "f", typed(before), typed(after)).data.decode() == after


def test_a_changed_line_keeps_its_spacing():
    assert (
        edit(b"{\n\tf( a,  1 )\n}", "f", "{\n  f(a, 1)\n}", "{\n  f(a, 2)\n}").data == b"{\n\tf( a,  2 )\n}"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [('print("It’s ready")', "print('done')"), ("a " + "“b” c " * 500, "z " + '"b" c d ' * 500)],
    ids=["a quote of another kind", "too long to align"],
)
def test_a_quote_that_may_or_may_not_be_the_curly_one_is_refused(before, after):
    with pytest.raises(JumpseatError, match="could mean either"):
        edit(f"{{\n{before}\n}}".encode(), "f", typed(f"{{\n{before}\n}}"), f"{{\n{after}\n}}")


WORDS = st.lists(st.sampled_from(["“a”", "it’s", "—", "Grüße", "Größe", "é", "b", "'c'", "\n"]), max_size=8)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(head=WORDS, tail=WORDS, word=st.sampled_from(["two", "two more", "2.0"]), is_legacy=st.booleans())
def test_changing_one_word_changes_no_other_byte(head, tail, word, is_legacy):
    encoding = "cp1252" if is_legacy else "utf-8"
    before, after = (" ".join(["start\n", *head, each, *tail, "\nend"]) for each in ("one", word))
    old, new = (typed(as_read(text, encoding)) for text in (before, after))
    assert edit(before.encode(encoding), "f", old, new).data == after.encode(encoding)
