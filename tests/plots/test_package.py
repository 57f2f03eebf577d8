import pkgutil

import minibp as bp


def test_no_submodule_has_the_name_of_a_plot_function():
    submodule_names = {module.name for module in pkgutil.iter_modules(bp.plots.__path__)}
    assert submodule_names
    assert submodule_names.isdisjoint(bp.plots.__all__)
