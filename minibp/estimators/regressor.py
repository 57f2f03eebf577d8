"""Regression on a raw table, with prediction intervals."""

from concurrent.futures import Executor
from typing import Any, Literal, overload

import numpy as np
from typing_extensions import Self
lazy from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

from minibp.data import (
    Array,
    Data,
    as_sample_weight,
    check_number,
    check_same_index,
    drop_empty_rows,
    get_target_names,
)
from minibp.data.parsing import as_raw_array
from minibp.estimators.base import (
    Estimator,
    HiddenSizes,
    Seed,
    emit_data_warnings,
    get_fitted_network,
)
from minibp.estimators.ensemble.out_of_fold import OutOfFoldPredictions
from minibp.estimators.limits import OUTPUT_LIMIT, check_limit
from minibp.estimators.preprocessing.targets import parse_targets
from minibp.estimators.preprocessing.training_data import TrainingData, encode_groups
from minibp.estimators.single_output import fit_single_output, join_outputs
from minibp.estimators.summary import build_summary
from minibp.estimators.uncertainty.prediction import (
    IntervalPredictor,
    predict_stds,
    predict_with_intervals,
)
from minibp.layers import Layer
from minibp.losses import MSE, Loss
from minibp.metrics import compute_r2, evaluate
from minibp.text import format_list


class Regressor(Estimator):
    """Ensemble regressor for raw tables, with prediction intervals.

    `fit` encodes the columns, cross-validates a linear model, Bayesian MLPs, ReLU MLPs and a
    Gaussian process, and weights them by their out-of-fold errors. Each output gets its own
    ensemble. If `hidden`, `members` or `activation` is set, the model is instead a linear model
    plus MLPs with that architecture.

    Parameters
    ----------
    hidden : "auto", int or sequence of int, default="auto"
        Hidden layer sizes of each MLP, such as 10 or (12, 12).
    members : "auto" or int, default="auto"
        Number of MLPs in the ensemble.
    activation : Layer, default=None
        Hidden activation of each MLP. None means ``Tanh()`` where `hidden` or `members` is set.
    loss : Loss, default=None
        Loss for training and validation. None means ``MSE()``. A loss other than squared error
        receives residuals in units of about twice the noise standard deviation.
    time_limit : float, default=None
        Approximate limit on the training time in seconds, divided among the ensemble members.
        A fit with a time limit is not exactly reproducible.
    random_state : int, RandomState or None, default=0
        Seed for the folds and for training. None gives a different model on each fit.
    ordered : "auto" or bool, default="auto"
        Whether the rows are a time series, which is cross-validated in contiguous blocks. "auto"
        detects this from the autocorrelation of the residuals.

    Attributes
    ----------
    network_ : Network
        The whole model as one network, which maps ``encode(x)`` to predictions.
    columns_ : list of Column
        For each input column: its `name`, its inferred type (`kind`), its categories (`levels`),
        `has_missing`, and a description of its encoding (`became`).
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Names of the input columns. Defined only if all of them were strings.
    output_names_ : tuple of str or None
        Names of the outputs, if `y` had names.
    input_range_ : ndarray of shape (2, n_features)
        Minimum and maximum of each encoded column in the training data.
    shares_ : list of dict
        Ensemble weights: for each output, the weight of each selected learner. The keys are "line"
        (linear model), "small" (Bayesian MLP), "wide" (ReLU MLP) and "radial" (Gaussian process),
        with the optional suffixes ", clipped" (clipped inputs), ", trained longer" (extended
        training), ", on the line" (fitted to the linear model's residuals) and
        ", on the logarithm" (log target). A model loaded from a version 1 file has the single key
        "a line and small networks".
    blind_rmse_ : ndarray of shape (n_outputs,)
        Cross-validated RMSE of the ensemble.
    line_rmse_ : ndarray of shape (n_outputs,)
        Cross-validated RMSE of the linear baseline.
    noise_ : ndarray of shape (n_outputs,)
        Estimated noise standard deviation: the part of the RMSE that more data would not remove.
    relevance_ : ndarray of shape (n_features,)
        Permutation importance of each column, normalized to sum to 1. All zeros if the model is
        no better than a constant.
    outliers_ : ndarray of int
        Indices of the training rows with a sentinel value, such as -999, or an extreme residual.
    notes_ : list of str
        Messages on dropped rows, sentinel values and the cross-validation scheme.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 20)[:, None]
    >>> Regressor().fit(x, x[:, 0] ** 2).predict([[1.5]]).round(2)
    array([2.25])
    """

    interval_models_: list[IntervalPredictor]  # One per output.
    is_target_1d_: bool
    output_names_: tuple[str, ...] | None
    noise_: Array
    blind_rmse_: Array
    line_rmse_: Array

    def __init__(
        self,
        hidden: HiddenSizes = "auto",
        members: int | Literal["auto"] = "auto",
        activation: Layer | None = None,
        loss: Loss | None = None,
        time_limit: float | None = None,
        random_state: Seed = 0,
        ordered: bool | Literal["auto"] = "auto",
    ) -> None:
        super().__init__(hidden, members, activation, loss, time_limit, random_state)
        self.ordered = ordered

    def fit(
        self,
        x: Data,
        y: Data,
        sample_weight: Data | None = None,
        executor: Executor | None = None,
        groups: Data | None = None,
    ) -> Self:
        """Fit the model to the inputs `x` and the targets `y`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs: numbers, booleans, text, categories or dates, with any missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Numeric targets. A row with a missing target is dropped for that output.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weight of each row. Rows with weight 0 are ignored.
        executor : concurrent.futures.Executor, default=None
            Executor that trains the ensemble members in parallel. None trains them in sequence.
            A `ProcessPoolExecutor`, a `ThreadPoolExecutor` and Dask's executor work. An
            `InterpreterPoolExecutor` raises TypeError: numpy does not load in subinterpreters.
        groups : array-like of shape (n_samples,), default=None
            Group labels for cross-validation: rows with the same label stay in the same fold.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        if not isinstance(self.ordered, bool | np.bool_) and self.ordered != "auto":
            raise ValueError(f"ordered must be True, False or 'auto'; got {self.ordered!r}.")
        check_same_index(x=x, y=y, sample_weight=sample_weight, groups=groups)
        targets = parse_targets(y)
        output_count = targets.shape[1]
        check_limit(OUTPUT_LIMIT, output_count)
        ordered = None if self.ordered == "auto" else bool(self.ordered)
        options = self._build_fit_options(executor, ordered, output_count)
        loss = self.loss or MSE()
        if loss.takes_logits:
            raise ValueError(f"loss={loss} is a classification loss: use Classifier.")
        training_data = TrainingData.from_table(x, targets, sample_weight, is_target_numeric=True)
        group_ids = encode_groups(groups, training_data)
        emit_data_warnings(training_data.notes, stacklevel=3)

        outputs = [
            fit_single_output(training_data, output_index, loss, group_ids, options)
            for output_index in range(output_count)
        ]

        ensembles = [output.ensemble for output in outputs]
        attributes = self._compute_fitted_attributes(
            x, training_data, ensembles, join_outputs(outputs)
        )
        has_extreme_residual = np.any([output.outlier_mask for output in outputs], axis=0)
        oof_means, oof_stds = np.stack([output.oof_means_and_stds for output in outputs], axis=2)
        # Set all attributes in one call, so that a KeyboardInterrupt leaves no partial fit.
        vars(self).update(
            attributes,
            interval_models_=[output.interval_model for output in outputs],
            oof_predictions_=OutOfFoldPredictions(training_data.row_hashes, oof_means, oof_stds),
            is_target_1d_=as_raw_array(y, "y").ndim < 2,
            output_names_=get_target_names(y),
            noise_=np.array([output.noise for output in outputs]),
            blind_rmse_=np.array([output.cv_rmse for output in outputs]),
            line_rmse_=np.array([output.linear_cv_rmse for output in outputs]),
            outliers_=training_data.find_original_rows(
                has_extreme_residual | training_data.has_sentinel
            ),
        )
        return self

    @overload
    def predict(self, x: Data, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, x: Data, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, x: Data, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predict the targets for `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.
        return_std : bool, default=False
            Whether to also return the predictive standard deviation.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions, one-dimensional if `y` was.
        std : ndarray of the same shape
            The standard deviation of a new target, noise included. Only if `return_std` is true.
        """
        encoded = self._prepare_inputs(x)
        means = self.network_.predict(encoded)
        if not return_std:
            return self._reshape_like_target(means)
        stds = predict_stds(self.network_, self.interval_models_, encoded, means)
        return self._reshape_like_target(means), self._reshape_like_target(stds)

    def predict_interval(self, x: Data, level: float = 0.95) -> tuple[Array, Array]:
        """Compute a prediction interval for each row of `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.
        level : float, default=0.95
            Coverage: the probability that a new target lies in its interval, between 0 and 1.

        Returns
        -------
        low, high : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The lower and upper bounds, one-dimensional if `y` was.
        """
        encoded = self._prepare_inputs(x)
        level = check_number("level", level, upper_bound=1)
        _, low, high = predict_with_intervals(self.network_, self.interval_models_, encoded, level)
        return self._reshape_like_target(low), self._reshape_like_target(high)

    def score(self, x: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Compute the coefficient of determination, R², of the predictions for `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            True targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weight of each row.

        Returns
        -------
        float
            R², averaged over the outputs.
        """
        x, y, sample_weight = drop_empty_rows(x, y, sample_weight=sample_weight)
        evaluation = evaluate(self, x, y)
        weight = as_sample_weight(sample_weight, len(evaluation.actual))
        return compute_r2(evaluation.actual, evaluation.errors, weight)

    def summary(self) -> str:
        """Describe the fitted model.

        Returns
        -------
        str
            The ensemble weights, the cross-validated RMSE, the outliers, and each column's encoding
            and permutation importance. A notebook displays it as HTML tables.
        """
        get_fitted_network(self)  # Raises NotFittedError before `fit`.
        output_names = self.output_names_ or [f"y{index}" for index in range(len(self.noise_))]
        error_table: list[list[object]] = [
            ["output", "cross-validated RMSE", "linear baseline RMSE", "noise std"]
        ]
        for row in zip(output_names, self.blind_rmse_, self.line_rmse_, self.noise_):
            error_table.append(list(row))
        outliers = format_list(self.outliers_.tolist()) or "none"
        outlier_line = f"Suspected outliers (0-based row indices): {outliers}"
        return build_summary(self, output_names, error_table, outlier_line)

    def _reshape_like_target(self, values: Array) -> Array:
        """Drop the output axis of `values` if `y` was one-dimensional."""
        return values[:, 0] if self.is_target_1d_ else values

    def __sklearn_tags__(self) -> Any:
        return Tags(
            "regressor",
            TargetTags(required=True, multi_output=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True, sparse=True),
        )
