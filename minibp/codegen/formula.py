"""Parse a layer's `formula`, validate it against `forward`, and render it in a target language."""

import ast
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minibp.data import Array
from minibp.layers import Layer, Params

#: The functions that a formula may call.
FORMULA_FUNCTIONS: frozendict[str, np.ufunc] = frozendict(
    abs=np.abs,
    atan=np.arctan,
    cos=np.cos,
    exp=np.exp,
    expm1=np.expm1,
    log=np.log,
    log1p=np.log1p,
    sin=np.sin,
    sqrt=np.sqrt,
    tan=np.tan,
    tanh=np.tanh,
    max=np.maximum,
    min=np.minimum,
    pow=np.power,
)


class _Operator(NamedTuple):
    symbol: str
    precedence: int
    function: np.ufunc


# ** is absent because it is rendered as a call to pow.
_BINARY_OPERATORS: frozendict[type, _Operator] = frozendict(
    {
        ast.Add: _Operator("+", 1, np.add),
        ast.Sub: _Operator("-", 1, np.subtract),
        ast.Mult: _Operator("*", 2, np.multiply),
        ast.Div: _Operator("/", 2, np.divide),
    }
)
_NEGATION_PRECEDENCE = 3
# The absolute values at which a formula is compared with `forward`, and the tolerances.
_TEST_MAGNITUDES = np.geomspace(1e-3, 100, 40)
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-12


class Formula:
    """The validated formula of an elementwise `layer` whose input has `width` columns.

    A formula is one expression in Python syntax. Besides x, it may refer to the layer's weights and
    attributes, each a scalar or one value per column. `constants` maps their names to their values.
    """

    def __init__(self, layer: Layer, params: Params, width: int) -> None:
        layer_name = type(layer).__name__
        if layer.formula is None:
            raise ValueError(
                f"{layer_name} cannot be exported: it has no formula for its own forward method. "
                'If the layer is elementwise, add one to the class, such as formula = "tanh(x)".'
            )
        self.constants: dict[str, Array] = {}

        # A formula that differs from forward would silently export another model, so compare the
        # two on inputs of both signs and many magnitudes.
        x = np.tile(np.r_[-_TEST_MAGNITUDES, _TEST_MAGNITUDES][:, None], width)
        resolve_constant = partial(self._resolve_constant, layer, params)
        with np.errstate(all="ignore"):
            try:
                self._syntax_tree = ast.parse(layer.formula.strip(), mode="eval").body
                actual = _evaluate_expression(self._syntax_tree, x, resolve_constant)
                actual = np.broadcast_to(actual, x.shape)
            except (AttributeError, SyntaxError, TypeError, ValueError) as error:
                raise ValueError(
                    f"{layer_name}.formula {layer.formula!r} is invalid: {error}"
                ) from None
            expected = layer.forward(params, x)
        if expected.shape != x.shape or not np.allclose(
            actual, expected, rtol=_RELATIVE_TOLERANCE, atol=_ABSOLUTE_TOLERANCE, equal_nan=True
        ):
            raise ValueError(
                f"{layer_name}.formula {layer.formula!r} does not match its forward method."
            )

    def _resolve_constant(self, layer: Layer, params: Params, name: str) -> Array:
        """Return the weight or attribute called `name`, and record it in `constants`."""
        value = np.array(params[name] if name in params else getattr(layer, name), np.float64)
        if not np.isfinite(value).all():
            raise ValueError(f"{name} is not finite.")
        self.constants[name] = value.ravel()
        return value

    def render_expression(
        self, variables: Mapping[str, str], token_translations: Mapping[str, str]
    ) -> str:
        """Render the formula in a target language.

        `variables` maps each name in the formula to the code that replaces it. `token_translations`
        maps function names and operator symbols to the language's own, where they differ.
        """

        def translate_token(token: str) -> str:
            return token_translations.get(token, token)

        def render_node(node: Any, min_precedence: int = 0) -> str:
            match node:
                case ast.Name():
                    return variables[node.id]
                case ast.UnaryOp():
                    return f"(-{render_node(node.operand, _NEGATION_PRECEDENCE)})"
                case ast.BinOp(op=ast.Pow()):
                    base = render_node(node.left)
                    exponent = render_node(node.right)
                    return f"{translate_token('pow')}({base}, {exponent})"
                case ast.BinOp():
                    symbol, precedence, _ = _BINARY_OPERATORS[type(node.op)]
                    left = render_node(node.left, precedence)
                    # The operators are left-associative, so a - (b - c) keeps its parentheses.
                    right = render_node(node.right, precedence + 1)
                    expression = f"{left} {translate_token(symbol)} {right}"
                    return f"({expression})" if precedence < min_precedence else expression
                case ast.Call(func=ast.Name(id=name)):
                    arguments = ", ".join(map(render_node, node.args))
                    return f"{translate_token(name)}({arguments})"
            return repr(float(node.value))

        return render_node(self._syntax_tree)


def _evaluate_expression(
    syntax_tree: ast.expr, x: Array, resolve_constant: Callable[[str], Array]
) -> Any:
    """Evaluate a formula at `x`. Raise `ValueError` for syntax that cannot be exported."""

    def evaluate_node(node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return x if name == "x" else resolve_constant(name)
            case ast.Constant(value=int(number) | float(number)) if np.isfinite(number):
                return float(number)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -evaluate_node(operand)
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return np.power(evaluate_node(left), evaluate_node(right))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY_OPERATORS:
                function = _BINARY_OPERATORS[type(op)].function
                return function(evaluate_node(left), evaluate_node(right))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if (
                name in FORMULA_FUNCTIONS and len(arguments) == FORMULA_FUNCTIONS[name].nin
            ):
                return FORMULA_FUNCTIONS[name](*map(evaluate_node, arguments))
        raise ValueError(
            f"{ast.unparse(node)} is not supported. Use numbers, names, the operators + - * / ** "
            f"and the functions {list(FORMULA_FUNCTIONS)}."
        )

    return evaluate_node(syntax_tree)
