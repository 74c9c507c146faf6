"""The output that the terminal is timed on: generated text, and recordings of real programs."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import ROOT, need
from support.screens import Program

COLS, ROWS = 120, 40

_WORDS = ["parse", "buffer", "session", "handler", "index", "render", "config", "socket", "frame", "token"]


def _name(rng: random.Random) -> str:
    return "_".join(rng.choices(_WORDS, k=rng.randint(1, 3))) + str(rng.randrange(1000))


def numbers(folder: Path) -> Iterator[str]:
    for start in range(0, 10**9, 1000):
        yield "".join(f"{number}\n" for number in range(start, start + 1000))


def coloured_listing(folder: Path) -> Iterator[str]:
    """As from `ls -l --color`."""
    rng = random.Random(1)
    while True:
        colour = rng.choice(["01;34", "01;32", "01;36", "01;31", "38;5;208"])
        details = f"{rng.randrange(10**6):>7} Mar {rng.randint(1, 28):>2} 12:{rng.randrange(60):02}"
        yield f"-rwxr-xr-x 1 agent agent {details} \x1b[0m\x1b[{colour}m{_name(rng)}\x1b[0m\n"


def compiler_output(folder: Path) -> Iterator[str]:
    """As from make and gcc: long commands that wrap, and coloured warnings with curly quotes and tabs."""
    rng = random.Random(2)
    bold, magenta, end = "\x1b[01m\x1b[K", "\x1b[01;35m\x1b[K", "\x1b[m\x1b[K"
    while True:
        file, name, line = f"src/{_name(rng)}.c", _name(rng), rng.randrange(2000)
        includes = " ".join(f"-I../{_name(rng)}" for _ in range(rng.randint(1, 12)))
        yield f"gcc -O2 -Wall {includes} -c {file}\n"
        yield f"{bold}{file}:{line}:9:{end} {magenta}warning: {end}unused variable ‘{bold}{name}{end}’\n"
        yield f"{line:>5} | \tint {magenta}{name}{end} = 0;\n      | \t    {magenta}^{'~' * len(name)}{end}\n"


def passing_tests(folder: Path) -> Iterator[str]:
    """Short lines, each with a green word and a dim time."""
    rng = random.Random(4)
    while True:
        case = f"tests/test_{rng.randrange(40)}.py::case_{rng.randrange(1000)}"
        yield f"\x1b[32mok\x1b[0m {case} \x1b[2m{rng.randrange(100)} ms\x1b[0m\n"


def cjk(folder: Path) -> Iterator[str]:
    """Prose of 3,000 different characters, with some Latin words, in lines that often wrap."""
    rng = random.Random(3)
    alphabet = [
        *map(chr, range(0x4E00, 0x4E00 + 3000)),
        *"，。のはを" * 60,
        *(f" {word} " for word in _WORDS),
    ]
    while True:
        yield "".join(rng.choices(alphabet, k=rng.randint(5, 110))) + "\n"


def vim(folder: Path) -> Iterator[str]:
    """Paging through source code, with syntax colours and line numbers."""
    source = folder / "source.py"
    source.write_text(
        "".join(file.read_text() for file in sorted((ROOT / "tui/jumpseat/terminal").glob("*.py")))
    )
    with Program([need("vim"), "--clean", "-n", "+set number", source], folder, COLS, ROWS) as program:
        recorded = program.see("source.py")
        for page in range(40):
            program.type(f"\x06:echo 'page' {page} 'shown'\r")
            recorded += program.see(f"page {page} shown")
    while True:
        yield recorded


def htop(folder: Path) -> Iterator[str]:
    """Four seconds of htop at ten updates a second, changing between its list and its tree."""
    with Program([need("htop"), "--readonly", "-d", "1"], folder, COLS, ROWS) as program:
        recorded = program.see("F10")
        for _ in range(20):
            program.type("t")
            time.sleep(0.2)
            recorded += program.see("F10")
    while True:
        yield recorded


Source = Callable[[Path], Iterator[str]]

SCROLLING: dict[str, Source] = {
    "numbers": numbers,
    "coloured listing": coloured_listing,
    "compiler output": compiler_output,
    "passing tests": passing_tests,
    "CJK": cjk,
}
REDRAWS: dict[str, Source] = {"vim redraws": vim, "htop redraws": htop}


def write(source: Source, folder: Path, size: int) -> Path:
    """A file in `folder` with at least `size` bytes from `source`."""
    path = folder / "flood"
    with path.open("wb") as file:
        for text in source(folder):
            size -= file.write(text.encode())
            if size <= 0:
                break
    return path
