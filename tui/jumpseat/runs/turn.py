"""One turn of a run: a harness's process, and what it says."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.bulk import shown
from jumpseat.core.computer import Computer
from jumpseat.core.effects import guarded
from jumpseat.protocol.events import Said, TokensUsed
from jumpseat.protocol.records import Message, RunInfo, Tokens
from jumpseat.runs.dialects import Dialect, Verdict
from jumpseat.runs.harnesses import Invocation
from jumpseat.runs.keys import Keys
from jumpseat.targets.base import Process, Reader, Spawn
from jumpseat.targets.running import PIECE, UNATTENDED, spawned, taken_up
from jumpseat.text import one_line
from jumpseat.transcripts.items import Fault, Item, Prompt, Result, Script, Use, Words
from jumpseat.transcripts.messages import Messages

MAX_OUTPUT = 16_000  # characters, from the end
MAX_MESSAGE = 4_000
MAX_MESSAGES = 5_000
MAX_DENIED = 10
_DENIED_LENGTH = 150
MAX_LINE = 8 * 1024 * 1024
_MAX_EVENTS_AT_ONCE = 200
_GATHER_SECONDS = 0.05


class Turn:
    def __init__(self, run: RunInfo, computer: Computer, dialect: str, keep: Callable[[], None]) -> None:
        """`keep` notes that its harness may be running, and in which `session`."""
        self._run, self._computer, self._dialect, self._keep = run, computer, dialect, keep
        self._key = f"{run.id}-{run.turns}"
        self._keys = Keys(computer)
        self._messages = Messages(secrets.token_hex(8), MAX_MESSAGE)
        self._count = 0
        self._prompt = ""  # its id in the log
        self._transcript = self._answer = self._complaints = ""
        self.session: str | None = None
        self.failure: str | None = None
        self.exit_code: int | None = None
        self.denied: list[str] = []  # the uses of tools that the harness did not allow itself
        self.was_lost = False

    @property
    def output(self) -> str:
        """Its answer; until there is one, the end of what it has said. After a failure, also why."""
        said = (self._answer or self._transcript).strip()
        if self.failure is not None:
            reasons = [text for text in (self._complaints.strip(), self.failure) if text not in said]
            said = "\n".join([said, *reasons]).strip()
        return said[-MAX_OUTPUT:]

    async def take(self, invocation: Invocation, workdir: str | None, search_path: str) -> None:
        env = {**UNATTENDED, "PATH": search_path, **self._keys.env}
        if self._computer.has("isolation"):
            env["IS_SANDBOX"] = "1"  # Without it Claude Code will not work unasked as a container's root.
        target = guarded(await self._computer.target(), self._computer.effects)
        await self._computer.control.until_free()
        self._keep()
        await self._computer.ledger.flush()
        async with spawned(target, Spawn(invocation.argv, cwd=workdir, env=env, key=self._key)) as process:
            await self._follow(process, invocation.stdin)
        self._judge()

    async def take_up(self, prompt: Prompt, actor: str) -> None:
        """Reads an earlier daemon's harness from the start, so that this session has the whole turn."""
        if (process := self._computer.take_up(self._key)) is not None:
            async with taken_up(process) as found:
                if found is not None:
                    self._keys = Keys(self._computer, found.env)
                    self.say(prompt, actor)
                    await self._follow(process, b"")
        self._judge()

    async def _follow(self, process: Process, stdin: bytes) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._feed(process, stdin))
            group.create_task(self._hear_complaints(process.stderr))
            group.create_task(self._hear(process.stdout))
        self.exit_code = (await process.wait()).status

    def _judge(self) -> None:
        if self.exit_code is None:
            self.was_lost = True
            self.fail("The computer was lost, so the outcome of this turn is unknown.")
        elif self.exit_code != 0 and self.failure is None:
            if self._dialect != "text":
                self.say(Fault(self._complaints))
            self.fail(f"The harness ended with status {self.exit_code}.")

    def fail(self, reason: str) -> None:
        if self.failure is None:  # The first failure is shown even past MAX_MESSAGES.
            self._count = min(self._count, MAX_MESSAGES - 2)
        self.failure = self._clean(reason)
        self.say(Fault(reason))

    def say(self, item: Prompt | Words | Fault | Use | Result, actor: str | None = None) -> None:
        if isinstance(item, Use):
            item = item._replace(command=self._clean(item.subject))
        elif isinstance(item, Result):
            item = item._replace(text=self._clean(item.text), edits=())
        else:
            item = item._replace(text=self._clean(item.text))
        if (message := self._messages.of(item, clock.now())) is None:
            return
        self._count += 1
        if self._count == MAX_MESSAGES:
            text = f"This turn has said {MAX_MESSAGES} things; the rest is not shown."
            message = Message(kind="error", text=text)
        if message.kind == "prompt":
            self._prompt = message.id
        if self._count <= MAX_MESSAGES:
            self._publish(replace(message, actor=actor or self._run.harness, time=0.0))

    def end(self) -> None:
        """No result will come for a tool that is still running."""
        for entry in list(self._computer.bus.state.running.values()):
            if entry.kind == "message" and entry.acts_on.id == self._run.id:
                self._publish(Message(kind="tool_result", text="", id=entry.id, is_missing=True))

    def _publish(self, message: Message) -> None:
        self._computer.bus.publish(Said(replace(message, run=self._run.id, computer=self._computer.name)))

    def _clean(self, text: str) -> str:
        """Keys are hidden before any text is cut, since half of one would not be recognised."""
        return shown(self._keys.hide(text))

    @staticmethod
    async def _feed(process: Process, data: bytes) -> None:
        await process.write(data)
        process.close_stdin()

    async def _hear(self, reader: Reader) -> None:
        dialect = Dialect(self._dialect)
        async for text in self._whole_lines(reader):
            if self._dialect == "text":
                self._take_in(Words(text.removesuffix("\n")))
                await asyncio.sleep(_GATHER_SECONDS)
                continue
            for count, line in enumerate(text.split("\n"), 1):
                for said in dialect.read(line):
                    self._take_in(said)
                if count % _MAX_EVENTS_AT_ONCE == 0:
                    await asyncio.sleep(0)

    async def _hear_complaints(self, reader: Reader) -> None:
        async for text in self._whole_lines(reader):
            self._complaints = (self._complaints + self._clean(text))[-MAX_MESSAGE:]
            if self._dialect == "text":
                self.say(Words(text))
            await asyncio.sleep(_GATHER_SECONDS)

    def _take_in(self, said: Item | Verdict) -> None:
        match said:
            case Verdict("session", text):
                self.session = text
                self._keep()
            case Verdict("answer", text):
                self._answer = self._clean(text)[-MAX_OUTPUT:]
            case Verdict("denied", text):
                self.say(Fault(f"Not allowed, with no one to ask: {text}"))
                if len(self.denied) < MAX_DENIED:
                    self.denied.append(one_line(self._clean(text), _DENIED_LENGTH))
            case Verdict(_, text):
                self.fail(text)
            case Tokens():
                self._computer.bus.publish(TokensUsed(self._prompt, said, self._computer.name))
            case Words(is_thought=True):
                self.say(said)
            case _ if not isinstance(said, Script):
                if text := _for_agent(said):
                    self._answer = ""
                    self._transcript = f"{self._transcript}{self._clean(text)}\n"[-MAX_OUTPUT:]
                self.say(said)

    async def _whole_lines(self, reader: Reader) -> AsyncIterator[str]:
        """Nothing is taken in during a private takeover, so the harness waits once its pipe is full."""
        unfinished, is_too_long = bytearray(), False
        while True:
            piece = await reader.read(PIECE)
            await self._computer.control.until_public()
            if not piece:
                break
            if is_too_long:
                _, found, piece = piece.partition(b"\n")
                is_too_long = not found
            whole, found, rest = piece.rpartition(b"\n")
            if found:
                yield (unfinished + whole + found).decode(errors="replace")
                unfinished.clear()
            unfinished += rest
            if len(unfinished) > MAX_LINE:
                unfinished, is_too_long = bytearray(), True
                yield f"[A line of more than {MAX_LINE >> 20} MiB is left out.]\n"
        if unfinished:
            yield unfinished.decode(errors="replace")


def _for_agent(item: Prompt | Words | Fault | Use | Result) -> str:
    if isinstance(item, Use):
        return f"{item.tool}: {item.subject}"
    if isinstance(item, Result) and item.exit_code:
        return f"{item.text}[exit status {item.exit_code}]"
    return item.text
