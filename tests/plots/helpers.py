"""Data and helpers that the plot tests share."""

import io

import pytest
from matplotlib.text import Text

from tests.helpers import make_mixed_type_frame

# Names that break a plot unless they are escaped: matplotlib parses "$...$" as mathtext, and
# omits a legend label that starts with an underscore.
MATHTEXT_NAME = r"_cost in $\nothing{$"
MARKUP_NAME = "_<b>$\\frac{ & $"

MIXED_X, MIXED_Y = make_mixed_type_frame(0, 200)
MIXED_X = MIXED_X.rename(columns={"size": MARKUP_NAME})

# MIXED_X has Chinese categories, for which no font may be installed.
ignore_missing_glyphs = pytest.mark.filterwarnings("ignore:Glyph")


def get_texts(figure):
    """Return the string of every text in `figure`."""
    return [text.get_text() for text in figure.findobj(Text)]


def render_figure(figure):
    """Render `figure`, which raises if a label is invalid mathtext, and return it."""
    figure.savefig(io.BytesIO(), dpi=30)
    return figure
