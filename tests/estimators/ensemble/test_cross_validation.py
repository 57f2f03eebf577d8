import numpy as np
import pytest

import minibp as bp
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.cross_validation import CandidateResult, CrossValidator, JobRunner
from minibp.estimators.ensemble.folds import Folds
from minibp.estimators.learners.bayesian_mlp import BayesianMLPLearner
from minibp.estimators.learners.candidate import Candidate
from minibp.text import ProgressLine


@pytest.mark.parametrize("seed", [0, 1])
def test_members_cycle_through_folds_and_architectures_for_any_seed(seed, data):
    x, y = data
    dataset = Dataset(x, y[:, None], np.ones(len(y)), bp.MSE())
    folds = Folds.from_dataset(dataset, None, False, seed)
    validator = CrossValidator(dataset, folds, seed, np.inf, JobRunner(None, ProgressLine()))
    result = CandidateResult(Candidate(BayesianMLPLearner()), checkpoint_count=1)
    validator.train_members([result], range(6))
    networks = [member.checkpoints[0] for member in result.members]
    assert [member.fold for member in result.members] == [0, 1, 2, 3, 4, 0]
    assert [network.layers.count(bp.Tanh()) for network in networks] == [2, 1, 2, 1, 2, 1]
