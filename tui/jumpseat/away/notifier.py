"""Runs the person's `notify_command` for each thing that waits for them."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import time

from jumpseat import clock
from jumpseat.away.presence import Presence
from jumpseat.core.bus import Bus
from jumpseat.core.live_settings import LiveSettings
from jumpseat.protocol import events as ev
from jumpseat.protocol.needs import Need, needs
from jumpseat.targets.running import Tail
from jumpseat.text import one_line

UNANSWERED_SECONDS = 60.0  # in an open TUI, before the person is taken to be away from it
PAUSE_SECONDS = 1.0  # between two runs
TIMEOUT_SECONDS = 30.0
_SETTLE_SECONDS = 0.3  # for a held call's reason to arrive
_KEPT_BYTES = 300
_MayChangeNeeds = ev.CallHeld | ev.HelpAsked | ev.QuestionAsked | ev.ShellChanged | ev.TakeoverEnded


class Notifier:
    """One command runs at a time, and only for what still waits, so nothing queues up."""

    def __init__(self, bus: Bus, settings: LiveSettings, presence: Presence) -> None:
        self._bus, self._settings, self._presence = bus, settings, presence
        self._since: dict[Need, float] = {}
        self._told: set[Need] = set()
        self._changed = asyncio.Event()

    @property
    def is_set_up(self) -> bool:
        return bool(self._settings.current.notify_command)

    def word_for_agent(self) -> str | None:
        """What an agent that asks for a person must know, if no one is watching."""
        if self._presence.viewers:
            return None
        if self.is_set_up and "notify" not in self._bus.state.problems:
            return "No one is watching now. The person is being sent a notification, and may take a while."
        return "No one is watching now, so the answer may take long. Tell your user in your own reply too."

    async def run(self) -> None:
        self._told = set(self._review())  # An earlier daemon has told of these.
        self._presence.on_change = self._changed.set
        self._settings.on_change.append(lambda _: self._changed.set())
        self._bus.subscribe(self._on_event)
        while True:
            self._changed.clear()
            delay = UNANSWERED_SECONDS if self._presence.viewers else _SETTLE_SECONDS
            need = next((need for need in self._review() if need not in self._told), None)
            left = self._since[need] + delay - time.monotonic() if need and self.is_set_up else None
            if need and left is not None and left <= 0:
                self._told.add(need)
                await self._tell(need)
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._changed.wait()

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, _MayChangeNeeds):
            self._review()  # At once, or a shell's second prompt could pass for its first.
            self._changed.set()

    def _review(self) -> list[Need]:
        """What waits, the oldest first."""
        waiting = dict.fromkeys(filter(self._is_agents, needs(self._bus.state)), time.monotonic())
        self._since = {need: since for need, since in self._since.items() if need in waiting}
        self._since |= {need: now for need, now in waiting.items() if need not in self._since}
        self._told &= waiting.keys()
        return list(self._since)

    def _is_agents(self, need: Need) -> bool:
        """A prompt in a person's own shell, or on a computer that they hold, is their own doing."""
        state = self._bus.state
        return need.kind != "shell" or not (
            state.shells[need.id].personal or need.computer in state.takeovers
        )

    async def _tell(self, need: Need) -> None:
        state, words = self._bus.state, self._settings.current.notify_command
        call = state.in_flight.get(need.id) if need.kind == "call" else None
        news = {
            **need._asdict(),
            "text": one_line(need.text, 600),
            "summary": call and call.summary,
            "why": call and call.why,
            "waiting": len(self._since),
            "session": state.session,
            "time": clock.now(),
        }
        failure = await _run(words, json.dumps(news).encode() + b"\n")
        hint = "Try it in a terminal, and correct the setting."
        self._bus.problem("notify", failure and one_line(f"notify_command {failure}. {hint}", 600))


async def _run(words: tuple[str, ...], news: bytes) -> str | None:
    """Returns why it failed, if it did."""
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return f"could not start {words[0]!r}: {getattr(error, 'strerror', None) or error}"
    assert process.stdin and process.stderr
    complaints = Tail(_KEPT_BYTES)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            process.stdin.write(news)
            process.stdin.close()
            await complaints.follow(process.stderr)
            status = await process.wait()
    except TimeoutError:
        return f"did not end within {TIMEOUT_SECONDS:g} s" if process.returncode != 0 else None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    said = complaints.text.strip()
    return f"ended with status {status}{f': {said}' if said else ''}" if status else None
