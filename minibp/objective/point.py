"""The objective at one weight vector: one forward pass, and the loss and gradient from it."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from minibp.data import Array, Data, iterate_blocks, make_read_only
from minibp.layers import chain
from minibp.network import Network
from minibp.objective.batch import Batch

_MAX_CACHED_CHUNKS = 16  # On more data the forward pass is recomputed, so memory stays bounded.


class NonFiniteGradientError(FloatingPointError):
    """A derivative is NaN or infinite although the loss is finite. The message names its layer."""


class Point:
    """An objective evaluated at one weight vector, as `Objective.at` returns it.

    Each property is computed on first use, and all of them share one forward pass.

    Parameters
    ----------
    net : Network
        The layers. The network's own weights are not used.
    batch : Batch
        The samples and their loss.
    weight_decay : float
        The coefficient λ of the penalty ½λ‖w‖².
    w : array-like of shape (n_weights,)
        The flat weights.

    Attributes
    ----------
    w : ndarray of shape (n_weights,)
        A read-only copy of the weights.
    """

    def __init__(self, net: Network, batch: Batch, weight_decay: float, w: Data) -> None:
        self.w = np.array(w, net.dtype)
        self.w.setflags(write=False)
        if self.w.shape != (net.layout.size,):
            raise ValueError(
                f"w has shape {self.w.shape}, but the network's weights have shape "
                f"{net.weights.shape}."
            )
        self.net = net
        self.batch = batch
        self.weight_decay = weight_decay
        self.chain = net.bind_weights(self.w, len(net.fixed_chain))
        if batch.slope_layer:
            self.chain.append((batch.slope_layer, {}))
        self._tapes: list[tuple[Batch, chain.Tape]] | None = None
        self._loss: float | None = None

    @property
    def loss(self) -> float:
        """The loss, without the weight decay penalty."""
        if self._loss is None:
            loss = 0.0
            for chunk, tape in self.iterate_tapes():
                loss += chunk.value(tape[-1])
            self._loss = loss
        return self._loss

    @property
    def value(self) -> float:
        """The loss plus the weight decay penalty."""
        if not self.weight_decay:
            return self.loss
        return self.loss + self.weight_decay * float(self.w.dot(self.w)) / 2

    @cached_property
    def gradient(self) -> Array:
        """The gradient of `value`, read-only. NaN or infinity at a finite loss raises an error."""
        gradient = make_read_only(self.compute_gradient())
        if len(self.batch.x) > self.net.chunk_row_count:
            self._tapes = None  # A line search holds several points, so free the activations.
        return gradient

    @property
    def outputs(self) -> Array:
        """The network's outputs, of shape (n_samples, n_outputs)."""
        return self.predictions[:, : self.batch.n_out].copy()

    @property
    def predictions(self) -> Array:
        """The input of the loss: each sample's outputs, then any slopes. Do not modify it."""
        chunks = [tape[-1] for _, tape in self.iterate_tapes()]
        return np.concatenate(chunks) if len(chunks) > 1 else chunks[0]

    def iterate_tapes(self) -> Iterable[tuple[Batch, chain.Tape]]:
        """Run the forward pass chunk by chunk, or reuse the cached one.

        Returns
        -------
        iterable of (Batch, Tape)
            Each chunk of the samples, with its activations.
        """
        if self._tapes is not None:
            return self._tapes
        batch, chunk_size = self.batch, self.net.chunk_row_count
        if batch.slope_layer:
            chunk_size = max(chunk_size // batch.x.shape[1], 1)
        elif len(batch.x) <= chunk_size:
            self._tapes = [(batch, chain.forward(self.chain, batch.x))]
            return self._tapes
        tapes = map(self._forward_chunk, iterate_blocks(len(batch.x), chunk_size))
        if len(batch.x) > _MAX_CACHED_CHUNKS * chunk_size:
            return tapes
        self._tapes = list(tapes)
        return self._tapes

    def _forward_chunk(self, block: slice) -> tuple[Batch, chain.Tape]:
        chunk = self.batch.take_rows(block, is_chunk=True)
        x = chunk.x.reshape(-1, chunk.x.shape[2]) if chunk.slope_layer else chunk.x
        return chunk, chain.forward(self.chain, x)

    def iterate_output_gradients(self) -> Iterator[tuple[chain.Tape, Array]]:
        """Compute dL/dy chunk by chunk, and cache the loss from the same forward pass.

        Yields
        ------
        tape : Tape
            The activations of a chunk.
        dy : ndarray of shape (n_chunk_samples, n_targets)
            The derivative of the loss with respect to the chunk's predictions.
        """
        loss = 0.0
        for chunk, tape in self.iterate_tapes():
            yield tape, chunk.backward(tape[-1])
            if self._loss is None:
                loss += chunk.value(tape[-1])
        if self._loss is None:
            self._loss = loss

    def compute_gradient(self) -> Array:
        """Back-propagate, without caching the result.

        Returns
        -------
        ndarray of shape (n_weights,)
            The gradient of `value`, as a new, writable array.
        """
        total = self.weight_decay * self.w if self.weight_decay else None
        for tape, dy in self.iterate_output_gradients():
            chunk_gradient = chain.compute_weight_gradient(self.chain, tape, dy)
            total = chunk_gradient if total is None else total + chunk_gradient
        gradient = np.asarray(total, self.w.dtype)
        if not math.isfinite(gradient.dot(gradient)):
            self.check_derivatives()
        return gradient

    def check_derivatives(self) -> None:
        """Raise `NonFiniteGradientError` if a derivative is not finite although the loss is."""
        if not math.isfinite(self.loss):
            return
        for tape, dy in self.iterate_output_gradients():
            method_name: str | None = f"{type(self.batch.loss).__name__}.backward"
            if np.isfinite(dy).all():
                method_name = chain.find_non_finite_derivative(self.chain, tape, dy)
            if method_name:
                raise NonFiniteGradientError(
                    f"{method_name} returned NaN or infinity at a finite loss"
                )

    def with_weights(self, w: Array, first_changed_layer: int = 0) -> Point:
        """Evaluate the same objective at other weights.

        Parameters
        ----------
        w : ndarray of shape (n_weights,)
            The flat weights.
        first_changed_layer : int, default=0
            The index in `chain` of the first layer whose weights differ. The activations before
            it are reused.

        Returns
        -------
        Point
            The point at `w`.
        """
        point = Point(self.net, self.batch, self.weight_decay, w)
        index = first_changed_layer
        if index and self._tapes:
            point._tapes = [
                (chunk, tape[:index] + chain.forward(point.chain[index:], tape[index]))
                for chunk, tape in self._tapes
            ]
        return point
