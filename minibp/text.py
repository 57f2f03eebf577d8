"""Unicode normalization, and text output: lists, aligned tables, summaries and a progress line."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from time import perf_counter
lazy import html

type TableRows = Sequence[Sequence[object]]

_MAX_LISTED_ITEMS = 10
_MAX_REPR_LENGTH = 60
_PROGRESS_DELAY_SECONDS = 2
_PROGRESS_INTERVAL_SECONDS = 0.1


def normalize_text(text: str) -> str:
    """Return `text` in Unicode form NFC, in which "ü" equals "u" with a combining diaeresis."""
    return unicodedata.normalize("NFC", text)


def format_list(items: Sequence[object], separator: str = ", ") -> str:
    """Join the first ten `items`, and append the count of any others."""
    text = separator.join(map(str, items[:_MAX_LISTED_ITEMS]))
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def quote_text(value: object) -> str:
    """Return ``str(value)``, in quotes if `value` is text. Unlike repr, it names no numpy type."""
    return repr(str(value)) if isinstance(value, str) else str(value)


def format_quoted_list(items: Iterable[object]) -> str:
    """Join `items` like `format_list`, with text in quotes."""
    return format_list(list(map(quote_text, items)))


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, which gets the suffix "s" unless `count` is 1."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def format_argument(value: object) -> str:
    """Return the repr of `value` for an error message, or its type and size if that is long."""
    text = repr(value)
    if len(text) <= _MAX_REPR_LENGTH and "\n" not in text:
        return text
    type_name = type(value).__name__
    if isinstance(value, list | tuple):
        return f"{type_name} of length {len(value)}"
    return f"{type_name} of shape {value.shape}" if hasattr(value, "shape") else type_name


def format_table(rows: TableRows, left_aligned_count: int = 1) -> str:
    """Format `rows` as a table. Columns after the first `left_aligned_count` are right-aligned."""
    text_rows = [list(map(_format_value, row)) for row in rows]
    column_widths = [max(map(_get_display_width, column)) for column in zip(*text_rows)]
    lines = []
    for row in text_rows:
        fields = []
        for column_index, (text, width) in enumerate(zip(row, column_widths)):
            padding = " " * (width - _get_display_width(text))
            fields.append(text + padding if column_index < left_aligned_count else padding + text)
        lines.append("  ".join(fields).rstrip())
    return "\n".join(lines)


def _format_value(value: object) -> str:
    """Format a float with four significant digits, and any other value with `str`."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _get_display_width(text: str) -> int:
    # Chinese, Japanese and Korean characters occupy two terminal columns.
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


class Summary(str):
    """A string of paragraphs and tables, which a notebook renders as HTML."""

    _html = ""

    @classmethod
    def from_parts(cls, *parts: str | TableRows) -> Summary:
        """Join paragraphs and tables, skipping empty ones. A table's first row is its header."""
        nonempty_parts = [part for part in parts if part]
        summary = cls("\n\n".join(map(_render_text, nonempty_parts)))
        summary._html = "".join(map(_render_html, nonempty_parts))
        return summary

    def _repr_html_(self) -> str:
        return self._html


def _render_text(part: str | TableRows) -> str:
    return part if isinstance(part, str) else format_table(part, _count_label_columns(part))


def _count_label_columns(rows: TableRows) -> int:
    """Count the columns before the first numeric one, or all but the last if none is numeric."""
    for column_index, value in enumerate(rows[-1]):
        if not isinstance(value, str):
            return column_index
    return len(rows[0]) - 1


def _render_html(part: str | TableRows) -> str:
    if isinstance(part, str):
        return f"<p>{_escape_html(part).replace('\n', '<br>')}</p>"
    html_rows = []
    for row_index, row in enumerate(part):
        tag = "th" if row_index == 0 else "td"
        fields = "".join(f"<{tag}>{_escape_html(value)}</{tag}>" for value in row)
        html_rows.append(f"<tr>{fields}</tr>")
    return f"<table>{''.join(html_rows)}</table>"


def _escape_html(value: object) -> str:
    # A notebook renders the text between two $ as LaTeX, unless they are in separate elements.
    return html.escape(_format_value(value)).replace("$", "<span>$</span>")


class ProgressLine:
    """A status line on standard error that overwrites itself.

    It appears only in a terminal or a notebook, and not in the first two seconds.
    """

    def __init__(self) -> None:
        self._next_update_time = perf_counter() + _PROGRESS_DELAY_SECONDS
        self._displayed_width = 0

    @staticmethod
    def is_interactive() -> bool:
        """Return whether standard error is a terminal or a notebook, rather than a log file."""
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        try:
            return in_notebook or sys.stderr.isatty()
        except AttributeError, OSError, ValueError:  # None, a write-only wrapper, or closed.
            return False

    def show(self, text: str) -> None:
        """Replace the line with `text`, at most ten times per second."""
        now = perf_counter()
        if now >= self._next_update_time:
            self._next_update_time = now + _PROGRESS_INTERVAL_SECONDS
            self._write(text)

    def clear(self) -> None:
        """Erase the line, if it was displayed."""
        if self._displayed_width:
            self._write("")

    def _write(self, text: str) -> None:
        if not self.is_interactive():
            return
        # The padding erases the end of a longer previous line.
        print(f"\r{text.ljust(self._displayed_width)}", end="\r", file=sys.stderr, flush=True)
        self._displayed_width = _get_display_width(text)
