"""Comparison of optimizers from identical initial weights."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

from minibp.data import Data, check_count, check_instance
from minibp.losses import Loss
from minibp.network import Network
from minibp.optimizers.base import Optimizer
from minibp.text import ProgressLine, format_table
from minibp.training.callbacks import ProgressLineCallback
from minibp.training.criteria import MaxEpochs
from minibp.training.run import DivergenceError, Result
from minibp.training.state import Criterion
from minibp.training.trainer import Trainer


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`.

    It prints as a table with one row per optimizer and medians over the seeds. A run that diverged
    counts as an infinite loss, and is excluded from the medians of epochs and seconds.

    Parameters
    ----------
    results : dict of str to list of Result
        For each optimizer's name, one result per seed.
    """

    results: dict[str, list[Result]]

    def __repr__(self) -> str:
        header = ["optimizer", "converged", "epochs", "seconds", "loss", "diverged"]
        rows = [_summarize_runs(name, runs) for name, runs in self.results.items()]
        return format_table([header, *rows])


def _summarize_runs(name: str, runs: list[Result]) -> list[object]:
    """Return one optimizer's row of the comparison table."""
    converged = "-"
    if runs[0].stop.has_convergence_criterion():
        converged = f"{sum(run.converged for run in runs)} of {len(runs)}"
    completed_runs = [run for run in runs if not run.diverged]
    epochs = f"{median(run.epochs for run in completed_runs):,.0f}" if completed_runs else "-"
    seconds = median(run.seconds for run in completed_runs) if completed_runs else "-"
    loss = median(math.inf if run.diverged else run.loss for run in runs)
    diverged_count = len(runs) - len(completed_runs)
    return [name, converged, epochs, seconds, loss, diverged_count]


def compare(
    rules: Mapping[str, Optimizer],
    make_network: Callable[[int], Network],
    loss: Loss,
    x: Data,
    y: Data,
    stop: Criterion = MaxEpochs(1000),
    seeds: int | Iterable[int] = 5,
    **keywords: Any,
) -> Comparison:
    """Train with several optimizers from the same initial weights, for several seeds.

    A run that diverges is recorded in the results, and raises no `DivergenceError`.

    Parameters
    ----------
    rules : dict of str to Optimizer
        The optimizers to compare, by name.
    make_network : callable
        Takes a seed and returns a `Network`. Each optimizer trains its own copy of that network.
    loss : Loss
        The loss function.
    x : array-like of shape (n_samples, n_inputs)
        Training inputs.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Training targets.
    stop : Criterion, default=MaxEpochs(1000)
        The stopping criterion of every run.
    seeds : int or iterable of int, default=5
        The seeds to pass to `make_network`. An integer n means ``range(n)``.
    **keywords
        Further arguments of `Trainer.fit`, such as ``validation``.

    Returns
    -------
    Comparison
        The result of every run. Print it for a summary, or pass it to ``plots.history``.
    """
    if not isinstance(rules, Mapping) or not rules:
        raise TypeError(
            'rules must be a non-empty dict of optimizers by name, such as {"Adam": Adam()}; '
            f"got {rules!r}."
        )
    if not callable(make_network):
        raise TypeError(
            "make_network must be a function, such as lambda seed: mlp(2, 9, 1, seed=seed); "
            f"got {make_network!r}."
        )
    seed_values = list(seeds) if isinstance(seeds, Iterable) else range(check_count("seeds", seeds))
    seed_count = check_count("The number of seeds", len(seed_values))

    progress = ProgressLineCallback(ProgressLine())
    callbacks = [progress] if ProgressLine.is_interactive() else []
    trainers = {
        name: Trainer(loss, optimizer, stop, callbacks, progress=False)
        for name, optimizer in rules.items()
    }
    results: dict[str, list[Result]] = {name: [] for name in rules}
    # Interleave the optimizers, so that a change in machine load affects all their timings equally.
    for seed_number, seed in enumerate(seed_values, 1):
        initial_net = make_network(seed)
        check_instance(
            "The return value of make_network", initial_net, Network, "mlp(2, 9, 1, seed=seed)"
        )
        for name, trainer in trainers.items():
            progress.prefix = f"run {seed_number} of {seed_count}  {name}  "
            try:
                result = trainer.fit(initial_net.copy(), x, y, **keywords)
            except DivergenceError as error:
                result = error.result
            results[name].append(result)
    return Comparison(results)
