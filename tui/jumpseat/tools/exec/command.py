"""Runs one shell command to its end, and says how it went."""

from __future__ import annotations

import asyncio
import codecs
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial

from jumpseat.core.call import Call
from jumpseat.core.outputs import PAGE, Capture, Output, Outputs, StreamName
from jumpseat.core.results import Cuttable
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.shells.search_path import SearchPath
from jumpseat.targets.base import Exit, Process, Reader, Target
from jumpseat.targets.running import PIECE, UNATTENDED, taken_up
from jumpseat.tools.exec.spawning import command_spawn

DEFAULT_WAIT_SECONDS = 30
_NOT_FOUND = 127
_LIVE_BYTES = 64 * 1024

# Set around a call by an endpoint that takes all output as it comes, and waits however long that takes.
Tap = Callable[[StreamName, bytes], Awaitable[None]]
tap: ContextVar[Tap | None] = ContextVar("tap", default=None)


class Command:
    def __init__(self, call: Call, text: str, workdir: str | None, outputs: Outputs) -> None:
        self._outputs = outputs
        self._call, self._text, self._workdir = call, text, workdir
        self._tap = tap.get()
        self._process: Process | None = None
        self._killing: asyncio.Task[None] | None = None
        self._ended_by: tuple[str, str] | None = None  # a cause and a note

    async def run(self, *, wait: float = DEFAULT_WAIT_SECONDS, timeout: float | None = None) -> Cuttable:
        call = self._call
        target = None if call.is_taken_up else await call.target()
        if self._tap is None:
            call.answer_within(wait)
        is_isolated = call.computer.has("isolation")
        call.outlives_request = is_isolated
        search_path = call.computer.part(SearchPath)
        output = self._outputs.begin(call.actor, call.computer.name)
        started = call.started if call.is_taken_up else time.monotonic()
        timeout = None if is_isolated else timeout
        try:
            exit = await (
                self._run(target, search_path, output, timeout) if target else self._take_up(output, timeout)
            )
        except BaseException:
            output.close()
            raise
        if exit.code == _NOT_FOUND:
            search_path.doubt()
        if any(capture.is_long for capture in output.streams.values()):
            self._outputs.keep(call.id, output)
        return Cuttable(partial(self._result, exit, output, time.monotonic() - started), PAGE)

    async def _run(
        self, target: Target, search_path: SearchPath, output: Output, timeout: float | None
    ) -> Exit:
        spawn, script = command_spawn(target.command_shell, self._text, self._workdir, UNATTENDED)
        await self._call.keep()
        try:
            async with search_path.spawned(
                target, replace(spawn, key=self._call.id), self._call.ended
            ) as process:
                if spawn.has_input:
                    await process.write(script)
                    process.close_stdin()
                return await self._follow(process, output, timeout)
        except (FileNotFoundError, NotADirectoryError) as error:
            if error.filename == target.command_shell:
                raise
            message = f"There is no folder {self._workdir or target.workdir!r:.300} to run the command in."
            raise JumpseatError("invalid_argument", message, hint="Make it first, or give another.") from None
        except JumpseatError as error:
            # The request may have got through before the connection was lost.
            if error.code != "target_unavailable":
                raise
            return Exit()

    async def _take_up(self, output: Output, timeout: float | None) -> Exit:
        call = self._call
        if (process := call.computer.take_up(call.id)) is None:
            return Exit()
        async with taken_up(process, call.ended) as found:
            if found is None:
                return Exit()
            spent = time.monotonic() - call.started
            return await self._follow(process, output, timeout if found.is_running else None, spent)

    async def _follow(
        self, process: Process, output: Output, timeout: float | None, spent: float = 0
    ) -> Exit:
        self._process = process
        self._call.on_stop = lambda who: self._end("signal", f"{who} stopped this command.")
        timer = None
        if timeout is not None:
            note = f"It was killed after {timeout:g} s, with every process that it started."
            timer = asyncio.get_running_loop().call_later(timeout - spent, self._end, "timeout", note)
        errors = asyncio.create_task(self._pump("stderr", process.stderr, output.streams["stderr"]))
        try:
            await self._pump("stdout", process.stdout, output.streams["stdout"])
            await errors
            exit = await process.wait()
        finally:
            errors.cancel()
            self._call.on_stop = None
            if timer is not None:
                timer.cancel()
        if self._killing is not None:
            await self._killing
        return exit

    async def _pump(self, name: StreamName, reader: Reader, capture: Capture) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while data := await reader.read(PIECE):
            self._call.output(decoder.decode(data[-_LIVE_BYTES:]))
            await capture.add(data)
            if self._tap is not None:
                await self._tap(name, data)

    def _end(self, cause: str, note: str) -> None:
        if self._process is not None and self._killing is None:
            self._ended_by = (cause, note)
            self._killing = self._call.computer.spawn(self._process.kill())

    def _result(self, exit: Exit, output: Output, seconds: float, most: int) -> Json:
        """With up to `most` bytes of each stream."""
        cause, note = self._ended_by or ("ok" if exit.signal is None else "signal", "")
        if exit.status is None:
            cause = "disconnected"
            note = "The computer was lost, so the outcome is unknown. Check before you run this again."
        id = self._call.id
        excerpts = {name: capture.excerpt(id, name, most) for name, capture in output.streams.items()}
        result: Json = {
            "success": cause == "ok" and exit.code == 0,
            "exit_code": exit.status,
            "stdout": excerpts["stdout"].text,
            "stderr": excerpts["stderr"].text,
            "duration_ms": round(seconds * 1000),
            "cause": cause,
        }
        if left_out := sum(excerpt.left_out for excerpt in excerpts.values()):
            # Even a short output must be there to page through, once a client's limit has cut it.
            self._outputs.keep(id, output)
            result |= {"left_out": left_out, "output_id": id}
        return result | {"note": note} if note else result
