"""The position of each layer's arrays in the flat weight vector."""

from collections.abc import Sequence

import numpy as np

from minibp.data import Array
from minibp.layers.base import Params

type _Segment = tuple[str, slice, tuple[int, ...] | None]
"""An array's name, its slice of the vector, and its shape (None if 1-D, to skip the reshape)."""


class Layout:
    """The slices of a flat vector that holds the layers in order, each array in row-major order.

    A layout stores no values, so it applies to weights, gradients and optimizer state alike.
    """

    def __init__(self, layer_params: Sequence[Params]) -> None:
        self._layer_segments: list[list[_Segment]] = []
        self.size = 0
        for params in layer_params:
            segments: list[_Segment] = []
            for name, array in params.items():
                start = self.size
                self.size += np.size(array)
                shape = None if np.ndim(array) == 1 else np.shape(array)
                segments.append((name, slice(start, self.size), shape))
            self._layer_segments.append(segments)

    def __len__(self) -> int:
        return len(self._layer_segments)

    def get_views(
        self, vector: Array, start: int = 0, stop: int | None = None
    ) -> list[dict[str, Array]]:
        """Return the named views into `vector` for each layer in ``layers[start:stop]``."""
        layer_views = []
        for segments in self._layer_segments[start:stop]:
            views = {}
            for name, indices, shape in segments:
                views[name] = vector[indices] if shape is None else vector[indices].reshape(shape)
            layer_views.append(views)
        return layer_views


class LayerViews(dict[str, Array]):
    """One layer's named views into a vector.

    Unlike plain NumPy views, they still share the vector's memory after copying or pickling.
    """

    def __init__(self, layout: Layout, vector: Array, layer_index: int) -> None:
        super().__init__(layout.get_views(vector, layer_index, layer_index + 1)[0])
        self._constructor_args = layout, vector, layer_index

    def __reduce__(self) -> tuple[type, tuple[Layout, Array, int]]:
        return type(self), self._constructor_args
