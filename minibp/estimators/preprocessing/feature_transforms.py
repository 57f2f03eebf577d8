"""Per-learner feature transforms: robust scaling, piecewise-linear encoding, selection and PCA."""

from itertools import pairwise

import numpy as np

from minibp.data import Array, Indices, subsample_strided
from minibp.estimators.dataset import TINY, Dataset
from minibp.layers import Dense, Feature, Features
from minibp.network import Frozen, Network

_MAX_STATISTICS_ROWS = 5000  # The subsample size for estimating quantiles and ranking features.
# The quantile bins per column for its univariate score. More bins resolve finer shapes, but have
# noisier means.
_SCORE_BIN_COUNT = 8
_MIN_BIN_WIDTH = 1e-9  # The width below which a piecewise-linear bin is dropped as rounding error.

_CLIP_BOUND = 3.0  # The bound of a smoothly clipped feature, in standard deviations.
# The absolute value, in standard deviations, that a column must exceed to be clipped. Clipping a
# shorter tail would only distort a smooth function.
_LONG_TAIL_THRESHOLD = 5.0
# The skewness above which a column is log-transformed, since most of its values then lie in a small
# part of its range.
_SKEWNESS_THRESHOLD = 1.5
# The quantiles that are tried as the scale of that transform.
_LOG_SCALE_QUANTILES = (0.1, 0.3, 0.6, 0.9)

# The fraction of the variance that the leading 1 / _LEADING_COMPONENT_DIVISOR of the principal
# components must explain for the features to count as collinear.
_COLLINEAR_VARIANCE_FRACTION = 0.99
_LEADING_COMPONENT_DIVISOR = 5
_MAX_COLLINEARITY_TEST_ROWS = 300
# The maximum number of principal components. Further ones of collinear features are mostly noise.
_MAX_PCA_COMPONENTS = 16
# The maximum feature count for PCA, which on more would take longer than training the ensemble.
_MAX_PCA_FEATURES = 2000
# The fraction of the largest singular value below which a component is dropped.
_PCA_RANK_TOLERANCE = 1e-6
# Each whitened component is scaled by this power of its relative standard deviation, because the
# smallest components are mostly noise.
_COMPONENT_SCALE_EXPONENT = 0.4


def build_robust_transform(x: Array, column_indices: Indices, clip_all: bool = False) -> Features:
    """Return a layer that selects columns of the standardized `x` and limits their outliers.

    Skewed columns are log-transformed. Of the others, those with a long tail are smoothly clipped,
    or all of them if `clip_all` is true.
    """
    tail_threshold = 0 if clip_all else _LONG_TAIL_THRESHOLD
    is_clipped = np.maximum(x.max(axis=0), -x.min(axis=0)) > tail_threshold
    feature_by_index = {
        column_index: Feature(column_index) for column_index in column_indices.tolist()
    }
    for column_index in column_indices[is_clipped[column_indices]].tolist():
        feature_by_index[column_index] = Feature(column_index, "soft", high=_CLIP_BOUND)
    subsample = subsample_strided(x, _MAX_STATISTICS_ROWS)
    is_skewed = _compute_skewness(subsample[:, column_indices]) > _SKEWNESS_THRESHOLD
    log_indices = np.intersect1d(column_indices[is_skewed], find_continuous_columns(subsample))
    for column_index in log_indices.tolist():
        values = subsample[:, column_index]
        feature_by_index[column_index] = _build_log_feature(column_index, values)
    return Features(x.shape[1], tuple(feature_by_index.values()))


def _build_log_feature(column_index: int, values: Array) -> Feature:
    """Return a standardized asinh transform that reduces the skewness of a column's `values`."""
    minimum = float(values.min())
    shifted = values - minimum
    gains = 1 / np.quantile(shifted[shifted > 0], _LOG_SCALE_QUANTILES)
    candidates = np.arcsinh(shifted[:, None] * gains)
    best_index = abs(_compute_skewness(candidates)).argmin()
    transformed = candidates[:, best_index]
    scale = max(transformed.std(), np.ptp(transformed) / (2 * _CLIP_BOUND))
    offset = -transformed.mean() / scale
    return Feature(column_index, "log", minimum, gains[best_index], low=offset, high=1 / scale)


def _compute_skewness(x: Array) -> Array:
    """Return the skewness of each column; 0 for a constant one."""
    x = x - x.mean(axis=0)
    skewness: Array = (x * x * x).mean(axis=0) / ((x * x).mean(axis=0) ** 1.5 + TINY)
    return skewness


def reduce_dimensions(dataset: Dataset, max_features: int) -> Network:
    """Return a network with at most `max_features` outputs: the top features, or else PCA.

    PCA is for collinear features such as a spectrum, where the information lies in small
    differences between neighbouring columns and not in any single one.
    """
    x = dataset.subsample(_MAX_STATISTICS_ROWS, seed=0).x
    if _is_suitable_for_pca(x):
        return _build_pca(x, min(max_features, _MAX_PCA_COMPONENTS))
    top_indices = select_top_features(dataset, max_features)
    return Network(build_robust_transform(dataset.x, top_indices), seed=0)


def _is_suitable_for_pca(x: Array) -> bool:
    """Return whether the features are numerous, all continuous, and collinear."""
    feature_count = x.shape[1]
    if not _MAX_PCA_COMPONENTS < feature_count <= _MAX_PCA_FEATURES:
        return False
    if len(find_continuous_columns(x)) < feature_count:
        return False
    centred = subsample_strided(x, _MAX_COLLINEARITY_TEST_ROWS) - x.mean(axis=0)
    variances = np.linalg.eigvalsh(centred @ centred.T)[::-1]
    leading_variance = variances[: min(centred.shape) // _LEADING_COMPONENT_DIVISOR].sum()
    return bool(leading_variance > _COLLINEAR_VARIANCE_FRACTION * variances.sum())


def _build_pca(x: Array, max_components: int) -> Network:
    """Return a frozen projection onto the leading principal components, partly whitened."""
    mean = x.mean(axis=0)
    _, singular_values, components = np.linalg.svd(x - mean, full_matrices=False)
    is_significant = singular_values > _PCA_RANK_TOLERANCE * singular_values[0]
    stds = singular_values[is_significant][:max_components] / np.sqrt(len(x))
    W = components[: len(stds)].T / stds * (stds / stds[0]) ** _COMPONENT_SCALE_EXPONENT
    projection = Network(Dense.from_weights(W, -mean @ W), seed=0)
    return Network(Frozen(projection), seed=0)


def build_piecewise_linear_features(
    x: Array, column_indices: Indices, bin_count: int
) -> list[Feature]:
    """Return up to `bin_count` features per column, each rising from 0 to 1 over a quantile bin."""
    features = []
    for column_index in column_indices.tolist():
        subsample = subsample_strided(x[:, column_index], _MAX_STATISTICS_ROWS)
        values, counts = np.unique(subsample, return_counts=True)
        # Cap the counts, so that one frequent value, such as 0, does not take up several knots.
        cumulative_counts = np.minimum(counts, counts.sum() / bin_count).cumsum()
        knot_ranks = np.linspace(0, cumulative_counts[-1], bin_count + 1)
        knots = values[np.unique(cumulative_counts.searchsorted(knot_ranks))]
        if len(knots) > 2:  # A single bin would repeat the column itself.
            features += [
                Feature(column_index, centre=low, gain=1 / (high - low), low=0, high=1)
                for low, high in pairwise(knots.tolist())
                if high - low > _MIN_BIN_WIDTH
            ]
    return features


def find_continuous_columns(x: Array) -> Indices:
    """Return the indices of the columns with more than two distinct values."""
    is_interior = (x > x.min(axis=0)) & (x < x.max(axis=0))
    return np.flatnonzero(is_interior.any(axis=0))


def select_top_features(
    dataset: Dataset, max_features: int, candidate_indices: Indices | None = None
) -> Indices:
    """Return the indices of up to `max_features` columns with the highest univariate scores."""
    if candidate_indices is None:
        candidate_indices = np.arange(dataset.x.shape[1])
    if len(candidate_indices) <= max_features:
        return candidate_indices
    ranking = np.argsort(-compute_univariate_scores(dataset)[candidate_indices], kind="stable")
    return np.sort(candidate_indices[ranking[:max_features]])


def compute_univariate_scores(dataset: Dataset) -> Array:
    """Return for each column the R² of the target's means over its bins, adjusted for chance."""
    dataset = dataset.subsample(_MAX_STATISTICS_ROWS, seed=0)
    centred_y = dataset.y - dataset.compute_mean(dataset.y)
    variance = dataset.compute_mean(centred_y**2).sum() or 1.0
    weighted_y = dataset.sample_weight[:, None] * centred_y

    edges = np.quantile(dataset.x, np.arange(1, _SCORE_BIN_COUNT) / _SCORE_BIN_COUNT, axis=0)
    bin_indices = np.zeros(dataset.x.shape, np.int8)
    for edge in edges:  # A value equal to an edge, as in a binary column, gets a bin of its own.
        bin_indices += dataset.x > edge
        bin_indices += dataset.x >= edge

    scores = np.zeros(dataset.x.shape[1])
    for bin_index in range(2 * _SCORE_BIN_COUNT - 1):
        membership = (bin_indices == bin_index).astype(float)
        bin_weight = dataset.sample_weight @ membership
        explained_squares = ((weighted_y.T @ membership) ** 2).sum(axis=0) / (bin_weight + TINY)
        # Each non-empty bin is a degree of freedom, which explains one `variance` of pure noise.
        scores += explained_squares / variance - (bin_weight > 0)
    return (scores + 1) / len(dataset)
