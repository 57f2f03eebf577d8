"""Back-propagation: the forward and backward passes through a sequence of layers."""

from collections.abc import Sequence

import numpy as np

from minibp.data import Array
from minibp.layers.activations import Activation
from minibp.layers.base import Layer, Params
from minibp.text import format_count

type Chain = Sequence[tuple[Layer, Params]]
"""A sequence of layers, each paired with its weights."""
type Tape = list[Array]
"""The activations of a forward pass: entry i is the input of layer i; the last is the output."""


def forward(chain: Chain, x: Array) -> Tape:
    """Pass `x` through every layer, and record the activations for the backward pass."""
    tape = [x]
    for layer, params in chain:
        x = layer.forward(params, x)
        tape.append(x)
    return tape


def backward(chain: Chain, tape: Tape, dy: Array) -> list[Array]:
    """Apply the chain rule from the last layer to the first: entry i is dL/d(output of layer i)."""
    deltas = [dy] * len(chain)
    for i in range(len(chain) - 1, 0, -1):
        layer, params = chain[i]
        deltas[i - 1] = layer.backward(params, tape[i], tape[i + 1], deltas[i])
    return deltas


def compute_weight_gradient(chain: Chain, tape: Tape, dy: Array) -> Array:
    """Return dL/dweights as one flat vector, ordered like the weight vector."""
    flat_gradients = []
    for i, delta in enumerate(backward(chain, tape, dy)):
        layer, params = chain[i]
        if not params:
            continue
        gradients = layer.gradients(params, tape[i], tape[i + 1], delta)
        for name, weights in params.items():
            gradient = gradients.get(name)
            if gradient is None or gradient.shape != weights.shape:
                raise ValueError(
                    f"{type(layer).__name__}.gradients must return {name!r} with the shape "
                    f"{weights.shape} of its weights. Run check_layer(layer, x) for details."
                )
            flat_gradients.append(gradient.ravel())
    return np.concatenate(flat_gradients)


def compute_input_gradient(chain: Chain, tape: Tape, dy: Array) -> Array:
    """Return dL/dx for the chain's input, which is one layer further back than training needs."""
    if not chain:
        return dy
    layer, params = chain[0]
    deltas = backward(chain, tape, dy)
    return layer.backward(params, tape[0], tape[1], deltas[0])


def make_training_layers(
    layers: Sequence[Layer], widths: Sequence[int], row_count: int, rng: np.random.Generator
) -> tuple[Layer, ...]:
    """Return the layers for one training pass. ``widths[i]`` is the input width of layer i."""
    training_layers = []
    for layer, width in zip(layers, widths):
        training_layer = layer.make_training_layer(rng, (row_count, width))
        if not isinstance(training_layer, Layer):
            raise TypeError(
                f"{type(layer).__name__}.make_training_layer must return a Layer; "
                f"got {type(training_layer).__name__}."
            )
        training_layers.append(training_layer)
    return tuple(training_layers)


def compute_scale_factors(chain: Chain, width: int) -> Array:
    """Return the factor by which a chain of rescaling layers multiplies each of its columns."""
    ones = np.ones((1, width))
    scale_factors: Array = compute_input_gradient(chain, forward(chain, ones), ones)[0]
    return scale_factors


def find_non_finite_derivative(chain: Chain, tape: Tape, dy: Array) -> str | None:
    """Return the name of the first method in the backward pass to give NaN or infinity, or None."""
    deltas = backward(chain, tape, dy)
    for i in reversed(range(len(chain))):
        if not np.isfinite(deltas[i]).all():
            next_layer, _ = chain[i + 1]  # Its backward method computed deltas[i].
            return f"{type(next_layer).__name__}.backward"
        layer, params = chain[i]
        for name, gradient in layer.gradients(params, tape[i], tape[i + 1], deltas[i]).items():
            if not np.isfinite(gradient).all():
                return f"{type(layer).__name__}.gradients, for {name!r},"
    return None


def get_declared_width(layers: Sequence[Layer], attribute: str) -> int | None:
    """Return `attribute` ("n_in" or "n_out") of the first layer that is not an activation."""
    for layer in layers:
        if not isinstance(layer, Activation):
            return getattr(layer, attribute, None)
    return None


def find_output_layers(layers: Sequence[Layer]) -> list[Layer]:
    """Return the last layer that does more than rescale, or that of each of its `branches`."""
    last_layer = layers[-1]
    for layer in reversed(layers):
        if not layer.only_rescales:
            last_layer = layer
            break
    output_layers = []
    for branch in getattr(last_layer, "branches", ()):
        output_layers += find_output_layers(branch)
    return output_layers or [last_layer]


def compute_widths(chain: Chain, n_in: int, first_index: int = 0) -> list[int]:
    """Return the column count of the input and of each layer's output; raise on a size mismatch.

    The widths are measured by passing two rows through each layer. Error messages number the
    layers from `first_index`.
    """
    x = np.full((2, n_in), 0.5)
    widths = [n_in]
    for index, (layer, params) in enumerate(chain, start=first_index):
        declared_n_in = getattr(layer, "n_in", None)
        if declared_n_in not in (None, widths[-1]):
            raise ValueError(
                f"Layer {index}, {layer}, takes {format_count(declared_n_in, 'input')}, "
                f"but receives {widths[-1]} "
                "columns. Each layer's n_in must equal the previous layer's n_out."
            )
        with np.errstate(all="ignore"):
            output_shape = np.shape(layer.forward(params, x))
        if len(output_shape) != 2 or output_shape[0] != 2:
            raise ValueError(
                f"Layer {index}, {layer}, returned shape {output_shape} for an input of shape "
                f"{x.shape}: forward must return an array of shape (n_samples, n_out)."
            )
        widths.append(output_shape[1])
        x = np.full(output_shape, 0.5)
    return widths
