"""Installed fonts that can draw a given text, and the room that it takes in them.

matplotlib falls back from one font to the next, but only among the families that it is given.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties
from matplotlib.textpath import text_to_path


def choose_fonts(text: str, font: FontProperties) -> tuple[list[str], set[str]]:
    """The font's families followed by those that `text` also needs, and the characters in none."""
    families = list(font.get_family())
    missing = _lacking(set(text) - {"\n"}, font_manager.findfont(font))
    for entry in _installed_fonts() if missing else ():
        if (rest := _lacking(missing, entry.fname)) != missing:
            families.append(entry.name)
            missing = rest
        if not missing:
            break
    return families, missing


def text_width(text: str, size: float) -> float:
    """The width in points of the longest line, in the fonts that it will be drawn in."""
    families, _ = choose_fonts(text, FontProperties())
    # Glyphs that are fitted to a screen's pixels come out a little wider than their outlines.
    return 1.06 * size * max(_em_width(line, tuple(families)) for line in text.split("\n"))


def font_advice(missing: set[str]) -> str:
    """Which font to install for characters that no installed font has."""
    first = min(missing)
    name = unicodedata.name(first, "")
    if re.match("CJK|HANGUL|HIRAGANA|KATAKANA|FULLWIDTH|IDEOGRAPHIC", name):
        font = "Noto Sans CJK (Debian and Ubuntu: fonts-noto-cjk)"
    elif unicodedata.category(first) == "So":
        font = "Symbola (Debian and Ubuntu: fonts-symbola)"
    else:
        font = "the Noto Sans font of that script (Debian and Ubuntu: fonts-noto-core)"
    shown = "".join(sorted(missing)[:8])
    return f"No installed font can draw {shown!r}, so the plot shows boxes there. Install {font}."


@contextmanager
def quiet_about_glyphs() -> Iterator[None]:
    """Hold back matplotlib's warning for each missing glyph; our one warning names the remedy."""
    with warnings.catch_warnings():
        message = r"Glyph \d+ \(|Matplotlib currently does not support \w+ natively"
        warnings.filterwarnings("ignore", message, UserWarning)
        yield


@lru_cache(maxsize=4096)
@quiet_about_glyphs()
def _em_width(line: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=100)
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 100


def _lacking(characters: set[str], path: str) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # Removed since matplotlib listed it.
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


def _installed_fonts() -> Iterator[FontEntry]:
    yield from _regular_fonts()
    # matplotlib lists the fonts once and for all, so it misses one installed on our advice.
    _register_new_fonts()
    yield from _regular_fonts()


def _regular_fonts() -> list[FontEntry]:
    """Upright fonts of normal weight, the proportional sans-serif ones first."""
    regular = [
        entry
        for entry in font_manager.fontManager.ttflist
        # Last Resort has a box for every character; the cm fonts put symbols in letters' places.
        if (entry.style, entry.weight) == ("normal", 400)
        and not re.match(r"\.?Last ?Resort|cm[a-z]+10|STIXNonUnicode|.*Color Emoji", entry.name)
    ]
    return sorted(
        regular, key=lambda font: ("Sans" not in font.name, "Mono" in font.name, font.name)
    )


@cache
def _register_new_fonts() -> None:
    known = {entry.fname for entry in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError):  # A bitmap font, or a broken file.
            font_manager.fontManager.addfont(path)
