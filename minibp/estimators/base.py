"""The base class of Regressor and Classifier: hyperparameters and input validation."""

import inspect
import math
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, Literal
lazy from concurrent.futures import InterpreterPoolExecutor

import numpy as np
from typing_extensions import Self, override

from minibp.data import (
    Array,
    Data,
    Indices,
    check_count,
    check_instance,
    check_number,
    get_column_names,
    select_columns,
)
from minibp.data.column_names import get_column_labels
from minibp.data.parsing import parse_table
from minibp.estimators.ensemble.cross_validation import JobRunner
from minibp.estimators.ensemble.fitting import EnsembleResult, FitOptions
from minibp.estimators.ensemble.out_of_fold import OutOfFoldPredictions
from minibp.estimators.ensemble.permutation_importance import compute_permutation_importance
from minibp.estimators.learners.bayesian_mlp import BayesianMLPLearner
from minibp.estimators.preprocessing.columns import Column, encode_columns, format_column_name
from minibp.estimators.preprocessing.training_data import TrainingData
from minibp.estimators.routing import MetadataRoutingMixin
from minibp.layers import Layer, Tanh
from minibp.losses import Loss
from minibp.network import Network
from minibp.text import ProgressLine, format_argument, format_list

type HiddenSizes = Literal["auto"] | int | Sequence[int]
type Seed = int | np.random.RandomState | None

# The fraction of its training range by which an input may exceed that range without a warning.
_EXTRAPOLATION_MARGIN = 0.3
# The relative rounding error that is tolerated in a column that was constant in training.
_CONSTANT_COLUMN_TOLERANCE = 1e-6
# The base seed is _SEED_STRIDE times a random integer below _SEED_COUNT, so it is below 2³¹.
# Changing either would change the model for each random_state.
_SEED_COUNT = 2**29
_SEED_STRIDE = 4


class ExtrapolationWarning(UserWarning):
    """An input lies outside its training range by more than 30% of that range."""


class DataWarning(UserWarning):
    """Rows were dropped, values were treated as missing, or categories look inconsistent."""


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`."""


class Estimator(MetadataRoutingMixin):
    """The base class of `Regressor` and `Classifier`, which document the attributes.

    As in scikit-learn, the constructor only stores the hyperparameters, and `fit` validates them.
    """

    network_: Network
    columns_: list[Column]
    n_features_in_: int
    has_string_names_: bool  # False if x had a column label of another type, such as an integer.
    input_range_: Array
    relevance_: Array
    outliers_: Indices
    shares_: list[dict[str, float]]
    notes_: list[str]
    oof_predictions_: OutOfFoldPredictions | None  # None if loaded from a version 1 file.

    def __init__(
        self,
        hidden: HiddenSizes = "auto",
        members: int | Literal["auto"] = "auto",
        activation: Layer | None = None,
        loss: Loss | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.hidden = hidden
        self.members = members
        self.activation = activation
        self.loss = loss
        self.time_limit = time_limit
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the hyperparameters.

        Parameters
        ----------
        deep : bool, default=True
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        dict
            The value of each constructor parameter, by name.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        """Set hyperparameters, which take effect at the next `fit`.

        Parameters
        ----------
        **settings : dict
            New values of constructor parameters, by name.

        Returns
        -------
        Self
            This estimator.
        """
        valid_names = self.get_params().keys()
        if unknown_names := settings.keys() - valid_names:
            raise ValueError(
                f"Invalid parameters {sorted(unknown_names)} for {type(self).__name__}. "
                f"Valid parameters are {list(valid_names)}."
            )
        vars(self).update(settings)
        return self

    @property
    def feature_names_in_(self) -> Any:
        """The column names seen during `fit`. Defined only if all of them were strings."""
        names = get_fitted_network(self).input_names
        if names is None or not self.has_string_names_:
            raise AttributeError(
                "feature_names_in_ is undefined: it requires that all column names of x in fit "
                "are strings."
            )
        return np.array(names, dtype=object)

    def encode(self, x: Data) -> Array:
        """Convert `x` to the numeric matrix that `network_` and exported code take.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            A category is its index in ``columns_[j].levels``, and a date is seconds since 1970
            UTC. Missing values, unknown categories and dropped columns are NaN.
        """
        encoded, notes = self._encode_with_notes(x)
        emit_data_warnings(notes, stacklevel=3)
        return encoded

    def input_jacobian(self, x: Data) -> Array:
        """Compute the derivative of each output with respect to each input, in original units.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs, n_features)
            The derivatives: per second for a date, and 0 for a categorical, boolean or missing
            value. The outputs of a `Classifier` are its class probabilities.
        """
        jacobian = get_fitted_network(self).input_jacobian(self._prepare_inputs(x))
        is_boolean = [column.kind == "boolean" for column in self.columns_]
        jacobian[:, :, is_boolean] = 0
        return jacobian

    @override
    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters
        non_defaults = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(parameters[name].default)
        ]
        return f"{type(self).__name__}({', '.join(non_defaults)})"

    def _build_fit_options(
        self, executor: Executor | None, ordered: bool | None, output_count: int
    ) -> FitOptions:
        """Validate the hyperparameters, and divide `time_limit` among the outputs."""
        check_instance("activation", self.activation or Tanh(), Layer, "Tanh()")
        if self.loss is not None:
            check_instance("loss", self.loss, Loss, "MSE()")
        custom_learner = self._build_custom_learner()
        timeout = math.inf
        if self.time_limit is not None:
            timeout = check_number("time_limit", self.time_limit) / output_count
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_count("random_state", self.random_state, minimum=0)
        seed = _SEED_STRIDE * int(np.random.default_rng(self.random_state).integers(_SEED_COUNT))
        if executor is not None:
            _check_executor(executor)
        job_runner = JobRunner(executor, ProgressLine())
        return FitOptions(custom_learner, ordered, timeout, seed, job_runner)

    def _build_custom_learner(self) -> BayesianMLPLearner | None:
        """Return the learner that `hidden`, `members` and `activation` specify, if any is set."""
        hidden_sizes = None
        if not _is_auto("hidden", self.hidden):
            # An empty sequence is rejected as the size 0.
            sizes = np.ravel(np.array(self.hidden, object)).tolist() or [0]
            hidden_sizes = tuple(check_count("Each size in hidden", size) for size in sizes)
        member_count = None
        if not _is_auto("members", self.members):
            member_count = check_count("members", self.members)
        if hidden_sizes or member_count or self.activation:
            return BayesianMLPLearner(hidden_sizes, self.activation or Tanh(), member_count)
        return None

    def _compute_fitted_attributes(
        self,
        x: Data,
        training_data: TrainingData,
        ensembles: Sequence[EnsembleResult],
        ensemble_network: Network,
    ) -> dict[str, Any]:
        """Return the attributes that both estimators have, by name.

        `ensemble_network` maps the preprocessed features to the predictions of all `ensembles`.
        """
        preprocessor = training_data.preprocessor
        network = Network(preprocessor, ensemble_network, seed=0, dtype=np.float64)
        network.input_names = get_column_names(x)
        importances = sum(
            compute_permutation_importance(preprocessor, ensemble) for ensemble in ensembles
        )
        input_range = np.array([np.fmin.reduce(training_data.x), np.fmax.reduce(training_data.x)])
        ensemble_notes = dict.fromkeys(note for ensemble in ensembles for note in ensemble.notes)
        return {
            "network_": network,
            "columns_": training_data.columns,
            "n_features_in_": len(training_data.columns),
            "has_string_names_": all(isinstance(label, str) for label in get_column_labels(x)),
            "input_range_": np.nan_to_num(input_range),
            "relevance_": importances / (np.sum(importances) or 1),
            "outliers_": training_data.find_original_rows(training_data.has_sentinel),
            "shares_": [ensemble.weights_by_learner for ensemble in ensembles],
            "notes_": [*training_data.notes, *ensemble_notes],
        }

    def _encode_with_notes(self, x: Data) -> tuple[Array, list[str]]:
        """Return the encoded `x`, and messages on unknown categories and new missing values."""
        x = select_columns(x, get_fitted_network(self).input_names, "x")
        parsed_columns = parse_table(x, "x")
        if len(parsed_columns) != self.n_features_in_:
            raise ValueError(  # scikit-learn's estimator checks match this wording.
                f"X has {len(parsed_columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: pass the columns that it was fitted on."
            )
        notes: list[str] = []
        encoded = encode_columns(self.columns_, parsed_columns, x, notes, is_training=False)
        for column, parsed in zip(self.columns_, parsed_columns):
            if not column.has_missing and column.kind != "left out" and not parsed.is_finite:
                row_indices = format_list(np.flatnonzero(parsed.missing_mask).tolist())
                notes.append(
                    f"In {format_column_name(column.name)}, which had no missing values in "
                    f"training, a typical value is imputed (row indices: {row_indices})."
                )
        return encoded, notes

    def _prepare_inputs(self, x: Data) -> Array:
        """Encode `x` for prediction, and warn about imputed values and extrapolation."""
        encoded, notes = self._encode_with_notes(x)
        if self.network_.fills_gaps:  # Otherwise the network raises an error for a missing value.
            emit_data_warnings(notes, stacklevel=4)
        if descriptions := self._describe_extrapolation(encoded):
            message = (
                f"Predicting far outside the training range: {format_list(descriptions, '; ')}."
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=3)
        return encoded

    def _describe_extrapolation(self, encoded: Array) -> list[str]:
        """Describe each numeric or date column that has values far outside its training range."""
        low, high = self.input_range_
        rounding_error = _CONSTANT_COLUMN_TOLERANCE * abs(high) * (high == low)
        margin = _EXTRAPOLATION_MARGIN * (high - low) + rounding_error
        is_outside = (encoded < low - margin) | (encoded > high + margin)
        descriptions = []
        for index in np.flatnonzero(is_outside.any(axis=0)).tolist():
            column = self.columns_[index]
            if column.kind in ("number", "date"):
                bounds = f"{column.format_value(low[index])} to {column.format_value(high[index])}"
                row_indices = format_list(np.flatnonzero(is_outside[:, index]).tolist())
                name = format_column_name(column.name)
                descriptions.append(f"{name} (trained on {bounds}) at row indices {row_indices}")
        return descriptions


def get_fitted_network(estimator: Estimator) -> Network:
    """Return ``estimator.network_``, or raise `NotFittedError` before `fit`."""
    if not hasattr(estimator, "network_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet: call fit(x, y).")
    return estimator.network_


def emit_data_warnings(notes: Sequence[str], stacklevel: int) -> None:
    """Emit each note as a `DataWarning`. `stacklevel` counts this function as level 1."""
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=stacklevel)


def _check_executor(executor: object) -> None:
    """Raise TypeError unless `executor` can run training jobs."""
    fix_hint = "Pass an instance of concurrent.futures.ProcessPoolExecutor."
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise TypeError(
            f"executor must be an Executor or None; got {format_argument(executor)}. {fix_hint}"
        )
    if isinstance(executor, InterpreterPoolExecutor):
        raise TypeError(
            "executor cannot be an InterpreterPoolExecutor, because numpy does not load in "
            f"subinterpreters. {fix_hint}"
        )


def _is_auto(name: str, value: object) -> bool:
    """Return whether the hyperparameter `value` is "auto", and reject any other string."""
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or an integer; got {value!r}.")
    return isinstance(value, str)
