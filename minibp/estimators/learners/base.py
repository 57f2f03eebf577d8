"""The interface that every learner implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.network import Network
from minibp.training.criteria import TimeLimit
from minibp.training.state import Criterion


class BaseLearner(ABC):
    """A model family. Its members are networks from ``dataset.x`` to the target or to logits.

    Cross-validation calls `tune` once, `train` once per member, and then `refit` if the learner is
    selected. Each call may run in another process, and should return in about `timeout` seconds.
    """

    #: The start of the learner's keys in ``shares_``.
    name: ClassVar[str]
    #: True if members differ by their random initialization, so that averaging lowers the error.
    is_stochastic: ClassVar[bool] = False

    @property
    def name_suffix(self) -> str:
        """The text that distinguishes this variant of the learner in ``shares_``."""
        return ""

    def tune(self, dataset: Dataset, seed: int, timeout: float) -> BaseLearner:
        """Return the learner with the hyperparameters that all folds share."""
        return self

    @abstractmethod
    def train(
        self,
        dataset: Dataset,
        seed: int,
        timeout: float,
        checkpoint_count: int | None = None,
        member_index: int = 0,
    ) -> list[Network]:
        """Train one member and return its checkpoints. One index is later selected for all folds.

        Only the first `checkpoint_count` checkpoints are needed, or all if it is None.
        `member_index` selects the architecture, if the learner has several.
        """

    def refit(
        self, dataset: Dataset, member: Network, checkpoint: int, timeout: float
    ) -> list[Network]:
        """Return the networks that replace a fold's `member`, given the whole `dataset`.

        Unless the learner `is_stochastic`, only its first member is refitted.
        """
        checkpoints = self.train(dataset, 0, timeout, checkpoint_count=checkpoint + 1)
        return [checkpoints[checkpoint]]

    def compute_member_weights(self, dataset: Dataset, members: Sequence[Network]) -> Array:
        """Return the weights, summing to 1, with which the refitted `members` are averaged."""
        return np.full(len(members), 1 / len(members))

    def extend_budget(self, row_count: int, checkpoint: int) -> BaseLearner | None:
        """Return a variant that trains longer if `checkpoint` is among the last, or else None."""
        return None

    def compute_log_evidence(self, dataset: Dataset) -> float:
        """Return the log marginal likelihood of ``dataset.y``, or -inf if the learner has none."""
        return -np.inf


def add_timeout(stop: Criterion, timeout: float) -> Criterion:
    """Return `stop`, combined with a limit of `timeout` seconds if that is finite."""
    return stop | TimeLimit(timeout) if timeout < np.inf else stop
