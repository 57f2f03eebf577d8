import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import minibp as bp


def make_zeros(*shape):
    """Return an array of zeros that allocates no memory."""
    return np.broadcast_to(0.0, shape)


def make_high_cardinality_table():
    """Return 201 columns with 250 categories each."""
    return pd.DataFrame({index: pd.Categorical(np.arange(500) // 2) for index in range(201)})


@pytest.mark.parametrize(
    ("estimator_class", "make_data", "message"),
    [
        (bp.Regressor, lambda: (make_zeros(9, 50_001), range(9)), "50,001 columns"),
        (
            bp.Regressor,
            lambda: (make_zeros(10**5, 10**4), make_zeros(10**5)),
            "1,000,000,000 elements",
        ),
        (
            bp.Regressor,
            lambda: (scipy.sparse.eye_array(30_000), make_zeros(30_000)),
            "900,000,000 elements",
        ),
        (bp.Regressor, lambda: (make_high_cardinality_table(), range(500)), "50,250 features"),
        (bp.Regressor, lambda: (make_zeros(9, 1), make_zeros(9, 1001)), "1,001 outputs"),
        (bp.Classifier, lambda: (make_zeros(2002, 1), np.arange(2002) // 2), "1,001 classes"),
    ],
)
def test_fit_rejects_oversized_data_before_allocating(estimator_class, make_data, message):
    model = estimator_class()
    x, y = make_data()
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        model.fit(x, y)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2e7


@pytest.mark.slow
def test_fit_memory_is_proportional_to_data_with_20000_columns(rng):
    x = rng.normal(size=(100, 20_000))
    tracemalloc.start()
    model = bp.Regressor(time_limit=1).fit(x, 3 * x[:, 12_345] + 2 * x[:, 7])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20 * x.nbytes
    assert model.relevance_.argmax() == 12_345
