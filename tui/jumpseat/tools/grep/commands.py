"""Writes a search as a command line for ripgrep, or for grep where a computer has no ripgrep."""

from __future__ import annotations

import re

from jumpseat.errors import JumpseatError, unknown
from jumpseat.tools.grep.params import GrepParams

MAX_COLUMNS = 500
_MAX_GLOBS = 64
_TYPES = {
    "c": "c h",
    "cpp": "cpp cc cxx hpp hh h",
    "css": "css scss",
    "go": "go",
    "html": "html htm",
    "java": "java",
    "js": "js jsx mjs cjs",
    "json": "json",
    "md": "md markdown",
    "php": "php",
    "py": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh bash zsh",
    "sql": "sql",
    "toml": "toml",
    "ts": "ts tsx",
    "txt": "txt",
    "yaml": "yaml yml",
}


def ripgrep(params: GrepParams, path: str) -> list[str]:
    # Sorted, so that an offset pages through the same list.
    words = ["rg", "--no-config", "--no-heading", "--sort=path", "--hidden"]
    words += [f"--max-columns={MAX_COLUMNS}", "--max-columns-preview"]
    words += ["--multiline", "--multiline-dotall"] * params.multiline + [
        "--no-ignore"
    ] * params.include_ignored
    words += [f"--{name}={value}" for name, value in (("glob", params.glob), ("type", params.type)) if value]
    return [*words, "--glob=!.git", *_shared(params, path)]


def grep(params: GrepParams, path: str, *, perl: bool) -> list[str]:
    if params.multiline:
        message = "This computer has no ripgrep, and grep cannot match across lines."
        raise JumpseatError("unsupported", message, hint="Install ripgrep there, or search for one line.")
    words = ["grep", "-r", "-I", "--exclude-dir=.git"]
    words += [] if params.fixed_string else ["-P" if perl else "-E"]
    if params.type and params.type not in _TYPES:
        raise unknown("file type that grep is told of", params.type, _TYPES)
    endings = [f"*.{ending}" for ending in _TYPES.get(params.type or "", "").split()]
    glob = params.glob or ""
    names = _alternatives(glob.removeprefix("!").rpartition("/")[2]) if glob else []
    if glob.startswith("!"):
        words += [f"--include={name}" for name in endings] + [f"--exclude={name}" for name in names]
    else:
        words += [f"--include={name}" for name in names or endings]
    return [*words, *_shared(params, path)]


def differences(params: GrepParams, *, perl: bool) -> str:
    syntax = "Perl's" if perl else r"POSIX extended, without \d or lazy repeats"
    said = ["ignore files such as .gitignore are not heeded", "files come in no set order"]
    said += [] if params.fixed_string else [f"the regex syntax is {syntax}"]
    said += ["only the last part of glob is used"] * ("/" in (params.glob or "").removeprefix("**/"))
    said += ["glob replaces type"] * bool(params.type and params.glob and not params.glob.startswith("!"))
    return f"This computer has no ripgrep, so grep searched: {'; '.join(said)}."


def _shared(params: GrepParams, path: str) -> list[str]:
    words = ["-H", {"files_with_matches": "-l", "count": "-c", "content": "-n"}[params.output_mode]]
    words += ["-i"] * params.case_insensitive + ["-F"] * params.fixed_string
    for flag, lines in (("-B", params.before), ("-A", params.after)):
        lines = params.context if lines is None else lines
        words += [flag, str(lines)] if lines and params.output_mode == "content" else []
    return [*words, "-e", params.pattern, "--", path]


def _alternatives(glob: str) -> list[str]:
    """`*.{c,h}` as `*.c` and `*.h`."""
    globs = [glob]
    while len(globs) < _MAX_GLOBS and (found := re.search(r"\{([^{}]*)\}", globs[0])):
        first = globs.pop(0)
        globs += [first[: found.start()] + choice + first[found.end() :] for choice in found[1].split(",")]
    return globs
