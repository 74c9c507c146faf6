"""Which coding agents there are, where one is installed, and the command line of one turn."""

from __future__ import annotations

import asyncio
import re
from typing import NamedTuple

from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError, unknown
from jumpseat.settings import Harness
from jumpseat.shells.search_path import SearchPath
from jumpseat.targets.base import Spawn, Target, gone
from jumpseat.targets.running import Tail

MAX_PROMPT_ARGUMENT = 100_000  # bytes; Linux takes 128 KiB in one argument
# By dialect. `codex exec` does not read OPENAI_API_KEY.
KEY_VARIABLES = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY"}
_PLACEHOLDER = re.compile(r"\{(prompt|session|model)\}")
# Installers put programs in these folders, which only a login shell has on its PATH.
_FIND = (
    'PATH=$PATH:$HOME/.local/bin:$HOME/.npm-global/bin:/opt/homebrew/bin; printf "%s\\0" "$PATH"; '
    'command -v "$1"'
)
_MAX_FOUND = 256 * 1024
_NPM = "Install it there with `npm install -g --prefix ~/.local {}`."


class Program(NamedTuple):
    file: str
    search_path: str  # the PATH that it was found on, where its interpreter may be too


class Invocation(NamedTuple):
    argv: list[str]
    stdin: bytes


def built_in(*, is_isolated: bool) -> dict[str, Harness]:
    """No one can answer a harness's own questions. A sandbox is its boundary; elsewhere it keeps its own."""
    claude = ("claude", "--print", "--output-format", "stream-json", "--verbose", "--permission-mode")
    claude_all = (*claude, "bypassPermissions" if is_isolated else "acceptEdits")
    codex = ("codex", "exec", "--json", "--skip-git-repo-check", "--sandbox")
    codex_all = (*codex, "danger-full-access" if is_isolated else "workspace-write")
    return {
        "claude": Harness(
            command=(*claude_all, "--session-id", "{session}"),
            resume=(*claude_all, "--resume", "{session}"),
            model_args=("--model", "{model}"),
            output="claude",
            install=_NPM.format("@anthropic-ai/claude-code"),
        ),
        "codex": Harness(
            command=(*codex_all, "-"),
            resume=(*codex_all, "resume", "{session}", "-"),
            model_args=("--model", "{model}"),
            output="codex",
            install=_NPM.format("@openai/codex"),
        ),
    }


def choose(computer: Computer, name: str, model: str | None) -> Harness:
    known = built_in(is_isolated=computer.has("isolation")) | computer.settings.harness
    if name not in known:
        refusal = unknown("harness", name, known)
        raise JumpseatError(refusal.code, refusal.message, hint=f"There are: {', '.join(known)}.")
    harness = known[name]
    words = " ".join((*harness.command, *harness.model_args))
    if model and "{model}" not in words:
        raise JumpseatError("unsupported", f"The harness {name!r} takes no model.", hint="Leave model out.")
    if not model and "{model}" in " ".join(harness.command):
        raise JumpseatError("invalid_argument", f"The harness {name!r} needs a model.", hint="Give one.")
    return harness


async def locate(
    target: Target, search_path: SearchPath, name: str, harness: Harness, workdir: str | None
) -> Program:
    """The harness's program on the target."""
    program = re.sub(r"^~(?=/)", lambda _: target.home, harness.command[0])
    search = Spawn(["sh", "-c", _FIND, "sh", program], workdir, has_input=False)
    try:
        async with search_path.spawned(target, search) as process:
            found, exit = await asyncio.gather(Tail(_MAX_FOUND).follow(process.stdout), process.wait())
    except (FileNotFoundError, NotADirectoryError):
        message = f"There is no folder {workdir!r:.300} to work in."
        raise JumpseatError("invalid_argument", message, hint="Make it first, or give another.") from None
    if exit.status is None:
        raise gone()
    if exit.status != 0:
        message = f"The harness {name!r} is not installed on this computer: there is no program {program!r}."
        hint = harness.install or f"Install it there, or have a person correct the setting harness.{name}."
        raise JumpseatError("unsupported", message, hint=hint)
    folders, _, file = found.removesuffix("\n").partition("\0")
    return Program(file=file, search_path=folders)


def check_prompt(harness: Harness, prompt: str) -> None:
    in_argument = "{prompt}" in " ".join((*harness.command, *harness.resume))
    if in_argument and len(prompt.encode()) > MAX_PROMPT_ARGUMENT:
        message = f"This harness takes a prompt of at most {MAX_PROMPT_ARGUMENT} bytes."
        raise JumpseatError("limit_exceeded", message, hint="Put the details in a file, and name it.")


def invocation(
    harness: Harness, program: str, prompt: str, session: str, model: str | None, *, resuming: bool
) -> Invocation:
    """The prompt goes to stdin unless a word asks for it."""
    words = list(harness.resume if resuming and harness.resume else harness.command)
    if model:
        # A program may read all that follows its prompt, or a `--`, as more of the prompt.
        at = words.index("--") if "--" in words else len(words) - (words[-1] in ("{prompt}", "-"))
        words[at:at] = harness.model_args
    # A space keeps a prompt from being read as an option.
    values = {"prompt": " " * prompt.startswith("-") + prompt, "session": session, "model": model or ""}
    argv = [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words]
    if words[0] == harness.command[0]:
        argv[0] = program
    return Invocation(argv, b"" if "{prompt}" in " ".join(words) else prompt.encode())
