"""Named actions: any binding with an id is in the palette and the help, and can be rebound in settings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from textual.actions import parse
from textual.app import App
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode
from textual.keys import Keys, format_key
from textual.screen import ModalScreen, Screen
from textual.style import Style
from textual.widget import Widget

from jumpseat.errors import JumpseatError, unknown
from jumpseat.text import one_line
from jumpseat.ui.base_app import app_of

# The key bar shows these first, so that a narrow terminal keeps them.
FIRST = Binding.Group("first")
# Textual wants a key for every binding; no keyboard sends one that starts like this.
_NO_KEY = "unbound:"
_MODIFIERS = ("alt", "ctrl", "hyper", "meta", "shift", "super")
_SPELLED_OUT = {"escape": "esc", "enter": "enter", "pageup": "pgup", "pagedown": "pgdn", "tab": "tab"}

_declared: dict[str, Binding] = {}


class Action(NamedTuple):
    """A named binding, and the widget, screen or application that it runs on."""

    name: str
    binding: Binding
    node: DOMNode

    @property
    def available(self) -> bool:
        namespace, method, parameters = parse(self.binding.action)
        target = getattr(self.node, namespace) if namespace else self.node
        return bool(target.check_action(method, parameters))


def bind(
    name: str,
    keys: str | None,
    action: str,
    description: str,
    tooltip: str,
    *,
    show: bool = False,
    first: bool = False,
    priority: bool = False,
) -> Binding:
    """A named action. Without `keys` it is in the palette only, until settings give it a key."""
    return Binding(
        keys or _NO_KEY + name,
        action,
        description,
        show=show or first,
        priority=priority,
        tooltip=tooltip,
        id=name,
        group=FIRST if first else None,
    )


def keys_of(node: DOMNode, name: str) -> list[str]:
    """The keys that run an action, by Textual's names, with the person's settings applied."""
    if name not in _declared:
        _declared.update(_loaded())
    keys = app_of(node).rebound.get(name) or (_declared[name].key if name in _declared else "")
    return [key for key in _split(keys) if not key.startswith(_NO_KEY)]


def key_label(node: DOMNode, name: str) -> str:
    """How a sentence names an action's key: `t`, `ctrl+]`, or nothing if it has none."""
    return next(map(spell, keys_of(node, name)), "")


def spell(key: str) -> str:
    """A key as it is printed on a keyboard."""
    *modifiers, last = key.split("+")
    return "+".join([*modifiers, _SPELLED_OUT.get(last) or format_key(last)])


def shortcut(node: DOMNode, name: str, text: str, key_style: str = "bold $accent") -> Content:
    """An action's key and what it does, which runs it when clicked."""
    key = key_label(node, name)
    shown = Content.assemble((key, key_style), f" {text}") if key else Content(text)
    return shown.stylize(Style.from_meta({"run": name}))


def actions_of(node: DOMNode) -> Iterator[Action]:
    """The named actions that a node's class declares or inherits."""
    found: dict[str, Binding] = {}
    for cls in reversed(type(node).__mro__):
        found.update(_named(cls))
    return (Action(name=name, binding=binding, node=node) for name, binding in found.items())


def is_displayed(node: DOMNode) -> bool:
    return all(each.display for each in node.ancestors_with_self)


def actions_on(screen: Screen[Any]) -> dict[str, Action]:
    """Every action of a screen and what it shows. Where two widgets share one, the focused one has it."""
    focused = screen.focused.ancestors_with_self[:-2] if screen.focused else []
    shown = filter(is_displayed, screen.walk_children())
    found: dict[str, Action] = {}
    for node in (screen, *focused, *shown, screen.app):
        for action in actions_of(node):
            found.setdefault(action.name, action)
    return found


async def run_named(app: App[Any], name: str) -> None:
    """Runs an action of the current screen as its key would, in the pane that it belongs to."""
    action = actions_on(app.screen).get(name)
    if action is None or not action.available:
        return
    if isinstance(action.node, Widget) and action.node.focusable:
        app.screen.set_focus(action.node)
    await app.run_action(action.binding.action, action.node)


def every_action() -> dict[str, Binding]:
    """All the interface's actions. This imports all of it, so it is slow the first time."""
    import pkgutil

    package = import_module("jumpseat.ui")
    for module in pkgutil.walk_packages(package.__path__, "jumpseat.ui."):
        import_module(module.name)
    return _loaded()


def read_keymap(keys: Mapping[str, str]) -> tuple[dict[str, str], list[JumpseatError]]:
    """The usable part of the `keys` setting, by Textual's key names, and what is wrong with the rest."""
    known = every_action() if keys else {}
    keymap, mistakes = {}, []
    for name, given in keys.items():
        try:
            if name not in known:
                raise unknown("action", name, known)
            keymap[name] = ",".join(_checked(key, name) for key in _split(given)) or _NO_KEY + name
        except JumpseatError as mistake:
            mistakes.append(mistake)
    return _displaced(keymap) | keymap, mistakes


def _displaced(keymap: Mapping[str, str]) -> dict[str, str]:
    """The keys left to actions that have one of the person's by default. A pane's would hide a screen's."""
    if not keymap:
        return {}
    outside_dialogs = [cls for cls in _classes() if not issubclass(cls, ModalScreen)]
    given = [(cls, keymap[name]) for cls in outside_dialogs for name in _named(cls) if name in keymap]
    left = {}
    for cls in outside_dialogs:
        lost: set[str] = set()
        for owner, taken in given:
            # Two screens are never in use at once.
            if owner is cls or not (issubclass(cls, Screen) and issubclass(owner, Screen)):
                lost.update(_split(taken))
        for name, binding in _named(cls).items():
            if lost.intersection(keys := _split(binding.key)):
                left[name] = ",".join(key for key in keys if key not in lost) or _NO_KEY + name
    return left


@cache
def _split(keys: str) -> tuple[str, ...]:
    """The keys in a list such as "ctrl+],x", with each character replaced by its name."""
    found = []
    listed = ["comma"] if keys == "," else [key.strip() for key in keys.split(",")]
    for key in filter(None, listed):
        held, last = re.fullmatch(r"((?:\w+\+)*)(.+)", key, re.DOTALL).groups()  # type: ignore[union-attr]
        if len(last) == 1:
            last = next(iter(Binding.make_bindings([(last, "")]))).key
        found.append(held + last)
    return tuple(found)


def _checked(key: str, name: str) -> str:
    *modifiers, last = key.split("+")
    named = {known.value for known in Keys if "+" not in known.value and "<" not in known.value}
    guesses = [unknown("key", word, _MODIFIERS) for word in modifiers if word not in _MODIFIERS]
    if last not in named and len(format_key(last)) != 1:
        guesses.append(unknown("key", last, named))
    if guesses:
        message = f"{one_line(key, 40)!r}, given for {name}, is not a key."
        raise JumpseatError("invalid_argument", message, hint=guesses[0].hint)
    return "+".join([*sorted(modifiers), last])


def _named(cls: type) -> dict[str, Binding]:
    return {b.id: b for b in vars(cls).get("BINDINGS", ()) if isinstance(b, Binding) and b.id}


def _loaded() -> dict[str, Binding]:
    return {name: binding for cls in _classes() for name, binding in _named(cls).items()}


def _classes() -> list[type]:
    classes: list[type] = [DOMNode]
    for cls in classes:
        classes.extend(cls.__subclasses__())
    return classes
