import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.metadata_routing import UNCHANGED

import minibp as bp


@pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")
def test_sample_weight_and_groups_are_routed_through_pipeline_and_search(data):
    x, y = data
    is_corrupted = x[:, 0] >= 0.5
    y_corrupted = y + 9 * is_corrupted
    weight = np.where(is_corrupted, 0.0, 1.0)
    groups = np.arange(40) // 4
    expected = bp.Regressor(3, 1).fit(x, y_corrupted, sample_weight=weight, groups=groups)
    with config_context(enable_metadata_routing=True):
        model = bp.Regressor(3, 1).set_fit_request(sample_weight=True, groups="batch")
        pipeline = make_pipeline(model.set_score_request(sample_weight=True))
        search = GridSearchCV(pipeline, {"regressor__hidden": [3]}, cv=2)
        search.fit(x, y_corrupted, sample_weight=weight, batch=groups)
        assert_array_equal(search.best_estimator_[0].network_.weights, expected.network_.weights)
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(bp.Regressor()).fit(x, y, sample_weight=weight)


def test_set_fit_request_rejects_unknown_metadata():
    with pytest.raises(TypeError, match="weights"):
        bp.Classifier().set_fit_request(weights=True)


def test_unchanged_keeps_current_request():
    model = bp.Classifier().set_fit_request(groups="batch").set_score_request(sample_weight=True)
    model.set_fit_request(groups=UNCHANGED, sample_weight=False)
    routing = model.set_score_request(sample_weight=UNCHANGED).get_metadata_routing()
    assert routing.fit.requests == {"groups": "batch", "sample_weight": False, "executor": None}
    assert routing.score.requests == {"sample_weight": True}
