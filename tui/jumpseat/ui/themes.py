"""Reads themes: small TOML files that colour the interface and the 16 terminal colours."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from rich.terminal_theme import DEFAULT_TERMINAL_THEME, TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from jumpseat import settings_file
from jumpseat.errors import JumpseatError, unknown
from jumpseat.paths import Paths
from jumpseat.settings import Table

VERSION = 1
DEFAULT = "jumpseat"

_BASIC = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
TERMINAL = (*_BASIC, *(f"bright_{name}" for name in _BASIC))
INTERFACE = (
    *("background", "foreground", "surface", "muted", "border", "selection"),
    *("primary", "accent", "success", "warning", "error"),
)


class _File(Table, frozen=True):
    version: int = VERSION
    dark: bool = True
    interface: dict[str, str] = {}
    terminal: dict[str, str] = {}


class LoadedTheme(NamedTuple):
    """A theme as Textual and Rich take it."""

    interface: Theme
    terminal: TerminalTheme


def apply(app: App[Any], theme: LoadedTheme) -> None:
    """Shows a theme, without storing the choice."""
    app.register_theme(theme.interface)
    app.set_reactive(App.ansi_theme_dark, theme.terminal)
    app.set_reactive(App.ansi_theme_light, theme.terminal)
    app.theme = theme.interface.name


def theme_files(paths: Paths) -> dict[str, Path]:
    """Each theme's file by name. A person's own replaces a shipped one of the same name."""
    package = Path(__file__).resolve().parents[1]
    # A wheel has the folder inside the package; a checkout has it at the top.
    shipped = package / "themes" if (package / "themes").is_dir() else package.parents[1] / "themes"
    files = [*shipped.glob("*.toml"), *(paths.config / "themes").glob("*.toml")]
    return dict(sorted({file.stem: file for file in files}.items()))


def load_theme(paths: Paths, name: str) -> LoadedTheme:
    files = theme_files(paths)
    if name not in files:
        raise unknown("theme", name, files)
    return read_theme(files[name])


def shipped_theme(name: str = DEFAULT) -> LoadedTheme:
    """A theme that no file of the person's can have broken."""
    nowhere = Path("/dev/null")
    return load_theme(Paths(config=nowhere, state=nowhere, recordings=nowhere), name)


def read_theme(file: Path) -> LoadedTheme:
    """Colours that the file leaves out come from the shipped dark or light theme."""
    theme = settings_file.read_toml(file, _File)
    try:
        if theme.version != VERSION:
            message = f"Its version is {theme.version}, and this Jumpseat reads version {VERSION}."
            raise JumpseatError("unsupported", message, hint="Upgrade Jumpseat.")
        interface = _colours(theme.interface, "interface", INTERFACE)
        terminal = _colours(theme.terminal, "terminal", TERMINAL)
        if interface.get("background") == "ansi_default":
            return _in_terminal_colours(file.stem, theme.dark, interface)
        if named := [key for key, value in (interface | terminal).items() if value.startswith("ansi_")]:
            hint = 'Write it as "#rrggbb", or set background = "default".'
            raise JumpseatError("invalid_argument", f"{named[0]} is a terminal's colour.", hint=hint)
        return _in_own_colours(file.stem, theme.dark, interface, terminal)
    except JumpseatError as error:
        raise JumpseatError(error.code, f"{file}: {error.message}", hint=error.hint) from None


def _colours(given: dict[str, str], table: str, valid: tuple[str, ...]) -> dict[str, str]:
    colours = {}
    for key, value in given.items():
        if key not in valid:
            raise unknown(f"{table} colour", key, valid)
        if value in ("default", *TERMINAL):
            colours[key] = f"ansi_{value}"
        elif re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
            colours[key] = value
        else:
            message = f"{table}.{key} is not a colour."
            raise JumpseatError("invalid_argument", message, hint='Write it as "#rrggbb".')
    return colours


def _in_own_colours(name: str, dark: bool, colour: dict[str, str], terminal: dict[str, str]) -> LoadedTheme:
    if len(colour) < len(INTERFACE) or len(terminal) < len(TERMINAL):
        base = shipped_theme(DEFAULT if dark else "light")
        colour = {key: base.interface.variables[f"theme-{key}"] for key in INTERFACE} | colour
        terminal = {key: base.terminal.ansi_colors[i].hex for i, key in enumerate(TERMINAL)} | terminal
    variables = {f"theme-{key}": value for key, value in colour.items()}
    for source, uses in {
        "foreground": "text block-cursor-foreground block-cursor-blurred-foreground",
        "muted": "text-muted scrollbar-hover scrollbar-active",
        "border": "border-blurred scrollbar",
        "primary": "border",
        "selection": "block-cursor-background input-selection-background screen-selection-background",
        "surface": "block-cursor-blurred-background",
        "background": "scrollbar-background scrollbar-background-hover scrollbar-background-active",
    }.items():
        variables |= dict.fromkeys(uses.split(), colour[source])
    variables |= {"block-cursor-text-style": "none", "scrollbar-corner-color": "transparent"}
    rgb = [Color.parse(terminal[key]).rgb for key in TERMINAL]
    behind, ink = Color.parse(colour["background"]).rgb, Color.parse(colour["foreground"]).rgb
    palette = TerminalTheme(behind, ink, rgb[:8], rgb[8:])
    return LoadedTheme(interface=_theme(name, dark, colour, variables), terminal=palette)


def _in_terminal_colours(name: str, dark: bool, given: dict[str, str]) -> LoadedTheme:
    """The terminal's background is unknown, so what stands out is reversed rather than filled."""
    colour = dict.fromkeys(INTERFACE, "ansi_default") | given
    variables = BUILTIN_THEMES["ansi-dark" if dark else "ansi-light"].variables | {
        "border": colour["primary"],
        "border-blurred": colour["border"],
        "block-cursor-foreground": "ansi_default",
        "block-cursor-background": "ansi_default",
        "block-cursor-text-style": "reverse",
        "block-cursor-blurred-text-style": "bold",
        "input-cursor-background": "ansi_default",
        "input-cursor-foreground": "ansi_default",
        "input-cursor-text-style": "reverse",
        "scrollbar": colour["border"],
        "scrollbar-background": "ansi_default",
    }
    return LoadedTheme(interface=_theme(name, dark, colour, variables), terminal=DEFAULT_TERMINAL_THEME)


def _theme(name: str, dark: bool, colour: dict[str, str], variables: dict[str, str]) -> Theme:
    ansi = colour["background"] == "ansi_default"
    return Theme(
        name=name,
        primary=colour["primary"],
        secondary=colour["primary"],
        accent=colour["accent"],
        success=colour["success"],
        warning=colour["warning"],
        error=colour["error"],
        foreground=colour["foreground"],
        background=colour["background"],
        surface=colour["surface"],
        panel=colour["surface"],
        boost="ansi_default" if ansi else None,
        dark=dark,
        ansi=ansi,
        variables=variables,
    )
