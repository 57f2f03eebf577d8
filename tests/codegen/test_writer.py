import pytest

import minibp as bp


@pytest.mark.parametrize("name", ["a b", "f(); g", "1st", "for", "tanh", "f\n", "W_1"])
@pytest.mark.parametrize("language", ["c", "python", "matlab"])
def test_export_rejects_invalid_function_name(name, language):
    with pytest.raises(ValueError, match=r"is not a valid \w+ function name"):
        bp.export(bp.mlp(2, 1), language, name)
