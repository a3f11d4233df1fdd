"""Lets a package export names without importing their modules before they are used."""

import ast
from collections.abc import Callable
from importlib import import_module
from pathlib import Path


def lazy_exports(package: str, file: str) -> Callable[[str], object]:
    """A `__getattr__` for an `__init__.py` that imports its exports under `if TYPE_CHECKING`."""
    imports = (
        node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.ImportFrom)
    )
    modules = {alias.name: node.module for node in imports for alias in node.names}

    def find(name: str) -> object:
        if (module := modules.get(name)) is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module), name)

    return find
