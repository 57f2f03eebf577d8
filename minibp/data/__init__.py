"""Input validation: converts user data and arguments to checked arrays and numbers."""

from minibp.data.alignment import check_same_index, drop_empty_rows
from minibp.data.arguments import check_count, check_instance, check_number
from minibp.data.column_names import get_column_names, get_target_names, select_columns
from minibp.data.conversion import (
    Array,
    Data,
    Indices,
    Mask,
    as_array,
    as_labels,
    as_matrix,
    as_sample_weight,
    check_same_row_count,
    make_read_only,
)
from minibp.data.subsampling import iterate_blocks, subsample_strided

__all__ = [
    "Array",
    "Data",
    "Indices",
    "Mask",
    "as_array",
    "as_labels",
    "as_matrix",
    "as_sample_weight",
    "check_count",
    "check_instance",
    "check_number",
    "check_same_index",
    "check_same_row_count",
    "drop_empty_rows",
    "get_column_names",
    "get_target_names",
    "iterate_blocks",
    "make_read_only",
    "select_columns",
    "subsample_strided",
]
