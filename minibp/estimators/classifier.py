"""Classification on a raw table, with calibrated probabilities."""

import warnings
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self
lazy from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

from minibp.data import (
    Array,
    Data,
    Indices,
    as_labels,
    as_sample_weight,
    check_same_index,
    drop_empty_rows,
)
from minibp.data.conversion import as_numpy
from minibp.data.labels import find_first_equivalents
from minibp.data.parsing import as_raw_array, parse_columns
from minibp.estimators.base import Estimator, emit_data_warnings, get_fitted_network
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.fitting import fit_ensemble
from minibp.estimators.ensemble.out_of_fold import OutOfFoldPredictions
from minibp.estimators.limits import CLASS_LIMIT, ELEMENT_LIMIT, check_limit
from minibp.estimators.preprocessing.training_data import TrainingData, encode_groups
from minibp.estimators.summary import build_summary
from minibp.estimators.uncertainty.calibration import calibrate_ensemble
from minibp.losses import CrossEntropy
from minibp.metrics import evaluate
from minibp.text import quote_text


class DataConversionWarning(UserWarning):
    """`y` was a column vector. scikit-learn's estimator checks require a warning of this name."""


class Classifier(Estimator):
    """Ensemble classifier for raw tables, with calibrated probabilities.

    `fit` encodes the columns, cross-validates a linear (logistic) model, Bayesian MLPs and ReLU
    MLPs, and weights them by their out-of-fold losses. If `hidden`, `members` or `activation` is
    set, the only candidates are the linear model and MLPs with that architecture.

    Parameters
    ----------
    hidden : "auto", int or sequence of int, default="auto"
        Hidden layer sizes of each MLP, such as 10 or (12, 12).
    members : "auto" or int, default="auto"
        Number of MLPs in the ensemble.
    activation : Layer, default=None
        Hidden activation of each MLP. None means ``Tanh()`` where `hidden` or `members` is set.
    loss : Loss, default=None
        Multiclass loss on logits, for training and validation. None means ``CrossEntropy()``.
    time_limit : float, default=None
        Approximate limit on the training time in seconds, divided among the ensemble members.
        A fit with a time limit is not exactly reproducible.
    random_state : int, RandomState or None, default=0
        Seed for the folds and for training. None gives a different model on each fit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    network_ : Network
        The whole model as one network, which maps ``encode(x)`` to class probabilities.
    columns_ : list of Column
        For each input column: its `name`, its inferred type (`kind`), its categories (`levels`),
        `has_missing`, and a description of its encoding (`became`).
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Names of the input columns. Defined only if all of them were strings.
    input_range_ : ndarray of shape (2, n_features)
        Minimum and maximum of each encoded column in the training data.
    shares_ : list of dict
        Ensemble weights: one dict with the weight of each selected learner. The keys are "line"
        (linear model), "small" (Bayesian MLP) and "wide" (ReLU MLP), with the optional suffixes
        ", clipped" (clipped inputs) and ", trained longer" (extended training). A model loaded
        from a version 1 file has the single key "a line and small networks".
    blind_accuracy_ : float
        Cross-validated accuracy of the ensemble.
    line_accuracy_ : float
        Cross-validated accuracy of the linear baseline.
    relevance_ : ndarray of shape (n_features,)
        Permutation importance of each column, normalized to sum to 1. All zeros if the model is
        no better than a constant.
    outliers_ : ndarray of int
        Indices of the training rows with a sentinel value, such as -999.
    notes_ : list of str
        Messages on dropped rows, sentinel values and the cross-validation scheme.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 40)[:, None]
    >>> model = Classifier(members=2).fit(x, np.where(abs(x[:, 0]) < 1, "in", "out"))
    >>> model.predict([[0], [1.8]]).tolist()
    ['in', 'out']
    """

    classes_: NDArray[Any]
    blind_accuracy_: float
    line_accuracy_: float

    def fit(
        self,
        x: Data,
        y: Data,
        sample_weight: Data | None = None,
        executor: Executor | None = None,
        groups: Data | None = None,
    ) -> Self:
        """Fit the model to the inputs `x` and the class labels `y`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs: numbers, booleans, text, categories or dates, with any missing values.
        y : array-like of shape (n_samples,)
            Class labels of any sortable type. A row with a missing label is dropped.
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
        check_same_index(x=x, y=y, sample_weight=sample_weight, groups=groups)
        classes, class_indices = _encode_labels(y)
        check_limit(CLASS_LIMIT, len(classes))
        check_limit(ELEMENT_LIMIT, len(classes) * len(class_indices))
        options = self._build_fit_options(executor, ordered=False, output_count=1)
        loss = self.loss or CrossEntropy()
        if not loss.takes_logits or loss.binary:
            raise ValueError(
                f"loss must be a multiclass loss on logits, such as CrossEntropy(); got {loss}."
            )
        training_data = TrainingData.from_table(
            x, class_indices[:, None], sample_weight, is_target_numeric=False
        )
        if np.ptp(training_data.y) == 0:
            only_class = quote_text(classes[int(training_data.y[0, 0])])
            raise ValueError(f"y has only one class, {only_class}, but needs at least 2.")
        group_ids = encode_groups(groups, training_data)
        emit_data_warnings(training_data.notes, stacklevel=3)

        one_hot = np.array(training_data.y == np.arange(len(classes)), np.float64)
        normalized_weight = training_data.sample_weight / training_data.sample_weight.mean()
        dataset = Dataset(training_data.features, one_hot, normalized_weight, loss)
        ensemble = calibrate_ensemble(
            fit_ensemble(dataset, training_data.duplicate_counts, group_ids, 0.0, options, "")
        )

        def compute_accuracy(probabilities: Array) -> float:
            is_correct = probabilities.argmax(axis=1) == training_data.y[:, 0]
            return float(np.average(is_correct, weights=dataset.sample_weight))

        # Set all attributes in one call, so that a KeyboardInterrupt leaves no partial fit.
        vars(self).update(
            self._compute_fitted_attributes(x, training_data, [ensemble], ensemble.network),
            oof_predictions_=OutOfFoldPredictions(
                training_data.row_hashes, ensemble.oof_predictions, None
            ),
            classes_=classes,
            blind_accuracy_=compute_accuracy(ensemble.oof_predictions),
            line_accuracy_=compute_accuracy(ensemble.linear_oof_predictions),
        )
        return self

    def predict_proba(self, x: Data) -> Array:
        """Predict the class probabilities for `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return get_fitted_network(self).predict(self._prepare_inputs(x)).clip(0, 1)

    def predict(self, x: Data) -> NDArray[Any]:
        """Predict the most probable class for each row of `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        probabilities = get_fitted_network(self).predict(self._prepare_inputs(x))
        labels: NDArray[Any] = self.classes_[probabilities.argmax(axis=1)]
        return labels

    def score(self, x: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Compute the accuracy of the predictions for `x`.

        Parameters
        ----------
        x : DataFrame or array-like of shape (n_samples, n_features)
            Inputs with the columns that were passed to `fit`.
        y : array-like of shape (n_samples,)
            True class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weight of each row.

        Returns
        -------
        float
            The weighted fraction of correct predictions.
        """
        x, y, sample_weight = drop_empty_rows(x, y, sample_weight=sample_weight)
        evaluation = evaluate(self, x, y)
        weight = as_sample_weight(sample_weight, len(evaluation.actual))
        return float(np.average(evaluation.predicted == evaluation.actual, weights=weight))

    def summary(self) -> str:
        """Describe the fitted model.

        Returns
        -------
        str
            The ensemble weights, the cross-validated accuracy, and each column's encoding and
            permutation importance. A notebook displays it as HTML tables.
        """
        get_fitted_network(self)  # Raises NotFittedError before `fit`.
        accuracy_line = (
            f"Cross-validated accuracy: {self.blind_accuracy_:.1%} "
            f"(linear baseline: {self.line_accuracy_:.1%})"
        )
        return build_summary(self, ["y"], accuracy_line)

    def __sklearn_tags__(self) -> Any:
        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True, sparse=True),
        )


def _encode_labels(y: Data) -> tuple[NDArray[Any], Array]:
    """Return the sorted classes, and each row's class index, with NaN for a missing label."""
    labels = as_numpy(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        # scikit-learn's estimator checks match this wording.
        message = "A column-vector y was passed when a 1d array was expected; it is flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    elif labels.ndim != 1:
        raise ValueError(
            f"y must have shape (n_samples,), with one label per row; got {labels.shape}. "
            "If y is one-hot encoded, pass y.argmax(axis=1)."
        )
    is_present = ~parse_columns(y, "y")[0].missing_mask
    class_indices = np.full(len(labels), np.nan)
    if not is_present.any():
        return labels[:0], class_indices
    present_labels: Any = y if is_present.all() else as_raw_array(y, "y").ravel()[is_present]
    present_labels = as_labels(present_labels, "y").ravel()
    try:
        classes, inverse = np.unique(present_labels, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"The labels in y cannot be sorted ({error}): pass strings.") from None
    classes, class_indices[is_present] = _merge_equivalent_classes(classes, inverse)
    has_fractional_labels = classes.dtype.kind == "f" and (classes % 1).any()
    if has_fractional_labels and len(classes) > len(labels) / 2:
        raise ValueError(
            f"y looks continuous, with {len(classes):,} distinct values in {len(labels):,} rows: "
            "use Regressor."
        )
    return classes, class_indices


def _merge_equivalent_classes(
    classes: NDArray[Any], class_indices: Indices
) -> tuple[NDArray[Any], Indices]:
    """Replace the representations of one label, such as Unicode forms, with the most frequent."""
    order = np.argsort(-np.bincount(class_indices), kind="stable")
    representatives = np.empty_like(order)
    representatives[order] = order[find_first_equivalents(classes[order])]
    kept_indices, merged_indices = np.unique(representatives, return_inverse=True)
    return classes[kept_indices], merged_indices[class_indices]
