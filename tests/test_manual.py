"""The manual says what the product does."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

from jumpseat.settings import Settings
from support.parts import ROOT, need

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readmes_commands_work(local_spec, cli, tmp_path):
    need("bwrap")
    (tmp_path / "notes.txt").touch()
    _, connect, use = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.S)
    # The first block opens the TUI and runs these tests; the start script is the same for any arguments.
    script = connect.replace("scripts/start", str(ROOT / "scripts/start")) + use
    env = cli.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL)
    assert b"notes.txt" in printed
    assert b"compute_exec" in printed
    assert '"mcpServers"' in (tmp_path / ".mcp.json").read_text()
    assert (tmp_path / "session.html").stat().st_size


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
