import numpy as np
import pytest

import minibp as bp
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.folds import Folds


def build_folds(x, y, group_ids=None, is_time_series=None):
    dataset = Dataset(x, y[:, None], np.ones(len(y)), bp.MSE())
    return Folds.from_dataset(dataset, group_ids, is_time_series, seed=0)


@pytest.mark.parametrize("jitter", [0, 0.003])
def test_folds_keep_near_duplicates_together(jitter, rng):
    input_ids = rng.permutation(np.repeat(np.arange(60), 4))
    x = rng.normal(size=(60, 3))[input_ids] + rng.normal(0, jitter, (240, 3))
    folds = build_folds(x, rng.random(240))
    assert len(set(zip(input_ids, folds.fold_ids))) == 60
    assert np.bincount(folds.fold_ids).tolist() == [48] * 5


def test_groups_prevent_leakage_and_are_validated(rng):
    group_ids = np.repeat(np.arange(40), 6)
    x = rng.normal(size=(40, 4))[group_ids] + rng.normal(0, 0.15, (240, 4))
    y = rng.normal(size=40)[group_ids]
    labels = [f"plant {group_id}" for group_id in group_ids]
    assert bp.Regressor().fit(x, y, groups=labels).blind_rmse_ > 0.9 * y.std()
    for invalid_labels in (labels[1:], ["one"] * 240, [None, *labels[1:]]):
        with pytest.raises(ValueError, match="groups"):
            bp.Regressor().fit(x, y, groups=invalid_labels)


def test_folds_distinguish_time_series_from_sorted_data(rng):
    x = rng.normal(size=(300, 3))
    folds = build_folds(x, x[:, 0] + rng.normal(0, 0.2, 300).cumsum())
    assert folds.is_time_series
    assert np.count_nonzero(np.diff(folds.fold_ids)) == 9
    x = x[np.argsort(x[:, 0])]
    assert not build_folds(x, np.sin(x[:, 0]) + rng.normal(0, 0.2, 300)).is_time_series
    assert build_folds(x, rng.random(300), is_time_series=True).is_time_series


def test_folds_keep_groups_together_in_time_series(rng):
    group_ids = np.arange(120) % 12
    folds = build_folds(rng.normal(size=(120, 2)), rng.random(120), group_ids, is_time_series=True)
    assert len(set(zip(group_ids, folds.fold_ids))) == 12
