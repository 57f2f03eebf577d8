"""Model evaluation: regression error metrics, classification accuracy and confusion matrices."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from minibp.data import (
    Array,
    Data,
    Indices,
    as_labels,
    as_matrix,
    check_same_row_count,
    drop_empty_rows,
    select_columns,
)
from minibp.data.labels import as_label_key
from minibp.data.parsing import factorize_column
from minibp.layers import Sigmoid
from minibp.losses import CrossEntropy
from minibp.network import Network
from minibp.text import format_count, format_quoted_list, format_table, quote_text


class Model(Protocol):
    """Any object with a `predict` method, such as a `Network`, a `Regressor` or a `Classifier`."""

    def predict(self, x: Data, /) -> Any:
        """Return the predictions for the rows of `x`."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Targets and predictions, with the metrics that compare them.

    `evaluate` returns one, and it prints as a table. For regression, use `rmse`, `mae`,
    `max_error`, `mape` and `r2`, each computed over all outputs. For classification, use
    `accuracy` and `confusion`.

    Parameters
    ----------
    actual : ndarray of shape (n_samples, n_outputs) or (n_samples,)
        The targets. For classification, a 1-D array of indices into `classes`.
    predicted : ndarray of shape (n_samples, n_outputs) or (n_samples,)
        The predictions, in the same form as `actual`.
    classes : ndarray of shape (n_classes,) or None, default=None
        The class labels, or None for regression.
    """

    actual: NDArray[Any]
    predicted: NDArray[Any]
    classes: NDArray[Any] | None = None

    @property
    def errors(self) -> Array:
        """Predicted minus actual values, of shape (n_samples, n_outputs)."""
        if self.classes is not None:
            raise AttributeError(
                "Regression metrics are undefined for classification: use accuracy or confusion."
            )
        errors: Array = self.predicted - self.actual
        return errors

    @property
    def rmse(self) -> float:
        """Root mean squared error."""
        return float(np.sqrt(np.mean(self.errors**2)))

    @property
    def mae(self) -> float:
        """Mean absolute error."""
        return float(abs(self.errors).mean())

    @property
    def max_error(self) -> float:
        """Maximum absolute error."""
        return float(abs(self.errors).max())

    @property
    def mape(self) -> float | None:
        """Mean absolute percentage error, as a fraction. None if any actual value is 0."""
        return float(abs(self.errors / self.actual).mean()) if self.actual.all() else None

    @property
    def r2(self) -> float:
        """Coefficient of determination R², averaged over the outputs."""
        return compute_r2(self.actual, self.errors)

    @property
    def confusion(self) -> NDArray[np.intp]:
        """Confusion matrix: entry [i, j] counts the samples of class i predicted as class j."""
        if self.classes is None:
            raise AttributeError(
                "Classification metrics are undefined for regression. "
                "If y holds class labels, pass classes=True to evaluate."
            )
        class_count = len(self.classes)
        flat_indices = self.actual * class_count + self.predicted
        counts = np.bincount(flat_indices, minlength=class_count**2)
        return counts.reshape(class_count, class_count)

    @property
    def accuracy(self) -> float:
        """Fraction of the samples that are classified correctly."""
        return float(self.confusion.trace() / len(self.actual))

    def __repr__(self) -> str:
        rows: list[list[object]]
        if self.classes is not None:
            rows = [["actual \\ predicted", *map(str, self.classes)]]
            rows += [[str(label), *counts] for label, counts in zip(self.classes, self.confusion)]
            return f"accuracy {self.accuracy:.2%}\n{format_table(rows)}"
        rows = [["output", "RMSE", "MAE", "max error", "MAPE", "R2"]]
        for index in range(self.actual.shape[1]):
            output = Evaluation(self.actual[:, [index]], self.predicted[:, [index]])
            mape = "undefined" if output.mape is None else f"{100 * output.mape:.3g}%"
            rows.append(
                [index, output.rmse, output.mae, output.max_error, mape, f"{output.r2:.6f}"]
            )
        return format_table(rows)


def evaluate(model: Model, x: Data, y: Data, classes: bool | None = None) -> Evaluation:
    """Compare a model's predictions for `x` with the targets `y`.

    A network's predicted class is the index of its largest output. With a single output, it is
    class 1 if the output exceeds 0.5. A network trained with `BinaryCrossEntropy` outputs logits,
    so it is evaluated as ``Network(net, Sigmoid())``.

    Parameters
    ----------
    model : Network, Regressor or Classifier
        A fitted model, or any other object with a `predict` method.
    x : array-like or DataFrame of shape (n_samples, n_features)
        Inputs.
    y : array-like or DataFrame of shape (n_samples, n_outputs) or (n_samples,)
        Targets, class labels or one-hot rows.
    classes : bool or None, default=None
        True for classification metrics, and False for regression metrics. With None, a `Network`
        with several outputs is a classifier if `y` holds class indices or one-hot rows. Ignored
        for a `Classifier`.

    Returns
    -------
    Evaluation
        The targets, the predictions and their metrics.

    Examples
    --------
    >>> import minibp as bp
    >>> evaluate(bp.Network(bp.Dense.from_weights([[2.0]])), x=[1, 2], y=[2, 5])
    output    RMSE  MAE  max error  MAPE        R2
    0       0.7071  0.5          1   10%  0.777778
    """
    x, y = drop_empty_rows(x, y)
    predicted = np.asarray(append_sigmoid_if_logits(model).predict(x))
    if hasattr(model, "classes_"):
        return _evaluate_labels(predicted, y, np.asarray(model.classes_))

    actual = as_matrix(select_columns(y, getattr(model, "output_names_", None), "y"), "y")
    predicted = predicted.reshape(len(predicted), -1).astype(np.float64)
    if len(predicted) == 1 and np.shape(y) == predicted.shape[1:]:
        actual = actual.T  # A 1-D y is one sample with several outputs.
    check_same_row_count(predicted, actual)
    n_out = predicted.shape[1]
    if classes is None and isinstance(model, Network) and n_out > 1:
        classes = _is_classification_target(actual)
    if classes:
        class_count = max(n_out, 2)
        class_indices = CrossEntropy().targets(actual, class_count).argmax(axis=1)
        if n_out == 1:
            _warn_if_logits(predicted[:, 0], class_indices)
        return Evaluation(class_indices, get_predicted_class(predicted), np.arange(class_count))
    if actual.shape != predicted.shape:
        raise ValueError(
            f"y has {format_count(actual.shape[1], 'column')}, but the model has "
            f"{format_count(n_out, 'output')}. Pass one column per output, or classes=True if y "
            "holds class indices or one-hot rows."
        )
    return Evaluation(actual, predicted)


def _evaluate_labels(predicted: NDArray[Any], y: Data, classes: NDArray[Any]) -> Evaluation:
    """Compare the labels that a classifier predicted with the actual ones, `y`."""
    actual = as_labels(y, "y").ravel()
    check_same_row_count(predicted, actual)
    class_kind = as_label_key(classes[0]).kind
    if as_label_key(actual[0]).kind != class_kind:
        # A saved model stores labels of unsupported types, such as intervals, as strings.
        names = list(map(str, np.asarray(y, object).flat)) if actual.dtype.kind in "OM" else []
        if class_kind != "text" or set(names).isdisjoint(classes):
            raise TypeError(
                f"y has labels such as {quote_text(actual[0])}, but the classes are "
                f"{format_quoted_list(classes)}. "
                "Convert y to the type of the labels that were passed to fit."
            )
        actual = np.array(names, object)

    all_classes = list(classes if classes.dtype.kind in "Mm" else classes.tolist())
    index_by_key = {as_label_key(label): index for index, label in enumerate(all_classes)}

    def find_class_indices(labels: NDArray[Any]) -> Indices:
        codes, distinct_labels = _factorize_labels(labels)
        indices = []
        for label in distinct_labels:
            indices.append(index_by_key.setdefault(as_label_key(label), len(all_classes)))
            # A class that was absent from the training data gets a row in the confusion matrix.
            if indices[-1] == len(all_classes):
                all_classes.append(label)
        return np.array(indices, np.intp)[codes]

    actual_indices = find_class_indices(actual)
    predicted_indices = find_class_indices(predicted)
    return Evaluation(actual_indices, predicted_indices, np.array(all_classes, object))


def _factorize_labels(labels: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Return an integer code per row, and the distinct labels."""
    if labels.dtype.kind not in "Mm":
        return factorize_column(labels, "y")
    # Keep numpy's scalars: as Python objects, times in nanoseconds would be integers.
    distinct_labels, codes = np.unique(labels, return_inverse=True)
    return codes, list(distinct_labels)


def _is_classification_target(y: Array) -> bool:
    """Return whether the matrix `y` is one-hot rows, or a single column of integers."""
    is_one_hot = np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
    return bool(is_one_hot or (y.shape[1] == 1 and (y == y // 1).all()))


def _warn_if_logits(outputs: Array, class_indices: Indices) -> None:
    """Warn if `outputs` look like logits, and a threshold of 0 would change a predicted class.

    Only a `Trainer` marks a network's outputs as logits, so this catches other training loops.
    """
    is_unbounded = outputs.min() < 0 or outputs.max() > 1
    if not is_unbounded:
        return
    mse_as_logits = np.mean((Sigmoid().forward({}, outputs) - class_indices) ** 2)
    mse_as_probabilities = np.mean((outputs - class_indices) ** 2)
    if mse_as_logits < mse_as_probabilities and ((outputs > 0) != (outputs > 0.5)).any():
        warnings.warn(
            "The single output is thresholded at 0.5, but looks like a logit, whose threshold "
            "is 0. If it is a logit, pass Network(net, Sigmoid()).",
            stacklevel=3,
        )


def append_sigmoid_if_logits(model: Model) -> Model:
    """Return `model`, followed by a `Sigmoid` if it is a network that outputs binary logits."""
    if isinstance(model, Network) and model.binary_logits:
        return Network(model, Sigmoid())
    return model


def get_predicted_class(outputs: Array) -> NDArray[np.intp]:
    """Return the index of each row's largest output; for a single output, 1 if it exceeds 0.5."""
    class_indices = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5
    return np.asarray(class_indices, np.intp)


def compute_r2(actual: Array, errors: Array, sample_weight: Array | None = None) -> float:
    """Return R², averaged over the outputs.

    As in scikit-learn, a constant output scores 1 if it is predicted exactly, and otherwise 0.
    """
    mse = np.average(errors**2, axis=0, weights=sample_weight)
    mean = np.average(actual, axis=0, weights=sample_weight)
    variance = np.average((actual - mean) ** 2, axis=0, weights=sample_weight)
    # Rounding can give a constant output a positive variance, so check its range too.
    is_varying = (variance > 0) & (np.ptp(actual, axis=0) > 0)
    scores = np.where(is_varying, 1 - mse / np.where(is_varying, variance, 1), mse == 0)
    return float(scores.mean())
