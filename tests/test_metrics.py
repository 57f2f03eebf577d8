import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import minibp as bp
from tests.helpers import fit_network


def test_evaluate_regression_metrics_match_scikit_learn(rng):
    net = bp.mlp(2, 2, seed=0)
    x, y = rng.normal(size=(2, 30, 2))
    predicted = net.predict(x)
    evaluation = bp.evaluate(net, x, y)
    assert_allclose(evaluation.rmse**2, metrics.mean_squared_error(y, predicted))
    assert_allclose(evaluation.mae, metrics.mean_absolute_error(y, predicted))
    assert_allclose(evaluation.mape, metrics.mean_absolute_percentage_error(y, predicted))
    assert_allclose(evaluation.r2, metrics.r2_score(y, predicted))
    assert evaluation.max_error == abs(y - predicted).max()


def test_evaluate_mape_is_undefined_for_zero_targets(data):
    x, _ = data
    evaluation = bp.evaluate(bp.mlp(2, 1, seed=0), x, np.zeros(40))
    assert evaluation.mape is None
    assert evaluation.r2 == 0
    assert "undefined" in str(evaluation)


def test_evaluate_classification_metrics_match_scikit_learn(rng):
    net = bp.mlp(2, 3, seed=0)
    x = rng.normal(size=(30, 2))
    y = rng.integers(3, size=30)
    predicted = net.predict(x).argmax(axis=1)
    for indices_or_one_hot in (y, np.eye(3)[y]):
        evaluation = bp.evaluate(net, x, indices_or_one_hot)
        assert_array_equal(evaluation.confusion, metrics.confusion_matrix(y, predicted))
        assert evaluation.accuracy == np.mean(y == predicted)


def test_evaluate_applies_sigmoid_to_binary_logits_or_warns(tmp_path):
    x = np.linspace(-1, 1, 40)
    labels = x > 0
    net = bp.Network(bp.Dense.from_weights([[3.0]]))
    with pytest.warns(UserWarning, match="looks like a logit"):
        bp.evaluate(net, x, labels, classes=True)

    fit_network(bp.Adam(), net, x, labels, 1, bp.BinaryCrossEntropy())
    bp.save(net, tmp_path / "net")
    derived_networks = (
        bp.load(tmp_path / "net"),
        net[:],
        bp.Network(net),
        bp.Network(net, bp.Sigmoid()),
    )
    for derived in derived_networks:
        assert bp.evaluate(derived, x, labels, classes=True).accuracy == 1


def test_evaluate_names_labels_of_wrong_type():
    x = np.arange(8.0)[:, None]
    model = bp.Classifier(2, 1).fit(x, np.repeat(["p", "q"], 4))
    with pytest.raises(TypeError, match=r"such as 1, but the classes are 'p', 'q'\. Convert y"):
        bp.evaluate(model, x, np.ones(8, int))


def test_evaluate_rejects_wrong_column_count(data):
    x, _ = data
    with pytest.raises(ValueError, match=r"2 columns, but the model has 1 output\. Pass one"):
        bp.evaluate(bp.mlp(2, 1), x, x)
