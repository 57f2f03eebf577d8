"""The statistics that relate a batch's loss to a Gaussian log likelihood."""

import numpy as np

from minibp.objective import Point
from minibp.objective.batch import Batch


def count_observations(batch: Batch) -> float:
    """Return the number of measured values that the targets represent."""
    count_per_sample: float = batch.n_out
    if batch.slope_layer:
        count_per_sample = np.average(np.isfinite(batch.target).sum(axis=1), weights=batch.weight)
    return batch.mean_duplicate_count * len(batch.x) * count_per_sample


def compute_observation_weight(batch: Batch) -> float:
    """Return the coefficient of one sample's loss in the total: 1 in a sum, 1 / n in a mean."""
    if batch.is_mean:
        return 1 / (batch.mean_duplicate_count * len(batch.x))
    if batch.weight is None:
        return 1.0
    return float(batch.weight.mean()) / batch.mean_duplicate_count


def compute_observation_curvature(point: Point) -> float:
    """Return a typical d²L/dy² of one observation: 2 for SSE, and 2 / N for MSE."""
    batch = point.batch
    curvature = batch.loss.estimate_typical_curvature(point.predictions, batch.target, batch.weight)
    return curvature * compute_observation_weight(batch) * (len(batch.x) if batch.is_mean else 1)


def compute_mean_square_noise(point: Point) -> float | None:
    """Return the weighted mean square of `Loss.noise`, or None if the loss has no noise level."""
    batch = point.batch
    residuals = batch.loss.noise(point.predictions, batch.target, batch.weight)
    if residuals is None:
        return None
    mean_per_sample = np.average((residuals**2).sum(axis=1), weights=batch.weight)
    total = mean_per_sample * batch.mean_duplicate_count * len(batch.x)
    return float(total / count_observations(batch))
