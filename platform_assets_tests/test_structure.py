"""What `lint-imports` cannot say about the package's imports. Those inside functions and for types count too."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("platform_assets", include_external_packages=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_modules_import_each_other_in_a_circle(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


def test_every_module_of_defs_needs_dagster(imports):
    packages = {module.rpartition(".")[0] for module in imports}
    modules = [module for module in imports if module.startswith("platform_assets.defs.") and module not in packages]
    assert len(modules) > 20
    assert [module for module in modules if not any(name.startswith("dagster") for name in imports[module])] == []
