import numpy as np
import pytest

import minibp as bp
from tests.helpers import Softsign


class OverriddenTanh(bp.Tanh):
    def forward(self, params, x):
        return 2 * np.tanh(x)


class OverriddenDense(bp.Dense):
    def forward(self, params, x):
        return -super().forward(params, x)


class WrongFormula(Softsign):
    formula = "x / (1 + x)"


class UnsupportedSyntax(Softsign):
    formula = "x.sum()"


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Softsign(), "Softsign cannot be exported"),
        (OverriddenTanh(), "OverriddenTanh cannot be exported"),
        (OverriddenDense(2, 2), "OverriddenDense cannot be exported"),
        (WrongFormula(), "WrongFormula.* does not match its forward"),
        (UnsupportedSyntax(), "UnsupportedSyntax.* is invalid"),
    ],
)
def test_export_rejects_layer_without_valid_formula(layer, message):
    with pytest.raises(ValueError, match=message):
        bp.export(bp.Network(bp.Dense(2, 2), layer), "c")
