"""Protection against inherited fast paths that would bypass a subclass's overrides.

A fast path is a method that computes the same result as other methods, only faster. If a subclass
overrides one of those methods but inherits the fast path, the two no longer agree.
"""

from collections.abc import Sequence


def reset_inherited_fast_paths(cls: type, base: type, **fast_paths: Sequence[str]) -> None:
    """Replace each fast path that is invalid for `cls` with the generic implementation in `base`.

    `fast_paths` maps the name of each fast path to the names of the methods that it replaces.
    A fast path is invalid if one of those is defined earlier in the method resolution order.
    """

    def get_mro_index(name: str) -> int:
        return next(index for index, owner in enumerate(cls.__mro__) if name in vars(owner))

    for fast_path, replaced_methods in fast_paths.items():
        if min(map(get_mro_index, replaced_methods)) < get_mro_index(fast_path):
            setattr(cls, fast_path, vars(base)[fast_path])
