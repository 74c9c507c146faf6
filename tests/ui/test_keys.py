"""Every action has a name that the palette, the help and the settings know."""

import re

import pytest
from textual.dom import DOMNode

from jumpseat.ui.keys import every_action, read_keymap
from support.parts import ROOT
from support.scene import busy_day
from support.seated import seated


def test_every_binding_has_a_name_and_an_explanation():
    every_action()
    classes = [DOMNode]
    for cls in classes:
        classes.extend(cls.__subclasses__())
        for binding in vars(cls).get("BINDINGS", ()) if cls.__module__.startswith("jumpseat") else ():
            assert re.fullmatch(r"[a-z_]+\.[a-z_0-9]+", binding.id or ""), (cls, binding)
            assert binding.description and binding.tooltip, (cls, binding)


def test_the_manual_names_only_actions_that_exist():
    named = re.findall(r"\| `([a-z_]+\.[a-z_]+)` \|$", (ROOT / "docs/watching.md").read_text(), re.M)
    assert len(named) > 20
    assert set(named) <= every_action().keys()


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("g", "g"),
        ("ctrl+]", "ctrl+right_square_bracket"),
        ("f2, ?", "f2,question_mark"),
        (",", "comma"),
        ("+", "plus"),
    ],
)
def test_keys_are_written_as_they_are_printed(given, key):
    keymap, mistakes = read_keymap({"takeover.take": given})
    assert (keymap["takeover.take"], mistakes) == (key, [])


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"takover.take": "g"}, "takeover.take"),
        ({"app.quit": "ctl+x"}, "ctrl"),
        ({"app.quit": "entr"}, "enter"),
    ],
)
def test_a_mistake_names_the_nearest_valid_word(keys, hint):
    keymap, (mistake,) = read_keymap(keys | {"app.help": "f9"})
    assert keymap == {"app.help": "f9"}
    assert mistake.hint == f"Did you mean {hint!r}?"


async def test_settings_rebind_and_unbind_keys(paths):
    paths.settings.write_text(
        '[keys]\n"view.wall" = "k"\n"app.quit" = ""\n"takeover.take" = "f5"\n"view.zoon" = "Z"\n'
    )
    async with seated(paths, busy_day()) as seat:
        await seat.told(f"{paths.settings}, under [keys]: There is no action named 'view.zoon'.")
        await seat.see("f5 take over")
        await seat.press("w", "q")
        await seat.press("J")
        await seat.see("Computers", "▸build")
        assert seat.app.return_code is None
        await seat.press("k")  # by default the log's, which has the focus
        await seat.see("enter open")


async def test_the_palette_and_help_reach_the_actions_of_every_pane(paths):
    async with seated(paths, busy_day(), size=(120, 130)) as seat:
        await seat.see("totals")
        await seat.press("?")
        await seat.see("takeover.take_private", "shell.search", "list.last")
        await seat.press("q")
        await seat.run("shell search")
        await seat.see("Search this shell")
        await seat.type("totals\n")
        await seat.see("totals: 1 of 1")
