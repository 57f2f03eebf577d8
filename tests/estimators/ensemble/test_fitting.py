import numpy as np

import minibp as bp
from minibp.estimators.ensemble import fitting


def test_user_learner_is_never_pruned(rng, monkeypatch):
    def mark_all_dominated(dataset, oof_predictions):
        return np.ones(len(oof_predictions), bool)

    monkeypatch.setattr(fitting, "find_dominated_candidates", mark_all_dominated)
    x = rng.uniform(-1, 1, (200, 1))
    model = bp.Regressor(3, 1).fit(x, x[:, 0] ** 2)
    assert model.score(x, x[:, 0] ** 2) > 0.99  # The linear baseline has an R² near 0.
