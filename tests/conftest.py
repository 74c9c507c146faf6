"""Fixtures for every test."""

import gc
import os
import re
import tempfile
from pathlib import Path

import hypothesis
import pytest

# Tests may be run from Claude Code, which they must not wake, and whose limits are not theirs.
for name in (
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "MCP_TOOL_TIMEOUT",
    "MAX_MCP_OUTPUT_TOKENS",
):
    os.environ.pop(name, None)

pytest_plugins = [
    "support.targets",
    "support.fixtures",
    "support.stalling",
    "support.browsing",
    "support.projects",
    "support.person",
    "support.restarts",
    "support.cluster.fixtures",
]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("thorough.txt").read_text().splitlines()
    thorough = re.compile("|".join(line for line in lines if line and not line.startswith("#")))
    for item in items:
        if thorough.search(item.nodeid):
            item.add_marker("thorough")


def pytest_collection_finish():
    gc.freeze()  # Thousands of tests and all their modules stay, and need not be searched for garbage.


@pytest.fixture(scope="session", autouse=True)
def no_engine_of_the_machines(tmp_path_factory):
    """`doctor`, and a sandbox that cannot start, ask an engine. They get an empty store, or no socket."""
    folder = tmp_path_factory.mktemp("engine")
    with tempfile.TemporaryDirectory(prefix="js-run-", dir="/tmp") as run:  # podman limits its length
        storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/store"\nrunroot = "{run}"\n'
        (folder / "storage.conf").write_text(storage)
        os.environ["CONTAINERS_STORAGE_CONF"] = str(folder / "storage.conf")
        os.environ["DOCKER_HOST"] = f"unix://{run}/none.sock"
        yield
