"""import-linter keeps the packages in layers. This keeps the files within each from needing one another."""

import graphlib

import grimp


def test_no_file_imports_itself_by_way_of_others():
    graph = grimp.build_graph("jumpseat", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "jumpseat.core.call" in imports["jumpseat.core.pipeline"]
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)
