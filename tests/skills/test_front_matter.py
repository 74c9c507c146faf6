"""What a skill's front matter says its name and description are."""

import subprocess
import sys

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.skills.folders import decode, describe

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: a\ndescription: It's: good\n---\nbody",
        '\ufeff---\r\nname: "a"\r\ndescription: "It\'s: good"\r\n---\r\n',
        "---\ndescription: >-\n  It's:\n  good\nname: a\n---\n",
        "---\ndescription: 'It''s: good'\nmetadata:\n  name: b\n---",
        "---\ndescription: 'It''s: good'\n...\nbody",
        "---\n---\nIt's: good",
        "# It's: good\n",
    ],
)
def test_front_matter_is_read_in_each_style(text):
    assert describe(decode(text.encode()), "a") == ("a", "It's: good")


@pytest.mark.parametrize(
    ("head", "name", "description"),
    [
        (r'description: "Caf\xE9 \u2014 menus"', "folder", "Café — menus"),
        (r'description: "\ud83d\ude00 \ud83d \e[2J"', "folder", "😀 \ufffd ␛[2J"),
        ("description: Fill PDFs # shorten\nname: pdf # id", "pdf", "Fill PDFs"),
        ('"description": Fill PDFs', "folder", "Fill PDFs"),
        ("{name: pdf, description: Fill PDFs}", "pdf", "Fill PDFs"),
        ("  name: pdf\n  description: | # long\n    Fill\n    PDFs", "pdf", "Fill PDFs"),
        ("name: &it pdf\ndescription: *it", "pdf", "pdf"),
        ("name: 1.10\ndescription: no", "1.10", "no"),
        ("name: ~\ndescription:", "folder", "Body"),
        ("description: Fill PDFs\nday: 2025-99-99\nx: !!python/name:os.nothing", "folder", "Fill PDFs"),
    ],
)
def test_values_are_as_yaml_reads_them(head, name, description):
    assert describe(f"---\n{head}\n---\nBody", "folder") == (name, description)


@pytest.mark.parametrize(
    ("written", "description"),
    [
        (" Use when: there are PDFs", "Use when: there are PDFs"),
        ("\n  Use when: there are PDFs", "Use when: there are PDFs"),
        (" Fill PDFs # shorten\nargument-hint: [file] [page]", "Fill PDFs"),
        (" [TODO: say what it does]", "[TODO: say what it does]"),
        (" `pdftk` and *more*", "`pdftk` and *more*"),
        (" *Always* use it", "*Always* use it"),
        (" !important for PDFs", "!important for PDFs"),
        (' "Say "fill" to start"', 'Say "fill" to start'),
        (r' "C:\Users \UFFFFFFFF"', r"C:\Users \UFFFFFFFF"),
        (r' "\UFFFFFFFF"', r"\UFFFFFFFF"),
        (" >\n\tFill\n\tPDFs", "Fill PDFs"),
        ("Fill PDFs", "Fill PDFs"),
        ("\xa0Fill PDFs", "Fill PDFs"),
    ],
)
def test_what_is_nearly_yaml_is_still_served(written, description):
    assert describe(f"---\nname: pdf # id\ndescription:{written}\n---\n", "folder") == ("pdf", description)


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (f"{BOMB}description: *a9", "more than 32 aliases"),
        ("description: " + "[" * 20_000, "more than 20 deep"),
        ("x:\n" + "- " * 20_000, "more than 20 deep"),
        ("description: " + "a" * 70_000, "more than 65536 characters"),
    ],
    ids=["aliases", "brackets", "lists", "length"],
)
def test_front_matter_past_a_limit_is_refused(head, words):
    with pytest.raises(JumpseatError, match=words):
        describe(f"---\n{head}\n---\n", "folder")


async def test_a_refused_skill_is_named_and_the_others_are_served(hub, agent, home):
    for folder, head in {"bomb": BOMB, "good": 'name: menus # id\n"description": "Caf\\xE9"'}.items():
        (home / "skills" / folder).mkdir(parents=True)
        (home / "skills" / folder / "SKILL.md").write_text(f"---\n{head}\n---\n")
    found = (await agent.ok("toolbox", search="menus"))["matches"][0]
    assert (found["name"], found["description"]) == ("menus", "Café")
    [problem] = hub.skills.problems
    assert "bomb is not served" in problem and "aliases" in problem


def test_the_daemon_starts_without_yaml():
    code = "import sys, jumpseat.daemon.wiring, jumpseat.skills.folders; sys.exit('yaml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
