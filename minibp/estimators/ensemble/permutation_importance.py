"""Permutation importance of the user's columns, measured on out-of-fold rows."""

import numpy as np

from minibp.data import Array, Indices, iterate_blocks
from minibp.estimators.ensemble.fitting import EnsembleResult
from minibp.estimators.ensemble.selection import compute_constant_loss, compute_loss
from minibp.layers import Features, chain
from minibp.network import Network

# Limits on the permuted rows and on the total input values, which keep the time of this computation
# a small fraction of a fit.
_MAX_PERMUTED_ROWS = 600
_MAX_PERMUTED_VALUES = 10**7
# The minimum number of permuted rows. On fewer, sampling error dominates the ranking of columns.
_MIN_PERMUTED_ROWS = 30
# The maximum number of permuted columns. Each needs one prediction per row, and any further column
# has an importance below 0.1%.
_MAX_PERMUTED_COLUMNS = 1000
_MAX_BATCH_VALUES = 2**20  # The maximum input values per call to predict, which bounds its memory.
# The minimum reduction of the total loss below a constant's, in multiples of the constant's loss
# per row. A smaller one is within the sampling error, so all importances are 0.
_MIN_IMPROVEMENT_ROWS = 6.0
_NO_COLUMN = -1  # The column index that permutes nothing, which gives the reference loss.


def compute_permutation_importance(preprocessor: Features, ensemble: EnsembleResult) -> Array:
    """Return the loss increase when each input column of `preprocessor` is permuted.

    The result sums to 1, or is all 0 if the ensemble is no better than a constant.
    """
    dataset, folds = ensemble.validator.dataset, ensemble.validator.folds
    importances = np.zeros(preprocessor.n_in)
    if _has_reliable_folds(ensemble):
        max_loss = compute_constant_loss(dataset) * (1 - _MIN_IMPROVEMENT_ROWS / len(dataset))
        if compute_loss(dataset, ensemble.oof_predictions) > max_loss:
            return importances

    rng = np.random.default_rng(ensemble.validator.seed)
    values_per_row = min(preprocessor.n_in, _MAX_PERMUTED_COLUMNS) * preprocessor.n_out
    row_count = max(_MAX_PERMUTED_VALUES // values_per_row, _MIN_PERMUTED_ROWS)
    row_count = min(row_count, _MAX_PERMUTED_ROWS)
    # Take the rows fold by fold, so that few members are needed. A small dataset is repeated.
    row_indices = np.resize(np.lexsort((rng.random(len(dataset)), folds.fold_ids)), row_count)
    replacement_x = dataset.x[rng.integers(len(dataset), size=row_count)]

    source_indices = np.array([feature.column for feature in preprocessor.features])
    column_indices = np.unique(source_indices)
    if len(column_indices) > _MAX_PERMUTED_COLUMNS:
        x = dataset.x[row_indices]
        sensitivities = _estimate_sensitivities(ensemble.network, x, replacement_x, rng)
        column_sensitivities = np.bincount(source_indices, sensitivities)[column_indices]
        ranking = np.argsort(-column_sensitivities, kind="stable")
        column_indices = column_indices[ranking[:_MAX_PERMUTED_COLUMNS]]

    predictions = _predict_permuted(
        ensemble, row_indices, replacement_x, source_indices, np.append(_NO_COLUMN, column_indices)
    )
    subsample = dataset[row_indices]
    losses = np.array([compute_loss(subsample, prediction) for prediction in predictions])
    importances[column_indices] = np.maximum(losses[1:] - losses[0], 0)
    return np.asarray(importances / (importances.sum() or 1))


def _has_reliable_folds(ensemble: EnsembleResult) -> bool:
    """Return whether the members of the folds are representative of the final model."""
    return not (ensemble.validator.folds.is_small_sample or ensemble.interpolates_training_data)


def _build_fold_models(ensemble: EnsembleResult, fold: int) -> list[tuple[Network, float]]:
    """Return the weighted models that predict `fold`: held-out members, or else the final model."""
    if not _has_reliable_folds(ensemble):
        return [(ensemble.network, 1.0)]
    return [(result.build_fold_model(fold), weight) for result, weight in ensemble.selected_results]


def _predict_permuted(
    ensemble: EnsembleResult,
    row_indices: Indices,
    replacement_x: Array,
    source_indices: Indices,
    column_indices: Indices,
) -> Array:
    """Predict the rows at `row_indices` with each of `column_indices` permuted in turn.

    Permuted features come from `replacement_x`. `source_indices` gives the user's column for
    each feature. The result has the shape (n_columns, n_rows, n_outputs).
    """
    dataset = ensemble.validator.dataset
    x = dataset.x[row_indices]
    fold_ids = ensemble.validator.folds.fold_ids[row_indices]
    predictions = np.zeros((len(column_indices), len(row_indices), dataset.y.shape[1]))
    for fold in np.unique(fold_ids).tolist():
        weighted_models = _build_fold_models(ensemble, fold)
        is_in_fold = fold_ids == fold
        fold_x = x[is_in_fold]
        for block in iterate_blocks(len(column_indices), max(_MAX_BATCH_VALUES // fold_x.size, 1)):
            is_permuted = source_indices == column_indices[block, None]
            permuted_x = np.where(is_permuted[:, None], replacement_x[is_in_fold], fold_x)
            for model, weight in weighted_models:
                outputs = model.predict(permuted_x.reshape(-1, x.shape[1]))
                outputs = outputs.reshape(*permuted_x.shape[:2], -1)
                predictions[block, is_in_fold] += weight * outputs
    return predictions


def _estimate_sensitivities(
    network: Network, x: Array, replacement_x: Array, rng: np.random.Generator
) -> Array:
    """Return per feature the first-order squared change of the outputs if it were replaced."""
    tape = chain.forward(network.chain, x)
    # One random projection of the outputs needs a single backward pass.
    dx = chain.compute_input_gradient(network.chain, tape, rng.normal(size=tape[-1].shape))
    sensitivities: Array = ((dx * (replacement_x - x)) ** 2).sum(axis=0)
    return sensitivities
