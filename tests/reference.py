"""Build docs/reference.md from the numpydoc docstrings: python -m tests.reference."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from numpydoc.docscrape import NumpyDocString, Parameter

import minibp as bp

REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = (
    "Built from the docstrings; `help()` shows them in full. Every name is in `minibp`. For type "
    "annotations there are also `Array`, a float array, and `Params`, a layer's arrays by name."
)
# A public name goes in the section of the longest module path that contains it.
SECTION_TITLE_BY_MODULE = {
    "minibp.layers": "Layers",
    "minibp.losses": "Losses",
    "minibp.network": "Networks",
    "minibp.perceptron": "Networks",
    "minibp.objective": "The objective",
    "minibp.optimizers": "Optimizers",
    "minibp.training": "Training",
    "minibp.data": "Data splitting",
    "minibp.estimators": "Estimators",
    "minibp.metrics": "Evaluation",
    "minibp.gradient_check.tracing": "Tracing",
    "minibp.gradient_check": "Gradient checks",
    "minibp.plots": "Plots",
    "minibp.serialization": "Saving and loading",
    "minibp.codegen": "Export",
}
# Members that the package's modules share, but that are not for users.
INTERNAL_MEMBERS = {
    "Layer": {"has_training_layer"},
    "Loss": {"is_mean", "includes_layer", "estimate_typical_curvature"},
    "Network": {"bind_weights", "check_inputs", "apply_fixed_layers"},
    "Objective": {
        "net",
        "batch",
        "with_problem",
        "with_cached_point",
        "get_batch_fraction",
        "inputs",
        "compute_constant_loss",
    },
    "Optimizer": {"advance"},
    "Sum": {"get_chains"},
}
# In these classes, every other member is internal.
ONLY_PUBLIC_MEMBERS = {
    "Criterion": {"check", "describe"},
    "Point": {"w", "outputs", "loss", "value", "gradient"},
}
# Other methods are listed with their summary line alone.
METHODS_SHOWN_IN_FULL = {
    "fit",
    "predict",
    "predict_proba",
    "predict_interval",
    "encode",
    "input_jacobian",
}
CLASSES_WITHOUT_PUBLIC_CONSTRUCTOR = (
    Exception,
    bp.Comparison,
    bp.Point,
    bp.Result,
    bp.State,
    bp.Trace,
)
FIELD_SECTIONS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")


def build_reference() -> str:
    """Return the whole page as Markdown."""
    entries_by_title = {title: [] for title in SECTION_TITLE_BY_MODULE.values()}
    for name, exported in iterate_public_objects():
        entries_by_title[get_section_title(exported)].append(render_entry(name, exported))
    blocks = ["# API reference", INTRODUCTION]
    for title, entries in entries_by_title.items():
        blocks += [f"## {title}", *entries]
    return "\n\n".join(blocks) + "\n"


def iterate_public_objects() -> Iterator[tuple[str, object]]:
    """Yield each public class and function, with its name relative to `minibp`."""
    for prefix, module in (("", bp), ("plots.", bp.plots)):
        for name in module.__all__:
            exported = getattr(module, name)
            if inspect.isclass(exported) or inspect.isfunction(exported):
                yield prefix + name, exported


def get_section_title(exported: object) -> str:
    module_name = exported.__module__
    while module_name not in SECTION_TITLE_BY_MODULE:
        module_name, separator, _ = module_name.rpartition(".")
        if not separator:
            raise ValueError(f"Add {exported.__module__} to SECTION_TITLE_BY_MODULE.")
    return SECTION_TITLE_BY_MODULE[module_name]


def render_entry(name: str, exported: object) -> str:
    """Render one class or function, with its heading."""
    docstring = parse_docstring(exported)
    is_class = inspect.isclass(exported)
    has_signature = not (is_class and issubclass(exported, CLASSES_WITHOUT_PUBLIC_CONSTRUCTOR))
    blocks = [f"### {name}"]
    if has_signature:
        blocks.append(f"`{name}{render_signature(exported)}`")
    blocks.append(join_lines(docstring["Summary"]))
    blocks.append("\n".join(docstring["Extended Summary"]).strip())
    if not has_signature:
        docstring["Attributes"] = find_public_attributes(exported, docstring)
        docstring["Parameters"] = []
    for section in FIELD_SECTIONS:
        fields = [field for field in docstring[section] if not field.name.startswith("_")]
        blocks.append(render_list(section, [render_field(field) for field in fields]))
    if docstring["Notes"]:
        blocks += ["**Notes**", "\n".join(docstring["Notes"])]
    if is_class:
        documented_names = {field.name for field in docstring["Attributes"]}
        members = [
            render_member(exported, member_name)
            for member_name in find_public_members(exported)
            if member_name not in documented_names
        ]
        blocks.append(render_list("Methods and properties", members))
    blocks.append(render_examples(docstring["Examples"]))
    return "\n\n".join(block for block in blocks if block)


def find_public_attributes(exported_class: type, docstring: NumpyDocString) -> list[Parameter]:
    """Return the documented attributes, and the parameters that are stored under their own name."""
    stored_names = {*exported_class.__static_attributes__, *inspect.get_annotations(exported_class)}
    parameters = [field for field in docstring["Parameters"] if field.name in stored_names]
    field_by_name = {field.name: field for field in parameters + docstring["Attributes"]}
    return [field for name, field in field_by_name.items() if is_public_name(exported_class, name)]


def find_public_members(exported_class: type) -> list[str]:
    """Name the documented methods and properties, except those of a parent with its own entry."""
    names = []
    for owner in exported_class.__mro__:
        is_internal_parent = (
            owner.__module__.startswith("minibp.") and owner.__name__ not in bp.__all__
        )
        if owner is not exported_class and not is_internal_parent:
            break
        for name, member in vars(owner).items():
            if name not in names and is_public_member(exported_class, name, member):
                names.append(name)
    return names


def is_public_name(exported_class: type, name: str) -> bool:
    class_name = exported_class.__name__
    if name.startswith("_") or name in INTERNAL_MEMBERS.get(class_name, ()):
        return False
    return class_name not in ONLY_PUBLIC_MEMBERS or name in ONLY_PUBLIC_MEMBERS[class_name]


def is_public_member(exported_class: type, name: str, member: object) -> bool:
    if not is_public_name(exported_class, name):
        return False
    # A disabled fast path is a parent's function, assigned again in the subclass.
    for parent in exported_class.__mro__[1:]:
        if parent.__name__ in bp.__all__ and vars(parent).get(name) is member:
            return False
    is_method_or_property = inspect.isfunction(member) or isinstance(
        member, classmethod | staticmethod | property | cached_property
    )
    return is_method_or_property and bool(member.__doc__)


def render_member(exported_class: type, name: str) -> str:
    """Render a method or property as one list item."""
    member = getattr(exported_class, name)
    docstring = parse_docstring(member)
    signature = render_signature(member) if callable(member) else ""
    text = f"`{name}{signature}`: {join_lines(docstring['Summary'])}"
    if name not in METHODS_SHOWN_IN_FULL:
        return text
    lines = [join_lines([text, *docstring["Extended Summary"]])]
    for section in FIELD_SECTIONS:
        prefix = "" if section == "Parameters" else f"{section} "
        lines += [f"  - {prefix}{render_field(field)}" for field in docstring[section]]
    return "\n".join(lines)


def parse_docstring(documented: object) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(documented).replace("``", "`"))


def render_signature(function: object) -> str:
    """Render the parameters, without annotations, `self` or private parameters."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self" and not name.startswith("_")
    ]
    return str(inspect.Signature(parameters))


def render_field(field: Parameter) -> str:
    """Render one parameter, attribute, return value or exception."""
    # A bulleted list in the description becomes a nested list.
    paragraphs = re.split(r"^- ", "\n".join(field.desc), flags=re.M)
    description = "\n    - ".join(join_lines(paragraph.splitlines()) for paragraph in paragraphs)
    if not field.name:
        return f"{field.type}: {description}"
    # The signature shows the default.
    field_type = re.sub(r",? *default=.*", "", field.type)
    name = "`" + field.name.replace("\\", "") + "`"
    return f"{name} ({field_type}): {description}" if field_type else f"{name}: {description}"


def render_list(label: str, items: list[str]) -> str:
    if not items:
        return ""
    return f"**{label}**\n" + "\n".join(f"- {item}" for item in items)


def render_examples(lines: list[str]) -> str:
    paragraphs = "\n".join(lines).split("\n\n")
    return "\n\n".join(
        f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph
        for paragraph in paragraphs
    )


def join_lines(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


if __name__ == "__main__":
    REFERENCE_PATH.write_text(build_reference(), encoding="utf-8")
