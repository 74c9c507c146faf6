"""`compute_shell`: shells that last from call to call."""

from __future__ import annotations

import asyncio
import time
from typing import Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Preview, Subject
from jumpseat.shells import waiting
from jumpseat.shells.manager import DEFAULT_SIZE, Shells
from jumpseat.shells.shell import Shell
from jumpseat.shells.transcript import HEAD, TAIL, Excerpt
from jumpseat.terminal.redrawn import final_text

MAX_CHARS = 1024 * 1024
COMMAND_STATUS = "command_exit_code"  # `exit_code` is that of the shell itself.
_PATTERN_WAIT_MS = 10_000
_QUIET_WAIT_MS = 3_000
_FIRST_OUTPUT_SECONDS = 0.5
_WRITE_SECONDS = 10
_NO_PROMPT = (
    "No prompt came in time, so tabs were sent as keys. A running program gets them as they are, but a shell"
    " that reads them later completes names instead: then check the result, and write again at its prompt."
)
_KEYS = {code: f"^{chr(code + 64)}" for code in range(32) if chr(code) not in "\t\n\r"}


class ShellParams(Params):
    op: Literal["open", "write", "read", "peek", "kill", "list"]
    session_id: str | None = None
    command: str | None = Field(None, description="open: run this instead of the shell")
    workdir: str | None = None
    cols: int | None = Field(None, description="Default 120")
    rows: int | None = Field(None, description="Default 40")
    chars: str | None = Field(None, description=r"Terminal input: \n is Enter, \u0003 is ctrl+c")
    exact: bool = Field(False, description=r"Send chars unchanged: \n is ctrl+j, every tab a key")
    wait_for: str | None = Field(None, description="Regex on the new output's text, the echo included")
    wait_ms: int | None = Field(None, ge=0, le=600_000)
    format: Literal["raw", "text", "screen"] = Field("raw", description="screen suits full-screen programs")
    offset: int | None = Field(None, ge=0, description="peek: page from this character")

    @model_validator(mode="after")
    def _fits_op(self) -> Self:
        if self.op not in ("open", "list") and not self.session_id:
            raise ValueError(f"{self.op} needs a session_id; op list shows them")
        if self.op == "write" and self.chars is None:
            raise ValueError("write needs chars" + (", not command" if self.command else ""))
        if self.chars and self.op not in ("open", "write"):
            raise ValueError(f"{self.op} sends no chars; use op write")
        if self.command and self.op != "open":
            raise ValueError("command is for op open; to run one in a shell, write it as chars")
        if len(self.chars or "") > MAX_CHARS:
            raise ValueError("chars holds at most 1 MiB; write a file instead")
        if "\0" in (self.command or "") + (self.workdir or ""):
            raise ValueError("command and workdir cannot hold a NUL character")
        return self

    def summary(self) -> str:
        text = self.chars if self.op == "write" else self.command
        shell = self.session_id if self.op != "open" else None
        return " ".join(filter(None, [self.op, shell, text and f'"{text[:200].translate(_KEYS)}"']))

    def changes(self) -> bool:
        return self.op in ("open", "write", "kill")

    def starts_computer(self) -> bool:
        # The last output of a lost shell can be read while its computer is still out of reach.
        return self.op in ("open", "list")

    def for_rules(self) -> dict[str, str]:
        text = "\n".join(filter(None, [self.command, self.chars]))
        return {"command": text} if text else {}

    def acts_on(self) -> Subject:
        if self.op == "list":
            return Subject()
        return Subject(kind="shell", id=None if self.op == "open" else self.session_id)

    async def preview(self, call: Call) -> Preview:
        return Preview(self.for_rules().get("command") or self.summary(), language="bash")


@tool("compute_shell", ShellParams, scope="both", status_key=COMMAND_STATUS)
async def compute_shell(call: Call, params: ShellParams, shells: Shells) -> Json | Cuttable:
    """A terminal that lasts between calls, for REPLs, servers, prompts and kept state (cd, variables).
    For one command use compute_exec. open, write and read return unread output once wait_for matches, the
    shell ends or wait_ms passes; without wait_for, once the command ends (command_exit_code) or prompts.
    peek shows the whole transcript.
    """
    if params.op == "list":
        here = [shell for shell in shells.visible(call.actor) if shell.info.computer == call.computer.name]
        return {"sessions": [_listing(shell) for shell in here]}
    pattern = waiting.compile_pattern(params.wait_for) if params.wait_for else None
    if params.op == "open":
        size = (params.cols or DEFAULT_SIZE[0], params.rows or DEFAULT_SIZE[1])
        shell = await shells.open(
            call.computer, call.actor, call.target, command=params.command, workdir=params.workdir, size=size
        )
    else:
        shell = shells.get(call.actor, params.session_id or "")
    if params.op == "peek":
        return _peek(shell, params)
    if params.op in ("write", "kill"):
        await call.computer.reach()
    if params.op == "kill":
        call.check_control()
        await call.computer.effects.carry_out(shell.kill())

    start = shell.transcript.end if params.op == "write" else shell.transcript.position(call.actor)
    is_new = params.op == "open" and not params.command
    at_prompt = is_new or shell.emulator.modes.bracketed_paste or shell.commands.is_between
    found: Json = await _write(call, shell, params) if params.op == "write" or params.chars else {}
    if pattern is not None:
        seconds = (_PATTERN_WAIT_MS if params.wait_ms is None else params.wait_ms) / 1000
        found["matched"] = await waiting.until_match(shell, pattern, start, call.within_timeout(seconds))
    else:
        seconds = call.within_timeout((_QUIET_WAIT_MS if params.wait_ms is None else params.wait_ms) / 1000)
        began = time.monotonic()
        patient = params.wait_ms is not None or params.op == "open"
        await waiting.until_quiet(shell, start, seconds if patient else _FIRST_OUTPUT_SECONDS, seconds)
        if not {"\n", "\r"}.isdisjoint(params.chars or ""):
            await _until_command_ends(shell, start, began + seconds, at_prompt=at_prompt)
    unread = shell.transcript.consume(call.actor)
    if (status := shell.commands.status_for(call.actor, start)) is not None:
        found[COMMAND_STATUS] = status
    return _result(shell, unread, params.format, found)


async def _until_command_ends(shell: Shell, start: int, deadline: float, *, at_prompt: bool) -> None:
    """For one that this call began, unless it shows that it waits for input.

    A line that was entered `at_prompt` is a command even before the shell has marked its start.
    """

    def is_worth_waiting() -> bool:
        is_to_come = at_prompt and not shell.commands.has_ended_since(start)
        return (is_to_come or shell.commands.runs_since(start)) and not shell.keyboard.is_asked_for()

    await waiting.until(shell, lambda: not is_worth_waiting(), deadline - time.monotonic())
    await waiting.until_quiet(shell, start, 0, deadline - time.monotonic())  # The prompt follows.


async def _write(call: Call, shell: Shell, params: ShellParams) -> Json:
    if not shell.is_alive and params.op == "write":
        how = "was lost" if shell.info.exit_code is None else f"ended with status {shell.info.exit_code}"
        hint = 'Read its last output, or start another with compute_shell {"op": "open"}.'
        raise JumpseatError("invalid_argument", f"The shell {shell.info.id} {how}.", hint=hint)
    with call.giving_input():
        shell.expect_input(call.actor)
        if params.op == "write" and (params.cols or params.rows):
            size = (params.cols or shell.info.cols, params.rows or shell.info.rows)
            shell.resize(*size, lasting=True)
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                if params.exact:
                    await shell.write((params.chars or "").encode())
                elif await shell.keyboard.type(params.chars or ""):
                    return {"note": _NO_PROMPT}
        except TimeoutError:
            message = f"The program in {shell.info.id} is not reading its input, so only a part was sent."
            hint = "Look with op peek, or end it with op kill."
            raise JumpseatError("timeout", message, hint=hint, retryable=False) from None
    return {}


def _status(shell: Shell) -> Json:
    info = shell.info
    result: Json = {"session_id": info.id, "status": "alive" if shell.is_alive else "closed"}
    if info.exit_code is not None:
        result["exit_code"] = info.exit_code
    if info.status == "lost":
        result["cause"] = "disconnected"
    return result


def _listing(shell: Shell) -> Json:
    info = shell.info
    described = {"target": info.computer, "command": info.title, "cols": info.cols, "rows": info.rows}
    return _status(shell) | described | {"opened_by": info.actor}


def _peek(shell: Shell, params: ShellParams) -> Json | Cuttable:
    transcript = shell.transcript
    if params.offset is None or params.format == "screen":
        return _result(shell, transcript.whole(), params.format, {})
    start, end = min(max(params.offset, transcript.start), transcript.end), transcript.end
    status, text = _status(shell), transcript.slice(start, start + HEAD + TAIL)

    def cut(most: int) -> Json:
        page, more = text[:most], {}
        if start + len(page) < end:
            page = page[: page.rfind("\n", most * 2 // 3) + 1] or page
            more = {"next_offset": start + len(page)}
        return status | {"output": _formatted(shell, page, params.format), "offset": start} | more

    return Cuttable(cut, HEAD + TAIL)


def _result(shell: Shell, whole: Excerpt, format: str, more: Json) -> Json | Cuttable:
    status, kept_from = _status(shell), shell.transcript.start
    if format == "screen":
        column, row = shell.emulator.cursor
        screen = "\n".join(shell.emulator.text()).rstrip("\n")
        return status | {"output": screen, "cursor": {"row": row, "col": column}} | more

    def cut(most: int) -> Json:
        excerpt = whole.shortened(most)
        head, tail = (_formatted(shell, part, format) for part in (excerpt.head, excerpt.tail))
        if not excerpt.left_out:
            return status | {"output": head} | more
        count, offset = len(excerpt.left_out), max(excerpt.left_out.start, kept_from)
        gone = offset - excerpt.left_out.start
        lost = f"; the first {gone} are no longer kept" if gone else ""
        note = f"[{count} characters left out{lost}. Page through them with op peek and offset {offset}.]"
        return status | {"output": f"{head}\n{note}\n{tail}", "left_out": count} | more

    return Cuttable(cut, HEAD + TAIL)


def _formatted(shell: Shell, raw: str, format: str) -> str:
    return final_text(raw, shell.info.cols, shell.info.rows) if format == "text" else raw
