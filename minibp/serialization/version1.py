"""Support for format version 1: migrating its descriptions, and its prediction intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from minibp.data import Array, iterate_blocks
from minibp.layers import chain
from minibp.network import Network

# The maximum number of generated column names, in case a file's input count is corrupt.
_MAX_DEFAULT_COLUMN_NAMES = 10**6
_BLOCK_ROWS = 4096


def migrate_description(value: Any) -> Any:
    """Convert a version 1 model description to version 2, recursively."""
    match value:
        case list():
            return [migrate_description(item) for item in value]
        case {"class": "Spread", "own": False, "fields": fields}:
            return {"record": "version 1 spread", "fields": migrate_description(fields)}
        case {"network": {"layers": _} as fields}:
            return {"network": migrate_description(fields) | {"binary_logits": False}}
        case {"estimator": _, "fitted": dict(fitted)}:
            return value | {
                "fitted": _build_default_attributes(fitted) | migrate_description(fitted)
            }
        case dict():
            return {key: migrate_description(item) for key, item in value.items()}
    return value


def _build_default_attributes(fitted: dict[str, Any]) -> dict[str, Any]:
    """Return descriptions of the fitted attributes that version 1 lacks, by file key."""
    column_count = min(fitted["n_features_in_"], _MAX_DEFAULT_COLUMN_NAMES)
    names = fitted["network_"]["network"]["input_names"]
    if not names:
        names = [f"column {index}" for index in range(column_count)]
    # Version 1 supported only numeric columns without missing values.
    numeric_fields = {"kind": "number", "levels": [], "gaps": False, "became": "numeric"}
    columns = [{"record": "column", "fields": {"name": name} | numeric_fields} for name in names]
    output_count = len(fitted["spreads_"]["list"]) if "spreads_" in fitted else 1
    note = "This model is from minibp 0.1.0: it accepts no categorical columns or missing values."
    return {
        "columns_": {"list": columns},
        "shares_": {"list": [{"dict": [["a line and small networks", 1.0]]}] * output_count},
        "notes_": {"list": [note]},
        "outliers_": {"objects": [], "shape": [0]},
        "blind_": None,
    }


@dataclass(frozen=True, eq=False)
class Version1IntervalModel:
    """The prediction intervals of one output of a version 1 Regressor, for standardized inputs.

    The predictive variance is the sum of the noise variance, the posterior variance of the linear
    model and of each member's output layer (Laplace approximation), and the variance between
    members. Out-of-fold residuals calibrate that sum. Outside the training range, up to the whole
    residual variance of the linear model is added.
    """

    members: list[Network]
    ensemble_weights: Array
    #: The coefficients of the linear term that is added to each member, with the intercept last.
    linear_coefs: Array
    #: The posterior covariances for unit noise: the linear model's, then each output layer's.
    covariances: list[Array]
    feature_bounds: Array  # The minimum and the maximum of each training input.
    noise_std: float
    extrapolation_std: float
    standardized_residuals: Array  # Sorted |out-of-fold residual| / uncalibrated std.
    target_scale: float  # The divisor that standardized the target.

    def predict_std(self, x: Array, mean: Array) -> Array:
        """Return the predictive standard deviation at each row of `x`, in the target's units."""
        variance = np.concatenate(
            [self._compute_variance(x[block]) for block in iterate_blocks(len(x), _BLOCK_ROWS)]
        )
        std: Array = self.target_scale * np.sqrt(variance)
        return std

    def predict_interval(self, x: Array, mean: Array, level: float) -> tuple[Array, Array]:
        """Return the lower and upper bounds of the interval with nominal coverage `level`."""
        half_width = self.predict_std(x, mean) * self._compute_critical_value(level)
        return mean - half_width, mean + half_width

    @property
    def _calibration_factor(self) -> float:
        """The root mean square of the standardized residuals, or 1 if they are all zero."""
        residuals = self.standardized_residuals
        return math.sqrt(residuals @ residuals / len(residuals)) or 1.0

    def _compute_critical_value(self, level: float) -> float:
        """Return the half-width, in standard deviations, of the interval with coverage `level`."""
        residual_count = len(self.standardized_residuals)
        # The rank of a new residual among the stored ones is uniformly distributed.
        coverages = np.arange(residual_count + 1) / (residual_count + 1)
        quantile = float(np.interp(level, coverages, [0, *self.standardized_residuals]))
        if level > coverages[-1]:  # Beyond the largest residual, assume a normal tail.
            normal_quantile = NormalDist().inv_cdf
            quantile *= normal_quantile((1 + level) / 2) / normal_quantile((1 + coverages[-1]) / 2)
        return quantile / self._calibration_factor

    def _compute_variance(self, x: Array) -> Array:
        """Return the predictive variance at each row of `x`, in standardized units."""
        design_matrix = _append_ones(x)
        linear_leverage = _compute_leverage(design_matrix, self.covariances[0])
        total_leverage = linear_leverage.copy()
        ensemble_variance: Array | float = 0.0
        if self.members:
            weights = self.ensemble_weights
            features, outputs = zip(*(_run_member(member, x) for member in self.members))
            member_leverages = list(map(_compute_leverage, features, self.covariances[1:]))
            total_leverage += weights @ np.array(member_leverages)
            member_predictions = np.array(outputs) + self.linear_coefs @ design_matrix.T
            ensemble_mean = weights @ member_predictions / weights.sum()
            ensemble_variance = weights @ (member_predictions - ensemble_mean) ** 2
        uncalibrated_variance = self.noise_std**2 * (1 + total_leverage) + ensemble_variance

        # Measured from the bounding box of the training inputs.
        squared_distance = ((x - x.clip(*self.feature_bounds)) ** 2).sum(axis=1)
        extrapolation_variance = (
            self.extrapolation_std**2
            * squared_distance
            / (1 + squared_distance)
            * (1 + linear_leverage)
        )
        variance: Array = (
            self._calibration_factor**2 * uncalibrated_variance + extrapolation_variance
        )
        return variance


def _run_member(member: Network, x: Array) -> tuple[Array, Array]:
    """Return the design matrix of the member's output layer, and the member's output."""
    *_, hidden_activations, output = chain.forward(member.chain, x)
    return _append_ones(hidden_activations), output[:, 0]


def _append_ones(features: Array) -> Array:
    """Append a column of ones, for the intercept."""
    return np.column_stack([features, np.ones(len(features))])


def _compute_leverage(features: Array, covariance: Array) -> Array:
    """Return f' @ covariance @ f for each row f of `features`."""
    leverage: Array = np.maximum(np.einsum("ij,ij->i", features @ covariance, features), 0)
    return leverage
