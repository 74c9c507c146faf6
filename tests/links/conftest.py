"""A browser's stand-in."""

import httpx
import pytest


@pytest.fixture
async def browser():
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as client:
        yield client
