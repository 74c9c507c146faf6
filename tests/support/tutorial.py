"""Follows docs/tutorial.md as a reader would. The tests do so, and the script that takes its pictures."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.parts import ROOT
from support.tmux import Tmux
from support.waiting import until

SIZE = {"cols": 100, "rows": 30}


class Reader:
    """`look(name, tmux)` is called at each moment that is worth a picture."""

    def __init__(self, folder, env, look=lambda name, tmux: None):
        self._folder, self._look = folder, look
        self._env = {**env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
        shutil.copy(ROOT / "docs/tutorial/rates.py", folder)

    def follow(self, *jobs, pause=0):
        """Runs the commands of those sections, checks the output that is shown, and presses the keys."""
        sections = re.split(r"^## \d\. .*", (ROOT / "docs/tutorial.md").read_text(), flags=re.M)
        blocks = re.findall(r"```console\n(.*?)```", "".join(sections[job] for job in jobs), re.S)
        on_screen = {
            "jumpseat demo": (self._watch, f" --pause {pause}"),
            "jumpseat": (self._inspect, ""),
            "jumpseat replay lower-case": (self._replay, ""),
        }
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M):
            if command in on_screen:
                press_keys, flags = on_screen[command]
                self._use(command + flags, press_keys)
            else:
                self._run(command, [line for line in shown.splitlines() if line != "..."])

    def _run(self, command, shown):
        done = subprocess.run(
            command, shell=True, cwd=self._folder, env=self._env, input="", capture_output=True, text=True
        )
        printed = (done.stdout + done.stderr).splitlines()
        assert done.returncode == ("Internal error" in shown), (command, printed)
        assert [line for line in shown if line not in printed] == [], (command, printed)

    def _use(self, command, press_keys):
        with Tmux(["sh", "-c", f"exec {command}"], env=self._env, cwd=self._folder, **SIZE) as tui:
            press_keys(tui)
            tui.press("q")
            until(lambda: tui.value("pane_dead") == "1", tui.screen)

    def _watch(self, tui):
        self._look("started", tui)
        tui.see("1 call waits for you")
        tui.see("[ OK ]")
        self._look("held", tui)
        tui.press("a")
        tui.see("deny")
        self._look("review", tui)
        tui.press("y")
        self._look("allowed", tui)
        tui.see("That was a mistake")
        self._look("mistake", tui)
        tui.press("u")
        assert "test_prices.py" in tui.see("Change 2 files on build?")
        self._look("undo", tui)
        tui.press("y")
        tui.see("2 files +10 -0")
        self._look("undone", tui)
        tui.see("ASKS: Your turn")
        tui.press("t")
        tui.see("YOU HAVE CONTROL of desk")
        tui.type("ls -1\r")
        tui.see("║serve.py")
        self._look("takeover", tui)
        tui.press("C-]")
        tui.see("That is the demo")

    def _inspect(self, tui):
        tui.see("inspects this failure")
        tui.press("i")
        tui.see("┏━ Arguments")
        tui.see("KeyError: 'eur'")
        tui.press("Tab", "End", "C-u")
        tui.type("EUR\r")
        tui.see("18.40 EUR")
        self._look("inspect", tui)
        tui.press("Escape")
        tui.see("agents get")

    def _replay(self, tui):
        tui.see("lower-case  ")
        tui.press("e")
        tui.see("after rates rates_convert Internal error")
        tui.press("Enter")
        tui.see("KeyError: 'eur'")
        self._look("replay", tui)
