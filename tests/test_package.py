"""Package-wide checks: import direction, encapsulation, dependencies and type annotations."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import minibp as bp

PACKAGE_DIRECTORY = Path(bp.__file__).parent
# Each package's components (modules and subpackages), lowest level first. A component may import
# only from itself and from lower levels.
IMPORT_LEVELS = {
    "minibp": [
        {"fast_paths", "text"},
        {"data"},
        {"layers"},
        {"losses"},
        {"network"},
        {"perceptron"},
        {"objective"},
        {"optimizers"},
        {"training", "metrics"},
        {"estimators"},
        {"gradient_check", "codegen", "plots", "serialization"},
    ],
    "minibp.estimators": [
        {"dataset", "limits", "routing"},
        {"preprocessing"},
        {"learners"},
        {"ensemble"},
        {"uncertainty"},
        {"single_output"},
        {"base"},
        {"summary"},
        {"regressor", "classifier"},
    ],
}


def get_module_name(path):
    parts = path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULE_PATHS = {get_module_name(path): path for path in PACKAGE_DIRECTORY.rglob("*.py")}


def iterate_imported_modules(path):
    """Yield the name of each minibp module that the file at `path` imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import."
            for alias in node.names:
                name = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
                if name.startswith("minibp."):
                    yield name if name in MODULE_PATHS else name.rpartition(".")[0]


IMPORT_GRAPH = {
    module: set(iterate_imported_modules(path)) for module, path in MODULE_PATHS.items()
}


def get_component(module, package):
    """Return the direct child of `package` that contains `module`, or None if there is none."""
    if not module.startswith(f"{package}."):
        return None
    return module.removeprefix(f"{package}.").partition(".")[0]


@pytest.mark.parametrize("package", IMPORT_LEVELS)
def test_components_import_only_from_lower_levels(package):
    level_by_component = {
        component: level
        for level, components in enumerate(IMPORT_LEVELS[package])
        for component in components
    }
    for module, imported_modules in IMPORT_GRAPH.items():
        component = get_component(module, package)
        if component is None:
            continue
        assert component in level_by_component, f"Add {component} to IMPORT_LEVELS."
        for imported_module in imported_modules:
            dependency = get_component(imported_module, package)
            if dependency not in (None, component):
                is_lower = level_by_component[dependency] < level_by_component[component]
                assert is_lower, f"{module} imports {imported_module}."


def test_imports_have_no_cycles():
    graphlib.TopologicalSorter(IMPORT_GRAPH).prepare()


def test_data_package_imports_only_text():
    for module, imported_modules in IMPORT_GRAPH.items():
        if get_component(module, "minibp") == "data":
            dependencies = {get_component(imported, "minibp") for imported in imported_modules}
            assert dependencies <= {"data", "text"}, module


def find_private_accesses(source):
    """Return the expressions in `source` that access a private attribute of another object."""
    accesses = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case (
                ast.Attribute(value=owner, attr=attribute)
                | ast.Call(
                    func=ast.Name("getattr" | "hasattr" | "setattr"),
                    args=[owner, ast.Constant(attribute), *_],
                )
            ):
                is_private = attribute.startswith("_") and not attribute.endswith("__")
                if is_private and ast.unparse(owner) not in ("self", "cls", "super()"):
                    accesses.append(ast.unparse(node))
    return accesses


def test_find_private_accesses_reports_only_other_objects():
    source = "self._a; model.b_; type(model).__name__; self.model._c; getattr(model, '_d', None)"
    assert find_private_accesses(source) == ["self.model._c", "getattr(model, '_d', None)"]


def test_plots_access_no_private_attributes_of_other_objects():
    for path in (PACKAGE_DIRECTORY / "plots").rglob("*.py"):
        assert find_private_accesses(path.read_text(encoding="utf-8")) == [], path.name


@pytest.mark.parametrize("optimizer", [bp.BatchGD(0.1), bp.Momentum(0.1, batch_size=8)], ids=repr)
def test_reading_list_covers_every_file_of_training_step(optimizer, data):
    page = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text("utf-8")
    reading_list = page.split("## Reading list")[1].split("##")[0]
    listed_files = set(re.findall(r"`([\w/]+\.py)`", reading_list))
    executed_paths = set()

    def record_path(frame, event, argument):
        executed_paths.add(Path(frame.f_code.co_filename))

    def profile_first_epoch(state):
        sys.setprofile(record_path if state.epoch == 0 else None)

    trainer = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(1), [profile_first_epoch])
    trainer.fit(bp.mlp(2, 3, 1), *data)
    executed_files = {
        path.relative_to(PACKAGE_DIRECTORY).as_posix()
        for path in executed_paths
        if path.is_relative_to(PACKAGE_DIRECTORY)
    }
    assert {"layers/dense.py"} < executed_files <= listed_files


def test_fit_imports_no_plotting_or_optional_packages():
    code = (
        "import sys, minibp as bp; bp.Regressor(2, 1).fit([[0], [1]], [0, 1]); print(*sys.modules)"
    )
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "scipy", "sklearn"} & set(loaded_modules)


@pytest.mark.slow
def test_user_script_passes_strict_type_check(tmp_path):
    script = Path(__file__).with_name("typed_user.py")
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, script]
    process = subprocess.run(
        command, cwd=PACKAGE_DIRECTORY.parent, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stdout
