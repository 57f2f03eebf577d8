"""Checks of one layer: first the contract of `Layer`, then its derivatives."""

import numpy as np

from minibp.data import Array
from minibp.gradient_check.finite_differences import CentralDifferences, GradientError, is_close
from minibp.layers import Layer, Params


def check_layer_derivatives(
    name: str,
    layer: Layer,
    params: Params,
    x: Array,
    rng: np.random.Generator,
    check_sample_gradients: bool = True,
) -> tuple[float, bool]:
    """Return the largest relative error, and whether any derivative was measurably nonzero."""
    original_x = x.copy()
    y = layer.forward(params, x)
    dy = rng.normal(size=y.shape)
    original_y, original_dy = y.copy(), dy.copy()
    # The results are copied, since a faulty layer may overwrite them in a later call.
    dx = np.array(layer.backward(params, x, y, dy))
    gradients = {key: np.array(array) for key, array in layer.gradients(params, x, y, dy).items()}
    for array, original in ((x, original_x), (y, original_y), (dy, original_dy)):
        if not np.array_equal(array, original, equal_nan=True):
            raise GradientError(f"{name} modifies x, y or dy in place: it must return new arrays.")

    # The opposite sign changes any mask that a layer such as ReLU might have stored.
    other_x = np.where(x > 0, -1, 1) * (abs(x) + 1) * rng.uniform(0.2, 0.8, x.shape)
    _check_stateless(name, layer, params, x, y, dy, other_x, dx, gradients)
    _check_rows_independent(name, layer, params, x, y, other_x)
    return _compare_derivatives(
        name, layer, params, x, dy, dx, gradients, rng, check_sample_gradients
    )


def _check_stateless(
    name: str,
    layer: Layer,
    params: Params,
    x: Array,
    y: Array,
    dy: Array,
    other_x: Array,
    dx: Array,
    gradients: Params,
) -> None:
    """Raise if a forward pass on `other_x` changes the results `y`, `dx` or `gradients` at `x`."""
    original_y = y.copy()
    expected = [original_y, dx, *gradients.values(), original_y]
    layer.forward(params, other_x)
    actual = [
        y.copy(),  # It has changed if forward reuses an output buffer.
        layer.backward(params, x, y, dy),
        *layer.gradients(params, x, y, dy).values(),
        layer.forward(params, x),
    ]
    if not all(map(is_close, actual, expected)):
        raise GradientError(
            f"{name} keeps state between calls, or draws random numbers: the same arguments gave "
            "different results after another forward call. Its gradients would be wrong if it "
            "were used twice, or on a large dataset. Store nothing on self: backward receives "
            "x and y. Draw random numbers in make_training_layer."
        )


def _check_rows_independent(
    name: str, layer: Layer, params: Params, x: Array, y: Array, other_x: Array
) -> None:
    """Raise if the output for a row of `x` changes when other rows are taken from `other_x`."""
    is_first_row = np.arange(len(x)) == 0
    for is_unchanged in (is_first_row, ~is_first_row):
        mixed_y = layer.forward(params, np.where(is_unchanged[:, None], x, other_x))
        if not is_close(mixed_y[is_unchanged], y[is_unchanged]):
            raise GradientError(
                f"{name} lets rows interact: the output for one row changed with the other rows. "
                "Rows are samples, and come in batches of any size, so each must be processed "
                "independently. Look for a sum, mean or max without axis=1; for fixed statistics, "
                "use Rescale."
            )


def _compare_derivatives(
    name: str,
    layer: Layer,
    params: Params,
    x: Array,
    dy: Array,
    dx: Array,
    gradients: Params,
    rng: np.random.Generator,
    check_sample_gradients: bool,
) -> tuple[float, bool]:
    """Compare `dx`, `gradients` and the layer's per-sample gradients with central differences."""

    def compute_terms() -> Array:  # Their sum is a loss whose dL/dy is dy.
        return layer.forward(params, x) * dy

    input_differences = CentralDifferences(compute_terms, x, rng, by_column=True)
    errors = [input_differences.compare(f"{name}: backward (dL/dx)", dx)]

    weight_differences = {
        key: CentralDifferences(compute_terms, array, rng) for key, array in params.items()
    }
    for key, differences in weight_differences.items():
        errors.append(differences.compare(f"{name}: gradients[{key!r}]", gradients.get(key)))

    if check_sample_gradients:
        sample_gradients = layer.sample_gradients(params, x, layer.forward(params, x), dy)
        for key, differences in weight_differences.items():
            label = f"{name}: sample_gradients[{key!r}]"
            errors.append(
                differences.compare(label, sample_gradients.get(key), sample_count=len(x))
            )

    all_differences = [input_differences, *weight_differences.values()]
    return max(errors), any(differences.is_conclusive for differences in all_differences)
