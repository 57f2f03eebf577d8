import tracemalloc

import minibp as bp
from tests.helpers import fit_network


def test_peak_memory_is_below_full_jacobian(rng):
    x, net = rng.random((100_000, 10)), bp.mlp(10, 25, 1, seed=0)
    tracemalloc.start()
    fit_network(bp.LevenbergMarquardt(), net, x, x[:, 0], epochs=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * len(x) * net.weights.size / 4
