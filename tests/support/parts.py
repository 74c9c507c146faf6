"""Finds the real programs and outside files that tests need."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PEERS = Path(os.environ.get("JUMPSEAT_PEERS", ROOT / ".peers"))


def missing(what):
    """Skips the test, or fails it in CI, where everything is installed."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing; scripts/test --yes installs it")


def need(program):
    """The path of a system program."""
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing(program)


def peer(path):
    """A file that scripts/peers installs, such as "node/node_modules/.bin/mcp-inspector"."""
    return PEERS / path if (PEERS / path).exists() else missing(f"the peer {path}")


def outside(path):
    """A test input that is kept beside the project. Tests that use one skip without it."""
    found = ROOT.parent / "shared" / path
    return found if found.exists() else pytest.skip(f"../shared/{path} is not there")
