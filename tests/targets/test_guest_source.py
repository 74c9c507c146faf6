"""The guest runs on whatever Python an image has."""

import ast
import sys
from pathlib import Path

import pytest

from jumpseat.targets import guest


@pytest.mark.parametrize("file", sorted(Path(guest.__file__).parent.glob("*.py")), ids=lambda file: file.name)
def test_the_guest_keeps_to_the_standard_library_of_python_3_9(file):
    for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 1 or node.module.partition(".")[0] in sys.stdlib_module_names
