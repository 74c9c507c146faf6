"""The benchmarks are not run here, but their harness must clear up after itself."""

import shutil
import subprocess
import sys

import psutil

from support.parts import ROOT
from support.processes import until_gone

HOLDS_A_DAEMON = """
from benchmarks.harness import daemon
with daemon() as home:
    print(home.pid, home.path, flush=True)
    input()
"""


def test_a_benchmark_that_is_killed_leaves_no_daemon():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDS_A_DAEMON], cwd=ROOT, text=True, **pipes) as benchmark:
        pid, home = benchmark.stdout.readline().split()
        started = [psutil.Process(int(pid)), *psutil.Process(benchmark.pid).children()]
        benchmark.kill()
    until_gone(started)
    shutil.rmtree(home)
