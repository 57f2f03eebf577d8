"""The Python backend: a module that imports only `math`."""

import keyword

from typing_extensions import override

from minibp.codegen.formula import FORMULA_FUNCTIONS
from minibp.codegen.program import Vector
from minibp.codegen.writer import Writer, format_array_elements, indent_lines

_BUILTIN_FUNCTIONS = ("abs", "max", "min")


class PythonWriter(Writer):
    """Renders ``name(row)``, which predicts one sample and returns a list."""

    language_name = "Python"
    comment_prefix = "#"
    token_translations = frozendict(
        {name: f"math.{name}" for name in FORMULA_FUNCTIONS if name not in _BUILTIN_FUNCTIONS}
    )
    reserved_names = "ValueError any float int len list math range sum zip " + " ".join(
        keyword.kwlist
    )

    @override
    def render_source(self) -> str:
        body = self._render_input_check()
        # Python builds a tuple of literals once, at compile time, and it stays private to the
        # function.
        for name, values in self.program.arrays.items():
            body.append(f"{name} = (")
            body += format_array_elements(values, row_prefix="(", row_suffix=",)")
            body.append(")")
        body += ["", *self.render_steps(), f"return {self.program.output.name}"]
        lines = [
            *self.render_header(),
            "import math",
            "",
            "",
            f"def {self.function_name}(row):",
            *indent_lines(body),
            "",
        ]
        return "\n".join(lines)

    def _render_input_check(self) -> list[str]:
        """Render the conversion of row, and an early return of NaN if `predict` would reject it."""
        n_in = self.program.input.size
        condition = f"abs(value) > {self.program.max_abs_input!r}"
        if not self.program.allow_nan:
            condition += " or math.isnan(value)"
        return [
            "x = [math.nan if value is None else float(value) for value in row]",
            f"if len(x) != {n_in}:",
            f'    raise ValueError("row must have {n_in} values; got %d" % len(x))',
            f"if any({condition} for value in x):",
            f"    return [math.nan] * {self.program.output.size}",
        ]

    @override
    def render_dense(self, y: Vector, x: Vector, W: str, b: str) -> list[str]:
        dot_product = f"sum(w * v for w, v in zip({W}[j], {x.name}))"
        return self.render_elementwise(y, f"{dot_product} + {b}[j]")

    @override
    def render_radial(self, y: Vector, x: Vector, centres: str, scales: str) -> list[str]:
        squared_distance = f"sum((v - c) * (v - c) for c, v in zip({centres}[j], {x.name}))"
        return self.render_elementwise(y, f"math.exp({scales}[j] * {squared_distance})")

    @override
    def render_features(self, y: Vector, x: Vector, features: str) -> list[str]:
        return [
            f"{y.name} = []",
            f"for column, shape, centre, gain, low, high, fill in {features}:",
            f"    t = ({x.name}[int(column)] - centre) * gain",
            "    if math.isnan(t):",
            "        t = fill",
            "    elif shape < 2:",
            "        t = float(low <= t <= high) if shape else min(max(t, low), high)",
            "    elif shape < 4:",
            "        t = math.sin(t) if shape == 2 else t / math.hypot(1.0, t / high)",
            "    else:",
            "        t = low + high * math.asinh(t)",
            f"    {y.name}.append(t)",
        ]

    @override
    def render_elementwise(self, y: Vector, expression: str) -> list[str]:
        return [f"{y.name} = [{expression} for j in range({y.size})]"]

    @override
    def render_softmax(self, y: Vector, x: Vector) -> list[str]:
        return [
            f"top = max({x.name})",
            *self.render_elementwise(y, f"math.exp({x.name}[j] - top)"),
            f"total = sum({y.name})",
            *self.render_elementwise(y, f"{y.name}[j] / total"),
        ]
