"""The base class of the language backends, and their formatting functions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from minibp.codegen.formula import FORMULA_FUNCTIONS
from minibp.codegen.program import (
    DenseStep,
    FeaturesStep,
    FormulaStep,
    Program,
    RadialStep,
    SoftmaxStep,
    SumStep,
    Vector,
)
from minibp.data import Array
from minibp.estimators.preprocessing.columns import Column

_NUMBERS_PER_LINE = 4
# The text after an input's name in the header comment, by `Column.kind`.
_COLUMN_TYPE_DESCRIPTIONS = frozendict(
    {
        "number": "",
        "boolean": ", 0 or 1",
        "date": ", in seconds since 1970 UTC",
        "category": ", categorical",
        "left out": ", ignored",
    }
)
# Characters that could end a comment or change how a file is read: "??/" is a backslash to a C
# compiler, and "coding:" sets the encoding of a Python file.
_UNSAFE_COMMENT_PATTERN = r'[\\"]|(?<=\?)\?|(?<=\*)/|(?<=/)\*|(?<=coding)[:=]'


class Writer(ABC):
    """Renders a `Program` as a function called `function_name`. Each language has a subclass."""

    language_name: ClassVar[str]
    comment_prefix: ClassVar[str]
    #: The language's equivalents of a formula's function names and operators, where they differ.
    token_translations: ClassVar[Mapping[str, str]]
    #: Keywords and library names, separated by whitespace, that `function_name` must not be.
    reserved_names: ClassVar[str]
    #: The index of the first element of an array.
    first_index: ClassVar[int] = 0

    def __init__(self, program: Program, function_name: str) -> None:
        unavailable_names = {
            *self.reserved_names.split(),
            *FORMULA_FUNCTIONS,
            *self.token_translations.values(),
            *program.arrays,
            *(vector.name for vector in program.vectors),
            "x",
            "y",
        }
        is_identifier = re.fullmatch(r"[A-Za-z]\w{0,62}", function_name, re.ASCII)
        if not is_identifier or function_name in unavailable_names:
            raise ValueError(
                f"name={function_name!r} is not a valid {self.language_name} function name. Use a "
                "letter followed by up to 62 letters, digits or underscores, and avoid keywords "
                "and the names that the generated code uses."
            )
        self.program = program
        self.function_name = function_name

    @abstractmethod
    def render_source(self) -> str:
        """Return the contents of the source file."""

    @abstractmethod
    def render_dense(self, y: Vector, x: Vector, W: str, b: str) -> list[str]:
        """Render a `DenseStep`: y = W x + b."""

    @abstractmethod
    def render_radial(self, y: Vector, x: Vector, centres: str, scales: str) -> list[str]:
        """Render a `RadialStep`: y = exp(scales ‖x - centres‖²)."""

    @abstractmethod
    def render_features(self, y: Vector, x: Vector, features: str) -> list[str]:
        """Render a `FeaturesStep`, whose docstring gives the layout of the array `features`."""

    @abstractmethod
    def render_elementwise(self, y: Vector, expression: str) -> list[str]:
        """Render the assignment of `expression` to each element of `y`."""

    @abstractmethod
    def render_softmax(self, y: Vector, x: Vector) -> list[str]:
        """Render a `SoftmaxStep`: y = softmax(x)."""

    def render_element(self, variable_name: str) -> str:
        """Render a variable's current element, for an expression in `render_elementwise`."""
        return f"{variable_name}[j]"

    def render_header(self) -> list[str]:
        """Render the comment lines that describe the inputs and outputs."""
        program = self.program
        lines = [
            f"Exported by minibp. Inputs: {program.input.size}. Outputs: {program.output.size}."
        ]
        if program.allow_nan:
            lines.append("Pass a missing value as NaN, and a category as the code listed below.")
        input_names = program.input_names or [column.name for column in program.columns]
        for index, name in enumerate(input_names):
            column = program.columns[index] if program.columns else Column(name, "number")
            label = _escape_comment(name)
            description = _COLUMN_TYPE_DESCRIPTIONS[column.kind]
            lines.append(f'  input {index + self.first_index}: "{label}"{description}')
            for code, category in enumerate(column.levels):
                lines.append(f'    {code}: "{_escape_comment(category)}"')
        for index, name in enumerate(program.output_names or (), self.first_index):
            lines.append(f'  output {index}: "{_escape_comment(name)}"')
        return [f"{self.comment_prefix} {line}" for line in lines]

    def render_steps(self) -> list[str]:
        """Render the statements of every step, each under a comment with its layer's class name."""
        lines = []
        for step in self.program.steps:
            lines.append(f"{self.comment_prefix} {_escape_comment(type(step.layer).__name__)}")
            match step:
                case DenseStep():
                    lines += self.render_dense(step.y, step.x, step.W, step.b)
                case RadialStep():
                    lines += self.render_radial(step.y, step.x, step.centres, step.scales)
                case FeaturesStep():
                    lines += self.render_features(step.y, step.x, step.features)
                case SoftmaxStep():
                    lines += self.render_softmax(step.y, step.x)
                case SumStep():
                    expression = " + ".join(self.render_element(term.name) for term in step.terms)
                    lines += self.render_elementwise(step.y, expression)
                case FormulaStep():
                    elements = {
                        name: self.render_element(variable_name)
                        for name, variable_name in step.variables.items()
                    }
                    expression = step.formula.render_expression(elements, self.token_translations)
                    lines += self.render_elementwise(step.y, expression)
        return lines


def _escape_comment(text: str) -> str:
    """Escape the characters that could end a comment, join two lines or act as a directive."""
    unsafe_indices = {match.start() for match in re.finditer(_UNSAFE_COMMENT_PATTERN, text)}
    characters = []
    for index, character in enumerate(text):
        is_safe = character.isprintable() and index not in unsafe_indices
        characters.append(character if is_safe else f"<U+{ord(character):04X}>")
    return "".join(characters)


def format_numbers(values: Array) -> list[str]:
    """Format a 1-D array as lines of comma-separated literals that round-trip exactly."""
    literals = list(map(repr, values.tolist()))
    starts = range(0, len(literals), _NUMBERS_PER_LINE)
    return [", ".join(literals[start : start + _NUMBERS_PER_LINE]) for start in starts]


def format_array_elements(values: Array, row_prefix: str, row_suffix: str) -> list[str]:
    """Format the lines between the outer brackets of a 1-D or 2-D array literal in C or Python."""
    if values.ndim == 1:
        return indent_lines([f"{line}," for line in format_numbers(values)])
    lines = []
    for row in values:
        row_literal = row_prefix + ",\n ".join(format_numbers(row)) + row_suffix + ","
        lines += row_literal.split("\n")
    return indent_lines(lines)


def indent_lines(lines: list[str]) -> list[str]:
    """Indent each non-empty line by one level."""
    return [f"    {line}" if line else "" for line in lines]
