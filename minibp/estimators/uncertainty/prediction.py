"""Standard deviations and prediction intervals for all outputs of a regression network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from minibp.data import Array
from minibp.network import Network


class IntervalPredictor(Protocol):
    """The interval model of one output. `x` is the output of the Regressor's first layer."""

    def predict_std(self, x: Array, mean: Array) -> Array:
        """Return the standard deviation of a new target about the prediction `mean`."""

    def predict_interval(self, x: Array, mean: Array, level: float) -> tuple[Array, Array]:
        """Return the lower and upper bounds that cover a new target with probability `level`."""


def predict_stds(
    network: Network, interval_models: Sequence[IntervalPredictor], x: Array, means: Array
) -> Array:
    """Return the predictive standard deviations, (n_samples, n_outputs), for encoded `x`."""
    features = network.layers[0].forward({}, x)
    return np.column_stack(
        [model.predict_std(features, mean) for model, mean in zip(interval_models, means.T)]
    )


def predict_with_intervals(
    network: Network, interval_models: Sequence[IntervalPredictor], x: Array, level: float
) -> Array:
    """Return the means, lower and upper bounds, (3, n_samples, n_outputs), for encoded `x`."""
    means = network.predict(x)
    features = network.layers[0].forward({}, x)
    per_output = [
        (mean, *model.predict_interval(features, mean, level))
        for model, mean in zip(interval_models, means.T)
    ]
    return np.transpose(per_output, (1, 2, 0))
