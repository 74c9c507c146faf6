"""Follows the processes that a daemon has started."""

import contextlib

import psutil

from support.waiting import until


def family(pid):
    """A process with all its descendants, as they are now."""
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def until_gone(processes):
    until(lambda: not alive(processes), lambda: [process.cmdline() for process in alive(processes)])
