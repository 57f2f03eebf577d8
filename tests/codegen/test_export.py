"""End-to-end tests of `export`: run the generated code in each language, and compare outputs."""

import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from minibp.layers.features import FEATURE_SHAPES
from tests.helpers import make_mixed_type_frame, make_random_network

X = np.random.default_rng(0).uniform(-1, 1, (40, 3))
# Column names and class labels that would break out of a comment unless they are escaped.
UNSAFE_NAMES = ['温度 */ "\nexit(1)\r\\', "coding: utf-7 ??/", "%{ ' \u2028\x00\ud800 /* $(x)"]


@dataclass(frozen=True)
class CompoundFormulaLayer(bp.Layer):
    """A layer whose formula uses every operator, nested parentheses, calls and an attribute."""

    alpha: float = 0.3

    formula = "-(x - (1 - x)) / (2 * 3) + alpha * min(abs(x), 2) ** 2 - log1p(exp(-x)) + atan(x)"

    def forward(self, params, x):
        quadratic_term = self.alpha * np.minimum(abs(x), 2) ** 2
        return (1 - 2 * x) / 6 + quadratic_term - np.logaddexp(0, -x) + np.arctan(x)

    def backward(self, params, x, y, dy):
        raise NotImplementedError


def export_models(models, language):
    """Export the models as functions named f0, f1 and so on."""
    return [bp.export(model, language, name=f"f{index}") for index, model in enumerate(models)]


def run_command(*command, cwd):
    """Run a command, and return the numbers that it prints."""
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return np.array(process.stdout.split(), float)


# Each runner returns a flat array of outputs, ordered by function, then sample, then output.
def run_python(sources, output_counts, directory, x):
    namespace = {}
    for source in sources:
        exec(source.encode(), namespace)
    outputs = []
    for index in range(len(sources)):
        for row in x:
            outputs += namespace[f"f{index}"](row)
    return np.array(outputs)


def run_c(sources, output_counts, directory, x):
    rows = ",".join("{" + ",".join(map(repr, row)) + "}" for row in x.tolist())
    rows = rows.replace("nan", "NAN").replace("inf", "INFINITY")
    main_lines = [
        "#include <stdio.h>",
        "int main(void) {",
        f"double x[][{x.shape[1]}] = {{{rows}}}, y[9];",
    ]
    for index, output_count in enumerate(output_counts):
        main_lines += [
            f"for (int i = 0; i < {len(x)}; i++) {{",
            f"    f{index}(x[i], y);",
            f'    for (int j = 0; j < {output_count}; j++) printf("%.17g\\n", y[j]);',
            "}",
        ]
    main_lines.append("}\n")
    (directory / "main.c").write_text("".join(sources) + "\n".join(main_lines), encoding="utf-8")
    flags = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    run_command("gcc", *flags, "main.c", "-lm", "-o", "main", cwd=directory)
    return run_command(directory / "main", cwd=directory)


def run_matlab(sources, output_counts, directory, x):
    np.savetxt(directory / "x.txt", x)
    script = "x = load('x.txt');"
    for index, source in enumerate(sources):
        (directory / f"f{index}.m").write_text(source, encoding="utf-8")
        # Pass the first sample as a column vector, and the others as a matrix.
        script += f"printf('%.17g\\n', f{index}(x(1, :)'), f{index}(x(2:end, :))');"
    return run_command("octave-cli", "--norc", "--eval", script, cwd=directory)


def require_executable(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


parametrize_languages = pytest.mark.parametrize(
    ("language", "run_sources"),
    [
        ("python", run_python),
        pytest.param("c", run_c, marks=require_executable("gcc")),
        pytest.param("matlab", run_matlab, marks=require_executable("octave-cli")),
    ],
)


@pytest.fixture(scope="module")
def numeric_models():
    random_networks = [
        make_random_network(seed, np.float32 if seed % 4 == 0 else np.float64) for seed in range(24)
    ]
    features = [bp.Feature(1, shape, 0.1, 2, -1, 0.5) for shape in FEATURE_SHAPES]
    frame = pd.DataFrame(X, columns=pd.Index(UNSAFE_NAMES, dtype=object))
    labels = np.array(UNSAFE_NAMES, object)[np.digitize(X[:, 0] * X[:, 1], [-0.1, 0.1])]
    return [
        *random_networks,
        bp.mlp(3, 9, 1, activation=CompoundFormulaLayer(), seed=0),
        bp.Network(bp.Features(3, features)),
        bp.Network(bp.Dense(3, 1), bp.Dense(1, 1), seed=0),
        bp.Regressor(members=3).fit(frame, np.c_[1e6 * np.sin(3 * X[:, 0]), X[:, 1] ** 2]),
        bp.Classifier(members=2).fit(frame, labels),
    ]


@pytest.fixture(scope="module")
def mixed_type_fit():
    """A regressor, a classifier, and the mixed-type DataFrame that they were fitted on."""
    x, y = make_mixed_type_frame(0, 120)
    x["size"] **= 4
    return bp.Regressor().fit(x, np.exp(y)), bp.Classifier().fit(x, y > 1), x


@parametrize_languages
def test_export_matches_predict(language, run_sources, numeric_models, tmp_path):
    predictions = [getattr(model, "network_", model).predict(X) for model in numeric_models]
    sources = export_models(numeric_models, language)
    outputs = run_sources(sources, [y.shape[1] for y in predictions], tmp_path, X)
    outputs_by_model = np.split(outputs, np.cumsum([y.size for y in predictions]))
    for actual, expected in zip(outputs_by_model, predictions):
        scale = abs(expected).max(axis=0)
        tolerance = 1e-5 if expected.dtype == np.float32 else 1e-12
        actual = actual.reshape(expected.shape)
        assert_allclose(actual / scale, expected / scale, rtol=0, atol=tolerance)
    assert "温度" in sources[-1]


@parametrize_languages
def test_export_handles_categories_dates_and_missing_values(
    language, run_sources, mixed_type_fit, tmp_path
):
    regressor, classifier, x = mixed_type_fit
    sources = export_models([regressor, classifier], language)
    actual = run_sources(sources, [1, 2], tmp_path, regressor.encode(x))
    expected = np.r_[regressor.predict(x), classifier.predict_proba(x).ravel()]
    assert_allclose(actual, expected, rtol=1e-8, atol=1e-9)
    category_code = regressor.columns_[1].levels.index("绿")
    assert f'{category_code}: "绿"' in sources[0]


def predict_or_nan(network, row):
    try:
        return network.predict(row).item()
    except ValueError:
        return np.nan


@parametrize_languages
def test_export_rejects_and_imputes_the_same_rows_as_predict(language, run_sources, tmp_path):
    imputer = bp.Features(3, [bp.Feature(column, fill=0.5, high=2) for column in range(3)])
    relu_network = bp.mlp(3, 4, 1, activation=bp.ReLU(), seed=0)
    imputing_network = bp.Network(imputer, relu_network)
    networks = [
        relu_network,
        bp.mlp(3, 2, 1, seed=0, dtype=np.float32),
        imputing_network,
        bp.Network(bp.Frozen(imputing_network), bp.Tanh()),
    ]
    x = np.array([[np.nan, 1, 2], [0, np.inf, 1], [1, 2, 3], [-np.inf, 0, 0], [1e300, 0, 0]])

    expected = np.array([[predict_or_nan(network, row) for row in x] for network in networks])
    assert np.isnan(expected).sum(axis=1).tolist() == [3, 4, 2, 2]
    actual = run_sources(export_models(networks, language), [1] * 4, tmp_path, x)
    assert_allclose(actual, expected.ravel(), rtol=1e-5)
