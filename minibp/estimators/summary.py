"""The text that an estimator's `summary()` returns."""

from collections.abc import Sequence

import numpy as np

from minibp.estimators.base import Estimator, get_fitted_network
from minibp.text import Summary

# A key of `shares_` is a learner and its options, joined by ", ". These are their display names.
_DISPLAY_NAMES = frozendict(
    {
        "line": "linear model",
        "small": "Bayesian MLP",
        "wide": "ReLU MLP",
        "radial": "Gaussian process",
        "a line and small networks": "linear model and Bayesian MLPs",  # File format version 1.
        "clipped": "clipped inputs",
        "trained longer": "extended training",
        "on the line": "on linear residuals",
        "on the logarithm": "log target",
    }
)


def build_summary(
    estimator: Estimator, output_names: Sequence[str], *sections: str | list[list[object]]
) -> Summary:
    """Join the ensemble weights, the estimator's own `sections`, the columns and the notes."""
    weight_count = get_fitted_network(estimator).weights.size
    header_lines = [f"{type(estimator).__name__}: {weight_count:,} network weights"]
    for output_name, ensemble_weights in zip(output_names, estimator.shares_):
        title = "Ensemble weights"
        if len(output_names) > 1:
            title += f" for {output_name}"
        entries = [
            f"{weight:.0%} {format_learner_name(key)}" for key, weight in ensemble_weights.items()
        ]
        header_lines.append(f"{title}: {'; '.join(entries)}")

    column_table = [["column", "encoding", "permutation importance"]]
    for index in np.argsort(-estimator.relevance_, kind="stable"):
        column = estimator.columns_[index]
        column_table.append([column.name, column.became, f"{estimator.relevance_[index]:.1%}"])
    return Summary.from_parts(
        "\n".join(header_lines), *sections, column_table, "\n".join(estimator.notes_)
    )


def format_learner_name(key: str) -> str:
    """Return the display name for a key of `shares_`.

    >>> format_learner_name("wide, trained longer, on the logarithm")
    'ReLU MLP (extended training, log target)'
    """
    learner, *options = (_DISPLAY_NAMES.get(part, part) for part in key.split(", "))
    return f"{learner} ({', '.join(options)})" if options else learner
