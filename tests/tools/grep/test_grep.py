"""`compute_grep`, with ripgrep and without."""

import os

import pytest

from jumpseat.tools import grep
from support.parts import need
from support.targets import sh

TREE = """mkdir -p p/src p/.git p/.ci p/out; cd p; echo out > .gitignore; mkfifo pipe
printf 'one\\nNeedle 42\\nthree\\nneedle -x\\n' > src/a.py; printf 'needle\\0' > blob; echo none > empty.txt
for f in b.ts .git/c .ci/d out/e; do echo needle > $f; done"""


async def lines(agent, **arguments):
    return (await agent.ok("compute_grep", **{"pattern": "needle", "path": "p", **arguments}))[
        "output"
    ].splitlines()


async def test_the_three_modes_and_their_options(agent, box):
    need("rg")
    await sh(await box.target(), TREE)
    result = await agent.ok("compute_grep", pattern="needle")
    assert result == {"output": "p/.ci/d\np/b.ts\np/src/a.py", "truncated": False}
    assert "p/out/e" in await lines(agent, include_ignored=True)
    assert await lines(agent, glob="*.{ts,js}") == ["p/b.ts"]
    assert await lines(agent, path=None, glob="p/src/*.py") == ["p/src/a.py"]
    assert await lines(agent, type="py", output_mode="count", case_insensitive=True) == ["p/src/a.py:2"]
    assert await lines(agent, pattern="-x", output_mode="content", before=1) == [
        "p/src/a.py-3-three",
        "p/src/a.py:4:needle -x",
    ]
    assert await lines(agent, pattern="one.Needle", multiline=True) == ["p/src/a.py"]
    assert await lines(agent, pattern="$(touch x)(", fixed_string=True) == []
    assert await lines(agent, glob="*.nothing") == []
    assert "unclosed group" in (await agent.error("compute_grep", pattern="("))["message"]
    assert "file type" in (await agent.error("compute_grep", pattern="a", type="nope"))["message"]
    assert "named pipe" in (await agent.error("compute_grep", pattern="a", path="p/pipe"))["message"]
    assert "no file" in (await agent.error("compute_grep", pattern="a", path="gone"))["message"]


async def test_the_result_is_bounded_and_can_be_paged(agent, local, monkeypatch):
    await sh(await local.target(), "seq 500000 > n; yes $(seq -s '' 2000) | head -200 > wide")
    search = {"pattern": ".", "output_mode": "content"}
    result = await agent.ok("compute_grep", **search, path="n", limit=2, offset=70_000)
    assert result == {"output": "n:70001:70001\nn:70002:70002", "truncated": True, "next_offset": 70_002}
    result = await agent.ok("compute_grep", **search, path="wide")
    assert result["truncated"] and len(result["output"]) <= grep.MAX_OUTPUT
    monkeypatch.setattr(grep, "MAX_SECONDS", 0)
    assert "was stopped" in (await agent.ok("compute_grep", pattern="absent"))["note"]


@pytest.fixture
def no_ripgrep(tmp_path, monkeypatch):
    for program in ("sh", "grep", "mkdir", "mkfifo"):
        os.symlink(need(program), tmp_path / program)
    monkeypatch.setenv("PATH", str(tmp_path))


async def test_without_ripgrep_grep_searches_and_the_result_says_what_differs(
    local_spec, no_ripgrep, agent, local
):
    await sh(await local.target(), TREE)
    result = await agent.ok("compute_grep", pattern="needle", path="p")
    assert sorted(result["output"].splitlines()) == ["p/.ci/d", "p/b.ts", "p/out/e", "p/src/a.py"]
    assert "no ripgrep" in result["note"] and ".gitignore" in result["note"]
    assert await lines(agent, glob="**/*.{ts,js}") == ["p/b.ts"]
    assert await lines(agent, pattern="[0-9]+$", output_mode="count") == ["p/src/a.py:1"]
    assert await lines(agent, type="py", output_mode="content") == ["p/src/a.py:4:needle -x"]
    assert (await agent.error("compute_grep", pattern="("))["code"] == "invalid_argument"
    assert (await agent.error("compute_grep", pattern="a", multiline=True))["code"] == "unsupported"
