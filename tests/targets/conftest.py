"""Lets a test see how a target's guest was started."""

import asyncio

import pytest


@pytest.fixture
def launchers(monkeypatch):
    """The processes that launch guests, in order. Only they are given a session of their own."""
    found, create = [], asyncio.create_subprocess_exec

    async def create_and_note(*argv, **options):
        process = await create(*argv, **options)
        if options.get("start_new_session"):
            found.append(process)
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_exec", create_and_note)
    return found
