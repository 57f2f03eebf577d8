"""Ensemble weights, by greedy selection with replacement (Caruana et al., 2004) or by evidence.

`oof_predictions` has the shape (n_candidates, n_samples, n_outputs) throughout, and candidate 0 is
the linear baseline. Predictions for classification are probabilities.
"""

from copy import replace

import numpy as np

from minibp.data import Array, Indices, Mask
from minibp.estimators.dataset import Dataset
from minibp.objective.batch import Batch

# The numbers of greedy rounds and of bootstrap samples. More of either change the weights by less
# than their sampling error.
_GREEDY_ROUND_COUNT = 8
_BOOTSTRAP_COUNT = 10
_MAX_BOOTSTRAP_ROWS = 20_000  # The maximum size of a bootstrap sample.
# The ensemble weight below which a candidate is dropped, since it would enlarge the model but
# hardly change a prediction.
_MIN_ENSEMBLE_WEIGHT = 0.06
# The excess over the best candidate's loss, in standard errors, above which a candidate may be
# pruned. An equally accurate candidate exceeds it with a probability of about 2%.
_PRUNING_STANDARD_ERRORS = 2.0
_PROBABILITY_SMOOTHING = 1e-4  # Added to each probability, so that no single row dominates a loss.


def compute_loss(dataset: Dataset, predictions: Array) -> float:
    """Return the weighted loss of `predictions`, (n_samples, n_outputs)."""
    batch = Batch.from_arrays(
        dataset.nonuniform_sample_weight, dataset.loss, dataset.x[:, :0], dataset.y
    )
    return batch.value(_as_loss_input(dataset, predictions))


def compute_constant_loss(dataset: Dataset) -> float:
    """Return the loss of predicting the mean target, or the class frequencies, for every row."""
    return compute_loss(dataset, np.broadcast_to(dataset.compute_mean(dataset.y), dataset.y.shape))


def select_greedily(dataset: Dataset, oof_predictions: Array) -> Array:
    """Add the best candidate in each round; return the weights of the best round."""
    counts = np.zeros(len(oof_predictions))
    prediction_sum = np.zeros(oof_predictions.shape[1:])
    best_weights = counts
    best_loss = np.inf
    for ensemble_size in range(1, _GREEDY_ROUND_COUNT + 1):
        losses = [
            compute_loss(dataset, (prediction_sum + predictions) / ensemble_size)
            for predictions in oof_predictions
        ]
        selected = np.argmin(losses)
        counts[selected] += 1
        prediction_sum += oof_predictions[selected]
        if ensemble_size == 1 or losses[selected] < best_loss:
            best_weights = counts / ensemble_size
            best_loss = losses[selected]
    return best_weights


def select_by_cross_validation(
    dataset: Dataset, oof_predictions: Array, group_ids: Indices
) -> Array:
    """Return the bagged greedy weights if their loss is significantly below the baseline's.

    Otherwise the baseline gets all the weight.
    """
    weights = _select_with_bagging(dataset, oof_predictions)
    baseline_losses = _compute_row_losses(dataset, oof_predictions[0])
    ensemble_losses = _compute_row_losses(dataset, np.tensordot(weights, oof_predictions, 1))
    if dataset.loss.squared:  # The squared error of one outlier would dominate the test.
        baseline_losses = np.sqrt(baseline_losses)
        ensemble_losses = np.sqrt(ensemble_losses)
    improvements = np.bincount(group_ids, baseline_losses - ensemble_losses)
    standard_error = improvements.std() / np.sqrt(max(len(improvements) - 1, 1))
    # Selecting the weights on these same rows biases the improvement by up to one standard error.
    if improvements.mean() > standard_error:
        return weights
    baseline_only = np.zeros(len(oof_predictions))
    baseline_only[0] = 1
    return baseline_only


def select_by_evidence(log_evidences: Array) -> Array:
    """Return the posterior probability of each candidate, with the improbable ones set to 0."""
    weights = np.exp(log_evidences - log_evidences.max())
    # Every other candidate can represent a linear function, so the baseline counts only if best.
    if weights[0] != 1:
        weights[0] = 0
    weights[weights < _MIN_ENSEMBLE_WEIGHT] = 0
    return np.asarray(weights / weights.sum())


def find_dominated_candidates(dataset: Dataset, oof_predictions: Array) -> Mask:
    """Mark the candidates that get no weight and have a significantly higher loss than the best."""
    losses = np.array(
        [_compute_row_losses(dataset, predictions) for predictions in oof_predictions]
    )
    excess_losses = losses - losses[losses.mean(axis=1).argmin()]
    thresholds = _PRUNING_STANDARD_ERRORS * excess_losses.std(axis=1) / np.sqrt(len(dataset))
    is_worse = excess_losses.mean(axis=1) > thresholds
    return np.asarray(is_worse & (select_greedily(dataset, oof_predictions) == 0))


def _select_with_bagging(dataset: Dataset, oof_predictions: Array) -> Array:
    """Average the greedy weights over bootstrap samples, which reduces their variance."""
    rng = np.random.default_rng(0)
    targets_only = replace(dataset, x=dataset.x[:, :0])  # Avoids copying x for each sample.
    bootstrap_weights = []
    for _ in range(_BOOTSTRAP_COUNT):
        row_indices = rng.integers(len(dataset), size=min(len(dataset), _MAX_BOOTSTRAP_ROWS))
        bootstrap_weights.append(
            select_greedily(targets_only[row_indices], oof_predictions[:, row_indices])
        )
    weights = np.mean(bootstrap_weights, axis=0)
    weights[weights < min(_MIN_ENSEMBLE_WEIGHT, weights.max())] = 0
    return np.asarray(weights / weights.sum())


def _compute_row_losses(dataset: Dataset, predictions: Array) -> Array:
    """Return each row's weighted contribution to the loss."""
    row_losses = dataset.loss.row_values(_as_loss_input(dataset, predictions), dataset.y)
    return dataset.sample_weight * row_losses


def _as_loss_input(dataset: Dataset, predictions: Array) -> Array:
    """Convert probabilities to logits if the loss takes logits."""
    if dataset.loss.takes_logits:
        return np.log(predictions + _PROBABILITY_SMOOTHING)
    return predictions
