"""Plots. Each function returns its Figure, draws into `ax` if given, and needs no display."""

# No submodule may have the name of a plot function: importing it would replace the function.
from minibp.plots.architecture import diagram
from minibp.plots.classification import confusion, decision_regions, roc
from minibp.plots.learning_curve import history
from minibp.plots.model_report import report
from minibp.plots.partial_dependence import effects
from minibp.plots.permutation_importance import relevance
from minibp.plots.regression_fit import (
    by_row,
    curve,
    predicted_vs_actual,
    regression,
    residuals,
    surface,
)

__all__ = [
    "by_row",
    "confusion",
    "curve",
    "decision_regions",
    "diagram",
    "effects",
    "history",
    "predicted_vs_actual",
    "regression",
    "relevance",
    "report",
    "residuals",
    "roc",
    "surface",
]
