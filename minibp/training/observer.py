"""The work between epochs: history, callbacks and divergence checks, and the final result."""

import math
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from minibp.network import Network
from minibp.objective import Objective, Point
from minibp.optimizers.base import Stalled
from minibp.training.callbacks import Callback
from minibp.training.criteria import EarlyStopping
from minibp.training.diagnosis import diagnose_scaling, diagnose_stall
from minibp.training.run import DivergenceError, Result, Run
from minibp.training.state import Criterion, State
from minibp.training.target_scaling import ScaledObjective

_MAX_LOSS_GROWTH = 1e12  # A loss above this multiple of the initial loss may be divergence.


@dataclass
class Observer:
    """Keeps `run`, `net` and `state` at the weights of the last completed epoch.

    Points are those of ``training.scaled``, and all losses are in the user's units.
    """

    net: Network
    training: ScaledObjective
    validation: ScaledObjective | None
    run: Run
    stop: Criterion
    callbacks: Sequence[Callback]
    start_time: float
    state: State = field(init=False)
    #: ``training.scaled``, with the forward pass at the current weights cached.
    minimized: Objective = field(init=False)

    def end_epoch(self, current: Point, loss: float | None = None) -> None:
        """Record an epoch that ends at the iterate `current`, and run the callbacks.

        After mini-batch steps, `loss` is the loss accumulated over the batches.
        """
        self.run.increment_epoch()
        self.update_state(current, loss, record_history=True)
        for callback in self.callbacks:
            callback(self.state)
            # If the callback modified the weights, training continues from the modified ones.
            if not np.array_equal(self.net.weights, self.run.w):
                self.update_state(self.training.scaled.at(self.net.weights), record_history=True)

    def update_state(
        self, current: Point, loss: float | None = None, *, record_history: bool = False
    ) -> None:
        """Move `run`, `state` and `net` to the iterate `current`, unless the run has diverged.

        `minimized` then caches `current`, so the next step reuses its forward pass.
        """
        run = self.run
        if hasattr(self, "state"):
            # A callback may have stored the previous state: release its cached forward pass.
            self.state.objective = self.training.original
            self.state._minimized = self.training.scaled
        self.minimized = self.training.scaled.with_cached_point(current)
        is_scaled = self.training.scaled is not self.training.original
        if loss is None:
            loss = self.training.compute_loss(current)
        validation_loss, scaled_validation_loss = None, math.inf
        if self.validation is not None:
            validation_point = self.validation.scaled.at(current.w)
            scaled_validation_loss = validation_point.loss
            validation_loss = self.validation.compute_loss(validation_point)
        run.w = current.w
        run.seconds = perf_counter() - self.start_time
        if record_history:
            run.record_losses(loss, validation_loss, scaled_validation_loss)
        self.state = State(
            run.epoch,
            loss,
            validation_loss,
            run.best.epoch,
            run.seconds,
            run.history,
            self.training.original if is_scaled else self.minimized,
            run.optimizer,
            self.stop,
            current.w,
            self.training,
            self.minimized,
        )

        if not math.isfinite(loss):
            raise self.build_divergence_error(f"the loss is {loss}")
        # From a nearly exact fit, any step multiplies the loss by a huge factor. So the loss must
        # also be worse than that of predicting zeros.
        initial_loss = run.history["loss"][0]
        has_exploded = loss > _MAX_LOSS_GROWTH * initial_loss > 0
        if has_exploded and loss > self.training.original.compute_constant_loss(0):
            raise self.build_divergence_error(
                f"the loss grew from {initial_loss:.3g} to {loss:.3g}"
            )
        self.net.weights[:] = current.w

    def finish_run(self, cause: list[Criterion] | Stalled) -> Result:
        """Set the network's final weights, and build the result of a run that `cause` ended."""
        converged, is_stall, description = self._classify_termination(cause)
        checkpoint_note = self._set_final_weights()
        final_point = self.minimized.at(self.run.final_w)
        final_loss = self.training.compute_loss(final_point)

        sentences = [description, checkpoint_note]
        if self.stop.has_convergence_criterion() and not converged:
            sentences.append(
                f"The convergence criterion was not met; the loss is {final_loss:.4g}."
            )
        diagnosis = diagnose_stall(self.net, self.training.scaled, final_point) if is_stall else ""
        if diagnosis:
            converged = False
            sentences.append(diagnosis)
        elif not converged:
            sentences.append(diagnose_scaling(self.net, self.training.original))

        status = "Converged" if converged else "Stopped"
        reason = f"{status} at epoch {self.run.epoch:,}: {_join_sentences(sentences)}"
        return self.run.build_result(self.stop, converged, reason, final_loss)

    def build_divergence_error(self, symptom: str, fix_hint: str = "") -> DivergenceError:
        """Build the error for a diverged run. By default, `fix_hint` suggests the usual fix."""
        run = self.run
        if run.epoch == 0:
            default_hint = "No update was made yet: scale down the initial weights or the data."
        else:
            default_hint = f"Lower the learning rate or step size of {run.optimizer_repr}."
        sentences = [
            f"Training diverged at epoch {run.epoch:,}: {symptom}.",
            fix_hint or default_hint,
            diagnose_scaling(self.net, self.training.original),
            "The network is unchanged.",
        ]
        reason = _join_sentences(sentences)
        result = run.build_result(self.stop, converged=False, reason=reason, loss=self.state.loss)
        return DivergenceError(reason, replace(result, diverged=True))

    def _classify_termination(self, cause: list[Criterion] | Stalled) -> tuple[bool, bool, str]:
        """Return (converged, is_stall, description), before any diagnosis of the fit.

        A stall shows only that progress has ended, and not that the fit is good.
        """
        if isinstance(cause, Stalled):
            converged = not self.stop.has_convergence_criterion()
            optimizer_name = type(self.run.optimizer).__name__
            explanation = str(cause) or "it can make no further progress"
            return converged, True, f"{optimizer_name} stalled because {explanation}."
        convergence_criteria = [criterion for criterion in cause if not criterion.budget]
        converged = bool(convergence_criteria)
        is_stall = converged and all(criterion.detects_stall for criterion in convergence_criteria)
        clauses = [criterion.describe(self.state) for criterion in convergence_criteria or cause]
        return converged, is_stall, " and ".join(clauses) + "."

    def _set_final_weights(self) -> str:
        """Give the network its last weights, or the best ones under `EarlyStopping`.

        Return a sentence for `Result.reason` if earlier weights were restored, or else "".
        """
        run = self.run
        run.final_w = run.w
        checkpoint_note = ""
        if self.stop.find(EarlyStopping) and run.best.epoch != run.epoch:
            run.final_w = run.best.w
            validation_loss = run.history["validation_loss"][run.best.epoch]
            checkpoint_note = (
                f"The network has the weights of epoch {run.best.epoch:,}, "
                f"whose validation loss {validation_loss:.4g} was the lowest."
            )
        # Behind a saturated unit, an infinite weight can still give a finite loss.
        if not np.isfinite(run.final_w).all():
            raise self.build_divergence_error("a weight is no longer finite")
        self.net.weights[:] = run.final_w
        return checkpoint_note


def _join_sentences(sentences: list[str]) -> str:
    return " ".join(sentence for sentence in sentences if sentence)
