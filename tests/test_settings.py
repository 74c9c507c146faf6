"""Reading and editing config.toml."""

import pytest

from jumpseat import settings_file
from jumpseat.endpoints.listing.placement import read_workspace
from jumpseat.errors import JumpseatError
from jumpseat.settings import Rule

TEXT = '# mine\ntheme = "café"\n\n[approval]\ncompute_exec = "ask"  # careful\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_saved_on_windows_are_read_and_edited_with_their_comments(paths, encoding, newline):
    paths.settings.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    settings_file.set_value(paths, "approval.desk_*", "deny")
    settings = settings_file.load(paths)
    assert (settings.theme, settings.approval) == ("café", {"compute_exec": "ask", "desk_*": "deny"})
    assert "# careful" in paths.settings.read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("them = 'x'", "unknown key 'them'. Did you mean 'theme'?"),
        ("[links]\nprot = 1", "unknown key 'links.prot'. Did you mean 'links.port'?"),
        ("[approval]\ncompute_exec = 'aks'", "approval.compute_exec cannot be 'aks'. Did you mean 'ask'?"),
        ("[[approval_rules]]\naccess = 'ask'\ncomand = 'x'", "'approval_rules[1].command'"),
        ("[[approval_rules]]\ncommand = 'x'", "missing required field access"),
        ("scrollback_lines = -1", "scrollback_lines: Expected int >= 0"),
        ("theme = dark", "line 1"),
        ("version = 2", "format 2"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ('# a\ntheme\u00a0= "dark"', "Line 2 has the character U+00A0 no-break space"),
        ('theme =\u00a0"dark"', "Line 1 has the character U+00A0 no-break space"),
        ('\u200btheme = "dark"', "U+200B zero width space"),
        ('```toml\ntheme = "dark"\n```', "Line 1 is a Markdown fence"),
        ('theme = "dark"\n```\n', "Line 2 is a Markdown fence"),
        ("theme = \u201cdark\u201d", "Line 1 has curly quotes"),
        ("theme: dark", "Line 1 has a colon"),
        ("// mine", "Begin a comment with #"),
        ('{"theme": "dark"}', "looks like JSON"),
        ('[approval]\nprod_* = "ask"', "Line 2 has a pattern as a bare key"),
        ('theme = "a"\ntheme = "b"\n', "Line 2 repeats a key"),
        ('skill_folders = ["C:\\skills"]', "Line 1 has a backslash"),
        ('theme = "dark\nnotify = "off"', "Line 1 has a quote that is not closed"),
        ("theme = dark", "Put text in straight quotes"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_names_the_file_and_the_key(paths, text, words):
    paths.settings.write_text(text)
    with pytest.raises(JumpseatError) as caught:
        settings_file.load(paths)
    assert str(paths.settings) in str(caught.value)
    assert words in str(caught.value)


def test_a_choice_is_read_in_any_case_in_both_files(paths, tmp_path):
    for file in (paths.settings, tmp_path / ".jumpseat.toml"):
        file.write_text('[tool_placement]\ncompute_grep = "Toolbox"\ncompute_view = "DIRECT "\n')
    wanted = {"compute_grep": "toolbox", "compute_view": "direct"}
    assert read_workspace(str(tmp_path)).placement == settings_file.load(paths).tool_placement == wanted


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('compute_grep = "tolbox"', "tool_placement.compute_grep cannot be 'tolbox'"),
        ("```", "Line 2 is a Markdown"),
    ],
)
def test_a_mistake_in_a_workspaces_file_is_named_as_in_settings(tmp_path, line, words):
    (tmp_path / ".jumpseat.toml").write_text(f"[tool_placement]\n{line}\n")
    with pytest.raises(JumpseatError, match=words):
        read_workspace(str(tmp_path))


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("scrollback_lines", "500", 500),
        ("theme", "123", "123"),
        ("default_computer", "true", "true"),
        ("recording.keep_days", "1.5", 1.5),
        ("pass_env.dev", "A,B", ("A", "B")),
        ("keys.shell.search", "/", "/"),
        ("harness.mine.command", '["a", "{prompt}"]', ("a", "{prompt}")),
    ],
)
def test_a_value_is_read_as_the_type_that_its_key_takes(paths, key, typed, value):
    settings_file.set_value(paths, key, typed)
    assert settings_file.get_value(paths, key) == value


def test_a_bad_edit_changes_nothing(paths):
    paths.settings.write_text(TEXT)
    for key, value in [
        ("aproval.x", "ask"),
        ("approval.x", "maybe"),
        ("theme.x", "y"),
        ("http.port", "many"),
    ]:
        with pytest.raises(JumpseatError):
            settings_file.set_value(paths, key, value)
    assert paths.settings.read_text() == TEXT


def test_dotted_names_are_one_key_however_they_are_written(paths):
    paths.settings.write_text('wrong = 1\n[keys]\nshell.search = "x"\n')
    settings_file.unset_value(paths, "wrong")
    settings_file.set_value(paths, "keys.shell.search", "y")
    assert settings_file.load(paths).keys == {"shell.search": "y"}
    settings_file.unset_value(paths, "keys.shell.search")
    assert settings_file.load(paths).keys == {}


def test_an_added_rule_goes_first(paths):
    rules = [Rule("ask", command="a"), Rule("allow", "compute_exec", command="*")]
    for rule in rules:
        settings_file.add_rule(paths, rule)
    assert list(settings_file.load(paths).approval_rules) == rules[::-1]


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [("", "x", "no setting"), ("theme", "\udcff", "UTF-8"), ("notify", "\udcff", "UTF-8")],
)
def test_an_empty_key_or_a_stray_byte_is_explained(paths, key, value, words):
    with pytest.raises(JumpseatError, match=words):
        settings_file.set_value(paths, key, value)


def test_a_number_of_thousands_of_digits_is_refused(paths):
    with pytest.raises(JumpseatError, match="Expected int"):
        settings_file.set_value(paths, "http.port", "9" * 5000)


def test_a_list_can_be_typed_with_commas_and_spaces(paths):
    settings_file.set_value(paths, "pass_env.dev", "ONE, TWO")
    assert settings_file.load(paths).pass_env == {"dev": ("ONE", "TWO")}


@pytest.mark.parametrize(
    "text",
    ['approval_rules = [{access = "ask"}]\n', '[[approval_rules]]\naccess = "ask"\n\n[http]\nport = 1\n'],
)
def test_a_rule_can_go_last(paths, text):
    paths.settings.write_text(text)
    settings_file.add_rule(paths, Rule("allow"), last=True)
    assert settings_file.load(paths).approval_rules == (Rule("ask"), Rule("allow"))
