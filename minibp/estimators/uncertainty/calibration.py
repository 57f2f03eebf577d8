"""Probability calibration by temperature scaling, fitted on the out-of-fold predictions."""

from copy import replace

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.fitting import EnsembleResult
from minibp.estimators.ensemble.interpolation import PROBABILITY_EPSILON, build_logit_network
from minibp.estimators.ensemble.selection import compute_loss
from minibp.estimators.learners.composition import scale_output
from minibp.layers import Softmax
from minibp.layers.activations import softmax
from minibp.network import Network

# The grid of factors on the logits. A model trained on the loss is calibrated to within this range.
_INVERSE_TEMPERATURES = np.geomspace(0.5, 2, 21)
# The standard deviation of the prior on log temperature, which keeps the temperature near 1 on few
# rows.
_LOG_TEMPERATURE_PRIOR_STD = 0.25


def calibrate_ensemble(ensemble: EnsembleResult) -> EnsembleResult:
    """Return the classification `ensemble` with temperature-scaled probabilities."""
    if ensemble.is_interpolation_attempted:
        return ensemble
    oof_logits = np.log(ensemble.oof_predictions + PROBABILITY_EPSILON)
    inverse_temperature = _select_inverse_temperature(ensemble.validator.dataset, oof_logits)
    class_count = oof_logits.shape[1]
    logit_network = build_logit_network(ensemble.network, class_count)
    scaled_network = scale_output(logit_network, inverse_temperature, class_count)
    return replace(
        ensemble,
        network=Network(scaled_network, Softmax(), seed=0),
        oof_predictions=softmax(inverse_temperature * oof_logits),
    )


def _select_inverse_temperature(dataset: Dataset, oof_logits: Array) -> float:
    """Return the factor on the logits that minimizes the loss plus a log-normal prior's penalty."""
    losses = np.array(
        [compute_loss(dataset, softmax(factor * oof_logits)) for factor in _INVERSE_TEMPERATURES]
    )
    penalties = (np.log(_INVERSE_TEMPERATURES) / _LOG_TEMPERATURE_PRIOR_STD) ** 2 / 2 / len(dataset)
    return float(_INVERSE_TEMPERATURES[np.argmin(losses + penalties)])
