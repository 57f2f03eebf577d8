import numpy as np
from numpy.testing import assert_allclose

from minibp.optimizers.least_squares.cholesky import Cholesky


def test_cholesky_matches_numpy(rng):
    A = np.cov(rng.normal(size=(75, 200)))
    assert_allclose(Cholesky(A).solve(np.ones(75)), np.linalg.solve(A, np.ones(75)))
    assert_allclose(Cholesky(A).compute_inverse_diagonal(), np.linalg.inv(A).diagonal())
