"""Reproducing the training targets when the same inputs will recur at prediction time.

Cross-validation measures the error on new inputs. For an input seen in training, the mean of its
targets has a lower error than the model.
"""

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.composition import scale_output, sum_networks
from minibp.estimators.learners.gaussian_process import GaussianProcessConfig, build_rbf_network
from minibp.estimators.preprocessing.duplicates import find_first_duplicates
from minibp.estimators.preprocessing.feature_transforms import find_continuous_columns
from minibp.layers import Log, Softmax
from minibp.layers.primitives import compute_squared_distances
from minibp.network import Network

PROBABILITY_EPSILON = 1e-12  # Added to each probability, so that its logarithm is finite.
# The maximum number of distinct inputs to interpolate. Time and size grow as for a Gaussian
# process.
_MAX_RBF_UNITS = GaussianProcessConfig.max_rows
# The width of an RBF unit, as a fraction of the distance to the nearest other input, so that the
# unit is almost 0 there.
_RBF_WIDTH_FRACTION = 0.3
_MIN_RBF_WIDTH = 1e-6  # Added to each width, so that it is positive.
_JITTER = 1e-12  # Added to the diagonal of the units' activation matrix, so that it is invertible.
_MIN_SIGNAL_VARIANCE = 1e-16  # The residual variance below which residuals are rounding error.
# The fraction of a probability residual that is corrected. It is below 1, so that no predicted
# probability is exactly 0 or 1.
_MAX_PROBABILITY_CORRECTION = 0.98


def has_recurring_inputs(dataset: Dataset, duplicate_counts: Array, is_small_sample: bool) -> bool:
    """Return whether the rows enumerate the possible inputs, like a truth table or price list."""
    _, distinct_indices, input_ids = np.unique(
        find_first_duplicates(dataset.x), return_index=True, return_inverse=True
    )
    distinct_count = len(distinct_indices)
    if not 1 < distinct_count <= _MAX_RBF_UNITS:
        return False
    is_repeated = np.bincount(input_ids, duplicate_counts)[input_ids] > 1
    is_mostly_repeated = duplicate_counts[is_repeated].sum() > duplicate_counts.sum() / 2
    # Inputs that cover half of all combinations of the columns' values are a grid, not a sample.
    value_counts = [len(np.unique(column)) for column in dataset.x[distinct_indices].T]
    varying_column_count = sum(count > 1 for count in value_counts)
    log_combination_count = np.log(value_counts).sum()
    is_grid = varying_column_count > 1 and log_combination_count <= np.log(2 * distinct_count)
    # Without replicates that show the noise, many values of a continuous input are a noisy curve.
    has_replicates = distinct_count < len(dataset)
    is_enumerable = is_small_sample or has_replicates or not find_continuous_columns(dataset.x).size
    return bool((is_mostly_repeated or is_grid) and is_enumerable)


def add_interpolation_units(network: Network, dataset: Dataset, duplicate_counts: Array) -> Network:
    """Add a narrow RBF unit at each distinct input, which corrects the residual of `network` there.

    The correction shrinks with the noise that replicates show. If the residuals are mostly noise,
    `network` itself is returned.
    """
    first_equal_indices = find_first_duplicates(dataset.x)
    input_ids = np.unique(first_equal_indices, return_inverse=True)[1]
    means = dataset.aggregate_by_group(first_equal_indices)
    predictions = network.predict(means.x)
    residuals = means.y - predictions

    # Split the variance of the residuals into the noise of each input's mean and the signal.
    total_count = float(duplicate_counts.sum())
    within_variance = dataset.compute_mean((dataset.y - means.y[input_ids]) ** 2).sum()
    pooled_variance = within_variance * total_count / max(total_count - len(means), 1)
    noise_variances = pooled_variance / np.bincount(input_ids, duplicate_counts)
    signal_variance = np.mean((residuals**2).sum(axis=1) - noise_variances)
    if len(means) < 2 or signal_variance < _MIN_SIGNAL_VARIANCE + np.mean(noise_variances) / 2:
        return network
    residuals *= (signal_variance / (signal_variance + noise_variances))[:, None]

    if not dataset.loss.takes_logits:
        return sum_networks([network, _build_interpolant(means.x, residuals)])
    logits = build_logit_network(network, residuals.shape[1])
    probabilities = predictions + _MAX_PROBABILITY_CORRECTION * residuals
    logit_residuals = np.log(probabilities + PROBABILITY_EPSILON) - logits.predict(means.x)
    corrected_logits = sum_networks([logits, _build_interpolant(means.x, logit_residuals)])
    return Network(corrected_logits, Softmax(), seed=0)


def build_logit_network(network: Network, class_count: int) -> Network:
    """Return a network for the logarithms of the probabilities that `network` predicts."""
    return Network(scale_output(network, 1.0, class_count, PROBABILITY_EPSILON), Log(), seed=0)


def _build_interpolant(x: Array, values: Array) -> Network:
    """Return an RBF network that equals `values` at the rows of `x`, and is almost 0 elsewhere."""
    squared_distances = compute_squared_distances(x, x.T)
    nearest_distances = np.sqrt(np.sort(squared_distances, axis=1)[:, 1])
    widths = _RBF_WIDTH_FRACTION * nearest_distances + _MIN_RBF_WIDTH
    activations = np.exp(-squared_distances / (2 * widths**2)) + _JITTER * np.eye(len(x))
    return build_rbf_network(x, widths, np.linalg.solve(activations, values), 0.0)
