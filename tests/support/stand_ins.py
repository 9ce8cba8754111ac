"""Stand-ins for packages that a machine lacks, so that any test file loads without QGIS or GDAL.

Every name in such a package is a class, and so is every name in one of those classes.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from unittest.mock import MagicMock


class _AnyClass(type):
    def __getattr__(cls, name):
        return _add_class(cls, name, cls.on_use)

    def __or__(cls, other):  # as flags are joined
        return cls


class _AnyObject(metaclass=_AnyClass):
    on_use = None

    def __init__(self, *arguments, **options):
        type(self).on_use()

    def __call__(self, *arguments, **options):
        return MagicMock()

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, MagicMock())
        return getattr(self, name)


def _add_class(owner, name, on_use):
    if name.startswith(("_", "pytest")) or on_use is None:
        raise AttributeError(name)
    members = {"on_use": staticmethod(on_use), "__test__": False}
    setattr(owner, name, _AnyClass(name, (_AnyObject,), members))
    return getattr(owner, name)


class _Importer:
    def __init__(self, package, on_use):
        self._package, self._on_use = package, on_use

    def find_spec(self, name, path, target=None):
        ours = name.partition(".")[0] == self._package
        return ModuleSpec(name, self, is_package=True) if ours else None

    def create_module(self, spec):
        return ModuleType(spec.name)

    def exec_module(self, module):
        module.__getattr__ = lambda name: _add_class(module, name, self._on_use)


def stand_in_for(package, on_use=lambda: None):
    """Let anything be imported from a package. Calling any of it calls `on_use`."""
    sys.meta_path.insert(0, _Importer(package, on_use))
