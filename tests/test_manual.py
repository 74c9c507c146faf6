"""The manual says what the product does."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from jumpseat.settings import Settings
from support.fixtures import JUMPSEAT
from support.parts import ROOT, need
from support.tmux import Tmux
from support.tutorial import Reader

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = [
    ROOT / ".ci/run",
    *sorted(file for file in (ROOT / "scripts").glob("[!_]*") if file.suffix != ".sh"),
]


def test_the_readmes_commands_work(local_spec, cli, tmp_path):
    need("bwrap")
    (tmp_path / "notes.txt").touch()
    # The other blocks open the TUI, run these tests and launch a client, as the tests in e2e do.
    script = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.S)[2]
    env = cli.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL)
    assert b"notes.txt" in printed
    assert b"compute_exec" in printed
    assert '"mcpServers"' in (tmp_path / "mcp.json").read_text()


def test_the_start_script_passes_its_arguments_on(cli):
    command = [ROOT / "scripts/start", "mcp-config", "claude"]
    assert b'"mcpServers"' in subprocess.check_output(command, env=cli.env, stdin=subprocess.DEVNULL)


def test_the_tutorials_first_job_works(cli, tmp_path):
    need("bwrap")
    need("chromium")
    Reader(tmp_path, cli.env | {"TMPDIR": str(tmp_path)}).follow(1)


def test_the_tutorials_other_jobs_work(cli, tmp_path):
    Reader(tmp_path, cli.env).follow(2, 3)
    assert (tmp_path / "failure.html").stat().st_size
    with Tmux([JUMPSEAT, "replay", tmp_path / "failure.zip"], env=cli.env) as theirs:
        theirs.see("2 calls · 1 error")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_every_script_answers_help_and_does_nothing_else(script, tmp_path):
    env = {**os.environ, "JUMPSEAT_VENV": str(tmp_path / "venv"), "JUMPSEAT_PEERS": str(tmp_path / "peers")}
    python = [sys.executable] if script.suffix == ".py" else []
    assert subprocess.check_output([*python, script, "--help"], env=env, text=True).startswith("usage: ")
    assert not list(tmp_path.iterdir())


def test_the_lock_has_a_version_in_each_range_and_no_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = map(Requirement, (ROOT / "tests/locks/jumpseat.txt").read_text().splitlines())
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert wanted.specifier.contains(locked[wanted.name]), f"{wanted}: run scripts/lock"
    locks = [file for file in (ROOT / "tests/locks").rglob("*") if file.is_file()]
    assert [file for file in locks if "://" in file.read_text()] == []


def test_the_tool_reference_is_up_to_date():
    generator = runpy.run_path(ROOT / "scripts/tool_reference.py")
    assert generator["PAGE"].read_text() == generator["render"](), "Run scripts/tool_reference.py"


def test_every_setting_is_described():
    page = (ROOT / "docs/settings.md").read_text()
    assert [key for key in Settings.__struct_fields__ if f"`{key}" not in page] == []


def test_links_lead_somewhere_and_the_readme_reaches_every_page():
    links = {page: re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()) for page in PAGES}
    assert [link for page in PAGES for link in links[page] if not (page.parent / link).exists()] == []
    assert {ROOT / link for link in links[PAGES[0]]} >= set(PAGES[1:])


def test_each_link_to_a_heading_finds_it():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#(.*?)\)", page.read_text())
    ]
    assert links
    assert [
        link for link in links if link[2] not in anchors(link[0].parent / (link[1] or link[0].name))
    ] == []
