"""Diagnostics for `Result.reason`: stalls at a poor fit, saturated units and unscaled data."""

import math
from collections.abc import Iterator

import numpy as np

from minibp.data import Array, subsample_strided
from minibp.layers import Dense, Rescale, chain
from minibp.layers.rescale import compute_midrange
from minibp.losses.base import is_residual_loss
from minibp.network import Frozen, Network
from minibp.objective import Objective, Point

# Fractions of the baseline loss, which is the loss of the best constant prediction.
_NEGLIGIBLE_LOSS_FRACTION = 1e-3  # A smaller reduction is no improvement on the baseline.
_GOOD_FIT_LOSS_FRACTION = 0.1  # Up to this, a fit is accepted even with saturated units.
_POOR_FIT_LOSS_FRACTION = 0.5  # Above this, on unscaled data, hidden units are assumed inactive.

# A unit is saturated if its derivative is near zero on most samples, and a layer if enough of its
# units are.
_SATURATED_DERIVATIVE = 1e-4
_SATURATED_SAMPLE_FRACTION = 0.9
_SATURATED_UNIT_FRACTION = 0.5
_MAX_SATURATION_CHECK_ROWS = 1000

# A column is near unit scale within these bounds.
_MAX_COLUMN_MAGNITUDE = 20
_MIN_COLUMN_RANGE = 0.05

_UNDERFITTING_HINT = (
    "If y does depend on x, the hidden units may be too few, dead, saturated or identical, or the "
    "penalty too strong: try more units, another seed or init, or less weight_decay."
)


def diagnose_stall(net: Network, objective: Objective, final_point: Point) -> str:
    """Explain why a stall at `final_point` is not convergence, or return "" if it is."""
    baseline_loss = _compute_baseline_loss(objective, final_point)
    if _has_fitted_constant_targets(objective, final_point):
        return ""
    loss_fractions = {
        "The network": 1 - (baseline_loss - final_point.loss) / (abs(baseline_loss) or math.nan)
    }
    loss_fractions |= _compute_output_loss_fractions(objective, final_point)
    scaling_hint = diagnose_scaling(net, objective)
    for subject, fraction in loss_fractions.items():
        if not fraction < 1 - _NEGLIGIBLE_LOSS_FRACTION:
            hint = scaling_hint or _UNDERFITTING_HINT
            return f"{subject} is no better than a constant prediction. {hint}"
    worst_fraction = max(loss_fractions.values())
    if scaling_hint and worst_fraction > _GOOD_FIT_LOSS_FRACTION:
        is_poor_fit = worst_fraction > _POOR_FIT_LOSS_FRACTION
        for layer_name, saturated_fraction in _iterate_saturated_fractions(net, objective):
            if saturated_fraction >= _SATURATED_UNIT_FRACTION or is_poor_fit:
                return f"The {layer_name} units appear saturated or inactive. {scaling_hint}"
    return ""


def _compute_output_loss_fractions(objective: Objective, final_point: Point) -> dict[str, float]:
    """Return each varying output's loss relative to a constant's, if there are several outputs.

    A loss has no value per output. For one of the residuals, Σ residual · dL/dy is in proportion
    to it, and for binary labels the squared error of the probabilities serves.
    """
    loss, targets = objective.loss_function, objective.targets
    if targets.shape[1] == 1 or not (loss.binary or is_residual_loss(loss, targets)):
        return {}

    def compute_output_losses(outputs: Array) -> Array:
        outputs = np.broadcast_to(outputs, targets.shape).astype(np.float64)
        dy = loss.backward(outputs, targets)
        terms = dy * dy if loss.binary else dy * (outputs - targets)
        output_losses: Array = np.average(terms, axis=0, weights=objective.batch.weight)
        return output_losses

    constants = _list_constant_predictions(objective, final_point)
    baselines = np.min([compute_output_losses(constant) for constant in constants], axis=0)
    fractions = compute_output_losses(final_point.outputs) / baselines
    _, half_ranges = compute_midrange(targets)
    return {f"Output {index}": float(fractions[index]) for index in np.flatnonzero(half_ranges)}


def diagnose_scaling(net: Network, objective: Objective) -> str:
    """Recommend `Rescale` if a `Dense` network has data far from unit scale, or else return ""."""
    if not any(isinstance(layer, Dense) for layer in net.layers):
        return ""
    input_name = f"the input to layer {len(net.fixed_chain)}" if net.fixed_chain else "x"
    arrays = {input_name: objective.inputs}
    if not isinstance(net.layers[-1], Rescale | Frozen):
        arrays["y"] = objective.targets
    for name, array in arrays.items():
        minima = array.min(axis=0)
        maxima = array.max(axis=0)
        is_too_large = np.maximum(maxima, -minima) > _MAX_COLUMN_MAGNITUDE
        is_too_narrow = (minima < maxima) & (maxima - minima < _MIN_COLUMN_RANGE)
        is_unscaled = is_too_large | is_too_narrow
        if is_unscaled.any():
            column = is_unscaled.argmax()
            return (
                f"Column {column} of {name} ranges from {minima[column]:.4g} to "
                f"{maxima[column]:.4g}, far from unit scale: add Rescale layers, as "
                "mlp(..., scale=(x, y)) does."
            )
    return ""


def _compute_baseline_loss(objective: Objective, final_point: Point) -> float:
    """Return the loss of the best constant prediction."""
    constants = _list_constant_predictions(objective, final_point)
    return min(map(objective.compute_constant_loss, constants))


def _list_constant_predictions(objective: Objective, final_point: Point) -> list[Array]:
    """Return candidates for the best constant prediction, which depends on the loss function."""
    loss_function = objective.loss_function
    target_mean = objective.targets.mean(axis=0)
    candidates: list[Array] = [final_point.outputs.mean(axis=0)]
    if loss_function.takes_logits:
        p = target_mean.clip(1e-6, 1 - 1e-6)
        candidates.append(np.log(p / (1 - p) if loss_function.binary else p))
    else:
        candidates += [target_mean, np.median(objective.targets, axis=0)]
    return candidates


def _has_fitted_constant_targets(objective: Objective, final_point: Point) -> bool:
    """Return whether the targets are constant and the network reproduces them."""
    targets = objective.targets
    if np.ptp(targets, axis=0).any():
        return False
    # The baseline loss is 0 for constant targets, so compare with distant predictions.
    distant_predictions = (0, 2 * targets[0] + 1)
    reference_loss = max(map(objective.compute_constant_loss, distant_predictions))
    return final_point.loss <= _NEGLIGIBLE_LOSS_FRACTION * reference_loss


def _iterate_saturated_fractions(net: Network, objective: Objective) -> Iterator[tuple[str, float]]:
    """Yield the class name and the fraction of saturated units of each activation layer."""
    inputs = subsample_strided(objective.inputs, _MAX_SATURATION_CHECK_ROWS)
    tape = chain.forward(net.trainable_chain, inputs)
    for (layer, params), x, y in zip(net.trainable_chain, tape, tape[1:]):
        if params or layer.only_rescales or layer.gives_probabilities:
            continue
        derivatives = layer.backward(params, x, y, np.ones_like(y))
        sample_fractions = np.mean(abs(derivatives) < _SATURATED_DERIVATIVE, axis=0)
        yield type(layer).__name__, float(np.mean(sample_fractions > _SATURATED_SAMPLE_FRACTION))
