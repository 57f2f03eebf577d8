from concurrent.futures import InterpreterPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import minibp as bp


@pytest.mark.parametrize("estimator_class", [bp.Regressor, bp.Classifier])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["0", "1"], ["0", "1"]), ([7, 3], []), (["a", 1], []), ([True, False], [])],
)
def test_feature_names_in_requires_string_labels(estimator_class, labels, expected, data, tmp_path):
    x = pd.DataFrame(data[0], columns=labels)
    fitted_model = estimator_class(2, 1).fit(x, data[1] > 0)
    bp.save(fitted_model, tmp_path / "model")
    for model in (fitted_model, bp.load(tmp_path / "model")):
        assert list(getattr(model, "feature_names_in_", [])) == expected
        assert_array_equal(model.encode(x.iloc[:, ::-1]), data[0])


def test_fit_rejects_unusable_executor(data):
    model = bp.Regressor(2, 1)
    with InterpreterPoolExecutor(1) as executor, pytest.raises(TypeError, match="subinterpreters"):
        model.fit(*data, executor=executor)
    for executor in (4, ThreadPoolExecutor):
        with pytest.raises(TypeError, match="executor must be an Executor"):
            model.fit(*data, executor=executor)
    assert not hasattr(model, "network_")


def test_fit_with_threads_matches_sequential_fit(data):
    with ThreadPoolExecutor(2) as executor:
        model = bp.Regressor().fit(*data, executor=executor)
    assert_array_equal(model.network_.weights, bp.Regressor().fit(*data).network_.weights)
