"""Validation of non-array arguments: counts, real numbers and instances of a class.

In each function, `name` is the name of the argument in the error message.
"""

import math
from numbers import Integral, Real

from minibp.text import format_argument


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int, or raise unless it is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {format_argument(value)}.")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}.")
    return int(value)


def check_number(
    name: str, value: object, *, allow_zero: bool = False, upper_bound: float = math.inf
) -> float:
    """Return `value` as a float, or raise unless 0 < value < `upper_bound`.

    With `allow_zero`, 0 is valid too.
    """
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {format_argument(value)}.")
    number = float(value)
    if not (0 < number < upper_bound or (allow_zero and number == 0)):
        if upper_bound == math.inf:
            condition = "non-negative and finite" if allow_zero else "positive and finite"
        else:
            condition = f"in [0, {upper_bound:g})" if allow_zero else f"in (0, {upper_bound:g})"
        raise ValueError(f"{name} must be {condition}, not {value}.")
    return number


def check_instance(name: str, value: object, expected_type: type, example: str) -> None:
    """Raise TypeError unless `value` is an instance of `expected_type`, such as `example`."""
    if isinstance(value, type) and issubclass(value, expected_type):
        raise TypeError(
            f"{name} is the class {value.__name__}, not an instance: "
            f"call it, as in {value.__name__}()."
        )
    if not isinstance(value, expected_type):
        raise TypeError(
            f"{name} must be a minibp {expected_type.__name__} such as {example}, "
            f"not {format_argument(value)}."
        )
