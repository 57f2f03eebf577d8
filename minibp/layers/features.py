"""The feature encoding layer: fixed transforms of single columns, with imputation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from typing_extensions import override

from minibp.data import Array, Indices, check_count
from minibp.layers.base import Layer, Params

type FeatureShape = Literal["ramp", "level", "wave", "soft", "log"]
FEATURE_SHAPES: tuple[FeatureShape, ...] = ("ramp", "level", "wave", "soft", "log")
# The default bound of a feature. It is finite because not every export language has a literal for
# infinity.
_UNBOUNDED = 1e300
# The bound on t / high in a "soft" feature, whose square must not overflow.
_MAX_SOFT_RATIO = 1e150


class Feature(NamedTuple):
    """A fixed transform of one input column, as a function of t = (x[column] - centre) * gain.

    Parameters
    ----------
    column : int
        The index of the input column.
    shape : {"ramp", "level", "wave", "soft", "log"}, default="ramp"
        The function of t:

        - "ramp": t clipped to [low, high].
        - "level": 1 if low <= t <= high and 0 otherwise, as in one-hot encoding.
        - "wave": sin t, for cyclical encoding.
        - "soft": t / √(1 + (t / high)²), a smooth clipping that never exceeds `high`.
        - "log": low + high * asinh t, a logarithm that is also defined for t <= 0.
    centre : float, default=0.0
        The value subtracted from the input.
    gain : float, default=1.0
        The scale factor applied after centring.
    low : float, default=-1e300
        The lower bound for "ramp" and "level"; the offset for "log".
    high : float, default=1e300
        The upper bound for "ramp", "level" and "soft"; the scale factor for "log".
    fill : float, default=0.0
        The output where the input is missing (NaN).
    """

    column: int
    shape: FeatureShape = "ramp"
    centre: float = 0.0
    gain: float = 1.0
    low: float = -_UNBOUNDED
    high: float = _UNBOUNDED
    fill: float = 0.0


class _FeatureGroup(NamedTuple):
    """The features that have the same `shape`, as arrays for vectorized evaluation."""

    shape: FeatureShape
    output_indices: Indices
    input_indices: Indices
    #: centre, gain, low, high and fill, with shape (5, n_features, 1).
    constants: Array


@dataclass(frozen=True, repr=False)
class Features(Layer):
    """Feature encoding layer with one output per `Feature`.

    A network that starts with this layer accepts missing values (NaN).

    Parameters
    ----------
    n_in : int
        The number of input columns.
    features : sequence of Feature
        The transform that computes each output column.

    Examples
    --------
    >>> layer = Features(1, [Feature(0, gain=2, fill=7), Feature(0, "level", low=3, high=3)])
    >>> layer.forward({}, np.array([[1], [3], [np.nan]]))
    array([[2., 0.],
           [6., 1.],
           [7., 0.]])
    """

    n_in: int
    features: tuple[Feature, ...]

    fills_gaps = True

    def __post_init__(self) -> None:
        check_count("n_in", self.n_in)
        features = tuple(_as_feature(fields) for fields in self.features)
        _check_features(features, self.n_in)
        object.__setattr__(self, "features", features)

    @property
    def n_out(self) -> int:
        """The number of features."""
        return len(self.features)

    @cached_property
    def _groups(self) -> list[_FeatureGroup]:
        """The features, grouped by shape."""
        groups = []
        for shape in FEATURE_SHAPES:
            indices = [i for i, feature in enumerate(self.features) if feature.shape == shape]
            if indices:
                features = [self.features[i] for i in indices]
                input_indices = np.array([feature.column for feature in features])
                constants = _stack_constants(features).T[:, :, None]
                groups.append(_FeatureGroup(shape, np.array(indices), input_indices, constants))
        return groups

    @override
    def forward(self, params: Params, x: Array) -> Array:
        # Both passes work on transposed arrays, so that each input column is contiguous.
        outputs = np.empty((self.n_out, len(x)))
        inputs = np.ascontiguousarray(x.T, np.float64)
        has_missing = np.isnan(inputs).any()
        for shape, output_indices, input_indices, constants in self._groups:
            centre, gain, low, high, fill = constants
            t = inputs[input_indices]
            t -= centre
            t *= gain
            match shape:
                case "ramp":
                    np.maximum(t, low, out=t)
                    np.minimum(t, high, out=t)
                case "level":
                    t = (low <= t) & (t <= high)
                case "wave":
                    t = np.sin(t)
                case "soft":
                    t /= np.sqrt(1 + (t / high).clip(-_MAX_SOFT_RATIO, _MAX_SOFT_RATIO) ** 2)
                case "log":
                    t = low + high * np.arcsinh(t)
            if has_missing:
                t = np.where(np.isnan(inputs)[input_indices], fill, t)
            outputs[output_indices] = t
        return outputs.T.astype(np.float32) if x.dtype == np.float32 else outputs.T

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        dx = np.zeros((self.n_in, len(x)), dy.dtype)
        for shape, output_indices, input_indices, constants in self._groups:
            centre, gain, low, high, _ = constants
            t = (x.T[input_indices] - centre) * gain
            match shape:
                case "ramp":  # 1/2 at a bound, so two ramps that meet there contribute equally.
                    derivative = (np.sign(t - low) + np.sign(high - t)) / 2
                case "level":  # Piecewise constant: the derivative is 0.
                    continue
                case "wave":
                    derivative = np.cos(t)
                case "soft":
                    derivative = (1 + (t / high) ** 2) ** -1.5
                case "log":
                    derivative = high / np.hypot(1, t)
            contributions = np.where(np.isnan(t), 0, derivative * gain * dy.T[output_indices])
            np.add.at(dx, input_indices, contributions)  # Features may share an input column.
        return dx.T

    @override
    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_in} to {self.n_out})"


def _as_feature(fields: Iterable[Any]) -> Feature:
    """Convert a `Feature`, or a sequence of its leading fields, to one of built-in scalars."""
    column, shape, centre, gain, low, high, fill = Feature(*fields)
    return Feature(
        int(column), shape, float(centre), float(gain), float(low), float(high), float(fill)
    )


def _stack_constants(features: Iterable[Feature]) -> Array:
    """Return each feature's centre, gain, low, high and fill, with shape (n_features, 5)."""
    return np.array([feature[2:] for feature in features])


def _check_features(features: tuple[Feature, ...], n_in: int) -> None:
    """Raise ValueError if `features` is empty or one has an invalid column, shape or constant."""
    if not features:
        raise ValueError("features is empty; pass at least one Feature.")
    for index, feature in enumerate(features):
        if not 0 <= feature.column < n_in:
            raise ValueError(
                f"features[{index}].column must be from 0 to {n_in - 1} for n_in={n_in}, "
                f"not {feature.column}."
            )
        if feature.shape not in FEATURE_SHAPES:
            raise ValueError(
                f"features[{index}].shape must be one of {FEATURE_SHAPES}, not {feature.shape!r}."
            )
    is_finite = np.isfinite(_stack_constants(features))
    if not is_finite.all():
        index = int(is_finite.all(axis=1).argmin())
        raise ValueError(f"features[{index}] must have finite values, but is {features[index]}.")
