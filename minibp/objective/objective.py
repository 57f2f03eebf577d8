"""The function that training minimises."""

from collections.abc import Iterator

import numpy as np

from minibp.data import Array, Data, as_sample_weight, check_number, drop_empty_rows
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective.batch import Batch
from minibp.objective.gauss_newton import GaussNewton
from minibp.objective.point import Point
from minibp.objective.sobolev import build_sobolev_problem, compute_input_ranges
from minibp.objective.validation import check_inputs_and_targets


class Objective:
    """The loss of a network on data, plus weight decay, as a function of the flat weights.

    It is immutable and never changes the network, so scipy, a particle swarm or several threads
    can evaluate it.

    Parameters
    ----------
    net : Network
        The network. It is copied.
    loss : Loss
        The loss function.
    x : array-like of shape (n_samples, n_inputs)
        The inputs.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    sample_weight : array-like of shape (n_samples,), default=None
        A sample with weight 3 counts as three copies of it, and one with weight 0 is dropped.
    weight_decay : float, default=0.0
        The coefficient λ of the penalty ½λ‖w‖².
    slopes : array-like of shape (n_samples, n_outputs, n_inputs), default=None
        Target derivatives for Sobolev training, as in `Trainer.fit`.
    ranges : ndarray of shape (n_inputs,), default=None
        The range of each input, which scales the errors of its `slopes`. None uses those of `x`.
    copy : bool, default=True
        If False, the objective may share memory with `x` and `y`.

    Examples
    --------
    >>> import minibp as bp
    >>> objective = Objective(bp.mlp(1, 1), bp.SSE(), x=[1, 2], y=[0, 0])
    >>> objective.value([1.0, 0.0]), objective.gradient([1.0, 0.0])
    (5.0, array([10.,  6.]))
    """

    def __init__(
        self,
        net: Network,
        loss: Loss,
        x: Data,
        y: Data,
        sample_weight: Data | None = None,
        weight_decay: float = 0.0,
        *,
        slopes: Data | None = None,
        ranges: Array | None = None,
        copy: bool = True,
    ) -> None:
        x, y, sample_weight, slopes = drop_empty_rows(
            x, y, sample_weight=sample_weight, slopes=slopes
        )
        inputs, target = check_inputs_and_targets(net, loss, x, y)
        self._weight_decay = check_number("weight_decay", weight_decay, allow_zero=True)
        if not net.weights.size:
            raise ValueError(
                f"{net!r} has no weights to train, as all are frozen or there are none: "
                "add a Dense layer."
            )
        weight = as_sample_weight(sample_weight, len(target))
        if slopes is None:
            inputs = net.apply_fixed_layers(inputs)
            if copy:
                inputs, target = inputs.copy("K"), target.copy("K")
            self._batch = Batch.from_arrays(weight, loss, inputs, target)
        else:
            if ranges is None:
                ranges = compute_input_ranges(net, x, weight)
            sobolev_loss, inputs, target, slope_layer = build_sobolev_problem(
                net, loss, x, target, slopes, ranges
            )
            self._batch = Batch.from_arrays(weight, sobolev_loss, inputs, target, slope_layer)
        self._net = net.copy()
        self._loss = loss
        self._cached_point: Point | None = None

    @property
    def weight_decay(self) -> float:
        """The coefficient λ of the penalty ½λ‖w‖²."""
        return self._weight_decay

    @property
    def loss_function(self) -> Loss:
        """The `Loss`."""
        return self._loss

    @property
    def net(self) -> Network:
        """The objective's own copy of the network. Do not modify it."""
        return self._net

    @property
    def batch(self) -> Batch:
        """The samples with their loss. Do not modify them."""
        return self._batch

    @property
    def inputs(self) -> Array:
        """The input of the first trainable layer, of shape (n_samples, n_features); read-only."""
        return self.batch.inputs

    @property
    def targets(self) -> Array:
        """The targets, of shape (n_samples, n_outputs); read-only."""
        return self.batch.output_targets

    def at(self, w: Data) -> Point:
        """Evaluate the objective lazily at `w`.

        Parameters
        ----------
        w : array-like of shape (n_weights,)
            The flat weights.

        Returns
        -------
        Point
            Its `loss`, `value`, `gradient` and `outputs` share one forward pass.
        """
        cached = self._cached_point
        if cached is not None and (w is cached.w or np.array_equal(w, cached.w)):
            return cached
        return Point(self._net, self._batch, self._weight_decay, w)

    def loss(self, w: Data) -> float:
        """Compute the loss, without the weight decay penalty.

        Parameters
        ----------
        w : array-like of shape (n_weights,)
            The flat weights.

        Returns
        -------
        float
            The loss at `w`.
        """
        return self.at(w).loss

    def value(self, w: Data) -> float:
        """Compute the loss plus the weight decay penalty.

        Parameters
        ----------
        w : array-like of shape (n_weights,)
            The flat weights.

        Returns
        -------
        float
            The value at `w`.
        """
        return self.at(w).value

    def gradient(self, w: Data) -> Array:
        """Compute the gradient of `value` by back-propagation.

        Parameters
        ----------
        w : array-like of shape (n_weights,)
            The flat weights.

        Returns
        -------
        ndarray of shape (n_weights,)
            The gradient at `w`, as a new array.
        """
        return self.at(w).compute_gradient()

    def gauss_newton(self, w: Data) -> Array:
        """Compute the Gauss–Newton approximation to the Hessian of `value`.

        Parameters
        ----------
        w : array-like of shape (n_weights,)
            The flat weights.

        Returns
        -------
        ndarray of shape (n_weights, n_weights)
            JᵀCJ + weight_decay I in float64, where J is the Jacobian of the outputs with respect
            to the weights and C is the curvature of the loss.
        """
        matrix = GaussNewton(self.at(w)).matrix
        matrix.flat[:: len(matrix) + 1] += self._weight_decay
        return matrix

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Objective]:
        """Split the objective into the mini-batches of one epoch.

        Parameters
        ----------
        size : int
            The number of samples per mini-batch. The last one may have fewer.
        rng : numpy.random.Generator or None
            Shuffles the samples. None keeps their order.

        Yields
        ------
        Objective
            The objective of each mini-batch.
        """
        for batch in self.batch.iterate_minibatches(size, rng):
            # Under a summed loss, the penalties of an epoch's mini-batches add up to one penalty.
            fraction = 1 if batch.is_mean else len(batch.x) / len(self._batch.x)
            yield self._copy_with(batch, self._weight_decay * fraction, None)

    def get_batch_fraction(self, minibatch: Objective) -> float:
        """Return the factor with which the losses of the mini-batches add up to this loss.

        Parameters
        ----------
        minibatch : Objective
            One of the objectives that `batches` yields.

        Returns
        -------
        float
            Its fraction of the samples under a mean loss, and 1 under a summed loss.
        """
        return len(minibatch._batch.x) / len(self._batch.x) if self._batch.is_mean else 1.0

    def with_cached_point(self, point: Point) -> Objective:
        """Return an equal objective that reuses the forward pass of `point`.

        Parameters
        ----------
        point : Point
            A point of this objective.

        Returns
        -------
        Objective
            An objective whose ``at(point.w)`` is `point`.
        """
        return self._copy_with(self._batch, self._weight_decay, point)

    def with_problem(self, net: Network, batch: Batch, loss: Loss) -> Objective:
        """Return an objective of the same weights for other layers or targets.

        Parameters
        ----------
        net : Network
            A network with the same weight layout and the same fixed layers. It is not copied.
        batch : Batch
            The samples with their loss.
        loss : Loss
            The loss of the outputs alone, which differs from ``batch.loss`` with slopes.

        Returns
        -------
        Objective
            The new objective, with the same weight decay.
        """
        objective = self._copy_with(batch, self._weight_decay, None)
        objective._net = net
        objective._loss = loss
        return objective

    def compute_constant_loss(self, output: Data) -> float:
        """Compute the loss of a constant prediction.

        Parameters
        ----------
        output : float or array-like of shape (n_outputs,)
            The prediction for every sample.

        Returns
        -------
        float
            The loss, without the weight decay penalty.
        """
        predictions = np.zeros_like(self.batch.target)
        predictions[:, : self.batch.n_out] = output
        return self.batch.value(predictions)

    def _copy_with(self, batch: Batch, weight_decay: float, point: Point | None) -> Objective:
        # This runs twice per mini-batch, where copy.copy would be too slow.
        objective = object.__new__(type(self))
        objective._net = self._net
        objective._loss = self._loss
        objective._batch = batch
        objective._weight_decay = weight_decay
        objective._cached_point = point
        return objective
