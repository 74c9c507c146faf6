"""Theme files, and choosing one."""

import pytest
from textual.color import Color

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.ui.themes import load_theme, theme_files
from support.scene import busy_day
from support.seated import seated


def contrast(one, other):
    """The ratio that the Web Content Accessibility Guidelines define."""

    def luminance(colour):
        parts = [part / 255 for part in Color.parse(colour).rgb]
        r, g, b = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    return max(luminance(one), luminance(other)) / min(luminance(one), luminance(other))


def own(paths, text):
    (paths.config / "themes").mkdir()
    (paths.config / "themes/mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_every_shipped_theme_is_legible(paths):
    names = theme_files(paths).keys()
    assert len(names) >= 6 and {"light", "high-contrast", "terminal"} <= names
    assert load_theme(paths, "terminal").interface.ansi
    for name in names - {"terminal"}:
        theme, terminal = load_theme(paths, name)
        inks = [theme.foreground, theme.variables["text-muted"], theme.primary, theme.accent, theme.success]
        inks += [theme.warning, theme.error, *(terminal.ansi_colors[n].hex for n in range(1, 7))]
        for ink in inks:
            assert contrast(ink, theme.background) >= (7 if name == "high-contrast" else 4.5), (name, ink)


def test_a_persons_theme_needs_only_the_colours_it_changes(paths):
    own(paths, 'version = 1\r\ndark = false\r\n[terminal]\r\nred = "#f00"\r\n'.encode("utf-8-sig"))
    mine, light = load_theme(paths, "mine"), load_theme(paths, "light")
    assert mine.terminal.ansi_colors[1] == (255, 0, 0)
    assert mine.interface.background == light.interface.background


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[interface]\nprimry = "#fff"', "Did you mean 'primary'?"),
        ('[interface]\nprimary = "#ff"', "interface.primary is not a colour"),
        ('[interface]\nprimary = "blue"', 'background = "default"'),
        ("drak = true", "dark"),
        ("version = 2", "Upgrade"),
        ("[interface", "mine.toml"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(paths, text, complaint):
    own(paths, text)
    with pytest.raises(JumpseatError) as caught:
        load_theme(paths, "mine")
    assert "mine.toml" in str(caught.value) and complaint in str(caught.value)


async def test_a_theme_is_previewed_then_dropped_or_remembered(paths):
    async with seated(paths, busy_day()) as seat:
        for key, kept in [("escape", "jumpseat"), ("enter", "light")]:
            await seat.press("ctrl+t")
            await seat.see("▸jumpseat")
            await seat.press("down")
            assert seat.app.ansi_theme.background_color.hex == "#fcfcfa"
            await seat.press(key)
            await seat.gone("high-contrast")
            assert seat.app.theme == settings_file.load(paths).theme == kept


async def test_a_double_click_keeps_a_theme(paths):
    async with seated(paths, busy_day()) as seat:
        await seat.press("ctrl+t")
        await seat.see("▸jumpseat", "enter keep")
        row = list(theme_files(paths)).index("high-contrast")
        await seat.pilot.double_click(seat.app.focused, offset=(2, row))
        await seat.gone("high-contrast")
        assert seat.app.theme == settings_file.load(paths).theme == "high-contrast"


async def test_an_unknown_theme_falls_back_and_says_so(paths):
    paths.settings.write_text('theme = "ligt"')
    async with seated(paths, busy_day()) as seat:
        await seat.told("Did you mean 'light'?")
        assert seat.app.theme == "jumpseat"
