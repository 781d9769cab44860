"""Imports point downward only."""

import ast

from tests.helpers import ROOT

MAY_IMPORT = {
    "inputs": {"inputs"},
    "engine": {"engine", "inputs"},
    "logs": {"logs", "inputs"},
    "analysis": {"analysis", "engine", "logs", "inputs"},
    "views": {"views", "analysis", "engine", "logs", "inputs"},
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_point_downward():
    faults = [
        (path.name, ".".join(name))
        for layer, allowed in MAY_IMPORT.items()
        for path in (ROOT / "simcore" / layer).rglob("*.py")
        for name in imports_of(path)
        if (name[0] == "simcore" and (name[1] not in allowed if name[1:] else layer not in ("views", "analysis")))
        or (name[0] in ("matplotlib", "ipywidgets") and layer != "views")
        or (name[0] == "genai_prices" and path.name != "catalogue.py")
    ]
    assert faults == []
