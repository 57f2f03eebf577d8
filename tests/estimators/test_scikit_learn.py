"""Compatibility with scikit-learn's estimator checks, pipelines and model selection."""

import warnings

import numpy as np
import pytest
from numpy.random import RandomState
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import minibp as bp

pytestmark = pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")

NOT_FITTED_REASON = "the check requires scikit-learn's own NotFittedError class"
SAMPLE_WEIGHT_REASON = "sample weights are relative, and rows are held out for cross-validation"
EXPECTED_FAILURES = {
    bp.Regressor: {"check_estimators_unfitted": NOT_FITTED_REASON},
    bp.Classifier: {
        "check_estimators_unfitted": NOT_FITTED_REASON,
        "check_sample_weight_equivalence_on_dense_data": SAMPLE_WEIGHT_REASON,
        "check_sample_weight_equivalence_on_sparse_data": SAMPLE_WEIGHT_REASON,
    },
}


def parametrize_estimator_checks():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*does not inherit from `sklearn.base.BaseEstimator`")
        mark = parametrize_with_checks(
            [bp.Regressor(4, 2), bp.Classifier(4, 2)],
            expected_failed_checks=lambda estimator: EXPECTED_FAILURES[type(estimator)],
            xfail_strict=True,
        )
        # The cases are a generator, which must run while the warning is suppressed.
        argument_names, cases = mark.args
        return pytest.mark.parametrize(argument_names, list(cases), **mark.kwargs)


@pytest.mark.filterwarnings("always:A column-vector y")
@parametrize_estimator_checks()
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)


def test_estimators_support_pipeline_grid_search_and_cross_validation(data):
    x, y = data
    pipeline = make_pipeline(StandardScaler(), bp.Regressor(members=1))
    search = GridSearchCV(pipeline, {"regressor__hidden": [1, 6]}, cv=3).fit(x, y)
    assert search.best_params_ == {"regressor__hidden": 6}
    assert cross_val_score(bp.Classifier(3, 1), x, x[:, 0] > 0, cv=3).mean() > 0.85
    assert repr(clone(bp.Regressor(loss=bp.Huber()))) == "Regressor(loss=Huber(delta=1.0))"


def test_random_state_instance_is_reproducible_and_saved(data, tmp_path):
    first_model = bp.Regressor(3, 1, random_state=RandomState(4)).fit(*data)
    second_model = bp.Regressor(3, 1, random_state=RandomState(4)).fit(*data)
    assert_array_equal(first_model.network_.weights, second_model.network_.weights)
    bp.save(first_model, tmp_path / "model.npz")
    assert bp.load(tmp_path / "model.npz").random_state.rand() == first_model.random_state.rand()


def test_sparse_input_matches_dense_input():
    x = np.tile(np.arange(6), 8)[:, None]
    y = x[:, 0] % 3
    sparse_pipeline = make_pipeline(OneHotEncoder(), bp.Regressor(3, 1))
    dense_pipeline = make_pipeline(OneHotEncoder(sparse_output=False), bp.Regressor(3, 1))
    assert_array_equal(sparse_pipeline.fit(x, y).predict(x), dense_pipeline.fit(x, y).predict(x))
