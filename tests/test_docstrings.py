"""Every public class, function and method has a numpydoc docstring that matches its signature."""

import inspect

import pytest
from numpydoc.validate import validate

import minibp as bp

# The codes of numpydoc's checks.
SECTION_CHECKS = {"GL06", "GL07", "GL08"}
SUMMARY_CHECKS = {"SS01", "SS03", "SS06"}
PARAMETER_CHECKS = {"PR01", "PR02", "PR03", "PR04", "PR07", "PR10"}
RETURN_CHECKS = {"RT01", "RT03", "YD01"}
ENABLED_CHECKS = SECTION_CHECKS | SUMMARY_CHECKS | PARAMETER_CHECKS | RETURN_CHECKS


def iterate_public_names():
    for module in (bp, bp.plots):
        for name in module.__all__:
            exported = getattr(module, name)
            if inspect.isfunction(exported) or inspect.isclass(exported):
                yield f"{exported.__module__}.{name}"
            if inspect.isclass(exported):
                yield from iterate_method_names(exported)


def iterate_method_names(exported_class):
    """Yield the public methods. An override without a docstring inherits its parent's."""
    for owner in exported_class.__mro__:
        for name, member in vars(owner).items():
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            is_public = owner.__module__.startswith("minibp.") and not name.startswith("_")
            is_override = any(hasattr(parent, name) for parent in owner.__mro__[1:])
            if is_method and is_public and (member.__doc__ or not is_override):
                yield f"{owner.__module__}.{owner.__qualname__}.{name}"


@pytest.mark.parametrize("name", sorted(set(iterate_public_names())))
def test_docstring_matches_signature(name):
    errors = validate(name)["errors"]
    assert [f"{code}: {message}" for code, message in errors if code in ENABLED_CHECKS] == []
