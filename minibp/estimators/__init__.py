"""scikit-learn-style estimators, which fit a cross-validated ensemble to a raw table."""

from minibp.estimators.base import DataWarning, ExtrapolationWarning
from minibp.estimators.classifier import Classifier
from minibp.estimators.regressor import Regressor

__all__ = ["Classifier", "DataWarning", "ExtrapolationWarning", "Regressor"]
