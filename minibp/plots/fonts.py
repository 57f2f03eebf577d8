"""Fallback fonts for characters that matplotlib's default font lacks, such as Chinese."""

from contextlib import suppress
from functools import cache
from pathlib import Path

lazy from matplotlib.figure import Figure
lazy from matplotlib.font_manager import FontEntry, findSystemFonts, fontManager
lazy from matplotlib.ft2font import FT2Font
lazy from matplotlib.text import Text

# The font families that are searched before the other installed ones, which may be decorative.
_PREFERRED_FAMILIES = (
    "DejaVu Sans",  # Bundled with matplotlib.
    "Noto Sans CJK SC",  # Linux.
    "Microsoft YaHei",  # Windows.
    "Malgun Gothic",
    "PingFang SC",  # macOS.
    "Hiragino Sans GB",
    "Apple SD Gothic Neo",
)


def add_fallback_fonts(figure: Figure) -> None:
    """Append installed fonts that have its characters to each non-ASCII text's font families."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    if not texts:
        return
    _register_new_fonts()
    fallback_families = _find_font_families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallback_families])))


@cache
def _register_new_fonts() -> None:
    """Add the fonts that were installed after matplotlib cached its font list."""
    for path in sorted(set(findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # Not every font file is readable or scalable.
            fontManager.addfont(path)


def _find_font_families(characters: str) -> list[str]:
    """Return installed font families that together have glyphs for `characters`, if any do."""
    missing_codes = set(map(ord, characters.replace("\n", "")))
    families = []
    for entry in sorted(fontManager.ttflist, key=_rank_font):
        if not missing_codes:
            break
        # A last-resort font has a placeholder glyph for every character, and matplotlib's cached
        # font list may name a font that has since been uninstalled.
        if "LastResort" in entry.name.replace(" ", "") or not Path(entry.fname).is_file():
            continue
        font = FT2Font(entry.fname, face_index=entry.index)
        if found_codes := set(filter(font.get_char_index, missing_codes)):
            families.append(entry.name)
            missing_codes -= found_codes
    return families


def _rank_font(entry: FontEntry) -> tuple[int, str]:
    """Return a sort key that puts the preferred families first, and the others by name."""
    if entry.name in _PREFERRED_FAMILIES:
        return _PREFERRED_FAMILIES.index(entry.name), entry.name
    return len(_PREFERRED_FAMILIES), entry.name
