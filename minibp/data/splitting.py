"""Splitting data into training, validation and test sets."""

from typing import Any

import numpy as np

from minibp.data.alignment import as_indexable, drop_empty_rows, take_rows
from minibp.data.arguments import check_count, check_number
from minibp.data.conversion import Data, check_same_row_count


def split(
    x: Data,
    y: Data,
    validation: float = 0.15,
    test: float = 0.15,
    *,
    seed: int = 0,
    shuffle: bool = True,
) -> tuple[tuple[Any, Any], ...]:
    """Split the samples into training, validation and test sets.

    Rows in which all of `x` and `y` is missing are dropped first.

    Parameters
    ----------
    x : array-like or DataFrame of shape (n_samples, n_features) or (n_samples,)
        Inputs.
    y : array-like or DataFrame of shape (n_samples, n_outputs) or (n_samples,)
        Targets or class labels.
    validation : float, default=0.15
        Fraction of the samples in the validation set, in [0, 1). 0 omits that set.
    test : float, default=0.15
        Fraction of the samples in the test set, in [0, 1). 0 omits that set.
    seed : int, default=0
        Seed for shuffling.
    shuffle : bool, default=True
        Whether to shuffle before splitting. Pass False for a time series: the training set then
        has the earliest rows, and the test set the latest.

    Returns
    -------
    tuple of (x, y) pairs
        The training, validation and test sets, in that order. A DataFrame or a Series keeps its
        type, and a list becomes an array.

    Raises
    ------
    ValueError
        If `x` and `y` differ in length, or no samples remain for training.

    Examples
    --------
    >>> train, test = split(range(10), range(10), validation=0, test=0.2, shuffle=False)
    >>> test
    (array([8, 9]), array([8, 9]))
    """
    holdout_fractions = [
        check_number("validation", validation, allow_zero=True, upper_bound=1),
        check_number("test", test, allow_zero=True, upper_bound=1),
    ]
    inputs, targets = map(as_indexable, drop_empty_rows(x, y), ["x", "y"])
    check_same_row_count(inputs, targets)
    row_count = len(inputs)
    holdout_sizes = [
        max(1, round(fraction * row_count)) for fraction in holdout_fractions if fraction > 0
    ]
    training_size = row_count - sum(holdout_sizes)
    if training_size <= 0:
        raise ValueError(
            f"validation={validation} and test={test} leave none of the {row_count} rows for "
            "training: use smaller fractions."
        )

    rng = np.random.default_rng(check_count("seed", seed, minimum=0))
    row_order = rng.permutation(row_count) if shuffle else np.arange(row_count)
    boundaries = np.cumsum([training_size, *holdout_sizes])[:-1]
    return tuple(
        (take_rows(inputs, indices), take_rows(targets, indices))
        for indices in np.split(row_order, boundaries)
    )
