"""Transforms of a regression target, and their inverses for arrays and as network layers."""

from dataclasses import dataclass

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.layers import Exp, Feature, Features, Layer, Rescale
from minibp.layers.rescale import compute_midrange

# The minimum scale of a standardized target, for when a linear model leaves no residual.
_MIN_STD = 1e-9
# The margin by which a predicted logarithm may exceed its training range: a factor of about 2.
_LOG_MARGIN = 0.7


@dataclass(frozen=True)
class TargetTransform:
    """Affine scaling of one target, z = (y - offset) / scale. The default is the identity.

    A `scale` of 0 denotes a constant target: every y maps to 0, and every z back to `offset`.
    """

    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_range(cls, y: Array) -> TargetTransform:
        """Return the transform that maps the range of `y`, (n_samples, 1), to [-1, 1]."""
        midrange, half_range = compute_midrange(y)
        return cls(float(midrange[0]), float(half_range[0]))

    @classmethod
    def from_moments(cls, dataset: Dataset) -> TargetTransform:
        """Return the transform that gives ``dataset.y`` a weighted mean of 0 and variance of 1."""
        mean = float(dataset.compute_mean(dataset.y)[0])
        std = float(np.sqrt(dataset.compute_mean((dataset.y - mean) ** 2)[0]))
        return cls(mean, max(std, _MIN_STD))

    def transform(self, y: Array) -> Array:
        """Map targets from their original units to scaled units."""
        return (y - self.offset) / (self.scale or np.inf)

    def inverse_transform(self, z: Array) -> Array:
        """Map predictions from scaled units to the original units."""
        return self.offset + self.scale * z

    def apply_weight(self, weight: float, total_weight: float) -> TargetTransform:
        """Return the transform whose inverse is this one's times `weight` / `total_weight`.

        One layer then both inverts the scaling of a member and weights it in a mean.
        """
        return TargetTransform(
            self.offset * weight / total_weight, self.scale * weight / total_weight
        )


def build_inverse_layer(*transforms: TargetTransform) -> Rescale:
    """Return the layer that applies ``transforms[j].inverse_transform`` to column j."""
    scales = [transform.scale for transform in transforms]
    offsets = [transform.offset for transform in transforms]
    return Rescale(0, scales, offsets)


@dataclass(frozen=True)
class LogTransform:
    """The logarithm of a shifted target, z = log(y - offset).

    Inverting a prediction of z gives about the median of y. Multiplying its distance from `offset`
    by a smearing factor (Duan, 1983) corrects it to the mean.
    """

    offset: float

    def transform(self, y: Array) -> Array:
        """Return log(`y` - `offset`)."""
        return np.log(y - self.offset)

    def build_inverse_layers(self, training_z: Array) -> tuple[Layer, ...]:
        """Return layers for exp(z) + `offset`, with z clipped near the range of `training_z`."""
        low = float(training_z.min()) - _LOG_MARGIN
        high = float(training_z.max()) + _LOG_MARGIN
        clipping = Features(1, (Feature(0, low=low, high=high),))
        return clipping, Exp(), build_inverse_layer(TargetTransform(self.offset))

    def apply_smearing(self, predictions: Array, factor: float) -> Array:
        """Multiply the distance of `predictions` from `offset` by `factor`."""
        return self.offset + factor * (predictions - self.offset)

    def build_smearing_layer(self, factor: float) -> Rescale:
        """Return `apply_smearing` as a layer."""
        return build_inverse_layer(TargetTransform(self.offset * (1 - factor), factor))
