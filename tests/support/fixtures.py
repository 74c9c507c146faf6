"""A throwaway home, and Jumpseat running in it."""

import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def home(monkeypatch):
    """An empty JUMPSEAT_HOME with a short path."""
    folder = Path(tempfile.mkdtemp(prefix="js-"))
    monkeypatch.setenv("JUMPSEAT_HOME", str(folder))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
