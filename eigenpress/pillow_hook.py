"""Registers the Pillow plugin when Pillow is imported, be that before Eigenpress or after."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PILLOW, _PLUGIN = "PIL.Image", "eigenpress.pillow_plugin"


def install() -> None:
    if _PILLOW in sys.modules:
        importlib.import_module(_PLUGIN)
    else:
        sys.meta_path.insert(0, _Watcher())


class _Watcher:
    """Finds Pillow as usual, and has its loader import the plugin next."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != _PILLOW or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            spec.loader = _LoaderThenPlugin(spec.loader)  # type: ignore[assignment]
        return spec


class _LoaderThenPlugin:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        importlib.import_module(_PLUGIN)
