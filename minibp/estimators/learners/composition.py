"""Building one network from trained networks."""

from collections.abc import Sequence

import numpy as np

from minibp.layers import Layer, Rescale, Sum
from minibp.network import Network


def sum_networks(networks: Sequence[Network]) -> Network:
    """Return a network for the sum of the outputs. Shared leading fixed layers run only once."""
    first = networks[0]
    if len(networks) == 1:
        return first
    if first.fixed_chain and all(
        len(network.layers) > 1 and network.layers[0] == first.layers[0] for network in networks
    ):
        remainders = [network[1:] for network in networks]
        return Network(first.layers[0], sum_networks(remainders), seed=0)
    total = Network(Sum(*(network.layers for network in networks)), seed=0)
    total.weights = np.concatenate([network.weights for network in networks])
    return total


def append_layers(network: Network, *layers: Layer) -> Network:
    """Return a float64 copy of `network`, followed by `layers`."""
    return Network(network, *layers, seed=0, dtype=np.float64)


def scale_output(network: Network, factor: float, n_out: int, offset: float = 0.0) -> Network:
    """Return a float64 network for ``factor * network(x) + offset``, with `n_out` outputs."""
    return append_layers(network, Rescale(0, [factor] * n_out, offset))
