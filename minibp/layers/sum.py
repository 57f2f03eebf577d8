"""Parallel branches whose outputs are added."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_instance
from minibp.layers import chain
from minibp.layers.base import Layer, Params


@dataclass(frozen=True, init=False, repr=False)
class Sum(Layer):
    """Layer that passes its input through parallel branches and adds their outputs.

    It builds a skip (residual) connection, a linear model plus a nonlinear correction, or an
    ensemble. The array "W" of layer 2 in branch 1 is ``params["1.2.W"]``.

    Parameters
    ----------
    *parts : Layer or sequence of Layer
        The branches. All must have the same number of outputs; ``Linear()`` is a skip connection.
    branches : sequence of sequence of Layer, default=()
        Further branches, appended after `parts`.
    """

    branches: tuple[tuple[Layer, ...], ...]

    def __init__(
        self, *parts: Layer | Sequence[Layer], branches: Sequence[Sequence[Layer]] = ()
    ) -> None:
        all_branches = tuple(
            tuple(part) if isinstance(part, Sequence) else (part,) for part in (*parts, *branches)
        )
        if not all_branches or not all(all_branches):
            raise ValueError(
                "Sum needs branches that each have at least one layer; "
                "use Linear() for a skip connection."
            )
        for branch in all_branches:
            for layer in branch:
                check_instance("Each layer of a Sum", layer, Layer, "Dense(2, 1)")
        object.__setattr__(self, "branches", all_branches)

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return _sum_branches(chain.forward(branch, x)[-1] for branch in self.get_chains(params))

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        # Layers store no activations, so each branch's forward pass is recomputed.
        return _sum_branches(
            chain.compute_input_gradient(branch, chain.forward(branch, x), dy)
            for branch in self.get_chains(params)
        )

    @override
    def gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        return self._collect_gradients(params, x, dy, per_sample=False)

    @override
    def sample_gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        return self._collect_gradients(params, x, dy, per_sample=True)

    def _collect_gradients(
        self, params: Params, x: Array, dy: Array, *, per_sample: bool
    ) -> Params:
        """Back-propagate `dy` through every branch, and return gradients keyed like `params`."""
        gradients = {}
        for branch_index, branch in enumerate(self.get_chains(params)):
            tape = chain.forward(branch, x)
            for i, delta in enumerate(chain.backward(branch, tape, dy)):
                layer, layer_params = branch[i]
                if not layer_params:
                    continue
                compute_gradients = layer.sample_gradients if per_sample else layer.gradients
                layer_gradients = compute_gradients(layer_params, tape[i], tape[i + 1], delta)
                for name in layer_params:
                    gradients[f"{branch_index}.{i}.{name}"] = layer_gradients[name]
        return gradients

    @override
    def init_params(self, rng: np.random.Generator) -> Params:
        params = {}
        for branch_index, branch in enumerate(self.branches):
            for layer_index, layer in enumerate(branch):
                for name, array in layer.init_params(rng).items():
                    params[f"{branch_index}.{layer_index}.{name}"] = np.asarray(array)
        if self.n_in is not None:
            for branch_chain in self.get_chains(params):
                chain.compute_widths(branch_chain, self.n_in)  # Raises on a size mismatch.
        return params

    @override
    def make_training_layer(self, rng: np.random.Generator, input_shape: tuple[int, int]) -> Layer:
        if not self.has_training_layer:
            return self
        row_count, n_in = input_shape
        branches = [
            chain.make_training_layers(branch, widths, row_count, rng)
            for branch, widths in zip(self.branches, self._get_branch_widths(n_in))
        ]
        is_unchanged = all(map(operator.is_, sum(branches, ()), sum(self.branches, ())))
        return self if is_unchanged else type(self)(*branches)

    @property
    @override
    def has_training_layer(self) -> bool:
        if type(self).make_training_layer is not Sum.make_training_layer:
            return True
        return any(layer.has_training_layer for branch in self.branches for layer in branch)

    def _get_branch_widths(self, n_in: int) -> list[list[int]]:
        """Return the input width of each layer in each branch. They are measured once."""
        widths_by_n_in: dict[int, list[list[int]]] = vars(self).setdefault("_widths_by_n_in", {})
        if n_in not in widths_by_n_in:
            chains = self.get_chains(self.init_params(np.random.default_rng(0)))
            widths_by_n_in[n_in] = [chain.compute_widths(branch, n_in) for branch in chains]
        return widths_by_n_in[n_in]

    def get_chains(self, params: Params) -> list[chain.Chain]:
        """Pair the layers of each branch with their weights.

        Parameters
        ----------
        params : mapping of str to ndarray
            The weights of this layer, with keys such as "1.2.W".

        Returns
        -------
        list of list of (Layer, dict)
            For each branch, its ``(layer, params)`` pairs.
        """
        branch_params: list[list[dict[str, Array]]] = [
            [{} for _ in branch] for branch in self.branches
        ]
        for key, array in params.items():
            branch_index, layer_index, name = key.split(".", 2)
            branch_params[int(branch_index)][int(layer_index)][name] = array
        return [
            list(zip(branch, layer_params))
            for branch, layer_params in zip(self.branches, branch_params)
        ]

    @property
    def n_in(self) -> int | None:
        """The number of inputs, or None if no branch declares it."""
        for branch in self.branches:
            width = chain.get_declared_width(branch, "n_in")
            if width:
                return width
        return None

    @override
    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.branches)} branches)"


def _sum_branches(terms: Iterator[Array]) -> Array:
    """Add one array per branch, and raise ValueError instead of broadcasting unequal shapes."""
    total = next(terms)
    for term in terms:
        if term.shape != total.shape:
            raise ValueError(
                f"The branches of a Sum return {total.shape[1]} and {term.shape[1]} columns: "
                "they must all have the same number of outputs."
            )
        total = total + term
    return total
