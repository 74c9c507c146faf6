"""Runs benchmark modules: every file in this folder that has a `run(report)`."""

from __future__ import annotations

import argparse
import asyncio
import importlib
import inspect
import json
import os
import platform
import re
import signal
import sys
import traceback
from pathlib import Path

import pytest

from benchmarks.harness import Missing, Report


def main() -> int:
    files = sorted(Path(__file__).parent.glob("*.py"))
    known = [file.stem for file in files if re.search(r"^(async )?def run\(report", file.read_text(), re.M)]
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measure Jumpseat beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="smaller inputs and fewer rounds")
    parser.add_argument("--only", default="", metavar="WORD", help="only the parts whose name holds WORD")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f},"
        f" Python {platform.python_version()}"
    )
    report = Report(quick=options.quick, only=options.only)
    for name in options.names or known:
        report.section(name)
        try:
            outcome = importlib.import_module(f"benchmarks.{name}").run(report)
            if inspect.iscoroutine(outcome):
                asyncio.run(outcome)
        except (Missing, pytest.skip.Exception) as error:  # The tests' helpers raise the second.
            report.unmeasured(name, str(error))
        except Exception:
            traceback.print_exc()
            report.unmeasured(name, "it failed")
    if options.json:
        options.json.write_text(json.dumps([figure._asdict() for figure in report.figures], indent=1) + "\n")
    return 0 if report.summary() else 1


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Unwinding ends what was started. asyncio would take a first ctrl+c only at the next await.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
