"""Fixtures for every test."""

import os

import hypothesis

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
]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
