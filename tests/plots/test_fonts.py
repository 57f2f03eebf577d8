import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import FontEntry, fontManager

import minibp as bp
from minibp.plots import fonts
from tests.plots.helpers import render_figure

CHINESE = "速度"
JAPANESE = "ねつ"
KOREAN = "압력"
IDENTITY_NET = bp.Network(bp.Dense.from_weights([[1.0]]))


@pytest.fixture
def install_font(monkeypatch, tmp_path):
    """Hide the system's fonts, and return a function that installs a font of blank glyphs."""
    data_path = matplotlib.get_data_path()
    bundled_fonts = [entry for entry in fontManager.ttflist if entry.fname.startswith(data_path)]
    monkeypatch.setattr(fontManager, "ttflist", bundled_fonts)

    monkeypatch.setattr(fonts, "findSystemFonts", lambda: list(map(str, tmp_path.glob("*.ttf"))))
    fonts._register_new_fonts.cache_clear()

    def install(family, characters, is_cached=True):
        glyph_by_code = {ord(character): f"u{ord(character):X}" for character in characters}
        glyphs = [".notdef", *glyph_by_code.values()]
        builder = FontBuilder(1000)
        builder.setupGlyphOrder(glyphs)
        builder.setupCharacterMap(glyph_by_code)
        builder.setupGlyf({glyph: TTGlyphPen(None).glyph() for glyph in glyphs})
        builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": family, "styleName": "Regular"})
        builder.setupOS2(usWeightClass=400)
        builder.setupPost()
        builder.save(tmp_path / f"{family}.ttf")
        if is_cached:
            fontManager.addfont(tmp_path / f"{family}.ttf")

    yield install
    fonts._register_new_fonts.cache_clear()


def test_font_installed_after_matplotlib_cached_its_list_is_found(install_font, tmp_path):
    install_font("Stub New", KOREAN, is_cached=False)
    (tmp_path / "corrupt.ttf").write_bytes(b"not a font")
    figure = render_figure(bp.plots.regression(IDENTITY_NET, {KOREAN: ([1, 2], [1, 2])}))
    assert "Stub New" in figure.axes[0].title.get_fontfamily()


def test_plots_find_fonts_for_every_text(install_font, rng):
    install_font("Stub Han", CHINESE + JAPANESE)
    install_font("Stub-Hangul", KOREAN)
    x = pd.DataFrame({CHINESE: rng.normal(size=40), KOREAN: [JAPANESE, KOREAN] * 20})
    y = np.where(x[CHINESE] > 0, CHINESE + KOREAN, JAPANESE)
    model = bp.Classifier(2, 1).fit(x, y)
    settings = dict(matplotlib.rcParams)
    for figure in (
        bp.plots.report(model, x, y),
        bp.plots.decision_regions(model, x, y, ax=plt.subplots()[1]),
        bp.plots.diagram(model.network_),
        bp.plots.regression(IDENTITY_NET, {KOREAN: ([1, 2], [1, 2])}),
        bp.plots.surface(bp.mlp(2, 1), (0, 1), (0, 1), title=JAPANESE),
    ):
        render_figure(figure)  # A missing glyph warns, and warnings are errors.
        figure.savefig(io.BytesIO(), format="svg")
    assert dict(matplotlib.rcParams) == settings


def test_user_font_comes_first(install_font):
    install_font("Stub A", CHINESE)
    install_font("Stub B", CHINESE)
    with matplotlib.rc_context({"font.family": ["DejaVu Serif", "Stub B"]}):
        figure = bp.plots.regression(IDENTITY_NET, {CHINESE: ([1, 2], [1, 2])})
    assert figure.axes[0].title.get_fontfamily()[:2] == ["DejaVu Serif", "Stub B"]


def test_uninstalled_and_last_resort_fonts_are_skipped(install_font, tmp_path):
    fontManager.ttflist.append(FontEntry(str(tmp_path / "deleted.ttf"), name="Deleted"))
    install_font("Stub C", KOREAN)
    figure = bp.plots.regression(IDENTITY_NET, {KOREAN: ([1, 2], [1, 2])})
    assert figure.axes[0].title.get_fontfamily() == ["sans-serif", "DejaVu Sans", "Stub C"]


def test_matplotlib_warns_if_no_font_has_the_glyph(install_font):
    figure = bp.plots.regression(IDENTITY_NET, {"風": ([1, 2], [1, 2])})
    with pytest.warns(UserWarning, match="missing from font"):
        render_figure(figure)
