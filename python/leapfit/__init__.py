"""R's linear-model workflow and exact best-subset search, on a C++ core."""

from importlib.util import find_spec

import lazy_loader

_SUBMODULES = {"datasets": "pandas", "plot": "matplotlib", "sklearn": "sklearn"}  # and what each needs

# The names are listed in __init__.pyi. They load on first use, as most need pandas, SciPy and lark.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in _SUBMODULES]


def __dir__() -> list[str]:
    # help() and completion read every name, so a submodule is left out if its extra is not installed.
    return __all__ + [name for name, needs in _SUBMODULES.items() if find_spec(needs)]
