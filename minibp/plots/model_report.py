"""A one-page diagnostic report of a fitted estimator."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from minibp.data import Array, Data, check_same_row_count, drop_empty_rows, select_columns
from minibp.data.parsing import as_raw_array, parse_columns
from minibp.estimators import Classifier, Regressor
from minibp.estimators.preprocessing.targets import parse_targets
from minibp.estimators.uncertainty.prediction import predict_stds
from minibp.metrics import evaluate
from minibp.plots.classification import confusion, roc
from minibp.plots.figure import (
    get_foreground_color,
    manage_figure,
    prepare_axes_grid,
    truncate_label,
)
from minibp.plots.partial_dependence import draw_partial_dependence, rank_plottable_columns
from minibp.plots.permutation_importance import relevance
from minibp.plots.regression_fit import predicted_vs_actual, residuals
from minibp.plots.validation import check_fitted_estimator, check_output_index
from minibp.text import format_count

_PANELS_PER_ROW = 4
_NOMINAL_COVERAGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CALIBRATION_BIN_COUNT = 10


@manage_figure
def report(
    model: Regressor | Classifier, x: Data, y: Data, *, output: int = 0, ax: Axes | None = None
) -> Figure:
    """Plot the fit, calibration, permutation importance and partial dependence of an estimator.

    For a `Regressor`, the first row shows predicted against actual values, the residuals, and the
    coverage of the prediction intervals. For a `Classifier`, it shows the confusion matrix, the
    ROC curves and the calibration curve. It ends with the permutation importances. The second row
    shows the partial dependence on the four most important columns.

    Training samples are shown with their out-of-fold predictions, and the title says so. Samples
    whose target is missing, or was excluded by `fit`, are dropped.

    Parameters
    ----------
    model : Regressor or Classifier
        The fitted estimator.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs: training samples, new samples, or both.
    y : array-like or DataFrame of shape (n_samples,) or (n_samples, n_outputs)
        The targets or class labels.
    output : int, default=0
        The index of the output to plot, for a multi-output `Regressor`.
    ax : matplotlib.axes.Axes, default=None
        A subplot for the panels to replace. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    check_fitted_estimator(model, "report")
    check_output_index(model, output)
    if model.oof_predictions_ is None:
        raise ValueError(
            "report needs out-of-fold predictions, but model was saved by minibp 0.1.0, which "
            "stored none: refit it."
        )
    x, y = drop_empty_rows(x, y)
    encoded_x = model.encode(x)
    column_indices = rank_plottable_columns(model, encoded_x)[:_PANELS_PER_ROW]
    diagnostics: _RegressionDiagnostics | _ClassificationDiagnostics
    if isinstance(model, Regressor):
        diagnostics = _RegressionDiagnostics(model, encoded_x, y, output)
    else:
        diagnostics = _ClassificationDiagnostics(model, encoded_x, y)

    figure, panels = prepare_axes_grid(ax, _PANELS_PER_ROW + len(column_indices), _PANELS_PER_ROW)
    diagnostics.draw(panels[0], panels[1], panels[2])
    relevance(model, ax=panels[3])
    if column_indices:
        draw_partial_dependence(panels[_PANELS_PER_ROW:], model, encoded_x, column_indices, output)
    title = _format_title(type(model).__name__, diagnostics.is_training_sample, len(encoded_x))
    if ax is None:
        figure.suptitle(title)
    else:
        panels[1].set_title(title, pad=20)
    return figure


def _format_title(model_name: str, is_training_sample: NDArray[np.bool], total_count: int) -> str:
    """State how many of the `total_count` samples are shown, and how many are out-of-fold."""
    shown_count = len(is_training_sample)
    training_count = int(is_training_sample.sum())
    title = f"{model_name} on {shown_count:,}"
    if shown_count < total_count:
        title += f" of {total_count:,}"
    title += " samples"
    if training_count:
        quantity = "All" if training_count == shown_count else f"{training_count:,}"
        title += f". {quantity} are training samples, shown with out-of-fold predictions."
    return title


class _RegressionDiagnostics:
    """One output's predictive means and standard deviations, out-of-fold for training samples."""

    def __init__(self, model: Regressor, encoded_x: Array, y: Data, output: int) -> None:
        targets = parse_targets(select_columns(y, model.output_names_, "y"))
        check_same_row_count(encoded_x, targets)
        output_count = len(model.interval_models_)
        if targets.shape[1] != output_count:
            raise ValueError(
                f"y has {format_count(targets.shape[1], 'column')}, but the model has "
                f"{format_count(output_count, 'output')}: pass one column per output."
            )
        oof = model.oof_predictions_
        assert oof is not None and oof.stds is not None
        oof_indices = oof.find_rows(encoded_x, targets)  # -1 for a new sample.
        is_excluded_by_fit = (oof_indices >= 0) & np.isnan(oof.predictions[oof_indices, output])
        is_shown = ~np.isnan(targets[:, output]) & ~is_excluded_by_fit
        encoded_x = encoded_x[is_shown]
        oof_indices = oof_indices[is_shown]
        means = model.network_.predict(encoded_x)
        stds = predict_stds(model.network_, model.interval_models_, encoded_x, means)

        self.is_training_sample = oof_indices >= 0
        self._actual = targets[is_shown, output]
        self._mean = np.where(
            self.is_training_sample, oof.predictions[oof_indices, output], means[:, output]
        )
        self._std = np.where(
            self.is_training_sample, oof.stds[oof_indices, output], stds[:, output]
        )
        self._interval_model: Any = model.interval_models_[output]

    def draw(self, fit_axes: Any, residual_axes: Any, coverage_axes: Any) -> None:
        """Draw predicted against actual values, the residuals, and the interval coverage."""
        # The plot functions take a model and inputs. This stub ignores the inputs.
        stub_model = SimpleNamespace(predict=lambda _: self._mean)
        predicted_vs_actual(stub_model, self._mean, self._actual, ax=fit_axes)
        residuals(stub_model, self._mean, self._actual, ax=residual_axes)
        residual = self._actual - self._mean
        residual_axes.set_title(f"RMSE {np.sqrt(np.mean(residual**2)):.4g}")

        empirical_coverages = []
        for nominal_coverage in _NOMINAL_COVERAGES:
            lower, upper = self._interval_model.get_quantile_bounds(nominal_coverage)
            is_covered = (lower * self._std <= residual) & (residual <= upper * self._std)
            empirical_coverages.append(is_covered.mean())
        _draw_calibration_curve(coverage_axes, _NOMINAL_COVERAGES, empirical_coverages)
        coverage_at_95 = empirical_coverages[_NOMINAL_COVERAGES.index(0.95)]
        coverage_axes.set(
            xlabel="nominal coverage",
            ylabel="empirical coverage",
            title=f"95% intervals cover {coverage_at_95:.1%}",
        )


class _ClassificationDiagnostics:
    """The predicted class probabilities, out-of-fold for training samples."""

    def __init__(self, model: Classifier, encoded_x: Array, y: Data) -> None:
        labels = as_raw_array(y, "y").ravel()
        check_same_row_count(encoded_x, labels)
        has_label = ~parse_columns(y, "y")[0].missing_mask
        encoded_x = encoded_x[has_label]
        labels = labels[has_label]
        probabilities = model.network_.predict(encoded_x)
        stub_model = _make_stub_classifier(model.classes_, probabilities)
        class_indices = evaluate(stub_model, encoded_x, labels).actual
        oof = model.oof_predictions_
        assert oof is not None
        oof_indices = oof.find_rows(encoded_x, class_indices[:, None].astype(float))

        self.is_training_sample = oof_indices >= 0
        self._classes = model.classes_
        self._labels = labels
        self._class_indices = class_indices
        self._probabilities = np.where(
            self.is_training_sample[:, None], oof.predictions[oof_indices], probabilities
        )

    def draw(self, confusion_axes: Any, roc_axes: Any, calibration_axes: Any) -> None:
        """Draw the confusion matrix, the ROC curves, and the calibration curve."""
        stub_model = _make_stub_classifier(self._classes, self._probabilities)
        confusion(stub_model, self._probabilities, self._labels, ax=confusion_axes)
        if np.ptp(self._class_indices) > 0:  # A ROC curve needs at least 2 classes.
            roc(stub_model, self._probabilities, self._labels, ax=roc_axes)

        one_hot = self._class_indices[:, None] == np.arange(len(self._classes))
        if len(self._classes) == 2:  # The positive class determines the other.
            probabilities, outcomes = self._probabilities[:, 1], one_hot[:, 1]
            xlabel = f"predicted P({truncate_label(self._classes[1], 18)})"
        else:  # All classes are pooled, one-vs-rest.
            probabilities, outcomes = self._probabilities.ravel(), one_hot.ravel()
            xlabel = "predicted probability"
        mean_probabilities, frequencies = _compute_calibration_curve(probabilities, outcomes)
        _draw_calibration_curve(calibration_axes, mean_probabilities, frequencies)
        calibration_axes.set(xlabel=xlabel, ylabel="observed frequency", title="calibration")


def _make_stub_classifier(classes: NDArray[Any], probabilities: Array) -> Any:
    """Return a model for the plot functions that ignores its inputs and gives `probabilities`."""
    return SimpleNamespace(
        classes_=classes,
        predict=lambda _: classes[probabilities.argmax(axis=1)],
        predict_proba=lambda _: probabilities,
    )


def _compute_calibration_curve(
    probabilities: Array, outcomes: NDArray[np.bool]
) -> tuple[Array, Array]:
    """Return the mean probability and the fraction of positive outcomes in each non-empty bin."""
    last_bin = _CALIBRATION_BIN_COUNT - 1
    bin_indices = np.minimum(_CALIBRATION_BIN_COUNT * probabilities, last_bin).astype(int)
    counts = np.bincount(bin_indices)
    is_occupied = counts > 0
    probability_sums = np.bincount(bin_indices, weights=probabilities)[is_occupied]
    positive_counts = np.bincount(bin_indices, weights=outcomes)[is_occupied]
    return probability_sums / counts[is_occupied], positive_counts / counts[is_occupied]


def _draw_calibration_curve(axes: Any, expected: Any, observed: Any) -> None:
    """Draw `observed` against `expected` frequencies, over the diagonal of perfect calibration."""
    axes.plot([0, 1], [0, 1], color=get_foreground_color(), linewidth=1)
    axes.plot(expected, observed, "o-")
