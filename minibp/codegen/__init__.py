"""Code generation: export a model as the source code of one self-contained function."""

from typing import Literal

from minibp.codegen.c import CWriter
from minibp.codegen.matlab import MatlabWriter
from minibp.codegen.program import Program
from minibp.codegen.python import PythonWriter
from minibp.codegen.writer import Writer
from minibp.estimators import Classifier, Regressor
from minibp.estimators.base import get_fitted_network
from minibp.network import Network
from minibp.text import format_argument

__all__ = ["export"]

_WRITER_CLASSES: frozendict[str, type[Writer]] = frozendict(
    c=CWriter, python=PythonWriter, matlab=MatlabWriter
)


def export(
    model: Network | Regressor | Classifier,
    language: Literal["c", "python", "matlab"],
    name: str = "predict",
) -> str:
    """Generate the source code of a self-contained function that computes a model's prediction.

    The function works in the units of the original data. For a sample that `predict` would reject
    because it contains NaN or infinity, it returns NaN.

    Parameters
    ----------
    model : Network, Regressor or Classifier
        The model to export. An estimator must be fitted, and its function takes a row of
        ``model.encode(x)``. The function of a `Classifier` returns the class probabilities.
    language : {"c", "python", "matlab"}
        The target language. "c" gives ``void predict(const double *x, double *y)`` for one sample,
        in C99 with no dynamic allocation. "python" gives ``predict(row)``, which returns a list
        and imports only ``math``. "matlab" gives ``y = predict(x)``, which takes one row per
        sample and also runs in Octave.
    name : str, default="predict"
        The name of the generated function.

    Returns
    -------
    str
        The contents of a source file. Its opening comment describes the inputs and outputs.

    Raises
    ------
    ValueError
        If `language` is unknown, `name` is invalid or reserved in that language, a weight is not
        finite, or a custom layer has no `formula` that matches its `forward` method.
    TypeError
        If `model` is not one of the supported types.
    """
    if language not in _WRITER_CLASSES:
        raise ValueError(f"language must be one of {list(_WRITER_CLASSES)}; got {language!r}.")
    writer = _WRITER_CLASSES[language](_build_program(model), name)
    return writer.render_source()


def _build_program(model: Network | Regressor | Classifier) -> Program:
    """Translate the model's network, with an estimator's column and output names."""
    if isinstance(model, Network):
        return Program(model)
    if isinstance(model, Classifier):
        network = get_fitted_network(model)
        output_names = [f"probability of {label}" for label in model.classes_]
        return Program(network, output_names, model.columns_)
    if isinstance(model, Regressor):
        return Program(get_fitted_network(model), model.output_names_, model.columns_)
    raise TypeError(
        f"model must be a Network, Regressor or Classifier; got {format_argument(model)}."
    )
