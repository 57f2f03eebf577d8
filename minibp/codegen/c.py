"""The C backend: C99 with no dynamic allocation."""

from typing_extensions import override

from minibp.codegen.program import Vector
from minibp.codegen.writer import Writer, format_array_elements, indent_lines


class CWriter(Writer):
    """Renders ``void name(const double *x, double *y)``, which predicts one sample."""

    language_name = "C"
    comment_prefix = "//"
    token_translations = frozendict(abs="fabs", max="fmax", min="fmin")
    reserved_names = """auto break case char const continue default do double else enum extern float
        for goto if inline int long main register restrict return short signed sizeof static struct
        switch typedef union unsigned void volatile while acos asin asinh atan2 cbrt ceil cosh erf
        exp2 floor fma fmod gamma hypot isnan log10 log2 nan remainder round sinh trunc y0 y1 NAN"""

    @override
    def render_source(self) -> str:
        output = self.program.output
        y = Vector("y", output.size)
        body = [
            *self._render_declarations(),
            "",
            *self._render_input_check(y),
            *self.render_steps(),
            *self.render_elementwise(y, f"{output.name}[j]"),
        ]
        lines = [
            *self.render_header(),
            "#include <math.h>",
            "",
            f"void {self.function_name}(const double *x, double *y)",
            "{",
            *indent_lines(body),
            "}",
            "",
        ]
        return "\n".join(lines)

    def _render_declarations(self) -> list[str]:
        """Declare the constant arrays and the intermediate vectors."""
        lines = []
        for name, values in self.program.arrays.items():
            dimensions = "".join(f"[{size}]" for size in values.shape)
            lines.append(f"static const double {name}{dimensions} = {{")
            lines += format_array_elements(values, row_prefix="{", row_suffix="}")
            lines.append("};")
        lines += [f"double {vector.name}[{vector.size}];" for vector in self.program.vectors]
        return lines

    def _render_input_check(self, y: Vector) -> list[str]:
        """Render an early return, with `y` set to NaN, for an input that `predict` rejects."""
        condition = f"fabs(x[i]) > {self.program.max_abs_input!r}"
        if not self.program.allow_nan:
            condition += " || isnan(x[i])"
        early_return = [*self.render_elementwise(y, "NAN"), "return;"]
        return [
            f"for (int i = 0; i < {self.program.input.size}; i++) {{",
            f"    if ({condition}) {{",
            *indent_lines(indent_lines(early_return)),
            "    }",
            "}",
        ]

    @override
    def render_dense(self, y: Vector, x: Vector, W: str, b: str) -> list[str]:
        return _render_reduction(y, x, f"{W}[j][i] * {x.name}[i]", f"sum + {b}[j]")

    @override
    def render_radial(self, y: Vector, x: Vector, centres: str, scales: str) -> list[str]:
        offset = f"({x.name}[i] - {centres}[j][i])"
        return _render_reduction(y, x, f"{offset} * {offset}", f"exp({scales}[j] * sum)")

    @override
    def render_features(self, y: Vector, x: Vector, features: str) -> list[str]:
        return [
            f"for (int j = 0; j < {y.size}; j++) {{",
            f"    const double *f = {features}[j], cell = {x.name}[(int) f[0]];",
            "    double t = (cell - f[2]) * f[3];",
            "    if (isnan(cell)) t = f[6];",
            "    else if (f[1] == 0) t = fmin(fmax(t, f[4]), f[5]);",
            "    else if (f[1] == 1) t = f[4] <= t && t <= f[5];",
            "    else if (f[1] == 2) t = sin(t);",
            "    else if (f[1] == 3) t /= hypot(1.0, t / f[5]);",
            "    else t = f[4] + f[5] * asinh(t);",
            f"    {y.name}[j] = t;",
            "}",
        ]

    @override
    def render_elementwise(self, y: Vector, expression: str) -> list[str]:
        return [f"for (int j = 0; j < {y.size}; j++) {y.name}[j] = {expression};"]

    @override
    def render_softmax(self, y: Vector, x: Vector) -> list[str]:
        loop = f"for (int j = 0; j < {y.size}; j++)"
        block = [
            f"double top = {x.name}[0], sum = 0.0;",
            f"{loop} top = fmax(top, {x.name}[j]);",
            *self.render_elementwise(y, f"exp({x.name}[j] - top)"),
            f"{loop} sum += {y.name}[j];",
            f"{loop} {y.name}[j] /= sum;",
        ]
        return ["{", *indent_lines(block), "}"]


def _render_reduction(y: Vector, x: Vector, term: str, expression: str) -> list[str]:
    """Render y[j] = `expression`, in which ``sum`` adds up `term` over the indices i of `x`."""
    return [
        f"for (int j = 0; j < {y.size}; j++) {{",
        "    double sum = 0.0;",
        f"    for (int i = 0; i < {x.size}; i++) sum += {term};",
        f"    {y.name}[j] = {expression};",
        "}",
    ]
