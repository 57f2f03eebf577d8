"""Argument checks for the plots that need a fitted estimator."""

from minibp.estimators import Classifier, Regressor
from minibp.estimators.base import get_fitted_network


def check_fitted_estimator(model: object, plot_name: str) -> None:
    """Raise TypeError if `model` is not an estimator, and NotFittedError if it is not fitted."""
    if not isinstance(model, Regressor | Classifier):
        raise TypeError(
            f"model must be a Regressor or a Classifier for plots.{plot_name}; "
            f"got a {type(model).__name__}."
        )
    get_fitted_network(model)


def check_output_index(model: Regressor | Classifier, output: int) -> None:
    """Raise ValueError unless `output` is the index of one of the model's outputs."""
    output_count = len(model.shares_)
    if output not in range(output_count):
        raise ValueError(f"output must be from 0 to {output_count - 1}; got {output}.")
