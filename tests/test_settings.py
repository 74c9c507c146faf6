"""Reading and editing config.toml."""

import pytest

from jumpseat import settings_file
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
    ],
    ids=range(9),
)
def test_a_mistake_names_the_file_and_the_key(paths, text, words):
    paths.settings.write_text(text)
    with pytest.raises(JumpseatError) as caught:
        settings_file.load(paths)
    assert str(paths.settings) in str(caught.value)
    assert words in str(caught.value)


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


@pytest.mark.parametrize(("key", "value", "words"), [("", "x", "no setting"), ("theme", "\udcff", "UTF-8")])
def test_an_empty_key_or_a_stray_byte_is_explained(paths, key, value, words):
    with pytest.raises(JumpseatError, match=words):
        settings_file.set_value(paths, key, value)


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
