"""Draws what a tmux pane shows as a PNG: `python tests/support/picture.py TMUX_SOCKET OUT.png`."""

import argparse
import functools
import subprocess
import unicodedata

from PIL import Image, ImageDraw, ImageFont
from rich.ansi import AnsiDecoder
from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import MONOKAI

BACKGROUND, FOREGROUND = (16, 16, 16), (217, 217, 217)
QUADRANTS = dict(zip("▖▗▘▙▚▛▜▝▞▟", ["2", "3", "0", "023", "03", "012", "013", "1", "12", "123"], strict=True))
ARMS = {"LEFT": "l", "RIGHT": "r", "UP": "u", "DOWN": "d", "HORIZONTAL": "lr", "VERTICAL": "ud"}
WEIGHTS = {"LIGHT": 1, "SINGLE": 1, "HEAVY": 2}


def picture(tmux, path=None, *, size=15):
    """The pane of `tmux`, a `support.tmux.Tmux` or a socket's path, as an image. `path` also saves it."""

    def run(*words):
        if hasattr(tmux, "run"):
            return tmux.run(*words)
        return subprocess.check_output(["tmux", "-u", "-S", str(tmux), *words]).decode(errors="replace")

    cols, rows = map(int, run("display-message", "-p", "#{pane_width} #{pane_height}").split())
    image = draw(run("capture-pane", "-p", "-e", "-N"), cols, rows, size=size)
    if path is not None:
        image.save(path, optimize=True)
    return image


def draw(ansi, cols, rows, *, size=15):
    """Lines of text with SGR sequences, in a font of `size` pixels."""
    width = round(size * 0.6)
    height = 2 * width
    image = Image.new("RGB", (cols * width, rows * height), BACKGROUND)
    cells = list(_cells(ansi))
    for x, y, text, _, background, _ in cells:
        image.paste(background, (x * width, y * height, (x + cell_len(text)) * width, (y + 1) * height))
    for x, y, text, colour, _, style in cells:
        left, top = x * width, y * height
        if text != " ":
            mask = _glyph(text, bool(style.bold), bool(style.italic), size, width, height)
            image.paste(colour, (left, top), mask)
        for wanted, line in ((style.underline or style.underline2, height - 2), (style.strike, height // 2)):
            if wanted:
                image.paste(colour, (left, top + line, left + cell_len(text) * width, top + line + 1))
    return image


def _cells(ansi):
    decoder, console = AnsiDecoder(), Console()
    for y, line in enumerate(ansi.split("\n")):
        x = 0
        for segment in decoder.decode_line(line.replace("\x0e", "").replace("\x0f", "")).render(console):
            style = segment.style or console.get_style("none")
            colour, background = _rgb(style.color, FOREGROUND), _rgb(style.bgcolor, BACKGROUND)
            if style.reverse:
                colour, background = background, colour
            if style.dim:
                colour = tuple((2 * a + b) // 3 for a, b in zip(colour, background, strict=True))
            for text in _clusters(segment.text):
                yield x, y, " " if style.conceal else text, colour, background, style
                x += cell_len(text)


def _rgb(colour, default):
    return default if colour is None or colour.is_default else tuple(colour.get_truecolor(MONOKAI))


def _clusters(text):
    clusters = []
    for character in text:
        if clusters and not cell_len(character):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


@functools.cache
def _glyph(text, bold, italic, size, width, height):
    mask = Image.new("L", ((cell_len(text) + 1) * width, height))
    pen = ImageDraw.Draw(mask)
    # A font's box and block characters leave seams between cells, so terminals draw their own too.
    if not (_block(mask, text[0], width, height) or _box(pen, text[0], width, height)):
        font = _font(ord(text[0]), bold, italic, size)
        pen.text((0, round(height * 0.78)), text, fill=255, font=font, anchor="ls")
    return mask


def _block(mask, character, width, height):
    code, shade = ord(character), 255
    if character in QUADRANTS:
        corners = [divmod(int(digit), 2) for digit in QUADRANTS[character]]
        eighths = [(4 * x, 4 * y, 4 * x + 4, 4 * y + 4) for y, x in corners]
    elif 0x2581 <= code <= 0x2588:
        eighths = [(0, 0x2588 - code, 8, 8)]
    elif 0x2589 <= code <= 0x258F:
        eighths = [(0, 0, 0x2590 - code, 8)]
    elif character in "░▒▓":
        eighths, shade = [(0, 0, 8, 8)], 64 * (code - 0x2590)
    elif character in "▀▐▔▕":
        eighths = [{"▀": (0, 0, 8, 4), "▐": (4, 0, 8, 8), "▔": (0, 0, 8, 1), "▕": (7, 0, 8, 8)}[character]]
    else:
        return False
    for box in eighths:
        mask.paste(shade, [round(n * side / 8) for n, side in zip(box, (width, height) * 2, strict=True)])
    return True


def _box(pen, character, width, height):
    """Draws solid lines and corners, as the character's Unicode name spells them out."""
    name = unicodedata.name(character, "")
    if not name.startswith("BOX DRAWINGS") or any(word in name for word in ("DOUBLE", "DASH", "DIAGONAL")):
        return False
    arms, weight = {}, 1
    for part in name.split(" AND "):
        weight = next((WEIGHTS[word] for word in part.split() if word in WEIGHTS), weight)
        arms.update({arm: weight for word in part.split() for arm in ARMS.get(word, "")})
    x, y, thin = width // 2, height // 2, max(1, width // 8)
    if "ARC" in name:
        far = 4 * height
        left, right = (x, far) if "r" in arms else (-far, x + thin - 1)
        top, bottom = (y, far) if "d" in arms else (-far, y + thin - 1)
        pen.rounded_rectangle((left, top, right, bottom), radius=x, outline=255, width=thin)
        return True
    for arm, weight in arms.items():
        near, far = -(weight - 1) * thin, weight * thin - 1
        left, right = 0 if arm == "l" else x + near, width - 1 if arm == "r" else x + far
        top, bottom = 0 if arm == "u" else y + near, height - 1 if arm == "d" else y + far
        pen.rectangle((left, top, right, bottom), fill=255)
    return True


@functools.cache
def _font(code, bold, italic, size):
    """DejaVu Sans Mono, or the nearest installed font that has the character."""
    wanted = f"DejaVu Sans Mono:charset={code if code > 0x7E else 0x41:x}:color=false"
    return _load(wanted + ":bold" * bold + ":oblique" * italic, size)


@functools.cache
def _load(pattern, size):
    found = subprocess.check_output(["fc-match", "-f", "%{file}", pattern], text=True)
    try:
        return ImageFont.truetype(found, size)
    except OSError:  # a bitmap font, which has only its own size
        return _font(0x41, False, False, size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("socket")
    parser.add_argument("out")
    parser.add_argument("--size", type=int, default=15, help="the font's size in pixels")
    arguments = parser.parse_args()
    picture(arguments.socket, arguments.out, size=arguments.size)
