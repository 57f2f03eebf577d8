"""A sequential network: its layers, and the flat vector that holds all their weights."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self, override

from minibp.data import (
    Array,
    Data,
    as_array,
    check_count,
    check_instance,
    iterate_blocks,
    select_columns,
)
from minibp.layers import Layer, Params, chain
from minibp.layers.layout import Layout
from minibp.text import format_count, format_table

# The size of a chunk of samples: a target element count, at which the activations stay in the CPU
# cache, and bounds on the row count.
_TARGET_CHUNK_ELEMENTS = 2**16
_MIN_CHUNK_ROWS = 512
_MAX_CHUNK_ROWS = 8192
# The maximum column count of inputs that are stored in column-major order, which is fastest for
# narrow ones. Mini-batches of wider ones are gathered faster from row-major order.
_MAX_COLUMN_MAJOR_WIDTH = 32
_MAX_LISTED_ARRAYS = 4  # The maximum number of arrays per layer that str(network) lists by name.


class Network:
    """A sequence of layers, together with their weights.

    A slice such as ``net[:3]`` is a new network of those layers, with a copy of their weights.

    Parameters
    ----------
    *layers : Layer or Network
        The layers, from input to output. A network contributes its own layers, with a copy of its
        weights.
    seed : int, default=None
        The random seed of both the initial weights and the shuffling during training. If None, a
        new seed is drawn and stored.
    dtype : {numpy.float32, numpy.float64}, default=None
        The floating-point type of the weights and outputs. If None, it is that of the networks
        among `layers`, or float64 if there are none.

    Attributes
    ----------
    layers : tuple of Layer
        The layers, with nested networks expanded.
    weights : ndarray of shape (n_weights,)
        All weights as one flat vector: layer by layer, each array in row-major order.
    params : tuple of mapping of str to ndarray
        ``params[i]`` maps the names of layer i's arrays to writable views into `weights`.
    seed : int
        The seed that reproduces the initial weights and the training run.
    dtype : numpy.dtype
        The floating-point type of the weights and outputs.
    n_in : int or None
        The number of inputs, or None if the first layer other than an activation declares none.
    input_names : tuple of str or None
        The column names after training on a DataFrame. Later DataFrames are matched by name.
    binary_logits : bool
        True after training with `BinaryCrossEntropy`, so that `evaluate` applies the `Sigmoid`.

    Examples
    --------
    >>> import minibp as bp
    >>> net = Network(bp.Dense.from_weights([[2.0], [3.0]], [-4.0]))
    >>> Network(net, bp.ReLU()).predict([[1, 0], [0, 2]])
    array([[0.],
           [2.]])
    """

    def __init__(
        self, *layers: Layer | Network, seed: int | None = None, dtype: DTypeLike | None = None
    ) -> None:
        if not layers:
            raise ValueError("A Network needs at least one layer, such as Dense(2, 1).")
        if seed is None:
            seed = int(np.random.default_rng().integers(2**32))
        self.seed = check_count("seed", seed, minimum=0)
        initial_chain = _initialize_chain(layers, np.random.default_rng(self.seed))
        self.dtype = _resolve_dtype(dtype, layers)
        self.input_names = _find_input_names(layers[0])
        last_part = _unwrap_frozen(layers[-1])
        self.binary_logits: bool = isinstance(last_part, Network) and last_part.binary_logits
        self._set_layers(initial_chain)

    def _set_layers(self, source_chain: chain.Chain) -> None:
        """Store the layers and a copy of their weights, and check that their sizes match."""
        self.layers = tuple(layer for layer, _ in source_chain)
        self.layout = Layout([params for _, params in source_chain])
        flat_arrays = [np.ravel(array) for _, params in source_chain for array in params.values()]
        # The empty array covers a network without weights.
        self._weights: Array = np.concatenate([np.empty(0), *flat_arrays], dtype=self.dtype)
        self._create_views()

        self.n_in = chain.get_declared_width(self.layers, "n_in")
        # Sizes can only be checked from the first layer that declares one.
        first_index, self.first_declared_width = _find_first_declared_width(self.layers)
        widths = chain.compute_widths(
            self.chain[first_index:], self.first_declared_width, first_index
        )
        row_count = _TARGET_CHUNK_ELEMENTS // max(widths)
        # The number of samples that pass through the layers at a time.
        self.chunk_row_count: int = min(max(row_count, _MIN_CHUNK_ROWS), _MAX_CHUNK_ROWS)

    def _create_views(self) -> None:
        """Set the attributes that hold views into the weight vector."""
        # Each layer, paired with its entry of `params`.
        self.chain = [
            (layer, frozendict(params)) for layer, params in self.bind_weights(self._weights)
        ]
        self.params: tuple[Params, ...] = tuple(params for _, params in self.chain)
        fixed_count = 0
        for layer, params in self.chain:
            if params or layer.has_training_layer:
                break
            fixed_count += 1
        # Training evaluates the layers before the first trainable or stochastic one once, and
        # never back-propagates through them.
        self.fixed_chain = self.chain[:fixed_count]
        self.trainable_chain = self.chain[fixed_count:]

    @property
    def weights(self) -> Array:
        """All weights and biases as one flat vector. Assignment copies the values into it."""
        return self._weights

    @weights.setter
    def weights(self, values: Data) -> None:
        if np.shape(values) != self._weights.shape:
            raise ValueError(
                f"weights must be a flat vector of {self._weights.size} values, "
                f"not of shape {np.shape(values)}."
            )
        if self._weights.size:
            self._weights[:] = as_array(values, "weights", self.dtype.itemsize)

    @property
    def fills_gaps(self) -> bool:
        """True if the first layer imputes missing values. Otherwise NaN inputs raise an error."""
        first_layer = self.layers[0]
        if isinstance(first_layer, Frozen):
            return first_layer.network.fills_gaps
        return first_layer.fills_gaps

    def predict(self, x: Data) -> Array:
        """Compute the network's outputs.

        Parameters
        ----------
        x : array-like or DataFrame of shape (n_samples, n_in)
            The inputs. A 1-D array is one column if the network has one input, and one sample
            otherwise.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The outputs, 2-D even for one sample or one output.
        """
        inputs = self.check_inputs(x)
        if len(inputs) <= self.chunk_row_count:
            return self._predict_chunk(inputs)
        n_out = self._predict_chunk(inputs[:1]).shape[1]
        y = np.empty((len(inputs), n_out), self.dtype)
        for chunk in iterate_blocks(len(inputs), self.chunk_row_count):
            y[chunk] = self._predict_chunk(inputs[chunk])
        return y

    def _predict_chunk(self, inputs: Array) -> Array:
        """Return the outputs for validated `inputs`."""
        y = chain.forward(self.trainable_chain, self.apply_fixed_layers(inputs))[-1]
        # Without weights, y could be the caller's own array.
        return y.astype(self.dtype, copy=not self._weights.size)

    def input_jacobian(self, x: Data) -> Array:
        """Compute the Jacobian of the outputs with respect to the inputs, at each sample.

        Parameters
        ----------
        x : array-like or DataFrame of shape (n_samples, n_in)
            The inputs.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs, n_in)
            Entry ``[i, k, j]`` is d(output k) / d(input j) at sample i.
        """
        inputs = self.check_inputs(x)
        n_out = self._predict_chunk(inputs[:1]).shape[1]
        jacobian = np.empty((len(inputs), n_out, inputs.shape[1]), self.dtype)
        for chunk in iterate_blocks(len(inputs), self.chunk_row_count):
            tape = chain.forward(self.chain, inputs[chunk].astype(np.float64))
            for output_index in range(n_out):
                dy = np.zeros_like(tape[-1])
                dy[:, output_index] = 1
                jacobian[chunk, output_index] = chain.compute_input_gradient(self.chain, tape, dy)
        return jacobian

    def check_inputs(self, x: Data, name: str = "x") -> Array:
        """Validate `x` and convert it to a 2-D array that matches the first layer.

        Parameters
        ----------
        x : array-like or DataFrame of shape (n_samples, n_in)
            The inputs. The columns of a DataFrame are matched to `input_names`.
        name : str, default="x"
            The name of the argument in error messages.

        Returns
        -------
        ndarray of shape (n_samples, n_in)
            The inputs. They may share memory with `x`, so do not modify them.

        Raises
        ------
        ValueError
            If `x` has the wrong number of columns or an invalid value.
        """
        x = select_columns(x, self.input_names, name)
        inputs = as_array(x, name, self.dtype.itemsize, allow_nan=self.fills_gaps)
        if inputs.ndim < 2:
            if self.n_in:
                is_single_sample = self.n_in != 1
            else:
                is_single_sample = inputs.size == self.first_declared_width
            inputs = inputs.reshape((1, -1) if is_single_sample else (-1, 1))
        if self.n_in is None:
            chain.compute_widths(self.chain, inputs.shape[1])  # Raises on a size mismatch.
        elif inputs.shape[1] != self.n_in:
            hint = "It needs one row per sample and one column per input."
            if len(inputs) == self.n_in:
                hint = (
                    "Rows are samples: if it holds one sample per column, as in MATLAB, "
                    f"pass {name}.T."
                )
            raise ValueError(
                f"{name} has {format_count(len(inputs), 'row')} and "
                f"{format_count(inputs.shape[1], 'column')}, "
                f"but the network takes {format_count(self.n_in, 'input')}. {hint}"
            )
        return inputs

    def apply_fixed_layers(self, inputs: Array, dtype: DTypeLike | None = None) -> Array:
        """Pass validated inputs through `fixed_chain` in float64, then cast the result.

        Casting last lets a float32 network rescale a column such as 1e9 ± 1 accurately.

        Parameters
        ----------
        inputs : ndarray of shape (n_samples, n_in)
            The result of `check_inputs`.
        dtype : data-type, default=None
            The type of the result. If None, the network's `dtype`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The input of `trainable_chain`.
        """
        dtype = dtype or self.dtype
        if not self.fixed_chain:
            return np.ascontiguousarray(inputs, dtype)
        if len(inputs) <= self.chunk_row_count:
            features = chain.forward(self.fixed_chain, inputs.astype(np.float64, copy=False))[-1]
            return features.astype(dtype, copy=False)
        width = self.apply_fixed_layers(inputs[:1]).shape[1]
        features = np.empty(
            (len(inputs), width), dtype, order="F" if width <= _MAX_COLUMN_MAJOR_WIDTH else "C"
        )
        for chunk in iterate_blocks(len(inputs), self.chunk_row_count):
            features[chunk] = self.apply_fixed_layers(inputs[chunk], dtype)
        return features

    def bind_weights(self, w: Array, first_index: int = 0) -> list[tuple[Layer, Params]]:
        """Pair each layer with its named views into the flat vector `w`.

        Parameters
        ----------
        w : ndarray of shape (n_weights,)
            A vector with the layout of `weights`.
        first_index : int, default=0
            The index of the first layer to include.

        Returns
        -------
        list of (Layer, dict)
            The ``(layer, params)`` pairs from layer `first_index` on.
        """
        return list(zip(self.layers[first_index:], self.layout.get_views(w, first_index)))

    def copy(self) -> Self:
        """Copy the network.

        Returns
        -------
        Network
            A network with the same layers and an independent copy of the weights.
        """
        return copy.copy(self)

    def __getitem__(self, layer_slice: slice) -> Self:
        if not isinstance(layer_slice, slice):
            raise TypeError(
                f"A Network must be indexed with a slice, as in net[:2], not {layer_slice!r}. "
                "For a single layer, use net.layers[i]."
            )
        if layer_slice.step not in (None, 1):
            raise ValueError(f"A slice of a Network must have step 1, not {layer_slice.step}.")
        indices = range(len(self.layers))[layer_slice]
        if not indices:
            raise ValueError(
                f"{layer_slice} selects no layers: the network has {len(self.layers)}."
            )
        subnetwork = self.copy()
        if indices.start != 0:
            subnetwork.input_names = None
        if indices.stop != len(self.layers):
            subnetwork.binary_logits = False
        subnetwork._set_layers(self.chain[layer_slice])
        return subnetwork

    def __getstate__(self) -> dict[str, Any]:
        # Copied views would no longer share memory with the weights, so they are rebuilt instead.
        view_attributes = ("params", "chain", "fixed_chain", "trainable_chain")
        return {name: value for name, value in vars(self).items() if name not in view_attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _weights=state["_weights"].copy())
        self._create_views()

    def __repr__(self) -> str:
        return f"Network({', '.join(map(repr, self.layers))})"

    def __str__(self) -> str:
        widths: Sequence[int | str] = ["?"] * (len(self.chain) + 1)
        if self.n_in:
            widths = chain.compute_widths(self.chain, self.n_in)
        rows: list[list[object]] = [["layer", "in", "out", "arrays", "weights"]]
        for i, (layer, params) in enumerate(self.chain):
            label = f"{i} {type(layer).__name__}"
            weight_count = sum(array.size for array in params.values())
            rows.append([label, widths[i], widths[i + 1], _format_shapes(params), weight_count])
        rows.append(["total", "", "", str(self.dtype), self._weights.size])
        return format_table(rows)


@dataclass(frozen=True, eq=False, repr=False)
class Frozen(Layer):
    """A trained network as a single layer whose weights are not trainable.

    Its weights are not part of the outer network's `weights`. If no trainable layer precedes it,
    training evaluates it only once.

    Parameters
    ----------
    network : Network
        The network to freeze. The layer stores a copy.
    """

    network: Network

    def __post_init__(self) -> None:
        check_instance("Frozen's network", self.network, Network, "net[:2] or Network(layer)")
        object.__setattr__(self, "network", self.network.copy())

    @property
    def n_in(self) -> int | None:
        """The number of inputs, or None if the network does not declare it."""
        return self.network.n_in

    @property
    def branches(self) -> tuple[tuple[Layer, ...]]:
        """The layers of the frozen network, as a single branch."""
        return (self.network.layers,)

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return chain.forward(self.network.chain, x)[-1]

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        tape = chain.forward(self.network.chain, x)
        return chain.compute_input_gradient(self.network.chain, tape, dy)

    @override
    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Frozen)
            and self.network.layers == other.network.layers
            and self.network.weights.tobytes() == other.network.weights.tobytes()
        )

    @override
    def __hash__(self) -> int:
        # The layers are left out because a user-defined layer may be unhashable.
        return hash(self.network.weights.tobytes())

    @override
    def __repr__(self) -> str:
        return f"Frozen({self.network!r})"


def _unwrap_frozen(part: Layer | Network) -> Layer | Network:
    """Return the network inside a `Frozen` layer, and any other `part` unchanged."""
    return part.network if isinstance(part, Frozen) else part


def _initialize_chain(parts: Sequence[Layer | Network], rng: np.random.Generator) -> chain.Chain:
    """Pair each layer with its initial weights. The layers of a nested network keep theirs."""
    initial_chain: list[tuple[Layer, Params]] = []
    for index, part in enumerate(parts):
        if isinstance(part, Network):
            initial_chain += part.chain
        else:
            check_instance(f"Layer {index}", part, Layer, "Dense(2, 1) (unpack a list with *)")
            initial_chain.append((part, part.init_params(rng)))
    return initial_chain


def _resolve_dtype(dtype: DTypeLike | None, parts: Sequence[Layer | Network]) -> np.dtype[Any]:
    """Validate `dtype`. None selects the widest type of the nested networks, or float64."""
    if dtype is None:
        nested_dtypes = [
            part.dtype for part in map(_unwrap_frozen, parts) if isinstance(part, Network)
        ]
        dtype = np.result_type(*nested_dtypes) if nested_dtypes else np.float64
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    return np.dtype(dtype)


def _find_input_names(first_part: Layer | Network) -> tuple[str, ...] | None:
    """Return the column names that a network inherits from `first_part` or any of its branches."""
    first_part = _unwrap_frozen(first_part)
    if isinstance(first_part, Network):
        return first_part.input_names
    branches = getattr(first_part, "branches", ())
    distinct_names = {_find_input_names(branch[0]) for branch in branches} - {None}
    if len(distinct_names) > 1:
        raise ValueError(f"The branches of a Sum expect different columns: {distinct_names}.")
    return distinct_names.pop() if distinct_names else None


def _find_first_declared_width(layers: Sequence[Layer]) -> tuple[int, int]:
    """Return the index and `n_in` of the first layer that declares one, or (len(layers), 1)."""
    for index, layer in enumerate(layers):
        n_in = getattr(layer, "n_in", None)
        if n_in:
            return index, n_in
    return len(layers), 1


def _format_shapes(params: Params) -> str:
    """Format the names and shapes of a layer's arrays for ``str(network)``."""
    if len(params) > _MAX_LISTED_ARRAYS:
        return f"{len(params)} arrays"
    return ", ".join(f"{name} {array.shape}" for name, array in params.items())
