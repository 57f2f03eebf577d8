"""Learning curves: the loss against epochs or time."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from minibp.data import Array
from minibp.plots.figure import (
    add_legend,
    get_color_count,
    get_foreground_color,
    manage_figure,
    prepare_axes,
)
from minibp.training.comparison import Comparison
from minibp.training.criteria import LossBelow
from minibp.training.run import Result

_BEST_EPOCH_STYLE: frozendict[str, Any] = frozendict(marker="o", markersize=9, fillstyle="none")
# If a run diverged, the factors by which the loss axis extends below and above the other runs.
_AXIS_MARGINS = (2, 10)


@manage_figure
def history(
    results: Result | Mapping[Any, Result] | Comparison,
    goal: float | None = None,
    *,
    against: Literal["epoch", "seconds"] = "epoch",
    ax: Axes | None = None,
) -> Figure:
    """Plot learning curves, with the loss on a logarithmic axis.

    Validation losses are dashed, with a circle at the run's `best_epoch`. For a `Comparison`, each
    optimizer's line is the median over the seeds, and its band spans their minimum to their
    maximum. A median of several runs has no best epoch.

    Parameters
    ----------
    results : Result, dict of Result, or Comparison
        The result of `Trainer.fit`, a dict of results by legend label, or the result of `compare`.
    goal : float, default=None
        The target loss, drawn as a dotted line. If None, that of each run's `LossBelow` criterion.
    against : {"epoch", "seconds"}, default="epoch"
        The quantity on the x axis.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    if against not in ("epoch", "epochs", "seconds"):
        raise ValueError(f"against must be 'epoch' or 'seconds'; got {against!r}.")
    runs_by_name = _group_runs(results)
    all_runs = [run for runs in runs_by_name.values() for run in runs]

    figure, axes = prepare_axes(ax)
    legend_entries = []
    for index, (name, runs) in enumerate(runs_by_name.items()):
        line_style = "-" if index < get_color_count() else "-."  # The colours repeat.
        line = _draw_training_loss(axes, runs, against, line_style)
        diverged_count = sum(run.diverged for run in runs)
        label = f"{name} ({diverged_count} diverged)" if diverged_count else name
        legend_entries.append((line, label))
        if runs[0].history["validation_loss"]:
            _, losses = _align_histories(runs, "validation_loss", against)
            axes.plot(line.get_xdata(), np.median(losses, axis=0), "--", color=line.get_color())
            if len(runs) == 1:
                _mark_best_epoch(axes, runs[0], against, line.get_color())
    if any(run.history["validation_loss"] for run in all_runs):
        color = line.get_color() if len(runs_by_name) == 1 else get_foreground_color()
        legend_entries.append(_build_validation_entry(runs_by_name, color))

    for goal_loss in _find_goals(all_runs) if goal is None else [goal]:
        line = axes.axhline(goal_loss, color=get_foreground_color(), linestyle=":")
        legend_entries.append((line, f"goal {goal_loss:g}"))
    _scale_loss_axis(axes, all_runs)
    axes.set(xlabel="seconds" if against == "seconds" else "epoch", ylabel="loss")
    add_legend(axes, legend_entries)
    return figure


def _group_runs(
    results: Result | Mapping[Any, Result] | Comparison,
) -> Mapping[Any, Sequence[Result]]:
    """Return the runs of each curve, by its legend label."""
    if isinstance(results, Comparison):
        return results.results
    if isinstance(results, Result):
        return {"training": [results]}
    requirement = "results must be a Result, a dict of Results or a Comparison"
    if not isinstance(results, Mapping):
        raise TypeError(f"{requirement}; got {type(results).__name__}.")
    for name, result in results.items():
        if not isinstance(result, Result):
            raise TypeError(f"{requirement}; got {type(result).__name__} at results[{name!r}].")
    return {name: [result] for name, result in results.items()}


def _draw_training_loss(axes: Any, runs: Sequence[Result], against: str, line_style: str) -> Any:
    """Draw the median loss of `runs` in a band from minimum to maximum, and return the line."""
    x, losses = _align_histories(runs, "loss", against)
    marker = "o" if len(x) == 1 else ""
    (line,) = axes.plot(x, np.median(losses, axis=0), marker=marker, linestyle=line_style)
    if len(runs) > 1:
        lower, upper = losses.min(axis=0), losses.max(axis=0)
        axes.fill_between(x, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)
    return line


def _mark_best_epoch(axes: Any, run: Result, against: str, color: Any) -> None:
    """Draw a circle at the lowest validation loss of `run`."""
    epoch = run.best_epoch
    assert epoch is not None
    x = run.history["seconds"][epoch] if against == "seconds" else epoch
    loss = run.history["validation_loss"][epoch]
    axes.plot(x, loss, color=color, **_BEST_EPOCH_STYLE)


def _build_validation_entry(
    runs_by_name: Mapping[Any, Sequence[Result]], color: Any
) -> tuple[Line2D, str]:
    """Return the handle and the label of the one legend entry for all validation curves."""
    first_runs, *other_runs = runs_by_name.values()
    if len(first_runs) > 1:  # A median over several runs has no best epoch.
        return Line2D([], [], color=color, linestyle="--"), "validation"
    label = "validation" if other_runs else f"validation (best epoch {first_runs[0].best_epoch:,})"
    return Line2D([], [], color=color, linestyle="--", **_BEST_EPOCH_STYLE), label


def _align_histories(runs: Sequence[Result], key: str, against: str) -> tuple[Array, Array]:
    """Interpolate each ``run.history[key]`` onto common x values. Return x and (n_runs, n_x).

    After its last epoch, a run keeps its final loss, or infinity if it diverged.
    """
    x_per_run = [
        run.history["seconds"] if against == "seconds" else range(len(run.history[key]))
        for run in runs
    ]
    common_x = np.unique(np.concatenate(x_per_run))
    losses = [
        np.interp(common_x, run_x, run.history[key], right=np.inf if run.diverged else None)
        for run, run_x in zip(runs, x_per_run)
    ]
    return common_x, np.array(losses)


def _find_goals(runs: Sequence[Result]) -> list[float]:
    """Return the distinct `LossBelow` goals of `runs`, except 0, which a log axis cannot show."""
    goals = {criterion.goal for run in runs for criterion in run.stop.find(LossBelow)}
    return sorted(goals - {0})


def _scale_loss_axis(axes: Any, runs: Sequence[Result]) -> None:
    """Make the y axis logarithmic if any loss is positive, and fit it to non-diverged runs."""
    if any(max(run.history["loss"]) > 0 for run in runs):
        axes.set_yscale("log")
    stable_runs = [run for run in runs if not run.diverged]
    if 0 < len(stable_runs) < len(runs):  # A diverged run would flatten all the other curves.
        min_loss = min(min(run.history["loss"]) for run in stable_runs)
        max_loss = max(max(run.history["loss"]) for run in stable_runs)
        lower_margin, upper_margin = _AXIS_MARGINS
        bottom = min_loss / lower_margin if min_loss > 0 else None
        top = max_loss * upper_margin if max_loss > 0 else None
        axes.set_ylim(bottom, top)
