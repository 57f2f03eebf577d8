"""A constructor for the multilayer perceptron."""

from collections.abc import Sequence
from copy import replace
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from minibp.data import Data, check_count, check_instance, drop_empty_rows, get_column_names
from minibp.layers import Dense, Glorot, Layer, NguyenWidrow, Rescale, Tanh
from minibp.layers.initializers import Initializer
from minibp.network import Network
from minibp.text import format_argument, format_count


def mlp(
    *sizes: int,
    activation: Layer = Tanh(),
    seed: int | None = None,
    scale: tuple[Data, Data | None] | None = None,
    dtype: DTypeLike = np.float64,
    init: Initializer = Glorot(),
) -> Network:
    """Create a multilayer perceptron: `Dense` layers with `activation` between them.

    Parameters
    ----------
    *sizes : int
        The number of inputs, the size of each hidden layer, and the number of outputs.
    activation : Layer, default=Tanh()
        The activation of the hidden layers. The output layer is linear.
    seed : int, default=None
        The random seed of the initial weights and of the shuffling during training. If None, a new
        seed is drawn and stored.
    scale : tuple of (array-like, array-like or None), default=None
        The training data ``(x, y)``, for min-max scaling. It adds `Rescale` layers that map the
        range of `x` to [-1, 1], and [-1, 1] to the range of `y`. For a classifier, whose outputs
        are logits, pass ``(x, None)``.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float64
        The floating-point type of the weights and outputs.
    init : callable, default=Glorot()
        The weight initializer of every `Dense` layer.

    Returns
    -------
    Network
        The untrained network.

    Examples
    --------
    >>> mlp(2, 3, 1)
    Network(Dense(n_in=2, n_out=3, bias=True), Tanh(), Dense(n_in=3, n_out=1, bias=True))
    """
    _check_sizes(sizes)
    check_instance("activation", activation, Layer, "Tanh()")
    layers = _build_layers(sizes, activation, init)
    if scale is None:
        return Network(*layers, seed=seed, dtype=dtype)

    if not isinstance(scale, tuple | list) or len(scale) != 2:
        raise TypeError(
            "scale must be the pair (x, y), or (x, None) to scale only the inputs; "
            f"got {format_argument(scale)}."
        )
    x, y = scale
    x = drop_empty_rows(x, x)[0]
    # A temporary network validates x against the number of inputs.
    inputs = Network(*layers, seed=0).check_inputs(x)
    layers.insert(0, Rescale.to_unit(inputs))
    if y is not None:
        layers.append(_build_output_scaling(y, n_out=sizes[-1]))
    net = Network(*layers, seed=seed, dtype=dtype)
    net.input_names = get_column_names(x)
    return net


def _check_sizes(sizes: Sequence[int]) -> None:
    """Raise unless `sizes` is at least two positive integers."""
    for index, size in enumerate(sizes):
        try:
            check_count(f"sizes[{index}]", size)
        except (TypeError, ValueError) as error:
            fix_hint = "Pass one positive integer per layer, as in mlp(2, 3, 3, 1)."
            raise type(error)(f"{error} {fix_hint}") from None
    if len(sizes) < 2:
        raise ValueError(
            "mlp needs at least the numbers of inputs and outputs, as in mlp(2, 9, 1); "
            f"got sizes={sizes}."
        )


def _build_layers(sizes: Sequence[int], activation: Layer, init: Initializer) -> list[Layer]:
    """Return `Dense` layers of the given `sizes`, with `activation` between them."""
    dense_layers = [Dense(n_in, n_out, init=init) for n_in, n_out in pairwise(sizes)]
    layers: list[Layer] = [dense_layers[0]]
    for dense in dense_layers[1:]:
        if isinstance(init, NguyenWidrow):
            # init.input_ranges describes the network's inputs; later layers receive [-1, 1].
            dense = replace(dense, init=NguyenWidrow([(-1, 1)] * dense.n_in, init.active))
        layers += [activation, dense]
    return layers


def _build_output_scaling(y: Data, n_out: int) -> Rescale:
    """Return the layer that maps [-1, 1] to the range of `y`, which must have `n_out` columns."""
    scaling = Rescale.from_unit(drop_empty_rows(y, y)[0])
    if scaling.n_in != n_out:
        raise ValueError(
            f"y in scale=(x, y) has {format_count(scaling.n_in, 'column')}, but the network has "
            f"{format_count(n_out, 'output')}. "
            "Rows are samples: pass y.T if it holds one sample per column, or scale=(x, None) "
            "for a classifier."
        )
    return scaling
