"""Behaviour that all plots share: cleanup after an error, and matplotlib's settings."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.text import Text

import minibp as bp
from tests.plots.helpers import get_texts, render_figure

every_plot = pytest.mark.parametrize("name", bp.plots.__all__)


@pytest.fixture(scope="module")
def draw_plot():
    """A function that calls the plot function with the given name on valid arguments."""
    x = np.random.default_rng(0).normal(size=(40, 2))
    y = x[:, 0] - x[:, 1] ** 2
    regressor = bp.Regressor(2, 1).fit(x, y)
    classification = (bp.Classifier(2, 1).fit(x, y > 0), x, y > 0)
    trainer = bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(3))
    arguments = {
        **dict.fromkeys(["confusion", "decision_regions", "roc"], classification),
        "curve": (bp.mlp(1, 1, seed=0), x[:, 0], y),
        "diagram": (bp.Network(bp.Sum(bp.Dense(2, 2), bp.Linear()), seed=0),),
        "effects": (regressor, x),
        "history": (trainer.fit(bp.mlp(2, 1, seed=0), x, y, validation=(x, y)), 0.1),
        "regression": (regressor, {"negated": (x, -y)}),
        "relevance": (regressor,),
        "surface": (regressor, (-1, 1), (-1, 1)),
    }
    return lambda name: getattr(bp.plots, name)(*arguments.get(name, (regressor, x, y)))


@every_plot
@pytest.mark.parametrize("error_type", [RuntimeError, KeyboardInterrupt])
def test_error_closes_only_the_new_figure(name, error_type, draw_plot, monkeypatch):
    def raise_error(*args, **kwargs):
        raise error_type

    user_figure = plt.figure()
    monkeypatch.setattr(Figure, "add_subplot", raise_error)
    with pytest.raises(error_type):
        draw_plot(name)
    assert plt.get_fignums() == [user_figure.number]


def test_roc_of_single_class_closes_its_figure_but_not_the_figure_of_ax():
    net = bp.mlp(1, 2, seed=0)
    figure, axes = plt.subplots()
    for ax in (None, axes):
        with pytest.raises(ValueError, match="at least 2 classes"):
            bp.plots.roc(net, [1, 2], [1, 1], ax=ax)
        assert plt.get_fignums() == [figure.number]


def test_plot_rejects_array_of_axes():
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes or None; got ndarray"):
        bp.plots.diagram(bp.mlp(1, 1), ax=plt.subplots(2)[1])


@every_plot
def test_plot_follows_style(name, draw_plot):
    settings = {"axes.unicode_minus": False, "font.size": 20, "legend.fontsize": 19}
    with plt.style.context(["dark_background", settings]):
        figure = render_figure(draw_plot(name))
        assert "−" not in "".join(get_texts(figure))
        assert min(text.get_fontsize() for text in figure.findobj(Text)) > 13
    for axes in figure.axes:
        assert not any(same_color(line.get_color(), "black") for line in axes.lines)
        if legend := axes.get_legend():
            assert legend.texts[0].get_fontsize() == 19


def test_diagram_follows_dark_background(draw_plot):
    with plt.style.context("dark_background"):
        (axes,) = draw_plot("diagram").axes
    units = axes.collections[0]
    assert same_color(units.get_facecolor()[0], "black")
    assert same_color(units.get_edgecolor()[0], "white")
    assert same_color(axes.texts[0].get_bbox_patch().get_facecolor(), "black")


def test_dollar_sign_is_not_escaped_if_mathtext_is_disabled():
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = bp.plots.surface(bp.mlp(2, 1), (0, 1), (0, 1), title="$5")
    assert figure.axes[0].get_title() == "$5"
