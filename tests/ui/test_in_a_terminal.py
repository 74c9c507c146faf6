"""The installed command in a real terminal."""

import os
import re

from support.fixtures import JUMPSEAT
from support.tmux import Tmux
from support.waiting import until


def test_a_rebound_hand_back_key_and_the_bell_work_without_colour(local_spec, cli, tmp_path):
    cli.paths.settings.write_text('[keys]\n"takeover.hand_back" = "ctrl+g"\n')
    cli.run("computer", "add", "box", "--local")
    with Tmux([JUMPSEAT, "watch", "box"], cols=80, rows=24, env={**cli.env, "NO_COLOR": "1"}) as tmux:
        tmux.see("shell of your own on box")
        tmux.type("texpr 40 + 2\r")
        tmux.see("║42")
        tmux.see("ctrl+g hand back")
        drawn = tmux.screen(colour=True)
        assert re.search(r"\x1b\[[\d;]*7m", drawn), "the banner is reversed"
        assert not re.search(r"\x1b\[(\d+;)*([349][0-8]|10\d)[;m]", drawn)
        os.mkfifo(handed_back := tmp_path / "handed-back")
        tmux.type(f"cat {handed_back}; read -sp Password:\r\x07")
        tmux.gone("YOU HAVE CONTROL")
        handed_back.write_text("")
        tmux.see("input?")
        until(lambda: tmux.value("window_bell_flag") == "1")
        tmux.press("C-p")
        tmux.see("Take this computer")
        assert re.search(r"\x1b\[[\d;]*7m(\x1b\[[\d;]*m)* t +take over", tmux.screen(colour=True)), (
            "the cursor"
        )
        tmux.press("Escape")
        tmux.gone("Take this computer")
        tmux.press("q")
        until(lambda: tmux.value("pane_dead") == "1", tmux.screen)
        assert "failed" not in tmux.screen()
    assert cli.json("daemon", "status")["shells"] == 1


def test_without_a_terminal_it_says_what_to_run_instead(cli):
    assert "jumpseat log --follow" in cli.run("watch", status=1).stderr
