"""The MATLAB backend: a function file that also runs in Octave."""

from typing_extensions import override

from minibp.codegen.program import Vector
from minibp.codegen.writer import Writer, format_numbers, indent_lines


class MatlabWriter(Writer):
    """Renders ``y = name(x)``, where both matrices have one row per sample."""

    language_name = "MATLAB"
    comment_prefix = "%"
    token_translations = frozendict({"*": ".*", "/": "./", "pow": "power"})
    reserved_names = """NaN any asinh break case catch classdef continue do double else elseif end
        endfor endfunction endif endwhile error for function global hypot i isnan zeros if isvector
        numel otherwise parfor persistent reshape return size spmd sum switch try until while"""
    first_index = 1

    @override
    def render_source(self) -> str:
        invalid_mask = f"abs(x) > {self.program.max_abs_input!r}"
        if not self.program.allow_nan:
            invalid_mask += " | isnan(x)"
        body = [
            *self._render_input_conversion(),
            *self._render_arrays(),
            "",
            *self.render_steps(),
            f"y = {self.program.output.name};",
            f"y(any({invalid_mask}, 2), :) = NaN;",
        ]
        lines = [
            f"function y = {self.function_name}(x)",
            *self.render_header(),
            *indent_lines(body),
            "end",
            "",
        ]
        return "\n".join(lines)

    def _render_input_conversion(self) -> list[str]:
        """Render the conversion of x to a matrix of doubles with one row per sample."""
        n_in = self.program.input.size
        return [
            f"if numel(x) == {n_in}" if n_in > 1 else "if isvector(x)",
            f"    x = reshape(x, [], {n_in});",
            f"elseif size(x, 2) ~= {n_in}",
            f"    error('x must have {n_in} columns, with one row per sample.');",
            "end",
            "x = double(x);",
        ]

    def _render_arrays(self) -> list[str]:
        """Define the constant arrays. A 1-D array becomes a row vector."""
        lines = []
        for name, values in self.program.arrays.items():
            lines.append(f"{name} = [")
            for row in values.reshape(-1, values.shape[-1]):
                # A line break starts a new matrix row unless the line ends in "...".
                row_literal = ", ...\n".join(format_numbers(row))
                lines += indent_lines(row_literal.split("\n"))
            lines.append("];")
        return lines

    @override
    def render_element(self, variable_name: str) -> str:
        # The expressions are vectorized, so they refer to whole arrays.
        return variable_name

    @override
    def render_dense(self, y: Vector, x: Vector, W: str, b: str) -> list[str]:
        return self.render_elementwise(y, f"{x.name} * {W}.' + {b}")

    @override
    def render_radial(self, y: Vector, x: Vector, centres: str, scales: str) -> list[str]:
        return [
            *self.render_elementwise(y, "0"),
            f"for i = 1:{x.size}",
            f"    {y.name} = {y.name} + ({x.name}(:, i) - {centres}(:, i).') .^ 2;",
            "end",
            *self.render_elementwise(y, f"exp({scales} .* {y.name})"),
        ]

    @override
    def render_features(self, y: Vector, x: Vector, features: str) -> list[str]:
        return [
            f"f = {features}.';",
            f"t = ({x.name}(:, f(1, :) + 1) - f(3, :)) .* f(4, :);",
            f"{y.name} = min(max(t, f(5, :)), f(6, :));",
            f"i = f(2, :) == 1; {y.name}(:, i) = f(5, i) <= t(:, i) & t(:, i) <= f(6, i);",
            f"i = f(2, :) == 2; {y.name}(:, i) = sin(t(:, i));",
            f"i = f(2, :) == 3; {y.name}(:, i) = t(:, i) ./ hypot(1, t(:, i) ./ f(6, i));",
            f"i = f(2, :) == 4; {y.name}(:, i) = f(5, i) + f(6, i) .* asinh(t(:, i));",
            "f = f(7, :) + zeros(size(t));",
            f"{y.name}(isnan(t)) = f(isnan(t));",
        ]

    @override
    def render_elementwise(self, y: Vector, expression: str) -> list[str]:
        return [f"{y.name} = {expression};"]

    @override
    def render_softmax(self, y: Vector, x: Vector) -> list[str]:
        return [
            *self.render_elementwise(y, f"exp({x.name} - max({x.name}, [], 2))"),
            *self.render_elementwise(y, f"{y.name} ./ sum({y.name}, 2)"),
        ]
