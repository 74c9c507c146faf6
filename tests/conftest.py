"""Fixtures for every test."""

import hypothesis

pytest_plugins = ["support.fixtures", "support.targets"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
