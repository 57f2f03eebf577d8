"""Size limits of the estimators. A larger problem is rejected before any training."""

from typing import NamedTuple

from minibp.data.conversion import MAX_ELEMENT_COUNT


class Limit(NamedTuple):
    """The `maximum` count of some `quantity`, and the fix to suggest when it is exceeded."""

    quantity: str
    maximum: int
    fix_hint: str


COLUMN_LIMIT = Limit(
    "columns", 50_000, "Select fewer columns; if x has one sample per column, pass x.T."
)
FEATURE_LIMIT = Limit(
    "features after one-hot encoding",
    50_000,
    "Merge infrequent categories, or drop high-cardinality columns.",
)
ELEMENT_LIMIT = Limit(
    "elements", MAX_ELEMENT_COUNT, "Subsample the rows, or train a Network with Adam."
)
CLASS_LIMIT = Limit(
    "classes", 1_000, "Merge infrequent classes, or use Regressor if y is a numeric quantity."
)
OUTPUT_LIMIT = Limit(
    "outputs", 1_000, "Regressor fits one ensemble per output: train a multi-output Network."
)


def check_limit(limit: Limit, count: int) -> None:
    """Raise `ValueError` if `count` exceeds `limit`."""
    if count > limit.maximum:
        raise ValueError(
            f"The data has {count:,} {limit.quantity}, and the limit is {limit.maximum:,}. "
            f"{limit.fix_hint}"
        )
